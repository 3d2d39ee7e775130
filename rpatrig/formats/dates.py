"""Dates and times as people and spreadsheets write them. Nothing is guessed and nothing is filled in."""

import re
from datetime import date, datetime, time
from enum import StrEnum

from rpatrig.model.calendars import WEEKDAYS
from rpatrig.model.errors import InvalidError
from rpatrig.model.wording import quoted

YEARS = range(1600, 3000)

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {"sept": 9} | {
    spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])
}
_LONGEST = 80

# Kept as text, so that only those which a command needs are compiled.
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)(?:day|s|sday|nesday|r|rs|rsday|urday)?\b[.,]* ?"
_GAP = r"(?: ?[-/.,] ?| )"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>[0-9]{4})"
_ANY_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
_FORMS = (
    rf"{_YEAR}{_GAP}(?P<month>[0-9]{{1,2}}|[a-z]+){_GAP}{_DAY}\.?",
    rf"(?P<day>[0-9]{{1,2}})(?P<gap>{_GAP})(?P<month>[0-9]{{1,2}}){_GAP}{_ANY_YEAR}",
    rf"{_DAY}(?: of)?{_GAP}?(?P<month>[a-z]+)\.?{_GAP}?{_ANY_YEAR}",
    rf"(?P<month>[a-z]+){_GAP}{_DAY}{_GAP}{_ANY_YEAR}",
    rf"{_YEAR}(?P<month>[0-9]{{2}})(?P<day>[0-9]{{2}})",
    rf"{_YEAR} ?[年년] ?(?P<month>[0-9]{{1,2}}) ?[月월] ?{_DAY} ?[日일]",
)
_CLOCK = (
    r"(?:t|,? (?:at )?)([0-9]{1,2})(:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?)"
    r" ?([ap]m)? ?(z|utc|gmt|[+-][0-9]{2}(?::?[0-9]{2})?)?$"
)


class DateOrder(StrEnum):
    """Whether the day or the month comes first in a date such as 03/04/2027."""

    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


DATE_ORDERS = tuple(order.value for order in DateOrder)


def parse_date(text: str, date_order: str | None = None) -> date:
    """Parse the date in text such as `2027-12-24`, `24.12.2027` or `24 Dec 2027`."""
    return _date(_tidy(text), text, date_order)


def parse_moment(text: str, date_order: str | None = None) -> datetime:
    """Parse a date with an optional time of day and offset. A date alone is its midnight."""
    found = parse_date_or_moment(text, date_order)
    return found if isinstance(found, datetime) else datetime.combine(found, time())


def parse_date_or_moment(text: str, date_order: str | None = None) -> date:
    """Parse a date, which is a `datetime` if it has a time of day."""
    tidy = _tidy(text)
    if re.fullmatch(r"[0-9]{8}t[0-9]{6}z?", tidy):
        tidy = f"{tidy[:11]}:{tidy[11:13]}:{tidy[13:]}"
    clock = re.search(_CLOCK, tidy)
    if not clock:
        return _date(tidy, text, date_order)
    day = _date(tidy[: clock.start()], text, date_order)
    hour, rest, half, offset = clock.groups("")
    if half and 1 <= int(hour) <= 12:
        hour = str(int(hour) % 12 + (12 if half == "pm" else 0))
    try:
        return datetime.combine(day, time.fromisoformat(f"{hour:0>2}{rest}{'Z' if offset.isalpha() else offset}"))
    except ValueError:
        raise InvalidError(f"{quoted(text)} has no valid time of day.", "Write one like 17:30.") from None


def looks_like_date(text: str) -> bool:
    """Return whether text has the shape of a date, be it an ambiguous or impossible one."""
    return _match(re.sub(_CLOCK, "", _tidy(text))) is not None


def _tidy(text: str) -> str:
    return " ".join(text.lower().split())[:_LONGEST]


def _match(tidy: str) -> dict[str, str] | None:
    weekday = re.match(_WEEKDAY, tidy)
    for form in _FORMS:
        found = re.fullmatch(form, tidy[weekday.end() :] if weekday else tidy)
        if found and (found["month"].isdigit() or found["month"] in _MONTHS):
            return found.groupdict() | {"weekday": weekday[1] if weekday else ""}
    return None


def _date(tidy: str, written: str, date_order: str | None) -> date:
    shown = quoted(written.strip())
    if date_order is not None and date_order not in DATE_ORDERS:
        raise InvalidError(f"{quoted(date_order)} is not a date order.", "Use --date-order dmy or mdy.")
    parts = _match(tidy)
    if parts is None:
        if re.fullmatch(r"[3-6][0-9]{4}(\.[0-9]+)?", tidy):
            hint = "If it is a spreadsheet's day number, format the column as dates and save again."
            raise InvalidError(f"{shown} is a number, not a date.", hint)
        raise InvalidError(f"{shown} is not a date.", "Write one like 2027-12-24, 24.12.2027 or 24 Dec 2027.")
    year, day = int(parts["year"]), int(parts["day"])
    month = _MONTHS.get(parts["month"]) or int(parts["month"])
    if len(parts["year"]) == 2:
        if not date_order:
            hint = "Write the year in full, or confirm that it comes last with --date-order dmy or mdy."
            raise InvalidError(f"{shown} has a two-digit year.", hint)
        year += 2000 if year < 70 else 1900
    order_is_open = "gap" in parts
    if order_is_open and (date_order or _evident_order(day, month, parts["gap"], shown)) == DateOrder.MONTH_FIRST:
        day, month = month, day
    if year not in YEARS:
        raise InvalidError(f"the year in {shown} is out of range.", "Use a year from 1600 to 2999.")
    try:
        found = date(year, month, day)
    except ValueError:
        hint = f"It was read with --date-order {date_order}." if order_is_open and date_order else ""
        raise InvalidError(f"{shown} is not a date: there is no such day.", hint) from None
    if parts["weekday"] not in ("", WEEKDAYS[found.weekday()]):
        raise InvalidError(f"{shown} contradicts itself: {found} is a {found:%A}.")
    return found


def _evident_order(first: int, second: int, gap: str, shown: str) -> DateOrder:
    """Return whether the day or the month comes first, or refuse a date that could be either."""
    # Wherever dates are written with dots, the day comes first.
    if "." in gap or first > 12 or first == second:
        return DateOrder.DAY_FIRST
    if second > 12:
        return DateOrder.MONTH_FIRST
    raise InvalidError(
        f"{shown} is ambiguous: the day or the month could come first.",
        "Say which with --date-order dmy or --date-order mdy, or write it like 2027-12-24.",
    )
