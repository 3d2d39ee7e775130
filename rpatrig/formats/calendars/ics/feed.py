"""Days from an iCalendar feed: which of its events count, and as what."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from rpatrig.formats.calendars.day_list import DayList
from rpatrig.formats.calendars.ics.day_off_markers import APPLE_DAY, find_marker
from rpatrig.formats.calendars.ics.event_times import TimeReader
from rpatrig.formats.calendars.ics.events import Timing
from rpatrig.formats.calendars.ics.recurrence import Effort
from rpatrig.formats.calendars.ics.syntax import Component, read_calendars
from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.model.wording import quoted

_HORIZON = timedelta(days=30 * 365.25)
_INHERITED = ("SUMMARY", "DESCRIPTION", APPLE_DAY)


def read_ics_days(text: str, zone: ZoneInfo, today: date, days: DayList) -> None:
    """Add the days of each event to `days`, and note there what is left out."""
    effort = Effort()
    feeds = [_Feed(calendar, zone, effort) for calendar in read_calendars(text)]
    if not any(feed.events for feed in feeds):
        raise InvalidError("the file holds no events.", "Check that the right calendar was exported.")
    series = _Series(feeds)
    for feed in feeds:
        for entry in feed.calendar.children:
            if entry.kind == "VEVENT":
                with _naming_in_errors(entry):
                    feed.add_event(entry, series, today + _HORIZON, days)
            elif entry.kind != "VTIMEZONE":
                days.leave_out(entry.text("SUMMARY") or f"line {entry.line}", "not an event")


class _Feed:
    """One VCALENDAR of a file."""

    def __init__(self, calendar: Component, zone: ZoneInfo, effort: Effort) -> None:
        self.calendar = calendar
        self.effort = effort
        self.reader = TimeReader(calendar, zone, effort)
        self.events = [entry for entry in calendar.children if entry.kind == "VEVENT"]
        self.producer = calendar.text("PRODID")
        self.is_cancellation = calendar.text("METHOD").upper() == "CANCEL"
        # Where Apple's marker is in use, its absence has a meaning too.
        uses_apple_marker = any(APPLE_DAY in event.lines for event in self.events)
        self.marked_fields = [field for field in _INHERITED if uses_apple_marker or field != APPLE_DAY]

    def add_event(self, event: Component, series: "_Series", horizon: date, days: DayList) -> None:
        """Add one event's days to `days`, or note there why it is left out."""
        parent = series.parent(event)
        fields = {field: event.text(field) or parent.text(field) for field in self.marked_fields}
        name = fields["SUMMARY"]
        label = name or f"line {event.line}"
        marker = find_marker(fields, self.producer)
        reason: str | None
        if self.is_cancellation or _is_cancelled(event) or _is_cancelled(parent):
            reason = "cancelled"
        elif series.is_outdated(event):
            reason = "replaced by a later version"
        else:
            reason = days.filtered_out(name) or (marker.reason if marker else None)
        if reason:
            days.leave_out(label, reason)
            return
        replaced = series.replaced(event)
        whole = partial = False
        for cover in Timing(event, self.reader, self.effort).covers(horizon, replaced):
            if cover.days:
                days.add(cover.first, cover.days, name, working=marker is not None)
            whole, partial = whole or cover.days > 0, partial or not cover.exact
        if partial:
            days.leave_out(label, "only its whole days are taken" if whole else "covers only part of a day")
        elif not whole and not replaced:
            days.leave_out(label, "none of its occurrences remains")


class _Series:
    """How events with the same UID bear on each other. Mostly they do not: some feeds have a single UID."""

    def __init__(self, feeds: list[_Feed]) -> None:
        self._repeating: dict[str, list[Component]] = defaultdict(list)
        self._replaced: dict[str, list[date | datetime]] = defaultdict(list)
        self._latest: dict[tuple[str, str, str], int] = defaultdict(int)
        for feed in feeds:
            for event in feed.events:
                if event.text("UID"):
                    with _naming_in_errors(event):
                        self._note(event, feed.reader)

    def _note(self, event: Component, reader: TimeReader) -> None:
        identity = _identity(event)
        self._latest[identity] = max(self._latest[identity], _sequence(event))
        if original := event.one("RECURRENCE-ID"):
            if "RANGE" in original.parameters:
                raise InvalidError("it changes a whole range of occurrences (RANGE), which is not supported.")
            self._replaced[event.text("UID")].append(reader.read(original))
        elif event.text("RRULE") or event.text("RDATE"):
            self._repeating[event.text("UID")].append(event)

    def parent(self, event: Component) -> Component:
        """Return the repeating event of which this one changes an occurrence, or else the event itself."""
        candidates = self._repeating.get(event.text("UID"), []) if event.text("RECURRENCE-ID") else []
        return candidates[0] if len(candidates) == 1 else event

    def replaced(self, event: Component) -> list[date | datetime]:
        """Return the occurrences of this event that others move or cancel."""
        return [] if event.text("RECURRENCE-ID") else self._replaced.get(event.text("UID"), [])

    def is_outdated(self, event: Component) -> bool:
        """Return whether the file has a later version of this event."""
        return _sequence(event) < self._latest.get(_identity(event), 0)


def _identity(event: Component) -> tuple[str, str, str]:
    original = event.text("RECURRENCE-ID")
    return event.text("UID"), original, "" if original else event.text("DTSTART")


def _sequence(event: Component) -> int:
    text = event.text("SEQUENCE")
    return int(text) if text.isdecimal() and len(text) < 20 else 0


def _is_cancelled(event: Component) -> bool:
    return event.text("STATUS").upper() in ("CANCELLED", "CANCELED")


@contextmanager
def _naming_in_errors(event: Component) -> Iterator[None]:
    """Put the event's line and name before any refusal raised inside."""
    try:
        yield
    except (RpatrigError, OverflowError) as error:
        cause = error.message if isinstance(error, RpatrigError) else "its dates are out of range."
        name = event.text("SUMMARY")
        way_out = "Mend or remove the event"
        raise InvalidError(
            f"line {event.line}: event {quoted(name or event.text('UID') or 'without a name')}: {cause}",
            f"{way_out}, or leave it out with --exclude." if name else f"{way_out}.",
        ) from None
