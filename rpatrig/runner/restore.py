"""Putting a backup in the state file's place, paused, and listing what it may be wrong about."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count
from typing import NamedTuple

from rpatrig.engine import audit, installation
from rpatrig.engine.jobs import reconcile
from rpatrig.engine.scheduler import passes
from rpatrig.engine.transaction import Engine, Txn
from rpatrig.model.caller import Caller
from rpatrig.model.definitions import LOCAL_HOST, Host, Queue, Trigger
from rpatrig.model.errors import ConflictError, InvalidError, UnconfirmedError, UnsuitableError
from rpatrig.model.events import Event, EventKind, Level
from rpatrig.model.items import Item
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import ACTIVE_STATES, EndKind, ItemState
from rpatrig.model.wording import counted, listed
from rpatrig.runner.posix import recovery
from rpatrig.runner.posix.launcher import ProcessLauncher
from rpatrig.store import catalog, events, items, jobs, opening, state_file, triggers
from rpatrig.store.backends.sqlite import SQLite
from rpatrig.store.replaced_file import LaterItem, LaterJobs, ReplacedFile

__all__ = ["DoubtfulItem", "DoubtfulJob", "LaterItem", "Restored", "restore"]

_WITH_IDS = ("jobs", "items", "events")
_FILES_OF_JOBS = ("logs", "ended", "run")


class DoubtfulJob(NamedTuple):
    job: Job
    before_restore: str | None  # its state in the file that was replaced, if that can be read
    ran_here: bool  # this computer's files show that it started, so it will not be started again


class DoubtfulItem(NamedTuple):
    item: Item
    before_restore: str | None


class Restored(NamedTuple):
    path: str
    replaced_path: str | None
    timezone: str
    jobs: list[DoubtfulJob]
    items: list[DoubtfulItem]
    missed: list[Event]
    # What came after the backup, as far as the replaced file tells.
    compared: bool
    forgotten_items: list[LaterItem]
    forgotten_jobs: list[LaterJobs]
    enabled_again: list[str]


def restore(backup: str, location: str, caller: Caller, *, confirmed: bool) -> Restored:
    with closing(SQLite(location)) as state:
        if os.path.exists(state.location) and os.path.samefile(backup, state.location):
            raise InvalidError(f"{backup} is the state file itself.", "Name a backup of it.")
        os.stat(backup)
        with state.holding_its_name(), state_file.scratch_beside(state.location) as partial:
            if running := sorted(recovery.ask(state.workdir)):
                cause = f"{counted(len(running), 'job')} still running ({listed(running)}). Nothing was changed."
                raise ConflictError(cause, "Run `rpatrig pause --wait` first, or `rpatrig job kill`.")
            last_ids = _prepare(backup, partial, state, caller, confirmed=confirmed)
            replaced_path = _set_aside(state, last_ids["jobs"] if last_ids else None)
            os.replace(partial, state.location)
    with (
        closing(installation.connect(location, caller)) as engine,
        closing(ReplacedFile(replaced_path if last_ids else None)) as old,
    ):
        return _take_stock(engine, old, last_ids)._replace(replaced_path=replaced_path)


def _job_files(workdir: str) -> Iterator[tuple[int, str]]:
    """Yield each file that belongs to a job, by its path within the work directory, with the job's id."""
    for directory in _FILES_OF_JOBS:
        with suppress(FileNotFoundError):
            names = os.listdir(f"{workdir}/{directory}")
            yield from ((int(job[0]), f"{directory}/{name}") for name in names if (job := re.match("[0-9]+", name)))


def _prepare(backup: str, partial: str, state: SQLite, caller: Caller, *, confirmed: bool) -> dict[str, int]:
    """Make a checked, upgraded and paused copy of the backup, and return the highest ids that the backup holds.

    Another installation's backup gives no ids, because nothing in it can be compared with the present file.
    """
    shutil.copyfile(backup, partial)
    with suppress(FileNotFoundError):
        shutil.copyfile(f"{os.path.realpath(backup)}-wal", f"{partial}-wal")
    with closing(SQLite(partial)) as copy, closing(ReplacedFile(state.location)) as old:
        copy.label = backup
        hint = "Name a file that `rpatrig backup` made."
        try:
            version = opening.version(copy)
        except UnsuitableError as error:
            raise UnsuitableError(error.message, hint) from None
        if not version:
            raise InvalidError(f"{backup} is empty. Nothing was changed.", hint)
        if found := state_file.damage(copy):
            raise UnsuitableError(f"{backup} is damaged: {found[0]}. Nothing was changed.", "Use another backup.")
        copy.prepare()
        with copy.transaction("schema") as now:
            opening.migrate(copy, version)
            token = catalog.installation(copy).token
            now = installation.pinned_time(copy, caller) or now
            if (is_foreign := old.token() not in (None, token)) and not confirmed:
                cause = f"{backup} is a backup of another installation than {state.label}."
                raise UnconfirmedError(cause, "Check --db or RPATRIG_DB, or use --yes.")
            last_ids = {table: copy.last_id(table) for table in _WITH_IDS}
            # No id is given out twice, so an old claim, log or alert never comes to mean something else.
            taken = {table: old.last_id(table) for table in _WITH_IDS}
            taken["jobs"] = max([taken["jobs"], *(job_id for job_id, _ in _job_files(state.workdir))])
            for table in _WITH_IDS:
                copy.continue_ids(table, max(last_ids[table], taken[table]))
            for trigger, firing in [] if is_foreign else old.firings_that_ran(last_ids["jobs"]):
                triggers.record_firing(copy, trigger, firing)  # Or it would fire again, or be reported as missed.
            catalog.pause_for_good(copy)
            Txn(copy, now, caller).record(Level.INFO, EventKind.PAUSED, "Paused everything")
            audit.record(Txn(copy, now, caller), f"the backup {os.path.realpath(backup)} was restored")
    state_file.sync(partial)
    return {} if is_foreign else last_ids


def _set_aside(state: SQLite, last_job: int | None) -> str | None:
    """Move the state file into a directory of its own, with the logs of the jobs that the backup lacks."""
    database_files = [path for path in state_file.with_companions(state.location)[:-1] if os.path.lexists(path)]
    # The installation's own journals stay: they keep a job from starting again if a later backup is restored next.
    later = [
        path
        for job_id, path in _job_files(state.workdir)
        if last_job is None or (job_id > last_job and path.startswith("logs/"))
    ]
    if not database_files and not later:
        return None
    stem = f"{state.location}.before-restore-{time.strftime('%Y%m%d-%H%M%S')}"
    directory = next(name for number in count() if not os.path.lexists(name := stem + (f"-{number}" if number else "")))
    os.mkdir(directory, 0o700)
    for path in database_files:
        os.rename(path, f"{directory}/{os.path.basename(path)}")
    moved = SQLite(f"{directory}/{os.path.basename(state.location)}")
    for path in later:
        os.makedirs(os.path.dirname(f"{moved.workdir}/{path}"), 0o700, exist_ok=True)
        shutil.move(f"{state.workdir}/{path}", f"{moved.workdir}/{path}")
    state_file.sync(directory)
    return moved.location


def _take_stock(engine: Engine, old: ReplacedFile, last_ids: dict[str, int]) -> Restored:
    """Make a pass, which starts nothing but settles the time since the backup, and list what is in doubt."""
    launcher = ProcessLauncher(engine)
    with engine.transaction("read") as tx:
        last_event, hosts = events.latest_id(tx.db), catalog.names(tx.db, Host)
        was_running = [job.id for job in jobs.search(tx.db, state=list(ACTIVE_STATES))]
        queues = catalog.names(tx.db, Queue)
        item_ids = [
            item.id for queue in queues for item in items.search(tx.db, queue, ItemState.IN_PROGRESS, None, None)
        ]
    with engine.transaction("write") as tx:
        for job in [jobs.get(tx.db, job_id) for job_id in was_running]:
            status = launcher.inspect(job)
            if isinstance(status, Ending) and status.how == EndKind.LOST and (ending := old.ending_of(job)):
                reconcile.record_status(tx, job, ending)
    launcher.release()  # The pass looks at the others again, and records them.
    if hosts:
        passes.make_pass(engine, LOCAL_HOST if LOCAL_HOST in hosts else hosts[0], launcher, start=False)
    with engine.transaction("read") as tx:
        doubtful_jobs = []
        for job in sorted({*jobs.unfinished(tx.db), *(jobs.get(tx.db, job_id) for job_id in was_running)}):
            trace = launcher.trace(job)
            ran_here = job.id in was_running or trace.started or trace.twin is not None
            doubtful_jobs.append(DoubtfulJob(job, old.state_of_job(job), ran_here))
        waiting = {item for queue in queues for item in items.search(tx.db, queue, ItemState.NEW, None, None)}
        doubtful = sorted(waiting | {items.get(tx.db, item_id) for item_id in item_ids})
        were_disabled = old.disabled_triggers()
        return Restored(
            tx.db.label,
            None,
            tx.settings.timezone,
            doubtful_jobs,
            [DoubtfulItem(item, old.state_of_item(item)) for item in doubtful],
            list(events.search(tx.db, events.Filter(kind=EventKind.MISSED, after_id=last_event))),
            old.token() is not None,
            old.items_after(last_ids.get("items", 0)),
            old.jobs_after(last_ids.get("jobs", 0)),
            [each.name for each in catalog.having(tx.db, Trigger, disabled=False) if each.name in were_disabled],
        )
