"""The times that --cron, --every and --at ask for, a day at a time and before any calendar has its say."""

from functools import lru_cache
from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

from rpatrig.model.times import DAY, HOUR, MINUTE
from rpatrig.rules.cron.expression import Cron
from rpatrig.rules.schedule.daylight_saving import LAST_DAY, ClockDay, below, clock_day, day_of, lowest

# The longest wait for any date on any weekday is 40 years, for 29 February around the year 2100.
_CALENDAR_CYCLE = 41 * 366


class DayTimes(NamedTuple):
    """The scheduled times of one day."""

    clock: ClockDay
    times: int
    # A time that stands at the end of a gap, and the wall time that was meant. Moving it to another day
    # must go by the latter, or a daily 02:30 would fire there at both 02:30 and 03:00.
    late_time: int = 0
    late_wall: int = 0

    def walls_of(self, times: int) -> int:
        """Return the wall times that some of this day's times were scheduled for."""
        return self.clock.walls_at(times & ~self.late_time) | (self.late_wall if times & self.late_time else 0)

    def times_of(self, walls: int) -> int:
        """Return this day's times that were scheduled for `walls`."""
        punctual = self.clock.showing(walls) & ~self.late_time
        return self.times & (punctual | (self.late_time if walls & self.late_wall else 0))


class Source(Protocol):
    """The times that a schedule asks for, a day at a time."""

    # After this many days without meeting a given weekday or working day of the month, it never will.
    give_up_after: int

    def first_day_from(self, day: int) -> int | None:
        """Return a day, from `day` on, before which nothing is scheduled, or None if nothing is left."""

    def on(self, day: int) -> DayTimes: ...


class Days(Protocol):
    """The days on which a `WallTimes` has its times."""

    def first_from(self, day: int) -> int | None: ...


class WallTimes:
    """The same clock readings on each of some days."""

    def __init__(self, tz: ZoneInfo, days: Days, walls: int, *, fixed: bool, give_up_after: int) -> None:
        self.give_up_after = give_up_after
        self._tz = tz
        self._days = days
        self._walls = walls
        self._fixed = fixed

    def first_day_from(self, day: int) -> int | None:
        if self._skipped_before_midnight(day - 1):
            return day
        return self._days.first_from(day)

    def on(self, day: int) -> DayTimes:
        clock = clock_day(self._tz, day)
        walls = self._walls if self._days.first_from(day) == day else 0
        if not self._fixed:
            return DayTimes(clock, clock.showing(walls))
        times = clock.first_showing(walls)
        if clock.shift > 0 and clock.change < clock.length:
            late, gap_end = clock.skipped(walls), 1 << clock.change
        else:
            late, gap_end = self._skipped_before_midnight(day - 1), 1
        if not late or times & gap_end:
            return DayTimes(clock, times)
        return DayTimes(clock, times | gap_end, gap_end, 1 << lowest(late))

    def _skipped_before_midnight(self, day: int) -> int:
        """Return the day's walls in a gap that ends at midnight, as Greenland's does. They fire on the next day."""
        clock = clock_day(self._tz, day)
        if clock.shift > 0 and self._fixed and clock.change == clock.length and self._days.first_from(day) == day:
            return clock.skipped(self._walls)
        return 0


def cron_times(tz: ZoneInfo, cron: Cron) -> Source:
    """Build the source for a cron expression in a zone."""
    walls = _walls(cron.hours, cron.minutes, cron.seconds)
    give_up_after = LAST_DAY if cron.days.years else _CALENDAR_CYCLE
    return WallTimes(tz, cron.days, walls, fixed=not cron.follows_elapsed_time, give_up_after=give_up_after)


@lru_cache(maxsize=512)
def _walls(hours: tuple[int, ...], minutes: tuple[int, ...], seconds: tuple[int, ...]) -> int:
    return _repeated(_repeated(_repeated(1, seconds, 1), minutes, MINUTE), hours, HOUR)


def _repeated(bits: int, places: tuple[int, ...], unit: int) -> int:
    result = bits << places[0] * unit
    for place in places[1:]:
        result |= bits << place * unit
    return result


class _EveryNthDay(NamedTuple):
    first: int
    step: int

    def first_from(self, day: int) -> int:
        return max(self.first, day + (self.first - day) % self.step)


class WholeDays(WallTimes):
    """A time every so many days after `origin`, at its wall-clock time."""

    def __init__(self, tz: ZoneInfo, origin: int, days: int, *, origin_fires: bool) -> None:
        first = day_of(tz, origin)
        clock = clock_day(tz, first)
        super().__init__(
            tz,
            _EveryNthDay(first if origin_fires else first + days, days),
            1 << clock.wall_at(origin - clock.start) % DAY,
            fixed=True,
            give_up_after=_CALENDAR_CYCLE * (days // 7 if days % 7 == 0 else days),
        )
        self._origin = origin
        self._origin_day = first if origin_fires else None

    def on(self, day: int) -> DayTimes:
        if day == self._origin_day:  # it fires as given, even in the second round of a repeated hour
            clock = clock_day(self._tz, day)
            return DayTimes(clock, 1 << self._origin - clock.start)
        return super().on(day)


class Interval:
    """A time at `first`, and then every `step` elapsed seconds."""

    give_up_after = LAST_DAY

    def __init__(self, tz: ZoneInfo, first: int, step: int) -> None:
        self._tz = tz
        self._first = first
        self._step = step

    def first_day_from(self, day: int) -> int:
        clock = clock_day(self._tz, day)
        wait = self._wait_from(clock.start)
        return day if wait < clock.length else max(day + 1, day_of(self._tz, clock.start + wait))

    def on(self, day: int) -> DayTimes:
        clock = clock_day(self._tz, day)
        wait = self._wait_from(clock.start)
        return DayTimes(clock, _evenly_spaced(wait, self._step, clock.length) if wait < clock.length else 0)

    def _wait_from(self, at: int) -> int:
        return max(self._first - at, (self._first - at) % self._step)


@lru_cache(maxsize=512)
def _evenly_spaced(first: int, step: int, end: int) -> int:
    """Set a bit at each of `range(first, end, step)`."""
    bits = 1
    while step < end - first:
        bits |= bits << step
        step *= 2
    return below(bits << first, end)


class Once:
    """The single time of --at."""

    give_up_after = LAST_DAY

    def __init__(self, tz: ZoneInfo, at: int) -> None:
        self._tz = tz
        self._at = at
        self._day = day_of(tz, at)

    def first_day_from(self, day: int) -> int | None:
        return self._day if day <= self._day else None

    def on(self, day: int) -> DayTimes:
        clock = clock_day(self._tz, day)
        elapsed = self._at - clock.start
        return DayTimes(clock, 1 << elapsed if 0 <= elapsed < clock.length else 0)
