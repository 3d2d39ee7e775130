"""Keeping chains sound: every upstream exists, there is no loop, and each step has one root."""

import shlex
from collections import defaultdict
from functools import partial
from graphlib import CycleError, TopologicalSorter

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import lateness
from rpatrig.model.definitions import Queue, Trigger, label
from rpatrig.model.errors import InUseError, InvalidError, NotFoundError
from rpatrig.model.states import Condition, TriggerKind
from rpatrig.model.wording import listed, quoted
from rpatrig.store import catalog, links


def saved(tx: Txn, old: Trigger | None, new: Trigger) -> None:
    """Store what a trigger waits for, and check the chains once the change is whole."""
    before, after = old.conditions if old else [], new.conditions
    if before == after and not (old and old.kind != new.kind and (old.awaited or after)):
        return
    upstreams = [name for condition, name in after if condition != Condition.QUEUE]
    if len(set(upstreams)) < len(upstreams):
        raise InvalidError("--after and --after-failure name the same trigger, which cannot both succeed and fail.")
    links.replace(tx.db, new.name, after)
    for queue in (name for condition, name in after if condition == Condition.QUEUE):
        tx.defer(("queue", queue), partial(catalog.get, tx.db, Queue, queue))
    tx.defer("chains", lambda: _check(tx))


def deleted(tx: Txn, trigger: Trigger) -> None:
    def refuse_if_awaited() -> None:
        if waiting := [quoted(link.trigger) for link in links.to(tx.db, trigger.name)]:
            cause = f"{label(trigger)} cannot be deleted: others wait for it ({listed(waiting)})."
            raise InUseError(cause, "Edit or delete those first.")

    if trigger.awaited:
        tx.defer(("deleted", trigger.name), refuse_if_awaited)
    if trigger.has_conditions:
        links.replace(tx.db, trigger.name, [])
        tx.defer("chains", lambda: _check(tx))


def _in_order(upstreams: dict[str, list[str]]) -> list[str]:
    try:
        return list(TopologicalSorter(upstreams).static_order())
    except CycleError as error:
        loop = listed(map(quoted, error.args[1])).replace('", "', '" -> "')
        raise InvalidError(f"these triggers would wait for each other in a loop: {loop}.") from None


def _check_upstream(tx: Txn, known: dict[str, Trigger], link: links.Link) -> None:
    try:
        upstream = known.get(link.upstream) or catalog.get(tx.db, Trigger, link.upstream)
    except NotFoundError as error:
        raise NotFoundError(
            f"{quoted(link.trigger)} would wait for a trigger, but {error.message}", error.hint
        ) from None
    if upstream.kind == TriggerKind.QUEUE:
        cause = f"{quoted(link.trigger)} cannot wait for {quoted(upstream.name)}: a queue trigger has no runs."
        raise InvalidError(cause, f"Use --after-queue {shlex.quote(upstream.its_queue)} to wait for its items.")


def _check(tx: Txn) -> None:
    """Refuse chains that are not sound, and note on each trigger its root and whether others wait for it."""
    known = {trigger.name: trigger for trigger in links.linked_triggers(tx.db)}
    upstreams = defaultdict(list)
    for link in links.between_triggers(tx.db):
        _check_upstream(tx, known, link)
        upstreams[link.trigger].append(link.upstream)
    awaited = {name for names in upstreams.values() for name in names}
    for name in _in_order({name: upstreams[name] for name in known}):
        trigger, root = known[name], None
        if trigger.kind == TriggerKind.STEP:
            root, *others = sorted({known[each].root or each for each in upstreams[name]})
            if others:
                cause = f"the upstreams of {quoted(name)} have different roots ({listed(map(quoted, [root, *others]))})"
                hint = "Give it a schedule of its own, such as with --cron. It then waits for the latest run of each."
                raise InvalidError(f"{cause}, so it would not know which runs belong together.", hint)
        known[name] = catalog.update(tx.db, trigger, root=root, awaited=name in awaited)
        if trigger.due and root != trigger.root:
            lateness.plan(tx, known[name])
