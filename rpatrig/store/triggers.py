"""Which triggers are due, and which times they have fired."""

import time
from typing import NamedTuple

from rpatrig.model.calendars import CALENDAR_NOTICE
from rpatrig.model.definitions import Trigger
from rpatrig.model.incidents import RECOVERING
from rpatrig.model.states import ACTIVE_STATES, WAITING_STATES
from rpatrig.model.times import DAY
from rpatrig.store import calendars, catalog, items
from rpatrig.store.backends.database import Database, literals


class Firing(NamedTuple):
    scheduled_for: float
    fired_at: float
    fired_for: float  # differs from `scheduled_for` if a calendar moved it
    merged: int  # earlier times within the grace that it also stands for
    jobs: int
    working: str  # the strategy's arithmetic; empty if it was started by hand
    monthly: bool  # it was its month's run, under --working-day


_LONGEST_MOVE = 366 * DAY  # of a firing to a working day
_FIRING = ", ".join(Firing._fields)


def due(db: Database, now: float) -> list[Trigger]:
    return catalog.where(db, Trigger, "next_at <= ? ORDER BY next_at, id", (now,))


def to_judge(db: Database, now: float) -> list[Trigger]:
    """Return the triggers for one of whose times --due has come."""
    return catalog.where(db, Trigger, "judge_at <= ?", (now,))


def with_due(db: Database) -> list[Trigger]:
    return catalog.where(db, Trigger, "due IS NOT NULL")


def expired(db: Database, now: float) -> list[Trigger]:
    return catalog.where(db, Trigger, "disable_at <= ? AND NOT disabled", (now,))


def not_yet_due(db: Database, now: float) -> list[Trigger]:
    return catalog.where(db, Trigger, "NOT disabled AND (next_at IS NULL OR next_at > ?)", (now,))


def expired_early(db: Database, now: float) -> list[Trigger]:
    """Return the triggers that --disable-at switched off, though its time has not come."""
    return catalog.where(db, Trigger, "disabled AND disabled_by = 'expiry' AND disable_at > ?", (now,))


def fired_early(db: Database, now: float, limit: int) -> list[tuple[str, float]]:
    """Return each trigger and time for which jobs were created, though it has not come."""
    sql = """
        SELECT DISTINCT trigger, fired_for FROM firings WHERE scheduled_for > ? AND fired_for > ? AND fired_at > ?
        AND jobs > 0 ORDER BY fired_for, trigger LIMIT ?"""
    return db.rows(sql, (now - _LONGEST_MOVE, now, now, limit))


def of_queue(db: Database, queue: str) -> Trigger | None:
    found = catalog.where(db, Trigger, "queue = ?", (queue,))
    return found[0] if found else None


def of_queues(db: Database) -> list[Trigger]:
    return catalog.where(db, Trigger, "queue IS NOT NULL")


def with_targets(db: Database) -> list[Trigger]:
    return catalog.where(db, Trigger, "account IS NOT NULL OR machine IS NOT NULL OR maps <> '[]'")


def in_folder(db: Database, folder: str) -> list[Trigger]:
    return catalog.where(db, Trigger, "process IN (SELECT name FROM processes WHERE folder = ?)", (folder,))


def end_backoff(db: Database, job_id: int) -> None:
    sql = """
        UPDATE triggers SET backoff = 0, backoff_until = NULL, held = FALSE
        WHERE name = (SELECT trigger FROM jobs WHERE id = ?) AND backoff_until IS NOT NULL"""
    db.run(sql, (job_id,))


def record_firing(db: Database, trigger: str, firing: Firing) -> bool:
    """Record a firing, and return False if its time has fired before. The unique index decides, so no race can."""
    sql = f"INSERT INTO firings (trigger, {_FIRING}) VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
    return db.run(sql, (trigger, *firing)) == 1


def note_skipped(db: Database, trigger: str, fired_for: float, working: str) -> None:
    """Note that a firing which had to wait has created no job after all."""
    sql = (
        "UPDATE firings SET jobs = 0, working = ? WHERE trigger = ? AND scheduled_for BETWEEN ? AND ? AND fired_for = ?"
    )
    db.run(sql, (working, trigger, fired_for - _LONGEST_MOVE, fired_for + _LONGEST_MOVE, fired_for))


def forget_jobless_firing(db: Database, trigger: str, scheduled_for: float) -> None:
    db.run("DELETE FROM firings WHERE trigger = ? AND scheduled_for = ? AND jobs = 0", (trigger, scheduled_for))


def _first_firing(db: Database, trigger: str, clause: str, at: float) -> Firing | None:
    row = db.row(f"SELECT {_FIRING} FROM firings WHERE trigger = ? AND {clause} LIMIT 1", (trigger, at))
    return Firing._make(row) if row else None


def firing(db: Database, trigger: str, scheduled_for: float) -> Firing | None:
    return _first_firing(db, trigger, "scheduled_for = ?", scheduled_for)


def last_firing(db: Database, trigger: str, until: float) -> Firing | None:
    return _first_firing(db, trigger, "scheduled_for <= ? ORDER BY scheduled_for DESC", until)


def firing_after(db: Database, trigger: str, after: float) -> Firing | None:
    return _first_firing(db, trigger, "scheduled_for > ? ORDER BY scheduled_for", after)


def monthly_run_from(db: Database, trigger: str, start: float) -> Firing | None:
    return _first_firing(db, trigger, "scheduled_for >= ? AND monthly AND jobs > 0 ORDER BY scheduled_for", start)


def prune_firings(db: Database, before: float, limit: int) -> int:
    sql = """
        DELETE FROM firings WHERE (trigger, scheduled_for) IN (
            SELECT trigger, scheduled_for FROM firings WHERE scheduled_for < ? AND fired_at < ?
            ORDER BY scheduled_for LIMIT ?)"""
    return db.run(sql, (before, before, limit))


def next_due(db: Database, now: float) -> float | None:
    """Return the earliest moment at which any trigger, job, item or alert needs a pass."""
    sql = f"""
        SELECT (SELECT min(next_at) FROM triggers WHERE next_at IS NOT NULL),
            (SELECT min(disable_at) FROM triggers WHERE disable_at IS NOT NULL AND NOT disabled),
            (SELECT min(due_at) FROM jobs WHERE due_at IS NOT NULL),
            (SELECT min(due) FROM items WHERE {items.TIMING_OUT}),
            (SELECT min(deadline) FROM items {db.indexed_by("items_by_deadline")} WHERE {items.WATCHED}),
            (SELECT min(judge_at) FROM triggers WHERE judge_at IS NOT NULL),
            (SELECT min(quiet_until) FROM incidents WHERE held > 0),
            (SELECT min(not_before) FROM jobs WHERE not_before > ? AND ended_at IS NULL),
            (SELECT paused_until FROM installation), (SELECT min(paused_until) FROM hosts),
            (SELECT min(paused_until) FROM folders)"""
    return min((at for at in db.rows(sql, (now,))[0] if at is not None), default=None)


def has_work(db: Database, now: float) -> bool:
    """Return whether a pass may have more to do than to note that it ran. It errs towards yes."""
    if (due_at := next_due(db, now)) is not None and due_at <= now:
        return True
    sql = f"""
        SELECT 1 FROM jobs WHERE state IN {literals((*WAITING_STATES, *ACTIVE_STATES))}
        UNION ALL SELECT 1 FROM steps WHERE awaits_queue
        UNION ALL SELECT 1 FROM incidents WHERE recovered_at IS NULL AND kind IN {literals(RECOVERING)}
        UNION ALL SELECT 1 FROM calendars WHERE {calendars.ENDING_BEFORE} LIMIT 1"""
    return db.row(sql, (str(time.gmtime(now + DAY + CALENDAR_NOTICE).tm_year),)) is not None
