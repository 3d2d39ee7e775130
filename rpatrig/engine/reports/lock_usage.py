"""Each lock, with the jobs that hold it and those that wait for it."""

import json

from rpatrig.engine.jobs.locks import Locks
from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Lock
from rpatrig.model.json_output import Document
from rpatrig.store import catalog, jobs, overview


def locks(tx: Txn) -> list[Document]:
    """Describe every lock that has a limit, or that a trigger, process or unfinished job names."""
    held = Locks(tx)
    waiting = sorted(jobs.with_locks(tx.db, waiting=True), key=lambda job: (job.priority, job.id))
    names = {name for each in overview.lock_lists(tx.db) for name in json.loads(each)}
    names.update(catalog.names(tx.db, Lock), *(job.lock_names for job in (*held.holders, *waiting)))
    rows: dict[str, Document] = {
        name: {"name": name, "limit": held.limit(name), "holders": [], "waiters": []} for name in sorted(names)
    }
    for key, group in (("holders", held.holders), ("waiters", waiting)):
        for job in group:
            for name in job.lock_names:
                rows[name][key].append(job.id)
    return list(rows.values())
