"""Each way of failing, under default settings: one alert and a red check, then a recovery and a green one."""

from datetime import date

import pytest

from rpatrig.engine.items import end_claims, item_control
from rpatrig.engine.jobs import job_control
from rpatrig.engine.scheduler import alerts, heartbeats, pause
from rpatrig.engine.scheduler.acknowledge import acknowledge
from rpatrig.engine.setup import calendars, fleet, queues, triggers
from rpatrig.model.states import EndKind, Failure

TIMED_OUT = {"exit_code": 137, "stopped": True, "killed": True, "reason": "killed after 1h (--kill-after)"}
ENDINGS = {
    "fault": ({"exit_code": 1}, "job-faulted"),
    "kill-after": (TIMED_OUT, "job-timed-out"),
    "stop-after": ({"exit_code": 143, "stopped": True}, "job-timed-out"),
    "lost": ({"how": EndKind.LOST, "exit_code": None}, "job-faulted"),
    "cannot start": ({"how": EndKind.UNLAUNCHABLE, "exit_code": None}, "job-faulted"),
}


def told(world):
    return world.sent_kinds(), world.problems()


def is_well_again(world):
    world.tick()
    return told(world) == (["recovered"], [])


def run(world, name, seconds="1s", **ending):
    job = world.start(name)
    world.tick(seconds)
    world.end(job, **ending)
    return world.job(job)


@pytest.mark.parametrize(("ending", "kind"), ENDINGS.values(), ids=ENDINGS)
def test_a_job_that_goes_wrong(watched, ending, kind):
    watched.add_trigger("backup", every="1w")
    run(watched, "backup", **ending)
    assert told(watched) == ([kind], [kind])
    assert watched.trigger("backup").failures == 1
    run(watched, "backup")
    assert is_well_again(watched)


def test_a_timeout_counts_as_a_fault_and_a_persons_stop_does_not(watched):
    watched.add_trigger("backup", every="1w", disable_after_faults=1)
    watched.do(job_control.stop, job := watched.start("backup"))
    watched.end(job, 143, stopped=True)
    assert (told(watched), watched.job(job).result) == (([], []), "stopped")
    assert run(watched, "backup", **TIMED_OUT).result == "timed-out"
    assert watched.trigger("backup").disabled


def test_a_success_does_not_hide_a_failure_of_the_same_firing(watched):
    watched.add_trigger("backup", every="1w", jobs=2)
    watched.end(watched.start("backup"), 1)
    watched.end(2)
    assert (told(watched), watched.trigger("backup").last_result) == ((["job-faulted"], ["job-faulted"]), "faulted")


@pytest.mark.parametrize(
    ("past", "limit"), [((), 21600), (("1m", "1m"), 21600), (("1m", "2m", "1m"), 720), (("1m", "1h", "1m"), 10800)]
)
def test_a_job_that_hangs(watched, past, limit):
    watched.add_trigger("backup", every="1w")
    for seconds in past:
        run(watched, "backup", seconds)
    job = watched.start("backup")
    watched.tick(f"{limit - 1}s")
    assert told(watched) == ([], [])
    watched.tick("1s")
    assert told(watched) == (["job-overdue"], ["job-overdue"])
    watched.end(job)
    assert is_well_again(watched)


def test_a_queue_job_hangs_only_when_its_items_stop_ending(watched):
    watched.add_trigger("pay", queue="q")
    watched.add_items("q", 4)
    watched.tick()
    for _ in range(3):
        watched.tick("5h")
        watched.finish(watched.claim("q", 1))
    assert told(watched) == ([], [])
    watched.tick("6h")
    assert told(watched) == (["job-overdue"], ["job-overdue"])
    watched.finish(watched.claim("q", 1))
    assert is_well_again(watched)


@pytest.mark.parametrize(
    ("failure", "kind"), [(Failure.APPLICATION, "item-failed"), (Failure.INTERRUPTED, "item-abandoned")]
)
@pytest.mark.parametrize(
    "deal_with",
    [
        lambda tx: item_control.retry(tx, item_control.by_ids(tx, [1]), confirmed=True),
        lambda tx: item_control.delete(tx, item_control.by_ids(tx, [1])),
        lambda tx: acknowledge(tx, [], ["q"]),
    ],
    ids=["retry", "delete", "ack"],
)
def test_an_item_that_goes_wrong(watched, failure, kind, deal_with):
    watched.do(queues.create, "q", {"keep": "1h"})
    watched.add_items("q", 2)
    watched.finish(watched.claim("q"), failure)
    watched.finish(watched.claim("q"))
    watched.do(acknowledge, [], [])
    watched.tick("2h")
    assert told(watched) == ([kind], [kind])
    watched.do(deal_with)
    assert is_well_again(watched)


def test_failing_an_abandoned_item_by_hand_is_dealing_with_it(watched):
    watched.do(queues.create, "q", {})
    watched.add_item("q")
    watched.finish(watched.claim("q"), Failure.INTERRUPTED)
    watched.sent()
    watched.do(end_claims.to_fail("1", "the bank has no trace of it", business=False).apply, confirmed=False)
    assert is_well_again(watched)


@pytest.mark.parametrize("state", ["new", "postponed", "in-progress"])
def test_an_item_that_passes_its_deadline(watched, state):
    watched.do(queues.create, "q", {})
    watched.add_item("q", deadline=watched.now + 60, postpone=watched.now + 150 if state == "postponed" else None)
    item = watched.claim("q") if state == "in-progress" else None
    watched.tick("1m")
    assert told(watched) == ([], [])
    watched.tick("1m")
    watched.tick("1m")
    assert told(watched) == (["item-late"], ["item-overdue"])
    watched.finish(item or watched.claim("q"))
    assert is_well_again(watched)


def test_an_item_that_ends_between_two_passes_is_late_only_if_it_was(watched):
    watched.do(queues.create, "q", {})
    for seconds in (10, 40):
        watched.add_item("q", deadline=watched.now + seconds)
    watched.move("30s")
    for _ in range(2):
        watched.finish(watched.claim("q"))
    watched.tick("30s")
    assert [alert.message[:7] for alert in watched.alerts()] == ["Item 1 "]


def test_a_held_queue(watched):
    watched.add_trigger("pay", queue="q")
    watched.add_items("q", 6)
    watched.tick()
    for _ in range(5):
        watched.finish(watched.claim("q", 1), Failure.APPLICATION)
    watched.end(1, 1, how=EndKind.FAILURE_LIMIT)
    assert told(watched) == (["item-failed", "job-faulted"], ["queue-held", "job-faulted", "item-failed"])
    watched.do(acknowledge, ["pay"], [])
    assert watched.problems() == ["item-failed"]


OBSTACLES = {
    "as the trigger is disabled": lambda world: world.do(triggers.disable, "close"),
    "no pass ran in time": lambda world: world.tick("2027-03-01T09:20Z"),
    "everything is paused": lambda world: world.do(pause.set_paused, None, paused=True),
    "job 1 is still running, after 30m": lambda world: None,
    "job 1 is faulted": lambda world: (world.tick("2027-03-01T09:00Z"), world.end(1, 1)),
}


@pytest.mark.parametrize("due", ["09:30", "30m"])
@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_a_time_that_has_not_succeeded_when_it_is_due(watched, due, obstacle):
    watched.add_trigger("close", cron="0 9 * * *", due=due)
    OBSTACLES[obstacle](watched)
    if watched.now % 86400 <= 9 * 3600:
        watched.tick("2027-03-01T09:00Z")
    watched.tick("2027-03-01T09:29:59Z")
    watched.sent()
    watched.tick("1s")
    watched.tick("1m")
    [alert] = watched.sent()
    assert (alert["kind"], obstacle in alert["message"], "late" in watched.problems()) == ("late", True, True)

    watched.do(pause.set_paused, None, paused=False)
    watched.do(job_control.start_now, "close", {})
    watched.tick()
    for job in watched.jobs(state="running"):
        watched.end(job.id)
    assert is_well_again(watched)


def test_due_follows_the_calendar_and_takes_a_rerun(watched):
    watched.do(calendars.add, "bank", {"weekend": "sat,sun"})
    watched.add_trigger("close", cron="0 22 6 * *", calendar="bank", on_holiday="next", due="07:00")
    for when in ("06T22:00", "07T07:00", "08T07:00", "08T22:00"):  # The 6th is a Saturday.
        watched.tick(f"2027-03-{when}Z")
    watched.end(1, 1)
    watched.do(job_control.rerun, 1)
    watched.tick("5m")
    watched.end(2)
    watched.tick("2027-03-09T07:00Z")
    assert [alert.kind for alert in watched.alerts()] == ["job-faulted"]


def test_editing_the_schedule_neither_invents_nor_forgets_a_time_that_is_due(watched):
    watched.add_trigger("close", cron="0 9 * * *", due="3h")
    watched.tick("2027-03-01T09:00Z")
    watched.tick("1h")
    watched.edit_trigger("close", cron="30 8 * * *")
    watched.tick("2027-03-01T12:00Z")
    assert [(alert.kind, alert.span_from, alert.span_to) for alert in watched.alerts()] == [
        ("late", *[watched.job(1).scheduled_for] * 2)
    ]


def test_a_calendar_that_runs_out(watched):
    for name, options in {"bank": {}, "final": {"complete": True}, "weekends": {"weekend": "sun"}}.items():
        watched.do(calendars.add, name, options)
        watched.add_trigger(name, cron="0 9 1 6 *", calendar=name, start_at="2030-01-01")
    for name in ("bank", "final", "BankHoliday"):
        watched.do(calendars.add_days, name, {date(2027, 12, 24): ""}, {})
    watched.tick("2027-11-01T23:59Z")
    assert told(watched) == ([], [])
    for when, sent in (("1m", ["calendar"]), ("6d", []), ("1d", ["calendar"]), ("7d", ["calendar"])):
        watched.tick(when)
        assert told(watched) == (sent, ["calendar"])
    watched.do(calendars.add_days, "bank", {date(2028, 12, 25): ""}, {})
    assert is_well_again(watched)


def test_a_silent_host_that_has_jobs(watched):
    watched.do(fleet.add_host, "far", {})
    watched.tick(host="far")
    watched.add_trigger("backup", every="1w", machine="default", host="far")
    watched.do(job_control.start_now, "backup", {})
    watched.tick("11m")
    assert told(watched) == (["host"], ["host-silent"])
    watched.do(heartbeats.check_in, "far")
    assert is_well_again(watched)


def test_an_alert_that_cannot_be_delivered(watched):
    watched.add_trigger("backup", every="1w")
    run(watched, "backup", exit_code=1)
    run(watched, "backup")
    for _ in range(30):
        watched.do(alerts.settle, watched.do(alerts.take), "exit status 7")
        assert (watched.do(alerts.take), watched.problems()) == (None, ["alert-undelivered"])
        watched.tick("10m")
    assert told(watched) == (["job-faulted", "recovered"], [])


def test_ack_clears_trouble_until_the_next_failure_which_is_sent_at_once(watched):
    watched.add_trigger("backup", every="1w")
    run(watched, "backup", exit_code=1)
    hung = watched.start("backup")
    watched.tick("6h")
    watched.do(acknowledge, [], [], "the disk is ordered")
    assert told(watched) == (["job-faulted", "job-overdue"], [])
    assert watched.events(kind="audit", trigger="backup")[-1].detail == "the disk is ordered"
    watched.end(hung, 1)
    assert told(watched) == (["job-faulted"], ["job-faulted"])


@pytest.mark.parametrize(
    ("options", "ending", "state", "kinds"),
    [
        ({"alert_on": "output"}, {"log_tail": "/ is 95% full"}, "successful", ["job-output"]),
        ({"alert_on": "output"}, {"exit_code": 2, "log_tail": "dump: no access"}, "faulted", ["job-faulted"]),
        ({"alert_on": "output"}, {"exit_code": 1}, "faulted", []),
        ({"alert_on": "never"}, {"exit_code": 1, "log_tail": "oh"}, "faulted", []),
        ({"alert_on": "never"}, TIMED_OUT, "stopped", ["job-timed-out"]),
        ({"alert_on": "never"}, ENDINGS["lost"][0], "faulted", ["job-faulted"]),
        ({"alert_on": "never"}, ENDINGS["cannot start"][0], "faulted", ["job-faulted"]),
        ({"ok_exit": "0,1"}, {"exit_code": 1}, "successful", []),
        ({"ok_exit": "24"}, {"exit_code": 0}, "successful", []),
        ({"ok_exit": "0,1"}, {"exit_code": 2}, "faulted", ["job-faulted"]),
        ({"ok_exit": "137"}, TIMED_OUT, "stopped", ["job-timed-out"]),
    ],
)
def test_alert_on_and_ok_exit_govern_alerts_and_the_check(watched, options, ending, state, kinds):
    watched.add_trigger("check", every="1w", **options)
    assert (run(watched, "check", **ending).state, told(watched)) == (state, (kinds, kinds))


def test_a_healthy_installation_raises_no_alert_in_a_month(watched):
    watched.do(calendars.add, "bank", {"weekend": "sat,sun"})
    watched.do(calendars.add_days, "bank", {date(2027, 3, 26): "", date(2027, 12, 24): ""}, {})
    watched.add_trigger("backup", cron="0 2 * * *", due="07:00", timezone="Europe/Berlin", max_running=1)
    watched.add_trigger("report", cron="0 8 * * *", calendar="bank", due="2h")
    watched.add_trigger("close", cron="0 16 * * *", calendar="bank", working_day=-1, due="23:00")
    watched.add_trigger("pay", queue="q", calendar="bank", window="08:00-18:00")
    for hour in range(1, 31 * 24):
        watched.now = (watched.now // 3600 + 1) * 3600
        if hour % 24 == 0:
            watched.add_item("q", deadline=watched.now + 5 * 86400)
        watched.tick()
        for job in watched.jobs(state="running"):
            watched.tick(f"{1 + hour % 7}m")
            while job.queue and (item := watched.claim("q", job.id)):
                watched.finish(item, Failure.BUSINESS if item.id % 5 == 0 else None)
            watched.end(job.id)
            assert watched.problems() == []
    assert (watched.alerts(), watched.sent(), len(watched.jobs(trigger="close"))) == ([], [], 1)
    assert len(watched.jobs(trigger="backup", state="successful")) == 31


@pytest.mark.parametrize("rerun", [1, 3], ids=["an older time", "the other target"])
def test_a_success_for_something_else_mends_nothing(watched, rerun):
    watched.add_trigger("close", cron="0 9 * * *", jobs=2, due="2h")
    for when, codes in (("1h", (0, 0)), ("1d", (0, 1))):
        watched.tick(when)
        for job, code in zip(watched.jobs(state="running"), codes, strict=True):
            watched.end(job.id, code)
    watched.do(job_control.rerun, rerun)
    watched.tick()
    watched.run("close")
    watched.tick("2h")
    assert told(watched) == (["job-faulted", "late"], ["late"])


def test_neither_a_quiet_failure_nor_a_kill_is_a_recovery(watched):
    watched.add_trigger("quiet", every="1w", alert_on="never")
    watched.add_trigger("hangs", every="1w")
    run(watched, "quiet", **TIMED_OUT)
    run(watched, "quiet", exit_code=1)
    job = watched.start("hangs")
    watched.tick("6h")
    watched.do(job_control.stop, job, kill=True)
    watched.end(job, 137, killed=True)
    watched.tick()
    assert told(watched) == (["job-timed-out", "job-overdue"], ["job-timed-out"])


def test_ok_exit_does_not_hide_a_death_by_the_stop_timer(watched):
    watched.add_trigger("backup", every="1w", ok_exit="1")
    assert run(watched, "backup", exit_code=1, stopped=True).result == "timed-out"


def test_an_acknowledged_hang_is_told_again_when_it_costs_another_run(watched):
    watched.add_trigger("backup", cron="0 9 * * *", strategy="per-trigger")
    watched.tick("1h")
    watched.tick("6h")
    watched.do(acknowledge, [], [])
    watched.sent()
    watched.tick("18h")
    assert told(watched) == (["job-overdue"], ["job-overdue"])


def test_jobs_that_keep_ignoring_their_queue(watched):
    watched.add_trigger("pay", queue="q")
    watched.add_item("q")
    for _ in range(6):
        watched.tick("1m")
        watched.run("pay")
    assert told(watched) == (["backoff"], ["backoff"])
    watched.tick("1m")
    watched.finish(watched.claim("q", 7))
    watched.run("pay")
    assert is_well_again(watched)


def test_an_edit_does_not_forgive_a_time_that_passed_while_it_was_disabled(watched):
    watched.add_trigger("close", cron="0 9 * * *", due="12:00", disabled=True)
    watched.tick("2h")
    watched.edit_trigger("close", cron="0 20 * * *", disabled=False)
    watched.tick("2h")
    assert told(watched) == (["late"], ["late"])
