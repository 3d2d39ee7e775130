"""Jobs that start only when a person has approved them."""

from rpatrig.engine import audit
from rpatrig.engine.jobs import end_jobs
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, results
from rpatrig.engine.triggers.chains import explain
from rpatrig.engine.triggers.results import Trouble
from rpatrig.model import values
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import ConflictError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Job
from rpatrig.model.states import WAITING_STATES, Approval, JobState, Standing
from rpatrig.model.wording import quoted
from rpatrig.store import catalog, jobs, steps


def _awaiting(tx: Txn, job_id: int) -> Job:
    if (job := jobs.get(tx.db, job_id)).awaits_approval:
        return job
    if job.approved_by and job.ended_at is None:
        raise ConflictError(
            f"job {job.id} was already approved by {job.approved_by}.", "To end it, use `rpatrig job stop`."
        )
    raise ConflictError(
        f"job {job.id} is {job.state}, and waits for no approval." + (f" ({job.reason})" if job.reason else "")
    )


def _refuse_if_upstream_changed(tx: Txn, job: Job) -> None:
    step = steps.find(tx.db, job.step_id)
    wait = steps.deciding_wait(tx.db, step) if step and not step.by_hand and not job.first_try else None
    if step and wait and wait.standing != Standing.MET:
        unmet = explain.unmet(tx, step, wait, steps.find(tx.db, wait.upstream_step))
        cause = f"an upstream of job {job.id} has been run again since it was created, and {unmet}."
        raise ConflictError(cause, "Approve it once that has succeeded or been waived.")


def approve(tx: Txn, job_id: int, comment: str | None = None) -> Job:
    job = _awaiting(tx, job_id)
    if job.due_at is not None and job.due_at <= tx.now:
        raise ConflictError(
            f"job {job.id} can no longer be approved: its --approval-timeout has passed.",
            "Rerun it once it is stopped.",
        )
    _refuse_if_upstream_changed(tx, job)
    audit.record(tx, f"job {job.id} was approved", comment and values.text(comment), job.trigger, job_id=job.id)
    due_at = create_jobs.overdue_at(tx, job, catalog.find(tx.db, Trigger, job.trigger))
    tx.jobs_created.append(job.id)
    tx.db.announce()
    state = JobState.PENDING if job.resume_at is None else JobState.RESUMED
    return jobs.move(tx.db, job, state, approval=Approval.GIVEN, approved_by=tx.caller.person, due_at=due_at)


def reject(tx: Txn, job_id: int, reason: str) -> Job:
    job = _awaiting(tx, job_id)
    audit.record(tx, f"job {job.id} was rejected", values.filled(reason), job.trigger, job_id=job.id)
    return end_jobs.cancel(tx, job, f"rejected by {tx.caller.who}: {reason}")


def time_out(tx: Txn, job: Job) -> None:
    """Reject a job that nobody has answered for. Unlike a person's rejection, this raises an alert."""
    step = steps.find(tx.db, job.step_id)
    message = f"Job {job.id} of {quoted(job.process)} was rejected, as nobody approved it in time"
    message += explain.blocking(explain.would_block(tx, step)) if step else ""
    detail = f"To ask again: rpatrig job rerun {job.id}"
    tx.record(Level.ERROR, EventKind.APPROVAL_TIMED_OUT, message, detail=detail, trigger=job.trigger, job_id=job.id)
    results.note(tx, job.trigger, Trouble(EventKind.APPROVAL_TIMED_OUT, message, job.scheduled_for))
    end_jobs.cancel(tx, job, "rejected: nobody approved it in time (--approval-timeout)")


def ask_again(tx: Txn, job: Job, why: str) -> None:
    """Have a waiting job wait for an approval."""
    due_at = create_jobs.approval_ends_at(tx, catalog.find(tx.db, Trigger, job.trigger))
    changes = jobs.Changes(approval=Approval.NEEDED, approved_by=None, due_at=due_at, overdue=False)
    create_jobs.ask_for_approval(tx, jobs.move(tx.db, job, JobState.SUSPENDED, **changes), [job.id], f", as {why}")


def void(tx: Txn, process: str) -> None:
    """Take back the approvals for a process whose command has changed. A job that is running goes on."""
    for job in jobs.unfinished(tx.db, process=process, approval=Approval.GIVEN):
        if job.state in WAITING_STATES:
            ask_again(tx, job, "its command was edited")
            tx.notes.append(f"Job {job.id} needs a new approval.")
        else:
            jobs.update(tx.db, job, approval=Approval.OUTDATED)
