import random
from datetime import date

import pytest

from rpatrig.engine.jobs import job_control
from rpatrig.engine.jobs.waits import Waits
from rpatrig.engine.reports.why.explanation import explain
from rpatrig.engine.scheduler import pause
from rpatrig.engine.setup import calendars, fleet, triggers
from rpatrig.model.definitions import Machine
from tests.support.world import at

DAILY = "0 9 * * *"


def why(world, name, when=None):
    with world.engine.transaction("read") as tx:
        return explain(tx, world.trigger(name), when and at(when), Waits(tx))


def verdict(world, name, when=None):
    return why(world, name, when).verdict.kind


def waits(world, name):
    return [finding.kind for finding in why(world, name).waits]


@pytest.fixture
def holidays(world):
    world.do(calendars.add, "holidays", {"weekend": "sat,sun"})
    world.do(calendars.set_days, "holidays", {date(2027, 3, 3): "Founders Day"}, {})


def test_each_day_of_a_week_is_accounted_for(world, holidays):
    world.add_trigger("report", cron=DAILY, calendar="holidays")
    assert verdict(world, "report") == "not-due"
    world.tick("2027-03-01T09:00Z", start=False)
    world.tick("2027-03-02T09:00Z")
    world.tick("2027-03-04T12:00Z")
    world.do(triggers.disable, "report")
    world.move("2027-03-05T12:00Z")
    world.do(triggers.enable, "report")
    days = [verdict(world, "report", f"2027-03-0{day}T09:00Z") for day in range(1, 9)]
    assert days == ["fired", "skipped", "holiday", "missed", "disabled", "holiday", "holiday", "will-fire"]
    assert verdict(world, "report", "2027-02-28T09:00Z") == "not-added"
    assert "Founders Day" in why(world, "report", "2027-03-03T00:00Z").verdict.message
    assert why(world, "report", "2027-03-02T09:05Z").verdict.working == (
        "per-process: 1 asked for - 1+ pending for the process = 0",
    )
    between = why(world, "report", "2027-03-01T14:00Z")
    assert (between.earlier.kind, between.verdict.kind, between.later[0].kind) == ("fired", "not-scheduled", "skipped")
    assert [job.id for job in between.earlier.jobs.first] == [1]


def test_the_past_is_not_rewritten_by_a_later_calendar(world, holidays):
    world.add_trigger("report", cron=DAILY, calendar="holidays")
    world.tick("2027-03-02T09:00Z")
    world.tick("2027-03-03T09:00Z")
    world.do(calendars.set_days, "holidays", {date(2027, 3, 1): "", date(2027, 3, 2): ""}, {})
    days = [verdict(world, "report", f"2027-03-0{day}T09:00Z") for day in (1, 2, 3)]
    assert days == ["missed", "fired", "holiday"]


def test_a_new_schedule_is_not_applied_to_the_past(world):
    world.add_trigger("report", cron=DAILY)
    world.tick("2027-03-01T09:00Z")
    world.tick("2027-03-03T12:00Z")
    world.edit_trigger("report", cron="0 10 * * *")
    assert verdict(world, "report", "2027-03-01T09:00Z") == "fired"
    assert verdict(world, "report", "2027-03-02T09:00Z") == "missed"
    assert verdict(world, "report", "2027-03-01T10:00Z") == "unknown"
    assert verdict(world, "report", "2027-03-02T10:00Z") == "unknown"


def test_pruned_history_is_said_to_be_gone(world):
    world.set(keep_history="1h")
    world.add_trigger("report", cron=DAILY)
    world.tick("2027-03-01T09:00Z")
    world.tick("3h")
    answer = why(world, "report", "2027-03-01T09:00Z").verdict
    assert (answer.kind, answer.message) == ("unknown", "Nothing is on record: history is kept for 1h")


def test_times_that_one_pass_found_together_are_merged_or_missed_as_foretold(world):
    world.add_trigger("often", cron="*/10 * * * *")
    world.move("2027-03-01T08:32Z")
    moments = [f"2027-03-01T08:{minute}Z" for minute in (10, 20, 30)]
    assert [verdict(world, "often", each) for each in moments] == ["missed", "due", "due"]
    world.tick()
    assert [verdict(world, "often", each) for each in moments] == ["missed", "merged", "fired"]
    world.do(job_control.start_now, "often", {}, at(moments[0]))
    assert why(world, "often", moments[0]).verdict.message.startswith("Started by hand")


def test_a_time_dropped_by_disabling_is_missed(world):
    world.add_trigger("report", cron=DAILY)
    world.move("2027-03-02T09:01Z")
    world.do(triggers.disable, "report")
    assert "disabled before a pass came" in why(world, "report", "2027-03-02T09:00Z").verdict.message


@pytest.mark.parametrize(("direction", "lands"), [("next", "04"), ("previous", "02")])
def test_a_moved_time_is_found_from_both_ends(world, holidays, direction, lands):
    world.add_trigger("weekly", cron="0 9 * * 3", calendar="holidays", on_holiday=direction)
    ends = ["2027-03-03T09:00Z", f"2027-03-{lands}T09:00Z"]
    assert [verdict(world, "weekly", each) for each in ends] == ["moved", "will-fire"]
    world.tick(ends[1])
    assert [verdict(world, "weekly", each) for each in ends] == ["moved", "fired"]
    assert verdict(world, "weekly") == "fired"


def test_disable_at_counts_from_its_time_and_not_from_the_pass_that_noticed(world):
    world.add_trigger("report", cron=DAILY, disable_at="2027-03-02T00:00Z")
    assert verdict(world, "report", "2027-03-02T09:00Z") == "disabled"
    world.tick("2027-03-02T12:00Z")
    assert why(world, "report").verdict.message.startswith("Disabled automatically")
    world.do(triggers.enable, "report")
    assert verdict(world, "report", "2027-03-02T09:00Z") == "disabled"


def test_a_queue_trigger_is_explained_now_and_as_it_was(world):
    world.add_trigger("pay", queue="invoices", min_items=3, max_jobs=2, items_per_job=2, window="08:00-18:00")
    expected = {}
    for clock, added, kind in [("08:10", 0, "empty"), ("08:20", 2, "too-few"), ("08:30", 20, "at-capacity")]:
        world.move(f"2027-03-01T{clock}Z")
        for _ in range(added):
            world.add_item("invoices")
        assert verdict(world, "pay") == kind
        expected[f"2027-03-01T{clock}:30Z"] = kind
    assert why(world, "pay").verdict.working[0] == "desired = 1 + (22 new - 3) // 2 = 10"
    assert verdict(world, "pay", "2027-03-01T19:00Z") == "window"
    world.tick("2027-03-01T09:00Z")
    world.end(1, exit_code=1)
    assert verdict(world, "pay") == "backoff"
    assert {when: verdict(world, "pay", when) for when in expected} == expected
    assert why(world, "pay", "2027-03-01T08:45Z").verdict.jobs.total == 2


def test_waiting_jobs_say_what_they_wait_for(world):
    world.add_trigger("many", cron=DAILY, jobs=10)
    world.do(job_control.start_now, "many", {})
    assert waits(world, "many") == ["no-passes"]
    world.tick(start=False)
    assert waits(world, "many") == ["next-pass"]
    world.tick()
    assert waits(world, "many") == ["running", "no-runtime"]
    assert why(world, "many").waits[1].working == ("free = 8 runtimes - 8 in use = 0",)
    world.do(pause.set_paused, None, paused=True)
    assert waits(world, "many") == ["running", "paused"]
    world.move("5m")
    world.do(pause.set_paused, None, paused=False)
    assert [each.kind for each in why(world, "many", "2027-03-01T08:02Z").standstill] == ["paused"]


def test_a_job_bound_to_a_machine_waits_for_its_host(world):
    world.do(fleet.add, Machine, "far", {})
    world.add_trigger("report", cron=DAILY, machine="far")
    world.tick("2027-03-01T09:00Z")
    assert why(world, "report").waits[0].message == '1 job waiting: machine "far" has no host'
    world.do(fleet.add_host, "h1", {"machine": "far"})
    assert why(world, "report").waits[0].message == '1 job waiting: host "h1" is disconnected'


def test_asking_changes_nothing(world):
    world.add_trigger("report", cron=DAILY)
    world.move("2027-03-01T09:01Z")
    before = world.events(), world.trigger("report")
    assert verdict(world, "report") == "due"
    assert (world.events(), world.trigger("report"), world.jobs()) == (*before, [])


@pytest.mark.parametrize("seed", range(6))
def test_every_scheduled_time_has_an_answer_that_agrees_with_the_jobs(world, holidays, seed):
    chance, start = random.Random(seed), world.now
    options = {"on_holiday": ("skip", "next", "previous")[seed % 3], "misfire": ("skip", "once")[seed % 2]}
    world.add_trigger("t", cron="0,10 */6 * * *", calendar="holidays", strategy="no-limit", **options)
    for _ in range(60):
        world.move(chance.choice(["7m", "10m", "2h", "4h", "6h", "9h"]))
        if chance.random() < 0.2:
            world.do(triggers.enable if world.trigger("t").disabled else triggers.disable, "t")
        world.tick(start=False)
    ran = {job.scheduled_for for job in world.jobs()}
    with world.engine.transaction("read") as tx:
        for moment in (each for each in range(int(start), int(world.now), 600) if each % 21600 in (0, 600)):
            answer = explain(tx, world.trigger("t"), moment, Waits(tx)).verdict
            assert answer.kind != "unknown"
            assert (answer.kind == "fired") == (moment in ran)
