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
    JOB_STOPPED = "job-stopped"
    JOB_SUSPENDED = "job-suspended"
    JOB_RESUMED = "job-resumed"
    JOB_REQUEUED = "job-requeued"
    JOB_OVERDUE = "job-overdue"
    ITEM_FAILED = "item-failed"
    ITEM_ABANDONED = "item-abandoned"
    ITEM_RETRIED = "item-retried"
    ITEM_OVERDUE = "item-overdue"
    ITEM_SUPERSEDED = "item-superseded"
    DUPLICATES = "duplicates"
    PAUSED = "paused"
    UNPAUSED = "unpaused"
    HOST = "host"
    CLOCK = "clock"
    CALENDAR = "calendar"
    ALERT_COMMAND = "alert-command"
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
