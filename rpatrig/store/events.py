"""The event log, and the alerts in it that still have to reach someone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rpatrig.model.events import Event, EventKind, Level
from rpatrig.store.backends.database import (
    Database,
    Params,
    conditions,
    insertion,
    integers,
    latest,
    quoted_columns,
)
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
    computer: str | None


def _insertion(entry: NewEvent, at: float) -> tuple[str, Params]:
    return insertion("events", ("at", "first_at", "unreported", *NewEvent._fields), (at, at, False, *entry))


def insert(db: Database, entry: NewEvent, at: float) -> None:
    db.run(*_insertion(entry, at))


def insert_for_id(db: Database, entry: NewEvent, at: float) -> int:
    return db.insert(*_insertion(entry, at)) or 0


class Merged(NamedTuple):
    """The alerts that one stands for, if they are several."""

    total: int | None = None
    since: float | None = None
    kinds: str | None = None


def send(db: Database, event_id: int, deliver_at: float | None, merged: Merged) -> None:
    """Have the next tick print an event and, with `deliver_at`, put it in the alert command's outbox."""
    sql = """
        UPDATE events SET unreported = TRUE, deliver_at = ?, merged = ?, merged_since = ?, merged_kinds = ?
        WHERE id = ?"""
    db.run(sql, (deliver_at, *merged, event_id))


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
    """Return the next event for the alert command. New ones come first, but no recovery overtakes its alert."""
    clause = """
        deliver_at <= ? AND NOT (kind = 'recovered' AND EXISTS (
            SELECT 1 FROM events AS earlier WHERE earlier.deliver_at IS NOT NULL AND earlier.id + 0 < events.id
            AND coalesce(earlier.trigger, earlier.subject) = coalesce(events.trigger, events.subject)))
        ORDER BY delivery_tries, deliver_at, id LIMIT 1"""
    found = _where(db, clause, (now,))
    return found[0] if found else None


def plan_delivery(db: Database, event: Event, at: float | None) -> None:
    sql = "UPDATE events SET deliver_at = ?, delivery_tries = ?, delivery_failure = ? WHERE id = ?"
    db.run(f"{sql} AND deliver_at IS NOT NULL", (at, event.delivery_tries, event.delivery_failure, event.id))


def undelivered(db: Database) -> tuple[int, str | None]:
    """Return how many alerts wait because the alert command has failed, and one of its failures."""
    return db.rows("SELECT count(delivery_failure), max(delivery_failure) FROM events WHERE deliver_at IS NOT NULL")[0]


def hasten_outbox(db: Database, now: float) -> None:
    db.run("UPDATE events SET deliver_at = ? WHERE deliver_at > ? AND delivery_failure IS NOT NULL", (now, now))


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
