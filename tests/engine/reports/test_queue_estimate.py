"""The estimate in `queue show`. Each item takes a minute, and the time is 08:01 on a Monday."""

import pytest

from rpatrig.engine.items import claims
from rpatrig.engine.reports import queue_estimate
from rpatrig.engine.scheduler import pause
from rpatrig.engine.setup import queues, triggers
from rpatrig.model.definitions import Calendar, Machine
from rpatrig.model.items import parse_priority
from rpatrig.model.states import Failure
from rpatrig.store import catalog


def set_runtimes(world, count):
    world.do(lambda tx: catalog.update(tx.db, catalog.get(tx.db, Machine, "default"), runtimes=count))


@pytest.fixture
def timed(world):
    set_runtimes(world, 8)
    world.do(queues.create, "q", {})
    world.add_item("q")
    item = world.claim("q")
    world.tick("1m")
    world.finish(item, Failure.APPLICATION)
    return world


def estimate(world):
    found = world.do(queue_estimate.as_json, "q")
    return found["no_estimate"] or (found["estimated_done_at"][8:16], found["estimated_late"])


def test_jobs_are_limited_by_the_backlog_by_max_jobs_and_by_runtimes(timed):
    timed.add_trigger("t", queue="q", max_jobs=4, items_per_job=10)
    timed.add_items("q", 20)
    assert estimate(timed) == ("01T08:11", 0)
    timed.add_items("q", 100)
    assert estimate(timed) == ("01T08:31", 0)
    set_runtimes(timed, 3)
    assert estimate(timed) == ("01T08:41", 0)


def test_lateness_follows_claim_order_and_postponement(timed):
    timed.add_trigger("t", queue="q")
    timed.add_items("q", 5)
    timed.add_item("q", deadline=timed.now + 60)
    assert estimate(timed) == ("01T08:07", 0)
    timed.add_item("q", deadline=timed.now + 3600, priority=parse_priority("high"))
    assert estimate(timed) == ("01T08:08", 1)
    timed.add_item("q", deadline=timed.now + 3630, postpone=timed.now + 3600)
    assert estimate(timed) == ("01T09:02", 2)


def test_work_waits_for_the_window_and_the_calendar(timed):
    timed.do(lambda tx: catalog.insert(tx.db, Calendar("office", weekend="tue")))
    timed.add_trigger("t", queue="q", window="09:00-10:00", calendar="office")
    timed.add_items("q", 70)
    assert estimate(timed) == ("03T09:10", 0)


def test_too_few_items_wait_for_max_wait(timed):
    timed.add_trigger("t", queue="q", min_items=5)
    timed.add_items("q", 2)
    assert estimate(timed) == "too few items are waiting for --min-items 5"
    timed.edit_trigger("t", max_wait="2h")
    assert estimate(timed) == ("01T10:03", 0)


def test_a_worker_from_outside_counts_while_it_holds_an_item(timed):
    assert estimate(timed) == "no item is waiting"
    timed.add_items("q", 4)
    assert estimate(timed) == "it has no trigger, and nothing is working on it"
    timed.claim("q")
    assert estimate(timed) == ("01T08:05", 0)
    assert timed.do(queue_estimate.as_json, "q")["needs_review"] == 1


def test_what_stands_in_the_way_is_the_reason(timed):
    timed.add_trigger("t", queue="q", disable_at="+30m")
    timed.add_items("q", 60)
    assert estimate(timed) == "its trigger's --disable-at comes first"
    timed.move("11m")
    assert estimate(timed).startswith("passes have stopped")
    timed.do(lambda tx: catalog.update(tx.db, timed.trigger("t"), held=True, backoff_until=tx.now + 60))
    assert estimate(timed).startswith("its trigger is held")
    timed.do(triggers.disable, "t")
    assert estimate(timed) == "its trigger is disabled"
    timed.do(pause.set_paused, None, paused=True)
    assert estimate(timed) == "everything is paused"


def test_it_needs_a_finished_item_and_shares_out_the_time_of_a_batch(world):
    world.add_trigger("t", queue="q")
    world.add_items("q", 5)
    world.tick()
    assert estimate(world) == "no item has been finished yet"
    for item in world.do(claims.claim, "q", 1, 3):
        world.move("1m")
        world.finish(item)
    assert estimate(world) == ("01T08:05", 0)
