"""What rpatrig finds when it looks at an installation: problems, and answers to "why?"."""

from typing import NamedTuple

from rpatrig.model.jobs import Job


class Problem(NamedTuple):
    """One reason for which `status --check` fails."""

    kind: str
    message: str
    hint: str
    trigger: str | None = None
    queue: str | None = None
    calendar: str | None = None


class SomeJobs(NamedTuple):
    total: int = 0
    first: tuple[Job, ...] = ()


class Finding(NamedTuple):
    kind: str  # an event's kind, or a verdict that no event has, such as will-fire
    message: str
    at: float | None = None  # the scheduled time or the evaluation that it is about
    working: tuple[str, ...] = ()  # the arithmetic, a step to each
    hint: str = ""
    jobs: SomeJobs = SomeJobs()

    def without_jobs(self) -> "Finding":
        return self._replace(jobs=SomeJobs())
