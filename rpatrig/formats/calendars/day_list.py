"""The days that an import gathers, within the limits and the user's filters."""

from collections.abc import Sequence
from datetime import date, timedelta

from rpatrig.formats.dates import YEARS
from rpatrig.model import limits
from rpatrig.model.calendars import ImportedDays, LeftOut
from rpatrig.model.errors import InvalidError
from rpatrig.model.wording import quoted

# Entries may overlap, so the limit on distinct days does not bound the work by itself.
_MOST_DAYS_VISITED = 10 * limits.CALENDAR_DAYS


class DayList:
    """The days off, working days and left-out entries of one import."""

    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        if not all(text.strip() for text in (*include, *exclude)):
            raise InvalidError("an empty --include or --exclude would match every name.", "Give part of a name.")
        self._include = include
        self._exclude = exclude
        self._days_off: dict[date, str] = {}
        self._working_days: dict[date, str] = {}
        self._left_out: dict[LeftOut, None] = {}  # a set that keeps its order
        self._visited = 0

    def filtered_out(self, name: str) -> str | None:
        """Return why the user's filters drop this name, or None if they keep it."""
        folded = _folded(name)
        for text in self._exclude:
            if _folded(text) in folded:
                return f"matches --exclude {quoted(text)}"
        if self._include and not any(_folded(text) in folded for text in self._include):
            return "matches no --include"
        return None

    def leave_out(self, name: str, reason: str) -> None:
        """Note that an entry was not imported, and why."""
        self._left_out[LeftOut(_tidy(name), reason)] = None

    def add(self, first: date, count: int, name: str, *, working: bool) -> None:
        """Add `count` days from `first` on. A day that is listed twice keeps its first name."""
        self._visited += count
        if count > limits.CALENDAR_DAYS or self._visited > _MOST_DAYS_VISITED:
            raise _too_many_days()
        if first.year not in YEARS or (first + timedelta(count - 1)).year not in YEARS:
            raise InvalidError("its days lie outside the years 1600 to 2999.")
        days = self._working_days if working else self._days_off
        name = _tidy(name)
        for offset in range(count):
            day = first + timedelta(offset)
            days[day] = days.get(day) or name
        if len(self._days_off) + len(self._working_days) > limits.CALENDAR_DAYS:
            raise _too_many_days()

    def result(self) -> ImportedDays:
        """Return the days in order. One that is listed as both kinds is a working day."""
        # A make-up day is decreed for one date, so it overrules a festival that merely falls on it.
        for day in sorted(self._working_days.keys() & self._days_off.keys()):
            self.leave_out(self._days_off.pop(day) or str(day), f"{day} is also listed as a working day")
        days_off, working_days = sorted(self._days_off.items()), sorted(self._working_days.items())
        return ImportedDays(dict(days_off), dict(working_days), list(self._left_out))


def _too_many_days() -> InvalidError:
    return InvalidError(f"the file is over the limit of {limits.CALENDAR_DAYS:,} days.")


def _tidy(name: str) -> str:
    return " ".join(name[: 4 * limits.NAME_LENGTH].split())[: limits.NAME_LENGTH].rstrip()


def _folded(text: str) -> str:
    # Feeds write New Year's Day with a typographic apostrophe, which nobody types.
    return " ".join(text.casefold().replace("’", "'").split())
