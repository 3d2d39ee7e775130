"""Adding, editing and deleting a definition by its name, with the result that a front end reports."""

from collections.abc import Callable

from rpatrig.engine.setup import merge_edits
from rpatrig.engine.transaction import Txn
from rpatrig.model.options import Given
from rpatrig.store import catalog
from rpatrig.store.catalog import R


def add(tx: Txn, kind: type[R], name: str, action: Callable[[Txn], R]) -> tuple[R, bool]:
    """Run a kind's `add`, and return the definition and whether just the same was already there."""
    before = catalog.find(tx.db, kind, name)
    record = action(tx)
    return record, before == record


def edit(tx: Txn, kind: type[R], name: str, given: Given, unset: list[str], action: Callable[[Txn, Given], R]) -> R:
    """Run a kind's `edit`, with the given and unset options merged into those that the definition has."""
    current = merge_edits.current_options(tx, catalog.get(tx.db, kind, name))
    return action(tx, merge_edits.merge(given, unset, current))


def delete(tx: Txn, kind: type[R], name: str, action: Callable[[Txn], None]) -> R:
    """Run a kind's `delete`, and return the definition as it was."""
    record = catalog.get(tx.db, kind, name)
    action(tx)
    return record
