"""A calendar drawn as months."""

from calendar import Calendar, monthrange
from datetime import date

from rich.columns import Columns
from rich.text import Text

from rpatrig.cli import output
from rpatrig.model.calendars import WorkCalendar

_WIDTH = 21
_MOST_MONTHS = 120


def _month(day: date, later: int = 0) -> date:
    """Return the first of the month that is this many after the day's."""
    year, month = divmod(min(day.year * 12 + day.month - 1 + later, date.max.year * 12 + 11), 12)
    return date(year, month + 1, 1)


def span(first: date, last: date, today: date) -> tuple[date, date]:
    """Return the first and last day to draw. An end that was left open makes it twelve months."""
    if first == date.min:
        first = _month(today) if last >= today else _month(last).replace(month=1)
    if last == date.max:
        final = _month(first, 11)
        last = final.replace(day=monthrange(final.year, final.month)[1])
    return first, last


def _day(calendar: WorkCalendar, day: date, today: date) -> Text:
    # The marks carry the meaning where there is no colour.
    mark, style = " ", ""
    if day in calendar.days_off:
        mark, style = "*", "bold red"
    elif day in calendar.working_days:
        mark, style = "+", "bold green"
    elif calendar.why_closed(day):
        mark, style = ".", "dim"
    return Text(f"{day.day:2}{mark}", f"{style} reverse" if day == today else style)


def _drawn(calendar: WorkCalendar, month: date, today: date) -> Text:
    lines = [Text(f"{month:%B %Y}".center(_WIDTH), "bold"), Text("Mo Tu We Th Fr Sa Su ", "dim")]
    for week in Calendar().monthdayscalendar(month.year, month.month):
        days = (_day(calendar, month.replace(day=day), today) if day else Text("   ") for day in week)
        lines.append(Text().join(days))
    return Text("\n").join(lines)


def draw(calendar: WorkCalendar, first: date, last: date, today: date) -> None:
    """Print the months from `first` to `last`, with the days off marked."""
    count = min(_MOST_MONTHS, (last.year - first.year) * 12 + last.month - first.month + 1)
    console = output.console()
    console.print()
    console.print(Columns([_drawn(calendar, _month(first, n), today) for n in range(count)], padding=(1, 3)))
    console.print(Text("\n* day off   . weekend   + make-up working day\n", "dim"))
