"""Which dates a cron expression matches. A day is a `date.toordinal()` number; weekday 0 is Sunday."""

from datetime import date
from functools import lru_cache
from typing import NamedTuple

from rpatrig.model.times import YEARS

SUNDAY, SATURDAY = 0, 6
EVERY_DATE = tuple(range(1, 32))
EVERY_WEEKDAY = tuple(range(7))
EVERY_MONTH = tuple(range(1, 13))
LAST = -1


class Listed(NamedTuple):
    """The days that plain day-of-month and day-of-week fields match."""

    dates: tuple[int, ...]
    weekdays: tuple[int, ...]
    either: bool  # Debian cron: when neither field starts with *, one match is enough

    def in_month(self, length: int, first_weekday: int) -> list[int]:
        """Return the matching dates in a month of this length and first weekday."""
        combine = any if self.either else all
        return [
            day
            for day in range(1, length + 1)
            if combine((day in self.dates, (first_weekday + day - 1) % 7 in self.weekdays))
        ]


class OneDate(NamedTuple):
    """The one date of each month that Quartz's L, L-n, LW, L-nW or nW matches."""

    number: int  # the date, or with `from_end` the days before the last
    from_end: bool
    nearest_weekday: bool

    def in_month(self, length: int, first_weekday: int) -> list[int]:
        """Return the matching date, if there is one, in a month of this length and first weekday."""
        day = length - self.number if self.from_end else self.number
        if not 1 <= day <= length:
            return []
        weekday = (first_weekday + day - 1) % 7
        # The nearest weekday never lies in another month.
        if self.nearest_weekday and weekday == SATURDAY:
            return [day - 1 if day > 1 else day + 2]
        if self.nearest_weekday and weekday == SUNDAY:
            return [day + 1 if day < length else day - 2]
        return [day]


class NthWeekday(NamedTuple):
    """The one weekday of each month that Quartz's 6#3 or 6L matches."""

    weekday: int
    nth: int  # 1 to 5, or LAST

    def in_month(self, length: int, first_weekday: int) -> list[int]:
        """Return the matching date, if there is one, in a month of this length and first weekday."""
        days = list(range(1 + (self.weekday - first_weekday) % 7, length + 1, 7))
        return days[-1:] if self.nth == LAST else days[self.nth - 1 : self.nth]


DayRule = Listed | OneDate | NthWeekday


class CronDays:
    """The day, month and year fields together."""

    def __init__(self, rule: DayRule, months: tuple[int, ...], years: tuple[int, ...] | None) -> None:
        self.rule = rule
        self.months = months
        self.years = years
        self._daily = rule == (EVERY_DATE, EVERY_WEEKDAY, False) and months == EVERY_MONTH and not years

    def first_from(self, day: int) -> int | None:
        """Return the first matching day that is not before `day`."""
        if self._daily:
            return day
        start = date.fromordinal(day)
        for year in self.years or range(start.year, YEARS.stop):
            if year < start.year:
                continue
            for month in self.months:
                if year == start.year and month < start.month:
                    continue
                first, length = month_span(year, month)
                for match in _dates(self.rule, length, first % 7):
                    if first + match > day:
                        return first + match - 1
        return None

    def ever_match(self) -> bool:
        """Return whether any date at all matches."""
        # Every kind of year, by length and first weekday, comes up within these 28.
        spans = (month_span(year, month) for year in self.years or range(2000, 2028) for month in self.months)
        return any(_dates(self.rule, length, first % 7) for first, length in spans)


@lru_cache(maxsize=2048)
def month_span(year: int, month: int) -> tuple[int, int]:
    """Return a month's first day and its length."""
    first = date(year, month, 1).toordinal()
    return first, date(year + month // 12, month % 12 + 1, 1).toordinal() - first


@lru_cache(maxsize=8192, typed=True)
def _dates(rule: DayRule, length: int, first_weekday: int) -> list[int]:
    return rule.in_month(length, first_weekday)
