"""An item on its way into a queue, and the checks that every route applies to it."""

from typing import NamedTuple

from rpatrig.model import limits
from rpatrig.model.errors import InvalidError
from rpatrig.model.states import Failure, ItemState
from rpatrig.model.wording import quoted

# Stored as numbers so that claims sort by them.
HIGH, NORMAL, LOW = 0, 1, 2
PRIORITIES = ("high", "normal", "low")

# Line (or position), data as JSON text, reference, priority, deadline, postponement.
# A plain tuple, because a bulk add builds millions of them.
NewItem = tuple[int, str, str | None, int, float | None, float | None]


def parse_priority(text: str) -> int:
    if (word := text.strip().lower()) not in PRIORITIES:
        raise InvalidError(f"{quoted(text)} is not a priority.", "Use high, normal or low.")
    return PRIORITIES.index(word)


def checked_reference(text: str) -> str | None:
    """Return a reference without the spaces around it, or None if nothing is left."""
    text = text.strip()
    if len(text) > limits.REFERENCE_LENGTH:
        raise InvalidError(
            f"the reference {quoted(text, 30)} is over the limit of {limits.REFERENCE_LENGTH} characters."
        )
    if not text.isprintable() and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
        raise InvalidError(f"the reference {text!a} holds a character that is not text.")
    return text or None


class Outcome(NamedTuple):
    """What a worker made of an item."""

    failure: Failure | None = None  # None is success
    reason: str | None = None
    output: str | None = None


class Item(NamedTuple):
    id: int
    queue: str
    state: ItemState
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
    failure: Failure | None
    reason: str | None
    output: str | None
    trigger: str | None = None  # the job's, which the item outlasts

    @property
    def claim(self) -> str:
        """Names this attempt, so that a worker that was given up on cannot finish a later one."""
        return f"{self.id}.{self.attempts}"


class Attempt(NamedTuple):
    number: int
    job_id: int | None
    claimed_at: float | None
    ended_at: float | None
    state: ItemState
    failure: Failure | None
    reason: str | None
    trigger: str | None = None
