"""Items and their attempts.

One index, on (queue, state, lane, due, id), puts the item that matters next at the front of each state:

    state         lane                                     due
    new           0-2: has a deadline, by priority         the deadline
                  3-5: has none, by priority               0
                  6: postponed                             the postponement
    in-progress   0, or 1 once it was reported overdue     when the claim times out
    finished      0, or 1 while it needs a review          when it ended

An item needs a review from when it is abandoned or has its last application failure, until someone deals with it.
"""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any, NamedTuple

from rpatrig.model.definitions import Queue
from rpatrig.model.errors import NotFoundError
from rpatrig.model.items import Attempt, Item, NewItem, Outcome
from rpatrig.model.jobs import Job
from rpatrig.model.states import ITEM_STATES, ITEM_TRANSITIONS, Failure, ItemState, check_transition, item_states_before
from rpatrig.store import catalog
from rpatrig.store.backends.database import Database, Params, conditions, integers, literals, marks, quoted_columns
from rpatrig.store.rows import reader

_COLUMNS = quoted_columns(Item._fields)
_read_item = reader(Item)
_SELECT = f"SELECT {_COLUMNS} FROM items"
_INSTANT = "DOUBLE PRECISION"
_READY = "queue = ? AND state = 'new' AND lane < 6"
_POSTPONED = "queue = ? AND state = 'new' AND lane = 6"
WITH_DEADLINE = "state = 'new' AND lane IN (0, 1, 2)"
CLAIMED = "state = 'in-progress' AND lane IN (0, 1)"
TIMING_OUT = "state = 'in-progress' AND lane = 0"
NEEDS_REVIEW = "state IN ('failed', 'abandoned') AND lane = 1"
# These two repeat the conditions of their indexes.
LATE = "lateness = 'told' AND data IS NOT NULL AND ended_at IS NULL"
WATCHED = """
    deadline IS NOT NULL AND lateness IS NULL AND data IS NOT NULL AND (ended_at IS NULL OR ended_at > deadline)"""
_READY_LANE = "CASE WHEN deadline IS NULL THEN priority + 3 ELSE priority END"
_INTO_LINE = f"lane = {_READY_LANE}, due = coalesce(deadline, 0)"


def _where(db: Database, clause: str, params: Params = ()) -> list[Item]:
    return [_read_item(row) for row in db.rows(f"{_SELECT} WHERE {clause}", params)]


class Batch(NamedTuple):
    """Items to insert. A column is a tuple with each item's value, or the one value that they all have.

    Most columns of most files hold one value, which is then spooled and bound once and not a million times.
    """

    size: int
    columns: tuple[Any, ...]  # in the order of _GIVEN

    @classmethod
    def of(cls, columns: Sequence[tuple[Any, ...]]) -> "Batch":
        data, *others = columns
        return cls(len(data), (data, *(each[0] if each.count(each[0]) == len(data) else each for each in others)))

    @property
    def references(self) -> tuple[str | None, ...]:
        column = self.columns[1]
        return column if isinstance(column, tuple) else (column,) * self.size


_GIVEN = {"data": "TEXT", "reference": "TEXT", "priority": "BIGINT"} | dict.fromkeys(("deadline", "postpone"), _INSTANT)
_SHARED = {"queue": "TEXT", "added_at": _INSTANT, "is_unique": "BOOLEAN"}
_LANE_AND_DUE = f"""
    CASE WHEN postpone > added_at THEN 6 ELSE {_READY_LANE} END,
    CASE WHEN postpone > added_at THEN postpone ELSE coalesce(deadline, 0) END"""


def largest_batch(db: Database) -> int:
    """Return how many items one statement can insert."""
    return (db.most_parameters - len(_SHARED)) // len(_GIVEN)


@lru_cache(maxsize=64)
def _insert(size: int, varying: tuple[str, ...]) -> str:
    types = _SHARED | _GIVEN
    sources = {name: f"column{varying.index(name) + 1}" if name in varying else "?" for name in types}
    # Every value is cast, since PostgreSQL takes a column of NULL parameters for text.
    typed = ", ".join(f"CAST({sources[name]} AS {types[name]}) AS {name}" for name in types)
    rows = f"FROM (VALUES {', '.join([f'({marks(len(varying))})'] * size)}) AS given" if varying else ""
    return f"""
        INSERT INTO items ({", ".join(types)}, lane, due)
        SELECT *, {_LANE_AND_DUE} FROM (SELECT {typed} {rows}) AS typed
        WHERE TRUE ON CONFLICT DO NOTHING"""


def insert_many(db: Database, queue: Queue, batch: Batch, now: float) -> int:
    """Add these in order, passing over those whose unique reference is taken. Return how many went in."""
    varying = {name: column for name, column in zip(_GIVEN, batch.columns, strict=True) if isinstance(column, tuple)}
    shared = [column for column in batch.columns if not isinstance(column, tuple)]
    each = chain.from_iterable(zip(*varying.values(), strict=True))
    return db.run(_insert(batch.size, tuple(varying)), (queue.name, now, bool(queue.unique) or None, *shared, *each))


def insert(db: Database, queue: Queue, new: NewItem, now: float) -> int | None:
    """Insert an item and return its id, or None if its unique reference is taken."""
    return db.insert(_insert(1, ()), (queue.name, now, bool(queue.unique) or None, *new[1:]))


def holder_of(db: Database, queue: str, reference: str | None) -> int | None:
    sql = "SELECT id FROM items WHERE queue = ? AND reference = ? AND is_unique"
    item_id: int | None = db.value(sql, (queue, reference))
    return item_id


def holders_of(db: Database, queue: str, references: Sequence[str | None]) -> dict[str | None, tuple[int, str]]:
    """Return the id and data of the items that have these unique references."""
    sql = f"""
        SELECT reference, id, data FROM items {db.indexed_by("one_item_per_reference")}
        WHERE queue = ? AND reference IN ({marks(len(references))}) AND is_unique AND data IS NOT NULL"""
    return {reference: (item_id, data) for reference, item_id, data in db.rows(sql, (queue, *references))}


def highest_id(db: Database) -> int:
    return int(db.value("SELECT max(id) FROM items") or 0)


def find(db: Database, item_id: int) -> Item | None:
    found = _where(db, "id = ? AND data IS NOT NULL", (item_id,))
    return found[0] if found else None


def get(db: Database, item_id: int) -> Item:
    if item := find(db, item_id):
        return item
    raise NotFoundError(f"there is no item {item_id}.", "See `rpatrig item list QUEUE`.")


def search(
    db: Database, queue: str, state: str | list[str] | None, reference: str | list[str] | None, limit: int | None
) -> Iterator[Item]:
    """Return a queue's items as they were added or, for one state, in that state's order: see the table above."""
    clause, params = conditions({"queue = ?": queue, "state = ?": state, "reference = ?": reference})
    index, order = "items_by_queue", "id"
    if reference not in (None, []):
        index = "one_item_per_reference"
        clause += " AND reference IS NOT NULL"  # Older SQLite does not see that a list of values implies it.
    elif state:
        index, order = "items_in_line", "lane, due, id" if isinstance(state, str) or len(state) == 1 else "id"
    sql = f"{_SELECT} {db.indexed_by(index)} WHERE {clause} AND data IS NOT NULL ORDER BY {order}"
    return map(_read_item, db.stream(sql if limit is None else f"{sql} LIMIT {limit:d}", params))


def ended_as(db: Database, queue: str, states: Sequence[str]) -> list[tuple[int, str | None]]:
    """Return the id and kind of failure of a queue's items in these states, in the order of their ends."""
    sql = f"SELECT id, failure FROM items WHERE queue = ? AND state IN ({marks(len(states))}) ORDER BY due, id"
    return db.rows(sql, (queue, *states))


def counts(db: Database, queue: str, up_to: int | None = None) -> dict[str, int]:
    """Count a queue's items by state. Unlike all else here this reads them all, unless it may stop at `up_to`."""
    sql = "SELECT count(*) FROM items WHERE queue = ? AND state = ?"
    if up_to:
        sql = f"SELECT count(*) FROM (SELECT 1 FROM items WHERE queue = ? AND state = ? LIMIT {up_to:d}) AS some_items"
    return {state: db.value(sql, (queue, state)) for state in ITEM_STATES}


def has_any(db: Database, queue: str) -> bool:
    """Return whether the queue holds an item, or a reference that a removed one keeps taken."""
    return db.row("SELECT 1 FROM items WHERE queue = ? LIMIT 1", (queue,)) is not None


def count_ready(db: Database, queue: str, now: float, up_to: int) -> int:
    """Count the new items that are not postponed into the future. Counting stops at `up_to`."""
    sql = f"""
        SELECT count(*) FROM (
            SELECT 1 FROM items WHERE {_READY}
            UNION ALL SELECT 1 FROM items WHERE {_POSTPONED} AND due <= ? LIMIT ?) AS ready"""
    return int(db.value(sql, (queue, queue, now, up_to)))


def waiting_since(db: Database, queue: str, now: float) -> float | None:
    """Return when the item that has been ready for longest became so. This reads every ready item."""
    sql = f"""
        SELECT min(since) FROM (
            SELECT CASE WHEN postpone > added_at THEN postpone ELSE added_at END AS since
            FROM items WHERE {_READY}
            UNION ALL SELECT due FROM items WHERE {_POSTPONED} AND due <= ?) AS ready"""
    since: float | None = db.value(sql, (queue, queue, now))
    return since


def next_release(db: Database, queue: str, now: float) -> float | None:
    at: float | None = db.value(f"SELECT min(due) FROM items WHERE {_POSTPONED} AND due > ?", (queue, now))
    return at


def claim_conditions(db: Database, queue: str, now: float) -> tuple[float, bool, bool] | None:
    """Return the queue's claim timeout, whether everything is paused, and whether a postponed item has come due."""
    sql = f"""
        SELECT claim_timeout, (SELECT all_paused FROM installation),
            EXISTS (SELECT 1 FROM items WHERE {_POSTPONED} AND due <= ?)
        FROM queues WHERE name = ?"""
    return db.row(sql, (queue, now, queue))


def release_postponed(db: Database, queue: str, now: float) -> None:
    db.run(f"UPDATE items SET {_INTO_LINE} WHERE {_POSTPONED} AND due <= ?", (queue, now))


@lru_cache(maxsize=32)
def _claiming(indexed_by: str, skip_locked: str, count: int) -> tuple[str, str]:
    """Return the statements that choose `count` items, already as they are once claimed, and that claim them."""
    given = {"job_id": "BIGINT", "claimed_at": _INSTANT, "trigger": "TEXT"}
    as_claimed = {"state": "'in-progress'", "attempts": "attempts + 1", **dict.fromkeys(given, "?")}
    chosen = as_claimed | {name: f"CAST(? AS {kind})" for name, kind in given.items()}
    columns = ", ".join(chosen.get(name, name) for name in Item._fields)
    changes = ", ".join(f"{name} = {value}" for name, value in as_claimed.items())
    return (
        f"SELECT {columns} FROM items {indexed_by} WHERE {_READY} ORDER BY lane, due, id LIMIT {count:d} {skip_locked}",
        f"UPDATE items SET {changes}, lane = 0, due = ? WHERE id IN ({marks(count)})",
    )


def claim(db: Database, queue: str, job: Job | None, now: float, expires: float, count: int) -> list[Item]:
    """Take the first ready items, in claim order."""
    dialect = db.indexed_by("items_in_line"), db.dialect["skip_locked"]
    count = min(count, db.most_parameters - 4)
    given = (job.id, now, job.trigger) if job else (None, now, None)
    claimed = list(map(_read_item, db.rows(_claiming(*dialect, count)[0], (*given, queue))))
    if claimed:
        db.run(_claiming(*dialect, len(claimed))[1], (*given, expires, *[item.id for item in claimed]))
    return claimed


@cache
def _finishing(state: ItemState) -> str:
    legal = " OR ".join(f"state = '{before}'" for before in item_states_before(state))
    return f"""
        UPDATE items SET state = '{state}', failure = ?, reason = ?, output = ?, ended_at = ?, lane = ?, due = ?
        WHERE id = ? AND attempts = ? AND ({legal})"""


def finish(db: Database, item: Item, state: ItemState, outcome: Outcome, now: float) -> bool:
    """End the item's attempt. False if the item is no longer on that attempt."""
    failure, reason, output = outcome
    lane = int(state == ItemState.ABANDONED or failure == Failure.APPLICATION)
    return db.run(_finishing(state), (failure, reason, output, now, lane, now, item.id, item.attempts)) == 1


def restore_claim(db: Database, item: Item) -> bool:
    """Put back a claim that the database has lost, as in a failover. False unless the item is as it was before it."""
    sql = """
        UPDATE items SET state = 'in-progress', attempts = ?, job_id = ?, claimed_at = ?, lane = 0,
            trigger = (SELECT trigger FROM jobs WHERE id = ?)
        WHERE id = ? AND added_at = ? AND state = 'new' AND attempts = ?"""
    claim = (item.attempts, item.job_id, item.claimed_at, item.job_id)
    return db.run(sql, (*claim, item.id, item.added_at, item.attempts - 1)) == 1


def requeue(db: Database, item: Item, attempt: Attempt | None, postpone: float | None, retries_used: int) -> None:
    """Make the item new again, and file its latest attempt. With no attempt, that one never counted."""
    check_transition(f"item {item.id}", ITEM_TRANSITIONS, item.state, ItemState.NEW)
    if attempt:
        sql = f"INSERT INTO attempts (item_id, {quoted_columns(Attempt._fields)}) VALUES ({marks(1 + len(attempt))})"
        db.run(sql, (item.id, *attempt))
    # A postponement that has passed is released by the next claim, like any other.
    place, due = (_INTO_LINE, ()) if postpone is None else ("lane = 6, due = ?", (postpone,))
    sql = f"""
        UPDATE items SET state = 'new', attempts = ?, retries_used = ?, postpone = ?, {place}, job_id = NULL,
            trigger = NULL, claimed_at = NULL, ended_at = NULL, failure = NULL, reason = NULL, output = NULL
        WHERE id = ?"""
    attempts = item.attempts if attempt else item.attempts - 1
    db.run(sql, (attempts, retries_used, postpone, *due, item.id))


def earlier_attempts(db: Database, item_id: int) -> list[Attempt]:
    sql = f"SELECT {quoted_columns(Attempt._fields)} FROM attempts WHERE item_id = ? ORDER BY number"
    return list(map(reader(Attempt), db.rows(sql, (item_id,))))


def held_by(db: Database, job_id: int) -> list[Item]:
    return sorted(_where(db, "state = 'in-progress' AND job_id = ?", (job_id,)))


def count_in_progress(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM items WHERE state = 'in-progress'"))


def taken_early(db: Database, now: float, limit: int) -> list[Item]:
    """Return the items that were claimed although the time that they were postponed to is still to come."""
    clause = """
        queue IN (SELECT name FROM queues) AND state IN ('in-progress', 'successful', 'failed', 'abandoned')
        AND lane IN (0, 1) AND due > ? AND postpone > ? AND claimed_at > ? LIMIT ?"""
    return sorted(_where(db, clause, (now, now, now, limit)))


def timed_out(db: Database, now: float) -> list[Item]:
    return _where(db, f"{TIMING_OUT} AND due <= ? ORDER BY due", (now,))


def take_from_job(db: Database, item: Item) -> Item:
    db.run("UPDATE items SET job_id = NULL, trigger = NULL WHERE id = ?", (item.id,))
    return item._replace(job_id=None, trigger=None)


def mark_overdue(db: Database, item: Item) -> None:
    db.run("UPDATE items SET lane = 1 WHERE id = ?", (item.id,))


def set_unique(db: Database, queue: str, *, unique: bool) -> None:
    db.run("UPDATE items SET is_unique = ? WHERE queue = ?", (True if unique else None, queue))


def repeated_reference(db: Database, queue: str) -> str | None:
    sql = """
        SELECT reference FROM items WHERE queue = ? AND reference IS NOT NULL
        GROUP BY reference HAVING count(*) > 1 LIMIT 1"""
    reference: str | None = db.value(sql, (queue,))
    return reference


def queues_with_keep(db: Database) -> list[Queue]:
    return catalog.where(db, Queue, "keep IS NOT NULL")


def finished_before(db: Database, queue: str, before: float, limit: int) -> list[int]:
    sql = """
        SELECT id FROM items WHERE queue = ? AND state IN ('successful', 'failed') AND lane = 0 AND due < ?
        LIMIT ?"""
    return db.column(sql, (queue, before, limit))


def remove(db: Database, ids: Sequence[int], *, keep_references: bool) -> None:
    chosen = f"IN {integers(ids)} AND state IN {literals(item_states_before(ItemState.REMOVED))}"
    db.run(f"DELETE FROM attempts WHERE item_id IN (SELECT id FROM items WHERE id {chosen})")
    if keep_references:
        sql = f"UPDATE items SET state = 'removed', data = NULL, output = NULL, reason = NULL WHERE id {chosen}"
        db.run(sql)
    else:
        db.run(f"DELETE FROM items WHERE id {chosen}")


def remove_all(db: Database, queue: str) -> None:
    db.run("DELETE FROM attempts WHERE item_id IN (SELECT id FROM items WHERE queue = ?)", (queue,))
    db.run("DELETE FROM items WHERE queue = ?", (queue,))


def unfinished_work(db: Database, queue: str, now: float) -> str | None:
    """Return the state of an item that keeps a queue from being worked off, if there is one."""
    sql = f"""
        SELECT state FROM items WHERE queue = ? AND state = 'abandoned' AND lane = 1
        UNION ALL SELECT state FROM items WHERE {_READY}
        UNION ALL SELECT state FROM items WHERE {_POSTPONED} AND due <= ?
        UNION ALL SELECT state FROM items WHERE queue = ? AND state = 'in-progress' LIMIT 1"""
    state: str | None = db.value(sql, (queue, queue, queue, now, queue))
    return state
