"""A chain, with the state of each of its triggers in one run."""

from collections.abc import Iterator
from typing import NamedTuple

from rpatrig.engine.reports.chains import find_runs, members, step_views
from rpatrig.engine.reports.chains.step_views import StepView
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import kinds, schedules
from rpatrig.engine.triggers.chains import explain, runs
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import InvalidError
from rpatrig.model.jobs import Step
from rpatrig.model.json_output import Document
from rpatrig.model.states import StepState, TriggerKind
from rpatrig.model.wording import command_line, quoted
from rpatrig.store import catalog, links, steps

_HELD = (StepState.WAITING, StepState.BLOCKED)
_MOST_HINTS = 3


class Node(NamedTuple):
    trigger: Trigger
    schedule: str  # with its conditions
    view: StepView | None  # None if it has no part in the run
    is_outside: bool  # it belongs to other runs, and waits for this chain or is waited for


class Chain(NamedTuple):
    root: Trigger
    head: Step | None
    nodes: list[Node]  # each after those that it waits for
    without_run: float | None  # the time asked about, or a later one than this run's, if that has no run
    hints: list[str]


def _waiting_on_run(tx: Txn, trigger: Trigger, in_run: dict[str, Step], *, is_latest: bool) -> Step | None:
    """Return the latest time at which a scheduled trigger waited for this run, or else one that is held up now."""
    upstream = next((in_run[name] for name in members.upstreams(trigger) if name in in_run), None)
    waiters = [step for _, step in steps.waiting_on(tx.db, upstream)] if upstream else []
    if own := [step for step in waiters if step.trigger == trigger.name]:
        return own[-1]
    latest = find_runs.latest(tx, trigger) if is_latest else None
    return latest if latest and latest.state in _HELD else None


def _hints(tx: Txn, views: list[StepView]) -> list[str]:
    causes = dict.fromkeys(step_views.first_cause(tx, each.step) for each in views if each.state == StepState.BLOCKED)
    hints = [*(explain.way_out(tx, step) for step in list(causes)[:_MOST_HINTS]), *(each.hint for each in views)]
    return list(dict.fromkeys(filter(None, hints)))[:_MOST_HINTS]


def _chain(tx: Txn, root: Trigger, typed: str | None) -> Chain:
    if typed is None:
        head, without_run = find_runs.latest(tx, root), find_runs.time_without_run(tx, root, tx.now)
    else:
        at = times.parse_time(typed, times.zone(root.timezone), tx.now, look_back=True)
        head = find_runs.at_time(tx, root, at)
        without_run = None if head else at
    in_run = {step.trigger: step for step in steps.of_run(tx.db, head.id)} if head else {}
    bound = {wait.upstream: wait.upstream_step for wait in steps.waits_of(tx.db, head)} if head else {}

    def node(trigger: Trigger) -> Node:
        is_outside = (trigger.root or trigger.name) != root.name
        step = steps.find(tx.db, bound.get(trigger.name)) if is_outside else in_run.get(trigger.name)
        if is_outside and trigger.name not in before:
            step = _waiting_on_run(tx, trigger, in_run, is_latest=typed is None)
        return Node(trigger, kinds.of(trigger).describe(tx, trigger), step and step_views.view(tx, step), is_outside)

    before = {name: catalog.get(tx.db, Trigger, name) for name in members.upstreams(root)}
    nodes = [node(each) for each in (*before.values(), root, *members.following(tx, root))]
    return Chain(root, head, nodes, without_run, _hints(tx, [each.view for each in nodes if each.view]))


def chains(tx: Txn, name: str | None, at: str | None) -> list[Chain]:
    """Return a trigger's chain, or every chain, in its latest run or that for a time as a user types it."""
    if name is not None:
        if (trigger := catalog.get(tx.db, Trigger, name)).kind == TriggerKind.QUEUE:
            cause = f"{quoted(name)} is a queue trigger, so it has no runs and is in no chain."
            raise InvalidError(cause, f"See {command_line('trigger', 'why', name)}.")
        return [_chain(tx, runs.root_of(tx, trigger), at)]
    if at is not None:
        times.parse_time(at, tx.zone, tx.now, look_back=True)  # A bad one is refused even with no chain.
    # A trigger that only waits for others is drawn with them.
    roots = (
        each for each in links.linked_triggers(tx.db) if not each.root and (each.awaited or not each.has_upstreams)
    )
    return [_chain(tx, root, at) for root in sorted(roots, key=lambda each: each.name)]


def reason(tx: Txn, chain: Chain, node: Node) -> str | None:
    """Say why a trigger is in its state, or has none."""
    if node.view:
        return node.view.reason
    if node.trigger.disabled:
        return "it is disabled"
    if not node.is_outside:
        return "it is not part of this run" if chain.head else None
    at = schedules.next_firing(tx, node.trigger)
    return None if at is None else f"its next time is {schedules.shown(node.trigger, at)}"


def as_json(tx: Txn, chain: Chain) -> Iterator[Document]:
    """Yield a chain's triggers under the keys of `trigger graph --json`."""
    for node in chain.nodes:
        yield {
            "trigger": node.trigger.name,
            "kind": node.trigger.kind,
            "chain": chain.root.name,
            **step_views.as_json(tx, node.view),
            "reason": reason(tx, chain, node),
            **members.conditions_as_json(node.trigger),
        }
