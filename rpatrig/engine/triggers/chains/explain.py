"""Saying what a step waits for, what blocks it, and what it holds up."""

import json
from collections import deque

from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.jobs import Step, Wait
from rpatrig.model.states import UNFIRED_STATES, Condition, ItemState, JobState, Standing, StepState, TriggerKind
from rpatrig.model.wording import command_line, listed, quoted
from rpatrig.store import catalog, items, jobs, links, steps

SKIPPED = "it was skipped, as earlier jobs were still waiting"
_HAPPENED = {
    StepState.WAITING: "is waiting",
    StepState.BLOCKED: "is blocked",
    StepState.NOT_NEEDED: "was not needed",
    StepState.STARTED: "has not ended",
    StepState.SUCCESSFUL: "succeeded",
    StepState.FAILED: "failed",
    StepState.STOPPED: "was stopped",
    StepState.MISSED: "had no job",
    StepState.WAIVED: "was waived",
}
_IN_QUEUE: dict[str, str] = {
    ItemState.NEW: "has items that are ready",
    ItemState.IN_PROGRESS: "has items in progress",
    ItemState.ABANDONED: "has abandoned items that nobody has looked at",
}


def time_of(tx: Txn, step: Step) -> str | None:
    """Return the run's scheduled time, in its root's zone."""
    if step.scheduled_for is None:
        return None
    zone = tx.cached(("zone", step.root), lambda: (catalog.find(tx.db, Trigger, step.root) or tx.settings).timezone)
    return times.readable(step.scheduled_for, times.zone(zone))


def for_time(tx: Txn, step: Step) -> str:
    return f" for {at}" if (at := time_of(tx, step)) else ""


def unmet(tx: Txn, step: Step, wait: Wait, upstream: Step | None) -> str:
    """Say why one condition of a step is not met."""
    name = quoted(wait.upstream)
    if upstream is None:
        if wait.upstream_step:
            return f"the run of {name} is no longer on record"
        return f"{name} has had no run yet" if step.run is None else f"{name} is not part of this run"
    if upstream.run_id == step.run_id and upstream.alone and upstream.state != StepState.STARTED:
        return f"{name} was started alone"
    when = "" if upstream.run_id == step.run_id else for_time(tx, upstream)
    tells_more = upstream.reason and upstream.state in (StepState.FAILED, StepState.STOPPED, StepState.MISSED)
    return f"{name} {_HAPPENED[upstream.state]}{when}" + (f" ({upstream.reason})" if tells_more else "")


def unfinished_queue(tx: Txn, trigger: Trigger) -> str | None:
    """Say which queue the trigger has to wait for, if there is one."""
    for queue in json.loads(trigger.after_queue):
        if state := items.unfinished_work(tx.db, queue, tx.now):
            return f"queue {quoted(queue)} {_IN_QUEUE[state]}"
    return None


def obstacle(tx: Txn, step: Step, trigger: Trigger | None = None) -> str | None:
    """Say which of its conditions keeps a step from starting now, if one does."""
    if step.follows:
        return "the backfilled run before it has not ended"
    if (wait := steps.deciding_wait(tx.db, step)) and wait.standing != Standing.MET:
        return unmet(tx, step, wait, steps.find(tx.db, wait.upstream_step))
    trigger = trigger or catalog.find(tx.db, Trigger, step.trigger)
    return unfinished_queue(tx, trigger) if trigger else None


def first_cause(tx: Txn, step: Step, known: dict[int, Step] | None = None) -> Step:
    """Follow a step's unmet conditions upstream, to the step at which the run stands still.

    While no step changes, many calls can share `known`, so that each stretch of a chain is walked once.
    """
    known, passed = {} if known is None else known, []
    while step.id not in known:
        passed.append(step.id)
        wait = steps.deciding_wait(tx.db, step) if step.state in UNFIRED_STATES else None
        if wait and wait.standing != Standing.MET and (upstream := steps.find(tx.db, wait.upstream_step)):
            step = upstream
        else:
            known[step.id] = step
    known.update(dict.fromkeys(passed, known[step.id]))
    return known[step.id]


def way_out(tx: Txn, step: Step) -> str:
    """Return the commands that would release a blocked step."""
    cause = first_cause(tx, step)
    at = ["--for", shown] if (shown := time_of(tx, cause)) else []
    trigger = catalog.find(tx.db, Trigger, cause.trigger)
    if trigger is None or trigger.kind == TriggerKind.QUEUE:
        after = next((waiter for _, waiter in steps.waiting_on(tx.db, cause) if waiter.state in UNFIRED_STATES), step)
        return f"Go on with {command_line('trigger', 'start-now', after.trigger, *at, '--force')}."
    waive = command_line("trigger", "waive", cause.trigger, *at, "--reason", "TEXT")
    if cause.state == StepState.SUCCESSFUL:
        return f"Let the steps after {quoted(cause.trigger)} go on with {waive}."
    wait = steps.deciding_wait(tx.db, cause) if cause.state in UNFIRED_STATES else None
    needs_force = cause.rounds or (wait and wait.standing != Standing.MET)
    mend = command_line("trigger", "start-now", cause.trigger, *at, *(["--force"] if needs_force else []))
    if failed := [job for job in jobs.of_step(tx.db, cause.id) if job.state != JobState.SUCCESSFUL]:
        mend = command_line("job", "rerun", failed[0].id)
    elif wait and wait.upstream_step is None and cause.run is None:
        mend += f" (with no --force, once {quoted(wait.upstream)} has been run or backfilled)"
    return f"Go on with {mend}, or do without {quoted(cause.trigger)} with {waive}."


def would_block(tx: Txn, step: Step) -> list[str]:
    """Return the triggers that cannot run unless this step succeeds, nearest first."""
    names, seen, ahead = dict[str, None](), {step.id}, deque([step])
    while ahead:
        upstream = ahead.popleft()
        for wait, waiter in steps.waiting_on(tx.db, upstream):
            if wait.condition == Condition.SUCCESS and waiter.state in UNFIRED_STATES and waiter.id not in seen:
                seen.add(waiter.id)
                names[waiter.trigger] = None
                ahead.append(waiter)
        # These have their own times, which may be still to come.
        scheduled = (link for link in links.to(tx.db, upstream.trigger) if link.kind == TriggerKind.TIME)
        names |= dict.fromkeys(link.trigger for link in scheduled if link.condition == Condition.SUCCESS)
    return list(names)


def blocking(names: list[str]) -> str:
    """Return the words to add to an alert whose cause blocks these triggers."""
    return f". It blocks {listed(map(quoted, names))}" if names else ""


def conditions_in_words(trigger: Trigger) -> str:
    words = {
        Condition.SUCCESS: "after {}",
        Condition.FAILURE: "after a failure of {}",
        Condition.QUEUE: "after queue {}",
    }
    named = ([name for each, name in trigger.conditions if each == condition] for condition in words)
    return ", ".join(text.format(listed(names, 4)) for text, names in zip(words.values(), named, strict=True) if names)
