"""Creating, editing and deleting queues."""

from rpatrig.engine import audit
from rpatrig.engine.setup import editing, fleet
from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Queue, Trigger
from rpatrig.model.errors import ConflictError, UnconfirmedError
from rpatrig.model.options import Given
from rpatrig.model.states import ItemState
from rpatrig.model.wording import counted, quoted
from rpatrig.store import catalog, items, jobs, links, triggers


def create(tx: Txn, name: str, given: Given) -> Queue:
    return fleet.add(tx, Queue, name, given)


def edit(tx: Txn, name: str, given: Given) -> Queue:
    old = catalog.get(tx.db, Queue, name)
    new = fleet.edit(tx, Queue, name, given)
    if new.unique != old.unique:
        if new.unique and (reference := items.repeated_reference(tx.db, name)):
            cause = f"{audit.label(old)} cannot be unique: several items have the reference {quoted(reference)}."
            raise ConflictError(cause, "See them with `rpatrig item list QUEUE --reference R`.")
        items.set_unique(tx.db, name, unique=bool(new.unique))
    return new


def delete(tx: Txn, name: str, *, confirmed: bool = False) -> None:
    queue = catalog.get(tx.db, Queue, name)
    trigger = triggers.of_queue(tx.db, name)
    waiting = [Trigger(link.trigger) for link in links.to_queue(tx.db, name)]
    editing.remove(tx, queue, [*([trigger] if trigger else jobs.unfinished(tx.db, queue=name)), *waiting])
    counts = items.counts(tx.db, name)
    if counts[ItemState.IN_PROGRESS]:
        cause = f"{audit.label(queue)} has {counted(counts[ItemState.IN_PROGRESS], 'item')} in progress."
        raise ConflictError(cause, "Wait for them, or end them with `rpatrig item fail`.")
    if items.has_any(tx.db, name):
        held = counted(sum(counts.values()), "item") + (" and the references that it has taken" if queue.unique else "")
        if not confirmed:
            raise UnconfirmedError(f"deleting {audit.label(queue)} deletes its {held}.", "Use --yes to go on.")
        items.remove_all(tx.db, name)
        audit.record(tx, f"{held} of {audit.label(queue)} were deleted")
