"""Finding working days in a calendar. A day is a `date.toordinal()` number."""

from bisect import bisect_left, bisect_right
from datetime import date
from functools import cached_property

from rpatrig.model.calendars import WorkCalendar
from rpatrig.rules.cron_days import month_span
from rpatrig.rules.schedule_clock import FIRST_DAY, LAST_DAY


class Workdays:
    def __init__(self, calendar: WorkCalendar) -> None:
        self._calendar = calendar
        self._always_weekend = len(calendar.weekend or ()) == 7
        self._by_month: dict[tuple[int, int], list[int]] = {}

    def why_closed(self, day: int) -> str | None:
        return self._calendar.why_closed(date.fromordinal(day))

    def nearest(self, day: int, direction: int) -> int | None:
        """The first working day from `day` on, going forward (1) or back (-1)."""
        if self._always_weekend:
            days = self._make_up_days
            index = bisect_left(days, day) if direction > 0 else bisect_right(days, day) - 1
            return days[index] if 0 <= index < len(days) else None
        while FIRST_DAY <= day <= LAST_DAY:
            if self.why_closed(day) is None:
                return day
            day += direction
        return None

    def nth_of_month(self, day: int, nth: int) -> int | None:
        """The `nth` working day, counted from the end if negative, of the month that holds `day`."""
        when = date.fromordinal(day)
        month = when.year, when.month
        if month not in self._by_month:
            first, length = month_span(*month)
            self._by_month[month] = [n for n in range(first, first + length) if self.why_closed(n) is None]
        days = self._by_month[month]
        return days[nth - 1 if nth > 0 else nth] if 0 < abs(nth) <= len(days) else None

    def skip_to_nth(self, day: int, nth: int) -> int:
        """The month's `nth` working day if it has not passed by `day`, or else the first day of the next."""
        wanted = self.nth_of_month(day, nth)
        if wanted is not None and wanted >= day:
            return wanted
        when = date.fromordinal(day)
        return sum(month_span(when.year, when.month))

    @cached_property
    def last_listed(self) -> int:
        """After this day, only the weekend counts."""
        return max((*self._calendar.days_off, *self._calendar.working_days), default=date.min).toordinal()

    @cached_property
    def _make_up_days(self) -> list[int]:
        return sorted(day.toordinal() for day in self._calendar.working_days if day not in self._calendar.days_off)
