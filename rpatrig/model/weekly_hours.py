"""Hours that come round each week, as --window and --blackout give them: `mon-fri 08:00-18:00`."""

import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from rpatrig.model.calendars import FULL_WEEKDAYS, WEEKDAYS
from rpatrig.model.errors import InvalidError
from rpatrig.model.wording import quoted

SEPARATOR = "; "  # between the stretches of one stored value
CLOCK = r"\s*([01]?[0-9]|2[0-3]|24(?=:00)):([0-5][0-9])\s*"
_DAY = 24 * 60
WEEK = 7 * _DAY
_HINT = 'Write them like 08:00-18:00, "mon-fri 08:00-18:00" or "sat,sun".'


class Stretch(NamedTuple):
    start: int  # in minutes from Monday's midnight
    length: int


def _day(word: str, written: str) -> int:
    for number, name in enumerate(FULL_WEEKDAYS):
        if len(word) >= 3 and name.startswith(word):
            return number
    raise InvalidError(f"{quoted(written)} is not a window of hours: {quoted(word)} is no weekday.", _HINT)


def _split(text: str) -> tuple[list[tuple[int, int]], int, int]:
    """Return the ranges of weekdays, and the minutes of the day at which the hours open and close."""
    match = re.fullmatch(rf"([a-z,\s–-]*?)(?:{CLOCK}[-–]{CLOCK})?", text.strip().lower()[:200])
    if not match or not text.strip():
        raise InvalidError(f"{quoted(text)} is not a window of hours.", _HINT)
    opens, closes = ((int(match[at] or 0) % 24) * 60 + int(match[at + 1] or 0) for at in (2, 4))
    ranges = [part.split("-", 1) for part in re.findall(r"[^,\s]+", re.sub(r"\s*[-–]\s*", "-", match[1]))]
    if opens == closes and not (ranges and opens == 0):
        raise InvalidError(
            f"the window {quoted(text)} opens when it closes.", "For whole days, name only the weekdays."
        )
    return [(_day(ends[0], text), _day(ends[-1], text)) for ends in ranges], opens, closes


def canonical(text: str) -> str:
    """Return the one spelling of a stretch of hours, or refuse it."""
    ranges, opens, closes = _split(text)
    days = ",".join("-".join(WEEKDAYS[day] for day in dict.fromkeys(ends)) for ends in ranges)
    hours = "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in (opens, closes)) if opens != closes else ""
    return f"{days} {hours}".strip()


@lru_cache(maxsize=256)
def stretches(hours: str) -> list[Stretch]:
    """Return each stretch in a week. One that crosses midnight belongs to the day on which it starts."""
    found = []
    for text in hours.split(SEPARATOR):
        ranges, opens, closes = _split(text)
        days = {(first + step) % 7 for first, last in ranges or [(0, 6)] for step in range((last - first) % 7 + 1)}
        found += [Stretch(day * _DAY + opens, (closes - opens) % _DAY or _DAY) for day in sorted(days)]
    return found


def minute_of_week(local: datetime) -> int:
    return local.weekday() * _DAY + local.hour * 60 + local.minute


def cover(hours: str, minute: int) -> bool:
    return any((minute - start) % WEEK < length for start, length in stretches(hours))


@lru_cache(maxsize=256)
def changes(hours: str) -> list[int]:
    """Return the minutes of the week at which the hours begin or end. There are none if they fill it."""
    ends = {minute % WEEK for start, length in stretches(hours) for minute in (start, start + length)}
    return sorted(minute for minute in ends if cover(hours, minute) != cover(hours, minute - 1))
