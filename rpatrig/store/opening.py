"""Opening a database: check that it is ours, and create or migrate its schema."""

import os
from collections.abc import Callable

from rpatrig.model import locations
from rpatrig.model.errors import InvalidError, NotFoundError, UnsuitableError
from rpatrig.store import schema
from rpatrig.store.backends.database import Database
from rpatrig.store.backends.sqlite import SQLite


def backend(location: str, *, create: bool = False) -> Database:
    if locations.is_postgres(location):
        try:
            from rpatrig.store.backends.postgres import Postgres
        except ImportError:
            hint = 'Install rpatrig with its postgres extra: pip install ".[postgres]" in a clone.'
            raise UnsuitableError("PostgreSQL needs the psycopg driver.", hint) from None
        return Postgres(location)
    if locations.may_hold_password(location) and not os.path.lexists(location):
        # As a path, it would put the password in a file's name.
        hint = "Write it like postgresql://user:password@host/database."
        raise InvalidError("the database's name looks like an address with a password, but cannot be read.", hint)
    if "://" in location:
        scheme = location.partition("://")[0]
        raise InvalidError(f"{scheme}:// is not a database that rpatrig uses.", "Give a path or postgresql://.")
    return SQLite(location, create=create)


def version(db: Database) -> int:
    """Return the schema's version; 0 for an empty database."""
    tables = db.tables()
    if not tables:
        return 0
    if not tables >= {"installation", "triggers", "firings"}:
        raise UnsuitableError(f"{db.label} is not a rpatrig state file.", "Check --db or RPATRIG_DB.")
    return db.check_format(db.value("SELECT version FROM installation"), oldest=1)


def migrate(db: Database, current: int) -> None:
    """Bring the schema from format `current` to today's, inside the caller's transaction."""
    for migration in schema.migrations()[current:]:
        for statement in schema.statements(migration, db.dialect):
            db.run(statement)
    db.run("UPDATE installation SET version = ?", (schema.VERSION,))


def _create_or_upgrade(db: Database, populate: Callable[[Database], None] | None) -> None:
    with db.transaction("schema"):
        if (found := version(db)) == schema.VERSION:
            return  # Another process got here first.
        if found and not db.spans_computers:
            from rpatrig.store import state_file

            state_file.keep_old_format(db, found)
        migrate(db, found)
        if populate and not found:
            populate(db)


def open_database(
    location: str, populate: Callable[[Database], None] | None = None, *, upgrade: bool = True
) -> Database:
    """Open a database at today's format. Only with `populate`, which fills a new one, is one created."""
    db = backend(location, create=populate is not None)
    try:
        if (found := version(db)) == schema.VERSION:
            return db
        if found and not upgrade:
            db.check_format(found)
        if not found:
            if populate is None:
                hint = "Check --db or RPATRIG_DB, or set something up first, such as with `rpatrig trigger add`."
                raise NotFoundError(f"nothing has been set up in {db.label}.", hint)
            db.prepare()
        _create_or_upgrade(db, populate)
    except BaseException:
        db.close()
        raise
    return db
