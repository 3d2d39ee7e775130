"""The states of jobs and items, and which may follow which. The values are stored, and printed in JSON."""

from enum import IntEnum, StrEnum
from typing import TypeVar

S = TypeVar("S", bound=StrEnum)


class JobState(StrEnum):
    PENDING = "pending"
    RESUMED = "resumed"  # was suspended, and waits for a runtime again
    RUNNING = "running"
    STOPPING = "stopping"
    TERMINATING = "terminating"  # being killed
    SUSPENDED = "suspended"
    SUCCESSFUL = "successful"
    FAULTED = "faulted"
    STOPPED = "stopped"


WAITING_STATES = (JobState.PENDING, JobState.RESUMED)
ACTIVE_STATES = (JobState.RUNNING, JobState.STOPPING, JobState.TERMINATING)  # these hold a runtime
FINAL_STATES = (JobState.SUCCESSFUL, JobState.FAULTED, JobState.STOPPED)
UNFINISHED_STATES = (*WAITING_STATES, *ACTIVE_STATES, JobState.SUSPENDED)

_UNSTARTED = (JobState.RUNNING, JobState.FAULTED, JobState.STOPPED)
JOB_TRANSITIONS: dict[JobState, tuple[JobState, ...]] = {
    # A waiting job is suspended only to ask for an approval.
    JobState.PENDING: (*_UNSTARTED, JobState.SUSPENDED),
    JobState.RESUMED: (*_UNSTARTED, JobState.SUSPENDED),
    # It goes back to waiting only if its command was never started.
    JobState.RUNNING: (JobState.STOPPING, JobState.TERMINATING, JobState.SUSPENDED, *FINAL_STATES, *WAITING_STATES),
    JobState.STOPPING: (JobState.STOPPING, JobState.TERMINATING, *FINAL_STATES),
    JobState.TERMINATING: (JobState.TERMINATING, JobState.STOPPED, JobState.FAULTED),
    # It goes straight to running only if the database has lost its resumption.
    JobState.SUSPENDED: (*WAITING_STATES, *_UNSTARTED),
    **dict.fromkeys(FINAL_STATES, ()),
}


class Result(StrEnum):
    """How a job went. It is the job's final state, except that a timer's stop is told from a person's."""

    SUCCESSFUL = "successful"
    FAULTED = "faulted"
    TIMED_OUT = "timed-out"
    STOPPED = "stopped"

    @property
    def state(self) -> JobState:
        return JobState.STOPPED if self == Result.TIMED_OUT else JobState(self)

    @property
    def is_fault(self) -> bool:
        return self in (Result.FAULTED, Result.TIMED_OUT)


class AlertOn(StrEnum):
    """What makes an alert of a command that ran to its end."""

    FAILURE = "failure"
    OUTPUT = "output"
    NEVER = "never"


class ItemState(StrEnum):
    NEW = "new"
    IN_PROGRESS = "in-progress"
    SUCCESSFUL = "successful"
    FAILED = "failed"
    ABANDONED = "abandoned"  # nobody knows whether it was done
    REMOVED = "removed"  # deleted; the row only keeps its unique reference taken
    POSTPONED = "postponed"  # only ever an attempt's: the item itself is new again


# Those in which users see an item.
ITEM_STATES = (ItemState.NEW, ItemState.IN_PROGRESS, ItemState.SUCCESSFUL, ItemState.FAILED, ItemState.ABANDONED)

_RESULTS = (ItemState.SUCCESSFUL, ItemState.FAILED, ItemState.ABANDONED)
ITEM_TRANSITIONS: dict[ItemState, tuple[ItemState, ...]] = {
    ItemState.NEW: (ItemState.IN_PROGRESS, ItemState.REMOVED),
    ItemState.IN_PROGRESS: (*_RESULTS, ItemState.NEW),
    ItemState.SUCCESSFUL: (ItemState.REMOVED,),
    ItemState.FAILED: (ItemState.NEW, ItemState.REMOVED),
    # Its worker may still report, or an operator may say how it went.
    ItemState.ABANDONED: (*_RESULTS, ItemState.NEW, ItemState.REMOVED),
    ItemState.REMOVED: (),
}


def check_transition(what: str, transitions: dict[S, tuple[S, ...]], before: S, after: S) -> None:
    """Raise if one state may not follow the other. That is a fault of rpatrig's, and never of a user's."""
    if after not in transitions[before]:
        raise ValueError(f"{what} cannot go from {before} to {after}")


def item_states_before(after: ItemState) -> tuple[ItemState, ...]:
    return tuple(state for state, following in ITEM_TRANSITIONS.items() if after in following)


class Failure(StrEnum):
    """Why an attempt at an item did not succeed."""

    BUSINESS = "business"  # the item itself is wrong, so it is never retried
    APPLICATION = "application"
    INTERRUPTED = "interrupted"  # it may have been done, so the item is abandoned


class Progress(StrEnum):
    """How a job has got on with its queue. When the job ends, this decides whether its trigger backs off."""

    NONE = "none"
    FOUND_NOTHING = "idle"
    ONLY_FAILURES = "failed"
    SOME = "progress"
    FAILURE_LIMIT = "tripped"


class EndKind(StrEnum):
    """How one run of a job came to its end."""

    EXITED = "exited"
    UNLAUNCHABLE = "unlaunchable"
    STARVED = "starved"  # no process or descriptor was free, so the job waits again
    FAILURE_LIMIT = "tripped"  # too many of its items failed in a row
    NOTHING_DONE = "nothing-done"  # under --each-item, items failed and none was done
    LOST = "lost"
    GIVEN_UP = "given-up"  # an operator declared it lost, and it may still be alive
    CANCELLED = "cancelled"  # it was stopped while it held no runtime


class TriggerKind(StrEnum):
    TIME = "time"
    QUEUE = "queue"
    STEP = "step"  # it has no schedule, and follows other triggers
    MANUAL = "manual"


class StepState(StrEnum):
    """How far one trigger has got in one run."""

    WAITING = "waiting"
    BLOCKED = "blocked"
    NOT_NEEDED = "not-needed"
    STARTED = "started"  # it has an unfinished job
    SUCCESSFUL = "successful"
    FAILED = "failed"
    STOPPED = "stopped"  # by a person
    MISSED = "missed"  # its time had no job
    WAIVED = "waived"


# A step goes between these as its upstreams do, and may still get its jobs.
UNFIRED_STATES = (StepState.WAITING, StepState.BLOCKED, StepState.NOT_NEEDED)


class Condition(StrEnum):
    """What a trigger waits for in an upstream."""

    SUCCESS = "success"
    FAILURE = "failure"
    QUEUE = "queue"  # a queue is worked off


class Standing(IntEnum):
    """Where one condition of a step stands. The lowest decides the step's state."""

    MOOT = 0
    BARRED = 1
    OPEN = 2
    MET = 3


class Approval(StrEnum):
    NEEDED = "needed"
    GIVEN = "given"
    OUTDATED = "outdated"  # its command was edited after it had started, so a further try needs a new one


class DisabledBy(StrEnum):
    OPERATOR = "operator"
    SETUP = "setup"  # it was added as disabled, or a file says so
    EXPIRY = "expiry"
    FAILURE = "failure"


class HostStatus(StrEnum):
    CONNECTED = "connected"
    DISCONNECTED = "disconnected"
    UNRESPONSIVE = "unresponsive"
