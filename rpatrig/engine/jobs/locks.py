"""Who holds each lock. That follows from the jobs that hold a runtime, so there is no counter to leak."""

from collections import Counter
from collections.abc import Iterable

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs
from rpatrig.model.definitions import Lock, Process, Trigger
from rpatrig.model.jobs import Job
from rpatrig.model.states import ACTIVE_STATES
from rpatrig.store import catalog, jobs


class Locks:
    def __init__(self, tx: Txn) -> None:
        self.holders = jobs.with_locks(tx.db, waiting=False)
        self._held = Counter(name for job in self.holders for name in job.lock_names)
        self._tx = tx

    def limit(self, name: str) -> int:
        limits = self._tx.cached("locks", lambda: {lock.name: lock.limit for lock in catalog.having(self._tx.db, Lock)})
        return limits.get(name, 1)

    @property
    def full(self) -> list[str]:
        return [name for name, count in self._held.items() if count >= self.limit(name)]

    def lacking(self, job: Job) -> list[str]:
        """Return the job's locks that it cannot take now."""
        return [name for name in job.lock_names if self._held[name] >= self.limit(name)]

    def take(self, job: Job) -> None:
        self._held.update(job.lock_names)


def apply_to_waiting(tx: Txn, unfinished: Iterable[Job]) -> None:
    """Give the jobs that hold no runtime the locks that their process and trigger have now."""
    for job in unfinished:
        if job.state not in ACTIVE_STATES and (trigger := catalog.find(tx.db, Trigger, job.trigger)):
            jobs.update(tx.db, job, locks=create_jobs.locks_of(catalog.get(tx.db, Process, job.process), trigger))
