"""Moving an installation, whole, to another database."""

import os
from contextlib import closing
from typing import NamedTuple

from rpatrig.engine import changes
from rpatrig.engine.session import Engine
from rpatrig.model.errors import RpatrigError, counted
from rpatrig.model.records import Host
from rpatrig.store import catalog, copying, jobs, opening
from rpatrig.store.database import Database


class Moved(NamedTuple):
    rows: dict[str, int]
    was_paused: bool


def move(engine: Engine, location: str) -> Moved:
    """Copy everything, and leave the original paused: two live copies would each run every job."""
    with engine.transaction("write") as tx:
        if running := sum(count for _, _, count in jobs.count_active(tx.db)):
            cause = f"{counted(running, 'job')} still running, and only this database would learn how they end."
            raise RpatrigError(cause, "Run `rpatrig pause --wait` first.")
        with closing(opening.backend(location, create=True)) as target:
            _check_empty(target)
            changes.audit(tx, f"the installation was copied from {tx.db.label} to {target.label}")
            target.prepare()
            with target.transaction("write"):
                _check_empty(target)
                opening.migrate(target, 0)
                rows = copying.copy_rows(tx.db, target)
                catalog.update_installation(target, token=os.urandom(8).hex())
                for host in catalog.having(target, Host):
                    catalog.update(target, host, computer=None, connected=False)
        was_paused = catalog.installation(tx.db).paused
        catalog.update_installation(tx.db, paused=True)
    return Moved(rows, bool(was_paused))


def _check_empty(target: Database) -> None:
    if target.tables():
        raise RpatrigError(f"{target.label} is not empty.", "Give a new file, or a database without rpatrig's tables.")
