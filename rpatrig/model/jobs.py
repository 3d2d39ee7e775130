"""Jobs, and how their runs begin and end."""

import json
from typing import NamedTuple

from rpatrig.model import limits
from rpatrig.model.definitions import Account, Process, Target
from rpatrig.model.items import Outcome
from rpatrig.model.states import (
    FINAL_STATES,
    AlertOn,
    Approval,
    Condition,
    EndKind,
    JobState,
    Progress,
    Result,
    Standing,
    StepState,
)

BUSINESS_FAILURE = 65  # EX_DATAERR: the exit status for work that is wrong in itself, and so is never retried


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
    step_id: int | None = None
    attempt: int = 1
    retry_of: int | None = None
    first_try: int | None = None  # the job in whose place it runs, as a retry or a rerun
    not_before: float | None = None  # the end of its retry delay or jitter
    locks: str = "[]"
    approval: Approval | None = None
    approved_by: str | None = None
    state: JobState = JobState.PENDING
    superseded: bool = False  # another job's result counts in its place
    blackout_until: float | None = None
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
    def lock_names(self) -> list[str]:
        return [] if self.locks == "[]" else json.loads(self.locks)

    @property
    def awaits_approval(self) -> bool:
        return self.approval == Approval.NEEDED and self.state == JobState.SUSPENDED

    @property
    def is_waiting_retry(self) -> bool:
        return self.retry_of is not None and self.started_at is None and self.ended_at is None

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


class Step(NamedTuple):
    """One trigger's part in one run. Every firing of a trigger that follows no queue has one, in a chain or not."""

    id: int
    trigger: str
    run: int | None  # the id of the run's first step; None in that one
    root: str
    scheduled_for: float | None
    created_at: float
    state: StepState = StepState.WAITING
    reason: str | None = None
    inputs: str = "{}"  # the overrides that the run was started with
    output: str | None = None
    succeeded_at: float | None = None  # the first time
    rounds: int = 0  # how often it was given its jobs
    by_hand: bool = False
    alone: bool = False  # its result releases no step of its run
    awaits_queue: bool = False  # all else that it waits for has happened
    backfilled: bool = False
    follows: int | None = None  # the backfilled run that must be over first

    @property
    def run_id(self) -> int:
        return self.run or self.id


class Wait(NamedTuple):
    """One condition of a step, as it stood when the run began."""

    step: int
    upstream: str
    condition: Condition
    upstream_step: int | None  # None if the upstream has no part in the run, or has had no run
    standing: Standing


class Launch(NamedTuple):
    """All that is needed to run a job without asking the database again."""

    job: Job
    process: Process
    account: Account
    timezone: str  # its trigger's or, of a step, its root's
    upstream: str | None = None  # the outputs of what it has waited for, as JSON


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
