"""Moving a run's steps on: when one has a result, those that wait for it start, or are blocked or not needed.

Each wait stores where it stands, so a result costs a few statements for each step that waits on it, and no more.
"""

import json
from collections import deque
from collections.abc import Iterable

from rpatrig.engine import isolation
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, results
from rpatrig.engine.triggers.chains import explain
from rpatrig.engine.triggers.create_jobs import Order
from rpatrig.engine.triggers.results import Trouble
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Job, Step, Wait
from rpatrig.model.states import UNFIRED_STATES, Condition, JobState, Standing, StepState, TriggerKind
from rpatrig.store import catalog, jobs, steps, triggers

_STANDINGS = {
    Condition.SUCCESS: {
        StepState.SUCCESSFUL: Standing.MET,
        StepState.WAIVED: Standing.MET,
        StepState.NOT_NEEDED: Standing.MOOT,
    },
    Condition.FAILURE: {StepState.FAILED: Standing.MET},
}


def standing(condition: Condition, upstream: Step | None, waiter: Step) -> Standing:
    """Return where a condition stands, given the upstream's step."""
    if upstream and upstream.state in (StepState.WAITING, StepState.STARTED):
        return Standing.OPEN
    otherwise = Standing.BARRED if condition == Condition.SUCCESS else Standing.MOOT
    if upstream is None or (upstream.alone and upstream.run_id == waiter.run_id):
        return otherwise
    return _STANDINGS[condition].get(upstream.state, otherwise)


def pass_on(tx: Txn, changed: Iterable[Step]) -> None:
    """Let everything follow from the new states of these steps."""
    pending, backfills = deque(changed), set[int]()
    while pending or backfills:
        if not pending:
            pending.extend(_next_backfilled(tx, backfills.pop()))
            continue
        step = pending.popleft()
        if step.backfilled:
            backfills.add(step.run_id)
        waiters = steps.waiting_on(tx.db, step)
        # It may have moved on again since it was put in line.
        upstream = steps.find(tx.db, step.id) if waiters and step.state in UNFIRED_STATES else step
        for wait, waiter in waiters:
            if (new := standing(wait.condition, upstream, waiter)) != wait.standing:
                steps.set_standing(tx.db, wait, new)
                if waiter.state in UNFIRED_STATES and (moved := _decide(tx, waiter)).state != waiter.state:
                    pending.append(moved)


def reconsider(tx: Txn, unfired: Iterable[Step]) -> None:
    """Start, block or leave each of these steps, as its conditions stand now."""
    for step in unfired:
        if (current := steps.find(tx.db, step.id)) and current.state in UNFIRED_STATES:
            pass_on(tx, [_decide(tx, current)])


def _next_backfilled(tx: Txn, run: int) -> list[Step]:
    if not (follower := steps.follower_of(tx.db, run)) or steps.is_under_way(tx.db, run):
        return []
    follower = steps.update(tx.db, follower, follows=None)
    return [_decide(tx, follower) if follower.state in UNFIRED_STATES else follower]


def _decide(tx: Txn, step: Step) -> Step:
    wait = steps.deciding_wait(tx.db, step)
    if step.follows or (wait and wait.standing == Standing.OPEN):
        return _set(tx, step, StepState.WAITING)
    if wait and wait.standing != Standing.MET:
        return _held_back(tx, step, wait)
    trigger = catalog.find(tx.db, Trigger, step.trigger)
    if trigger is None or trigger.kind == TriggerKind.QUEUE:
        return _set(tx, step, StepState.STOPPED, "its trigger is gone")
    if trigger.disabled and not step.by_hand:
        holds_up = explain.would_block(tx, step)
        return _block(tx, step, "it is disabled", holds_up, is_trouble=bool(holds_up), alerts=bool(holds_up))
    if explain.unfinished_queue(tx, trigger):
        return steps.update(tx.db, _set(tx, step, StepState.WAITING), awaits_queue=True)
    isolation.guarded(
        tx,
        lambda: _start_released(tx, trigger, step),
        lambda cause: _block(tx, step, f"rpatrig could not start it: {cause}", [], is_trouble=True, alerts=True),
    )
    return steps.find(tx.db, step.id) or step


def _set(tx: Txn, step: Step, state: StepState, reason: str | None = None) -> Step:
    if step.state == StepState.BLOCKED != state:
        results.clear(tx, step.trigger, EventKind.BLOCKED, step.scheduled_for)
    return steps.update(tx.db, step, state=state, reason=reason, awaits_queue=False)


def _held_back(tx: Txn, step: Step, wait: Wait) -> Step:
    upstream = steps.find(tx.db, wait.upstream_step)
    reason = explain.unmet(tx, step, wait, upstream)
    if wait.standing == Standing.MOOT:
        if step.state != StepState.NOT_NEEDED:
            _record(tx, step, Level.INFO, EventKind.NOT_NEEDED, f"Not needed{explain.for_time(tx, step)}: {reason}")
        return _set(tx, step, StepState.NOT_NEEDED, reason)
    # One failure gives one alert. So another is raised only where nothing has told of the cause.
    was_told = upstream is not None and (
        upstream.state in (StepState.FAILED, StepState.BLOCKED) or upstream.reason == explain.SKIPPED
    )
    if upstream and upstream.run_id == step.run_id:
        return _block(tx, step, reason, [], is_trouble=not (was_told or upstream.alone), alerts=False)
    alerts = step.run is None and not was_told and not (upstream and upstream.state == StepState.STOPPED)
    return _block(tx, step, reason, explain.would_block(tx, step) if alerts else [], is_trouble=True, alerts=alerts)


def _block(tx: Txn, step: Step, reason: str, holds_up: list[str], *, is_trouble: bool, alerts: bool) -> Step:
    if step.state != StepState.BLOCKED:
        message = f"Blocked{explain.for_time(tx, step)}: {reason}{explain.blocking(holds_up)}"
        _record(tx, step, Level.ERROR if alerts else Level.WARNING, EventKind.BLOCKED, message)
        if is_trouble:
            results.note(tx, step.trigger, Trouble(EventKind.BLOCKED, message, step.scheduled_for), minor=True)
    return _set(tx, step, StepState.BLOCKED, reason)


def _record(tx: Txn, step: Step, level: Level, kind: EventKind, message: str) -> None:
    detail = explain.way_out(tx, step) if level == Level.ERROR else None
    tx.record(level, kind, message, detail=detail, trigger=step.trigger, span=(step.scheduled_for,) * 2)


def _start_released(tx: Txn, trigger: Trigger, step: Step) -> None:
    # The strategy is for a trigger's own scheduled times.
    by_hand = bool(step.by_hand or step.rounds)
    strategy = "no-limit" if by_hand or step.run is not None else None
    orders = create_jobs.orders_for(
        tx, trigger, step.scheduled_for, inputs=json.loads(step.inputs), manual=by_hand, strategy=strategy
    )
    verb = "Backfilled" if step.backfilled and step.run is None else "Fired"
    step, ids = give_jobs(tx, trigger, step, orders, verb + explain.for_time(tx, step))
    if not ids and step.scheduled_for is not None:
        report_if_skipped(tx, trigger, step)
        triggers.note_skipped(tx.db, trigger.name, step.scheduled_for, "\n".join(each.working for each in orders))


def report_if_skipped(tx: Txn, trigger: Trigger, step: Step) -> None:
    """Raise an alert for a time that the strategy has skipped, if that keeps steps from running."""
    if step.state == StepState.MISSED and trigger.awaited and (blocked := explain.would_block(tx, step)):
        message = f"Skipped{explain.for_time(tx, step)}, as earlier jobs were still waiting{explain.blocking(blocked)}"
        _record(tx, step, Level.ERROR, EventKind.BLOCKED, message)
        results.note(tx, trigger.name, Trouble(EventKind.BLOCKED, message, step.scheduled_for), minor=True)


def give_jobs(tx: Txn, trigger: Trigger, step: Step, orders: list[Order], occasion: str) -> tuple[Step, list[int]]:
    """Create a step's jobs, and return it with their ids. The caller passes its new state on."""
    if step.rounds:
        jobs.supersede_step(tx.db, step.id)
    if not (ids := create_jobs.fill(tx, trigger, orders, occasion, step.id)):
        return _set(tx, step, StepState.MISSED, explain.SKIPPED), ids
    step = _set(tx, step, StepState.STARTED) if step.state == StepState.BLOCKED else step
    changes = steps.Changes(state=StepState.STARTED, reason=None, awaits_queue=False, rounds=step.rounds + 1)
    return steps.update(tx.db, step, **changes), ids


def conclude(tx: Txn, step: Step, state: StepState, reason: str | None) -> None:
    """Give a step a state that its jobs do not decide, and pass that on."""
    pass_on(tx, [_set(tx, step, state, reason)])


def job_ended(tx: Txn, job: Job) -> None:
    """Give the job's step its result, if this was its last unfinished job."""
    if not job.step_id or jobs.step_is_running(tx.db, job.step_id) or not (step := steps.find(tx.db, job.step_id)):
        return
    counted = jobs.of_step(tx.db, step.id) or [job]
    outputs = [each.output or "null" for each in counted]
    output = counted[0].output if len(counted) == 1 else f"[{', '.join(outputs)}]"
    if others := [each for each in counted if each.state != JobState.SUCCESSFUL]:
        worst = next((each for each in others if each.result and each.result.is_fault), None)
        state, cause = StepState.FAILED if worst else StepState.STOPPED, worst or others[0]
        reason = f"job {cause.id}: {cause.reason or cause.result}"
        step = steps.update(tx.db, step, state=state, reason=reason, output=output)
    else:
        at = step.succeeded_at or max(each.ended_at or 0.0 for each in counted)
        step = steps.update(tx.db, step, state=StepState.SUCCESSFUL, reason=None, output=output, succeeded_at=at)
    pass_on(tx, [step])


def _past_their_queues(tx: Txn) -> list[str]:
    found = ((name, catalog.find(tx.db, Trigger, name)) for name in steps.triggers_awaiting_queues(tx.db))
    return [name for name, trigger in found if not (trigger and explain.unfinished_queue(tx, trigger))]


def has_queue_ended(tx: Txn) -> bool:
    """Return whether a step waits only for queues that are now worked off."""
    return bool(_past_their_queues(tx))


def release_after_queues(tx: Txn) -> None:
    for name in _past_their_queues(tx):
        reconsider(tx, steps.awaiting_queues(tx.db, name))


def upstream_outputs(tx: Txn, job: Job, trigger: Trigger | None) -> str | None:
    """Return the outputs of what a job has waited for, as a JSON object by name."""
    if not (trigger and trigger.has_upstreams):
        return None
    found = steps.upstream_outputs(tx.db, job.step_id) if job.step_id else []
    return (
        "{" + ", ".join(f"{json.dumps(name, ensure_ascii=False)}: {output or 'null'}" for name, output in found) + "}"
    )
