"""The triggers of a chain, in the order in which to read them."""

from collections import defaultdict

from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Trigger
from rpatrig.model.json_output import Document
from rpatrig.model.states import Condition, TriggerKind
from rpatrig.store import catalog, links

_KEYS = {Condition.SUCCESS: "after", Condition.FAILURE: "after_failure", Condition.QUEUE: "after_queue"}


def upstreams(trigger: Trigger) -> dict[str, Condition]:
    """Return the triggers that this one waits for."""
    return {name: condition for condition, name in trigger.conditions if condition != Condition.QUEUE}


def following(tx: Txn, root: Trigger) -> list[Trigger]:
    """Return a root's steps and the scheduled triggers that wait for any of them, each after its upstreams."""
    found, waiters, ahead = {root.name: root}, defaultdict[str, list[str]](list), [root.name]
    unplaced = defaultdict[str, int](int)
    while ahead:
        for link in links.to(tx.db, name := ahead.pop()):
            if link.trigger not in found:
                if not (trigger := catalog.find(tx.db, Trigger, link.trigger)):
                    continue  # It was deleted while the list is read.
                found[trigger.name] = trigger
                ahead += [trigger.name] * (trigger.kind == TriggerKind.STEP)
            waiters[name].append(link.trigger)
            unplaced[link.trigger] += 1
    ordered, ahead = [], [root.name]
    while ahead:
        ordered.append(found[name := ahead.pop()])
        # A branch is followed to its end, and dead ends come first. That keeps the lines of a drawing short.
        for waiter in sorted(waiters[name], key=lambda each: (bool(waiters[each]), each), reverse=True):
            unplaced[waiter] -= 1
            ahead += [waiter] * (not unplaced[waiter])
    return ordered[1:]


def conditions_as_json(trigger: Trigger) -> Document:
    conditions = trigger.conditions
    return {key: [name for each, name in conditions if each == condition] for condition, key in _KEYS.items()}
