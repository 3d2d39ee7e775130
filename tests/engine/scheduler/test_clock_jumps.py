"""A clock that is wrong for one pass, and then comes back."""

from rpatrig.engine.jobs import job_control
from rpatrig.engine.setup import calendars, queues, triggers
from tests.support.world import at

DAILY = "0 9 * * *"


def fired(world):
    return sorted((job.trigger, job.scheduled_for) for job in world.jobs())


def clock_alerts(world):
    return world.events(level="error", kind="clock")


def test_a_clock_that_was_behind_causes_no_run_from_before_a_trigger_existed(world):
    world.do(calendars.add, "office", {"weekend": "sat,sun"})
    world.add_trigger("daily", cron=DAILY, misfire="once")
    world.add_trigger("often", cron="55 * * * *")
    world.add_trigger("every", every="1d", misfire="once")
    world.add_trigger("month-end", cron=DAILY, working_day=-1, calendar="office")
    world.add_trigger("moved", cron="0 9 * * sat", on_holiday="previous", calendar="office", misfire="once")
    world.tick("2020-01-01T00:00Z")
    world.tick("2027-03-01T08:01Z")
    assert (fired(world), world.events(kind="missed")) == ([], [])
    world.tick("2027-03-01T09:00Z")
    assert ("daily", at("2027-03-01T09:00Z")) in fired(world)


def test_a_clock_that_was_behind_repeats_no_time_and_loses_none(world):
    world.add_trigger("t", cron=DAILY, misfire="once", strategy="no-limit")
    for when in ("03-01T09:00", "03-02T08:59", "02-01T00:00", "03-02T09:01", "01-01T00:00", "03-02T09:02"):
        world.tick(f"2027-{when}Z")
    assert fired(world) == [("t", at("2027-03-01T09:00Z")), ("t", at("2027-03-02T09:00Z"))]
    assert world.events(kind="missed") == []


def test_a_clock_that_was_behind_runs_no_time_from_while_the_trigger_was_off_or_had_another_schedule(world):
    world.add_trigger("off", cron=DAILY, misfire="once", disabled=True)
    world.add_trigger("edited", cron="0 0 1 1 *", misfire="once")
    world.move("2027-03-03T12:00Z")
    world.do(triggers.enable, "off")
    world.edit_trigger("edited", cron=DAILY)
    world.tick("2027-03-01T08:30Z")
    world.tick("2027-03-03T12:01Z")
    assert fired(world) == []


def test_editing_a_trigger_after_the_wrong_pass_brings_no_run_from_before_it_existed(world):
    world.add_trigger("t", cron="0 7 * * *", misfire="once")
    world.tick("2020-01-01T00:00Z")
    world.move("2027-03-01T08:01Z")
    world.edit_trigger("t", cron="0 7,19 * * *")
    world.tick("1m")
    assert (fired(world), world.events(kind="missed")) == ([], [])


def test_a_clock_that_was_behind_does_not_bring_an_expired_time_trigger_back(world):
    world.add_trigger("t", cron=DAILY, misfire="once", disable_at="2027-03-01T08:30Z")
    for when in ("2027-03-01T08:31Z", "2020-01-01T00:00Z", "2027-03-01T09:00Z"):
        world.tick(when)
    assert (fired(world), bool(world.trigger("t").disabled)) == ([], True)


def test_a_clock_from_before_it_existed_starts_no_job_for_an_expired_queue_trigger(world):
    world.add_trigger("t", queue="q", disable_at="2027-03-01T08:30Z")
    world.tick("2027-03-01T08:31Z")
    world.add_item("q")
    world.tick("2020-01-01T00:00Z")
    world.tick("2027-03-01T08:32Z")
    assert (world.states(), bool(world.trigger("t").disabled)) == ([], True)


def test_an_alert_names_what_ran_early_and_it_does_not_run_again(world):
    world.add_trigger("payroll", at="2027-03-25T09:00Z")
    world.add_trigger("innocent", cron="0 0 1 6 *")
    world.tick("2027-04-01T12:00Z")
    world.end(1)
    world.tick("2027-03-01T08:01Z")
    world.tick("1m")
    [alert] = clock_alerts(world)
    assert ("payroll" in alert.message, "innocent" in alert.message) == (True, False)
    assert "trigger start-now payroll" in alert.detail
    world.tick("2027-03-25T09:00Z")
    assert fired(world) == [("payroll", at("2027-03-25T09:00Z"))]


def test_an_alert_names_a_job_that_was_resumed_early(world):
    world.add_trigger("t", at="now")
    world.tick()
    world.do(job_control.suspend, 1, at("2027-03-04T08:00Z"))
    world.end(1)
    world.tick("2027-04-01T12:00Z")
    world.tick("2027-03-01T08:01Z")
    [alert] = clock_alerts(world)
    assert "job 1" in alert.message


def test_an_alert_names_the_queue_of_a_postponed_item_that_was_done_early(world):
    world.add_trigger("pay", queue="invoices")
    world.add_item("invoices", postpone=at("2027-03-25T09:00Z"))
    world.tick("2027-04-01T12:00Z")
    world.finish(world.claim("invoices", 1))
    world.end(1)
    world.tick("2027-03-01T08:01Z")
    assert ["invoices" in f"{alert.message} {alert.detail}" for alert in clock_alerts(world)] == [True]


def test_a_postponed_item_waits_again_once_the_clock_is_back(world):
    world.do(queues.create, "q", {})
    world.add_trigger("t", queue="q")
    world.add_item("q", postpone=at("2027-03-25T09:00Z"))
    world.tick("2027-04-01T12:00Z")
    world.tick("2027-03-01T08:01Z")
    assert world.claim("q", 1) is None


def test_a_clock_that_was_ahead_and_ran_nothing_raises_no_such_alert_and_costs_no_run(world):
    world.add_trigger("t", cron=DAILY, strategy="no-limit")
    for when in ("03-02T15:00", "03-01T08:01", "03-01T09:00", "03-02T09:00", "03-03T09:00"):
        world.tick(f"2027-{when}Z")
    assert fired(world) == [("t", at(f"2027-03-0{day}T09:00Z")) for day in (1, 2, 3)]
    assert clock_alerts(world) == []


def test_a_disable_at_that_has_not_come_is_undone_unless_an_operator_agreed(world):
    world.add_trigger("timed", cron=DAILY, disable_at="2027-03-20T00:00Z")
    world.add_trigger("queued", queue="q", disable_at="2027-03-20T00:00Z")
    world.add_trigger("agreed", cron=DAILY, disable_at="2027-03-20T00:00Z")
    world.add_trigger("over", cron=DAILY, disable_at="2027-03-01T08:00:30Z")
    world.tick("2027-04-01T12:00Z")
    world.do(triggers.disable, "agreed")
    world.add_item("q")
    world.tick("2027-03-01T08:01Z")
    world.tick("2027-03-01T09:00Z")
    assert [job.trigger for job in world.jobs()] == ["queued", "timed"]
    world.tick("2027-03-20T00:00Z")
    assert world.trigger("timed").disabled and world.trigger("queued").disabled
