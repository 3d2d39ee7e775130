"""What happens when a job ends: its final state, its event, its items and its trigger. All of it is in `end`."""

from collections.abc import Callable
from functools import partial

from rpatrig.engine import isolation
from rpatrig.engine.items import claims
from rpatrig.engine.jobs import retries
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import auto_disable, kinds
from rpatrig.engine.triggers.chains import explain, progress
from rpatrig.engine.triggers.results import Trouble
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import ACTIVE_STATES, AlertOn, EndKind, JobState, Progress
from rpatrig.model.wording import quoted
from rpatrig.store import catalog, jobs, steps

_ALWAYS_TOLD = (EndKind.UNLAUNCHABLE, EndKind.LOST, EndKind.GIVEN_UP)
_WORDS: dict[str, str] = {
    EventKind.JOB_FAULTED: "faulted",
    EventKind.JOB_TIMED_OUT: "timed out",
    EventKind.JOB_OUTPUT: "printed something",
}


def end(tx: Txn, job: Job, ending: Ending) -> Job:
    """Give a job its final state, or suspend it, and do all that follows from that."""
    job = _add_what_the_database_missed(tx, job, ending)
    state, reason = _state_after(job, ending)
    suspended, cancelled = state == JobState.SUSPENDED, ending.how == EndKind.CANCELLED
    if cancelled:  # A suspended job keeps what its last run left.
        ending = ending._replace(exit_code=job.exit_code, log_tail=job.log_tail)
    ended_at = max(job.run_started_at or job.started_at or 0.0, tx.now - ending.seconds_ago)
    was_overdue = job.overdue
    job = jobs.move(
        tx.db,
        job,
        state,
        reason=reason,
        exit_code=ending.exit_code,
        output=ending.output or job.output,
        log_tail=ending.log_tail if tx.db.spans_computers else None,
        ended_at=None if suspended else ended_at,
        timed_out=state == JobState.STOPPED and not cancelled and not job.operator_stopped,
        run_started_at=None,
        seconds_run=job.seconds_run if ending.how == EndKind.UNLAUNCHABLE else job.duration(ended_at),
        due_at=job.resume_at if suspended else None,
        suspending=False,
        overdue=False,
    )
    trigger = catalog.find(tx.db, Trigger, job.trigger)
    is_last_try = not retries.try_again(tx, job, ending, trigger)
    trouble = _record_event(tx, job, ending, trigger) if is_last_try else None
    if not suspended and claims.release_from(tx, job):
        job = jobs.get(tx.db, job.id)  # Releasing its items has changed its progress.
        trigger = catalog.find(tx.db, Trigger, job.trigger)
    if trigger and is_last_try and not cancelled:
        auto_disable.guard_trigger(
            tx, trigger, partial(_tell_trigger, tx, trigger, job._replace(overdue=was_overdue), ending, trouble)
        )
    if is_last_try and not suspended:
        progress.job_ended(tx, job)
    tx.db.announce()
    return job


def call_off_retry(tx: Txn, retry: Job, reason: str) -> None:
    """Stop a retry that is waiting. The try before it then was the last, and its failure is told."""
    if (failed := jobs.find(tx.db, retry.retry_of or 0)) and (trigger := catalog.find(tx.db, Trigger, retry.trigger)):
        retry, failed = jobs.update(tx.db, retry, superseded=True), jobs.update(tx.db, failed, superseded=False)
        # How it ended is no longer known, so only --alert-on never keeps it quiet.
        ending = Ending(EndKind.EXITED if failed.alert_on == AlertOn.NEVER else EndKind.LOST, log_tail=failed.log_tail)
        _tell_trigger(tx, trigger, failed, ending, _record_event(tx, failed, ending, trigger))
    cancel(tx, retry, reason)


def cancel(tx: Txn, job: Job, reason: str) -> Job:
    """Stop a job that holds no runtime."""
    return end(tx, job, Ending(EndKind.CANCELLED, reason=reason))


def guard_job(tx: Txn, job: Job, step: Callable[[], object]) -> None:
    """Take a pass's step for a job that has no process, and fault the job if that fails."""
    how = EndKind.LOST if job.state in ACTIVE_STATES else EndKind.UNLAUNCHABLE
    isolation.guarded(
        tx, step, lambda cause: end(tx, job, Ending(how, reason=f"rpatrig could not deal with it: {cause}"))
    )


def _add_what_the_database_missed(tx: Txn, job: Job, ending: Ending) -> Job:
    """Store what reached only the job's computer, since the database was away or has lost it."""
    if ending.by_operator and not job.operator_stopped:
        verb = "killed" if ending.killed else "stopped"
        job = jobs.update(tx.db, job, operator_stopped=True, reason=f"{verb} by an operator")
    if ending.suspending and not job.suspending:
        job = jobs.update(tx.db, job, suspending=True, resume_at=ending.resume_at, resumed_by=None)
    for claim, outcome in ending.unrecorded:
        if outcome.failure or not job.suspending:  # Otherwise the job keeps the item.
            claims.finish_late(tx, claim, outcome)
    return jobs.get(tx.db, job.id) if ending.unrecorded else job


def _state_after(job: Job, ending: Ending) -> tuple[JobState, str | None]:
    """Return the state that this ending leads to, and the reason to show."""
    if ending.how == EndKind.CANCELLED:
        return JobState.STOPPED, ending.reason
    stop_reason = job.reason if job.operator_stopped else ending.reason or job.reason
    if ending.how != EndKind.GIVEN_UP and (ending.killed or job.state == JobState.TERMINATING):
        return JobState.STOPPED, stop_reason
    if ending.how == EndKind.NOTHING_DONE and job.operator_stopped:
        return JobState.STOPPED, stop_reason
    if ending.how != EndKind.EXITED:
        return JobState.FAULTED, ending.reason
    if job.headway == Progress.FAILURE_LIMIT:
        return JobState.FAULTED, "too many attempts failed in a row; the other items were left as they are"
    was_stopped = ending.stopped or job.state != JobState.RUNNING
    # After a stop, another status of --ok-exit may well be how it died.
    if (ending.exit_code == 0 if was_stopped else job.accepts(ending.exit_code)) and not job.suspending:
        return JobState.SUCCESSFUL, job.reason or ending.reason
    if was_stopped:
        return JobState.STOPPED, stop_reason
    if job.accepts(ending.exit_code):
        return JobState.SUSPENDED, None
    return JobState.FAULTED, ending.reason or f"exit status {ending.exit_code}"


def _trouble_kind(job: Job, ending: Ending) -> EventKind | None:
    """Return what is wrong with a job's end, if its --alert-on takes anything to be."""
    if job.timed_out:
        return EventKind.JOB_TIMED_OUT
    if job.state == JobState.FAULTED and (job.alert_on == AlertOn.FAILURE or ending.how in _ALWAYS_TOLD):
        return EventKind.JOB_FAULTED
    if job.alert_on == AlertOn.OUTPUT and ending.log_tail:
        return {JobState.FAULTED: EventKind.JOB_FAULTED, JobState.SUCCESSFUL: EventKind.JOB_OUTPUT}.get(job.state)
    return None


def _record_event(tx: Txn, job: Job, ending: Ending, trigger: Trigger | None) -> Trouble | None:
    kind = _trouble_kind(job, ending)
    words = _WORDS.get(kind or f"job-{job.state}", f"is {job.state}")
    message = f"Job {job.id} of {quoted(job.process)} {words}" + (f": {job.reason}" if job.reason else "")
    message += f" (try {job.attempt})" if job.attempt > 1 else ""
    is_unsuccessful = job.state in (JobState.FAULTED, JobState.STOPPED) and not job.superseded
    step = steps.find(tx.db, job.step_id) if is_unsuccessful and trigger and trigger.awaited else None
    if blocked := explain.would_block(tx, step) if step else []:
        message += explain.blocking(blocked)
        # --alert-on speaks for the job, and not for the work that now will not be done.
        kind = EventKind.JOB_FAULTED if job.state == JobState.FAULTED else kind
    level = Level.INFO
    if kind:  # Failed items raise their own alerts, once their retries are used up.
        level = Level.WARNING if ending.how == EndKind.NOTHING_DONE else Level.ERROR
    detail = ending.last_lines if kind else None
    tx.record(level, kind or EventKind(f"job-{job.state}"), message, detail=detail, trigger=job.trigger, job_id=job.id)
    return Trouble(kind, message, job.scheduled_for) if kind else None


def _tell_trigger(tx: Txn, trigger: Trigger, job: Job, ending: Ending, trouble: Trouble | None) -> None:
    kinds.of(trigger).job_ended(tx, auto_disable.count_result(tx, trigger, job, ending, trouble), job, ending)
