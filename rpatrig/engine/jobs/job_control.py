"""What an operator does to jobs: start, rerun, stop, kill, suspend and resume."""

from typing import Any

from rpatrig.engine import audit
from rpatrig.engine.jobs import end_jobs, retries
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, kinds, schedules, targets
from rpatrig.engine.triggers.chains import by_hand, explain
from rpatrig.engine.triggers.create_jobs import ManualStart
from rpatrig.model import values
from rpatrig.model.definitions import Host, Process, Trigger
from rpatrig.model.errors import ConflictError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import ACTIVE_STATES, FINAL_STATES, Approval, EndKind, HostStatus, JobState, Result, StepState
from rpatrig.model.wording import command_line, quoted
from rpatrig.store import catalog, jobs, steps


def start_now(
    tx: Txn,
    name: str,
    inputs: dict[str, Any],
    scheduled_for: float | None = None,
    *,
    force: bool = False,
    alone: bool = False,
) -> list[int]:
    """Create a trigger's jobs whatever its schedule says. Where none is created, a note says why."""
    trigger, start = _to_start(tx, name, inputs), ManualStart(inputs, scheduled_for, force, alone)
    if ids := kinds.of(trigger).start_now(tx, trigger, start):
        _audit_start(tx, trigger, start, ids)
        step_id = jobs.get(tx.db, ids[0]).step_id
        for each in jobs.of_step(tx.db, step_id) if step_id and force else ():
            _drop_waiting_retry(tx, each, ids[0])
    return ids


def _drop_waiting_retry(tx: Txn, job: Job, instead: int) -> None:
    if job.is_waiting_retry:
        end_jobs.cancel(tx, jobs.update(tx.db, job, superseded=True), f"job {instead} runs in its place")


def start_one(tx: Txn, name: str, inputs: dict[str, Any]) -> int:
    """Create exactly one job of a trigger, on its first target, and return its id. It waits rather than overlap."""
    trigger, start = _to_start(tx, name, inputs), ManualStart(inputs, None, force=False)
    if (step := steps.newest(tx.db, name)) and step.state in (StepState.WAITING, StepState.BLOCKED):
        at = ["--for", shown] if (shown := explain.time_of(tx, step)) else []
        cause = f"{quoted(name)} is {step.state}{explain.for_time(tx, step)}, and would run again when that ends."
        raise ConflictError(
            cause, f"To run it there, use {command_line('trigger', 'start-now', name, *at, '--force')}."
        )
    job = start.job(tx, trigger, trigger.targets[0])._replace(max_running=kinds.of(trigger).most_running(tx, trigger))
    _audit_start(tx, trigger, start, ids := create_jobs.create(tx, trigger, job, 1))
    return ids[0]


def _to_start(tx: Txn, name: str, inputs: dict[str, Any]) -> Trigger:
    trigger = catalog.get(tx.db, Trigger, name)
    values.inputs(create_jobs.merged_inputs(catalog.get(tx.db, Process, trigger.process), trigger, inputs))
    return trigger


def _audit_start(tx: Txn, trigger: Trigger, start: ManualStart, ids: list[int]) -> None:
    at = start.scheduled_for
    given = {
        "for": at and schedules.shown(trigger, at),
        "input": start.inputs,
        "force": start.force,
        "alone": start.alone,
    }
    detail = "\n".join(f"{option}: {audit.shown(option, value)}" for option, value in given.items() if value)
    message = f"{audit.label(trigger)} was started ({create_jobs.named(ids)})"
    audit.record(tx, message, detail, about=trigger, job_id=ids[0] if len(ids) == 1 else None)


def _check_later_tries(tx: Txn, job: Job, trigger: Trigger | None, tries: list[Job]) -> None:
    """Refuse a rerun, or warn of it, if another job has taken this one's place and has not failed."""
    is_in_chain = trigger is not None and (trigger.awaited or trigger.has_conditions or trigger.approval)
    for each in (each for each in tries if each.id != job.id and not each.is_waiting_retry):
        if each.ended_at is None and (each.retry_of or is_in_chain):
            cause = f"job {job.id} is being {'retried' if each.retry_of else 'rerun'} as job {each.id}."
            raise ConflictError(cause, "Wait for it, or stop it first.")
        if each.result in (None, Result.SUCCESSFUL):
            tx.warn(f"job {each.id} has already taken its place, and is {each.state}. This does the work once more.")


def rerun(tx: Txn, job_id: int, *, downstream: bool = False) -> int:
    """Create a job with this one's inputs, target and scheduled time, and return its id. Its result counts instead.

    With `downstream`, the steps after it that have run will run again too.
    """
    job = jobs.get(tx.db, job_id)
    if job.state not in FINAL_STATES:
        raise ConflictError(f"job {job.id} is still {job.state}.", "Wait for it, or stop it first.")
    trigger, tries = catalog.find(tx.db, Trigger, job.trigger), jobs.latest_tries(tx.db, job)
    _check_later_tries(tx, job, trigger, tries)
    step = steps.find(tx.db, job.step_id)
    if downstream and not step:
        raise ConflictError(f"job {job.id} is part of no run, so nothing is downstream of it.")
    needs_approval = trigger.approval if trigger else job.approval
    again = retries.in_place_of(tx, job, trigger)._replace(
        manual=True, attempt=1, retry_of=None, approval=Approval.NEEDED if needs_approval else None, approved_by=None
    )
    account, machine, host = (part or None for part in job.target)
    targets.check(tx, Trigger("", queue=job.queue, account=account, machine=machine, host=host), again.folder)
    [new_id] = create_jobs.create(tx, trigger, again, 1)
    for each in tries:
        _drop_waiting_retry(tx, each, new_id)
        if each.ended_at is not None:
            jobs.update(tx.db, each, superseded=True)
    if step:
        by_hand.reopen(tx, step, downstream=downstream)
    message = f"job {new_id} was created as a rerun of job {job.id}" + (
        ", with the steps after it," if downstream else ""
    )
    audit.record(tx, message, trigger=job.trigger, job_id=new_id)
    return new_id


def stop(tx: Txn, job_id: int, *, kill: bool = False, signalled: bool = False) -> Job:
    """Ask for a job's end. The signal is sent on the job's computer, by whoever sees this first.

    With `signalled`, it was sent while the database was busy, and the job may have ended of it.
    """
    job = jobs.get(tx.db, job_id)
    verb = "killed" if kill else "stopped"
    if job.state in FINAL_STATES and not (signalled and job.operator_stopped):
        tx.notes.append(f"Job {job.id} had already ended: it is {job.state}.")
        return job
    audit.record(tx, f"job {job.id} was {verb}", trigger=job.trigger, job_id=job.id)
    if job.state in FINAL_STATES:
        return job
    if job.state not in ACTIVE_STATES:
        return end_jobs.cancel(tx, job, f"{verb} by an operator while it was {job.state}")
    tx.db.announce()
    if job.state == JobState.TERMINATING and not kill:
        return job
    state = JobState.TERMINATING if kill else JobState.STOPPING
    return jobs.move(tx.db, job, state, reason=f"{verb} by an operator", operator_stopped=True)


def mark_stopping(tx: Txn, job_id: int, reason: str) -> None:
    """Mark a job whose stop timer has run out, so that its claims come back empty."""
    if (job := jobs.get(tx.db, job_id)).state == JobState.RUNNING:
        jobs.move(tx.db, job, JobState.STOPPING, reason=reason)


def ran_elsewhere(tx: Txn, job: Job) -> bool:
    host = catalog.find(tx.db, Host, job.host or "")
    return job.host is not None and tx.db.spans_computers and (host is None or host.bound_to != tx.db.computer)


def declare_lost(tx: Txn, job_id: int) -> Job:
    """Give up on a job whose host has gone silent, which releases its items."""
    job = jobs.get(tx.db, job_id)
    if job.state not in ACTIVE_STATES or job.host is None or not ran_elsewhere(tx, job):
        return stop(tx, job_id, kill=True)  # One on this computer can be found and killed.
    host = catalog.get(tx.db, Host, job.host)
    if host.status(tx.now, tx.settings.host_timeout) == HostStatus.CONNECTED:
        cause = f"job {job.id} is not lost: its host {quoted(host.name)} is connected."
        raise ConflictError(cause, "Use `rpatrig job kill` without --lost, or wait until the host is unresponsive.")
    audit.record(tx, f"job {job.id} was declared lost", trigger=job.trigger, job_id=job.id)
    end_jobs.end(
        tx, job, Ending(EndKind.GIVEN_UP, reason=f"lost: declared so while host {quoted(host.name)} was silent")
    )
    return jobs.get(tx.db, job_id)


def suspend(tx: Txn, job_id: int, until: float | None) -> Job:
    """Mark a running job to be suspended, rather than finished, when it exits 0."""
    job = jobs.get(tx.db, job_id)
    if job.state != JobState.RUNNING:
        raise ConflictError(f"job {job.id} is {job.state}, so it cannot suspend itself.")
    return jobs.update(tx.db, job, suspending=True, resume_at=until, resumed_by=None)


def resume_by_hand(tx: Txn, job_id: int) -> Job:
    job = resume(tx, jobs.get(tx.db, job_id), tx.caller.person)
    audit.record(tx, f"job {job.id} was resumed", trigger=job.trigger, job_id=job.id)
    return job


def resume(tx: Txn, job: Job, by: str | None) -> Job:
    """Let a suspended job run again, at someone's word or, with None, because its time has come."""
    if job.awaits_approval:
        raise ConflictError(f"job {job.id} waits for an approval.", f"Use `rpatrig job approve {job.id}`.")
    if job.state == JobState.RUNNING and job.suspending:
        return jobs.update(tx.db, job, resume_at=tx.now, resumed_by=by)  # The answer came before it had exited.
    if job.state != JobState.SUSPENDED:
        raise ConflictError(f"job {job.id} is {job.state}, not suspended.")
    cause = f"{by} asked" if by else "its time has come"
    tx.record(
        Level.INFO, EventKind.JOB_RESUMED, f"Job {job.id} is resumed: {cause}", trigger=job.trigger, job_id=job.id
    )
    tx.db.announce()
    due_at = create_jobs.overdue_at(tx, job, catalog.find(tx.db, Trigger, job.trigger))
    return jobs.move(tx.db, job, JobState.RESUMED, resume_at=tx.now, resumed_by=by, due_at=due_at)
