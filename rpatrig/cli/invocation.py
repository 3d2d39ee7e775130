"""The database that this command was given, and the transactions that it makes on it."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, BinaryIO, TypeVar
from zoneinfo import ZoneInfo

from rpatrig.cli import output
from rpatrig.engine import installation
from rpatrig.engine.reports import queries
from rpatrig.engine.transaction import Engine, Txn
from rpatrig.model.caller import Caller
from rpatrig.model.errors import InvalidError, NotFoundError, OutageError, UnconfirmedError, UsageError
from rpatrig.system import surroundings

if TYPE_CHECKING:
    from rpatrig.formats.text import Reading

T = TypeVar("T")
_RETRY_EVERY = 0.5

command: list[str] = []  # what followed `--`
_location: str | None = None
_engine: Engine | None = None


def use_database(location: str | None) -> None:
    """Note the value of --db, and refuse a second one that differs."""
    global _location
    if None not in (location, _location) and location != _location:
        raise UsageError("--db is given twice, with different values.", "It takes only one.")
    _location = _location if location is None else location


@cache
def caller() -> Caller:
    return surroundings.caller()


def location() -> str:
    """Return the database's path or address."""
    return installation.locate(_location, caller())


def engine(*, create: bool = False, upgrade: bool = True) -> Engine:
    """Open the database on first use, and return the same engine from then on."""
    global _engine
    if _engine is None:
        _engine = installation.connect(location(), caller(), create=create, upgrade=upgrade)
    return _engine


def close() -> None:
    if _engine:
        _engine.close()


def zone() -> ZoneInfo:
    return queries.zone(engine())


def is_new() -> bool:
    """Return whether the state file does not exist yet."""
    return _engine is None and installation.is_missing(location())


def _stand_in() -> Engine:
    return installation.stand_in(caller())


def read(query: Callable[[Txn], T], *, optional: bool = False) -> T:
    """Run a query in a read transaction. With `optional`, a missing database answers as a new one would."""
    try:
        source = engine()
    except NotFoundError:
        if not optional:
            raise
        source = _stand_in()
    with source.transaction("read") as tx:
        return query(tx)


def view(*, optional: bool = False, needed: bool = True) -> Txn:
    """Return a `Txn` whose transaction has ended, so that a long list that is read slowly holds nothing up.

    Unless the database is `needed`, it is that of a new installation in memory.
    """
    if needed:
        return read(lambda tx: tx, optional=optional)
    with _stand_in().transaction("read") as tx:
        return tx


def write(action: Callable[[Txn], T], *, create: bool = False, dry_run: bool = False) -> T:
    """Make a change, and pass on its notes. With `create`, the state file is made if the change is sound."""
    global _engine
    if create and is_new():
        from rpatrig.engine.setup import first_change

        target = first_change.open_for(action, location(), caller(), dry_run=dry_run)
        _engine = None if dry_run else target
    else:
        target = engine(create=create)
    with target.transaction("write", dry_run=dry_run) as tx:
        result = action(tx)
    say_notes(tx, dry_run=dry_run)
    return result


def say_notes(tx: Txn, *, dry_run: bool = False) -> None:
    """Print what a finished transaction has to tell the user."""
    for note in tx.notes:
        output.say(note)
    if tx.jobs_created and not dry_run:
        explain_how_jobs_start()


def persisting(attempt: Callable[[], T]) -> T:
    """Retry for as long as the database is away. This is for a result that would otherwise be lost."""
    if caller().job:  # A stop signals the job's whole group, and its supervisor waits for us.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    return outlasting_outages(attempt)


def wait_until(done: Callable[[Txn], bool], each_time: Callable[[], None] = lambda: None) -> None:
    """Wait for something that jobs bring about. They go on through a restart of the database, so the wait does too."""
    from rpatrig.runner import waiting

    engine()  # A database that cannot be reached at all is an error.
    outlasting_outages(lambda: waiting.until(engine(), done, each_time))


def outlasting_outages(attempt: Callable[[], T]) -> T:
    """Retry until the database works, and say once what is wrong with it."""
    reported = None
    while True:
        try:
            return attempt()
        except OutageError as outage:
            if outage.message != reported:
                with suppress(OSError):
                    output.say(f"Warning: {outage.message.removesuffix('.')}. Trying again until it works.")
            reported = outage.message
            close()
            time.sleep(_RETRY_EVERY)


def confirming(attempt: Callable[[bool], T], *, yes: bool) -> T:
    """Try a change, and if it needs a yes, ask on a terminal. No lock is held while the question waits."""
    try:
        return attempt(yes)
    except UnconfirmedError as doubt:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        import typer

        question = output.safe(doubt.message[:1].upper() + doubt.message[1:])
        if not typer.confirm(f"{question} Go on?", err=True):
            raise InvalidError("nothing was changed.") from None
    return attempt(True)


def explain_how_jobs_start() -> None:
    """Tell a person at a terminal what pending jobs wait for, if a pause or the lack of a daemon holds them."""
    if not sys.stderr.isatty():
        return
    with engine().transaction("read") as tx:
        if queries.is_all_paused(tx):
            output.say("Everything is paused, so jobs wait for `rpatrig unpause`.")
        elif not queries.has_daemon(tx):
            output.say("No daemon is running: pending jobs start with the next `rpatrig tick` or `rpatrig daemon`.")


@contextmanager
def opened(name: str) -> Iterator[BinaryIO]:
    """Open a file that a user named, or standard input for `-`."""
    if name == "-":
        yield sys.stdin.buffer
    else:
        with open(name, "rb") as file:
            yield file


def reading(encoding: str | None, date_order: str | None, skip_rows: int) -> "Reading":
    """Gather the options that say how to read a file."""
    from rpatrig.formats.text import Reading
    from rpatrig.model import values

    return Reading(encoding, date_order and values.one_of(date_order, ("dmy", "mdy")), skip_rows)
