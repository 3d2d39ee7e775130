"""How the engine reaches whatever runs jobs."""

from typing import Literal, NamedTuple, Protocol

from rpatrig.model.jobs import Ending, Job, Launch

RunStatus = Ending | Literal["alive", "unstarted"]


class Trace(NamedTuple):
    """What a computer's own files say of a job that the database shows as waiting. They outrank the database."""

    run: int  # the highest run number that is taken
    held: bool = False  # a process holds that run's pipe
    started: bool = False  # that run was this job's, and its command may have started
    account: str | None = None
    twin: int | None = None  # a job that ran for the same scheduled time, from a firing that the database has lost


class Launcher(Protocol):
    """How the engine reaches whatever runs jobs."""

    batch: int  # the most jobs that one transaction may reserve

    def inspect(self, job: Job) -> RunStatus:
        """Find out what has become of a job that holds a runtime here, and pass on any request to stop it."""

    def jobs_with_files(self) -> set[int]:
        """Return the ids of the jobs that have a run here that has not been tidied away."""

    def trace(self, job: Job) -> Trace: ...

    def reserve(self, launch: Launch) -> None:
        """Get ready to run a job, inside the transaction that marks it as running."""

    def discard_logs(self, job_ids: list[int]) -> None: ...

    def start_reserved(self) -> list[tuple[Job, Ending]]:
        """Start what was reserved, and forget what `inspect` found ended. Return what could not be started."""

    def release(self) -> None:
        """Let go of what was reserved, without starting it."""


class NoLauncher:
    """For a rehearsal: it sees nothing and starts nothing."""

    batch = 1_000_000

    def inspect(self, job: Job) -> RunStatus:
        return "alive"

    def jobs_with_files(self) -> set[int]:
        return set()

    def trace(self, job: Job) -> Trace:
        return Trace(job.runs)

    def start_reserved(self) -> list[tuple[Job, Ending]]:
        return []

    def reserve(self, launch: Launch) -> None: ...
    def discard_logs(self, job_ids: list[int]) -> None: ...
    def release(self) -> None: ...
