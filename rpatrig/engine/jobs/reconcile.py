"""Bringing the database in line with what a computer reports of a run: that it ended, never began, or was forgotten."""

from typing import TypedDict

from rpatrig.engine.jobs import end_jobs
from rpatrig.engine.jobs.launching import Launcher, RunStatus, Trace
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs
from rpatrig.model import times
from rpatrig.model.definitions import Host, Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.incidents import topic
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import ACTIVE_STATES, FINAL_STATES, EndKind, JobState
from rpatrig.model.wording import quoted
from rpatrig.rules import durations
from rpatrig.store import catalog, jobs

_SHORTAGE_ALERT_AFTER = times.MINUTE


class Clocks(TypedDict):
    started_at: float
    run_started_at: float
    hung_after: float
    due_at: float
    overdue: bool


def clocks_of_run(tx: Txn, job: Job, trigger: Trigger | None) -> Clocks:
    """Return a job's times for a run that begins now."""
    limit = job.alert_running or durations.hung_after(trigger.good_durations if trigger else [])
    return Clocks(
        started_at=job.started_at or tx.now,
        run_started_at=tx.now,
        hung_after=limit,
        due_at=tx.now + limit,
        overdue=False,
    )


def record_status(tx: Txn, job: Job, status: RunStatus) -> None:
    """Record what has become of an active job's run."""
    if status == "unstarted":
        _requeue(tx, job, "rpatrig was interrupted before it started the command")
    elif isinstance(status, Ending) and status.how == EndKind.STARVED:
        _requeue(tx, job, status.reason or "")
        _note_shortage(tx, job.host or "", status.reason or "")
    elif isinstance(status, Ending):
        end_jobs.guard_job(tx, job, lambda: end_jobs.end(tx, job, status))


def record_reported_end(tx: Txn, launched: Job, ending: Ending) -> None:
    """Record the end that a supervisor reports, unless someone has already. `launched` is the job as it began."""
    result = f"exit status {ending.exit_code}" if ending.exit_code is not None else ending.reason
    if not (job := jobs.find(tx.db, launched.id)) or job.created_at != launched.created_at:
        message = f"The database has lost job {launched.id} of {quoted(launched.process)}, which ended with {result}"
        tx.record(Level.ERROR, EventKind.DATABASE, message, detail=ending.last_lines, trigger=launched.trigger)
        return
    if job.runs < launched.runs and job.state not in FINAL_STATES:
        trace = Trace(launched.runs, started=ending.how != EndKind.STARVED, account=launched.account)
        job = _mark_running(tx, job, trace, catalog.find(tx.db, Host, launched.host or ""))
    if job.runs > launched.runs:
        return
    if job.state in ACTIVE_STATES:
        record_status(tx, job, ending)
    elif job.exit_code is None and ending.exit_code is not None:
        message = f"Job {job.id} was declared lost, but ran on and ended with {result}"
        tx.record(Level.ERROR, EventKind.JOB_FAULTED, message, trigger=job.trigger, job_id=job.id, alone=True)
        jobs.update(tx.db, job, exit_code=ending.exit_code, output=ending.output, log_tail=ending.log_tail)


def restore_lost_run(tx: Txn, job: Job, trace: Trace, host: Host | None, launcher: Launcher) -> bool:
    """Record a waiting job's run if this computer knows of one, and return whether it did."""
    if trace.twin is not None:
        reason = f"not started: job {trace.twin}, which the database has lost, already ran here for this time"
        end_jobs.end(tx, job, Ending(EndKind.LOST, reason=reason))
    elif trace.started or trace.held:
        job = _mark_running(tx, job, trace, host)
        record_status(tx, job, launcher.inspect(job))
    return trace.twin is not None or trace.started or trace.held


def _mark_running(tx: Txn, job: Job, trace: Trace, host: Host | None) -> Job:
    if trace.started:
        message = f"Job {job.id} was {job.state} in the database, but had been started here. It is not started again"
        detail = "The database has lost changes, as in a failover or a restore. Items that it shows as new may be done."
        tx.record(Level.ERROR, EventKind.DATABASE, message, detail=detail, trigger=job.trigger, job_id=job.id)
    if job.state in ACTIVE_STATES:  # The database has lost a suspension and a resumption.
        return jobs.update(tx.db, job, runs=trace.run, suspending=False)
    return jobs.move(
        tx.db,
        job,
        JobState.RUNNING,
        runs=trace.run,
        account=trace.account or job.account,
        machine=host.machine if host else None,
        host=host.name if host else None,
        **clocks_of_run(tx, job, catalog.find(tx.db, Trigger, job.trigger)),
    )


def _requeue(tx: Txn, job: Job, cause: str) -> None:
    """Let a job wait again that was given a runtime, but whose command was not started."""
    if job.state != JobState.RUNNING:
        end_jobs.end(tx, job, Ending(stopped=True))
        return
    resumed = job.resume_at is not None
    jobs.move(
        tx.db,
        job,
        JobState.RESUMED if resumed else JobState.PENDING,
        account=job.account if resumed else None,
        machine=None,
        host=None,
        started_at=job.started_at if resumed else None,
        run_started_at=None,
        overdue=False,
        due_at=create_jobs.overdue_at(tx, job, catalog.find(tx.db, Trigger, job.trigger)),
    )
    message = f"Job {job.id} waits again: {cause}"
    tx.record(Level.WARNING, EventKind.JOB_REQUEUED, message, trigger=job.trigger, job_id=job.id)


def _note_shortage(tx: Txn, host_name: str, cause: str) -> None:
    if host := catalog.find(tx.db, Host, host_name):
        since = host.short_since or tx.now
        catalog.update(tx.db, host, short_since=since)
        if tx.now >= since + _SHORTAGE_ALERT_AFTER:
            message = f"Jobs on host {quoted(host.name)} have had to wait since {times.readable(since, tx.zone)}"
            tx.record(Level.ERROR, EventKind.HOST, f"{message}: {cause}", repeats=True, about=topic(host))
