"""The launcher that runs real commands, each under a detached supervisor."""

import os
from contextlib import suppress
from functools import partial

from rpatrig.engine import passes
from rpatrig.engine.dispatch import Sighting
from rpatrig.engine.session import Engine
from rpatrig.model.activity import ACTIVE_STATES, Ending, Job, Launch
from rpatrig.model.errors import RpatrigError, StorageError
from rpatrig.runner import courier, detach, recovery
from rpatrig.runner.run_files import RunFiles, log_path, runs_with_files
from rpatrig.store import doorbell, jobs, opening


class ProcessLauncher:
    batch = 64  # Each reserved job holds a descriptor, and some systems allow only 256.

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._reserved: list[tuple[Launch, RunFiles, int]] = []
        self._settled: list[RunFiles] = []
        self._access: dict[str, str] = {}

    def inspect(self, job: Job) -> Sighting:
        files = RunFiles(self._engine.db.workdir, job)
        if (sighting := recovery.inspect(job, files)) != "alive":
            self._settled.append(files)
        return sighting

    def reserve(self, launch: Launch) -> None:
        from rpatrig.runner import environment

        files = RunFiles(self._engine.db.workdir, launch.job)
        try:
            # Worked out here, so that a supervisor needs no connection until its job has ended.
            self._access = self._access or environment.database(self._engine)
            self._reserved.append((launch, files, files.reserve()))
        except OSError as error:
            cause = f"cannot write to {files.workdir}: {error.strerror}. Nothing was changed."
            raise StorageError(cause, "Check its permissions and the free space.") from None

    def discard_logs(self, job_ids: list[int]) -> None:
        for job_id in job_ids:
            with suppress(FileNotFoundError):
                os.unlink(log_path(self._engine.db.workdir, job_id))
        self._discard_leftovers()

    def _discard_leftovers(self) -> None:
        """Remove the files of runs that were recorded by a process killed before it could tidy up."""
        db = self._engine.db
        for run in runs_with_files(db.workdir):
            files, job = RunFiles(db.workdir, run), jobs.find(db, run.id)
            if doorbell.send(files.pipe):
                continue
            if job is None or job.runs < run.runs:
                # Its pass never committed. Once our lock is gone, another pass may reserve the same name.
                files.remove({})
            elif job.runs > run.runs or job.state not in ACTIVE_STATES:
                self._settled.append(files)  # This very transaction may be what records it.

    def committed(self) -> None:
        try:
            for files in self._settled:
                files.remove(files.facts() or {})
            if self._reserved:
                # Loaded once here, where the supervisors share it, and never by a pass that starts nothing.
                from rpatrig.runner import environment, supervisor  # noqa: F401

                environment.scripts_directory()
            for launch, files, pipe in self._reserved:
                detach.detach(self._engine, partial(_supervise, launch, files, pipe, self._access), keep=pipe)
        except OSError as error:
            self.rolled_back()
            raise StorageError(f"cannot start a job: {error.strerror}.", "The next pass tries again.") from None
        self.rolled_back()

    def rolled_back(self) -> None:
        # The journals stay: if the commit did land after all, an empty one is what returns its job to pending.
        for _, _, pipe in self._reserved:
            os.close(pipe)
        self._reserved, self._settled = [], []


def _supervise(launch: Launch, files: RunFiles, pipe: int, access: dict[str, str], engine: Engine) -> None:
    from rpatrig.runner.supervisor import Supervisor

    def record(ending: Ending) -> None:
        opening.version(engine.db)  # After an upgrade, the end waits in the journal for the newer rpatrig.
        passes.hand_over(engine, launch.job, ending, ProcessLauncher(engine), start=not detach.terminated())

    # If the installation has gone, there is nobody left to tell.
    with suppress(RpatrigError):
        Supervisor(engine, launch, files, pipe, access).supervise(record)
        courier.send_due(engine)
