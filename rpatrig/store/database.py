"""What the rest of the store asks of a database, and the one transaction helper."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Literal, Protocol

Row = tuple[Any, ...]
Params = Sequence[Any]

# "write" excludes every other writer. "claim" excludes "write", but may overlap other claims.
Mode = Literal["read", "claim", "write"]


class Listener(Protocol):
    """Becomes readable when a transaction that called `Database.announce` commits."""

    def fileno(self) -> int: ...
    def drain(self) -> None: ...
    def close(self) -> None: ...


class Database(ABC):
    """Statements are written once, with `?` for parameters, in the SQL that both databases take."""

    location: str  # what opens it again
    label: str  # the same without a password, to show
    dialect: dict[str, str]  # the few words of SQL that differ
    spans_computers: bool
    _announced = False

    @property
    @abstractmethod
    def workdir(self) -> str:
        """The private directory for this computer's logs and run-time files."""

    @property
    def computer(self) -> str:
        """Identifies the passes that can see each other's jobs."""
        return f"{os.uname().nodename}:{self.workdir}" if self.spans_computers else ""

    def location_for_jobs(self) -> str:
        """What opens it from a job, whose environment may well end up in its log."""
        return self.location

    @abstractmethod
    def rows(self, sql: str, params: Params = ()) -> list[Row]: ...

    @abstractmethod
    def stream(self, sql: str, params: Params = ()) -> Iterator[Row]:
        """Rows in bounded memory. Run nothing else on this connection until they are used up."""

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
        """The highest id ever given out in a table, or 0."""

    @abstractmethod
    def continue_ids(self, table: str, last: int) -> None: ...

    @abstractmethod
    def listen(self) -> Listener: ...

    @abstractmethod
    def has_listener(self) -> bool:
        """Whether a daemon, or something else that waits for changes, is running."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the connection. The next statement opens a new one."""

    def before_fork(self) -> None:
        self.close()

    @abstractmethod
    def _begin(self, mode: Mode) -> float:
        """Start a transaction, and return the time at which its lock was held."""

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
        """Names the index for a hot statement, where the database takes such advice."""
        return self.dialect["indexed_by"].format(index)

    def announce(self) -> None:
        """Wake the daemons once this transaction has committed."""
        self._announced = True

    @contextmanager
    def transaction(self, mode: Mode, *, rehearse: bool = False) -> Iterator[float]:
        """All or nothing, and durable once it returns. With `rehearse` it is always rolled back."""
        self._announced = False
        try:
            yield self._begin(mode)
            if rehearse:
                self._rollback()
            else:
                self._commit(announce=self._announced)
        except BaseException:
            self._rollback()
            raise


def marks(count: int) -> str:
    return ", ".join("?" * count)


def quoted_columns(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


@lru_cache(maxsize=128)
def assignments(names: tuple[str, ...]) -> str:
    return ", ".join(f'"{name}" = ?' for name in names)


def literals(words: Sequence[str]) -> str:
    """Our own constants as an SQL list. A partial index is only chosen for values in the statement's text."""
    return "(" + ", ".join(f"'{word}'" for word in words) + ")"


def conditions(tests: dict[str, Any]) -> tuple[str, list[Any]]:
    """A WHERE clause and its parameters, from the tests whose value is not None."""
    given = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join(given) or "TRUE", list(given.values())


def latest(select: str, limit: int | None) -> str:
    """The rows of `select` in order of id, or only the last `limit` of them."""
    if limit is None:
        return f"{select} ORDER BY id"
    return f"SELECT * FROM ({select} ORDER BY id DESC LIMIT {limit:d}) AS latest ORDER BY id"
