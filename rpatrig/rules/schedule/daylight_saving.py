"""One day on a zone's clocks, and the clock-change rule.

A day is a `date.toordinal()` number. A set of times within a day is an int with one bit for each second,
so that merging, shifting or counting 86,400 firings is a single operation. In `walls`, bit n is the second
at which the clock shows n seconds past 00:00. In `times`, it is the second at which n have really elapsed.
The two differ only on the days when the clocks change.
"""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from rpatrig.model.times import DAY, YEARS

_EPOCH_DAY = date(1970, 1, 1).toordinal()
FIRST_DAY = _EPOCH_DAY - 1
LAST_DAY = date(YEARS[-1], 12, 31).toordinal()
_END_OF_TIME = (LAST_DAY + 2 - _EPOCH_DAY) * DAY


def below(bits: int, end: int) -> int:
    """Return the bits before position `end`."""
    return bits if bits.bit_length() <= end else bits & ((1 << max(end, 0)) - 1)


def onward(bits: int, start: int) -> int:
    """Return the bits from position `start` on."""
    return bits >> start << start if start > 0 else bits


def lowest(bits: int) -> int:
    """Return the position of the lowest bit that is set."""
    return (bits ^ (bits - 1)).bit_length() - 1


def positions(bits: int, start: int = 0) -> Iterator[int]:
    """Yield the positions of the set bits, ascending, from `start` on."""
    position = max(start, 0)
    while rest := bits >> position:
        # Looking in the next hour or so first saves two passes over a whole day's bits.
        position += lowest(below(rest, 4096) or rest)
        yield position
        position += 1


def _shifted(bits: int, by: int) -> int:
    return bits << by if by >= 0 else bits >> -by


class ClockDay(NamedTuple):
    """One day in one zone, with its clock change if it has one."""

    start: int  # the instant at which it begins
    shift: int = 0  # how far the clocks jump: forward if positive
    change: int = 0  # the seconds elapsed when they do

    @property
    def length(self) -> int:
        return DAY - self.shift

    def wall_at(self, elapsed: int) -> int:
        """Return the second that the clock shows once `elapsed` seconds of the day have passed."""
        return elapsed + self.shift if elapsed >= self.change else elapsed

    def showing(self, walls: int) -> int:
        """Return the times at which the clock shows `walls`: never in a gap, and twice in a repeated hour."""
        if not self.shift:
            return walls
        return below(walls, self.change) | onward(_shifted(walls, -self.shift), self.change)

    def walls_at(self, times: int) -> int:
        """Return what the clock shows at `times`."""
        if not self.shift:
            return times
        return below(times, self.change) | _shifted(onward(times, self.change), self.shift)

    def skipped(self, walls: int) -> int:
        """Return those of `walls` that the clock jumps over."""
        return onward(below(walls, self.change + self.shift), self.change) if self.shift > 0 else 0

    def first_showing(self, walls: int) -> int:
        """Return the times at which the clock shows `walls`, without the second round of a repeated hour."""
        times = self.showing(walls)
        if self.shift >= 0:
            return times
        return below(times, self.change) | onward(times, self.change - self.shift)

    def landing(self, walls: int) -> int:
        """Return the times at which firings happen that are moved to `walls`.

        None is lost, and none leaves the day.
        """
        times = self.first_showing(walls)
        return times | 1 << self._gap_landing() if self.skipped(walls) else times

    def landing_on(self, elapsed: int) -> int:
        """Return the walls that `landing` puts at this time."""
        if self.change <= elapsed < self.change - self.shift:
            return 0
        gap = self.skipped((1 << DAY) - 1) if self.shift > 0 and elapsed == self._gap_landing() else 0
        return gap | 1 << self.wall_at(elapsed)

    def _gap_landing(self) -> int:
        return max(0, min(self.change, self.length - 1))


@lru_cache(maxsize=16384)
def clock_day(tz: ZoneInfo, day: int) -> ClockDay:
    """Find when a day starts in a zone, and when and how far its clocks change."""
    start, end = (int(datetime.fromordinal(n).replace(tzinfo=tz).timestamp()) for n in (day, day + 1))
    if end - start == DAY:
        return ClockDay(start)
    offset = datetime.fromordinal(day).replace(tzinfo=tz).utcoffset()
    change = bisect_left(range(start, end), True, key=lambda at: datetime.fromtimestamp(at, tz).utcoffset() != offset)
    return ClockDay(start, DAY - (end - start), change)


@lru_cache(maxsize=4096)
def day_of(tz: ZoneInfo, at: int) -> int:
    """Return the day that holds an instant."""
    at = min(max(at, 0), _END_OF_TIME)
    day = datetime.fromtimestamp(at, tz).toordinal()
    # A few zones used to turn their clocks back across midnight.
    return day + 1 if at >= clock_day(tz, day + 1).start else day
