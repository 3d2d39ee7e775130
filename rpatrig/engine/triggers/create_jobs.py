"""Creating a trigger's jobs, and how many a time trigger's strategy leaves to create."""

import json
from typing import Any, NamedTuple

from rpatrig.engine.transaction import Txn
from rpatrig.model import limits, times
from rpatrig.model.definitions import Process, Target, Trigger
from rpatrig.model.errors import InvalidError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Job
from rpatrig.model.states import Approval, JobState, TriggerKind
from rpatrig.model.wording import listed, quoted
from rpatrig.rules import durations, opening_hours
from rpatrig.store import catalog, jobs, trouble

ALREADY_PENDING = "The robots already have pending jobs for this process"


class Order(NamedTuple):
    """Jobs for one target."""

    job: Job  # what each will look like
    to_create: int
    working: str


class ManualStart(NamedTuple):
    """What `start-now` asks for."""

    inputs: dict[str, Any]
    scheduled_for: float | None
    force: bool
    alone: bool = False

    def job(self, tx: Txn, trigger: Trigger, target: Target) -> Job:
        return blueprint(tx, trigger, target, scheduled_for=self.scheduled_for, inputs=self.inputs, manual=True)


def merged_inputs(process: Process, trigger: Trigger, given: dict[str, Any] | None = None) -> dict[str, Any]:
    return {**json.loads(process.inputs), **json.loads(trigger.inputs), **(given or {})}


def check_firing(trigger: Trigger, process: Process) -> None:
    """Refuse what does not fit a trigger that follows no queue."""
    if process.each_item:
        raise InvalidError("--each-item takes its items from the trigger's queue, so it needs --queue.")
    if trigger.jobs * len(trigger.targets) > limits.JOBS_PER_FIRING:
        raise InvalidError(f"a firing would be over the limit of {limits.JOBS_PER_FIRING:,} jobs.")
    if trigger.approval_timeout and not trigger.approval:
        raise InvalidError("--approval-timeout needs --approval.")


def most_running(tx: Txn, trigger: Trigger) -> int | None:
    """Return how many of a time trigger's jobs may run at once on a target, if there is a limit."""
    by_strategy = {"per-trigger": trigger.jobs, "per-process": 2 * trigger.jobs}
    return trigger.max_running or by_strategy.get(trigger.strategy or tx.settings.jobs_count_strategy)


def locks_of(process: Process, trigger: Trigger | None) -> str:
    if trigger is None or trigger.locks == "[]":
        return process.locks
    return json.dumps(sorted({*json.loads(process.locks), *json.loads(trigger.locks)}), ensure_ascii=False)


def overdue_at(tx: Txn, job: Job, trigger: Trigger | None) -> float:
    """Return when a job that begins to wait now has waited for too long. Delays and blackouts do not count."""
    start = max(tx.now, job.not_before or 0.0)
    if not (trigger and trigger.blackout):
        return start + job.alert_pending
    return opening_hours.after_open_time(trigger.blackout, start, job.alert_pending, times.zone(trigger.timezone))


def approval_ends_at(tx: Txn, trigger: Trigger | None) -> float | None:
    return tx.now + trigger.approval_timeout if trigger and trigger.approval_timeout else None


def ask_for_approval(tx: Txn, job: Job, ids: list[int], why: str = "") -> None:
    what = f"{named(ids).capitalize()} of {quoted(job.process)}"
    what += f" for {times.readable(job.scheduled_for, tx.zone)}" if job.scheduled_for else ""
    lines = [f"Inputs: {job.inputs[:1000]}"] * (job.inputs != "{}")
    lines += [f"It is rejected at {times.readable(job.due_at, tx.zone)}"] if job.due_at else []
    lines += [f"Run `rpatrig job approve {ids[0]}`, or `rpatrig job reject {ids[0]} --reason TEXT`."]
    tx.record(
        Level.ERROR,
        EventKind.APPROVAL_NEEDED,
        f"{what} {'needs' if len(ids) == 1 else 'need'} an approval{why}",
        detail="\n".join(lines),
        trigger=job.trigger,
        job_id=ids[0],
        alone=True,
    )


def blueprint(
    tx: Txn,
    trigger: Trigger,
    target: Target,
    *,
    scheduled_for: float | None = None,
    inputs: dict[str, Any] | None = None,
    manual: bool = False,
    max_running: int | None = None,
) -> Job:
    """Return a job of this trigger as it would be created, with no id yet."""
    process = catalog.get(tx.db, Process, trigger.process)
    merged = trigger.inputs
    if inputs or process.inputs != "{}":
        from rpatrig.model import values

        merged = values.as_json(merged_inputs(process, trigger, inputs))
    job = Job(
        id=0,
        process=process.name,
        trigger=trigger.name,
        queue=trigger.queue,
        folder=process.folder,
        priority=process.priority if trigger.priority is None else trigger.priority,
        inputs=merged,
        target_account=target.account,
        target_machine=target.machine,
        target_host=target.host,
        max_running=max_running,
        manual=manual,
        scheduled_for=scheduled_for,
        created_at=tx.now,
        stop_after=trigger.stop_after or process.stop_after,
        kill_after=trigger.kill_after or process.kill_after,
        alert_pending=trigger.alert_pending,
        alert_running=trigger.alert_running,
        due_at=None,
        max_log=trigger.max_log or process.max_log,
        alert_on=trigger.alert_on or process.alert_on,
        ok_exit=trigger.ok_exit or process.ok_exit,
        locks=locks_of(process, trigger),
        approval=Approval.NEEDED if trigger.approval else None,
    )
    if manual or not trigger.jitter:
        return job
    # Counted from the scheduled time, so that a pass which comes late does not add to it.
    start = (
        scheduled_for if scheduled_for and trigger.kind == TriggerKind.TIME and not trigger.has_conditions else tx.now
    )
    return job._replace(not_before=start + durations.jitter(trigger.jitter, trigger.name, tx.db.token))


def _store(tx: Txn, trigger: Trigger | None, job: Job, count: int) -> tuple[Job, list[int]]:
    if job.approval == Approval.NEEDED:
        job = job._replace(state=JobState.SUSPENDED, due_at=approval_ends_at(tx, trigger))
    else:
        job = job._replace(state=JobState.PENDING, due_at=overdue_at(tx, job, trigger))
    ids = jobs.insert(tx.db, job, count)
    tx.jobs_created += [] if job.awaits_approval else ids
    tx.db.announce()
    return job, ids


def create(tx: Txn, trigger: Trigger | None, job: Job, count: int) -> list[int]:
    """Store jobs like this one: pending, or suspended if they need an approval."""
    job, ids = _store(tx, trigger, job, count)
    if job.awaits_approval:
        ask_for_approval(tx, job, ids)
    return ids


def named(ids: list[int]) -> str:
    return f"job {ids[0]}" if len(ids) == 1 else f"{len(ids)} jobs ({listed(ids, 5)})"


def order(tx: Txn, trigger: Trigger, job: Job, strategy: str | None = None) -> Order:
    """Take off the trigger's count what its strategy says is already there."""
    strategy = strategy or trigger.strategy or tx.settings.jobs_count_strategy
    if strategy == "per-process":
        taken_off = jobs.count_pending_alike(tx.db, job.process, job.target, job.inputs, trigger.jobs)
        less = f" - {taken_off}{('+' if taken_off == trigger.jobs else '')} pending for the process"
    elif strategy == "per-trigger":
        taken_off = jobs.count_unfinished_on(tx.db, trigger.name, job.target)
        less = f" - {taken_off} unfinished for the trigger"
    else:
        taken_off, less = 0, ""
    to_create = max(0, trigger.jobs - taken_off)
    where = f" on {job.target}" if any(job.target) else ""
    return Order(job, to_create, f"{strategy}{where}: {trigger.jobs} asked for{less} = {to_create}")


def orders_for(
    tx: Txn,
    trigger: Trigger,
    scheduled_for: float | None,
    *,
    inputs: dict[str, Any] | None = None,
    manual: bool = False,
    strategy: str | None = None,
    overlapping: bool = False,
) -> list[Order]:
    """Return what a firing creates on each of the trigger's targets, as jobs stand now."""
    limit = None if overlapping else most_running(tx, trigger)
    blueprints = (
        blueprint(tx, trigger, each, scheduled_for=scheduled_for, inputs=inputs, manual=manual, max_running=limit)
        for each in trigger.targets
    )
    return [order(tx, trigger, job, strategy) for job in blueprints]


def fill(tx: Txn, trigger: Trigger, orders: list[Order], occasion: str, step_id: int) -> list[int]:
    """Create the jobs, and record what was created and what was skipped."""
    stored = [_store(tx, trigger, job._replace(step_id=step_id), count) for job, count, _ in orders if count]
    if ids := [job_id for _, some in stored for job_id in some]:
        detail = "\n".join(each.working for each in orders if each.to_create)
        tx.record(Level.INFO, EventKind.FIRED, f"{occasion}: created {named(ids)}", detail=detail, trigger=trigger.name)
        if stored[0][0].awaits_approval:
            ask_for_approval(tx, stored[0][0], ids)
        if trigger.max_running is None and jobs.has_active(tx.db, trigger.name):
            message = "An earlier job is still running. To never overlap, use --max-running 1"
            tx.record(Level.WARNING, EventKind.OVERLAP, message, trigger=trigger.name)
    if skipped := [each.working for each in orders if not each.to_create]:
        detail = "\n".join([occasion, *skipped])
        tx.record(Level.WARNING, EventKind.SKIPPED, ALREADY_PENDING, detail=detail, trigger=trigger.name, repeats=True)
        if hung := trouble.take_back_acknowledgement(tx.db, trigger.name):
            message = f"It was skipped again, as job {hung} is still overdue"
            tx.record(Level.ERROR, EventKind.JOB_OVERDUE, message, detail=occasion, trigger=trigger.name, job_id=hung)
    return ids
