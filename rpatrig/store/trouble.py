"""Finding what is wrong with triggers, jobs, items and hosts, and noting that someone has seen it."""

from typing import NamedTuple

from rpatrig.model.definitions import Trigger
from rpatrig.model.jobs import Job
from rpatrig.model.states import ACTIVE_STATES, WAITING_STATES
from rpatrig.store import catalog, items, jobs
from rpatrig.store.backends.database import Database, literals

_NOT_YET_NOTICED = f"due_at <= ? AND state || '' IN {literals((*WAITING_STATES, *ACTIVE_STATES))}"


class Tally(NamedTuple):
    """How many items of a queue, or jobs of a trigger, have something wrong."""

    name: str
    total: int
    first_id: int


def failing_triggers(db: Database) -> list[Trigger]:
    """Return the triggers that are held or in trouble, unless that was acknowledged."""
    return catalog.where(db, Trigger, "(trouble IS NOT NULL OR held) AND NOT trouble_seen ORDER BY name")


def overdue_jobs(db: Database, now: float) -> list[tuple[Job, int]]:
    """Return each trigger's first job that has waited or run for too long, with how many have.

    It does not matter whether a pass has noticed.
    """
    sql = f"""
        SELECT min(id), count(*) FROM (
            SELECT trigger, id FROM jobs {db.indexed_by("jobs_overdue")} WHERE overdue AND NOT overdue_seen
            UNION ALL SELECT trigger, id FROM jobs WHERE {_NOT_YET_NOTICED}) AS found
        GROUP BY trigger ORDER BY trigger"""
    return [(jobs.get(db, first), count) for first, count in db.rows(sql, (now,))]


def acknowledge_jobs(db: Database, trigger: str, now: float) -> None:
    sql = f"""
        UPDATE jobs SET overdue = TRUE, overdue_seen = TRUE, due_at = NULL
        WHERE trigger = ? AND ended_at IS NULL AND (overdue OR {_NOT_YET_NOTICED})"""
    db.run(sql, (trigger, now))


def take_back_acknowledgement(db: Database, trigger: str) -> int | None:
    """Have a trigger's overdue jobs reported again. Return the first that had been acknowledged, if any."""
    seen = "trigger = ? AND overdue AND overdue_seen"
    first: int | None = db.value(
        f"SELECT min(id + 0) FROM jobs {db.indexed_by('jobs_overdue')} WHERE {seen}", (trigger,)
    )
    if first:
        db.run(f"UPDATE jobs SET overdue_seen = FALSE WHERE {seen}", (trigger,))
    return first


def _tallies(db: Database, source: str, *params: float) -> list[Tally]:
    sql = f"SELECT queue, count(*), min(id) FROM ({source}) AS found GROUP BY queue ORDER BY queue"
    return list(map(Tally._make, db.rows(sql, params)))


def to_review(db: Database, state: str) -> list[Tally]:
    """Count, for each queue, the failed or abandoned items that nobody has looked at."""
    clause = f"queue IN (SELECT name FROM queues) AND state = '{state}' AND lane = 1"
    return _tallies(db, f"SELECT queue, id FROM items {db.indexed_by('items_in_line')} WHERE {clause}")


def overdue_claims(db: Database, now: float) -> list[Tally]:
    return _tallies(db, f"SELECT queue, id FROM items WHERE {items.CLAIMED} AND due <= ?", now)


def _newly_late(db: Database) -> str:
    return f"items {db.indexed_by('items_by_deadline')} WHERE {items.WATCHED} AND deadline < ?"


def late_items(db: Database, now: float) -> list[Tally]:
    """Count the unfinished items whose deadline has passed, whether or not a pass has noticed."""
    told = f"SELECT queue, id FROM items {db.indexed_by('items_late')} WHERE {items.LATE}"
    return _tallies(db, f"{told} UNION ALL SELECT queue, id FROM {_newly_late(db)} AND ended_at IS NULL", now)


def take_newly_late(db: Database, now: float) -> list[Tally]:
    """Count the items that were unfinished at their deadline and have had no alert, and note that they get one."""
    if found := _tallies(db, f"SELECT queue, id FROM {_newly_late(db)}", now):
        db.run(f"UPDATE items SET lateness = 'told' WHERE id IN (SELECT id FROM {_newly_late(db)})", (now,))
    return found


def acknowledge_items(db: Database, queue: str, now: float) -> int:
    """Note that someone has looked at a queue's failed, abandoned and late items. Return how many there were."""
    late = f"""
        SELECT id FROM items {db.indexed_by("items_late")} WHERE {items.LATE} AND queue = ?
        UNION ALL SELECT id FROM {_newly_late(db)} AND ended_at IS NULL AND queue = ?"""
    seen = db.run(f"UPDATE items SET lateness = 'seen' WHERE id IN ({late})", (queue, now, queue))
    return seen + db.run(f"UPDATE items SET lane = 0 WHERE queue = ? AND {items.NEEDS_REVIEW}", (queue,))


def acknowledge_item(db: Database, item_id: int) -> None:
    db.run(f"UPDATE items SET lane = 0 WHERE id = ? AND {items.NEEDS_REVIEW}", (item_id,))


def count_jobs_on_host(db: Database, host: str) -> int:
    """Count the jobs that run on a host, or wait for that very one."""
    sql = f"""
        SELECT (SELECT count(*) FROM jobs WHERE state IN {literals(ACTIVE_STATES)} AND host = ?)
            + (SELECT count(*) FROM jobs WHERE state IN {literals(WAITING_STATES)} AND target_host = ?)"""
    return int(db.value(sql, (host, host)))
