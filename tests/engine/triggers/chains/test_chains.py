"""Steps follow their upstreams, run by run."""

import json
from datetime import date

import pytest

from rpatrig.engine.jobs import job_control
from rpatrig.engine.jobs.backfill import backfill
from rpatrig.engine.reports.problems import notices, problems
from rpatrig.engine.scheduler.acknowledge import acknowledge
from rpatrig.engine.setup import calendars, queues, triggers
from rpatrig.engine.triggers.chains import by_hand, progress
from rpatrig.model.errors import ConflictError, InUseError, InvalidError, RpatrigError
from rpatrig.model.states import Failure
from tests.support.world import at

NINE, TOMORROW = at("2027-03-01T09:00Z"), at("2027-03-02T09:00Z")


@pytest.fixture
def close(watched):
    watched.add_trigger("extract", cron="0 9 * * *")
    for name in ("ledger", "assets"):
        watched.add_trigger(name, after="extract")
    watched.add_trigger("pay", after=["ledger", "assets"])
    watched.add_trigger("notify", after_failure="extract")
    return watched


def finish(world, *names):
    for name in names:
        world.run(name)


def count(world, name):
    return len(world.jobs(trigger=name))


def start(world, name, scheduled_for=None, inputs=None, **options):
    ids = world.do(job_control.start_now, name, inputs or {}, scheduled_for, **options)
    world.tick()
    return ids


def rerun(world, job_id, **options):
    world.do(job_control.rerun, job_id, **options)
    world.tick()


def test_each_step_starts_with_the_end_of_its_last_upstream_and_gets_their_outputs(close):
    close.tick("1h")
    close.run("extract")
    assert close.running() == ["assets", "ledger"]
    close.run("ledger", output='{"total": 1.10}')
    assert close.running() == ["assets"]
    close.run("assets")
    job = close.run("pay")
    assert (
        close.do(progress.upstream_outputs, job, close.trigger("pay")) == '{"assets": null, "ledger": {"total": 1.10}}'
    )
    assert {job.scheduled_for for job in close.jobs()} == {NINE}
    assert (close.steps("pay")["notify"], close.sent(), close.problems()) == ("not-needed", [], [])


def test_one_failure_gives_one_alert_and_a_rerun_releases_what_it_blocked(close):
    close.tick("1h")
    close.run("extract", 1)
    [alert] = close.sent()
    assert alert["message"].endswith('It blocks "assets", "ledger", "pay"')
    assert (close.running(), close.steps("pay")["pay"], close.problems()) == (["notify"], "blocked", ["job-faulted"])
    with pytest.raises(ConflictError, match="job rerun 1"):
        start(close, "extract")
    rerun(close, 1)
    finish(close, "notify", "extract", "ledger", "assets", "pay")
    assert (close.sent_kinds(), close.problems(), count(close, "notify")) == (["recovered"], [], 1)


def test_a_step_that_has_run_is_repeated_only_when_asked(close):
    close.tick("1h")
    finish(close, "extract", "ledger", "assets", "pay")
    rerun(close, 1)
    close.run("extract")
    assert close.running() == []
    rerun(close, 1, downstream=True)
    finish(close, "extract", "ledger")
    assert close.running() == ["assets"]
    finish(close, "assets", "pay")
    assert [count(close, name) for name in ("extract", "ledger", "pay", "notify")] == [3, 2, 2, 0]


def test_a_waiver_releases_the_steps_and_is_audited(close):
    close.tick("1h")
    finish(close, "extract", "ledger")
    close.run("assets", 1)
    close.do(by_hand.waive, "assets", at("2027-03-01T00:00Z"), "booked by hand")
    close.tick()
    assert (close.running(), close.problems()) == (["pay"], [])
    assert close.events(kind="audit", trigger="assets")[-1].detail == "booked by hand"


def test_runs_never_mix(close):
    close.tick("1h")
    finish(close, "extract", "ledger")
    close.tick("1d")
    close.run("extract")
    first, second = close.jobs(trigger="assets")
    close.end(second.id)
    assert count(close, "pay") == 0
    close.end(first.id)
    assert [job.scheduled_for for job in close.jobs(trigger="pay")] == [NINE]
    close.run("ledger")
    assert [job.scheduled_for for job in close.jobs(trigger="pay")] == [NINE, TOMORROW]


def test_a_firing_succeeds_only_when_all_its_jobs_have(close):
    close.edit_trigger("extract", jobs=2)
    close.tick("1h")
    close.end(1, 1)
    close.end(2, output="2")
    rerun(close, 2)
    close.run("extract", output="2")
    assert count(close, "ledger") == 0
    rerun(close, 1)
    close.run("extract", output="1")
    job = close.jobs(trigger="ledger")[0]
    assert json.loads(close.do(progress.upstream_outputs, job, close.trigger("ledger"))) == {"extract": [2, 1]}


def test_a_disabled_step_is_blocked_until_it_is_started_in_its_run(close):
    close.do(triggers.disable, "assets")
    close.tick("1h")
    finish(close, "extract", "ledger")
    close.do(triggers.enable, "assets")
    close.tick()
    assert (close.running(), close.sent_kinds(), close.problems()) == ([], ["blocked"], ["blocked"])
    start(close, "assets", NINE)
    finish(close, "assets", "pay")
    assert (close.problems(), start(close, "assets", NINE)) == ([], [])


def test_a_persons_stop_blocks_what_follows_and_raises_nothing(close):
    close.tick("1h")
    close.do(job_control.stop, 1)
    close.end(1, 143, stopped=True)
    assert (close.running(), close.sent(), set(close.problems())) == ([], [], {"blocked"})


@pytest.mark.parametrize("scheduled_for", [NINE, None])
def test_a_step_that_was_forced_is_not_run_again_when_its_conditions_are_met(close, scheduled_for):
    close.tick("1h")
    with pytest.raises(ConflictError, match="--force"):
        start(close, "pay", scheduled_for)
    start(close, "pay", scheduled_for, force=True)
    finish(close, "pay", "extract", "ledger", "assets")
    assert [job.scheduled_for for job in close.jobs(trigger="pay")] == [scheduled_for]


def test_a_start_by_hand_is_a_run_of_its_own_whose_inputs_every_step_gets(close):
    start(close, "extract", inputs={"region": "EU"})
    finish(close, "extract", "ledger", "assets", "pay")
    assert {(job.inputs, job.scheduled_for) for job in close.jobs()} == {('{"region": "EU"}', None)}


@pytest.mark.parametrize("scheduled_for", [at("2027-02-28T09:00Z"), None])
def test_alone_starts_no_step(close, scheduled_for):
    start(close, "extract", scheduled_for, alone=True)
    close.run("extract")
    assert (len(close.jobs()), close.problems()) == (1, [])


def test_a_new_step_joins_only_later_runs(close):
    close.tick("1h")
    close.add_trigger("archive", after="extract")
    close.run("extract")
    close.tick("1d")
    close.run("extract")
    assert [job.scheduled_for for job in close.jobs(trigger="archive")] == [TOMORROW]


def test_a_missed_time_blocks_its_steps_until_it_is_made_up(close):
    close.tick("3h")
    assert '"pay"' in close.sent()[0]["message"]
    start(close, "extract", at("2027-03-01T00:00Z"))
    finish(close, "extract", "ledger", "assets", "pay")
    assert ({job.scheduled_for for job in close.jobs()}, close.problems()) == ({NINE}, [])


def test_each_for_gets_its_job_and_waits_where_it_may_not_overlap(world):
    world.add_trigger("t", cron="0 9 * * *", max_running=1)
    for day in (25, 26, 27, 27):
        start(world, "t", at(f"2027-02-{day}T09:00Z"))
    assert world.states() == ["running", "pending", "pending"]


def test_a_step_is_late_by_its_roots_times_and_names_what_holds_it_up(close):
    close.edit_trigger("pay", due="11:00")
    close.tick("1h")
    finish(close, "extract", "ledger")
    close.tick("2h")
    [alert] = close.sent()
    assert (alert["trigger"], alert["kind"]) == ("pay", "late")
    assert 'held up by "assets": job 2 is still running' in alert["message"]


def test_under_a_manual_root_due_counts_from_the_start(watched):
    watched.add_trigger("refund", manual=True)
    watched.add_trigger("book", after="refund", due="1h")
    watched.start("refund")
    watched.tick("1h")
    assert [(alert["trigger"], alert["kind"]) for alert in watched.sent()] == [("book", "late")]


class TestOwnSchedule:
    def test_it_waits_for_an_upstream_that_is_due_at_the_same_time_though_it_was_added_first(self, watched):
        watched.add_trigger("report", cron="0 9 * * *")
        watched.add_trigger("extract", cron="0 9 * * *")
        watched.edit_trigger("report", after="extract")
        for when in ("1h", "1d"):
            watched.tick(when)
            assert watched.running() == ["extract"]
            finish(watched, "extract", "report")
        assert watched.alerts() == []

    def test_a_day_off_upstream_blocks_nothing(self, watched):
        watched.do(calendars.add_days, "BankHoliday", {date(2027, 3, 2): "", date(2027, 12, 24): ""}, {})
        watched.add_trigger("extract", cron="0 9 * * *", calendar="BankHoliday")
        watched.tick("1h")
        watched.run("extract")
        watched.move("2h")
        watched.add_trigger("report", cron="0 10 * * *", after="extract")
        watched.tick("23h")
        assert watched.running() == ["report"]

    def test_a_failure_upstream_blocks_it_with_no_second_alert(self, close):
        close.add_trigger("report", cron="0 10 * * *", after="ledger")
        close.tick("1h")
        close.run("extract", 1)
        close.tick("1h")
        assert ['"report"' in alert["message"] for alert in close.sent()] == [True]
        rerun(close, 1)
        finish(close, "extract", "ledger")
        assert close.jobs(trigger="report")[0].scheduled_for == at("2027-03-01T10:00Z")

    @pytest.mark.parametrize("then_edit", [False, True])
    def test_a_time_that_was_disabled_blocks_it(self, watched, then_edit):
        watched.add_trigger("extract", cron="0 9 * * *")
        watched.add_trigger("report", cron="0 10 2 * *", after="extract")
        watched.tick("1h")
        watched.run("extract")
        watched.do(triggers.disable, "extract")
        watched.tick("24h30m")
        if then_edit:
            watched.edit_trigger("extract", cron="0 23 * * *", disabled=False)
        watched.tick("30m")
        assert (watched.running(), watched.sent_kinds(), watched.problems()) == ([], ["blocked"], ["blocked"])
        watched.do(by_hand.waive, "extract", TOMORROW, "nothing to extract")
        watched.tick()
        assert (watched.running(), watched.problems()) == (["report"], [])

    def test_an_upstream_with_no_run_yet_blocks_it_and_an_edit_invents_none(self, watched):
        watched.add_trigger("extract", cron="0 23 * * *")
        watched.add_trigger("report", cron="0 10 * * *", after="extract")
        watched.tick("2h")
        assert "has had no run yet" in watched.sent()[0]["message"]
        watched.tick("13h")
        watched.run("extract")
        watched.tick("10h")
        watched.edit_trigger("extract", cron="0 5 * * *")
        watched.tick("1h")
        assert watched.running() == ["report"]

    def test_the_latest_result_is_never_pruned(self, watched):
        watched.set(keep_history="1h")
        watched.add_trigger("rates", manual=True)
        watched.add_trigger("report", cron="0 8 4 * *", after="rates")
        for output in ("1", "2"):
            watched.start("rates")
            watched.run("rates", output=output)
        for _ in range(3):
            watched.tick("1d")
        [job] = watched.jobs()
        assert watched.do(progress.upstream_outputs, job, watched.trigger("report")) == '{"rates": 2}'
        assert watched.db.value("SELECT count(*) FROM steps") == 2

    def test_it_waits_until_its_queue_is_worked_off_and_looked_at(self, watched):
        watched.do(queues.create, "q", {})
        watched.add_trigger("report", cron="0 9 * * *", after_queue="q")
        watched.add_item("q")
        watched.add_item("q", postpone=TOMORROW)
        watched.tick("1h")
        item = watched.claim("q")
        watched.tick()
        watched.finish(item, Failure.INTERRUPTED)
        watched.tick()
        assert watched.jobs() == []
        watched.do(acknowledge, [], ["q"])
        watched.tick()
        assert watched.running() == ["report"]


class TestBackfill:
    def test_runs_go_in_order_and_one_at_a_time_also_after_a_failure(self, close):
        close.tick("1h")
        close.run("extract", 1)
        close.run("notify")
        found = close.do(backfill, "extract", date(2027, 2, 26), date(2027, 3, 2))
        assert [(each.is_backfilled, each.rerun) for each in found] == [*[(True, None)] * 3, (False, 1)]
        close.tick()
        finish(close, "extract", "ledger", "assets")
        assert close.running() == ["pay"]
        close.run("pay")
        close.run("extract", 1)
        finish(close, "notify", "extract")
        days = [(job.scheduled_for - NINE) / 86400 for job in close.jobs(trigger="extract")]
        assert days == [0, -3, -2, -1]
        assert not any(
            each.is_backfilled for each in close.do(backfill, "extract", date(2027, 2, 26), date(2027, 3, 1))
        )

    def test_it_takes_missed_times_and_none_that_an_edit_would_invent(self, world):
        world.add_trigger("t", cron="0 9 * * *")
        world.tick("1h")
        world.tick("1d2h")
        world.edit_trigger("t", cron="0 10 * * *")
        world.tick("1d2h")
        found = world.do(backfill, "t", date(2027, 3, 1), date(2027, 3, 3))
        assert [each.is_backfilled for each in found] == [False, False, True]

    def test_dates_whose_history_is_gone_are_refused_even_after_keep_history_is_raised(self, world):
        world.set(keep_history="1d")
        world.add_trigger("t", cron="0 9 * * *")
        for when in ("1h", "1d", "1d", "1d"):
            world.tick(when)
        world.set(keep_history="90d")
        with pytest.raises(InvalidError, match="is gone"):
            world.do(backfill, "t", date(2027, 3, 1), date(2027, 3, 3))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("extract", {"after": "pay"}, "in a loop"),
        ("ledger", {"after": "ledger"}, "in a loop"),
        ("pay", {"after": ["ledger", "refund"]}, "different roots"),
        ("assets", {"cron": "0 7 * * *"}, "different roots"),
        ("pay", {"after": "worker"}, "--after-queue q"),
        ("pay", {"after": "ledgr"}, 'Did you mean "ledger"'),
        ("pay", {"after_queue": "nowhere"}, "no queue"),
        ("pay", {"after_failure": "ledger"}, "both succeed and fail"),
        ("worker", {"retries": 1}, "give the queue --retries"),
        ("worker", {"approval": True}, "is a queue trigger"),
        ("refund", {"after": "pay"}, "is a manual trigger"),
    ],
)
def test_an_unsound_chain_is_refused(close, name, options, cause):
    close.add_trigger("refund", manual=True)
    close.add_trigger("worker", queue="q")
    with pytest.raises(RpatrigError, match=cause):
        close.edit_trigger(name, **options)


def test_what_others_wait_for_cannot_be_deleted(close):
    close.do(queues.create, "q", {})
    close.edit_trigger("pay", after_queue="q")
    for delete, name in ((triggers.delete, "ledger"), (queues.delete, "q")):
        with pytest.raises(InUseError, match='"pay"'):
            close.do(delete, name)
    close.do(triggers.delete, "pay")
    close.do(triggers.delete, "ledger")


class TestNothingRunsTwice:
    def test_a_forced_start_takes_the_place_of_a_waiting_retry(self, close):
        close.edit_trigger("extract", retries=1)
        close.tick("1h")
        close.run("extract", 1)
        start(close, "extract", NINE, force=True)
        close.run("extract")
        close.tick("2m")
        assert [job.state for job in close.jobs(trigger="extract")] == ["faulted", "stopped", "successful"]

    def test_a_second_rerun_and_a_run_of_a_blocked_step_are_refused(self, close):
        close.tick("1h")
        close.run("extract", 1)
        rerun(close, 1)
        with pytest.raises(ConflictError, match="rerun as job 3"):
            rerun(close, 1)
        with pytest.raises(ConflictError, match="would run again"):
            close.do(job_control.start_one, "pay", {})

    def test_a_waiver_means_the_months_run_also_after_a_calendar_edit(self, world):
        world.do(calendars.add, "bank", {"weekend": "sat,sun"})
        world.add_trigger("extract", cron="0 9 * * *", calendar="bank", working_day=1)
        world.add_trigger("pay", after="extract")
        world.tick("1h")
        world.run("extract", 1)
        world.do(calendars.add_days, "bank", {date(2027, 3, 1): ""}, {})
        world.tick("1d1h")
        world.do(by_hand.waive, "extract", TOMORROW, "booked by hand")
        rerun(world, 1)
        world.run("extract")
        assert [job.scheduled_for for job in world.jobs(trigger="pay")] == [NINE]

    def test_a_waiver_invents_no_run_and_a_backfill_suggests_no_waived_job(self, close):
        close.tick("1h")
        close.run("extract", 1)
        with pytest.raises(RpatrigError, match="has no run"):
            close.do(by_hand.waive, "extract", at("2026-03-01T09:00Z"), "a typo")
        close.do(by_hand.waive, "extract", NINE, "booked by hand")
        [found] = close.do(backfill, "extract", date(2027, 3, 1), date(2027, 3, 1))
        assert (found.reason, found.rerun) == ("it is waived", None)


class TestNothingIsBlockedInSilence:
    @pytest.mark.parametrize("alert_on", ["never", "output"])
    def test_a_quiet_failure(self, close, alert_on):
        close.edit_trigger("extract", alert_on=alert_on)
        close.tick("1h")
        close.run("extract", 1)
        assert (close.sent_kinds(), close.problems()) == (["job-faulted"], ["job-faulted"])

    def test_a_skipped_time(self, close):
        close.edit_trigger("extract", blackout="mon-tue")
        for when in ("1h", "1d"):
            close.tick(when)
        assert (close.sent_kinds(), close.problems()) == (["blocked"], ["blocked"])

    def test_an_upstream_that_was_deleted(self, close):
        close.tick("1h")
        close.run("extract", 1)
        close.edit_trigger("pay", after="ledger")
        close.do(triggers.delete, "assets")
        assert "start-now pay --for 2027-03-01T09:00:00+00:00 --force" in close.notes[0]
        rerun(close, 1)
        finish(close, "extract", "ledger")
        assert close.problems() == ["blocked"]

    def test_an_earlier_run_by_hand(self, watched):
        watched.add_trigger("refund", manual=True)
        watched.add_trigger("mail", after="refund")
        first = watched.start("refund")
        watched.move("1s")
        second = watched.start("refund")
        watched.end(first, 1)
        watched.end(second)
        assert ["job 1" in notice.message for notice in watched.do(notices)] == [True]
        watched.do(by_hand.waive, "refund", None, "refunded by hand")
        assert (watched.do(notices), count(watched, "mail")) == ([], 2)

    def test_being_late_names_what_is_in_the_way_now(self, close):
        close.edit_trigger("pay", due="1h", approval=True)
        close.tick("1h")
        close.tick("1h")
        finish(close, "extract", "ledger", "assets")
        [problem] = close.do(problems)
        assert problem.message.endswith("job 4 waits for an approval")
