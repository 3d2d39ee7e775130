"""Incidents: a row for each kind of alert about each trigger, queue, host and calendar."""

from collections.abc import Sequence

from rpatrig.model.events import EventKind
from rpatrig.model.incidents import RECOVERING, Incident, Topic
from rpatrig.model.times import HOUR
from rpatrig.store import items
from rpatrig.store.backends.database import Database, Params, literals, marks, quoted_columns
from rpatrig.store.rows import reader

_COLUMNS = quoted_columns(Incident._fields)
_KEY = ("noun", "name", "kind")
_read = reader(Incident)
_IS_WELL = f"""CASE noun
    WHEN 'trigger' THEN EXISTS (SELECT 1 FROM triggers WHERE name = incidents.name AND trouble IS NULL)
        AND NOT EXISTS (SELECT 1 FROM jobs WHERE overdue AND trigger = incidents.name)
    WHEN 'queue' THEN NOT EXISTS (SELECT 1 FROM items WHERE queue = incidents.name AND {items.NEEDS_REVIEW})
        AND NOT EXISTS (SELECT 1 FROM items WHERE queue = incidents.name AND state = 'in-progress' AND lane = 1)
        AND incidents.name NOT IN (SELECT queue FROM items WHERE {items.LATE})
    WHEN 'host' THEN EXISTS (
        SELECT 1 FROM hosts WHERE name = incidents.name AND NOT silence_reported AND short_since IS NULL)
    WHEN 'calendar' THEN EXISTS (SELECT 1 FROM calendars WHERE name = incidents.name AND alerted_at IS NULL)
    END"""


def _where(db: Database, clause: str, params: Params = ()) -> list[Incident]:
    return list(map(_read, db.rows(f"SELECT {_COLUMNS} FROM incidents WHERE {clause}", params)))


def find(db: Database, topic: Topic, kind: EventKind) -> Incident | None:
    return next(iter(_where(db, "noun = ? AND name = ? AND kind = ?", (*topic, kind))), None)


def save(db: Database, incident: Incident) -> None:
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in Incident._fields if name not in _KEY)
    sql = f"INSERT INTO incidents ({_COLUMNS}) VALUES ({marks(len(incident))})"
    db.run(f"{sql} ON CONFLICT ({', '.join(_KEY)}) DO UPDATE SET {changes}", incident)


def holding(db: Database, now: float) -> list[Incident]:
    """Return every incident that holds alerts back, provided that the time has come for one."""
    return _where(db, "held > 0 AND EXISTS (SELECT 1 FROM incidents WHERE held > 0 AND quiet_until <= ?)", (now,))


def keep_in_step(db: Database, sent: Incident) -> None:
    """Have the other incidents of its trigger stay quiet for as long as this one, so that they share their messages."""
    sql = "UPDATE incidents SET step = ?, quiet_until = ? WHERE trigger = ? AND step > 0 AND quiet_until < ?"
    db.run(sql, (sent.step, sent.quiet_until, sent.trigger, sent.quiet_until))


def in_step_with_others(db: Database, new: Incident) -> Incident:
    """Return a new incident with the silence that its trigger's others already have, if that is short enough."""
    sql = "SELECT max(quiet_until) FROM incidents WHERE trigger = ? AND recovered_at IS NULL AND quiet_until <= ?"
    return new._replace(quiet_until=max(new.quiet_until, db.value(sql, (new.trigger, new.last_at + 2 * HOUR)) or 0))


def over(db: Database, only: Topic | None = None) -> list[Incident]:
    """Return the open incidents whose trigger, queue, host or calendar is well again."""
    clause = f"recovered_at IS NULL AND kind IN {literals(RECOVERING)} AND {_IS_WELL}"
    return _where(db, f"noun = ? AND name = ? AND {clause}", only) if only else _where(db, clause)


def start_afresh(db: Database, topics: Sequence[Topic] | None = None) -> None:
    """Let the next alert about these, or about anything, go out at once."""
    sql = "UPDATE incidents SET step = 0, quiet_until = 0"
    if topics is None:
        db.run(f"{sql} WHERE recovered_at IS NULL")
    for topic in topics or ():
        db.run(f"{sql} WHERE noun = ? AND name = ?", topic)


def drop_held(db: Database, topic: Topic) -> None:
    db.run("UPDATE incidents SET held = 0, held_since = NULL, held_event = NULL WHERE noun = ? AND name = ?", topic)


def forget(db: Database, topic: Topic) -> None:
    db.run("DELETE FROM incidents WHERE noun = ? AND name = ?", topic)
