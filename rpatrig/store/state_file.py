"""Looking after a SQLite state file: checking it, and copying it whole."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from rpatrig.model.errors import ConflictError, InvalidError, RpatrigError, StorageError, UnsuitableError
from rpatrig.store import catalog, opening, schema
from rpatrig.store.backends.database import Database
from rpatrig.store.backends.sqlite import MEMORY, SQLite

if TYPE_CHECKING:
    import sqlite_utils
    from sqlite_utils.db import Table

_COMPANIONS = ("-wal", "-shm", "-journal", "-work")


def with_companions(path: str) -> list[str]:
    return [path, *(path + suffix for suffix in _COMPANIONS)]


def damage(db: Database) -> list[str]:
    """Return the first things that SQLite finds wrong with its pages and indexes."""
    return [line for line in db.column("PRAGMA integrity_check(5)") if line != "ok"]


def _tables(database: "sqlite_utils.Database") -> "list[Table]":
    return [table for table in database.tables if not table.name.startswith("sqlite_")]


@contextmanager
def fresh_tables() -> "Iterator[list[Table]]":
    """Return the tables of a new state file, in the order of their creation."""
    import sqlite_utils

    with closing(sqlite_utils.Database(memory=True)) as fresh:
        for migration in schema.migrations():
            for statement in schema.statements(migration, SQLite(MEMORY).dialect):
                fresh.execute(statement)
        yield _tables(fresh)


def departures(db: Database) -> list[str]:
    """Return how the file differs from one that rpatrig made.

    Its indexes carry promises, such as one firing per time.
    """
    import sqlite_utils

    def parts(tables: "list[Table]") -> set[str]:
        indexes = (index.name for table in tables for index in table.indexes if index.origin == "c")
        return {f"table {table.name}" for table in tables} | {f"index {name}" for name in indexes}

    with fresh_tables() as fresh, closing(sqlite_utils.Database(db.location)) as actual:
        found = [f"it lacks the {part}" for part in sorted(parts(fresh) - parts(_tables(actual)))]
        return found + (["it is not in WAL mode"] if actual.journal_mode != "wal" else [])


def sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def scratch_beside(target: str) -> Iterator[str]:
    """Make a private, empty file under a temporary name, for the caller to fill and to put in place."""
    directory, name = os.path.split(target)
    partial = None
    try:
        descriptor, partial = tempfile.mkstemp(".partial", f".{name[:40]}.", directory)
        os.close(descriptor)
        yield partial
        sync(directory)
    except (OSError, sqlite3.Error) as error:
        cause = (getattr(error, "strerror", None) or str(error)).lower()
        raise StorageError(f"cannot write {target}: {cause}.", "Check its directory and the free space.") from None
    finally:
        for path in with_companions(partial) if partial else ():
            with suppress(OSError):
                shutil.rmtree(path) if os.path.isdir(path) else os.unlink(path)


@contextmanager
def _copy_beside(db: Database, target: str) -> Iterator[str]:
    """Make a durable copy of one moment, under a temporary name."""
    with scratch_beside(target) as partial:
        try:
            db.run("VACUUM INTO ?", (partial,))
        except StorageError as error:
            raise StorageError(f"no copy was written to {target}: {error.message}", error.hint) from None
        with closing(sqlite3.connect(partial)) as copy:
            copy.execute("PRAGMA journal_mode = WAL")
        sync(partial)
        yield partial


def _is_free(path: str) -> bool:
    return not any(map(os.path.lexists, with_companions(path))) or _is_earlier_backup(path)


def keep_old_format(db: Database, version: int) -> None:
    """Copy the file to `FILE.format-N` before it is upgraded. The caller holds the write lock."""
    names = (f"{db.location}.format-{version}" + (f".{number}" if number > 1 else "") for number in count(1))
    target = next(filter(_is_free, names))
    with closing(SQLite(db.location)) as reader, _copy_beside(reader, target) as partial:
        os.replace(partial, target)


def _is_earlier_backup(path: str) -> bool:
    """Return whether a file is only a copy. A state file that was ever written to has a work directory."""
    if not os.path.isfile(path) or any(map(os.path.exists, with_companions(path)[1:])):
        return False
    with suppress(RpatrigError), closing(SQLite(path)) as db:
        return bool(opening.version(db)) or os.path.getsize(path) == 0
    return False


def back_up(db: Database, name: str) -> str:
    """Copy the file as it is at one moment, while others go on writing. Return the copy's path."""
    target = os.path.realpath(name)
    own = with_companions(db.location)
    if any(map(Path(target).is_relative_to, own)) or (os.path.exists(target) and os.path.samefile(target, own[0])):
        raise InvalidError(f"{target} is the state file or belongs to it.", "Give the backup another name.")
    if os.path.isdir(target) or name.endswith("/"):
        raise InvalidError(f"{name} is a directory.", "Name a file in it.")
    if not _is_free(target):
        cause = f"{target} or a companion of it exists, and is not an earlier backup."
        raise ConflictError(cause, "Give the backup another name, or remove that first.")
    with _copy_beside(db, target) as partial:
        with closing(SQLite(partial)) as copy:
            # What it shows as still to do may be done by the time that anyone opens it.
            catalog.pause_for_good(copy)
            if found := damage(copy):
                raise UnsuitableError(f"no backup was written, as {db.label} is damaged: {found[0]}.")
        os.replace(partial, target)
    return target


def create_from(db: Database, location: str) -> bool:
    """Make a new state file out of one that was built in memory. False if it has to be created the usual way."""
    target = os.path.realpath(location)
    if os.path.exists(f"{target}-wal"):  # Left by a deleted file, it would be replayed into this one.
        return False
    with closing(SQLite(target)) as new, new.holding_its_name():
        if os.path.exists(target):
            return False
        with _copy_beside(db, target) as partial:
            os.replace(partial, target)
    return True
