"""A calendar's days, as the rules read them and as imports deliver them."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from rpatrig.model.times import DAY
from rpatrig.model.wording import quoted

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
FULL_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
CALENDAR_NOTICE = 60 * DAY  # before a calendar runs out


class WorkCalendar(NamedTuple):
    name: str
    weekend: frozenset[int] | None  # Monday is 0; None if it was never stated
    days_off: Mapping[date, str]  # each with its name, which may be empty
    working_days: Mapping[date, str]  # make-up days, which override the weekend

    def why_closed(self, day: date) -> str | None:
        """Return what makes this a non-working day, or None on a working day."""
        if day in self.days_off:
            return self.days_off[day] or "a listed day"
        if self.weekend and day.weekday() in self.weekend and day not in self.working_days:
            return "the weekend"
        return None


def not_a_working_day(day: date, calendar: str, reason: str) -> str:
    return f"{day} is not a working day in calendar {quoted(calendar)} ({reason})"


class LeftOut(NamedTuple):
    """Something in an imported file that was not taken."""

    name: str
    reason: str


class ImportedDays(NamedTuple):
    """What a calendar file holds. No date is in both mappings."""

    days_off: dict[date, str]
    working_days: dict[date, str]
    left_out: list[LeftOut]
