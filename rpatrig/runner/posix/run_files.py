"""The files through which a pass learns the truth about one run of a job, whoever was killed and when.

The pipe is held open from before the commit that says "running" until the end is recorded. While it is
held, the run is looked after. Once it is not, the journal tells what happened:

    empty         the command was never started
    a mark        it may have been started, and is never started again
    an end        it ended, and this is how
    no journal    nothing is known, as after restoring a backup: unless it is found alive, the job is lost

Once the end is recorded, the journal moves to `ended/`, for a database that later turns out to have lost it.
"""

import fcntl
import json
import os
import re
import stat
import sys
import time
import zlib
from contextlib import suppress
from typing import Any, NamedTuple

from rpatrig.model import json_text, limits
from rpatrig.model.errors import RpatrigError
from rpatrig.model.items import Outcome
from rpatrig.model.jobs import Ending, Job
from rpatrig.runner.job_log import TAIL_BYTES
from rpatrig.system import fifo
from rpatrig.system.secrets import Secrets

# What can be asked of a supervisor through the pipe.
STOP, KILL, SHUT_DOWN = b"s", b"k", b"t"
Facts = dict[str, Any]
_FORMAT_1_END = ("how", "exit_code", "reason", "stopped")  # It was a list, in this order.


class Run(NamedTuple):
    id: int  # the job's
    runs: int


def runs_with_files(workdir: str) -> set[Run]:
    try:
        names = os.listdir(f"{workdir}/run")
    except FileNotFoundError:
        names = []
    matches = (re.match(r"([0-9]{1,18})\.([0-9]{1,18})\.", name) for name in names)
    return {Run(int(match[1]), int(match[2])) for match in matches if match}


def storable(text: str) -> str:
    """Text that both databases take. An ending that one refused would fail every later pass."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def log_path(workdir: str, job_id: int) -> str:
    return f"{workdir}/logs/{job_id}.log"


def files_kept_for(workdir: str, job_id: int) -> list[str]:
    """The files that outlast a job's runs, until it is pruned."""
    return [log_path(workdir, job_id), f"{log_path(workdir, job_id)}.earlier", f"{workdir}/ended/{job_id}.journal"]


def identity(job: Job, token: str) -> list[object]:
    """What tells a job from one that has its id in another copy of the database."""
    return [token, job.created_at]


def ending_in(facts: Facts) -> Ending | None:
    if (end := facts.get("end")) is None:
        return None
    return Ending(**(dict(zip(_FORMAT_1_END, end, strict=False)) if isinstance(end, list) else end))


def read_tail(path: str) -> str:
    """The end of a log, fit to be stored."""
    try:
        with open(path, "rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
            return storable(log.read(TAIL_BYTES).decode(errors="replace"))
    except OSError:
        return ""


def read_output(path: str, owner: int) -> tuple[str | None, str | None]:
    """What a command wrote to RPATRIG_OUTPUT, as JSON, and a remark if that took more than reading it."""
    try:
        # A job under another user must not be able to point us at a file that only we can read.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return None, None
    except OSError as error:
        return None, f"its output could not be read: {error.strerror}"
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode) or owner not in (status.st_uid, os.geteuid()):
        os.close(descriptor)
        return None, "its output is not a file of its own"
    with open(descriptor, "rb") as file:
        content = file.read(limits.ITEM_BYTES + 1)
    if len(content) > limits.ITEM_BYTES:
        return None, "its output was not kept: it is over the limit of 1 MB"
    if not (text := content.decode("utf-8-sig", errors="replace").strip()):
        return None, None
    try:
        json_text.parse(text, "its output", 3 * limits.ITEM_BYTES)
    except RpatrigError as error:
        return json.dumps(text, ensure_ascii=False), f"{storable(error.message)} It was kept as text"
    return text, None


def _read_journal(path: str) -> Facts | None:
    try:
        with open(path, "rb") as journal:
            lines = journal.read().strip().splitlines()
    except FileNotFoundError:
        return {}
    facts: Facts = {}
    for line in lines:
        with suppress(ValueError, TypeError):  # A line that a crash cut short.
            facts |= json.loads(line)
    return facts if lines else None


class RunFiles:
    def __init__(self, workdir: str, job: Job | Run) -> None:
        self.workdir = workdir
        stem = f"{workdir}/run/{job.id}.{job.runs}"
        self.pipe = f"{stem}.pipe"
        self.journal = f"{stem}.journal"
        self.output = f"{stem}.output"
        self.log_pipe = f"{stem}.log-pipe"
        self.log, _, self._ended = files_kept_for(workdir, job.id)

    def make_directories(self) -> None:
        for directory in ("", "logs", "run", "ended", "fired"):
            os.makedirs(f"{self.workdir}/{directory}", 0o700, exist_ok=True)

    def reserve(self) -> int:
        """Start an empty journal, and return the pipe's descriptor."""
        if not all(os.path.isdir(f"{self.workdir}/{directory}") for directory in ("logs", "run", "ended", "fired")):
            self.make_directories()
        # The line break takes a block of the disk. On a full one the pass then fails and the job stays pending,
        # and on one that fills up later the mark and the end have their room.
        with open(os.open(self.journal, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as journal:
            journal.write(b"\n")
        return fifo.open_pipe(self.pipe)

    def restore(self, facts: Facts) -> int | None:
        """Make again what was removed under a live run. Returns the pipe's descriptor if that is new."""
        self.make_directories()
        pipe = None if os.path.exists(self.pipe) else fifo.open_pipe(self.pipe)
        with suppress(FileExistsError):
            os.close(os.open(self.journal, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
            self.note(**facts)
        return pipe

    def note(self, **facts: Any) -> None:
        """Add to the journal, durably."""
        # A buffered file, since `os.write` may write a part and raise nothing.
        with open(os.open(self.journal, os.O_WRONLY | os.O_APPEND), "wb") as journal:
            journal.write(f"\n{json.dumps(facts)}".encode())
            journal.flush()
            os.fsync(journal)
            if sys.platform == "darwin":  # Its fsync leaves the data in the drive's cache.
                with suppress(OSError):
                    fcntl.fcntl(journal, fcntl.F_FULLFSYNC)

    def facts(self) -> Facts | None:
        """All that the journal says; None if it is empty, and nothing if there is none."""
        return _read_journal(self.journal)

    def ended_facts(self, job: Job, token: str) -> Facts:
        """The journal of the job's latest run that was recorded here, if there is one."""
        facts = _read_journal(self._ended) or {}
        return facts if facts.get("job") == identity(job, token) else {}

    def _firing_path(self, job: Job) -> str:
        return f"{self.workdir}/fired/{zlib.crc32(job.trigger.encode()):08x}"

    def note_firing(self, job: Job, token: str) -> None:
        """Keep the trigger's latest scheduled time that started a job here."""
        if job.scheduled_for is not None and not job.manual:
            flags = os.O_WRONLY | os.O_CREAT
            with suppress(OSError), open(os.open(self._firing_path(job), flags, 0o600), "w") as file:
                file.write(json.dumps([[token, job.trigger, job.scheduled_for], job.created_at, job.id]) + "\n")

    def twin_of(self, job: Job, token: str) -> int | None:
        """A job that started here for this job's scheduled time, but from another firing of it."""
        if job.scheduled_for is not None and not job.manual:
            with suppress(OSError, ValueError), open(self._firing_path(job), "rb") as file:
                firing, created_at, job_id = json.loads(file.readline())
                if firing == [token, job.trigger, job.scheduled_for] and created_at != job.created_at:
                    return int(job_id)
        return None

    def completed(self, ending: Ending, facts: Facts, secrets: Secrets | None = None) -> Ending:
        """An ending with what goes with it: the output, the end of the log, and results that still wait."""
        secrets = secrets or Secrets.in_files(facts.get("env_files", ()))
        output = remark = None
        if facts.get("output"):
            output, remark = read_output(facts["output"], facts["owner"])
        return ending._replace(
            reason=storable("; ".join(filter(None, (ending.reason, remark and secrets.mask(remark))))) or None,
            output=secrets.mask_json(output),
            log_tail=secrets.mask(read_tail(self.log)) or None,
            seconds_ago=max(0.0, time.time() - facts.get("ended_at", time.time())),
            unrecorded=tuple((claim, Outcome(**outcome)) for claim, outcome in facts.get("unrecorded", {}).items()),
        )

    def remove(self, facts: Facts) -> None:
        """Tidy up after a run whose end is on record."""
        if facts.get("scratch"):
            import shutil

            shutil.rmtree(facts["scratch"], ignore_errors=True)
        for path in (self.output, self.log_pipe, self.pipe):
            with suppress(OSError):
                os.unlink(path)
        with suppress(OSError):
            if "job" in facts and may_have_started(facts):
                os.replace(self.journal, self._ended)
                return
        with suppress(OSError):
            os.unlink(self.journal)


def may_have_started(facts: Facts) -> bool:
    end = facts.get("end")
    return "session" in facts and not (isinstance(end, dict) and end.get("how") == "starved")
