"""What happens at run time: jobs, items and events. Each record is one row, column for column."""

from typing import NamedTuple

from rpatrig.model import limits
from rpatrig.model.records import Account, Process, Target

WAITING_STATES = ("pending", "resumed")
ACTIVE_STATES = ("running", "stopping", "terminating")  # these hold a runtime
FINAL_STATES = ("successful", "faulted", "stopped")
UNFINISHED_STATES = (*WAITING_STATES, *ACTIVE_STATES, "suspended")
JOB_STATES = (*UNFINISHED_STATES, *FINAL_STATES)

ITEM_STATES = ("new", "in-progress", "successful", "failed", "abandoned")
LEVELS = ("info", "warning", "error")
EVENT_KINDS = (
    *("fired", "skipped", "overlap", "missed", "holiday", "moved", "disabled"),
    *("scaled", "at-capacity", "covered", "too-few", "empty", "window", "backoff"),
    *("job-started", "job-successful", "job-faulted", "job-stopped"),
    *("job-suspended", "job-resumed", "job-requeued", "job-overdue"),
    *("item-failed", "item-abandoned", "item-retried", "item-overdue", "item-superseded", "duplicates"),
    *("paused", "unpaused", "host", "clock", "calendar", "alert-command", "database", "audit"),
)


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
    state: str = "pending"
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
    overdue: bool = False
    operator_stopped: bool = False
    suspending: bool = False
    resume_at: float | None = None
    resumed_by: str | None = None  # None when its time resumed it
    # On its queue: none, idle (a claim came back empty), failed, progress, or tripped (too many failed in a row).
    headway: str = "none"
    failures_in_a_row: int = 0  # those that it reported with `item fail`

    @property
    def target(self) -> Target:
        return Target(self.target_account, self.target_machine, self.target_host)


class Launch(NamedTuple):
    """All that is needed to run a job without asking the database again."""

    job: Job
    process: Process
    account: Account
    timezone: str  # its trigger's


class Outcome(NamedTuple):
    """What a worker made of an item."""

    failure: str | None = None  # business, application, or interrupted (it may have been done); None is success
    reason: str | None = None
    output: str | None = None


class Ending(NamedTuple):
    """How one run of a job's command ended."""

    # exited, unlaunchable, starved (no process or descriptor was free), tripped (too many items failed) or lost
    how: str = "exited"
    exit_code: int | None = None
    reason: str | None = None
    stopped: bool = False  # it had been told to stop, or was killed
    output: str | None = None
    log_tail: str | None = None
    seconds_ago: float = 0.0
    killed: bool = False
    by_operator: bool = False  # a person's request reached it, which the database may not have heard of
    unrecorded: tuple[tuple[str, Outcome], ...] = ()  # claims whose results the database could not take


class Item(NamedTuple):
    id: int
    queue: str
    state: str
    data: str
    reference: str | None
    priority: int
    deadline: float | None
    postpone: float | None
    added_at: float
    attempts: int
    retries_used: int
    # The latest attempt. Earlier ones are in the attempts table.
    job_id: int | None
    claimed_at: float | None
    ended_at: float | None
    failure: str | None  # business or application
    reason: str | None
    output: str | None

    @property
    def claim(self) -> str:
        """Names this attempt, so that a worker that was given up on cannot finish a later one."""
        return f"{self.id}.{self.attempts}"


class Attempt(NamedTuple):
    number: int
    job_id: int | None
    claimed_at: float | None
    ended_at: float | None
    state: str
    failure: str | None
    reason: str | None


class Event(NamedTuple):
    id: int
    at: float  # the latest time that it happened
    first_at: float
    times: int
    level: str
    kind: str
    message: str
    detail: str | None  # a decision's arithmetic, or the end of a log
    trigger: str | None
    job_id: int | None
    span_from: float | None  # with `span_to`, the scheduled times that it accounts for
    span_to: float | None
    changed: str | None  # the options that an audit entry set
    delivery_tries: int
