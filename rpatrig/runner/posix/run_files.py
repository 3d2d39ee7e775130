"""The files through which a pass learns the truth about one run of a job, whoever was killed and when.

The pipe is held open from before the commit that says "running" until the end is recorded. While it is held, the run
is looked after. Once it is not, the journal tells what happened. When the end is on record, the journal moves to
`ended/`, for a database that later turns out to have lost it.
"""

import json
import os
import re
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from rpatrig.model.jobs import Ending, Job
from rpatrig.runner.posix import journal
from rpatrig.runner.posix.journal import MISSING, Journal
from rpatrig.system import fifo
from rpatrig.system.background_log import logged

if TYPE_CHECKING:
    from rpatrig.system.secrets import Secrets

# What can be asked of a supervisor through the pipe.
STOP, KILL, SHUT_DOWN = b"s", b"k", b"t"
_DIRECTORIES = ("logs", "run", "ended", "fired")
_FILE_CLOCK_LAG = 0.01  # Files are stamped by a coarser clock.


class RunId(NamedTuple):
    id: int  # the job's
    runs: int


def runs_with_files(workdir: str) -> set[RunId]:
    try:
        names = os.listdir(f"{workdir}/run")
    except FileNotFoundError:
        names = []
    matches = (re.match(r"([0-9]{1,18})\.([0-9]{1,18})\.", name) for name in names)
    return {RunId(int(match[1]), int(match[2])) for match in matches if match}


def log_path(workdir: str, job_id: int) -> str:
    return f"{workdir}/logs/{job_id}.log"


def index_path(workdir: str, job_id: int) -> str:
    return f"{workdir}/logs/{job_id}.index"


def upstream_path(output: str) -> str:
    """Return where a job finds its upstreams' outputs: beside its own, where its user may read."""
    return f"{output}.upstream"


def files_kept_for(workdir: str, job_id: int) -> list[str]:
    """Return the files that outlast a job's runs, until it is pruned."""
    log = log_path(workdir, job_id)
    return [log, f"{log}.earlier", index_path(workdir, job_id), f"{workdir}/ended/{job_id}.journal"]


def _changed_since(paths: Sequence[str], at: float | None) -> bool:
    try:
        return at is not None and any(os.stat(path).st_ctime > at - _FILE_CLOCK_LAG for path in paths)
    except OSError:
        return True


class RunFiles:
    def __init__(self, workdir: str, job: Job | RunId) -> None:
        self.workdir = workdir
        stem = f"{workdir}/run/{job.id}.{job.runs}"
        self.pipe = f"{stem}.pipe"
        self.journal = f"{stem}.journal"
        self.output = f"{stem}.output"
        self.log_pipes = [f"{stem}.log-pipe", f"{stem}.error-pipe"]  # the second only under --each-item
        self.log, _, self.index, self._ended = files_kept_for(workdir, job.id)

    def _make_directories(self) -> None:
        if not all(os.path.isdir(f"{self.workdir}/{directory}") for directory in _DIRECTORIES):
            for directory in ("", *_DIRECTORIES):
                os.makedirs(f"{self.workdir}/{directory}", 0o700, exist_ok=True)

    def reserve(self) -> int:
        """Start an empty journal, and return the pipe's descriptor."""
        self._make_directories()
        # The line break takes a block of the disk. On a full one the pass then fails and the job stays pending,
        # and on one that fills up later the mark and the end have their room.
        with open(os.open(self.journal, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(b"\n")
        return fifo.open_pipe(self.pipe)

    def restore(self, known: Journal) -> int | None:
        """Make again what was removed under a live run. Return the pipe's descriptor if that is new."""
        self._make_directories()
        pipe = None if os.path.exists(self.pipe) else fifo.open_pipe(self.pipe)
        with suppress(FileExistsError):
            os.close(os.open(self.journal, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
            self.note(known)
        return pipe

    def note(self, entry: Journal) -> None:
        journal.append(self.journal, entry)

    def read(self) -> Journal:
        """Return what the journal says, which is nothing if it is empty or missing."""
        return journal.read(self.journal) or MISSING

    def read_ended(self, job: Job, installation: str) -> Journal | None:
        """Return the journal of the job's latest run that was recorded here, if there is one."""
        found = journal.read(self._ended)
        return found if found and found.is_of(job, installation) else None

    def _firing(self, job: Job, installation: str) -> tuple[str, dict[str, object]]:
        path = f"{self.workdir}/fired/{zlib.crc32(job.trigger.encode()):08x}"
        firing = {"installation": installation, "trigger": job.trigger, "scheduled_for": job.scheduled_for}
        return path, {**firing, **({"attempt": job.attempt} if job.attempt > 1 else {})}

    def note_firing(self, job: Job, installation: str) -> None:
        """Keep the trigger's latest scheduled time that started a job here."""
        if job.scheduled_for is None or job.manual:
            return
        path, firing = self._firing(job, installation)
        with (
            logged(self.workdir, f"note the firing of job {job.id}", OSError),
            open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file,
        ):
            file.write(json.dumps({"firing": firing, "created_at": job.created_at, "job": job.id}) + "\n")

    def twin_of(self, job: Job, installation: str) -> int | None:
        """Return a job that started here for this job's scheduled time, but from another firing of it."""
        if job.scheduled_for is None or job.manual:
            return None
        path, firing = self._firing(job, installation)
        with suppress(FileNotFoundError, ValueError), open(path, "rb") as file:  # It is not synced.
            noted = json.loads(file.readline())
            if noted["firing"] == firing and noted["created_at"] != job.created_at:
                return int(noted["job"])
        return None

    def completed(self, ending: Ending, known: Journal, secrets: "Secrets | None" = None) -> Ending:
        """Add to an ending what goes with it: the output, the end of the log, and what the database may lack."""
        from rpatrig.runner.posix import job_output
        from rpatrig.system.secrets import Secrets

        output = remark = None
        if known.output and known.owner is not None:
            output, remark = job_output.read_output(known.output, known.owner)
        if output and not secrets and _changed_since(known.env_files, known.started_at):
            output, remark = None, "its output was not kept: its environment file has changed, so it cannot be masked"
        secrets = secrets or Secrets.in_files(known.env_files)
        reason = "; ".join(filter(None, (ending.reason, remark and secrets.mask(remark))))
        return ending._replace(
            reason=job_output.storable(reason) or None,
            output=secrets.mask_json(output) or known.recorded_output,
            log_tail=secrets.mask(job_output.read_tail(self.log)) or None,
            seconds_ago=max(0.0, time.time() - (known.ended_at or time.time())),
            unrecorded=tuple((known.unrecorded or {}).items()),
            suspending=known.suspending and not known.each_item,
            resume_at=known.resume_at,
        )

    def remove(self, known: Journal, output: str | None = None) -> None:
        """Tidy up after a run whose end is on record."""
        if known.scratch:
            import shutil

            shutil.rmtree(known.scratch, ignore_errors=True)
        with logged(self.workdir, f"tidy up {self.journal}", OSError):
            for path in (self.output, upstream_path(self.output), *self.log_pipes, self.pipe):
                with suppress(FileNotFoundError):
                    os.unlink(path)
            with suppress(FileNotFoundError):
                if known.installation and known.may_have_started:
                    os.replace(self.journal, self._ended)
                    if output:
                        journal.append(self._ended, Journal(recorded_output=output), sync=False)
            with suppress(FileNotFoundError):
                os.unlink(self.journal)
