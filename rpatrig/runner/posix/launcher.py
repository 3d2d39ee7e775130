"""The launcher that runs real commands, each under a detached supervisor."""

import os
import resource
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from rpatrig.engine.jobs.launching import RunStatus, Trace
from rpatrig.engine.scheduler import passes
from rpatrig.engine.transaction import Engine
from rpatrig.model.errors import OutageError, RpatrigError, StatementError, StorageError
from rpatrig.model.jobs import Ending, Job, Launch
from rpatrig.model.states import ACTIVE_STATES, EndKind
from rpatrig.runner import alert_command
from rpatrig.runner.posix.run_files import RunFiles, files_kept_for, runs_with_files
from rpatrig.store import jobs
from rpatrig.system import fifo, package, shortage
from rpatrig.system.background_log import logged

_MOST_AT_ONCE = 64
_DESCRIPTORS_SPARED = 24
_UNREADABLE = (OSError, KeyError, TypeError, ValueError, AttributeError)  # what a spoilt journal can raise


class Assignment(NamedTuple):
    """What a supervisor is handed. It needs no connection until its job has ended."""

    launch: Launch
    files: RunFiles
    pipe: int
    token: str
    access: dict[str, str]  # see environment.database


class ProcessLauncher:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._reserved: list[Assignment] = []
        self._settled: list[tuple[RunFiles, str | None]] = []
        self._access: dict[str, str] = {}
        self._runs: dict[int, list[int]] | None = None  # those that had files when this transaction first looked
        # Each reserved job holds a descriptor.
        allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self.batch = _MOST_AT_ONCE if allowed < 0 else max(1, min(_MOST_AT_ONCE, allowed - _DESCRIPTORS_SPARED))

    def inspect(self, job: Job) -> RunStatus:
        from rpatrig.runner.posix import recovery

        db = self._engine.db
        files = RunFiles(db.workdir, job)
        try:
            status = recovery.inspect(job, files, db.token)
        except _UNREADABLE as error:
            if shortage.is_shortage(error):
                raise
            with suppress(OSError):
                if fifo.send(files.pipe):
                    return "alive"
            return Ending(EndKind.LOST, reason=f"lost: its journal cannot be used ({type(error).__name__}: {error})")
        if status != "alive":
            self._settled.append((files, status.output if isinstance(status, Ending) else None))
        return status

    def _runs_by_job(self) -> dict[int, list[int]]:
        if self._runs is None:
            self._runs = defaultdict(list)
            for run in runs_with_files(self._engine.db.workdir):
                self._runs[run.id].append(run.runs)
        return self._runs

    def jobs_with_files(self) -> set[int]:
        return set(self._runs_by_job())

    def trace(self, job: Job) -> Trace:
        from rpatrig.runner.posix import recovery

        db = self._engine.db
        return recovery.trace(job, db.workdir, db.token, self._runs_by_job().get(job.id, []))

    def reserve(self, launch: Launch) -> None:
        from rpatrig.runner import environment

        files = RunFiles(self._engine.db.workdir, launch.job)
        try:
            self._access = self._access or environment.database(self._engine)
            self._reserved.append(Assignment(launch, files, files.reserve(), self._engine.db.token, self._access))
        except OSError as error:
            cause = f"cannot write to {files.workdir}: {error.strerror}. Nothing was changed."
            kind = StorageError if isinstance(error, PermissionError) else OutageError
            raise kind(cause, "Check its permissions and the free space.") from None

    def discard_logs(self, job_ids: list[int]) -> None:
        for job_id in job_ids:
            for path in files_kept_for(self._engine.db.workdir, job_id):
                with logged(self._engine.db.workdir, f"remove {path}", OSError), suppress(FileNotFoundError):
                    os.unlink(path)
        self._discard_leftovers()

    def _discard_leftovers(self) -> None:
        """Remove the files of runs that were recorded by a process killed before it could tidy up."""
        db = self._engine.db
        for run in runs_with_files(db.workdir):
            files, job = RunFiles(db.workdir, run), jobs.find(db, run.id)
            with logged(db.workdir, f"look at {files.journal}", *_UNREADABLE):
                if fifo.send(files.pipe):
                    continue
                if job is None or job.runs < run.runs:
                    # Its pass never committed. Once our lock is gone, another pass may reserve the same name.
                    known = files.read()
                    if known.installation or not known.may_have_started:
                        files.remove(known)
                elif job.runs > run.runs or job.state not in ACTIVE_STATES:
                    self._settled.append((files, None))  # This very transaction may be what records it.

    def start_reserved(self) -> list[tuple[Job, Ending]]:
        for files, output in self._settled:
            with logged(files.workdir, f"read {files.journal}", *_UNREADABLE):
                files.remove(files.read(), output)
        waiting, unstarted = list(self._reserved), []
        try:
            if waiting:
                # Loaded once here, where the supervisors share it, and never by a pass that starts nothing.
                from rpatrig.engine.triggers import kinds
                from rpatrig.runner import environment
                from rpatrig.runner.posix import detach, recovery, supervisor  # noqa: F401

                environment.scripts_directory()
                kinds.every()
                while waiting:
                    detach.detach(self._engine, partial(_supervise, waiting[0]), keep=waiting[0].pipe)
                    del waiting[0]
        except OSError as error:
            cause = shortage.in_words(error) if shortage.is_shortage(error) else f"no supervisor started: {error}"
            unstarted = [(each.launch.job, Ending(EndKind.STARVED, reason=cause)) for each in waiting]
        self.release()
        return unstarted

    def release(self) -> None:
        # The journals stay: if the commit did land after all, an empty one is what returns its job to pending.
        for each in self._reserved:
            os.close(each.pipe)
        self._reserved, self._settled, self._access, self._runs = [], [], {}, None


def _supervise(assignment: Assignment, engine: Engine) -> None:
    from rpatrig.runner.posix.supervisor import Supervisor

    job, supervisor = assignment.launch.job, Supervisor(engine, assignment)

    def record(ending: Ending) -> None:
        start = not (supervisor.is_shutting_down or package.was_replaced())
        passes.hand_over(engine, job, ending, ProcessLauncher(engine), start=start)

    # Whatever else the database refuses, as after an upgrade, the end waits in the journal for a pass.
    with logged(assignment.files.workdir, f"record the end of job {job.id}", RpatrigError):
        try:
            supervisor.supervise(record)
        except StatementError as error:
            passes.report_failure(engine, "Jobs' ends cannot be recorded", error)
        alert_command.send_due(engine)
