"""`ack`: a person says that they have seen the trouble, so that `status` reports it no more."""

from collections.abc import Sequence
from typing import NamedTuple

from rpatrig.engine import audit
from rpatrig.engine.items import claims
from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Queue, Trigger
from rpatrig.model.incidents import Topic
from rpatrig.model.wording import counted, quoted
from rpatrig.store import catalog, incidents, overview, trouble


class Acknowledged(NamedTuple):
    triggers: list[str]
    items: int


def _start_afresh(tx: Txn, topic: Topic) -> None:
    incidents.drop_held(tx.db, topic)
    incidents.start_afresh(tx.db, [topic])


def clear_trouble(tx: Txn, name: str) -> None:
    """Take a trigger's trouble out of `status`. Whatever goes wrong next is news again."""
    if trigger := catalog.find(tx.db, Trigger, name):
        catalog.update(tx.db, trigger, trouble_seen=True, acknowledged=bool(trigger.auto_disabled))
    trouble.acknowledge_jobs(tx.db, name, tx.now)
    _start_afresh(tx, Topic("trigger", name))


def _in_trouble(tx: Txn) -> set[str]:
    triggers = (*overview.auto_disabled(tx.db), *trouble.failing_triggers(tx.db))
    return {each.name for each in triggers} | {job.trigger for job, _ in trouble.overdue_jobs(tx.db, tx.now)}


def acknowledge(tx: Txn, triggers: Sequence[str], queues: Sequence[str], reason: str | None = None) -> Acknowledged:
    """Acknowledge these triggers' trouble and these queues' items; with neither, every trigger's trouble."""
    in_trouble, items = _in_trouble(tx), 0
    for name in triggers:
        if name not in in_trouble:  # One that was deleted may still have a job.
            tx.notes.append(f"Trigger {quoted(catalog.get(tx.db, Trigger, name).name)} has no trouble.")
    cleared = sorted(in_trouble.intersection(triggers) if triggers or queues else in_trouble)
    for name in cleared:
        clear_trouble(tx, name)
        audit.record(tx, f"the trouble of trigger {quoted(name)} was acknowledged", reason, name)
    for name in dict.fromkeys(queues):
        queue = catalog.get(tx.db, Queue, name)
        if count := trouble.acknowledge_items(tx.db, name, tx.now):
            _start_afresh(tx, Topic("queue", name))
            message = f"{counted(count, 'item')} of {audit.label(queue)} acknowledged"
            audit.record(tx, message, reason, claims.trigger_of(tx, name), about=queue)
        items += count
    return Acknowledged(cleared, items)
