"""A cron expression in words.

The words come from the parsed values, not from the text, so they cannot disagree with what fires:
`*/45` is "minutes 0 and 45", and Quartz's weekday 6 is Friday.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

from rpatrig.rules.cron.days import EVERY_DATE, EVERY_MONTH, EVERY_WEEKDAY, LAST, DayRule, Listed, NthWeekday, OneDate
from rpatrig.rules.cron.expression import Cron
from rpatrig.rules.cron.fields import DAY_NAMES, MONTH_NAMES

_MOST_TIMES_LISTED = 6


def describe_cron(cron: Cron) -> str:
    """Describe an expression in words, such as "at 09:00, Monday to Friday"."""
    times, days = _times(cron), _days(cron.days.rule)
    parts = [times, days] if days else [times]
    if cron.days.months != EVERY_MONTH:
        parts.append(f"in {_series(cron.days.months, lambda month: MONTH_NAMES[month - 1])}")
    if cron.days.years:
        parts.append(f"in {_numbers(cron.days.years, 'year')}")
    if not days and times.startswith("at ") and "every" not in times:
        parts[0] += " every day"
    return ", ".join(parts)


def ordinal(number: int) -> str:
    """Write a number as "1st", "2nd" and so on."""
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _times(cron: Cron) -> str:
    seconds, minutes, hours = cron.seconds, cron.minutes, cron.hours
    if len(seconds) * len(minutes) * len(hours) <= _MOST_TIMES_LISTED:
        return "at " + _joined(
            [
                f"{hour:02}:{minute:02}" + ("" if seconds == (0,) else f":{second:02}")
                for hour in hours
                for minute in minutes
                for second in seconds
            ]
        )
    parts = [] if seconds == (0,) else [_within(seconds, "second", 60, leads=True)]
    if not (len(minutes) == 60 and parts and parts[0].startswith("every")):
        parts.append(_within(minutes, "minute", 60, leads=not parts))
    if (_step(hours) == 1 and len(hours) < 24) or len(hours) == 1:
        if len(minutes) == 1 and seconds == (0,):
            return f"every hour from {hours[0]:02}:{minutes[0]:02} to {hours[-1]:02}:{minutes[0]:02}"
        parts.append(f"between {hours[0]:02}:00 and {hours[-1]:02}:59")
    elif len(hours) < 24 or not parts[-1].startswith("every"):
        parts.append(_within(hours, "hour", 24, leads=False))
    return parts[0] + "".join(f" of {part}" if part.startswith("every") else f", {part}" for part in parts[1:])


def _within(values: Sequence[int], unit: str, cycle: int, *, leads: bool) -> str:
    """Describe the seconds of a minute, the minutes of an hour or the hours of a day.

    It says "every 15 minutes" only where that is also true across the end of the hour.
    """
    step = _step(values)
    if step and values[0] == 0 and step * len(values) == cycle:
        if step == 1:
            return f"every {unit}"
        return f"every {step} {unit}s" if leads else f"every {ordinal(step)} {unit}"
    return f"{'at' if leads else 'in'} {unit}{('s' if len(values) > 1 else '')} {_series(values, str)}"


def _days(rule: DayRule) -> str:
    if isinstance(rule, NthWeekday):
        which = "last" if rule.nth == LAST else ordinal(rule.nth)
        return f"on the {which} {DAY_NAMES[rule.weekday]} of the month"
    return _one_date(rule) if isinstance(rule, OneDate) else _listed(rule)


def _one_date(rule: OneDate) -> str:
    if not rule.from_end:
        return f"on the weekday nearest day {rule.number} of the month"
    if rule.number == 0:
        return f"on the last {'weekday' if rule.nearest_weekday else 'day'} of the month"
    day = f"{rule.number} day{('s' if rule.number > 1 else '')} before the last day of the month"
    return f"on the weekday nearest {day}" if rule.nearest_weekday else day


def _listed(rule: Listed) -> str:
    any_date, any_weekday = rule.dates == EVERY_DATE, rule.weekdays == EVERY_WEEKDAY
    if (any_date or any_weekday) if rule.either else (any_date and any_weekday):
        return ""
    from_monday = sorted(weekday or 7 for weekday in rule.weekdays)
    weekdays = _series(from_monday, lambda day: DAY_NAMES[day % 7], "and" if any_date or rule.either else "or")
    if any_date:
        return weekdays if " to " in weekdays else f"on {weekdays}"
    if _is_long_progression(rule.dates):
        dates = f"on {_numbers(rule.dates, 'day')} of the month"
    else:
        dates = f"on day{('s' if len(rule.dates) > 1 else '')} {_series(rule.dates, str)} of the month"
    if any_weekday:
        return dates
    return f"{dates} and also on {weekdays}" if rule.either else f"{dates} if it is {weekdays}"


def _numbers(values: Sequence[int], unit: str) -> str:
    if _is_long_progression(values):
        return f"every {ordinal(_step(values))} {unit} from {values[0]} to {values[-1]}"
    return _series(values, str)


def _is_long_progression(values: Sequence[int]) -> bool:
    return len(values) > 5 and _step(values) > 1


def _step(values: Sequence[int]) -> int:
    """Return the distance between evenly spaced values, or 0."""
    steps = {later - earlier for earlier, later in pairwise(values)}
    return steps.pop() if len(steps) == 1 else 0


def _series(values: Sequence[int], name: Callable[[int], str], conjunction: str = "and") -> str:
    """Write ascending values as "1, 3 and 5 to 9"."""
    runs: list[list[int]] = []
    for value in values:
        if runs and value == runs[-1][-1] + 1:
            runs[-1].append(value)
        else:
            runs.append([value])
    words: list[str] = []
    for run in runs:
        words += [f"{name(run[0])} to {name(run[-1])}"] if len(run) > 2 else map(name, run)
    return _joined(words, conjunction)


def _joined(words: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]
