"""What the rest of the store asks of a database, and the one transaction helper."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import compress
from typing import Any, Literal, Protocol

from rpatrig.model.errors import FormatError, OlderFormatError, StorageError, UnsuitableError
from rpatrig.store import schema
from rpatrig.system import forks

Row = tuple[Any, ...]
Params = Sequence[Any]

# "write" excludes every other writer. "claim" excludes "write", but may overlap other claims.
# "schema" is a "write" that takes a database of any format, or an empty one.
Mode = Literal["read", "claim", "write", "schema"]


class Listener(Protocol):
    """Becomes readable when a transaction that called `Database.announce` commits."""

    def fileno(self) -> int: ...
    def drain(self) -> None: ...
    def close(self) -> None: ...


class Database(ABC):
    """Statements are written once, with `?` for parameters, in the SQL that both databases take.

    Threads may share one, if they use it only in transactions. A forked child gets a connection of its own.
    """

    location: str  # what opens it again
    label: str  # the same without a password, to show
    dialect: dict[str, str]  # the few words of SQL that differ
    spans_computers: bool
    most_parameters: int  # in one statement
    token = ""  # the installation's, as of the latest transaction
    is_copy = False  # the latest transaction found a restored copy that still bears its original's token
    _announced = False

    def __init__(self) -> None:
        self._turn = threading.RLock()
        self._in_transaction = False
        self._pid = os.getpid()
        forks.watch(self)

    @property
    @abstractmethod
    def workdir(self) -> str:
        """The private directory for this computer's logs and run-time files."""

    @property
    def computer(self) -> str:
        """Identifies the passes that can see each other's jobs."""
        return ""

    def remember_computer(self) -> None:  # noqa: B027
        """Note in the work directory that passes on this database run here."""

    def known_workdirs(self) -> list[str]:
        """Return the work directories that passes here have used, without asking the database if that can be helped."""
        return [self.workdir]

    def was_replaced(self) -> bool:
        """Return whether the connection still reads a file that has given way to another, as after a restore."""
        return False

    def origin(self) -> str:
        """Return what tells this database from a restored copy, where its work directory does not."""
        return ""

    @abstractmethod
    def is_still_installed(self) -> bool:
        """Return whether a work directory that has gone should be made again."""

    @abstractmethod
    def check_owner(self) -> None:
        """Refuse if the installation's files on this computer are another user's."""

    def variables_for_jobs(self) -> dict[str, str]:
        """Return the variables, apart from RPATRIG_DB, that this connection was made with. None holds a password."""
        return {}

    def location_for_jobs(self) -> str:
        """Return what opens it from a job, whose environment may well end up in its log."""
        return self.location

    @abstractmethod
    def rows(self, sql: str, params: Params = ()) -> list[Row]: ...

    @abstractmethod
    def stream(self, sql: str, params: Params = ()) -> Iterator[Row]:
        """Yield rows in bounded memory. Run nothing else on this connection until they are used up."""

    @abstractmethod
    def run(self, sql: str, params: Params = ()) -> int:
        """Run a statement, and return how many rows it changed."""

    @abstractmethod
    def tables(self) -> set[str]: ...

    @abstractmethod
    def prepare(self) -> None:
        """Make an empty database ready for the schema."""

    @abstractmethod
    def last_id(self, table: str) -> int:
        """Return the highest id ever given out in a table, or 0."""

    @abstractmethod
    def continue_ids(self, table: str, last: int) -> None: ...

    @abstractmethod
    def listen(self) -> Listener: ...

    @abstractmethod
    def has_listener(self) -> bool:
        """Return whether a daemon, or something else that waits for changes, is running."""

    def close(self) -> None:
        """Let go of the connection. The next statement opens a new one."""
        self._notice_fork()
        with self._turn:
            self._close()

    def before_fork(self) -> None:  # noqa: B027
        """Get the connection out of the way of a fork, where a child must not inherit it."""

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            self._turn, self._in_transaction, self._pid = threading.RLock(), False, os.getpid()
            self._disown()

    def _notice_fork(self) -> None:
        if self._pid != os.getpid():  # Servers such as uWSGI fork without running Python's hooks.
            self.after_fork(in_child=True)

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    def _disown(self) -> None:
        """Drop what was inherited from the parent, leaving its connection and its locks as they are."""

    @abstractmethod
    def _begin(self, mode: Mode) -> float:
        """Start a transaction, check the format, and return the time at which the lock was held."""

    @abstractmethod
    def _commit(self, *, announce: bool) -> None: ...

    @abstractmethod
    def _rollback(self) -> None: ...

    def insert(self, sql: str, params: Params) -> int | None:
        """Run an INSERT of one row, and return its id; None if a conflict kept it out."""
        new_id: int | None = self.value(f"{sql} RETURNING id", params)
        return new_id

    def row(self, sql: str, params: Params = ()) -> Row | None:
        rows = self.rows(sql, params)
        return rows[0] if rows else None

    def value(self, sql: str, params: Params = ()) -> Any:
        rows = self.rows(sql, params)
        return rows[0][0] if rows else None

    def column(self, sql: str, params: Params = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, params)]

    def indexed_by(self, index: str) -> str:
        """Return the SQL that names an index for a hot statement, where the database takes such advice."""
        return self.dialect["indexed_by"].format(index)

    def announce(self) -> None:
        """Wake the daemons once this transaction has committed."""
        self._announced = True

    @contextmanager
    def transaction(self, mode: Mode, *, dry_run: bool = False) -> Iterator[float]:
        """Run a block as one transaction, durable once it returns. With `dry_run`, it is always rolled back."""
        self._notice_fork()
        with self._turn:
            if self._in_transaction:
                raise UnsuitableError(
                    "the connection was used in the middle of another call, as from a signal handler."
                )
            try:
                self._announced, self._in_transaction = False, True
                yield self._begin(mode)
                if dry_run:
                    self._rollback()
                else:
                    self._commit(announce=self._announced)
            except BaseException:
                self._rollback()
                raise
            finally:
                self._in_transaction = False

    def check_format(self, found: object, oldest: int | None = None) -> int:
        """Refuse a format that is newer than ours, or older than `oldest`, which is ours by default."""
        if not isinstance(found, int):
            cause = f"cannot use {self.label}: it is damaged. Nothing was changed."
            raise StorageError(cause, "Restore it from a backup.")
        if found > schema.VERSION:
            cause = f"{self.label} is from a newer rpatrig (format {found}; this one reads up to {schema.VERSION})."
            raise FormatError(cause, "Upgrade rpatrig, and start this program again.")
        if found < (oldest or schema.VERSION):
            cause = f"{self.label} has format {found}, and this rpatrig uses format {schema.VERSION}."
            raise OlderFormatError(cause, "The next command upgrades it; `doctor` never does.")
        return found


def marks(count: int) -> str:
    return ", ".join("?" * count)


def quoted_columns(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


@lru_cache(maxsize=128)
def assignments(names: tuple[str, ...]) -> str:
    return ", ".join(f'"{name}" = ?' for name in names)


@lru_cache(maxsize=128)
def _inserting(table: str, columns: tuple[str, ...]) -> str:
    return f"INSERT INTO {table} ({quoted_columns(columns)}) VALUES ({marks(len(columns))})"


def insertion(table: str, columns: Sequence[str], values: Sequence[Any]) -> tuple[str, list[Any]]:
    """Return an INSERT and its parameters. A NULL is left out, since binding one costs more than a value."""
    given = [value is not None for value in values]
    return _inserting(table, tuple(compress(columns, given))), [*compress(values, given)]


def literals(words: Sequence[str]) -> str:
    """Return our own constants as an SQL list. A partial index is only chosen for values in the statement's text."""
    return "(" + ", ".join(f"'{word}'" for word in words) + ")"


def integers(ids: Collection[int]) -> str:
    """Return the ids as an SQL list. There may be more of them than a statement can have parameters."""
    return "(" + (", ".join(f"{each:d}" for each in ids) or "NULL") + ")"


def conditions(tests: dict[str, Any]) -> tuple[str, list[Any]]:
    """Return a WHERE clause and its parameters, from the tests that have a value.

    With a list, `= ?` means any of it.
    """
    clauses, params = [], []
    for test, value in tests.items():
        if values := value if isinstance(value, list) else [] if value is None else [value]:
            clauses.append(test if len(values) == 1 else test.replace("= ?", f"IN ({marks(len(values))})"))
            params += values
    return " AND ".join(clauses) or "TRUE", params


def latest(select: str, limit: int | None) -> str:
    """Return the rows of `select` in order of id, or only the last `limit` of them."""
    if limit is None:
        return f"{select} ORDER BY id"
    return f"SELECT * FROM ({select} ORDER BY id DESC LIMIT {limit:d}) AS latest ORDER BY id"
