"""What a trigger remembers of how its jobs went: the latest result, the usual durations, and any trouble."""

from math import inf
from typing import Any, NamedTuple

from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import EventKind
from rpatrig.model.jobs import Job
from rpatrig.model.states import AlertOn, Result
from rpatrig.rules.durations import RUNS_REMEMBERED
from rpatrig.store import catalog, jobs


class Trouble(NamedTuple):
    """What went wrong, as `status` reports it."""

    kind: EventKind
    message: str
    scheduled_for: float | None = None

    def as_changes(self, trigger: Trigger) -> dict[str, Any]:
        latest = max(filter(None, (self.scheduled_for, trigger.trouble and trigger.trouble_for)), default=None)
        return {"trouble": self.kind, "trouble_message": self.message, "trouble_for": latest, "trouble_seen": False}


_NO_TROUBLE = dict.fromkeys(("trouble", "trouble_message", "trouble_for", "mended_after"))


def note(tx: Txn, name: str, trouble: Trouble, *, minor: bool = False) -> None:
    """Give a trigger trouble that no job's end has caused. What is `minor` hides no other that is still unseen."""
    trigger = catalog.find(tx.db, Trigger, name)
    if trigger and (not minor or trigger.trouble in (None, trouble.kind, EventKind.MISSED) or trigger.trouble_seen):
        catalog.update(tx.db, trigger, **trouble.as_changes(trigger))


def clear(tx: Txn, name: str, kind: EventKind, scheduled_for: float | None) -> None:
    """End a trigger's trouble if it is of this kind, and for no later time."""
    trigger = catalog.find(tx.db, Trigger, name)
    if trigger and trigger.trouble == kind and (scheduled_for or inf) >= (trigger.trouble_for or 0):
        catalog.update(tx.db, trigger, **_NO_TROUBLE)


def _is_beside_the_trouble(tx: Txn, trigger: Trigger, job: Job) -> bool:
    """Return whether a job that went well is for another target or an older time, and so mends nothing."""
    if not trigger.trouble:
        return False
    if job.id <= (trigger.mended_after or 0) or (job.scheduled_for or inf) < (trigger.trouble_for or 0):
        return True
    others = jobs.of_step(tx.db, job.step_id) if job.step_id and job.first_try else []
    return any(other.id != job.id and other.result and other.result.is_fault for other in others)


def _is_quiet_by_crons_rule(job: Job) -> bool:
    return job.alert_on == AlertOn.OUTPUT and job.result == Result.FAULTED


def changes_after(tx: Txn, trigger: Trigger, job: Job, trouble: Trouble | None) -> dict[str, Any]:
    """Return the columns of a trigger that change now that this job has ended."""
    if job.result is None:
        return {}
    is_routine = not trouble and _is_quiet_by_crons_rule(job)
    changes: dict[str, Any] = {"failures": trigger.failures + (job.result.is_fault and not is_routine)}
    if job.result == Result.SUCCESSFUL:
        earlier = (trigger.good_runs or "").split()[: RUNS_REMEMBERED - 1]
        changes["good_runs"] = " ".join([f"{job.seconds_run or 0.0:.3f}", *earlier])
        changes["succeeded_at"] = max(job.ended_at or 0.0, trigger.succeeded_at or 0.0)
    if trouble:
        mended_after = max(jobs.last_created_with(tx.db, job), trigger.mended_after or 0)
        changes |= trouble.as_changes(trigger) | {"mended_after": mended_after}
    elif _is_beside_the_trouble(tx, trigger, job):
        return changes
    elif job.result == Result.SUCCESSFUL or (is_routine and trigger.trouble != EventKind.LATE):
        changes |= _NO_TROUBLE
    elif job.overdue and not trigger.trouble:
        # Someone has ended a job that hung, so they know. But only a success is a recovery.
        changes |= Trouble(EventKind.JOB_OVERDUE, f"Job {job.id} hung").as_changes(trigger) | {"trouble_seen": True}
    latest = {"last_job": job.id, "last_result": job.result, "last_ended_at": job.ended_at}
    return changes | latest | {"last_duration": job.seconds_run}
