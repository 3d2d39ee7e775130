"""The dates, times and zones of one VCALENDAR, and the whole days that lie between two times."""

import io
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dateutil.tz import tzical
from icalendar import vDuration

from rpatrig.formats.calendars.ics.recurrence import Effort
from rpatrig.formats.calendars.ics.syntax import Component, Property
from rpatrig.model import times
from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.model.wording import quoted

ONE_DAY = timedelta(days=1)
_LAST_MINUTE = time(23, 59)
_ZONE_LOOKUP_EFFORT = 100_000


class Cover(NamedTuple):
    """The whole days that one occurrence covers."""

    first: date
    days: int
    exact: bool  # False if it also covers part of a day


def midnight(day: date) -> datetime:
    return datetime.combine(day, time())


def wall(moment: datetime) -> datetime:
    """Return a time's clock reading, without its zone."""
    return moment.replace(tzinfo=None)


def on_day_boundary(moment: datetime) -> bool:
    """Return whether a time is midnight, or in the minute before it."""
    return moment.time() == time() or moment.time() >= _LAST_MINUTE


def parse_duration(text: str) -> timedelta:
    with suppress(ValueError, OverflowError):
        length: timedelta = vDuration.from_ical(text.upper())  # type: ignore[no-untyped-call]
        if any(map(str.isdigit, text)) and length >= timedelta():
            return length
    raise InvalidError(f"{quoted(text)} is not a duration.")


class TimeReader:
    """Reads the times of one VCALENDAR for a calendar in `zone`."""

    def __init__(self, feed: Component, zone: ZoneInfo, effort: Effort) -> None:
        self.zone = zone
        self._effort = effort
        self._definitions = {part.text("TZID"): part for part in feed.children if part.kind == "VTIMEZONE"}
        self._zones: dict[str, tzinfo | None] = {}
        self.feed_zone = self._find_zone(feed.text("X-WR-TIMEZONE"))

    def read(self, found: Property) -> date | datetime:
        """Parse a date, or a time with its zone if it has one.

        The value decides which it is, since VALUE is often wrong.
        """
        text = found.value.strip().upper()
        try:
            if re.fullmatch(r"[0-9]{8}Z?|[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
                return date.fromisoformat(text.removesuffix("Z"))  # whatever TZID it carries
            if not re.fullmatch(r"[0-9-]{8,10}T[0-9:]{4,8}Z?", text):
                raise ValueError(text)
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise InvalidError(f"{quoted(found.value)} is not a date or time.") from None
        if str(found.parameters.get("VALUE")).upper() == "DATE" and moment.time() == time():
            return moment.date()
        name = str(found.parameters.get("TZID", ""))
        if moment.tzinfo or not name:
            return moment
        zone = self._find_zone(name)
        if zone is None and not on_day_boundary(moment):  # a whole day is the same date in any zone
            raise InvalidError(f"its time zone {quoted(name)} is unknown, and the file does not define it.")
        return moment.replace(tzinfo=zone)

    def intended_wall(self, moment: date | datetime) -> datetime:
        """Return the wall time that is meant where an all-day event has a time in place of a date.

        For 24 December in Berlin, one producer writes 20271224T000000Z and another 20271223T230000Z.
        """
        if not isinstance(moment, datetime):
            return midnight(moment)
        if moment.tzinfo is None:
            return moment
        views = [moment.astimezone(zone) for zone in self._candidates(moment)]
        return wall(next(filter(on_day_boundary, views), moment.astimezone(self.zone)))

    def cover(self, start: datetime, end: datetime, *, all_day: bool) -> Cover:
        """Return the whole days between two times.

        Midnight to midnight counts as written, in the calendar's zone, or in the feed's.
        """
        if start.tzinfo:
            for zone in self._candidates(start):
                if (cover := _cover(wall(start.astimezone(zone)), wall(end.astimezone(zone)))).exact:
                    return cover
        if all_day:  # flagged so by Outlook: midnights in a zone that the file does not name
            first = (wall(start) + ONE_DAY / 2).date() if start.tzinfo is UTC else start.date()
            return Cover(first, max(1, round((end - start) / ONE_DAY)), exact=True)
        if start.tzinfo:
            start, end = start.astimezone(self.zone), end.astimezone(self.zone)
        return _cover(wall(start), wall(end))

    def _candidates(self, moment: datetime) -> list[tzinfo]:
        return [zone for zone in (moment.tzinfo, self.zone, self.feed_zone) if zone]

    def _find_zone(self, name: str) -> tzinfo | None:
        if name and name not in self._zones:
            self._zones[name] = _known_zone(name, self._effort) or self._defined_zone(name)
        return self._zones.get(name)

    def _defined_zone(self, name: str) -> tzinfo | None:
        """Build a zone known only by its VTIMEZONE, such as Outlook's "Customized Time Zone"."""
        if name not in self._definitions:
            return None
        lines = ["BEGIN:VTIMEZONE", "TZID:defined"]
        for part in self._definitions[name].children:
            self._effort.spend(_ZONE_LOOKUP_EFFORT)
            rule = part.text("RRULE").upper()
            # dateutil follows these rules without a bound, so take only the kind that real zones have.
            if rule and ("FREQ=YEARLY" not in rule or re.search(r",|INTERVAL=0|FREQ=[^Y]", rule)):
                return None
            fields = ("DTSTART", "TZOFFSETFROM", "TZOFFSETTO", "RRULE", "RDATE")
            lines.append(f"BEGIN:{part.kind}")
            for field in fields:
                lines += [f"{field}:{found.value.replace('Z', '')}" for found in part.every(field)]
            lines.append(f"END:{part.kind}")
        with suppress(ValueError, TypeError, IndexError, OverflowError):
            zone: tzinfo | None = tzical(io.StringIO("\n".join([*lines, "END:VTIMEZONE"]))).get()
            datetime(2000, 1, 1, tzinfo=zone).utcoffset()  # some faults show only on first use
            return zone
        return None


@lru_cache(maxsize=64)
def _known_zone(name: str, effort: Effort) -> ZoneInfo | None:
    # Mozilla and Evolution put a path before the name: /mozilla.org/20070129_1/Asia/Tokyo.
    path = re.search(r"\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/.*", name[:200])
    effort.spend(_ZONE_LOOKUP_EFFORT // 4)
    with suppress(RpatrigError):
        return times.zone(times.zone_name(path[0] if path else name[:200]))
    return None


def _cover(start: datetime, end: datetime) -> Cover:
    first = start.date() if start.time() == time() else start.date() + ONE_DAY
    after = end.date() + ONE_DAY if end.time() >= _LAST_MINUTE else end.date()
    days = max(0, (after - first).days)
    return Cover(first, days, exact=days > 0 and start.time() == time() and on_day_boundary(end))
