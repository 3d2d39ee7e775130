"""The event log, and the alerts in it that still have to reach someone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rpatrig.model.events import Event, EventKind, Level
from rpatrig.store.backends.database import Database, Params, conditions, integers, latest, marks, quoted_columns
from rpatrig.store.rows import reader

read_event = reader(Event)
_SELECT = f"SELECT {quoted_columns(Event._fields)} FROM events"


class Filter(NamedTuple):
    """Which events are wanted. A list takes any of its values, and an empty one all."""

    level: str | list[str] | None = None
    kind: str | list[str] | None = None
    trigger: str | list[str] | None = None
    job_id: int | list[int] | None = None
    since: float | None = None
    until: float | None = None
    after_id: int | None = None


def _where(db: Database, clause: str, params: Params = ()) -> list[Event]:
    return [read_event(row) for row in db.rows(f"{_SELECT} WHERE {clause}", params)]


class NewEvent(NamedTuple):
    """An event to write."""

    level: Level
    kind: EventKind
    message: str
    detail: str | None
    trigger: str | None
    job_id: int | None
    span_from: float | None
    span_to: float | None
    subject: str | None
    changed: str | None


_INSERT = f"""
    INSERT INTO events (at, first_at, unreported, deliver_at, {quoted_columns(NewEvent._fields)})
    VALUES ({marks(4 + len(NewEvent._fields))})"""


def insert(db: Database, entry: NewEvent, at: float, deliver_at: float | None) -> None:
    db.run(_INSERT, (at, at, entry.level == Level.ERROR, deliver_at, *entry))


def count_again(db: Database, entry: NewEvent, at: float) -> bool:
    """Count one more of the trigger's latest event if it says the same; with no trigger, of any that does."""
    among, params = (
        ("trigger = ?", [entry.trigger]) if entry.trigger else ("kind = ? AND message = ?", [entry.kind, entry.message])
    )
    sql = f"""
        UPDATE events SET times = times + 1, at = ?, detail = ?, span_to = ?
        WHERE id = (SELECT max(id) FROM events WHERE {among}) AND message = ?"""
    return db.run(sql, (at, entry.detail, entry.span_to, *params, entry.message)) == 1


def _matching(wanted: Filter) -> tuple[str, Params]:
    # The repeated test lets the partial index serve warnings and errors.
    level = "level = ?" if "info" in (wanted.level or "") else "level <> 'info' AND level = ?"
    tests = (level, "kind = ?", "trigger = ?", "job_id = ?", "at >= ?", "first_at <= ?", "id > ?")
    return conditions(dict(zip(tests, wanted, strict=True)))


def search(db: Database, wanted: Filter, limit: int | None = None) -> Iterator[Event]:
    """Return the matching events, oldest first; with `limit`, only the latest."""
    clause, params = _matching(wanted)
    return map(read_event, db.stream(latest(f"{_SELECT} WHERE {clause}", limit), params))


def following(db: Database, wanted: Filter, limit: int) -> list[Event]:
    clause, params = _matching(wanted)
    return _where(db, f"{clause} ORDER BY id LIMIT {limit:d}", params)


def latest_id(db: Database) -> int:
    return int(db.value("SELECT max(id) FROM events") or 0)


def unreported(db: Database, limit: int) -> list[Event]:
    return _where(db, "unreported ORDER BY id LIMIT ?", (limit,))


def mark_reported(db: Database, ids: Sequence[int]) -> None:
    db.run(f"UPDATE events SET unreported = FALSE WHERE id IN {integers(ids)}")


def next_to_deliver(db: Database, now: float) -> Event | None:
    found = _where(db, "deliver_at <= ? ORDER BY deliver_at, id LIMIT 1", (now,))
    return found[0] if found else None


def plan_delivery(db: Database, event: Event, at: float | None, tries: int) -> None:
    db.run("UPDATE events SET deliver_at = ?, delivery_tries = ? WHERE id = ?", (at, tries, event.id))


def empty_outbox(db: Database) -> None:
    db.run("UPDATE events SET deliver_at = NULL WHERE deliver_at IS NOT NULL")


def prune(db: Database, before: float, limit: int) -> int:
    sql = """
        DELETE FROM events WHERE id IN (
            SELECT id FROM events WHERE kind <> 'audit' AND first_at < ? AND at < ?
            AND NOT unreported AND deliver_at IS NULL ORDER BY first_at LIMIT ?)"""
    return db.run(sql, (before, before, limit))


def get(db: Database, event_id: int) -> Event | None:
    found = _where(db, "id = ?", (event_id,))
    return found[0] if found else None
