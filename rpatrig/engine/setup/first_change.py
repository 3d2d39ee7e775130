"""Creating the state file only if the first change to it is sound, so that a mistake leaves no file behind."""

from collections.abc import Callable
from typing import TypeVar

from rpatrig.engine import installation
from rpatrig.engine.transaction import Engine, Txn
from rpatrig.model.caller import Caller
from rpatrig.store import state_file

T = TypeVar("T")


def open_for(action: Callable[[Txn], object], location: str, caller: Caller, *, dry_run: bool) -> Engine:
    """Return the engine to make a first change on, after trying the change in memory.

    For a dry run, that engine is itself in memory.
    """
    stand_in = installation.stand_in(caller)
    if dry_run:
        return stand_in
    with stand_in.transaction("write") as tx:
        action(tx)
    return installation.connect(location, caller, create=True)


def create_with(action: Callable[[Txn], T], location: str, caller: Caller) -> tuple[T, list[str]] | None:
    """Make a change in memory and save that as the state file, so that a large change is worked out only once.

    Return its result and notes, or None if another process created the file first.
    """
    with installation.stand_in(caller).transaction("write") as tx:
        result = action(tx)
    return (result, tx.notes) if state_file.create_from(tx.db, location) else None
