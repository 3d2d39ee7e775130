"""Finding the job whose log is asked for."""

import re

from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import NotFoundError
from rpatrig.model.jobs import Job
from rpatrig.model.wording import command_line, quoted
from rpatrig.store import catalog, jobs


def find_job(tx: Txn, job_id: int) -> Job | None:
    return jobs.find(tx.db, job_id)


def may_have_moved(tx: Txn, job: Job) -> bool:
    """Return whether a job's log may be spread over several computers, as it was resumed."""
    return job.runs > 1 and tx.db.spans_computers


def job_named(tx: Txn, word: str) -> Job:
    """Return the job with this id or, failing that, the latest job of the trigger with this name."""
    is_id = re.fullmatch("[0-9]{1,18}", word)
    if job := (is_id and jobs.find(tx.db, int(word))) or _latest_of(tx, word):
        return job
    if is_id and not catalog.find(tx.db, Trigger, word):
        return jobs.get(tx.db, int(word))
    name = catalog.get(tx.db, Trigger, word).name
    raise NotFoundError(f"trigger {quoted(name)} has no jobs.", f"See {command_line('trigger', 'why', name)}.")


def _latest_of(tx: Txn, trigger: str) -> Job | None:
    """Return a trigger's latest job that has started or, if none has, its latest."""
    limit = 8
    while found := list(jobs.search(tx.db, trigger=trigger, limit=limit)):
        started = [job for job in found if job.started_at is not None]
        if started or len(found) < limit:
            return (started or found)[-1]
        limit *= 8
    return None
