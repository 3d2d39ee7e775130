"""Looking after a SQLite state file: checking it, and copying it whole."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rpatrig.model.errors import RpatrigError, StorageError
from rpatrig.store import opening, schema
from rpatrig.store.database import Database
from rpatrig.store.sqlite import MEMORY, SQLite

if TYPE_CHECKING:
    import sqlite_utils
    from sqlite_utils.db import Table

_COMPANIONS = ("-wal", "-shm", "-journal", "-work")


def with_companions(path: str) -> list[str]:
    return [path, *(path + suffix for suffix in _COMPANIONS)]


def damage(db: Database) -> list[str]:
    """The first things that SQLite finds wrong with its pages and indexes."""
    return [line for line in db.column("PRAGMA integrity_check(5)") if line != "ok"]


def _tables(database: "sqlite_utils.Database") -> "list[Table]":
    return [table for table in database.tables if not table.name.startswith("sqlite_")]


@contextmanager
def fresh_tables() -> "Iterator[list[Table]]":
    """The tables of a new state file, in the order of their creation."""
    import sqlite_utils

    with closing(sqlite_utils.Database(memory=True)) as fresh:
        for migration in schema.MIGRATIONS:
            for statement in schema.statements(migration, SQLite(MEMORY).dialect):
                fresh.execute(statement)
        yield _tables(fresh)


def departures(db: Database) -> list[str]:
    """How the file differs from one that rpatrig made. Its indexes carry promises, such as one firing per time."""
    import sqlite_utils

    def parts(tables: "list[Table]") -> set[str]:
        indexes = (index.name for table in tables for index in table.indexes if index.origin == "c")
        return {f"table {table.name}" for table in tables} | {f"index {name}" for name in indexes}

    with fresh_tables() as fresh, closing(sqlite_utils.Database(db.location)) as actual:
        found = [f"it lacks the {part}" for part in sorted(parts(fresh) - parts(_tables(actual)))]
        return found + (["it is not in WAL mode"] if actual.journal_mode != "wal" else [])


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _copy_beside(db: Database, target: str) -> Iterator[str]:
    """A private and durable copy of one moment, under a temporary name, for the caller to put in place."""
    directory, name = os.path.split(target)
    partial = None
    try:
        descriptor, partial = tempfile.mkstemp(".partial", f".{name[:40]}.", directory)
        os.close(descriptor)
        db.run("VACUUM INTO ?", (partial,))
        with closing(sqlite3.connect(partial)) as copy:
            copy.execute("PRAGMA journal_mode = WAL")
        _sync(partial)
        yield partial
        _sync(directory)
    except (OSError, sqlite3.Error) as error:
        cause = (getattr(error, "strerror", None) or str(error)).lower()
        raise StorageError(f"cannot write {target}: {cause}.", "Check its directory and the free space.") from None
    except StorageError as error:
        raise StorageError(f"no copy was written to {target}: {error.message}", error.hint) from None
    finally:
        for path in with_companions(partial) if partial else ():
            with suppress(OSError):
                os.unlink(path)


def _is_earlier_backup(path: str) -> bool:
    """A state file that was ever written to has a work directory, so one without any companion is only a copy."""
    if not os.path.isfile(path) or any(map(os.path.exists, with_companions(path)[1:])):
        return False
    with suppress(RpatrigError), closing(SQLite(path)) as db:
        return bool(opening.version(db)) or os.path.getsize(path) == 0
    return False


def back_up(db: Database, name: str) -> str:
    """Copy the file as it is at one moment, while others go on writing. Returns the copy's path."""
    target = os.path.realpath(name)
    own = with_companions(db.location)
    if any(map(Path(target).is_relative_to, own)) or (os.path.exists(target) and os.path.samefile(target, own[0])):
        raise RpatrigError(f"{target} is the state file or belongs to it.", "Give the backup another name.")
    if os.path.isdir(target) or name.endswith("/"):
        raise RpatrigError(f"{name} is a directory.", "Name a file in it.")
    if any(map(os.path.exists, with_companions(target))) and not _is_earlier_backup(target):
        cause = f"{target} or a companion of it exists, and is not an earlier backup."
        raise RpatrigError(cause, "Give the backup another name, or remove that first.")
    with _copy_beside(db, target) as partial:
        with closing(SQLite(partial)) as copy:
            if found := damage(copy):
                raise RpatrigError(f"no backup was written, as {db.label} is damaged: {found[0]}.")
        os.replace(partial, target)
    return target


def create_from(db: Database, location: str) -> bool:
    """Make a new state file out of one that was built in memory. False if it has to be created the usual way."""
    target = os.path.realpath(location)
    if os.path.exists(f"{target}-wal"):  # Left by a deleted file, it would be replayed into this one.
        return False
    os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)
    with _copy_beside(db, target) as partial:
        try:
            os.link(partial, target)
        except OSError:  # It exists by now, or this file system has no links.
            return False
    os.makedirs(SQLite(target).workdir, 0o700, exist_ok=True)
    return True
