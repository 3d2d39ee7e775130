"""Opening a database: check that it is ours, and create or migrate its schema."""

import os
from collections.abc import Callable

from rpatrig.model.errors import NotFoundError, RpatrigError, StorageError
from rpatrig.store import schema
from rpatrig.store.database import Database
from rpatrig.store.sqlite import SQLite

DEFAULT_LOCATION = "~/.local/share/rpatrig/rpatrig.db"


def resolve(location: str | None) -> str:
    """The path or URL to use: the one given, else RPATRIG_DB, else the default."""
    if location == "":
        raise RpatrigError("the database's name is empty.", "Give --db a path or a URL.")
    return os.path.expanduser(location or os.environ.get("RPATRIG_DB") or DEFAULT_LOCATION)


def is_url(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


def backend(location: str, *, create: bool = False) -> Database:
    if is_url(location):
        try:
            from rpatrig.store.postgres import Postgres
        except ImportError:
            hint = 'Install rpatrig with its postgres extra: pip install ".[postgres]" in a clone.'
            raise RpatrigError("PostgreSQL needs the psycopg driver.", hint) from None
        return Postgres(location)
    if "://" in location:
        scheme = location.partition("://")[0]
        raise RpatrigError(f"{scheme}:// is not a database that rpatrig uses.", "Give a path or postgresql://.")
    return SQLite(location, create=create)


def version(db: Database) -> int:
    """The schema's version; 0 for an empty database."""
    tables = db.tables()
    if not tables:
        return 0
    if not tables >= {"installation", "triggers", "firings"}:
        raise RpatrigError(f"{db.label} is not a rpatrig state file.", "Check --db or RPATRIG_DB.")
    if not isinstance(found := db.value("SELECT version FROM installation"), int):
        raise StorageError(f"cannot use {db.label}: it is damaged. Nothing was changed.", "Restore it from a backup.")
    if found > schema.VERSION:
        cause = f"{db.label} is from a newer rpatrig (format {found}; this one reads up to {schema.VERSION})."
        raise RpatrigError(cause, "Upgrade rpatrig.")
    return found


def migrate(db: Database, current: int) -> None:
    for migration in schema.MIGRATIONS[current:]:
        for statement in schema.statements(migration, db.dialect):
            db.run(statement)
    db.run("UPDATE installation SET version = ?", (schema.VERSION,))


def open_database(location: str, populate: Callable[[Database], None] | None = None) -> Database:
    """Open a database at today's version. Only with `populate`, which fills a new one, is one created."""
    db = backend(location, create=populate is not None)
    try:
        if (found := version(db)) == schema.VERSION:
            return db
        if not found:
            if populate is None:
                hint = "Check --db or RPATRIG_DB, or set something up first, such as with `rpatrig trigger add`."
                raise NotFoundError(f"nothing has been set up in {db.label}.", hint)
            db.prepare()
        with db.transaction("write"):
            found = version(db)  # Another process may have got here first.
            migrate(db, found)
            if populate and not found:
                populate(db)
    except BaseException:
        db.close()
        raise
    return db
