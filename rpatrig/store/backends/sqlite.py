"""What is particular to SQLite."""

import os
import sqlite3
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rpatrig.model.errors import (
    NotFoundError,
    OutageError,
    RejectedValueError,
    RpatrigError,
    StatementError,
    StorageError,
    UnsuitableError,
)
from rpatrig.store.backends.database import Database, Listener, Mode, Params, Row
from rpatrig.system import fifo, file_lock, users

MEMORY = ":memory:"
OLDEST_VERSION = (3, 31)
# SQLite cannot be interrupted while it waits, so it waits briefly and we ask again.
_BUSY_STEP = 0.1
_BUSY_LIMIT = 600

_PERMISSIONS = "Check the permissions of the file and its directory."
_CAUSES: dict[int, tuple[type[StorageError], str, str]] = {
    sqlite3.SQLITE_FULL: (OutageError, "the disk is full", "Free some space and try again."),
    sqlite3.SQLITE_IOERR: (
        OutageError,
        "the disk failed or is full",
        "Check its free space and health, and try again.",
    ),
    sqlite3.SQLITE_BUSY: (OutageError, "another program has kept it locked", "End that program's transaction."),
    sqlite3.SQLITE_PROTOCOL: (OutageError, "its locks are too contended", "Try again."),
    sqlite3.SQLITE_READONLY: (StorageError, "it is read-only", _PERMISSIONS),
    sqlite3.SQLITE_CANTOPEN: (StorageError, "it cannot be opened", _PERMISSIONS),
    sqlite3.SQLITE_CORRUPT: (StorageError, "it is damaged", "Restore it from a backup."),
}
_REFUSED_VALUES = (sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG)
# Connections that a fork caught inside a transaction. Closing one would roll back the parent's work.
_never_closed: list[sqlite3.Connection] = []
# Python fails to decode SQLite's own message where that quotes a damaged schema.
_FAILURES = (sqlite3.DatabaseError, UnicodeDecodeError)


def _primary_code(error: Exception) -> int:
    if isinstance(error, UnicodeDecodeError):
        return sqlite3.SQLITE_CORRUPT
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


class SQLite(Database):
    spans_computers = False
    most_parameters = 32766 if sqlite3.sqlite_version_info >= (3, 32) else 999

    def __init__(self, path: str, *, create: bool = False) -> None:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            oldest = ".".join(map(str, OLDEST_VERSION))
            cause = f"rpatrig needs SQLite {oldest} or later, and this Python has {sqlite3.sqlite_version}."
            raise UnsuitableError(cause, "Use a Python with a newer SQLite, such as one from `uv python install`.")
        self.location = self.label = path if path == MEMORY else os.path.realpath(path)
        self.dialect = {
            "database": "sqlite",
            "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
            "name": "TEXT",
            "utc": "datetime({}, 'unixepoch')",
            "skip_locked": "",
            "indexed_by": "INDEXED BY {}",
        }
        self._connection: sqlite3.Connection | None = None
        self._lock: int | None = None
        self._locked = False
        self._inode: int | None = None
        # What a fork waits for. Unlike the turn, it is not held while we wait for another process.
        self._in_use, self._using = threading.RLock(), False
        super().__init__()
        if create and path != MEMORY and not os.path.exists(self.location):
            with self.holding_its_name():
                # SQLite gives its companion files the mode of this one.
                os.close(os.open(self.location, os.O_CREAT | os.O_WRONLY, 0o600))

    @property
    def workdir(self) -> str:
        return f"{self.location}-work"

    def is_still_installed(self) -> bool:
        return os.path.exists(self.location)

    def check_owner(self) -> None:
        with suppress(OSError):  # Whatever comes next says why there is no file.
            users.refuse_unless_owner(self.label, os.stat(self.location).st_uid)

    @contextmanager
    def holding_its_name(self) -> Iterator[None]:
        """Keep every writer out while the file is created or replaced."""
        try:
            self.check_owner()
            os.makedirs(os.path.dirname(self.location), 0o700, exist_ok=True)
            os.makedirs(self.workdir, 0o700, exist_ok=True)
            self._take_lock()
            yield
        except OSError as error:
            raise self._explained(error) from None
        finally:
            self._release_lock()

    def _connect(self) -> sqlite3.Connection:
        if self.location == MEMORY:
            uri = "file::memory:"
        elif not os.path.exists(self.location) and not self._hidden():
            hint = "Check --db or RPATRIG_DB, or set something up first, such as with `rpatrig trigger add`."
            raise NotFoundError(f"there is no state file at {self.location}.", hint)
        else:
            escaped = self.location.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
            uri = f"file:{escaped}?mode=rw"
            self._inode = self._inode_now()
            self._make_companions_writable()
        connection = sqlite3.connect(
            uri, timeout=_BUSY_STEP, isolation_level=None, check_same_thread=False, cached_statements=256, uri=True
        )
        try:
            connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216"
            )
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection

    def _make_companions_writable(self) -> None:
        """Make the -wal and -shm files writable. Any made while the file was read-only would keep it so for good."""
        for path in (f"{self.location}-wal", f"{self.location}-shm"):
            with suppress(OSError):
                if not (mode := os.stat(path).st_mode) & stat.S_IWUSR:
                    os.chmod(path, stat.S_IMODE(mode) | stat.S_IWUSR)

    def _inode_now(self, *, to_write: bool = False) -> int | None:
        """Return the file's inode, provided that it is safe to use."""
        try:
            status = os.stat(self.location)
        except OSError:
            return None
        if status.st_nlink > 1 and stat.S_ISREG(status.st_mode):
            cause = f"cannot use {self.label}: it has another hard link, and commits under one name would be lost"
            hint = "Remove the other name, which `find / -xdev -samefile FILE` shows. To copy it, use `rpatrig backup`."
            kind = OutageError if self.token else UnsuitableError  # A result in hand waits until the link is gone.
            raise kind(f"{cause} to the other. Nothing was changed.", hint)
        if to_write:
            users.refuse_unless_owner(self.label, status.st_uid)
        return status.st_ino

    def _check_still_there(self, *, to_write: bool) -> None:
        """Refuse a file that has lost its name. SQLite would go on committing to it, where nobody will ever read."""
        if self._inode != self._inode_now(to_write=to_write) and self._connection:
            self._close()
            cause = f"cannot use {self.label}: it was removed or replaced while it was open. Nothing was changed."
            raise OutageError(cause, "Check the file, and try again.")

    def was_replaced(self) -> bool:
        return self._connection is not None and self._inode != self._inode_now(to_write=False)

    def _hidden(self) -> bool:
        """Return whether a directory's permissions keep us from knowing if the file exists."""
        try:
            os.stat(self.location)
        except OSError as error:
            return isinstance(error, PermissionError)
        return False

    def _explained(self, error: Exception) -> RpatrigError:
        if _primary_code(error) == sqlite3.SQLITE_NOTADB:
            cause = f"{self.label} is not a rpatrig state file, or it is damaged."
            return UnsuitableError(cause, "Check --db or RPATRIG_DB, or restore the file from a backup.")
        if isinstance(error, OSError):
            cause, hint = (error.strerror or str(error)).lower(), "Check its permissions and the free space."
            if error.filename not in (None, self.location):
                cause += f" at {error.filename}"
            kind = StorageError if isinstance(error, PermissionError | NotADirectoryError) else OutageError
        else:
            kind = RejectedValueError if _primary_code(error) in _REFUSED_VALUES else StatementError
            kind, cause, hint = _CAUSES.get(_primary_code(error), (kind, str(error), "Run `rpatrig doctor`."))
        return kind(f"cannot use {self.label}: {cause}. Nothing was changed.", hint)

    def _execute(self, sql: str, params: Params = ()) -> sqlite3.Cursor:
        waited = 0.0
        while True:
            try:
                return (self._connection or self._connect()).execute(sql, params)
            except sqlite3.ProgrammingError:
                raise
            except _FAILURES as error:
                if _primary_code(error) != sqlite3.SQLITE_BUSY or waited > _BUSY_LIMIT:
                    raise self._explained(error) from error
                time.sleep(0.002)
                waited += _BUSY_STEP

    def rows(self, sql: str, params: Params = ()) -> list[Row]:
        with self._in_use:
            cursor = self._execute(sql, params)
            try:
                return cursor.fetchall()
            except _FAILURES as error:
                raise self._explained(error) from error

    def stream(self, sql: str, params: Params = ()) -> Iterator[Row]:
        cursor = self._execute(sql, params)
        try:
            while rows := cursor.fetchmany(16):
                yield from rows
        except _FAILURES as error:
            raise self._explained(error) from error

    def run(self, sql: str, params: Params = ()) -> int:
        return self._execute(sql, params).rowcount

    def insert(self, sql: str, params: Params) -> int | None:
        cursor = self._execute(sql, params)  # RETURNING would cost a temporary table.
        return cursor.lastrowid if cursor.rowcount else None

    def tables(self) -> set[str]:
        return set(self.column("SELECT name FROM sqlite_master WHERE type = 'table'"))

    def prepare(self) -> None:
        if self.location != MEMORY:
            self.check_owner()
            os.chmod(self.location, 0o600)
            self.rows("PRAGMA journal_mode = WAL")

    def last_id(self, table: str) -> int:
        return int(self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)) or 0)

    def continue_ids(self, table: str, last: int) -> None:
        self.run("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        self.run("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", (table, last))

    def listen(self) -> Listener:
        self.check_owner()
        return fifo.Doorbell(f"{self.workdir}/wake")

    def has_listener(self) -> bool:
        return fifo.ring(f"{self.workdir}/wake")

    def _close(self) -> None:
        # Closing checkpoints only when no other connection exists, so it needs no lock of ours.
        with self._in_use:
            if self._connection:
                self._connection.close()
            if self._lock is not None:
                os.close(self._lock)
            self._connection, self._lock, self._locked = None, None, False

    def before_fork(self) -> None:
        """Close the connection. A child would believe that it holds SQLite's locks, and lose its commits."""
        self._in_use.acquire()
        if self._connection and not self._using and self.location != MEMORY:
            self._connection.close()
            self._connection = None

    def after_fork(self, *, in_child: bool) -> None:
        super().after_fork(in_child=in_child)
        if not in_child:
            self._in_use.release()

    def _disown(self) -> None:
        if self._connection and (self._using or self.location == MEMORY):
            _never_closed.append(self._connection)
            self._connection = None
        self._in_use, self._using = threading.RLock(), False
        self._close()  # The lock is the parent's until the parent lets go.

    def _take_lock(self) -> None:
        """Take the lock that admits one writer at a time, through its commit and any checkpoint that the commit runs.

        SQLite before 3.51.3 can lose a commit made while another process checkpoints. Waiting on this
        lock is also quicker and fairer than SQLite's own sleeping and polling.
        """
        try:
            while not self._locked:
                lock = self._open_lock() if self._lock is None else self._lock
                self._locked = True
                file_lock.acquire(lock)
                if not os.fstat(lock).st_nlink:  # It went with the work directory, and others lock a new one.
                    self._lock, self._locked = None, False
                    os.close(lock)
        except OSError as error:
            raise self._explained(error) from None

    def _open_lock(self) -> int:
        self.check_owner()
        if not os.path.isdir(self.workdir):
            self.tables()  # Fails if the file is gone, so that no directory is left in its place.
            os.makedirs(self.workdir, 0o700, exist_ok=True)
        with self._in_use:
            self._lock = os.open(f"{self.workdir}/lock", os.O_CREAT | os.O_RDWR, 0o600)
            return self._lock

    def _release_lock(self) -> None:
        if self._locked and self._lock is not None:
            file_lock.release(self._lock)
            self._locked = False
        if self._using:
            self._using = False
            self._in_use.release()

    def _begin(self, mode: Mode) -> float:
        if mode != "read" and self.location != MEMORY:
            self._take_lock()
        self._using = self._in_use.acquire()
        if self.location != MEMORY:
            self._check_still_there(to_write=mode != "read")
        self._execute("BEGIN" if mode == "read" else "BEGIN IMMEDIATE")
        if mode != "schema":
            version, self.token = self.row("SELECT version, token FROM installation") or (None, "")
            self.check_format(version)
        return time.time()

    def _commit(self, *, announce: bool) -> None:
        self._execute("COMMIT")
        self._release_lock()
        if announce and self.location != MEMORY:
            fifo.ring(f"{self.workdir}/wake")

    def _rollback(self) -> None:
        try:
            if self._using and self._connection and self._connection.in_transaction:
                self._execute("ROLLBACK")
        finally:
            self._release_lock()
