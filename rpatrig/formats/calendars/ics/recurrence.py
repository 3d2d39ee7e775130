"""RRULE, expanded by dateutil with a bound on the work that a file can cause."""

import re
from collections.abc import Iterator
from datetime import MAXYEAR, date, datetime
from typing import NamedTuple

from dateutil.rrule import rrulestr

from rpatrig.model.errors import InvalidError
from rpatrig.model.wording import quoted

# Roughly the microseconds that dateutil takes to search one year.
_EFFORT_PER_YEAR = {"YEARLY": 50, "MONTHLY": 150, "WEEKLY": 250, "DAILY": 600}
_EFFORT_PER_OCCURRENCE = 15
_MOST_EFFORT = 6_000_000
_GREGORIAN_CYCLE = 400

_WEEKDAY = "(?:MO|TU|WE|TH|FR|SA|SU)"
_NUMBER = "[+-]?0*[1-9][0-9]{0,2}"
_PARTS = {
    "FREQ": "|".join(_EFFORT_PER_YEAR),
    "INTERVAL": "0*[1-9][0-9]{0,3}",
    "COUNT": "0*[1-9][0-9]{0,9}",
    "UNTIL": ".+",
    "WKST": _WEEKDAY,
    "RSCALE": "GREGORIAN",
    "BYDAY": f"(?:[+-]?[1-9][0-9]?)?{_WEEKDAY}",
    "BYMONTH": "0?[1-9]|1[0-2]",
    "BYMONTHDAY": "[+-]?(?:0?[1-9]|[12][0-9]|3[01])",
    "BYYEARDAY": _NUMBER,
    "BYWEEKNO": _NUMBER,
    "BYSETPOS": _NUMBER,
    "BYHOUR": "[01]?[0-9]|2[0-3]",
    "BYMINUTE": "[0-5]?[0-9]",
    "BYSECOND": "[0-5]?[0-9]",
}
_TIME_PARTS = ("BYHOUR", "BYMINUTE", "BYSECOND")


class Effort:
    """What is left of the work allowed for one file. Counted, not timed, so every computer agrees."""

    def __init__(self) -> None:
        self._left = _MOST_EFFORT

    def require(self, amount: int) -> None:
        """Refuse the file unless this much work is still allowed."""
        if amount > self._left:
            raise InvalidError("the file has too many repetitions or time zones to work through.")

    def spend(self, amount: int) -> None:
        """Count this much work as done, or refuse the file if it is not allowed."""
        self.require(amount)
        self._left -= amount


class Rule(NamedTuple):
    """A checked RRULE."""

    pattern: str  # the rule without its end, which dateutil reads too strictly for real feeds
    occurrences: int | None
    until: str | None
    effort_per_year: int


def parse_rule(text: str, *, timed: bool) -> Rule:
    """Parse and check an RRULE.

    dateutil would loop forever on INTERVAL=0, and take BYMONTHDAY=0 for no limit.
    """
    parts: dict[str, str] = {}
    for part in filter(None, text.upper().replace(" ", "").split(";")):
        key, _, value = part.partition("=")
        if key.startswith("X-") or (key in _TIME_PARTS and not timed):
            continue
        values = value.split(",") if key.startswith("BY") else [value]
        if re.fullmatch("FREQ=(HOUR|MINUTE|SECOND)LY", part) or (key in _TIME_PARTS and len(values) > 1):
            raise InvalidError(f"it repeats more often than daily ({quoted(part)}), but a calendar holds days.")
        if key in parts or key not in _PARTS or not all(re.fullmatch(_PARTS[key], each) for each in values):
            raise InvalidError(f"{quoted(part)} in its RRULE is not valid or not supported.")
        parts[key] = ",".join(dict.fromkeys(values))
    if "FREQ" not in parts:
        raise InvalidError("its RRULE has no FREQ.")
    count, until = parts.pop("COUNT", None), parts.pop("UNTIL", None)
    parts.pop("RSCALE", None)
    pattern = ";".join(f"{key}={value}" for key, value in parts.items())
    weight = 1 + len(re.findall(",", parts.get("BYSETPOS", ""))) + pattern.count(",") // 20
    return Rule(pattern, int(count) if count else None, until, _EFFORT_PER_YEAR[parts["FREQ"]] * weight)


def repetitions(rule: Rule, start: datetime, last: date, effort: Effort) -> Iterator[datetime]:
    """Yield the wall times after `start` that a rule gives up to the day `last`. `start` counts towards COUNT."""
    if start.date() >= last:
        return
    # dateutil searches for a next match until the year 9999, whatever UNTIL says. The calendar repeats
    # every 400 years, so moving the rule close to 9999 ends a search for 30 February twenty times sooner.
    shift = (MAXYEAR - 1 - last.year) // _GREGORIAN_CYCLE * _GREGORIAN_CYCLE
    effort.require((MAXYEAR - shift - start.year) * rule.effort_per_year)
    year, taken = start.year, 1
    try:
        for shifted in rrulestr(rule.pattern, dtstart=start.replace(year=start.year + shift)):
            moment = shifted.replace(year=shifted.year - shift)
            effort.spend((moment.year - year) * rule.effort_per_year + _EFFORT_PER_OCCURRENCE)
            year = moment.year
            if moment.date() > last or taken == rule.occurrences:
                return
            if moment > start:
                taken += 1
                yield moment
    except (ValueError, IndexError) as error:
        # A weekly rule runs over the end of 9999 in the middle of a week, which is merely its end.
        if "10000" not in str(error):
            raise InvalidError(f"its RRULE {quoted(rule.pattern)} cannot be followed.") from None
    effort.spend((MAXYEAR - shift - year) * rule.effort_per_year)
