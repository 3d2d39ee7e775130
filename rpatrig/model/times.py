"""Zones, durations and times as users write them. An instant is a float: seconds since 1970 in UTC."""

import re
from datetime import date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from rpatrig.model.errors import InvalidError
from rpatrig.model.wording import did_you_mean, quoted

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
LONGEST_DURATION = 100 * 366 * DAY
YEARS = range(1970, 3000)

_UNITS = {"w": WEEK, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1}
_DURATION_PART = r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?([wdhms]) ?"


def zone_name(text: str) -> str:
    """Return the IANA name for an IANA or Windows zone name in any letter case."""
    text = text.strip()
    # Requiring capitals keeps out "localtime", and spellings that only a case-blind disk would find.
    if re.fullmatch(r"UTC|[A-Z][A-Za-z]+(/[A-Z][\w+-]{1,30}){1,2}", text):
        try:
            return ZoneInfo(text).key
        except (KeyError, ValueError, OSError):
            pass
    from tzlocal.windows_tz import win_tz

    names = win_tz | {name: name for name in available_timezones() - {"localtime", "Factory"}}
    for name, iana in names.items():
        if name.lower() == text.lower():
            return iana
    cities = {name.rpartition("/")[2].lower(): name for name in sorted(names.values())}
    close = did_you_mean(cities.get(text.lower().replace(" ", "_"), text), names)
    raise InvalidError(f"unknown time zone {quoted(text)}.", close or "Use a name such as Europe/Berlin.")


@cache
def zone(name: str) -> ZoneInfo:
    """Return the zone for a name that `zone_name` gave."""
    try:
        return ZoneInfo(name)
    except KeyError:
        raise InvalidError(f"this computer does not know the time zone {quoted(name)}.", "Upgrade tzdata.") from None


def parse_duration(text: str) -> float:
    """Return the seconds in a duration such as `90s`, `2w` or `1h30m`."""
    lowered = text.strip().lower()
    if lowered == "0":
        return 0.0
    if re.fullmatch(r"[0-9.]+ ?M", text.strip()):
        raise InvalidError(
            f"{quoted(text)} could mean minutes or months.", "Write minutes as m, and months as days: 30d."
        )
    if not re.fullmatch(f"(?:{_DURATION_PART}){{1,5}}", lowered):
        raise InvalidError(f"{quoted(text)} is not a duration.", "Write one like 90s, 15m, 2h, 1d or 1h30m.")
    seconds = sum(float(count) * _UNITS[unit] for count, unit in re.findall(_DURATION_PART, lowered))
    if seconds > LONGEST_DURATION:
        raise InvalidError(f"the duration {quoted(text)} is over the limit of 100 years.")
    return round(seconds, 6)


def format_duration(seconds: float) -> str:
    """Return the shortest text that `parse_duration` reads back as these seconds."""
    parts = []
    for unit in "dhm":
        count, seconds = divmod(seconds, _UNITS[unit])
        if count:
            parts.append(f"{count:.0f}{unit}")
    if seconds or not parts:
        parts.append(f"{seconds:.6f}".rstrip("0").rstrip(".") + "s")
    return "".join(parts)


def wall_instant(wall: datetime, tz: ZoneInfo) -> float:
    """Return when clocks in `tz` first show `wall`, or the end of the gap if they jump over it."""
    first = wall.replace(tzinfo=tz, fold=0).timestamp()
    second = wall.replace(tzinfo=tz, fold=1).timestamp()
    if first <= second:
        return first
    before, after = int(second), int(first)
    while after - before > 1:
        middle = (before + after) // 2
        if datetime.fromtimestamp(middle, tz).replace(tzinfo=None) < wall:
            before = middle
        else:
            after = middle
    return float(after)


def instant(moment: datetime, tz: ZoneInfo) -> float:
    """Return the instant of a datetime. One without an offset is read in `tz`."""
    if moment.year not in YEARS:
        raise InvalidError(f"the year {moment.year} is out of range.", "Use a year from 1970 to 2999.")
    return moment.timestamp() if moment.tzinfo else wall_instant(moment, tz)


def parse_time(text: str, tz: ZoneInfo, now: float, *, look_back: bool = False) -> float:
    """Return the instant for ISO 8601, `now`, `+2h` or `-2h`. With `look_back`, a bare `2h` is in the past."""
    text = text.strip()
    if text.lower() == "now":
        return now
    if text.startswith("+"):
        return now + parse_duration(text[1:])
    if text.startswith("-") or (look_back and text[-1:].lower() in _UNITS):
        return max(0.0, now - parse_duration(text.removeprefix("-")))
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        hint = "Write one like 2027-03-01T09:00, 2027-03-01T09:00+01:00 or +2h."
        raise InvalidError(f"{quoted(text)} is not a time.", hint) from None
    return instant(moment, tz)


def iso(at: float, tz: ZoneInfo) -> str:
    """Return ISO 8601 with an offset, and with a fraction only where the instant has one."""
    return datetime.fromtimestamp(at, tz).isoformat()


def readable(at: float, tz: ZoneInfo) -> str:
    """Return an instant for people to read. It can be pasted back as a TIME."""
    return datetime.fromtimestamp(at, tz).isoformat(timespec="seconds")


def local_date(at: float, tz: ZoneInfo) -> date:
    return datetime.fromtimestamp(at, tz).date()


def day_start(at: float, tz: ZoneInfo) -> float:
    return wall_instant(datetime.combine(local_date(at, tz), time()), tz)


def next_midnight(at: float, tz: ZoneInfo) -> float:
    return wall_instant(datetime.combine(local_date(at, tz) + timedelta(1), time()), tz)


def month_around(at: float, tz: ZoneInfo) -> tuple[float, float]:
    """Return the start of the instant's month, and of the next."""
    first = datetime.combine(local_date(at, tz).replace(day=1), time())
    return wall_instant(first, tz), wall_instant((first + timedelta(31)).replace(day=1), tz)


def as_deadline(moment: date, tz: ZoneInfo) -> float:
    """Return the instant of a datetime, or the last second of a date."""
    if isinstance(moment, datetime):
        return instant(moment, tz)
    return next_midnight(instant(datetime.combine(moment, time(12)), tz), tz) - 1


def parse_deadline(text: str, tz: ZoneInfo, now: float) -> float:
    """Return the instant for a time, or the end of the day for a bare date."""
    try:
        day = date.fromisoformat(text.strip().upper())
    except ValueError:
        return parse_time(text, tz, now)
    return as_deadline(day, tz)


def span(seconds: float) -> str:
    """Return a duration in its two largest units, for people."""
    if 0 < seconds < 10:
        return format_duration(max(0.1, round(seconds, 1)))
    unit = HOUR if seconds >= DAY else MINUTE if seconds >= HOUR else 1
    return format_duration(seconds // unit * unit)
