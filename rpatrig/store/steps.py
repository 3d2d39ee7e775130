"""Runs: each trigger's step in them, and what each step waits for."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from rpatrig.model.jobs import Step, Wait
from rpatrig.model.states import Standing, StepState
from rpatrig.store.backends.database import (
    Database,
    Params,
    assignments,
    insertion,
    integers,
    literals,
    marks,
    quoted_columns,
)
from rpatrig.store.rows import reader

_read, _read_wait = reader(Step), reader(Wait)
_SELECT = f"SELECT {quoted_columns(Step._fields)} FROM steps"
_SELECT_WAITS = f"SELECT {quoted_columns(Wait._fields)} FROM waits"
_UNDER_WAY = "state IN ('waiting', 'started')"


def _where(db: Database, clause: str, params: Params = ()) -> list[Step]:
    return list(map(_read, db.rows(f"{_SELECT} WHERE {clause}", params)))


def _first(db: Database, clause: str, params: Params) -> Step | None:
    return next(iter(_where(db, f"{clause} LIMIT 1", params)), None)


def _insertion(step: Step) -> tuple[str, Params]:
    # A flag that is off is the column's default too.
    return insertion("steps", Step._fields[1:], [None if value is False else value for value in step[1:]])


def insert(db: Database, step: Step) -> Step:
    """Store a step. Unique indexes allow one for each trigger in a run, and one run for each scheduled time."""
    return step._replace(id=db.insert(*_insertion(step)) or 0)


def insert_if_new(db: Database, step: Step) -> int | None:
    sql, params = _insertion(step)
    return db.insert(f"{sql} ON CONFLICT DO NOTHING", params)


class Changes(TypedDict, total=False):
    state: StepState
    reason: str | None
    inputs: str
    output: str | None
    succeeded_at: float | None
    rounds: int
    by_hand: bool
    alone: bool
    awaits_queue: bool
    backfilled: bool
    follows: int | None


def update(db: Database, step: Step, **changes: Unpack[Changes]) -> Step:
    if differing := {column: value for column, value in changes.items() if getattr(step, column) != value}:
        db.run(f"UPDATE steps SET {assignments(tuple(differing))} WHERE id = ?", (*differing.values(), step.id))
    return step._replace(**changes)


def find(db: Database, step_id: int | None) -> Step | None:
    return _first(db, "id = ?", (step_id,)) if step_id else None


def in_run(db: Database, head: Step, trigger: str) -> Step | None:
    return head if head.trigger == trigger else _first(db, "run = ? AND trigger = ?", (head.id, trigger))


def of_run(db: Database, run: int) -> list[Step]:
    return [*_where(db, "id = ?", (run,)), *sorted(_where(db, "run = ?", (run,)))]


def blocked_in(db: Database, run: int) -> list[str]:
    own = "SELECT id, trigger FROM steps WHERE id = ? AND state = 'blocked'"
    rows = db.rows(f"{own} UNION ALL SELECT id, trigger FROM steps WHERE run = ? AND state = 'blocked'", (run, run))
    return [trigger for _, trigger in sorted(rows)]


def is_under_way(db: Database, run: int) -> bool:
    sql = f"""
        SELECT 1 FROM steps WHERE id = ? AND {_UNDER_WAY}
        UNION ALL SELECT 1 FROM steps {db.indexed_by("steps_by_state")} WHERE run = ? AND {_UNDER_WAY} LIMIT 1"""
    return db.row(sql, (run, run)) is not None


def run_for(db: Database, root: str, scheduled_for: float) -> Step | None:
    """Return the first step of the run for a scheduled time."""
    return _first(db, "run IS NULL AND trigger = ? AND scheduled_for = ?", (root, scheduled_for))


def last_run_until(db: Database, root: str, until: float) -> Step | None:
    return _first(db, "run IS NULL AND trigger = ? AND scheduled_for <= ? ORDER BY scheduled_for DESC", (root, until))


def runs_between(db: Database, root: str, after: float, until: float, limit: int) -> list[Step]:
    clause = "run IS NULL AND trigger = ? AND scheduled_for > ? AND scheduled_for <= ? ORDER BY scheduled_for LIMIT ?"
    return _where(db, clause, (root, after, until, limit))


def newest_run(db: Database, root: str) -> Step | None:
    """Return the first step of the run that was made last, even if it began in the middle of the chain."""
    midway = _first(db, "run IS NULL AND root <> trigger AND root = ? ORDER BY id DESC", (root,))
    whole = _first(db, "trigger = ? AND run IS NULL ORDER BY id DESC", (root,))
    return max(filter(None, (midway, whole)), default=None)


def newest(db: Database, trigger: str) -> Step | None:
    return _first(db, "trigger = ? ORDER BY id DESC", (trigger,))


def created_after(db: Database, trigger: str, after: float, limit: int) -> list[Step]:
    sql = f"{_SELECT} {db.indexed_by('steps_by_trigger')} WHERE trigger = ? AND created_at > ? ORDER BY id LIMIT ?"
    return list(map(_read, db.rows(sql, (trigger, after, limit))))


def of_trigger_in(db: Database, trigger: str, states: Sequence[StepState]) -> list[Step]:
    return _where(db, f"trigger = ? AND state IN {literals(states)} ORDER BY id", (trigger,))


def failed_by_hand(db: Database, trigger: str | None = None) -> list[Step]:
    """Return the failed steps of runs that stand for no time, and that other steps wait for."""
    clause = (
        "state = 'failed' AND scheduled_for IS NULL AND EXISTS (SELECT 1 FROM waits WHERE upstream_step = steps.id)"
    )
    return sorted(step for step in _where(db, clause) if trigger in (None, step.trigger))


def waiting(db: Database, trigger: str | None, limit: int) -> list[Step]:
    """Return the waiting steps of one trigger or of all."""
    clause, params = ("AND trigger = ?", [trigger]) if trigger else ("", [])
    return _where(db, f"state = 'waiting' {clause} ORDER BY trigger, id LIMIT ?", (*params, limit))


def triggers_awaiting_queues(db: Database) -> list[str]:
    return db.column("SELECT DISTINCT trigger FROM steps WHERE awaits_queue")


def awaiting_queues(db: Database, trigger: str) -> list[Step]:
    return sorted(_where(db, "awaits_queue AND trigger = ?", (trigger,)))


def follower_of(db: Database, run: int) -> Step | None:
    return _first(db, "follows = ?", (run,))


def last_in_backfill(db: Database, root: str) -> Step | None:
    """Return the run that a further backfill has to follow, if one is going on."""
    clause = (
        "trigger = ? AND run IS NULL AND backfilled AND id NOT IN (SELECT follows FROM steps WHERE follows IS NOT NULL)"
    )
    return next(
        (
            head
            for head in _where(db, f"{clause} ORDER BY id DESC", (root,))
            if head.follows or is_under_way(db, head.id)
        ),
        None,
    )


def add_wait(db: Database, wait: Wait) -> None:
    params = (*wait[:-1], int(wait.standing))
    db.run(f"INSERT INTO waits ({quoted_columns(Wait._fields)}) VALUES ({marks(len(wait))})", params)


def drop_waits(db: Database, step: Step) -> None:
    db.run("DELETE FROM waits WHERE step = ?", (step.id,))


def set_standing(db: Database, wait: Wait, standing: Standing) -> None:
    db.run("UPDATE waits SET standing = ? WHERE step = ? AND upstream = ?", (int(standing), wait.step, wait.upstream))


def waits_of(db: Database, step: Step) -> list[Wait]:
    return list(map(_read_wait, db.rows(f"{_SELECT_WAITS} WHERE step = ? ORDER BY upstream", (step.id,))))


def deciding_wait(db: Database, step: Step) -> Wait | None:
    """Return the step's wait that is furthest from being met. It is one seek, however many there are."""
    row = db.row(f"{_SELECT_WAITS} WHERE step = ? ORDER BY standing, upstream LIMIT 1", (step.id,))
    return _read_wait(row) if row else None


def waiting_on(db: Database, upstream: Step) -> list[tuple[Wait, Step]]:
    """Return the waits for this step, each with the step that waits."""
    columns = ", ".join([*(f"waits.{name}" for name in Wait._fields), *(f"steps.{name}" for name in Step._fields)])
    sql = f"SELECT {columns} FROM waits JOIN steps ON steps.id = waits.step WHERE upstream_step = ? ORDER BY waits.step"
    size = len(Wait._fields)
    return [(_read_wait(row[:size]), _read(row[size:])) for row in db.rows(sql, (upstream.id,))]


def upstream_outputs(db: Database, step_id: int) -> list[tuple[str, str | None]]:
    output = "(SELECT output FROM steps WHERE id = waits.upstream_step)"
    return db.rows(f"SELECT upstream, {output} FROM waits WHERE step = ? ORDER BY upstream", (step_id,))


def prune(db: Database, before: float, limit: int) -> int:
    """Delete old steps that are over, but for each trigger's latest, and those that a step under way waits for."""
    sql = f"SELECT id, trigger FROM steps WHERE NOT kept AND created_at < ? AND NOT {_UNDER_WAY} ORDER BY created_at"
    if not (old := dict[int, str](db.rows(f"{sql} LIMIT ?", (before, limit)))):
        return 0
    db.run(f"UPDATE steps SET kept = TRUE WHERE id IN {integers(old)}")
    latest_run = """
        SELECT 1 FROM steps AS head WHERE head.id = coalesce(steps.run, steps.id) AND head.scheduled_for = (
            SELECT max(scheduled_for) FROM steps AS other WHERE other.run IS NULL AND other.trigger = head.trigger)"""
    sql = f"""
        SELECT id FROM steps WHERE trigger = ? AND id <= ? AND kept AND NOT {_UNDER_WAY}
        AND id NOT IN (SELECT max(id) FROM steps WHERE trigger = ?) AND NOT EXISTS ({latest_run})
        AND NOT EXISTS (SELECT 1 FROM waits JOIN steps AS waiter ON waiter.id = waits.step
            WHERE upstream_step = steps.id AND waiter.{_UNDER_WAY})"""
    ids = [each for name in set(old.values()) for each in db.column(sql, (name, max(old), name))]
    db.run(f"DELETE FROM waits WHERE step IN {integers(ids)}")
    db.run(f"DELETE FROM steps WHERE id IN {integers(ids)}")
    return len(old)
