"""An incident: the alerts of one kind about one thing, from the first until it has recovered."""

from typing import NamedTuple

from rpatrig.model.definitions import Named, noun
from rpatrig.model.events import EventKind
from rpatrig.model.wording import quoted

# The kinds that end with a message, once their trigger, queue, host or calendar is well again.
RECOVERING = (
    *(EventKind.JOB_FAULTED, EventKind.JOB_TIMED_OUT, EventKind.JOB_OUTPUT, EventKind.JOB_OVERDUE, EventKind.LATE),
    *(EventKind.ITEM_FAILED, EventKind.ITEM_ABANDONED, EventKind.ITEM_OVERDUE, EventKind.ITEM_LATE),
    *(EventKind.BACKOFF, EventKind.BLOCKED, EventKind.APPROVAL_TIMED_OUT, EventKind.HOST, EventKind.CALENDAR),
)


class Topic(NamedTuple):
    """What an alert is about."""

    noun: str
    name: str

    def __str__(self) -> str:
        return f"{self.noun} {quoted(self.name)}"


class Incident(NamedTuple):
    noun: str
    name: str
    kind: EventKind
    trigger: str | None  # of a queue, the one that works on it
    opened_at: float
    last_at: float
    alerts: int = 0
    step: int = 0  # the messages that were sent since the last long silence
    quiet_until: float = 0.0
    held: int = 0  # the alerts that wait for `quiet_until`
    held_since: float | None = None
    held_event: int | None = None  # the latest of them
    relapses: int = 0  # how often in a row it came back soon after it had recovered
    recovered_at: float | None = None

    @property
    def topic(self) -> Topic:
        return Topic(self.noun, self.name)


def topic(record: Named) -> Topic:
    return Topic(noun(type(record)), record.name)
