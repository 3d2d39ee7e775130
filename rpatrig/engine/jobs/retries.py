"""Trying a failed job again. Each try is a new job, so a job still starts at most once."""

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, kinds
from rpatrig.model import times
from rpatrig.model.definitions import Process, Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import BUSINESS_FAILURE, Ending, Job
from rpatrig.model.states import Approval, EndKind
from rpatrig.model.wording import quoted
from rpatrig.rules import durations
from rpatrig.store import catalog, jobs


def in_place_of(tx: Txn, job: Job, trigger: Trigger | None) -> Job:
    """Return a job with this one's inputs, target and time, under the limits that hold now."""
    process = catalog.get(tx.db, Process, job.process)
    return job._replace(
        folder=process.folder,
        created_at=tx.now,
        first_try=job.first_try or job.id,
        not_before=None,
        locks=create_jobs.locks_of(process, trigger) if trigger else job.locks,
        max_running=kinds.of(trigger).most_running(tx, trigger) if trigger else None,
    )


def is_called_off(job: Job, trigger: Trigger | None) -> bool:
    """Return whether a job may have no retry, as its trigger is off. One that was started by hand still may."""
    return trigger is None or bool(trigger.disabled and not job.manual)


def _deserves_one(job: Job, ending: Ending, trigger: Trigger) -> bool:
    if not (job.step_id and job.result and job.result.is_fault) or job.operator_stopped or job.superseded:
        return False
    may_be_done = job.timed_out or ending.how in (EndKind.LOST, EndKind.GIVEN_UP)
    has_one_left = job.attempt <= trigger.retries and not is_called_off(job, trigger)
    return has_one_left and job.exit_code != BUSINESS_FAILURE and (bool(trigger.retry_abandoned) or not may_be_done)


def try_again(tx: Txn, job: Job, ending: Ending, trigger: Trigger | None) -> bool:
    """Create the next try of a job that has just ended, if it gets one, and return whether it did."""
    if trigger is None or not _deserves_one(job, ending, trigger):
        return False
    at = tx.now + durations.retry_delay(trigger.retry_delay, trigger.retry_backoff, job.attempt - 1)
    again = in_place_of(tx, job, trigger)._replace(attempt=job.attempt + 1, retry_of=job.id, not_before=at)
    if job.approval != Approval.GIVEN:
        again = again._replace(approval=Approval.NEEDED if trigger.approval else None, approved_by=None)
    jobs.update(tx.db, job, superseded=True)
    [new_id] = create_jobs.create(tx, trigger, again, 1)
    message = f"Job {job.id} of {quoted(job.process)} {str(job.result).replace('-', ' ')}: {job.reason}"
    message += f"; retry {job.attempt} of {trigger.retries} is job {new_id}, at {times.readable(at, tx.zone)}"
    tx.record(
        Level.WARNING, EventKind.JOB_RETRIED, message, detail=ending.last_lines, trigger=job.trigger, job_id=job.id
    )
    return True
