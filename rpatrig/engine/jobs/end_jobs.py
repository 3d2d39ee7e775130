"""Recording the end of a job, and all that follows from it for its items and its trigger."""

from collections.abc import Callable

from rpatrig.engine import isolation
from rpatrig.engine.items import claims
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import queue_trigger
from rpatrig.engine.triggers.auto_disable import count_result, guard_trigger
from rpatrig.model import times
from rpatrig.model.definitions import Host, Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import (
    ACTIVE_STATES,
    FINAL_STATES,
    EndKind,
    JobState,
    Progress,
)
from rpatrig.model.wording import quoted
from rpatrig.store import catalog, items, jobs

_SHORTAGE_ALERT_AFTER = times.MINUTE


def guard_job(tx: Txn, job: Job, step: Callable[[], object]) -> None:
    """Take a pass's step for a job that has no process, and fault the job if that fails."""

    def fault(cause: str) -> None:
        how = "lost" if job.state in ACTIVE_STATES else "unlaunchable"
        end(tx, job, Ending(how, reason=f"rpatrig could not deal with it: {cause}"))

    isolation.guarded(tx, step, fault)


def _final_state(job: Job, ending: Ending) -> tuple[str, str | None]:
    stop_reason = job.reason if job.operator_stopped else ending.reason or job.reason
    if ending.how != EndKind.LOST and (ending.killed or job.state == JobState.TERMINATING):
        return JobState.STOPPED, stop_reason
    if ending.how != EndKind.EXITED:
        return JobState.FAULTED, ending.reason
    if job.headway == Progress.FAILURE_LIMIT:
        return JobState.FAULTED, "too many attempts failed in a row; the other items were left as they are"
    if ending.exit_code == 0 and not job.suspending:
        return JobState.SUCCESSFUL, job.reason or ending.reason
    if ending.stopped or job.state != JobState.RUNNING:
        return JobState.STOPPED, stop_reason
    if ending.exit_code == 0:
        return JobState.SUSPENDED, None
    return JobState.FAULTED, ending.reason or f"exit status {ending.exit_code}"


def take_back(tx: Txn, job: Job, run: int, host: str | None, account: str | None, *, alert: bool = True) -> Job:
    """Put on record a run that began on this computer, and that the database does not have."""
    if alert:
        message = f"Job {job.id} was {job.state} in the database, but had been started here. It is not started again"
        detail = "The database has lost changes, as in a failover or a restore. Items that it shows as new may be done."
        tx.record(Level.ERROR, EventKind.DATABASE, message, detail=detail, trigger=job.trigger, job_id=job.id)
    machine = found.machine if (found := catalog.find(tx.db, Host, host or "")) else None
    place = {"host": host, "machine": machine, "account": account}
    return jobs.update(
        tx.db, job, state=JobState.RUNNING, runs=run, started_at=job.started_at or tx.now, due_at=None, **place
    )


def end_run(tx: Txn, launched: Job, ending: Ending) -> None:
    """Record how a run ended, unless someone has already. `launched` is the job as it was when the run began."""
    result = f"exit status {ending.exit_code}" if ending.exit_code is not None else ending.reason
    if not (job := jobs.find(tx.db, launched.id)) or job.created_at != launched.created_at:
        message = f"The database has lost job {launched.id} of {quoted(launched.process)}, which ended with {result}"
        tx.record(Level.ERROR, EventKind.DATABASE, message, detail=_last_lines(ending), trigger=launched.trigger)
        return
    if job.runs < launched.runs and job.state not in FINAL_STATES:
        job = take_back(tx, job, launched.runs, launched.host, launched.account, alert=ending.how != EndKind.STARVED)
    if job.runs > launched.runs:
        return
    if job.state in ACTIVE_STATES:
        settle(tx, job, ending)
    elif job.exit_code is None and ending.exit_code is not None:
        message = f"Job {job.id} was declared lost, but ran on and ended with {result}"
        tx.record(Level.ERROR, EventKind.JOB_FAULTED, message, trigger=job.trigger, job_id=job.id)
        jobs.update(tx.db, job, exit_code=ending.exit_code, output=ending.output, log_tail=ending.log_tail)


def settle(tx: Txn, job: Job, ending: Ending) -> None:
    """Record the end of an active job's run, which may be that it never began."""
    if ending.how != EndKind.STARVED:
        guard_job(tx, job, lambda: end(tx, job, ending))
        return
    put_back(tx, job, ending.reason or "")
    if host := catalog.find(tx.db, Host, job.host or ""):
        since = catalog.update(tx.db, host, short_since=host.short_since or tx.now).short_since or tx.now
        if tx.now >= since + _SHORTAGE_ALERT_AFTER:
            message = f"Jobs on host {quoted(host.name)} have had to wait since {times.readable(since, tx.zone)}"
            tx.record(Level.ERROR, EventKind.HOST, f"{message}: {ending.reason}", repeats=True)


def _last_lines(ending: Ending) -> str | None:
    return "\n".join(ending.log_tail[-2000:].splitlines()[-20:]) if ending.log_tail else None


def end(tx: Txn, job: Job, ending: Ending) -> None:
    if ending.by_operator and not job.operator_stopped:
        verb = "killed" if ending.killed else "stopped"
        job = jobs.update(tx.db, job, operator_stopped=True, reason=f"{verb} by an operator")
    for claim, outcome in ending.unrecorded:
        if outcome.failure or not job.suspending:  # Otherwise the job keeps the item.
            claims.finish_late(tx, claim, outcome)
    state, reason = _final_state(job, ending)
    suspended = state == JobState.SUSPENDED
    job = jobs.update(
        tx.db,
        job,
        state=state,
        reason=reason,
        exit_code=ending.exit_code,
        output=ending.output or job.output,
        log_tail=ending.log_tail if tx.db.spans_computers else None,
        ended_at=None if suspended else max(job.started_at or 0.0, tx.now - ending.seconds_ago),
        due_at=job.resume_at if suspended else None,
        suspending=False,
        overdue=False,
    )
    message = f"Job {job.id} of {quoted(job.process)} " + ("faulted" if state == JobState.FAULTED else f"is {state}")
    level, detail = ("error", _last_lines(ending)) if state == JobState.FAULTED else ("info", None)
    message += f": {reason}" if reason else ""
    tx.record(level, f"job-{state}", message, detail=detail, trigger=job.trigger, job_id=job.id)
    if not suspended:
        claims.release_from(tx, job)
    if trigger := catalog.find(tx.db, Trigger, job.trigger):
        guard_trigger(tx, trigger, lambda: _tell_trigger(tx, trigger, job, ending))
    tx.db.announce()


def _tell_trigger(tx: Txn, trigger: Trigger, job: Job, ending: Ending) -> None:
    trigger = count_result(tx, trigger, job, ending)
    if trigger.queue is not None and not job.operator_stopped:
        _reassess(tx, trigger, job, ending)


def _reassess(tx: Txn, trigger: Trigger, job: Job, ending: Ending) -> None:
    headway = jobs.get(tx.db, job.id).headway  # Releasing its items may have changed it.
    stalled = headway == Progress.ONLY_FAILURES or (headway == Progress.NONE and _ignored_items(tx, job))
    tripped = "tripped" in (ending.how, headway)
    if job.queue == trigger.queue and (stalled or tripped):
        trigger = queue_trigger.back_off(tx, trigger, hold=tripped)
    if trigger.reassess:
        queue_trigger.evaluate(tx, trigger, f"job {job.id} ended")


def _ignored_items(tx: Txn, job: Job) -> bool:
    suspended_with_one = job.state == JobState.SUSPENDED and items.held_by(tx.db, job.id)
    return not suspended_with_one and items.count_ready(tx.db, job.queue or "", tx.now, 1) > 0


def put_back(tx: Txn, job: Job, cause: str) -> None:
    """Let a job wait again that was given a runtime, but whose command was not started."""
    if job.state != JobState.RUNNING:
        end(tx, job, Ending(stopped=True))
        return
    resumed = job.resume_at is not None
    jobs.update(
        tx.db,
        job,
        state=JobState.RESUMED if resumed else JobState.PENDING,
        account=job.account if resumed else None,
        machine=None,
        host=None,
        started_at=job.started_at if resumed else None,
        due_at=tx.now + job.alert_pending,
    )
    tx.record(
        Level.WARNING, EventKind.JOB_REQUEUED, f"Job {job.id} waits again: {cause}", trigger=job.trigger, job_id=job.id
    )
