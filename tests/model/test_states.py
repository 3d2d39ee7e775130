"""States, levels and kinds are typed, and only legal steps between states are stored."""

import pytest

from rpatrig.engine.setup import queues
from rpatrig.model.errors import StorageError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.states import ITEM_TRANSITIONS, JOB_TRANSITIONS, ItemState, JobState, TriggerKind
from rpatrig.store import items, jobs


@pytest.fixture
def busy(world):
    """A world with a running job and an item in progress."""
    world.do(queues.create, "q", {})
    world.add_trigger("t", queue="q")
    world.add_item("q")
    world.tick()
    world.claim("q", 1)
    return world


def test_each_state_has_its_transitions():
    assert JOB_TRANSITIONS.keys() == set(JobState)
    assert ITEM_TRANSITIONS.keys() == set(ItemState) - {ItemState.POSTPONED}


@pytest.mark.parametrize(("level", "kind"), [("eror", "audit"), ("error", "no-such-kind")])
def test_an_event_of_an_unknown_level_or_kind_is_not_committed(world, level, kind):
    before = world.events()
    with pytest.raises(ValueError, match="is not a valid"):
        world.do(lambda tx: tx.record(level, kind, "text"))
    assert world.events() == before


def test_what_is_stored_comes_back_as_enums(busy):
    event = busy.events()[-1]
    found = (busy.job(1).state, busy.item(1).state, busy.trigger("t").kind, event.level, event.kind)
    assert list(map(type, found)) == [JobState, ItemState, TriggerKind, Level, EventKind]


def test_a_job_that_has_ended_cannot_run_again(busy):
    busy.finish(busy.item(1))
    busy.end(1)
    with pytest.raises(ValueError, match="job 1 cannot go from successful to running"):
        busy.do(lambda tx: jobs.move(tx.db, jobs.get(tx.db, 1), JobState.RUNNING))


def test_an_item_that_was_done_cannot_be_put_back(busy):
    busy.finish(busy.item(1))
    with pytest.raises(ValueError, match="item 1 cannot go from successful to new"):
        busy.do(lambda tx: items.requeue(tx.db, items.get(tx.db, 1), None, None, 0))


@pytest.mark.parametrize("column", ["jobs.state", "items.state", "events.level", "triggers.kind"])
def test_the_schema_refuses_a_value_that_the_model_lacks(busy, column):
    table, name = column.split(".")
    with pytest.raises(StorageError, match=f"{table[:-1]}_{name}"):
        busy.do(lambda tx: tx.db.run(f"UPDATE {table} SET {name} = 'odd'"))
