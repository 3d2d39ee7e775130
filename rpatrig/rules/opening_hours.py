"""When a queue trigger may work: inside its window, on its calendar's working days."""

from datetime import datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from rpatrig.model.calendars import WorkCalendar, not_a_working_day
from rpatrig.model.events import EventKind
from rpatrig.model.times import HOUR, wall_instant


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
    if window:
        opens, closes = map(time.fromisoformat, window.split("-"))
        clock = local.time()
        if not (opens <= clock < closes if opens < closes else clock >= opens or clock < closes):
            until = _next_showing(datetime.combine(today if clock < opens else tomorrow, opens), tz, now)
            # Clocks that go back can re-enter the window that has just closed.
            if datetime.fromtimestamp(now + HOUR, tz).fold and not local.fold:
                until = min(until, now + 60)
            return Closure(EventKind.WINDOW, f"it is outside the window {window}", until)
    return None


def _next_showing(wall: datetime, tz: ZoneInfo, now: float) -> float:
    """Return when clocks next show `wall`, which in a repeated hour may be the second time round."""
    first = wall_instant(wall, tz)
    return first if first > now else wall.replace(tzinfo=tz, fold=1).timestamp()
