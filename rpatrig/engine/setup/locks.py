"""Giving locks a limit."""

from rpatrig.engine import audit
from rpatrig.engine.setup import editing
from rpatrig.engine.transaction import Txn
from rpatrig.model import values
from rpatrig.model.definitions import Lock
from rpatrig.model.options import Given
from rpatrig.store import catalog


def set_limit(tx: Txn, name: str, given: Given) -> Lock:
    """Add a lock or change its limit. Jobs that hold it keep it, even beyond a lower limit."""
    old = catalog.find(tx.db, Lock, values.lock_name(name))
    tx.clear_cache()
    return audit.save(tx, old, editing.draft(tx, old or Lock(name), given))


def delete(tx: Txn, name: str) -> None:
    """Forget a lock's limit. Where it is still named, it is a lock for one job."""
    tx.clear_cache()
    editing.remove(tx, catalog.get(tx.db, Lock, name))
    tx.db.announce()
