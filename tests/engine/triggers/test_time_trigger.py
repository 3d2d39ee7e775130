"""When time triggers fire, and what is on record when they do not."""

from datetime import date
from itertools import takewhile

import pytest

from rpatrig.engine.jobs import job_control
from rpatrig.engine.scheduler import passes
from rpatrig.engine.setup import calendars, triggers
from rpatrig.engine.triggers import schedules
from rpatrig.model.errors import RpatrigError
from rpatrig.store import triggers as stored
from tests.support.world import World, at


def fired(world):
    return [job.scheduled_for for job in world.jobs()]


def office(world, *days, **options):
    world.do(calendars.add, "office", {"weekend": "sat,sun", **options})
    close(world, *days)


def close(world, *days):
    world.do(calendars.add_days, "office", {date.fromisoformat(day): "Closed" for day in days}, {})


def reopen(world, day):
    world.do(calendars.remove_days, "office", [date.fromisoformat(day)])


def test_a_time_fires_once_however_many_passes_see_it(world):
    world.add_trigger("t", cron="0 9 * * *", strategy="no-limit")
    for when in ("08:59:59", "09:00:00", "09:00:00", "09:01:00"):
        world.tick(f"2027-03-01T{when}Z")
    assert fired(world) == [at("2027-03-01T09:00Z")]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe"])
@pytest.mark.parametrize("cron", ["45 1,2 * * *", "*/30 1-3 * * 0"])
def test_a_year_of_passes_fires_exactly_the_times_foretold(tmp_path, zone, cron):
    world = World(str(tmp_path / "state.db"), "2027-01-01T00:00Z")
    trigger = world.add_trigger("t", cron=cron, timezone=zone, strategy="no-limit")
    end = at("2028-01-01T00:00Z")
    coming = world.do(lambda tx: schedules.coming(tx, trigger, tx.now))
    foretold = [firing.at for firing in takewhile(lambda firing: firing.at < end, coming)]
    # In both rounds of each zone's repeated hour.
    restarts = [
        at(f"2027-{time}Z")
        for time in ("10-31T00:50", "10-31T01:20", "11-07T05:50", "11-07T06:20", "04-03T14:50", "04-03T15:05")
    ]
    while (due := min([stored.next_due(world.db, world.now), *restarts])) < end:
        if due in restarts:
            restarts.remove(due)
            world.restart()
        world.now = due
        world.tick(start=False)
    assert fired(world) == foretold
    assert len(foretold) > 300
    assert not world.events(kind="missed")


def test_times_within_the_grace_fire_once(world):
    world.add_trigger("t", every="1m", strategy="no-limit")
    world.tick("10m")
    assert fired(world) == [world.now]
    assert "9 earlier times" in world.events(kind="fired")[0].message
    assert not world.alerts()


@pytest.mark.parametrize(("when", "jobs"), [("09:15:00", 1), ("09:15:01", 0)])
def test_the_grace_ends_after_fifteen_minutes(world, when, jobs):
    world.add_trigger("t", cron="0 9 * * *")
    world.tick(f"2027-03-01T{when}Z")
    assert (len(world.jobs()), len(world.alerts())) == (jobs, 1 - jobs)


def test_a_three_year_outage_of_an_every_second_trigger_is_one_alert(world):
    world.add_trigger("t", cron="* * * * * ?")
    world.tick("1096d")
    world.tick()
    [alert] = world.alerts()
    assert f"Missed {1096 * 86400 - 901} scheduled times" in alert.message
    assert fired(world) == [world.now]


def test_misfire_once_catches_up_the_latest_time_and_reports_the_others(world):
    world.add_trigger("t", cron="0 9 * * *", misfire="once")
    world.tick("2027-03-03T15:00Z")
    assert fired(world) == [at("2027-03-03T09:00Z")]
    assert "Missed 2 " in world.alerts()[0].message


def test_a_one_off_catches_up_by_default_and_only_once(world):
    world.add_trigger("t", at="2027-03-01T10:00")
    world.tick("30d")
    world.tick("30d")
    assert fired(world) == [at("2027-03-01T10:00Z")]
    assert not world.events(kind="missed")


def test_a_one_off_in_the_past_is_refused(world):
    with pytest.raises(RpatrigError, match="in the past"):
        world.add_trigger("t", at="2026-03-01T10:00")


def test_time_spent_disabled_is_not_missed(world):
    world.add_trigger("t", cron="0 9 * * *")
    world.do(triggers.disable, "t")
    world.tick("2027-03-05T09:05Z")
    world.do(triggers.enable, "t")
    world.tick()
    assert (world.jobs(), world.alerts()) == ([], [])
    assert world.trigger("t").next_at == at("2027-03-06T09:00Z")


def test_an_edit_that_leaves_the_schedule_alone_keeps_a_due_time(world):
    world.add_trigger("t", cron="0 9 * * *")
    world.move("2027-03-01T09:00:30Z")
    world.edit_trigger("t", priority="high")
    world.tick()
    assert fired(world) == [at("2027-03-01T09:00Z")]


def test_a_due_time_that_an_edit_drops_is_on_record(world):
    world.add_trigger("t", cron="0 9 * * *")
    world.move("2027-03-01T09:00:30Z")
    world.edit_trigger("t", cron="0 10 * * *")
    assert "edited before a pass came" in world.events(kind="missed")[0].message


def test_a_clock_set_back_fires_nothing_twice(world):
    world.add_trigger("t", cron="0 9 * * *", strategy="no-limit")
    world.tick("2027-03-01T09:00Z")
    world.tick("2027-03-01T08:30Z")
    world.tick("2027-03-01T09:00Z")
    world.tick("2027-03-02T09:00Z")
    assert fired(world) == [at("2027-03-01T09:00Z"), at("2027-03-02T09:00Z")]
    assert [event.level for event in world.events(kind="clock")] == ["warning", "error", "info"]


def test_a_wrong_jump_forward_silences_no_trigger(world):
    world.add_trigger("t", cron="0 9 * * *")
    world.add_trigger("q", queue="q")
    world.tick("2037-01-01T12:00Z")
    world.tick("2027-03-01T08:30Z")
    world.tick("2027-03-01T09:00Z")
    assert fired(world) == [at("2027-03-01T09:00Z")]
    assert world.trigger("q").next_at <= world.now + 1800


def test_a_holiday_is_skipped_with_its_reason_and_the_next_day_fires(world):
    office(world, "2027-03-01")
    world.add_trigger("t", cron="0 9 * * *", calendar="office")
    world.tick("2027-03-01T09:00Z")
    world.tick("2027-03-02T09:00Z")
    assert fired(world) == [at("2027-03-02T09:00Z")]
    assert "2027-03-01 is not a working day" in world.events(kind="holiday")[0].message


def test_the_holiday_is_judged_in_the_triggers_zone(world):
    office(world, "2027-03-02", timezone="Asia/Tokyo")
    world.add_trigger("t", cron="0 1 * * *", calendar="office")
    world.tick("2027-03-01T16:00Z")
    assert not world.jobs()
    assert world.events(kind="holiday")


def test_calendar_edits_take_effect_at_once_and_are_audited(world):
    office(world, "2027-03-01")
    world.add_trigger("t", cron="0 9 * * *", calendar="office")
    reopen(world, "2027-03-01")
    close(world, "2027-03-02")
    world.tick("2027-03-01T09:00Z")
    world.tick("2027-03-02T09:00Z")
    assert fired(world) == [at("2027-03-01T09:00Z")]
    audited = [(event.message.split()[-3], event.detail) for event in world.events(kind="audit")][-2:]
    assert audited == [("removed", "2027-03-01 Closed"), ("added", "2027-03-02 Closed")]


def test_a_make_up_day_overrides_the_weekend(world):
    office(world)
    world.do(calendars.add_days, "office", {}, {date(2027, 3, 6): ""})
    world.move("2027-03-06T00:00Z")
    world.add_trigger("t", cron="0 9 * * *", calendar="office")
    world.tick("2027-03-06T09:00Z")
    world.tick("2027-03-07T09:00Z")
    assert fired(world) == [at("2027-03-06T09:00Z")]


def test_firings_moved_to_the_same_day_merge(world):
    office(world)
    world.move("2027-03-06T00:00Z")
    world.add_trigger("t", cron="0 9 * * *", calendar="office", on_holiday="next", strategy="no-limit")
    for day in (6, 7, 8):
        world.tick(f"2027-03-0{day}T09:00Z")
    assert fired(world) == [at("2027-03-08T09:00Z")]


def test_a_new_trigger_owes_nothing_from_the_weekend_before(world):
    office(world)
    world.add_trigger("t", cron="0 9 * * SAT", calendar="office", on_holiday="next")
    for day in (1, 6, 8):
        world.tick(f"2027-03-0{day}T09:00Z")
    assert fired(world) == [at("2027-03-08T09:00Z")]


def test_a_firing_moved_earlier_does_not_fire_again_when_its_holiday_is_removed(world):
    office(world, "2027-03-03")
    world.add_trigger("t", cron="0 9 3 * *", calendar="office", on_holiday="previous", strategy="no-limit")
    world.tick("2027-03-02T09:00Z")
    reopen(world, "2027-03-03")
    world.tick("2027-03-03T09:00Z")
    assert fired(world) == [at("2027-03-02T09:00Z")]
    assert "already fired" in world.events(kind="skipped")[0].message


def test_a_holiday_added_too_late_to_move_a_firing_earlier_raises_an_alert(world):
    office(world)
    world.add_trigger("t", cron="0 9 3 * *", calendar="office", on_holiday="previous")
    world.tick("2027-03-02T15:00Z")
    close(world, "2027-03-03")
    world.tick("2027-03-03T09:00Z")
    assert not world.jobs()
    assert "--for 2027-03-03T09:00:00+00:00" in world.alerts()[0].detail


def test_removing_a_past_holiday_that_a_firing_waits_behind_raises_an_alert(world):
    office(world, "2027-03-01")
    world.add_trigger("t", cron="0 9 1 * *", calendar="office", on_holiday="next")
    world.tick("2027-03-01T09:00Z")
    world.move("5h")
    reopen(world, "2027-03-01")
    assert "2027-03-01T09:00:00+00:00 will not fire" in world.alerts()[0].message


def test_the_last_working_day_catches_up_by_default(world):
    office(world, "2027-03-31")
    world.add_trigger("close", cron="0 18 * * *", calendar="office", working_day=-1)
    world.tick("2027-04-02T12:00Z")
    assert fired(world) == [at("2027-03-30T18:00Z")]


@pytest.mark.parametrize("options", [{"on_holiday": "next"}, {"working_day": 3}])
def test_counting_working_days_needs_a_stated_weekend(world, options):
    with pytest.raises(RpatrigError, match="--weekend none"):
        world.add_trigger("t", cron="0 9 * * *", calendar="BankHoliday", **options)


def test_no_change_may_put_a_trigger_and_its_calendar_in_different_zones(world):
    office(world)
    world.add_trigger("report", cron="0 9 * * *", calendar="office")
    for change in (
        lambda: world.set(timezone="Europe/Berlin"),
        lambda: world.do(calendars.edit, "office", {"timezone": "Europe/Berlin"}),
        lambda: world.edit_trigger("report", timezone="W. Europe Standard Time"),
    ):
        with pytest.raises(RpatrigError, match='"report"'):
            change()


def test_start_now_ignores_the_calendar_and_the_switch_and_moves_nothing(world):
    office(world, "2027-03-01")
    before = world.add_trigger("t", cron="0 9 * * *", calendar="office").next_at
    world.add_trigger("off", cron="0 9 * * *", disabled=True)
    assert [world.do(job_control.start_now, name, {}) for name in ("t", "off", "t")] == [[1], [2], []]
    assert world.do(job_control.start_now, "t", {}, force=True) == [3]
    assert world.trigger("t").next_at == before


def test_a_time_made_up_by_hand_does_not_fire_again(world):
    world.add_trigger("t", cron="0 9 * * *", strategy="no-limit")
    world.move("2027-03-01T09:00:20Z")
    nine = at("2027-03-01T09:00Z")
    assert world.do(job_control.start_now, "t", {}, nine) == [1]
    assert world.do(job_control.start_now, "t", {}, nine) == []
    world.tick()
    assert fired(world) == [nine]


def test_rerun_repeats_the_inputs_and_the_scheduled_time(world):
    world.add_trigger("t", cron="0 9 * * *", input=["month=02"])
    world.tick("2027-03-01T09:00Z")
    world.end(1, 1)
    world.edit_trigger("t", input=["month=03"])
    again = world.job(world.do(job_control.rerun, 1))
    assert (again.state, again.inputs, again.scheduled_for) == ("pending", '{"month": "02"}', at("2027-03-01T09:00Z"))


def test_a_rehearsed_pass_reports_and_changes_nothing(world):
    world.add_trigger("t", cron="0 9 * * *")
    world.move("2027-03-01T09:00Z")
    assert [event.kind for event in passes.dry_run_pass(world.engine, "local")] == ["fired", "job-started"]
    assert not world.jobs()
    world.tick()
    assert world.states() == ["running"]


def month_end(world, *days_off):
    office(world, *days_off)
    world.add_trigger("close", cron="0 18 * * *", calendar="office", working_day=-1, strategy="no-limit")


def test_a_holiday_that_puts_the_last_working_day_in_the_past_raises_an_alert(world):
    month_end(world)
    world.tick("2027-03-31T08:00Z")
    close(world, "2027-03-31")
    [alert] = world.alerts()
    assert "--for 2027-03-30T18:00:00+00:00" in alert.detail
    assert world.do(job_control.start_now, "close", {}, at("2027-03-30T18:00Z")) == [1]


def test_a_holiday_that_puts_the_last_working_day_earlier_in_good_time_only_moves_it(world):
    month_end(world)
    world.tick("2027-03-30T08:00Z")
    close(world, "2027-03-31")
    world.tick("2027-03-30T18:00Z")
    assert (fired(world), world.alerts()) == ([world.now], [])


def test_a_month_is_closed_once_even_if_its_last_working_day_moves_later(world):
    month_end(world, "2027-03-31")
    world.tick("2027-03-30T18:00Z")
    reopen(world, "2027-03-31")
    assert world.do(schedules.next_firing, world.trigger("close")) == at("2027-04-30T18:00Z")
    world.tick("2027-03-31T18:00Z")
    world.tick("2027-04-30T18:00Z")
    assert fired(world) == [at("2027-03-30T18:00Z"), at("2027-04-30T18:00Z")]
    assert "this month has already fired" in world.events(kind="skipped")[0].message
    assert not world.events(kind="missed")


@pytest.mark.parametrize("by_hand_first", [False, True])
def test_a_moved_time_runs_once_between_a_pass_and_a_make_up(world, by_hand_first):
    office(world)
    world.add_trigger("t", cron="0 9 * * SAT", calendar="office", on_holiday="next", strategy="no-limit")
    world.move("2027-03-08T09:00Z")
    steps = [world.tick, lambda: world.do(job_control.start_now, "t", {}, world.now)]
    for step in reversed(steps) if by_hand_first else steps:
        step()
    assert world.do(job_control.start_now, "t", {}, at("2027-03-06T09:00Z")) == []
    assert len(world.jobs()) == 1


def test_a_bare_date_does_not_repeat_that_days_run(world):
    world.add_trigger("t", cron="0 9 * * *", strategy="no-limit")
    world.tick("2027-03-01T09:00Z")
    assert world.do(job_control.start_now, "t", {}, at("2027-03-01T00:00Z")) == []


def test_a_time_that_was_skipped_can_be_made_up_once(world):
    world.add_trigger("t", cron="0 9 * * *")
    world.tick("2027-03-01T09:00Z", start=False)
    world.tick("2027-03-02T09:00Z")
    assert world.do(job_control.start_now, "t", {}, world.now) == [2]
    world.tick()
    assert world.do(job_control.start_now, "t", {}, world.now) == []


def test_a_due_time_that_the_new_schedule_also_has_still_fires(world):
    world.add_trigger("t", cron="0 9 * * *")
    world.move("2027-03-01T09:00:20Z")
    world.edit_trigger("t", cron="0 9,17 * * *")
    world.tick()
    assert (fired(world), world.events(kind="missed")) == ([at("2027-03-01T09:00Z")], [])


def test_a_new_schedule_owes_nothing_from_before_and_a_waiting_time_that_it_drops_raises_an_alert(world):
    office(world)
    world.add_trigger("t", cron="0 9 6 * *", calendar="office", on_holiday="next")
    world.tick("2027-03-08T08:00Z")
    world.edit_trigger("t", cron="0 9 7 * *")
    world.tick("2027-03-08T09:00Z")
    assert not world.jobs()
    assert "2027-03-06T09:00:00+00:00 will not fire" in world.alerts()[0].message


def test_a_zone_that_this_computer_lacks_stops_only_its_own_trigger(world):
    for name in ("odd", "fine"):
        world.add_trigger(name, every="1h")
    world.db.run("UPDATE triggers SET timezone = 'Mars/Olympus' WHERE name = 'odd'")
    world.tick("1h")
    assert [job.trigger for job in world.jobs()] == ["fine"]
    assert "Mars/Olympus" in world.alerts()[0].message


def test_a_run_by_hand_off_the_schedule_is_not_the_months_run(world):
    month_end(world)
    world.move("2027-03-05T19:00Z")
    assert world.do(job_control.start_now, "close", {}, at("2027-03-05T18:00Z")) == [1]
    world.tick("2027-03-31T18:00Z")
    assert len(world.jobs()) == 2


def test_a_make_up_for_a_bare_date_is_that_days_run_and_is_not_reported_as_missed(world):
    world.add_trigger("t", cron="0 9 * * *", strategy="no-limit")
    world.move("2027-03-01T12:00Z")
    assert world.do(job_control.start_now, "t", {}, at("2027-03-01T00:00Z")) == [1]
    assert world.do(job_control.start_now, "t", {}, at("2027-03-01T09:00Z")) == []
    world.tick()
    assert not world.alerts()


@pytest.mark.parametrize("edit", [{"cron": "0 20 * * *"}, {"working_day": 3}, {"start_at": "2027-03-01"}])
def test_no_edit_of_the_schedule_runs_the_month_again(world, edit):
    office(world)
    world.add_trigger("t", cron="0 9 * * *", calendar="office", working_day=2, strategy="no-limit")
    world.tick("2027-03-02T09:00Z")
    world.move("3h")
    world.edit_trigger("t", **edit)
    close(world, "2027-03-01")
    assert "this month has already fired" in world.notes[0]
    for when in ("02T20", "03T09", "03T20", "04T09"):
        world.tick(f"2027-03-{when}:00Z")
    assert (len(world.jobs()), world.events(kind="missed")) == (1, [])


@pytest.mark.parametrize("edit", [lambda w: w.edit_trigger("t", cron="0 10 15 * *"), lambda w: reopen(w, "2027-03-15")])
def test_a_time_that_ran_early_is_not_reported_as_missed_after_an_edit(world, edit):
    office(world, "2027-03-15")
    world.add_trigger("t", cron="0 9 15 * *", calendar="office", on_holiday="previous")
    world.tick("2027-03-12T09:00Z")
    world.move("3h")
    edit(world)
    world.tick("2027-03-15T11:00Z")
    assert (len(world.jobs()), world.events(kind="missed")) == (1, [])


def test_an_edit_that_moves_a_firing_into_the_past_says_so_at_once(world):
    office(world, "2027-03-15")
    world.add_trigger("t", cron="0 9 15 * *", calendar="office", on_holiday="previous")
    world.tick("2027-03-12T08:30Z")
    world.edit_trigger("t", cron="0 8 15 * *")
    assert "will not fire for 2027-03-15T08:00" in world.notes[-1]


def test_an_edit_that_keeps_the_latest_due_time_records_the_earlier_ones_that_it_drops(world):
    world.add_trigger("t", cron="*/10 * * * *")
    world.move("1h")
    world.edit_trigger("t", cron="0 * * * *")
    world.tick()
    assert [job.scheduled_for for job in world.jobs()] == [world.now]
    assert [event.message[:38] for event in world.alerts()] == ["5 times from 2027-03-01T08:10:00+00:00"]
