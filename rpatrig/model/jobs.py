"""Jobs, and how their runs begin and end."""

from typing import NamedTuple

from rpatrig.model import limits
from rpatrig.model.definitions import Account, Process, Target
from rpatrig.model.items import Outcome
from rpatrig.model.states import FINAL_STATES, AlertOn, EndKind, JobState, Progress, Result


class Job(NamedTuple):
    id: int
    process: str
    trigger: str
    queue: str | None
    folder: str
    priority: int
    inputs: str
    target_account: str
    target_machine: str
    target_host: str
    manual: bool  # an operator asked for it, so its trigger's window and calendar do not hold it
    scheduled_for: float | None
    created_at: float
    stop_after: float | None
    kill_after: float | None
    alert_pending: float
    alert_running: float | None
    due_at: float | None  # when it is overdue or, if it is suspended, resumes
    max_log: int = limits.LOG_BYTES
    max_running: int | None = None  # it waits while this many of its trigger's jobs run on its target
    alert_on: AlertOn = AlertOn.FAILURE
    ok_exit: str = "0"
    state: JobState = JobState.PENDING
    runs: int = 0
    account: str | None = None
    machine: str | None = None
    host: str | None = None
    started_at: float | None = None
    ended_at: float | None = None
    exit_code: int | None = None
    reason: str | None = None
    output: str | None = None
    log_tail: str | None = None
    timed_out: bool = False
    run_started_at: float | None = None  # set while it holds a runtime; its timers count from here
    seconds_run: float | None = None  # in the runs that have ended
    hung_after: float | None = None  # `alert_running`, or the default that this run was given
    overdue: bool = False
    overdue_seen: bool = False
    operator_stopped: bool = False
    suspending: bool = False
    resume_at: float | None = None
    resumed_by: str | None = None  # None when its time resumed it
    headway: Progress = Progress.NONE
    failures_in_a_row: int = 0  # those that it reported with `item fail`

    @property
    def target(self) -> Target:
        return Target(self.target_account, self.target_machine, self.target_host)

    @property
    def result(self) -> Result | None:
        if self.state not in FINAL_STATES:
            return None
        return Result.TIMED_OUT if self.timed_out else Result(self.state)

    def duration(self, now: float) -> float | None:
        """Return the seconds for which it has run, without any suspension. None if it has not run."""
        if self.run_started_at is None:
            return self.seconds_run
        return (self.seconds_run or 0.0) + max(0.0, now - self.run_started_at)

    def accepts(self, exit_code: int | None) -> bool:
        """Return whether its command has succeeded when it exits with this status."""
        return str(exit_code) in self.ok_exit.split(",")


class Launch(NamedTuple):
    """All that is needed to run a job without asking the database again."""

    job: Job
    process: Process
    account: Account
    timezone: str  # its trigger's


class Ending(NamedTuple):
    """How one run of a job's command ended."""

    how: EndKind = EndKind.EXITED
    exit_code: int | None = None
    reason: str | None = None
    stopped: bool = False  # it had been told to stop, or was killed
    output: str | None = None
    log_tail: str | None = None
    seconds_ago: float = 0.0
    killed: bool = False
    by_operator: bool = False  # a person's request reached it, which the database may not have heard of
    suspending: bool = False  # it asked to be suspended, which the database may have lost
    resume_at: float | None = None
    unrecorded: tuple[tuple[str, Outcome], ...] = ()  # claims whose results the database could not take

    @property
    def last_lines(self) -> str | None:
        """The end of its log, as short as an alert shows it."""
        return "\n".join(self.log_tail[-2000:].splitlines()[-20:]) if self.log_tail else None
