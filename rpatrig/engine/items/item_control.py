"""What an operator does to items by hand: retry and delete."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from rpatrig.engine import audit
from rpatrig.engine.items import add_items, claims
from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Queue
from rpatrig.model.errors import ConflictError, UnconfirmedError
from rpatrig.model.items import Item
from rpatrig.model.states import Failure, ItemState
from rpatrig.model.wording import counted, listed, quoted
from rpatrig.store import catalog, items

Verb = Literal["completed", "failed", "failed for good", "postponed"]
STATE_AFTER = {
    "completed": ItemState.SUCCESSFUL,
    "failed": ItemState.FAILED,
    "failed for good": ItemState.FAILED,
    "postponed": ItemState.POSTPONED,
}


def by_ids(tx: Txn, ids: Iterable[int]) -> Iterable[Item]:
    return (items.get(tx.db, item_id) for item_id in dict.fromkeys(ids))


def in_states(tx: Txn, queue: str, states: Sequence[str], *, business: bool) -> Iterable[Item]:
    """Return a queue's items in these states. Those that someone found to be wrong come only with `business`."""
    catalog.get(tx.db, Queue, queue)
    found = items.ended_as(tx.db, queue, states)
    ids = [item_id for item_id, failure in found if business or failure != Failure.BUSINESS]
    if left := len(found) - len(ids):
        tx.notes.append(f"Left {counted(left, 'business failure')} alone. To retry those too, use --business.")
    return by_ids(tx, ids)


def retry(tx: Txn, chosen: Iterable[Item], *, confirmed: bool = False) -> list[int]:
    """Put failed or abandoned items back, each with its queue's retries afresh."""
    ids, abandoned, by_queue = [], [], defaultdict[str, list[int]](list)
    for item in chosen:
        if item.state not in (ItemState.FAILED, ItemState.ABANDONED):
            raise ConflictError(f"item {item.id} is {item.state}; only failed and abandoned items can be retried.")
        if item.state == ItemState.ABANDONED:
            abandoned.append(item.id)
        items.requeue(tx.db, item, claims.latest_attempt(item), None, 0)
        ids.append(item.id)
        by_queue[item.queue].append(item.id)
    if len(abandoned) == 1 and not confirmed:
        cause = f"item {abandoned[0]} was abandoned, so it may have been done, and a retry may do it twice."
        raise UnconfirmedError(cause, "Check that it was not done, then use --yes.")
    if abandoned and not confirmed:
        which = f"{len(abandoned):,} items ({listed(abandoned, 50)})"
        cause = f"{which} were abandoned, so they may have been done, and a retry may do them twice."
        raise UnconfirmedError(cause, "Check that none was done, then use --yes.")
    for queue, its in by_queue.items():
        message = f"{counted(len(its), 'item')} ({listed(its, 50)}) of queue {quoted(queue)} put back for a retry"
        audit.record(tx, message, listed(its, len(its)) if len(its) > 50 else None, claims.trigger_of(tx, queue))
        add_items.announce_arrival(tx, queue, len(its), "items were put back by hand", postponed=False)
    return ids


def delete(tx: Txn, chosen: Iterable[Item], *, keep_references: bool = False) -> list[int]:
    ids = []
    for item in chosen:
        if item.state == ItemState.IN_PROGRESS:
            raise ConflictError(f"item {item.id} is in progress.", "Wait for it, or end it with `rpatrig item fail`.")
        # A wrong item can be deleted and added again. One that was or may have been done must not be.
        maybe_done = keep_references or any(
            each.state in (ItemState.SUCCESSFUL, ItemState.ABANDONED) for each in claims.history(tx, item)
        )
        keep = maybe_done and catalog.get(tx.db, Queue, item.queue).unique
        items.remove(tx.db, [item.id], keep_references=keep)
        if keep:
            tx.notes.append(f"The reference of item {item.id} stays taken, since it may have been done.")
        audit.record(tx, f"{claims.label(item)}, {item.state}, was deleted", trigger=claims.trigger_of(tx, item.queue))
        ids.append(item.id)
    return ids


def take_over(tx: Txn, item: Item, verb: Verb, reason: str | None, *, confirmed: bool) -> Item:
    """Let an operator end a claim that is someone else's, asking first if that may do the item twice."""
    retried = verb == "failed" and claims.has_retry_left(item, catalog.get(tx.db, Queue, item.queue), ItemState.FAILED)
    if retried and item.state == ItemState.ABANDONED and not confirmed:
        cause = f"item {item.id} was abandoned, so it may have been done, and failing it starts a retry."
        raise UnconfirmedError(
            cause, "Use --business to fail it for good, or check that it was not done and use --yes."
        )
    if (retried or verb == "postponed") and item.state == ItemState.IN_PROGRESS and item.job_id and not confirmed:
        cause = f"job {item.job_id} may still be working on item {item.id}, so putting it back may have it done twice."
        raise UnconfirmedError(cause, "End the job first with `rpatrig job kill`, or use --yes.")
    audit.record(tx, f"{claims.label(item)}, {item.state}, was {verb}", reason, claims.trigger_of(tx, item.queue))
    return items.take_from_job(tx.db, item) if item.state == ItemState.IN_PROGRESS else item
