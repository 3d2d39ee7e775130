"""When a backlog creates jobs."""

from datetime import date

import pytest

from rpatrig.engine.items import add_items, claims
from rpatrig.engine.jobs import job_control
from rpatrig.engine.scheduler import pause
from rpatrig.engine.setup import calendars, fleet, queues, triggers
from rpatrig.engine.triggers.backlog import AT_CAPACITY
from rpatrig.model.definitions import Machine
from rpatrig.model.errors import RpatrigError
from tests.support.world import at

PUBLISHED = {"min_items": 31, "max_jobs": 3, "items_per_job": 10}


def last_decision(world):
    return world.events(trigger="t")[-1]


@pytest.mark.parametrize(
    ("scale_by", "bulk", "starts", "done_at"),
    [("arrivals", True, [11, 15, 19], 35), ("arrivals", False, [11, 14, 17], 34), ("backlog", True, [11, 15], 43)],
)
def test_the_published_timeline(world, scale_by, bulk, starts, done_at):
    world.add_trigger("t", queue="q", scale_by=scale_by, **PUBLISHED)
    began, holding = world.now, {}
    while world.counts("q").get("successful") != 60:
        world.move("1s")
        for item in holding.values():
            world.finish(item)
        if world.now - began <= 20:
            for count in [3] if bulk else [1, 1, 1]:
                world.add_items("q", count)
        world.tick()
        holding = {job.id: item for job in world.jobs(state="running") if (item := world.claim("q", job.id))}
    assert [job.started_at - began for job in world.jobs()] == starts
    assert world.now - began == done_at


def test_a_bulk_add_is_one_evaluation_and_a_job_that_ends_early_is_replaced(world):
    world.add_trigger("t", queue="q", **PUBLISHED)
    world.add_items("q", 60)
    assert world.states() == ["pending"] * 3
    assert "desired = 1 + (60 new - 31) // 10 = 3" in last_decision(world).detail
    world.tick()
    world.finish(world.claim("q", 1))
    world.end(1)
    assert world.states() == ["successful", "running", "running", "running"]


def test_a_thousand_jobs_on_two_hundred_runtimes(world):
    world.do(fleet.edit, Machine, "default", {"runtimes": 200})
    world.add_trigger("t", queue="q", max_jobs=1000, items_per_job=1)
    world.add_items("q", 1100)
    world.tick()
    assert world.states() == ["running"] * 200 + ["pending"] * 800


@pytest.mark.parametrize(
    ("pending", "strategy", "capacity", "created"),
    [(600, True, 400, 100), (600, False, 200, 0), (700, True, 300, 0), (700, False, 100, 0)],
)
def test_the_two_pending_jobs_strategies(world, pending, strategy, capacity, created):
    world.do(fleet.edit, Machine, "default", {"runtimes": 200})
    world.add_trigger("t", queue="q", max_jobs=1000, items_per_job=1)
    world.add_items("q", pending + 200)
    world.tick()
    world.do(claims.claim, "q", None, pending + 200 - 699)
    world.set(pending_jobs_strategy=strategy)
    assert any("not capped" in note for note in world.notes) == strategy
    world.add_item("q")
    assert len(world.jobs()) == pending + 200 + created
    assert "(700 new - 1)" in last_decision(world).detail
    assert f"= {capacity}\nto create" in last_decision(world).detail


def test_being_at_capacity_is_one_counted_info_event(world):
    world.add_trigger("t", queue="q")
    for _ in range(5):
        world.add_item("q")
    event = last_decision(world)
    assert (event.level, event.message, event.times, len(world.jobs())) == ("info", AT_CAPACITY, 4, 1)


def test_creating_or_enabling_the_trigger_evaluates_it(world):
    world.do(queues.create, "q", {})
    world.add_items("q", 2)
    world.add_trigger("t", queue="q")
    world.do(job_control.stop, 1)
    world.do(triggers.disable, "t")
    world.add_item("q")
    assert world.states() == ["stopped"]
    world.do(triggers.enable, "t")
    assert world.states() == ["stopped", "pending"]


def test_without_reassessment_the_recheck_replaces_the_job(world):
    world.add_trigger("t", queue="q", reassess=False)
    world.add_items("q", 2)
    world.tick()
    world.finish(world.claim("q", 1))
    world.end(1)
    world.tick("29m")
    assert len(world.jobs()) == 1
    world.tick("1m")
    assert len(world.jobs()) == 2


def test_an_item_added_just_before_the_job_exits_is_not_stranded(world):
    world.add_trigger("t", queue="q")
    world.add_item("q")
    world.tick()
    world.finish(world.claim("q"))  # Someone else took it, so the job itself does nothing.
    assert world.claim("q", 1) is None
    world.add_item("q")
    world.end(1)
    assert world.states() == ["successful", "running"]


def test_a_postponed_item_gets_its_job_when_it_comes_due(world):
    world.add_trigger("t", queue="q")
    world.add_item("q", postpone=world.now + 600)
    world.add_item("q", postpone=world.now + 300)
    assert (world.jobs(), world.trigger("t").next_at) == ([], world.now + 300)
    world.tick("5m")
    assert world.claim("q", 1).id == 2
    assert world.trigger("t").next_at == world.now + 300


def test_items_added_on_a_holiday_get_their_job_when_it_ends(world):
    world.do(calendars.add_days, "BankHoliday", {date(2027, 3, 1): "Closed"}, {})
    world.add_trigger("t", queue="q", calendar="BankHoliday")
    assert "will run on weekends" in world.notes[-1]
    world.add_item("q")
    world.tick("2027-03-01T23:45Z")
    assert (world.jobs(), last_decision(world).kind) == ([], "holiday")
    assert world.trigger("t").next_at == at("2027-03-02T00:00Z")
    world.tick("15m")
    assert world.states() == ["running"]


def test_a_job_begun_just_before_its_window_closes_stops_claiming(world):
    world.add_trigger("t", queue="q", window="08:00-18:00")
    world.move("2027-03-01T17:59Z")
    world.add_items("q", 3)
    world.tick()
    world.finish(world.claim("q", 1))
    world.move("1m")
    assert world.claim("q", 1) is None
    world.end(1)
    world.tick("2027-03-02T07:59Z")
    assert len(world.jobs()) == 1
    world.tick("1m")
    assert world.claim("q", 2)


@pytest.mark.parametrize(("time", "jobs"), [("21:59", 0), ("22:00", 1), ("03:00", 1), ("06:00", 0)])
def test_a_window_may_cross_midnight(world, time, jobs):
    world.add_trigger("t", queue="q", window="22:00-06:00")
    world.move(f"2027-03-02T{time}Z")
    world.add_item("q")
    assert len(world.jobs()) == jobs


def test_a_start_now_job_ignores_the_window_the_switch_and_the_minimum_but_not_the_cap(world):
    world.add_trigger("t", queue="q", window="22:00-23:00", min_items=5, disabled=True)
    world.add_item("q")
    assert [world.do(job_control.start_now, "t", {}) for _ in range(2)] == [[1], []]
    world.tick()
    assert world.claim("q", 1)


def test_disabling_empties_the_claims_of_its_running_jobs(world):
    world.add_trigger("t", queue="q")
    world.add_item("q")
    world.tick()
    world.do(triggers.disable, "t")
    assert world.claim("q", 1) is None


def test_max_wait_creates_a_job_for_too_few_items(world):
    world.add_trigger("t", queue="q", min_items=10, max_wait="20m")
    world.add_item("q")
    world.tick("19m")
    world.add_item("q")
    assert not world.jobs()
    world.tick("1m")
    assert world.states() == ["running"]


def test_too_few_items_for_a_day_raise_a_warning(world):
    world.add_trigger("t", queue="q", min_items=10)
    world.add_item("q")
    world.tick("1d")
    assert last_decision(world).level == "warning"
    assert "--max-wait" in last_decision(world).message


def test_a_job_that_takes_nothing_backs_off_up_to_the_recheck_until_there_is_progress(world):
    world.add_trigger("t", queue="q")
    world.add_item("q")
    waits = []
    for job_id in range(1, 14):
        world.tick()
        world.end(job_id)
        world.add_item("q")
        assert len(world.jobs()) == job_id
        waits.append(world.trigger("t").next_at - world.now)
        world.now += waits[-1]
    assert waits == [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 1800, 1800]
    world.tick()
    world.finish(world.claim("q", 14), "business")
    world.end(14)
    world.end(15)
    assert world.trigger("t").next_at - world.now == 1


def test_a_tripped_job_holds_the_trigger_and_its_other_jobs_until_the_recheck(world):
    world.add_trigger("t", queue="q", max_jobs=2, items_per_job=1)
    world.add_items("q", 5)
    world.tick()
    world.end(1, 1, how="tripped", reason="5 items failed in a row")
    assert world.claim("q", 2) is None
    world.end(2)
    world.tick("29m")
    assert len(world.jobs()) == 2
    world.tick("1m")
    assert len(world.jobs()) == 4


def test_an_operators_stop_causes_no_reassessment(world):
    world.add_trigger("t", queue="q")
    world.add_items("q", 2)
    world.tick()
    world.finish(world.claim("q", 1))
    world.do(job_control.stop, 1)
    assert world.claim("q", 1) is None
    world.end(1)
    world.tick("1m")
    assert world.states() == ["successful"]


def test_a_suspended_job_does_not_cover_and_keeps_its_item(world):
    world.add_trigger("t", queue="q")
    world.add_items("q", 2)
    world.tick()
    world.claim("q", 1)
    world.do(job_control.suspend, 1, None)
    world.end(1)
    assert world.states() == ["suspended", "running"]
    assert world.item(1).state == "in-progress"


def test_a_pause_holds_starts_and_claims_but_loses_nothing(world):
    world.add_trigger("t", queue="q")
    world.add_trigger("close", every="1h")
    world.do(pause.set_paused, None, paused=True)
    world.add_item("q")
    world.tick("1h")
    assert (world.states(), world.claim("q")) == (["pending", "pending"], None)
    world.do(pause.set_paused, None, paused=False)
    world.tick()
    assert world.states() == ["running", "running"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"queue": "q"}, 'already has trigger "t"'), ({"queue": "r", "max_jobs": 2}, "needs --items-per-job")],
)
def test_refusals_create_nothing(world, options, message):
    world.add_trigger("t", queue="q")
    events = world.events()
    with pytest.raises(RpatrigError, match=message):
        world.add_trigger("second", **options)
    assert world.events() == events


def test_max_wait_starts_with_a_bulk_add_that_has_postponed_items(world):
    world.add_trigger("t", queue="q", min_items=10, max_wait="5m")
    add_items.add_many(world.engine, "q", [(1, "{}", None, 1, None, None), (2, "{}", None, 1, None, world.now + 9000)])
    assert world.trigger("t").next_at == world.now + 300


def test_the_end_of_a_job_on_the_old_queue_frees_its_place_for_the_new(world):
    world.add_trigger("t", queue="old")
    world.add_item("old")
    world.tick()
    world.edit_trigger("t", queue="new")
    world.add_item("new")
    world.end(1)
    assert [job.queue for job in world.jobs(state="running")] == ["new"]
