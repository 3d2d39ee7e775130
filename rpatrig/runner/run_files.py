"""The files through which a pass learns the truth about one run of a job, whoever was killed and when.

The pipe is held open from before the commit that says "running" until the end is recorded. While it is
held, the run is looked after. Once it is not, the journal tells what happened:

    empty         the command was never started
    a mark        it may have been started, and is never started again
    an end        it ended, and this is how
    no journal    nothing is known, as after restoring a backup: the job is lost
"""

import fcntl
import json
import os
import re
import stat
import sys
import time
from contextlib import suppress
from typing import Any, NamedTuple

from rpatrig.model import documents, limits
from rpatrig.model.activity import Ending, Job
from rpatrig.model.errors import RpatrigError
from rpatrig.runner import env_files
from rpatrig.store import doorbell

STOP, KILL = b"s", b"k"
_TAIL_BYTES = 16 * 1024


class Run(NamedTuple):
    id: int  # the job's
    runs: int


def runs_with_files(workdir: str) -> set[Run]:
    names = os.listdir(f"{workdir}/run") if os.path.isdir(f"{workdir}/run") else []
    matches = (re.match(r"([0-9]{1,18})\.([0-9]{1,18})\.", name) for name in names)
    return {Run(int(match[1]), int(match[2])) for match in matches if match}


def storable(text: str) -> str:
    """Text that both databases take. An ending that one refused would fail every later pass."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def log_path(workdir: str, job_id: int) -> str:
    return f"{workdir}/logs/{job_id}.log"


def read_tail(path: str, facts: dict[str, Any], start: int = 0) -> str:
    """The end of a log, fit to be stored."""
    try:
        with open(path, "rb") as log:
            log.seek(max(start, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
            tail = storable(log.read(_TAIL_BYTES).decode(errors="replace"))
    except OSError:
        return ""
    return env_files.without_secrets(tail, facts.get("env_files", ())) if tail else ""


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
        documents.parse(text, "its output", 3 * limits.ITEM_BYTES)
    except RpatrigError as error:
        return json.dumps(text, ensure_ascii=False), f"{storable(error.message)} It was kept as text"
    return text, None


class RunFiles:
    def __init__(self, workdir: str, job: Job | Run) -> None:
        self.workdir = workdir
        stem = f"{workdir}/run/{job.id}.{job.runs}"
        self.pipe = f"{stem}.pipe"
        self.journal = f"{stem}.journal"
        self.output = f"{stem}.output"
        self.log = log_path(workdir, job.id)

    def reserve(self) -> int:
        """Start an empty journal, and return the pipe's descriptor."""
        if not os.path.isdir(f"{self.workdir}/run"):
            for directory in ("", "logs", "run"):
                os.makedirs(f"{self.workdir}/{directory}", 0o700, exist_ok=True)
        # The line break takes a block of the disk. On a full one the pass then fails and the job stays pending,
        # and on one that fills up later the mark and the end have their room.
        with open(os.open(self.journal, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as journal:
            journal.write(b"\n")
        return doorbell.open_pipe(self.pipe)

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

    def facts(self) -> dict[str, Any] | None:
        """All that the journal says; None if it is empty."""
        try:
            with open(self.journal, "rb") as journal:
                lines = journal.read().strip().splitlines()
        except FileNotFoundError:
            return {}
        facts: dict[str, Any] = {}
        for line in lines:
            with suppress(ValueError):  # A line that a crash cut short.
                facts |= json.loads(line)
        return facts if lines else None

    def completed(self, ending: Ending, facts: dict[str, Any]) -> Ending:
        """An ending with the output and the end of the log that go with it."""
        output = remark = None
        if facts.get("output"):
            output, remark = read_output(facts["output"], facts["owner"])
        return ending._replace(
            reason=storable("; ".join(filter(None, (ending.reason, remark)))) or None,
            output=output,
            log_tail=read_tail(self.log, facts) or None,
            seconds_ago=max(0.0, time.time() - facts.get("ended_at", time.time())),
        )

    def remove(self, facts: dict[str, Any]) -> None:
        if facts.get("scratch"):
            import shutil

            shutil.rmtree(facts["scratch"], ignore_errors=True)
        for path in (self.output, self.pipe, self.journal):
            with suppress(OSError):
                os.unlink(path)
