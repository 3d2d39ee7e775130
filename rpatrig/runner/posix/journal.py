"""A run's journal: what its supervisor writes down, durably, for a pass that may have to take over.

The file has a JSON object on each line, with some of the fields of `Journal`. Later lines add to earlier ones.

    empty         the command was never started
    a mark        (`session`) it may have been started, and is never started again
    an end        it ended, and this is how
    no journal    nothing is known, as after restoring a backup: unless it is found alive, the job is lost
"""

import fcntl
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from rpatrig.model.items import Outcome
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import EndKind, Failure

_FORMAT_1_END = ("how", "exit_code", "reason", "stopped")  # Format 1 wrote an end as a list, in this order.


class Journal(NamedTuple):
    # The mark.
    session: int | None = None  # the supervisor's process id
    boot: str = ""
    pid_namespace: str | None = None
    installation: str | None = None  # with `created_at`, it tells this job from one that has its id in a copy
    created_at: float | None = None
    run: int = 0
    account: str | None = None
    started: float | None = None  # by the monotonic clock
    started_at: float | None = None
    each_item: bool = False
    item_timeout: float | None = None
    env_files: Sequence[str] = ()
    max_log: int | None = None
    output: str | None = None  # the path of the job's output, and the user who may write it
    owner: int | None = None
    scratch: str | None = None  # a directory to remove afterwards
    # What happened while it ran.
    told_to_stop: bool = False
    killed: str | None = None  # why a pass killed it, its supervisor having died
    by_operator: bool = False
    suspending: bool = False
    resume_at: float | None = None
    unrecorded: dict[str, Outcome] | None = None  # by claim, the results that the database had not taken
    # The end.
    end: Ending | None = None
    ended_at: float | None = None
    recorded_output: str | None = None

    @property
    def may_have_started(self) -> bool:
        return self.session is not None and not (self.end and self.end.how == EndKind.STARVED)

    def is_of(self, job: Job, installation: str) -> bool:
        return (self.installation, self.created_at) == (installation, job.created_at)

    def plus(self, entry: "Journal") -> "Journal":
        return self._replace(**_given(entry))


MISSING = Journal()


def _given(record: Journal | Ending) -> dict[str, Any]:
    return {name: value for name, value in record._asdict().items() if value != record._field_defaults[name]}


def append(path: str, entry: Journal, *, sync: bool = True) -> None:
    """Add a line to a journal that exists."""
    fields = _given(entry)
    if entry.end:
        fields["end"] = _given(entry.end)
    if entry.unrecorded:
        fields["unrecorded"] = {claim: outcome._asdict() for claim, outcome in entry.unrecorded.items()}
    # A buffered file, since `os.write` may write a part and raise nothing.
    with open(os.open(path, os.O_WRONLY | os.O_APPEND), "wb") as file:
        file.write(f"\n{json.dumps(fields)}".encode())
        file.flush()
        if sync:
            os.fsync(file)
        if sync and sys.platform == "darwin":  # Its fsync leaves the data in the drive's cache.
            with suppress(OSError):  # Not every file system has this.
                fcntl.fcntl(file, fcntl.F_FULLFSYNC)


def read(path: str) -> Journal | None:
    """Return all that a journal says: None if it is empty, and `MISSING` if there is none."""
    try:
        with open(path, "rb") as file:
            lines = file.read().strip().splitlines()
    except FileNotFoundError:
        return MISSING
    fields: dict[str, Any] = {}
    for line in lines:
        with suppress(ValueError, TypeError):  # A line that a crash cut short.
            fields |= json.loads(line)
    if (end := fields.get("end")) is not None:
        end = dict(zip(_FORMAT_1_END, end, strict=False)) if isinstance(end, list) else end
        fields["end"] = Ending(**end | {"how": EndKind(end.get("how", EndKind.EXITED))})
    if waiting := fields.get("unrecorded"):
        fields["unrecorded"] = {
            claim: Outcome(**each | {"failure": each["failure"] and Failure(each["failure"])})
            for claim, each in waiting.items()
        }
    return Journal(**{name: fields[name] for name in Journal._fields if name in fields}) if lines else None
