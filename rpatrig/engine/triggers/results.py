"""What a trigger remembers of how its jobs went: the latest result, the usual durations, and any trouble."""

from typing import Any, NamedTuple

from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import EventKind
from rpatrig.model.jobs import Job
from rpatrig.model.states import Result
from rpatrig.rules.durations import RUNS_REMEMBERED
from rpatrig.store import jobs


class Trouble(NamedTuple):
    """What went wrong, as `status` reports it."""

    kind: EventKind
    message: str

    def as_changes(self) -> dict[str, Any]:
        return {"trouble": self.kind, "trouble_message": self.message, "trouble_seen": False}


def changes_after(tx: Txn, trigger: Trigger, job: Job, trouble: Trouble | None) -> dict[str, Any]:
    """Return the columns of a trigger that change now that this job has ended."""
    if job.result is None:
        return {}
    changes: dict[str, Any] = {"failures": trigger.failures + job.result.is_fault}
    if job.result == Result.SUCCESSFUL:
        earlier = (trigger.good_runs or "").split()[: RUNS_REMEMBERED - 1]
        changes["good_runs"] = " ".join([f"{job.seconds_run or 0.0:.3f}", *earlier])
        changes["succeeded_at"] = max(job.ended_at or 0.0, trigger.succeeded_at or 0.0)
    if trouble:
        mended_after = max(jobs.last_created_with(tx.db, job), trigger.mended_after or 0)
        changes |= trouble.as_changes() | {"mended_after": mended_after}
    elif job.id <= (trigger.mended_after or 0):
        return changes  # A job that went well must not hide one that failed beside it.
    elif job.result != Result.STOPPED:
        changes |= {"trouble": None, "trouble_message": None, "mended_after": None}
    latest = {"last_job": job.id, "last_result": job.result, "last_ended_at": job.ended_at}
    return changes | latest | {"last_duration": job.seconds_run}
