"""Settings and everything that has a name. One set of statements serves every kind."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from rpatrig.model.definitions import KINDS, Installation, Named, Settings, noun, plural
from rpatrig.model.errors import NotFoundError
from rpatrig.model.wording import did_you_mean, quoted
from rpatrig.store import schema
from rpatrig.store.backends.database import (
    Database,
    Params,
    Row,
    assignments,
    conditions,
    insertion,
    marks,
    quoted_columns,
)
from rpatrig.store.rows import reader

R = TypeVar("R", bound=Named)

_SELECT: dict[type, str] = {kind: f"SELECT {quoted_columns(kind._fields)} FROM {plural(kind)}" for kind in KINDS}
_READ: dict[type, Callable[[Row], Any]] = {kind: reader(kind) for kind in KINDS}


def where(db: Database, kind: type[R], clause: str, params: Params = ()) -> list[R]:
    return list(map(_READ[kind], db.rows(f"{_SELECT[kind]} WHERE {clause}", params)))


def find(db: Database, kind: type[R], name: str) -> R | None:
    found = where(db, kind, "name = ?", (name,))
    return found[0] if found else None


def get(db: Database, kind: type[R], name: str) -> R:
    if found := find(db, kind, name):
        return found
    close = did_you_mean(name, db.column(f"SELECT name FROM {plural(kind)} ORDER BY name LIMIT 5000"))
    hint = close or f"See `rpatrig {noun(kind)} list`."
    raise NotFoundError(f"there is no {noun(kind)} {quoted(name)}.", hint)


def having(db: Database, kind: type[R], **columns: Any) -> list[R]:
    """Return every record of a kind, or those with these values, in order of name."""
    clause, params = conditions({f'"{column}" = ?': value for column, value in columns.items()})
    return sorted(where(db, kind, clause, params), key=lambda record: record.name)


def each(db: Database, kind: type[R], limit: int | None = None) -> Iterator[R]:
    """Yield the records in order of name, a page at a time, so that other statements can run in between."""
    after, left = "", float("inf") if limit is None else limit
    while left and (page := where(db, kind, "name > ? ORDER BY name LIMIT ?", (after, int(min(left, 500))))):
        yield from page
        after, left = page[-1].name, left - len(page)


def names(db: Database, kind: type[Named], prefix: str = "") -> list[str]:
    sql = f"SELECT name FROM {plural(kind)} WHERE name >= ? AND name < ? ORDER BY name"
    return db.column(sql, (prefix, prefix + "\U0010ffff"))


def insert(db: Database, record: Named) -> None:
    db.run(*insertion(plural(type(record)), record._fields, record))


def update(db: Database, record: R, **changes: Any) -> R:
    """Write the columns that differ, and return the record as it now is."""
    changes = {column: value for column, value in changes.items() if getattr(record, column) != value}
    if not changes:
        return record
    sql = f"UPDATE {plural(type(record))} SET {assignments(tuple(changes))} WHERE name = ?"
    db.run(sql, (*changes.values(), record.name))
    return cast(R, record._replace(**changes))


def delete(db: Database, record: Named) -> None:
    db.run(f"DELETE FROM {plural(type(record))} WHERE name = ?", (record.name,))


_SELECT_SETTINGS = f"SELECT {quoted_columns(Settings._fields)} FROM settings"
_SELECT_INSTALLATION = f"SELECT {quoted_columns(Installation._fields)} FROM installation"


def settings(db: Database) -> Settings:
    return Settings._make(db.rows(_SELECT_SETTINGS)[0])


def save_settings(db: Database, values: Settings) -> None:
    db.run(f"UPDATE settings SET {assignments(values._fields)}", values)


def installation(db: Database) -> Installation:
    return Installation._make(db.rows(_SELECT_INSTALLATION)[0])


def update_installation(db: Database, **changes: Any) -> None:
    db.run(f"UPDATE installation SET {assignments(tuple(changes))}", list(changes.values()))


def pause_for_good(db: Database) -> None:
    """Pause everything until someone unpauses it, whatever end an earlier pause had."""
    update_installation(db, all_paused=True, paused_until=None)


def paused_until(db: Database, kind: type[R], now: float) -> list[R]:
    """Return the hosts or folders whose pause ends by now."""
    return where(db, kind, "paused_until <= ?", (now,))


def see_clock(db: Database, now: float) -> None:
    """Note that a schedule was worked out at this time, so that a pass can tell if the clock goes back."""
    db.run("UPDATE installation SET clock_seen = ? WHERE clock_seen < ?", (now, now))


def create_installation(db: Database, new: Installation, values: Settings) -> None:
    columns = quoted_columns(("version", *new._fields))
    db.run(f"INSERT INTO installation ({columns}) VALUES ({marks(len(new) + 1)})", (schema.VERSION, *new))
    db.run(f"INSERT INTO settings ({quoted_columns(values._fields)}) VALUES ({marks(len(values))})", values)


def successor(db: Database) -> str | None:
    """Return where `copy-to` took this installation, if it has been moved."""
    destination: str | None = db.value("SELECT successor FROM installation")
    return destination
