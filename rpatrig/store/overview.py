"""Counts and short lists that sum up an installation."""

from collections.abc import Iterator
from typing import NamedTuple

from rpatrig.model.definitions import Queue, Trigger
from rpatrig.model.states import JobState
from rpatrig.store import catalog, items
from rpatrig.store.backends.database import Database, conditions

_UNSEEN = "disabled AND auto_disabled AND NOT acknowledged"


class TriggerCounts(NamedTuple):
    enabled: int
    disabled: int  # by an operator
    auto_disabled: int


def trigger_counts(db: Database) -> TriggerCounts:
    sql = f"""
        SELECT (SELECT count(*) FROM triggers), count(*), count(*) FILTER (WHERE {_UNSEEN})
        FROM triggers WHERE disabled"""
    total, off, automatically = db.rows(sql)[0]
    return TriggerCounts(total - off, off - automatically, automatically)


def auto_disabled(db: Database) -> list[Trigger]:
    return catalog.where(db, Trigger, f"{_UNSEEN} ORDER BY id")


def soonest_triggers(db: Database, limit: int) -> list[Trigger]:
    """Return the triggers that a pass looks at next, and then those with nothing to come."""
    found = catalog.where(db, Trigger, "next_at IS NOT NULL ORDER BY next_at LIMIT ?", (limit,))
    rest = f"next_at IS NULL AND NOT ({_UNSEEN}) ORDER BY id LIMIT ?"
    return found + catalog.where(db, Trigger, rest, (limit - len(found),))


def last_successes(db: Database) -> Iterator[tuple[str, bool, float | None]]:
    """Yield each trigger's name, whether it is disabled, and when its latest successful job ended."""
    # The state is joined to nothing so that no planner walks every successful job for each trigger.
    sql = """
        SELECT name, disabled, (
            SELECT ended_at FROM jobs WHERE trigger = triggers.name AND state || '' = 'successful'
            ORDER BY id DESC LIMIT 1)
        FROM triggers ORDER BY name"""
    return db.stream(sql)


def job_counts(db: Database) -> dict[str, int]:
    return {state: db.value("SELECT count(*) FROM jobs WHERE state = ?", (state,)) for state in JobState}


def queue_count(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM queues"))


def item_counts(db: Database) -> list[tuple[str, dict[str, int]]]:
    """Return every queue's items by state, exactly."""
    return [(name, items.counts(db, name)) for name in catalog.names(db, Queue)]


def busiest_queues(db: Database, limit: int, up_to: int) -> list[tuple[str, dict[str, int]]]:
    """Return the queues with work to do before the others, with their items by state. Counting stops at `up_to`."""
    has_work = "EXISTS (SELECT 1 FROM items WHERE queue = queues.name AND state IN ('new', 'in-progress'))"
    names = db.column(f"SELECT name FROM queues ORDER BY {has_work} DESC, name LIMIT ?", (limit,))
    return [(name, items.counts(db, name, up_to)) for name in names]


def schedules_due(db: Database, until: float, name: str | None) -> list[tuple[float, str]]:
    """Return the enabled time triggers that have a time up to `until`, each with its first."""
    clause, params = conditions({"next_at <= ?": until, "name = ?": name})
    return db.rows(f"SELECT next_at, name FROM triggers WHERE queue IS NULL AND {clause}", params)


def widest_trigger_names(db: Database, until: float) -> list[str]:
    sql = "SELECT name FROM triggers WHERE queue IS NULL AND next_at <= ? ORDER BY length(name) DESC LIMIT 50"
    return db.column(sql, (until,))
