"""Undoing one step of a transaction, and keeping the rest."""

from collections.abc import Iterator
from contextlib import contextmanager

from rpatrig.model.errors import RejectedValueError, StorageError
from rpatrig.store.backends.database import Database


@contextmanager
def step(db: Database) -> Iterator[None]:
    """Run a block that is undone if it fails. A failure of the database itself still ends the whole transaction."""
    db.run("SAVEPOINT step")
    try:
        yield
    except Exception as error:
        if isinstance(error, RejectedValueError) or not isinstance(error, StorageError):
            db.run("ROLLBACK TO SAVEPOINT step")
            db.run("RELEASE SAVEPOINT step")
        raise
    db.run("RELEASE SAVEPOINT step")
