"""Keeping one bad trigger, job or item from failing a whole pass.

A savepoint for each would slow every pass. So a pass first runs without, and is made again with them if a step fails.
"""

from collections.abc import Callable

from rpatrig.engine.transaction import Txn
from rpatrig.model.errors import RejectedValueError, RpatrigError, StorageError
from rpatrig.store import savepoints


class StepFailedError(Exception):
    """A guarded step failed. Roll the transaction back, and make it again with savepoints."""


def concerns_one(error: Exception) -> bool:
    """Return whether the cause is in the thing at hand, and not in the database, the computer or our package."""
    general = (StorageError, OSError, MemoryError, ImportError, StepFailedError)
    return isinstance(error, RejectedValueError) or not isinstance(error, general)


def guarded(tx: Txn, step: Callable[[], object], set_aside: Callable[[str], object]) -> None:
    """Take one step of a pass. If it fails, undo it, and call `set_aside` with the cause."""
    if not tx.is_pass:
        step()
        return
    try:
        if tx.uses_savepoints:
            with savepoints.step(tx.db):
                step()
        else:
            step()
    except Exception as error:
        if not concerns_one(error):
            raise
        if not tx.uses_savepoints:
            raise StepFailedError from error
        set_aside(in_words(error))


def in_words(error: Exception) -> str:
    cause = error.message if isinstance(error, RpatrigError) else f"{type(error).__name__}: {error}"
    return cause.removesuffix(" Nothing was changed.").removesuffix(".")[:500].replace("\0", "")
