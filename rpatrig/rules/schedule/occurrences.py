"""When a time trigger fires: its schedule, read in its zone and put through its calendar.

Each day is worked out whole, from the schedule and the calendar alone. Every question is answered from those
same days, so the answers agree with each other and do not depend on when they are asked.
"""

from collections.abc import Iterator
from math import ceil, floor
from typing import Literal, NamedTuple

from rpatrig.model.calendars import WorkCalendar
from rpatrig.model.errors import InvalidError
from rpatrig.model.times import DAY, format_duration, readable, zone
from rpatrig.model.wording import quoted
from rpatrig.rules.cron.expression import parse_cron
from rpatrig.rules.schedule.daylight_saving import FIRST_DAY, LAST_DAY, below, clock_day, day_of, onward, positions
from rpatrig.rules.schedule.sources import DayTimes, Interval, Once, Source, WholeDays, cron_times
from rpatrig.rules.schedule.working_days import Workdays

_DIRECTIONS = {"skip": 0, "next": 1, "previous": -1}
_NO_DAYS_OFF = WorkCalendar("", frozenset(), {}, {})


class Occurrence(NamedTuple):
    """One firing, or one scheduled time that the calendar skips or moves."""

    at: float
    action: Literal["fire", "skip", "move"]
    stands_for: tuple[float, ...]  # a firing's scheduled times, ascending: its own and any moved here
    reason: str = ""  # why the day is closed, or why times were moved here
    moved_to: float | None = None


class _ClosedDay(NamedTuple):
    """A non-working day that has scheduled times."""

    scheduled: DayTimes
    reason: str


class _WorkingDay(NamedTuple):
    """A working day and its firings."""

    start: int
    firings: int
    scheduled: DayTimes
    moved_here: tuple[_ClosedDay, ...] = ()

    def firing(self, elapsed: int) -> Occurrence:
        """Build the firing at this second of the day, with the scheduled times that it stands for."""
        at = float(self.start + elapsed)
        if not self.moved_here:
            return Occurrence(at, "fire", (at,))
        walls = self.scheduled.clock.landing_on(elapsed)
        moved = [
            (float(origin.clock.start + time), reason)
            for origin, reason in self.moved_here
            for time in positions(origin.times_of(walls))
        ]
        own = [at] if self.scheduled.times >> elapsed & 1 else []
        reasons = dict.fromkeys(reason for _, reason in moved)
        return Occurrence(at, "fire", tuple(sorted(own + [time for time, _ in moved])), ", ".join(reasons))

    def between(self, after: int, until: int) -> tuple[int, int]:
        """Return the firings in (after, until], as bits that count from the elapsed second returned with them."""
        first = max(0, after + 1 - self.start)
        return below(self.firings >> first if first else self.firings, until + 1 - self.start - first), first


class Schedule:
    """The times at which a trigger fires, given one of `cron`, `every` and `at`.

    Times with a fraction of a second are made whole. `every` counts from `start_at`, which itself fires, or else
    from `anchor`, which does not. No time before `since` is moved to a later day, so that a trigger never fires for
    a time before it existed.
    """

    def __init__(
        self,
        *,
        cron: str | None = None,
        every: float | None = None,
        at: float | None = None,
        timezone: str,
        anchor: float,
        start_at: float | None = None,
        calendar: WorkCalendar | None = None,
        on_holiday: str = "skip",
        working_day: int | None = None,
        since: float = 0.0,
    ) -> None:
        if (cron, every, at).count(None) != 2:
            raise InvalidError("a schedule needs exactly one of --cron, --every and --at.")
        if on_holiday not in _DIRECTIONS:
            raise InvalidError(f"unknown --on-holiday {quoted(on_holiday)}.", "Use skip, next or previous.")
        self._tz = zone(timezone)
        self._cron = None if cron is None else parse_cron(cron)
        self._every = every
        self._since = floor(since)
        self._at = None if at is None else ceil(at)
        self._start_at = None if start_at is None else ceil(start_at)
        self._first_day = FIRST_DAY if self._start_at is None else day_of(self._tz, self._start_at)
        self._source = self._make_source(floor(anchor))
        if calendar is None and working_day is not None:
            calendar = _NO_DAYS_OFF
        self._workdays = None if calendar is None else Workdays(calendar)
        self._on_holiday = on_holiday
        self._working_day = working_day
        # --working-day leaves nothing on a closed day that could move.
        self._direction = _DIRECTIONS[on_holiday] if calendar and working_day is None else 0
        self._latest_day: tuple[int, _WorkingDay] | None = None

    def _make_source(self, anchor: int) -> Source:
        if self._cron:
            return cron_times(self._tz, self._cron)
        if self._at is not None:
            return Once(self._tz, self._at)
        if self._every is None or self._every < 1 or self._every % 1:
            raise InvalidError("--every must be a whole number of seconds, at least 1s.")
        step = int(self._every)
        origin = anchor if self._start_at is None else self._start_at
        if step % DAY == 0:
            return WholeDays(self._tz, origin, step // DAY, origin_fires=self._start_at is not None)
        return Interval(self._tz, origin + step if self._start_at is None else origin, step)

    def occurrences(self, after: float) -> Iterator[Occurrence]:
        """Yield every firing strictly after `after`, and every time that the calendar skips or moves, ascending."""
        if self._workdays is None or self._working_day is not None:
            return self.firings(after)
        return self._with_closed_days(self._workdays, floor(after))

    def firings(self, after: float) -> Iterator[Occurrence]:
        """Yield the firings strictly after `after`, ascending."""
        after = floor(after)
        for day in self._firing_days(day_of(self._tz, after), LAST_DAY):
            for elapsed in positions(day.firings, after + 1 - day.start):
                yield day.firing(elapsed)

    def count_firings(self, after: float, until: float) -> int:
        """Count the firings in (after, until]."""
        after, until = floor(after), floor(until)
        total = previous = count = 0
        for day in self._firing_days(day_of(self._tz, after), day_of(self._tz, until)):
            firings, _ = day.between(after, until)
            if firings is not previous:  # most days share one set of times
                previous, count = firings, firings.bit_count()
            total += count
        return total

    def last_firing(self, after: float, until: float) -> Occurrence | None:
        """Return the latest firing in (after, until]."""
        after, until = floor(after), floor(until)
        first, last = day_of(self._tz, after), day_of(self._tz, until)
        span = 1
        while last >= first:  # look back in growing spans, so that a long outage costs no more than a short one
            for day in reversed(list(self._firing_days(max(first, last - span + 1), last))):
                firings, offset = day.between(after, until)
                if firings:
                    return day.firing(offset + firings.bit_length() - 1)
            last -= span
            span *= 2
        return None

    def describe(self) -> str:
        """Describe the schedule in words."""
        from rpatrig.rules.cron.in_words import describe_cron, ordinal

        if self._cron:
            parts = [describe_cron(self._cron)]
        elif self._at is not None:
            parts = [f"once at {readable(self._at, self._tz)}"]
        else:
            parts = [f"every {format_duration(self._every or 0)}"]
        if self._start_at is not None:
            parts.append(f"from {readable(self._start_at, self._tz)}")
        if nth := self._working_day:
            which = ordinal(nth) if nth > 0 else "last" if nth == -1 else f"{ordinal(-nth)} last"
            parts[0] = parts[0].removesuffix(" every day")
            parts.append(f"only on the {which} working day of the month")
        elif self._direction:
            parts.append(f"moved from non-working days to the {self._on_holiday} working day")
        elif self._workdays:
            parts.append("except on non-working days")
        return ", ".join(parts)

    def _scheduled(self, day: int) -> DayTimes:
        scheduled = self._source.on(day)
        if self._start_at is not None and day <= self._first_day:
            return scheduled._replace(times=onward(scheduled.times, self._start_at - scheduled.clock.start))
        return scheduled

    def _scheduled_days(self, first: int, last: int) -> Iterator[int]:
        """Yield the days from `first` to `last` that may have scheduled times."""
        day = self._source.first_day_from(max(first, self._first_day))
        while day is not None and day <= last:
            yield day
            day = self._source.first_day_from(day + 1)

    def _firing_days(self, first: int, last: int) -> Iterator[_WorkingDay]:
        """Yield the working days from `first` to `last` that may have firings."""
        day, last = max(first, self._first_day), min(last, LAST_DAY)
        while day <= last:
            found = self._next_firing_day(day, last)
            if found is None or found > last:
                return
            yield self._work_out_day(found)
            day = found + 1

    def _next_firing_day(self, day: int, last: int) -> int | None:
        if self._workdays is None:
            return self._source.first_day_from(day)
        if self._direction:
            return self._next_landing_day(self._workdays, day)
        return self._next_kept_day(self._workdays, day, last)

    def _next_kept_day(self, workdays: Workdays, first: int, last: int) -> int | None:
        """Return the first day from `first` to `last` that is scheduled and that the calendar allows.

        The source and the calendar take turns to skip ahead, until they agree on a day.
        """
        day: int | None = first
        first_refused = LAST_DAY
        while day is not None and day <= last:
            scheduled = self._source.first_day_from(day)
            if scheduled is None or scheduled > last:
                break
            if self._working_day is None:
                day = workdays.nearest(scheduled, 1)
            else:
                day = workdays.skip_to_nth(scheduled, self._working_day)
            if day == scheduled:
                return day
            first_refused = min(first_refused, scheduled)
            unbroken_since = scheduled - self._source.give_up_after
            if unbroken_since > first_refused and unbroken_since > workdays.last_listed:
                break
        return None

    def _next_landing_day(self, workdays: Workdays, first: int) -> int | None:
        """Return the first working day from `first` on that has times of its own or moved to it."""
        if self._direction > 0:
            # Times may be waiting from the closure that ends at `first`.
            since = (workdays.nearest(first - 1, -1) or FIRST_DAY) + 1
        elif (open_day := workdays.nearest(first, 1)) is not None:
            since = open_day
        else:
            return None
        scheduled = next(self._scheduled_days(since, LAST_DAY), None)
        return None if scheduled is None else workdays.nearest(scheduled, self._direction)

    def _work_out_day(self, day: int) -> _WorkingDay:
        """Work out a working day's firings: its own times and those moved to it."""
        # A pass asks several questions in a row about the same day.
        if self._latest_day and self._latest_day[0] == day:
            return self._latest_day[1]
        scheduled = self._scheduled(day)
        clock, firings = scheduled.clock, scheduled.times
        moved_here = tuple(self._moved_to(self._workdays, day)) if self._direction and self._workdays else ()
        for origin, _ in moved_here:
            firings |= clock.landing(origin.walls_of(origin.times))
        if moved_here and self._start_at is not None:
            firings = onward(firings, self._start_at - clock.start)
        result = _WorkingDay(clock.start, firings, scheduled, moved_here)
        self._latest_day = day, result
        return result

    def _moved_to(self, workdays: Workdays, day: int) -> Iterator[_ClosedDay]:
        """Yield the closed days whose times move to this working day."""
        if self._direction > 0:
            first, last = (workdays.nearest(day - 1, -1) or FIRST_DAY) + 1, day - 1
        else:
            # With no working day ever again, the times of all the centuries to come must not land here.
            first, last = day + 1, (workdays.nearest(day + 1, 1) or day) - 1
        if first <= last:
            for closed in self._scheduled_days(first, last):
                scheduled = self._scheduled(closed)
                movable = scheduled._replace(times=onward(scheduled.times, self._since - scheduled.clock.start))
                yield _ClosedDay(movable, workdays.why_closed(closed) or "")

    def _with_closed_days(self, workdays: Workdays, after: int) -> Iterator[Occurrence]:
        day = day_of(self._tz, after)
        while day <= LAST_DAY:
            scheduled = next(self._scheduled_days(day, LAST_DAY), None)
            landing = self._next_landing_day(workdays, day) if self._direction else None
            day = min(scheduled or LAST_DAY + 1, landing or LAST_DAY + 1)
            if day > LAST_DAY:
                return
            if (reason := workdays.why_closed(day)) is not None:
                yield from self._moves_and_skips(workdays, day, reason, after)
            else:
                today = self._work_out_day(day)
                yield from map(today.firing, positions(today.firings, after + 1 - today.start))
            day += 1

    def _moves_and_skips(self, workdays: Workdays, day: int, reason: str, after: int) -> Iterator[Occurrence]:
        """Yield a move for each of a closed day's times, or a skip if it has nowhere to go."""
        scheduled = self._scheduled(day)
        reopens = self._direction and workdays.nearest(day, 1)
        target = workdays.nearest(day, self._direction) if reopens else None
        for elapsed in positions(scheduled.times, after + 1 - scheduled.clock.start):
            at = float(scheduled.clock.start + elapsed)
            if target is not None:
                clock = clock_day(self._tz, target)
                moved_to = clock.start + clock.landing(scheduled.walls_of(1 << elapsed)).bit_length() - 1
                if self._start_at is None or moved_to >= self._start_at:
                    yield Occurrence(at, "move", (), reason, float(moved_to))
                    continue
            yield Occurrence(at, "skip", (), reason)
