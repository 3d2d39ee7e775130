"""A running job asking to be suspended."""

from rpatrig.engine.jobs import job_control
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import InvalidError
from rpatrig.model.jobs import Job
from rpatrig.store import catalog, jobs


def suspend_self(tx: Txn, until: str | None) -> Job:
    """Mark the caller's job to be suspended when it exits. `until` is read in its trigger's zone."""
    if (job_id := tx.enclosing_job) is None:
        raise InvalidError("only a running job can suspend itself.", "Call this from the job's own command.")
    trigger = catalog.find(tx.db, Trigger, jobs.get(tx.db, job_id).trigger)
    zone = times.zone((trigger or tx.settings).timezone)
    return job_control.suspend(tx, job_id, times.parse_time(until, zone, tx.now) if until else None)
