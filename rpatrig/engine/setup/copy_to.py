"""Moving an installation, whole, to another database."""

import os
import shutil
from contextlib import closing
from typing import NamedTuple

from rpatrig.engine import audit
from rpatrig.engine.jobs.launching import Launcher
from rpatrig.engine.scheduler import passes
from rpatrig.engine.transaction import Engine, Txn, separate_from_original
from rpatrig.model.errors import ConflictError, StorageError
from rpatrig.model.wording import counted
from rpatrig.store import catalog, copy_rows, items, jobs, opening
from rpatrig.store.backends.database import Database


class Moved(NamedTuple):
    destination: str
    rows: dict[str, int]
    was_paused: bool


def move(engine: Engine, location: str, launcher: Launcher) -> Moved:
    """Copy everything. The original is paused first, for good: two live copies would each run every job."""
    with engine.transaction("read") as tx:
        _check_idle(tx)
    engine.db.check_owner()
    passes.restore_lost_runs(engine, launcher)  # The copy will not have this computer's journals.
    with closing(opening.backend(location, create=True)) as target:
        _check_empty(target)
        with engine.transaction("write") as tx:
            _check_idle(tx)
            was_paused = bool(catalog.installation(tx.db).all_paused)
            catalog.update_installation(tx.db, all_paused=True, paused_until=None, successor=target.label)
            audit.record(tx, f"the installation was moved from {tx.db.label} to {target.label}")
        try:
            with engine.transaction("write") as tx:
                rows = _fill(target, tx.db, paused=was_paused)
        except StorageError as error:
            hint = "The original is paused. If the copy is empty, try again, or run `rpatrig unpause --yes` to stay."
            raise StorageError(error.message, hint) from error
        os.makedirs(target.workdir, 0o700, exist_ok=True)
        if os.path.isdir(logs := f"{engine.db.workdir}/logs"):
            shutil.copytree(logs, f"{target.workdir}/logs", dirs_exist_ok=True)
    return Moved(target.label, rows, was_paused)


def _fill(target: Database, source: Database, *, paused: bool) -> dict[str, int]:
    target.prepare()
    with target.transaction("schema"):
        _check_empty(target)
        opening.migrate(target, 0)
        rows = copy_rows.copy_rows(source, target)
        separate_from_original(target, os.urandom(8).hex(), paused=paused)
    return rows


def _check_idle(tx: Txn) -> None:
    if running := jobs.count_active(tx.db, "host").total():
        cause = f"{counted(running, 'job')} still running, and only this database would learn how they end."
        raise ConflictError(cause, "Run `rpatrig pause --wait` first.")
    if claimed := items.count_in_progress(tx.db):
        cause = f"{counted(claimed, 'item')} still in progress, and only this database would learn the result."
        hint = "Run `rpatrig pause`, and wait for the workers. A suspended job that holds one has to end first."
        raise ConflictError(cause, hint)


def _check_empty(target: Database) -> None:
    if target.tables():
        raise ConflictError(f"{target.label} is not empty.", "Give a new file, or a database without rpatrig's tables.")
