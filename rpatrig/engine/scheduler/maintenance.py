"""Pruning old history, a step in each pass."""

from rpatrig.engine.jobs.launching import Launcher
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.events import EventKind, Level
from rpatrig.store import catalog, events, items, jobs, steps, triggers

# Small steps keep the write lock short. A pass a minute still clears over a million rows of each kind a day.
PRUNE_STEP = 1000


def prune(tx: Txn, launcher: Launcher) -> None:
    before = tx.now - tx.settings.keep_history
    old_jobs = jobs.prune(tx.db, before, tx.db.computer, PRUNE_STEP)
    launcher.discard_logs(old_jobs)
    room = PRUNE_STEP
    for queue in items.queues_with_keep(tx.db):
        if room and (old_items := items.finished_before(tx.db, queue.name, tx.now - (queue.keep or 0), room)):
            items.remove(tx.db, old_items, keep_references=queue.unique)
            room -= len(old_items)
    removed = (
        len(old_jobs),
        PRUNE_STEP - room,
        events.prune(tx.db, before, PRUNE_STEP),
        firings := triggers.prune_firings(tx.db, before, PRUNE_STEP),
        steps.prune(tx.db, before, PRUNE_STEP),
    )
    if firings and before > catalog.installation(tx.db).pruned_until:
        catalog.update_installation(tx.db, pruned_until=before)
    catalog.update_installation(tx.db, prune_at=tx.now + (0 if PRUNE_STEP in removed else times.MINUTE))


def put_off_pruning(tx: Txn, cause: str) -> None:
    tx.record(
        Level.ERROR, EventKind.DATABASE, f"Old history could not be removed, and is tried again in a day: {cause}"
    )
    catalog.update_installation(tx.db, prune_at=tx.now + times.DAY)
