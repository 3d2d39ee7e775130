"""An item on its way into a queue, and the checks that every route applies to it."""

from rpatrig.model import limits
from rpatrig.model.errors import RpatrigError, quoted

# Stored as numbers so that claims sort by them.
HIGH, NORMAL, LOW = 0, 1, 2
PRIORITIES = ("high", "normal", "low")

# Line (or position), data as JSON text, reference, priority, deadline, postponement.
# A plain tuple, because a bulk add builds millions of them.
NewItem = tuple[int, str, str | None, int, float | None, float | None]


def parse_priority(text: str) -> int:
    if (word := text.strip().lower()) not in PRIORITIES:
        raise RpatrigError(f"{quoted(text)} is not a priority.", "Use high, normal or low.")
    return PRIORITIES.index(word)


def checked_reference(text: str) -> str | None:
    """A reference without the spaces around it, or None if nothing is left."""
    text = text.strip()
    if len(text) > limits.REFERENCE_LENGTH:
        raise RpatrigError(
            f"the reference {quoted(text, 30)} is over the limit of {limits.REFERENCE_LENGTH} characters."
        )
    if not text.isprintable() and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
        raise RpatrigError(f"the reference {text!a} holds a character that is not text.")
    return text or None
