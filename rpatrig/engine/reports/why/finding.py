"""One answer to "why?"."""

import shlex
from typing import NamedTuple

from rpatrig.engine.triggers.schedules import make_up_command
from rpatrig.model.definitions import Trigger
from rpatrig.store.history import SomeJobs


class Finding(NamedTuple):
    kind: str  # an event's kind, or a verdict that no event has, such as will-fire
    message: str
    at: float | None = None  # the scheduled time or the evaluation that it is about
    working: tuple[str, ...] = ()  # the arithmetic, a step to each
    hint: str = ""
    jobs: SomeJobs = SomeJobs()

    def without_jobs(self) -> "Finding":
        return self._replace(jobs=SomeJobs())


def command(verb: str, trigger: Trigger, *options: str) -> str:
    """Write the `rpatrig trigger` command for a hint, quoted for a shell."""
    return shlex.join(["rpatrig", "trigger", verb, trigger.name, *options])


def make_up_hint(trigger: Trigger, at: float, *options: str) -> str:
    return f"To run it: {make_up_command(trigger, at, *options)}"
