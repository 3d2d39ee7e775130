"""Which trigger waits for which, as rows that can be searched from either end."""

from typing import NamedTuple

from rpatrig.model.definitions import Trigger
from rpatrig.model.states import Condition, TriggerKind
from rpatrig.store import catalog
from rpatrig.store.backends.database import Database, Params
from rpatrig.store.rows import reader


class Link(NamedTuple):
    trigger: str
    kind: TriggerKind  # the waiting trigger's
    condition: Condition
    upstream: str


_read = reader(Link)


def _where(db: Database, clause: str, params: Params = ()) -> list[Link]:
    kind = "(SELECT kind FROM triggers WHERE name = links.trigger)"
    sql = f"SELECT trigger, {kind}, condition, upstream FROM links WHERE {clause} ORDER BY trigger, upstream"
    return list(map(_read, db.rows(sql, params)))


def replace(db: Database, trigger: str, conditions: list[tuple[Condition, str]]) -> None:
    db.run("DELETE FROM links WHERE trigger = ?", (trigger,))
    for condition, upstream in conditions:
        db.run("INSERT INTO links (trigger, condition, upstream) VALUES (?, ?, ?)", (trigger, str(condition), upstream))


def between_triggers(db: Database) -> list[Link]:
    return _where(db, "condition <> 'queue'")


def of(db: Database, trigger: str) -> list[Link]:
    """Return the triggers that this one waits for."""
    return _where(db, "trigger = ? AND condition <> 'queue'", (trigger,))


def to(db: Database, upstream: str) -> list[Link]:
    """Return the triggers that wait for this one."""
    return _where(db, "upstream = ? AND condition <> 'queue'", (upstream,))


def to_queue(db: Database, queue: str) -> list[Link]:
    return _where(db, "upstream = ? AND condition = 'queue'", (queue,))


def linked_triggers(db: Database) -> list[Trigger]:
    """Return every trigger that is part of a chain, or is marked as if it were."""
    names = """
        SELECT trigger FROM links UNION SELECT upstream FROM links WHERE condition <> 'queue'
        UNION SELECT name FROM triggers WHERE awaited UNION SELECT name FROM triggers WHERE root IS NOT NULL"""
    return catalog.where(db, Trigger, f"name IN ({names})")


def steps_with_due(db: Database, root: str) -> list[Trigger]:
    return catalog.where(db, Trigger, "root = ? AND due IS NOT NULL", (root,))
