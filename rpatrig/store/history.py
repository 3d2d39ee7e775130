"""Looking back at what is on record about one trigger."""

from collections.abc import Sequence
from typing import NamedTuple

from rpatrig.model.events import Event, EventKind
from rpatrig.model.findings import SomeJobs
from rpatrig.model.jobs import Job, Step
from rpatrig.model.states import WAITING_STATES
from rpatrig.store import steps
from rpatrig.store.backends.database import Database, Params, literals, quoted_columns
from rpatrig.store.events import read_event
from rpatrig.store.jobs import Line, read_job

UNFIRED = (EventKind.SKIPPED, EventKind.MISSED, EventKind.HOLIDAY, EventKind.MOVED)
RETRIED = "retried"  # in place of the result of a failed job that another has followed
_SHOWN = 5
# No index has when a job ended. Of a trigger's rows from before a period, this many may reach into it.
_LOOK_BACK = 200
_IN_LINE = f"state IN {literals(WAITING_STATES)} AND folder = ? AND target_machine = ? AND target_host = ?"


def _events(db: Database, index: str, clause: str, params: Params) -> list[Event]:
    sql = f"SELECT {quoted_columns(Event._fields)} FROM events {db.indexed_by(index)} WHERE {clause}"
    return [read_event(row) for row in db.rows(sql, params)]


def events_from(db: Database, trigger: str, kinds: Sequence[str], since: float) -> list[Event]:
    clause = f"trigger = ? AND kind IN {literals(kinds)} AND at >= ? ORDER BY id"
    return _events(db, "events_by_trigger", clause, (trigger, since))


def latest_event(db: Database, trigger: str, kinds: Sequence[str], until: float) -> Event | None:
    clause = f"trigger = ? AND kind IN {literals(kinds)} AND first_at <= ? ORDER BY id DESC LIMIT 1"
    return next(iter(_events(db, "events_by_trigger", clause, (trigger, until))), None)


def audits_of(db: Database, label: str, since: float) -> list[Event]:
    """Return the audit entries about something other than a trigger."""
    clause = "trigger IS NULL AND kind = 'audit' AND at >= ? AND subject = ? ORDER BY id"
    return _events(db, "events_by_trigger", clause, (since, label))


def pause_in_force(db: Database, at: float) -> Event | None:
    """Return the event that had paused everything at this time."""
    clause = "kind IN ('paused', 'unpaused') AND subject IS NULL AND at <= ? ORDER BY id DESC LIMIT 1"
    return next(
        (event for event in _events(db, "events_by_kind", clause, (at,)) if event.kind == EventKind.PAUSED), None
    )


def _jobs(db: Database, index: str, clause: str, params: Params) -> SomeJobs:
    sql = f"""
        SELECT count(*) OVER (), {quoted_columns(Job._fields)} FROM jobs {db.indexed_by(index)}
        WHERE trigger = ? AND {clause} ORDER BY superseded, priority, id LIMIT {_SHOWN}"""
    rows = db.rows(sql, params)
    return SomeJobs(rows[0][0] if rows else 0, tuple(read_job(row[1:]) for row in rows))


def jobs_for(db: Database, trigger: str, scheduled_for: float) -> SomeJobs:
    return _jobs(db, "jobs_by_trigger", "scheduled_for = ?", (trigger, scheduled_for))


def jobs_created(db: Database, trigger: str, at: float) -> SomeJobs:
    return _jobs(db, "jobs_by_age", "created_at = ? AND NOT manual", (trigger, at))


def jobs_unfinished_at(db: Database, trigger: str, at: float) -> SomeJobs:
    return _jobs(db, "jobs_by_trigger", "created_at <= ? AND (ended_at IS NULL OR ended_at > ?)", (trigger, at, at))


def jobs_in(db: Database, trigger: str, states: Sequence[str]) -> SomeJobs:
    return _jobs(db, "jobs_unfinished", f"ended_at IS NULL AND state IN {literals(states)}", (trigger,))


def waiting_jobs(db: Database, trigger: str) -> dict[Line, SomeJobs]:
    """Return a trigger's waiting jobs, by the line that they stand in."""
    sql = f"""
        SELECT DISTINCT folder, target_machine, target_host FROM jobs {db.indexed_by("jobs_unfinished")}
        WHERE trigger = ? AND ended_at IS NULL AND state IN {literals(WAITING_STATES)}"""
    lines = sorted(db.rows(sql, (trigger,)))
    return {line: _jobs(db, "jobs_unfinished", f"ended_at IS NULL AND {_IN_LINE}", (trigger, *line)) for line in lines}


def run_by_hand(db: Database, root: str, until: float) -> Step | None:
    """Return the first step of the last run up to this time that stands for no scheduled time."""
    sql = "SELECT max(id) FROM steps WHERE run IS NULL AND trigger = ? AND scheduled_for IS NULL AND created_at <= ?"
    return steps.find(db, db.value(sql, (root, until)))


def count_ahead(db: Database, line: Line, job: Job, up_to: int) -> int:
    """Count the jobs in a line that would start before this one. Counting stops at `up_to`."""
    sql = f"""
        SELECT count(*) FROM (
            SELECT 1 FROM jobs {db.indexed_by("jobs_in_line")}
            WHERE {_IN_LINE} AND (priority, id) < (?, ?) LIMIT ?) AS ahead"""
    return int(db.value(sql, (*line, job.priority, job.id, up_to)))


class Period(NamedTuple):
    """A stretch of time in equal cells, with the lowest ids in it. Cells before it have negative numbers."""

    since: float
    until: float
    cells: int
    first_job: int
    first_event: int

    @property
    def cell_time(self) -> float:
        return (self.until - self.since) / self.cells

    def cell_of(self, instant: str) -> str:
        """Return the SQL for an instant's cell. Older SQLite has no floor()."""
        cell = f"CAST(round(({instant} - {self.since!r}) / {self.cell_time!r} - 0.499999) AS BIGINT)"
        return f"CASE WHEN {instant} >= {self.until!r} THEN {self.cells - 1:d} ELSE {cell} END"


def period(db: Database, since: float, until: float, cells: int) -> Period:
    def first(table: str, clause: str) -> int:
        # The sum keeps a planner from walking the ids from the oldest on.
        sql = f"SELECT min(id + 0) FROM {table} {db.indexed_by(f'{table}_by_age')} WHERE {clause}"
        return int(db.value(sql, (since,)) or db.last_id(table) + 1)

    first_ids = first("jobs", "created_at >= ?"), first("events", "kind <> 'audit' AND first_at >= ?")
    return Period(since, until, cells, *first_ids)


def _recent(db: Database, table: str, first_id: int) -> str:
    """Return the SQL for a trigger's rows from a little before this id on. It takes the trigger's name twice."""
    rows = f"{table} {db.indexed_by(f'{table}_by_trigger')} WHERE trigger = ?"
    earlier = f"SELECT id FROM {rows} AND id < {first_id:d} ORDER BY id DESC LIMIT 1 OFFSET {_LOOK_BACK}"
    return f"{rows} AND id > coalesce(({earlier}), 0)"


def jobs_in_cells(db: Database, trigger: str, within: Period) -> list[tuple[str, int, int, int]]:
    """Return each job's result or state, and the cells of its creation, start and end. Those alike are one row."""
    ended = f"coalesce(ended_at, {within.until!r})"
    cells = ", ".join(map(within.cell_of, ("created_at", f"coalesce(started_at, {ended})", ended)))
    retried = f"WHEN superseded AND (timed_out OR state = 'faulted') THEN '{RETRIED}'"
    select = f"SELECT DISTINCT CASE {retried} WHEN timed_out THEN 'timed-out' ELSE state END, {cells} FROM"
    sql = f"""
        {select} {_recent(db, "jobs", within.first_job)} AND ended_at >= ?
        UNION ALL {select} jobs {db.indexed_by("jobs_unfinished")} WHERE trigger = ? AND ended_at IS NULL"""
    return db.rows(sql, (trigger, trigger, within.since, trigger))


def events_in_cells(db: Database, trigger: str, within: Period) -> list[tuple[str, bool, int, int, int]]:
    """Return the alerts, and the events about times that did not fire. Those alike are one row.

    Each has its kind, whether it is an alert, its cell, and the cells of the first and last time that it is about.
    """
    cells = ", ".join(map(within.cell_of, ("at", "coalesce(span_from, first_at)", "coalesce(span_to, at)")))
    sql = f"""
        SELECT DISTINCT kind, level = 'error', {cells} FROM {_recent(db, "events", within.first_event)}
        AND (level = 'error' OR kind IN ('skipped', 'blocked')
            OR (kind IN {literals(UNFIRED)} AND span_from IS NOT NULL))
        AND at >= ?"""
    return db.rows(sql, (trigger, trigger, within.since))
