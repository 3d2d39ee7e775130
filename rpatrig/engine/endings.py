"""Recording the end of a job, and all that follows from it for its items and its trigger."""

from rpatrig.engine import claims, queue_triggers, unfired
from rpatrig.engine.session import Txn
from rpatrig.model.activity import ACTIVE_STATES, Ending, Job
from rpatrig.model.errors import quoted
from rpatrig.model.records import Trigger
from rpatrig.store import catalog, items, jobs


def disable(tx: Txn, trigger: Trigger, reason: str, level: str, since: float | None = None) -> Trigger:
    """Switch a trigger off without an operator's asking."""
    message = f"Trigger {quoted(trigger.name)} was disabled automatically: {reason}"
    tx.record(level, "disabled", message, trigger=trigger.name, span=(since or tx.now, None))
    return catalog.update(tx.db, trigger, disabled=True, auto_disabled=True, disabled_reason=reason, next_at=None)


def _disable_for_failing(tx: Txn, trigger: Trigger, reason: str) -> Trigger:
    unfired.record_dropped(tx, trigger, "disabled")
    return disable(tx, trigger, reason, "error")


def _final_state(job: Job, ending: Ending) -> tuple[str, str | None]:
    if ending.how != "exited":
        return "faulted", ending.reason
    told_to_stop = ending.stopped or job.state != "running"
    if ending.exit_code == 0 and not job.suspending:
        return "successful", job.reason or ending.reason
    if told_to_stop:
        return "stopped", job.reason if job.operator_stopped else ending.reason or job.reason
    if ending.exit_code == 0:
        return "suspended", None
    return "faulted", ending.reason or f"exit status {ending.exit_code}"


def end_run(tx: Txn, job_id: int, run: int, ending: Ending) -> None:
    """Record how a run ended, unless someone has already."""
    if not (job := jobs.find(tx.db, job_id)) or job.runs != run:
        return
    if job.state in ACTIVE_STATES:
        end(tx, job, ending)
    elif job.exit_code is None and ending.exit_code is not None:
        message = f"Job {job.id} was declared lost, but ran on and ended with exit status {ending.exit_code}"
        tx.record("error", "job-faulted", message, trigger=job.trigger, job_id=job.id)
        jobs.update(tx.db, job, exit_code=ending.exit_code, output=ending.output, log_tail=ending.log_tail)


def end(tx: Txn, job: Job, ending: Ending) -> None:
    state, reason = _final_state(job, ending)
    suspended = state == "suspended"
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
    message = f"Job {job.id} of {quoted(job.process)} " + ("faulted" if state == "faulted" else f"is {state}")
    level, detail = ("error", ending.log_tail) if state == "faulted" else ("info", None)
    detail = "\n".join(detail[-2000:].splitlines()[-20:]) if detail else None
    message += f": {reason}" if reason else ""
    tx.record(level, f"job-{state}", message, detail=detail, trigger=job.trigger, job_id=job.id)
    if not suspended:
        claims.release_from(tx, job)
    if trigger := catalog.find(tx.db, Trigger, job.trigger):
        trigger = _keep_score(tx, trigger, job, ending)
        if trigger.queue is not None and not job.operator_stopped:
            _reassess(tx, trigger, job, ending)
    tx.db.announce()


def _keep_score(tx: Txn, trigger: Trigger, job: Job, ending: Ending) -> Trigger:
    settings = tx.settings
    if ending.how == "unlaunchable":
        trigger = catalog.update(tx.db, trigger, launch_failures=trigger.launch_failures + 1)
        if trigger.disabled or trigger.launch_failures < settings.disable_after_failures:
            return trigger
        since = tx.now - settings.disable_after_failing_for
        # A job that is still running launched well, though that is only recorded when it ends.
        if (trigger.launched_at or since) > since or jobs.has_active(tx.db, trigger.name, since):
            return trigger
        reason = f"{trigger.launch_failures} launches failed in a row, the last with: {job.reason}"
        return _disable_for_failing(tx, trigger, reason)
    faults = {"faulted": trigger.faults + 1, "successful": 0}.get(job.state, trigger.faults)
    launched_at = max(trigger.launched_at or 0.0, job.started_at or 0.0)
    trigger = catalog.update(tx.db, trigger, launch_failures=0, launched_at=launched_at, faults=faults)
    if trigger.disable_after_faults and faults >= trigger.disable_after_faults and not trigger.disabled:
        return _disable_for_failing(tx, trigger, f"{faults} jobs faulted in a row")
    return trigger


def _reassess(tx: Txn, trigger: Trigger, job: Job, ending: Ending) -> None:
    headway = jobs.get(tx.db, job.id).headway  # Releasing its items may have changed it.
    stalled = headway == "failed" or (headway == "none" and _ignored_items(tx, job))
    if job.queue == trigger.queue and (stalled or ending.how == "tripped"):
        trigger = queue_triggers.back_off(tx, trigger, hold=ending.how == "tripped")
    if trigger.reassess:
        queue_triggers.evaluate(tx, trigger, f"job {job.id} ended")


def _ignored_items(tx: Txn, job: Job) -> bool:
    suspended_with_one = job.state == "suspended" and items.held_by(tx.db, job.id)
    return not suspended_with_one and items.count_ready(tx.db, job.queue or "", tx.now, 1) > 0


def put_back(tx: Txn, job: Job) -> None:
    """A pass gave this job a runtime and died before its command was started, so it waits again."""
    if job.state != "running":
        end(tx, job, Ending(stopped=True))
        return
    resumed = job.resume_at is not None
    jobs.update(
        tx.db,
        job,
        state="resumed" if resumed else "pending",
        account=job.account if resumed else None,
        machine=None,
        host=None,
        started_at=job.started_at if resumed else None,
        due_at=tx.now + job.alert_pending,
    )
    message = f"Job {job.id} waits again: rpatrig was interrupted before it started the command"
    tx.record("warning", "job-requeued", message, trigger=job.trigger, job_id=job.id)
