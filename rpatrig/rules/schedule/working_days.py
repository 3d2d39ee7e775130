"""Finding working days in a calendar. A day is a `date.toordinal()` number."""

from datetime import date
from functools import cached_property

from rpatrig.model.calendars import WorkCalendar
from rpatrig.rules.cron.days import month_span
from rpatrig.rules.schedule.daylight_saving import FIRST_DAY, LAST_DAY


class Workdays:
    """A calendar, searched by day number."""

    def __init__(self, calendar: WorkCalendar) -> None:
        self._calendar = calendar
        self._by_month: dict[tuple[int, int], list[int]] = {}

    def why_closed(self, day: int) -> str | None:
        """Return why a day is not a working day, or None if it is one."""
        return self._calendar.why_closed(date.fromordinal(day))

    def nearest(self, day: int, direction: int) -> int | None:
        """Return the first working day from `day` on, going forward (1) or back (-1)."""
        while FIRST_DAY <= day <= LAST_DAY:
            if self.why_closed(day) is None:
                return day
            day += direction
        return None

    def nth_of_month(self, day: int, nth: int) -> int | None:
        """Return the `nth` working day, counted from the end if negative, of the month that holds `day`."""
        when = date.fromordinal(day)
        month = when.year, when.month
        if month not in self._by_month:
            first, length = month_span(*month)
            self._by_month[month] = [n for n in range(first, first + length) if self.why_closed(n) is None]
        days = self._by_month[month]
        return days[nth - 1 if nth > 0 else nth] if 0 < abs(nth) <= len(days) else None

    def skip_to_nth(self, day: int, nth: int) -> int:
        """Return the month's `nth` working day if it has not passed by `day`, or else the first day of the next."""
        wanted = self.nth_of_month(day, nth)
        if wanted is not None and wanted >= day:
            return wanted
        when = date.fromordinal(day)
        return sum(month_span(when.year, when.month))

    @cached_property
    def last_listed(self) -> int:
        """Return the last day that the calendar lists. After it, only the weekend counts."""
        return max((*self._calendar.days_off, *self._calendar.working_days), default=date.min).toordinal()
