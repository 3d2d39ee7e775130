"""Stopping and killing jobs by hand, whatever state the database is in."""

import os
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple, TypeVar

from rpatrig.engine.jobs import job_control
from rpatrig.engine.reports import shapes
from rpatrig.engine.scheduler import passes
from rpatrig.engine.transaction import Engine, Txn
from rpatrig.model.errors import RpatrigError, StorageError
from rpatrig.model.jobs import Job
from rpatrig.model.json_output import Document
from rpatrig.model.states import JobState
from rpatrig.runner.posix import recovery
from rpatrig.runner.posix.launcher import ProcessLauncher
from rpatrig.runner.posix.run_files import KILL, STOP
from rpatrig.store import opening
from rpatrig.system import users

T = TypeVar("T")
_DATABASE_GETS = 0.5  # seconds; recording first lets the job's claims come back empty before it hears


class _Request:
    """A request that is put on record first, and sent straight to the jobs if that fails or takes long."""

    def __init__(self, location: str, job_ids: list[int], *, kill: bool) -> None:
        self._location, self._job_ids, self._request = location, job_ids, KILL if kill else STOP
        self.reached: set[int] = set()  # the jobs that had it sent straight to them

    def _send(self) -> None:
        with suppress(RpatrigError, OSError), closing(opening.backend(self._location)) as db:
            for workdir in db.known_workdirs():
                users.refuse_unless_owner(workdir, os.stat(workdir).st_uid)
                self.reached |= recovery.ask(workdir, self._request, self._job_ids)

    def make(self, record: Callable[[], T], on_delay: Callable[[], None]) -> T:
        """Run `record`, and signal the jobs directly if it fails or is slow."""

        def send_early() -> None:
            self._send()
            if self.reached:
                on_delay()

        timer = threading.Timer(_DATABASE_GETS, send_early)
        timer.daemon = True
        try:
            timer.start()
        except RuntimeError:  # The job may have used up every process.
            self._send()
        try:
            return record()
        except StorageError:
            self._send()
            raise
        finally:
            timer.cancel()


class Stopped(NamedTuple):
    jobs: list[Document]
    unrecorded: StorageError | None  # why the database does not know yet, though every job has had its signal


def stop(
    location: str,
    connect: Callable[[], Engine],
    job_ids: list[int],
    *,
    kill: bool = False,
    lost: bool = False,
    on_commit: Callable[[Txn], None] = lambda tx: None,
    on_delay: Callable[[], None] = lambda: None,
) -> Stopped:
    """Stop or kill jobs, or give them up as lost.

    It takes `connect` and not an engine, since the signals must go out even if the database cannot be opened.
    `on_delay` is called if they have gone out and the database is still busy.
    """
    request = _Request(location, job_ids, kill=kill)

    def end(tx: Txn, job_id: int) -> Job:
        if lost:
            return job_control.declare_lost(tx, job_id)
        return job_control.stop(tx, job_id, kill=kill, signalled=job_id in request.reached)

    def record() -> list[Document]:
        engine = connect()
        passes.settle_jobs(engine, ProcessLauncher(engine))  # One may have ended already.
        passes.restore_lost_runs(engine, ProcessLauncher(engine), job_ids)  # Or be running, unknown to the database.
        with engine.transaction("write") as tx:
            changed = [shapes.job(end(tx, job_id), tx.zone, tx.now) for job_id in job_ids]
        on_commit(tx)
        return changed

    try:
        changed = request.make(record, on_delay)
    except StorageError as error:
        if request.reached != set(job_ids):
            raise
        state = JobState.TERMINATING if kill else JobState.STOPPING
        return Stopped([shapes.job_state(job_id, state) for job_id in job_ids], error)
    engine = connect()
    passes.settle_jobs(engine, ProcessLauncher(engine))  # This sends the signals.
    return Stopped(changed, None)
