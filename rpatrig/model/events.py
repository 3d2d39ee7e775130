"""Events: decisions, alerts and audit entries."""

from enum import StrEnum
from typing import NamedTuple


class Level(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"  # an alert


class EventKind(StrEnum):
    FIRED = "fired"
    SKIPPED = "skipped"
    OVERLAP = "overlap"
    MISSED = "missed"
    WAITING = "waiting"
    BLOCKED = "blocked"
    NOT_NEEDED = "not-needed"
    APPROVAL_NEEDED = "approval-needed"
    APPROVAL_TIMED_OUT = "approval-timed-out"
    LATE = "late"
    HOLIDAY = "holiday"
    MOVED = "moved"
    DISABLED = "disabled"
    SCALED = "scaled"
    AT_CAPACITY = "at-capacity"
    COVERED = "covered"
    TOO_FEW = "too-few"
    EMPTY = "empty"
    WINDOW = "window"
    BACKOFF = "backoff"
    JOB_STARTED = "job-started"
    JOB_SUCCESSFUL = "job-successful"
    JOB_FAULTED = "job-faulted"
    JOB_TIMED_OUT = "job-timed-out"
    JOB_OUTPUT = "job-output"
    JOB_STOPPED = "job-stopped"
    JOB_SUSPENDED = "job-suspended"
    JOB_RESUMED = "job-resumed"
    JOB_RETRIED = "job-retried"
    JOB_REQUEUED = "job-requeued"
    JOB_OVERDUE = "job-overdue"
    ITEM_FAILED = "item-failed"
    ITEM_ABANDONED = "item-abandoned"
    ITEM_RETRIED = "item-retried"
    ITEM_OVERDUE = "item-overdue"
    ITEM_LATE = "item-late"
    ITEM_SUPERSEDED = "item-superseded"
    DUPLICATES = "duplicates"
    PAUSED = "paused"
    UNPAUSED = "unpaused"
    HOST = "host"
    CLOCK = "clock"
    CALENDAR = "calendar"
    ALERT_COMMAND = "alert-command"
    ALERT_TEST = "alert-test"
    RECOVERED = "recovered"
    DATABASE = "database"
    AUDIT = "audit"


class Event(NamedTuple):
    id: int
    at: float  # the latest time that it happened
    first_at: float
    times: int
    level: Level
    kind: EventKind
    message: str
    detail: str | None  # a decision's arithmetic, or the end of a log
    trigger: str | None
    job_id: int | None
    span_from: float | None  # with `span_to`, the scheduled times that it accounts for
    span_to: float | None
    changed: str | None  # the options that an audit entry set
    delivery_tries: int
    computer: str | None = None  # on which an alert was raised
    merged: int | None = None  # how many alerts it stood for when it was sent, if that was several
    merged_since: float | None = None
    merged_kinds: str | None = None  # such as "4 item-failed, 1 job-faulted"
    delivery_failure: str | None = None
