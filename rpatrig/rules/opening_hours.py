"""When a trigger may work: inside its window, on its calendar's working days, and outside its blackouts."""

from datetime import datetime, time, timedelta
from math import inf
from typing import NamedTuple
from zoneinfo import ZoneInfo

from rpatrig.model import weekly_hours
from rpatrig.model.calendars import WorkCalendar, not_a_working_day
from rpatrig.model.events import EventKind
from rpatrig.model.times import DAY, HOUR, wall_instant


class Closure(NamedTuple):
    """Why a queue trigger may not work, and until when."""

    kind: EventKind  # HOLIDAY or WINDOW
    reason: str
    until: float  # when this reason ends; another may follow at once


def closure(now: float, tz: ZoneInfo, window: str | None, calendar: WorkCalendar | None) -> Closure | None:
    """Return why the trigger is closed at this instant, or None if it is open."""
    local = datetime.fromtimestamp(now, tz)
    today, tomorrow = local.date(), local.date() + timedelta(days=1)
    if calendar and (why := calendar.why_closed(today)):
        reason = not_a_working_day(today, calendar.name, why)
        return Closure(EventKind.HOLIDAY, reason, _next_showing(datetime.combine(tomorrow, time()), tz, now))
    if window and not is_within(window, now, tz):
        return Closure(EventKind.WINDOW, f"it is outside the window {window}", next_change(window, now, tz))
    return None


def is_within(hours: str, now: float, tz: ZoneInfo) -> bool:
    return weekly_hours.cover(hours, weekly_hours.minute_of_week(datetime.fromtimestamp(now, tz)))


def next_change(hours: str, now: float, tz: ZoneInfo) -> float:
    """Return when these hours next begin or end, or when to look again. Never, if they fill the week."""
    local = datetime.fromtimestamp(now, tz)
    minute = weekly_hours.minute_of_week(local)
    ahead = [(change - minute - 1) % weekly_hours.WEEK + 1 for change in weekly_hours.changes(hours)]
    if not ahead:
        return inf
    wall = local.replace(second=0, microsecond=0, tzinfo=None, fold=0) + timedelta(minutes=min(ahead))
    at = _next_showing(wall, tz, now)
    # Clocks that go back can re-enter the hours that have just ended.
    return min(at, now + 60) if datetime.fromtimestamp(now + HOUR, tz).fold and not local.fold else at


def blackout_end(hours: str, now: float, tz: ZoneInfo) -> float | None:
    """Return when the blackout that is in force ends, or None if there is none."""
    return next_change(hours, now, tz) if is_within(hours, now, tz) else None


def after_open_time(hours: str, start: float, seconds: float, tz: ZoneInfo) -> float:
    """Return when this many seconds outside a blackout will have passed since `start`. Past a year, all count."""
    at = start
    while at < start + 366 * DAY:
        change = next_change(hours, at, tz)
        if not is_within(hours, at, tz):
            if at + seconds < change:
                break
            seconds -= change - at
        at = change
    return at + seconds


def _next_showing(wall: datetime, tz: ZoneInfo, now: float) -> float:
    """Return when clocks next show `wall`, which in a repeated hour may be the second time round."""
    first = wall_instant(wall, tz)
    return first if first > now else wall.replace(tzinfo=tz, fold=1).timestamp()
