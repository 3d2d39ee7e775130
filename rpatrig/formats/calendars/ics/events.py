"""The days that one VEVENT covers, over all of its occurrences."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta

from rpatrig.formats.calendars.ics.event_times import ONE_DAY, Cover, TimeReader, midnight, parse_duration, wall
from rpatrig.formats.calendars.ics.recurrence import Effort, Rule, parse_rule, repetitions
from rpatrig.formats.calendars.ics.syntax import Component, Property
from rpatrig.model.errors import InvalidError

_SHORTEST_DAY = timedelta(hours=22)
_EFFORT_PER_LISTED_DATE = 20


class Timing:
    """When an event takes place. Times are wall times in `zone`, which all-day events do not have."""

    def __init__(self, event: Component, reader: TimeReader, effort: Effort) -> None:
        self.event = event
        self.reader = reader
        self.effort = effort
        found = event.one("DTSTART")
        if found is None:
            raise InvalidError("it has no DTSTART.")
        if event.every("EXRULE"):
            raise InvalidError("it uses EXRULE, which is obsolete and not supported.")
        start = reader.read(found)
        self.timed = isinstance(start, datetime)
        self.flagged_all_day = self.timed and event.text("X-MICROSOFT-CDO-ALLDAYEVENT").upper() == "TRUE"
        if not isinstance(start, datetime):
            start = midnight(start)
        elif start.tzinfo is UTC and reader.feed_zone and start.time() != time():
            # Such feeds mean their rules in X-WR-TIMEZONE, clock changes included.
            start = start.astimezone(reader.feed_zone)
        self.zone = start.tzinfo
        self.start = wall(start)
        self.length = self._length()
        self.rules = [parse_rule(rule.value, timed=self.timed) for rule in event.every("RRULE")]

    def covers(self, horizon: date, replaced: Iterable[date | datetime]) -> Iterator[Cover]:
        """Yield the days that each occurrence covers, except those in EXDATE or `replaced` by other events."""
        if self.length < _SHORTEST_DAY and not self.flagged_all_day and "RDATE" not in self.event.lines:
            yield Cover(self.start.date(), 0, exact=False)  # a daily meeting need not be followed for years
            return
        dropped_days, dropped_starts = set(), set()
        for moment in (*map(self.reader.read, self._listed("EXDATE")), *replaced):
            self.effort.spend(_EFFORT_PER_LISTED_DATE)
            if isinstance(moment, datetime):
                dropped_starts.add(self._wall(moment).date())
            else:
                dropped_days.add(moment)
        for start, length in self._occurrences(horizon):
            zoned = start.replace(tzinfo=self.zone)
            cover = self.reader.cover(zoned, zoned + length, all_day=self.flagged_all_day)
            day = cover.first if cover.exact else start.date()
            if start.date() not in dropped_starts and day not in dropped_days:
                yield cover

    def _occurrences(self, horizon: date) -> Iterator[tuple[datetime, timedelta]]:
        ends = [self._until(rule) for rule in self.rules]
        if not ends or self.start <= max(ends):
            yield self.start, self.length
        for rule, end in zip(self.rules, ends, strict=True):
            for start in repetitions(rule, self.start, min(horizon, end.date()), self.effort):
                if start <= end:
                    yield start, self.length
        for listed in self._listed("RDATE"):
            self.effort.spend(_EFFORT_PER_LISTED_DATE)
            yield self._read_rdate(listed)

    def _read_rdate(self, listed: Property) -> tuple[datetime, timedelta]:
        """Return the start and length for one value of RDATE: a date, a time, or a period."""
        first, _, last = listed.value.partition("/")
        moment = self.reader.read(listed._replace(value=first))
        if isinstance(moment, datetime) and (self.timed or last):
            start = self._wall(moment)
        else:
            start = datetime.combine(self._wall(moment).date(), self.start.time())
        if not last:
            return start, self.length
        if "P" in last.upper():
            return start, parse_duration(last)
        return start, self._length_until(listed._replace(value=last), start)

    def _length(self) -> timedelta:
        end, duration = self.event.one("DTEND"), self.event.one("DURATION")
        length = parse_duration(duration.value) if duration else timedelta()
        if end:
            stated, length = length, self._length_until(end, self.start)
            if stated and length and abs(stated - length) > timedelta(hours=1):  # a clock change may part them
                raise InvalidError("its DTEND and its DURATION disagree.")
        # DTEND is exclusive, but many feeds leave it out, or repeat the start, for a single day.
        return length if length or self.timed else ONE_DAY

    def _length_until(self, end: Property, start: datetime) -> timedelta:
        moment = self.reader.read(end)
        length = self._wall(moment) - start
        if length < timedelta():
            raise InvalidError("it ends before it starts.")
        return length if length or isinstance(moment, datetime) else ONE_DAY

    def _until(self, rule: Rule) -> datetime:
        if rule.until is None:
            return datetime.max
        until = self.reader.read(Property(rule.until, {}))
        if until.year == date.max.year:  # a common way to write "forever", too late to convert between zones
            return datetime.max
        return self._wall(until) if isinstance(until, datetime) else datetime.combine(until, time.max)

    def _wall(self, moment: date | datetime) -> datetime:
        if self.zone and isinstance(moment, datetime) and moment.tzinfo:
            return wall(moment.astimezone(self.zone))
        return self.reader.intended_wall(moment)

    def _listed(self, name: str) -> Iterator[Property]:
        for found in self.event.every(name):
            self.effort.require(found.value.count(",") * _EFFORT_PER_LISTED_DATE)
            yield from (found._replace(value=value) for value in found.value.split(",") if value.strip())
