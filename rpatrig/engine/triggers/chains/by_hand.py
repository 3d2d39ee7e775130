"""What a person does to runs: start one or a step of one, waive a step, and have steps run again."""

import json
from collections import deque
from typing import Any

from rpatrig.engine import audit
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, firing, lateness, schedules
from rpatrig.engine.triggers.chains import explain, progress, runs
from rpatrig.engine.triggers.create_jobs import ManualStart, Order
from rpatrig.model import values
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import ConflictError, InvalidError, NotFoundError
from rpatrig.model.jobs import Step
from rpatrig.model.states import UNFIRED_STATES, Standing, StepState, TriggerKind
from rpatrig.model.wording import command_line, listed, quoted
from rpatrig.store import catalog, jobs, links, steps


def latest_runs(tx: Txn, root: Trigger) -> list[Step]:
    """Return the run that was made last and, if that is another, the one for the latest time."""
    found = (steps.newest_run(tx.db, root.name), steps.last_run_until(tx.db, root.name, tx.now))
    return list(dict.fromkeys(filter(None, found if root.kind == TriggerKind.TIME else found[:1])))


def _refuse_while_blocked(tx: Txn, root: Trigger) -> None:
    for head in latest_runs(tx, root) if root.awaited or root.has_conditions else ():
        if (blocked := steps.blocked_in(tx.db, head.id)) and (first := steps.in_run(tx.db, head, blocked[0])):
            cause = f"the run{explain.for_time(tx, head)} has blocked steps ({listed(map(quoted, blocked))})"
            hint = f"{explain.way_out(tx, first)} To leave that run as it is and begin a new one, use --force."
            raise ConflictError(f"{cause}. If that is mended after a new run, they run twice.", hint)


def step_at(tx: Txn, trigger: Trigger, at: float) -> Step:
    """Return a trigger's step in the run for a time, making the run and the step where they are lacking."""
    root = runs.root_of(tx, trigger)
    at, head = runs.find_run(tx, root, at)
    head = head or runs.record_missed(tx, root, at, "it has not run for this time")
    if not steps.in_run(tx.db, head, trigger.name):
        unfired = runs.add_steps(tx, head, [trigger.name])
        progress.reconsider(tx, [step for step in unfired if step.trigger != trigger.name])
    step = steps.in_run(tx.db, head, trigger.name)
    assert step
    return step


def _step_to_join(tx: Txn, trigger: Trigger, at: float | None) -> Step | None:
    """Return the step that a start stands for, or None if it begins a new run."""
    if trigger.kind != TriggerKind.STEP:
        return None if at is None else runs.find_run(tx, trigger, at)[1]
    if at is not None:
        return step_at(tx, trigger, at)
    # A run that stands for no time cannot be named, so its steps are started where they wait.
    head = steps.newest_run(tx.db, trigger.root or "")
    step = steps.in_run(tx.db, head, trigger.name) if head and head.scheduled_for is None else None
    return step if step and step.state in (StepState.WAITING, StepState.BLOCKED) else None


def _has_run(tx: Txn, trigger: Trigger, step: Step | None, at: float) -> float | None:
    """Return the time for which the trigger has run, if a start for this time would repeat that."""
    if step and step.state != StepState.MISSED:
        return at if step.rounds and step.state not in UNFIRED_STATES else None
    ran = firing.already_ran(tx, trigger, at) if trigger.kind == TriggerKind.TIME else None
    return ran.fired_for if ran else None


def _new_run(tx: Txn, trigger: Trigger, start: ManualStart) -> Step:
    at = None if start.scheduled_for is None else runs.find_run(tx, trigger, start.scheduled_for)[0]
    step = steps.insert(tx.db, runs.first_step(tx, trigger, at)._replace(inputs=values.as_json(start.inputs)))
    if trigger.kind == TriggerKind.STEP:
        for link in links.of(tx.db, trigger.name):
            runs.add_wait(tx, step, link, None)
    return step


def _withdraw_from_latest_runs(tx: Txn, trigger: Trigger) -> None:
    """Keep a step that was forced in a run of its own from running again where it still waits."""
    for head in latest_runs(tx, runs.root_of(tx, trigger)):
        step = steps.in_run(tx.db, head, trigger.name)
        if step and step.state in (StepState.WAITING, StepState.BLOCKED):
            progress.conclude(tx, step, StepState.STOPPED, "it was started by hand in a run of its own")
            tx.notes.append(f"It will not also run{explain.for_time(tx, step)}. To start it in that run, use --for.")


def _refuse_if_unmet(tx: Txn, trigger: Trigger, step: Step) -> None:
    if trigger.kind == TriggerKind.STEP and step.run is None:
        cause = f"{quoted(trigger.name)} is a step, and in a new run nothing that it waits for has happened."
        hint = f"Use --for TIME to start it in that time's run, or {command_line('trigger', 'start-now', step.root)}."
        raise ConflictError(cause, f"{hint} To start it regardless, use --force.")
    if obstacle := explain.obstacle(tx, step, trigger):
        cause = f"the conditions of {quoted(trigger.name)} are not met{explain.for_time(tx, step)}: {obstacle}."
        raise ConflictError(cause, "To start it regardless, use --force. It then does not run again when they are.")


def start_now(tx: Txn, trigger: Trigger, start: ManualStart) -> list[int]:
    """Give a trigger its jobs now, in a new run or in that of `start.scheduled_for`."""
    at, root = start.scheduled_for, runs.root_of(tx, trigger)
    if at is not None and at > tx.now and not start.force:
        cause = f"--for makes up for a missed time, and {schedules.shown(trigger, at)} is still to come."
        raise InvalidError(cause, "Use --force.")
    joined = _step_to_join(tx, trigger, at)
    if at is not None and not start.force and (ran_for := _has_run(tx, trigger, joined, at)) is not None:
        when = schedules.shown(trigger, (joined and joined.rounds and joined.scheduled_for) or ran_for)
        tx.notes.append(f"{when} has already fired. Use `rpatrig job rerun`, or --force, to run it again.")
        return []
    is_plain = at is None and not joined
    if is_plain and not start.force:
        _refuse_while_blocked(tx, root)
        orders = _orders(tx, trigger, start, None, start.inputs)
        if not any(order.to_create for order in orders):
            create_jobs.fill(tx, trigger, orders, "Started by hand", 0)
            tx.notes.append(
                f"{create_jobs.ALREADY_PENDING}. Let them run first (`rpatrig tick --wait`), or use --force."
            )
            return []
    if is_plain and trigger.kind == TriggerKind.STEP:
        _withdraw_from_latest_runs(tx, trigger)
    step = joined or _new_run(tx, trigger, start)
    if trigger.kind != TriggerKind.STEP and trigger.has_upstreams:
        runs.bind(tx, step)
    if not start.force:
        _refuse_if_unmet(tx, trigger, step)
    return _start(tx, trigger, step, start, is_new=joined is None)


def _orders(
    tx: Txn, trigger: Trigger, start: ManualStart, at: float | None, inputs: dict[str, Any], strategy: str | None = None
) -> list[Order]:
    return create_jobs.orders_for(
        tx, trigger, at, inputs=inputs, manual=True, strategy=strategy, overlapping=start.force
    )


def _start(tx: Txn, trigger: Trigger, step: Step, start: ManualStart, *, is_new: bool) -> list[int]:
    inputs = json.loads(step.inputs) | start.inputs
    if start.inputs and not is_new:
        for each in (step, *_downstream(tx, step)):
            steps.update(tx.db, each, inputs=values.as_json(json.loads(each.inputs) | start.inputs))
    step = steps.update(tx.db, step._replace(inputs=values.as_json(inputs)), by_hand=True, alone=start.alone)
    # In a chain, every step gets the same time. Otherwise the job gets it as it was typed.
    at = step.scheduled_for if trigger.awaited or trigger.root else start.scheduled_for
    plain = is_new and at is None and not start.force
    occasion = "Started by hand" + ("" if at is None else f" for {schedules.shown(trigger, at)}")
    orders = _orders(tx, trigger, start, at, inputs, None if plain else "no-limit")
    step, ids = progress.give_jobs(tx, trigger, step, orders, occasion)
    if at is not None and trigger.kind == TriggerKind.TIME:
        firing.record_made_up(tx, trigger, at, len(ids))
    if not is_new:
        progress.pass_on(tx, [step])
    elif not (start.alone and step.scheduled_for is None):
        runs.add_chain(tx, trigger, step)
    lateness.run_began(tx, runs.root_of(tx, trigger))
    return ids


def _downstream(tx: Txn, step: Step, *, stop_at: StepState | None = None) -> list[Step]:
    """Return the steps of its run that wait for this one, directly or not, and not by way of one in `stop_at`."""
    found, ahead = dict[int, Step](), deque([step])
    while ahead:
        for _, waiter in steps.waiting_on(tx.db, ahead.popleft()):
            if waiter.run_id == step.run_id and waiter.id not in found and waiter.state != stop_at:
                found[waiter.id] = waiter
                ahead.append(waiter)
    return list(found.values())


def reopen(tx: Txn, step: Step, *, downstream: bool) -> None:
    """Note that one of a step's jobs runs again. With `downstream`, so will the steps after it that have run."""
    # A waiver stands, so the steps behind it have no new result to wait for.
    later = _downstream(tx, step, stop_at=StepState.WAIVED) if downstream else []
    if busy := [quoted(each.trigger) for each in later if each.state == StepState.STARTED]:
        raise ConflictError(
            f"steps after it have unfinished jobs: {listed(busy)}.", "Wait for them, or stop them first."
        )
    ran = [each for each in later if each.state in (StepState.SUCCESSFUL, StepState.FAILED, StepState.STOPPED)]
    reset = [
        steps.update(tx.db, each, state=StepState.WAITING, reason=None, by_hand=False, alone=False) for each in ran
    ]
    step = steps.update(tx.db, step, state=StepState.STARTED, reason=None, alone=step.alone and not downstream)
    # All are reopened before any is decided, or one could start on a result that is about to be replaced.
    waiters = [pair for each in (step, *reset) for pair in steps.waiting_on(tx.db, each)]
    for wait, _ in waiters:
        steps.set_standing(tx.db, wait, Standing.OPEN)
    progress.reconsider(tx, [*(waiter for _, waiter in waiters), *reset])


def waive(tx: Txn, name: str, at: float | None, reason: str) -> Step:
    """Let the steps that wait for a trigger go on as if it had succeeded: in the run for a time, or in its latest."""
    trigger = catalog.get(tx.db, Trigger, name)
    step = _step_to_waive(tx, trigger, at)
    if step.state == StepState.STARTED:
        unfinished = [job.id for job in jobs.of_step(tx.db, step.id) if job.ended_at is None]
        cause = f"{quoted(name)} has not ended{explain.for_time(tx, step)}: it has {create_jobs.named(unfinished)}."
        raise ConflictError(cause, "Wait for it, or stop it first.")
    if step.state == StepState.WAIVED or (step.state == StepState.SUCCESSFUL and not step.alone):
        raise ConflictError(f"{quoted(name)} is {step.state}{explain.for_time(tx, step)}, so it blocks nothing.")
    audit.record(
        tx, f"{audit.label(trigger)} was waived{explain.for_time(tx, step)}", values.filled(reason), about=trigger
    )
    step = steps.update(tx.db, step, alone=False, succeeded_at=step.succeeded_at or tx.now)
    progress.conclude(tx, step, StepState.WAIVED, f"waived by {tx.caller.who}: {reason}")
    if (newest := steps.newest(tx.db, name)) and newest.id == step.id:
        catalog.update(tx.db, catalog.get(tx.db, Trigger, name), trouble_seen=True)
    return step._replace(state=StepState.WAIVED)


def _step_to_waive(tx: Txn, trigger: Trigger, at: float | None) -> Step:
    root, step = runs.root_of(tx, trigger), steps.newest(tx.db, trigger.name)
    if trigger.kind == TriggerKind.QUEUE:
        raise InvalidError(f"{quoted(trigger.name)} is a queue trigger, so nothing waits for it.")
    if at is None:
        if step and step.scheduled_for is None:
            is_over = step.state in (StepState.SUCCESSFUL, StepState.WAIVED) and not step.alone
            return next(iter(steps.failed_by_hand(tx.db, trigger.name)), step) if is_over else step
        hint = f"Its latest run is{explain.for_time(tx, step)}." if step else "It has had no run yet."
        raise InvalidError("say with --for which time's run is meant.", hint)
    meant = schedules.time_meant(tx, root, at) if root.kind == TriggerKind.TIME else None
    is_scheduled = meant is not None and max(root.created_at, tx.now - tx.settings.keep_history) <= meant.at <= tx.now
    if not is_scheduled and not runs.find_run(tx, root, at)[1]:
        cause = f"{quoted(root.name)} has no run for {schedules.shown(root, at)}."
        raise NotFoundError(cause, f"See {command_line('trigger', 'graph', trigger.name)}.")
    return step_at(tx, trigger, at)
