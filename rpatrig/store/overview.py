"""Counts and short lists that sum up an installation."""

from collections.abc import Iterator
from typing import NamedTuple

from rpatrig.model.definitions import Queue, Trigger
from rpatrig.model.jobs import Step
from rpatrig.model.states import JobState, Result
from rpatrig.store import catalog, items
from rpatrig.store.backends.database import Database, conditions, literals, marks, quoted_columns
from rpatrig.store.rows import reader

_UNSEEN = "disabled AND auto_disabled AND NOT acknowledged"
_FAILED = f"last_result IN {literals([result for result in Result if result.is_fault])}"
_MOST_TOLD_APART = 50_000


class TriggerCounts(NamedTuple):
    enabled: int
    disabled: int  # by an operator
    auto_disabled: int


class TriggerFigures(NamedTuple):
    """The few columns of a trigger that are metrics, with 0 for a missing number."""

    name: str
    disabled: bool
    result: str | None
    duration: float
    succeeded_at: float
    failures: int
    next_at: float  # of a time trigger


def trigger_figures(db: Database) -> Iterator[TriggerFigures]:
    sql = """
        SELECT name, disabled, last_result, coalesce(last_duration, 0), coalesce(succeeded_at, 0), failures,
            coalesce(CASE WHEN kind = 'time' THEN next_at END, 0)
        FROM triggers ORDER BY name"""
    return map(TriggerFigures._make, db.rows(sql))


def may_not_fire_as_noted(db: Database, now: float) -> Iterator[Trigger]:
    """Yield the time triggers whose `next_at` has passed, or may be a day off or after their end."""
    clause = """
        kind = 'time' AND (next_at <= ? OR calendar IS NOT NULL OR disable_at IS NOT NULL)
        AND name > ? ORDER BY name LIMIT 500"""
    after = ""
    while page := catalog.where(db, Trigger, clause, (now, after)):
        yield from page
        after = page[-1].name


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


def triggers_by_result(db: Database, since: float) -> list[str]:
    """Return every trigger's name: those whose last job failed, those with one that ended since then, and the rest."""
    rank = f"CASE WHEN {_FAILED} THEN 0 WHEN last_ended_at >= ? THEN 1 ELSE 2 END"
    return db.column(f"SELECT name FROM triggers ORDER BY {rank}, name", (since,))


def triggers_named(db: Database, names: list[str]) -> list[Trigger]:
    """Return those of these triggers that exist, in the same order."""
    found = {each.name: each for each in catalog.where(db, Trigger, f"name IN ({marks(len(names))})", names)}
    return [found[name] for name in names if name in found]


def job_counts(db: Database) -> dict[str, int]:
    return {state: db.value("SELECT count(*) FROM jobs WHERE state = ?", (state,)) for state in JobState}


def count_timed_out(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM jobs WHERE state = 'stopped' AND timed_out"))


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


def count_to_review(db: Database, queue: str) -> int:
    return int(db.value(f"SELECT count(*) FROM items WHERE queue = ? AND {items.NEEDS_REVIEW}", (queue,)))


def latest_finished(db: Database, queue: str, count: int) -> list[tuple[int | None, float, float]]:
    """Return the job, claim time and end of the items that succeeded or failed last."""
    sql = f"""
        SELECT job_id, claimed_at, ended_at FROM items {db.indexed_by("items_in_line")}
        WHERE queue = ? AND state = ? AND lane = ? ORDER BY due DESC LIMIT ?"""
    places = (("successful", 0), ("failed", 0), ("failed", 1))
    found = [row for place in places for row in db.rows(sql, (queue, *place, count)) if row[1] is not None]
    return sorted(found, key=lambda row: row[2])[-count:]


def waiting_items(db: Database, queue: str) -> list[tuple[int, float | None, int, float]]:
    """Return a queue's new items in groups: priority, deadline, how many, and from when they are ready.

    Where there are very many, the times within a minute count as one.
    """
    new = f"items {db.indexed_by('items_in_line')} WHERE queue = ? AND state = 'new'"
    count = db.value(f"SELECT count(*) FROM (SELECT 1 FROM {new} LIMIT {_MOST_TOLD_APART}) AS some_items", (queue,))
    alike = "round({} / 60)" if count == _MOST_TOLD_APART else "{}"
    due, deadline = alike.format("due"), alike.format("deadline")
    statements = (
        f"SELECT lane, min(due), count(*), 0 FROM {new} AND lane < 3 GROUP BY lane, {due}",
        f"SELECT 0, NULL, count(*), 0 FROM {new} AND lane IN (3, 4, 5)",
        f"""SELECT priority, min(deadline), count(*), max(due) FROM {new} AND lane = 6
            GROUP BY priority, {deadline}, {due}""",
    )
    return [row for sql in statements for row in db.rows(sql, (queue,)) if row[2]]


def items_in_hand(db: Database, queue: str) -> list[tuple[float, float | None]]:
    """Return when each item in progress was claimed, and its deadline."""
    return db.rows("SELECT claimed_at, deadline FROM items WHERE queue = ? AND state = 'in-progress'", (queue,))


def count_other_workers(db: Database, queue: str, trigger: str | None, now: float) -> int:
    """Count the running jobs and outside workers that hold the queue's items, apart from this trigger's jobs."""
    sql = """
        SELECT count(DISTINCT jobs.id) + count(*) FILTER (WHERE job_id IS NULL AND due > ?)
        FROM items LEFT JOIN jobs ON jobs.id = job_id AND jobs.state = 'running' AND jobs.trigger <> ?
            AND (manual OR coalesce(jobs.queue, '') <> items.queue)
        WHERE items.queue = ? AND items.state = 'in-progress'"""
    return int(db.value(sql, (now, trigger or "", queue)))


def schedules_due(db: Database, until: float, name: str | None) -> list[tuple[float, str]]:
    """Return the enabled time triggers that have a time up to `until`, each with its first."""
    clause, params = conditions({"next_at <= ?": until, "name = ?": name})
    return db.rows(f"SELECT next_at, name FROM triggers WHERE kind = 'time' AND {clause}", params)


def widest_trigger_names(db: Database, until: float) -> list[str]:
    sql = """
        SELECT name FROM triggers WHERE (kind = 'time' AND next_at <= ?) OR kind = 'step'
        ORDER BY length(name) DESC LIMIT 50"""
    return db.column(sql, (until,))


def held_steps(db: Database, limit: int) -> tuple[dict[str, int], list[Step]]:
    """Count the steps that are blocked or waiting, and return the first. Only a trigger's newest counts as blocked."""
    newest = "SELECT (SELECT max(id) FROM steps AS own WHERE own.trigger = links.trigger) FROM links"
    clauses = {"blocked": f"id IN ({newest}) AND state || '' = 'blocked'", "waiting": "state = 'waiting'"}
    counts, found = {}, list[Step]()
    for state, clause in clauses.items():
        # The sum keeps a planner from walking all steps by their ids.
        sql = f"SELECT {quoted_columns(Step._fields)} FROM steps WHERE {clause} ORDER BY id + 0 LIMIT ?"
        counts[state] = int(db.value(f"SELECT count(*) FROM steps WHERE {clause}"))
        found += map(reader(Step), db.rows(sql, (limit - len(found),)))
    return counts, found


def lock_lists(db: Database) -> list[str]:
    return db.column("SELECT locks FROM triggers UNION SELECT locks FROM processes")
