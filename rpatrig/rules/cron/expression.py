"""Reads cron expressions: five fields as Debian's cron does, six or seven as Quartz does."""

import re
from functools import lru_cache
from typing import NamedTuple

from rpatrig.model.errors import InvalidError
from rpatrig.model.wording import did_you_mean, quoted
from rpatrig.rules.cron.days import (
    EVERY_DATE,
    EVERY_WEEKDAY,
    LAST,
    SATURDAY,
    CronDays,
    DayRule,
    Listed,
    NthWeekday,
    OneDate,
)
from rpatrig.rules.cron.fields import (
    DAY_OF_MONTH,
    HOUR,
    MINUTE,
    MONTH,
    QUARTZ_WEEKDAY,
    SECOND,
    UNIX_WEEKDAY,
    YEAR,
    expand,
    value_of,
)

# Room for every value of every field, written out.
LONGEST_EXPRESSION = 1500

_SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_UNIX_FIELDS = (MINUTE, HOUR, DAY_OF_MONTH, MONTH, UNIX_WEEKDAY)
_QUARTZ_FIELDS = (SECOND, MINUTE, HOUR, DAY_OF_MONTH, MONTH, QUARTZ_WEEKDAY, YEAR)

# What web pages and word processors put into copied text: invisible marks, and other dashes for a hyphen.
_PASTED = str.maketrans("\u2010\u2011\u2013\u2212", "----", "\u200b\u200e\u200f\u2060\ufeff")


class Cron(NamedTuple):
    """A parsed expression: the values that each field allows."""

    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: CronDays
    follows_elapsed_time: bool  # otherwise its times are fixed, and each fires once when the clocks change


@lru_cache(maxsize=4096)
def parse_cron(text: str) -> Cron:
    """Parse an expression, or raise an `InvalidError` that names the field at fault."""
    fields = _split(text)
    quartz = len(fields) > 5
    second, minute, hour, *day_fields = fields if quartz else ["0", *fields]
    wildcards = ("*", "0/", "00/", "/") if quartz else ("*",)
    return Cron(
        expand(SECOND, second, quartz),
        expand(MINUTE, minute, quartz),
        expand(HOUR, hour, quartz),
        _days(quartz, *day_fields),
        minute.startswith(wildcards) or hour.startswith(wildcards),
    )


def _split(text: str) -> list[str]:
    """Split an expression or a shorthand into its fields, in upper case."""
    if len(text) > LONGEST_EXPRESSION:
        raise InvalidError(
            f"the cron expression is over the limit of {LONGEST_EXPRESSION} characters.",
            "Use ranges and steps in place of long lists.",
        )
    fields = (text if text.isascii() else text.translate(_PASTED)).split()
    if len(fields) == 1 and fields[0].startswith("@"):
        return _shorthand(fields[0].lower()).split()
    if not 5 <= len(fields) <= 7:
        raise InvalidError(
            f"the cron expression {quoted(text)} needs 5, 6 or 7 fields, but has {len(fields)}.",
            "Write minute, hour, day-of-month, month and day-of-week, in quotes, such as "
            '"0 9 * * MON-FRI". Quartz puts seconds first and may end with a year.',
        )
    if not text.isascii():  # other scripts' digits would pass for numbers
        for field, part in zip(_UNIX_FIELDS if len(fields) == 5 else _QUARTZ_FIELDS, fields, strict=False):
            if not part.isascii():
                raise field.refusal(part, "it has a character that is not ASCII")
    return [part.upper() for part in fields]


def _shorthand(word: str) -> str:
    if word == "@reboot":
        raise InvalidError(
            "@reboot is not a time, so no trigger can be scheduled on it.",
            "Have cron or systemd run `rpatrig trigger start-now NAME` at boot.",
        )
    if word not in _SHORTHANDS:
        hint = did_you_mean(word, _SHORTHANDS) or f"Use one of {', '.join(_SHORTHANDS)}."
        raise InvalidError(f"unknown cron shorthand {quoted(word)}.", hint)
    return _SHORTHANDS[word]


@lru_cache(maxsize=4096)
def _days(quartz: bool, dates: str, months: str, weekdays: str, years: str = "*") -> CronDays:
    in_months = expand(MONTH, months, quartz)
    rule = _quartz_rule(dates, weekdays) if quartz else _unix_rule(dates, weekdays)
    days = CronDays(rule, in_months, None if years == "*" else expand(YEAR, years, quartz))
    if days.ever_match():
        return days
    if days.years and CronDays(rule, in_months, None).ever_match():
        cause = "it can never fire, as no such day falls in that year"
        raise YEAR.refusal(years, cause, "Choose another year, or leave the year out.")
    cause = f"it can never fire, as month {quoted(months, 40)} has no such day"
    raise DAY_OF_MONTH.refusal(dates, cause, 'For the last day of a month use Quartz\'s L: "0 0 9 L * ?".')


def _unix_rule(dates: str, weekdays: str) -> DayRule:
    return Listed(
        expand(DAY_OF_MONTH, dates, False),
        tuple(sorted({weekday % 7 for weekday in expand(UNIX_WEEKDAY, weekdays, False)})),
        either=not dates.startswith("*") and not weekdays.startswith("*"),
    )


def _quartz_rule(dates: str, weekdays: str) -> DayRule:
    if dates == weekdays == "?":
        hint = "Write * in one of them to fire every day."
        raise QUARTZ_WEEKDAY.refusal(weekdays, "day-of-month and day-of-week cannot both be ?", hint)
    if dates == "?":
        return _quartz_weekdays(weekdays)
    by_date = _quartz_dates(dates)
    if weekdays == "?" or dates == weekdays == "*":
        return by_date
    # Other six-field dialects put the seconds last, or count Sunday as 0: guessing could pick the wrong day.
    cause = "six or seven fields are Quartz, which needs ? in either day-of-month or day-of-week"
    hint = "Put ? in the day field that you do not use (in Quartz, 1 is Sunday), or write five-field cron."
    raise (DAY_OF_MONTH.refusal(dates, cause, hint) if dates == "*" else QUARTZ_WEEKDAY.refusal(weekdays, cause, hint))


def _quartz_dates(text: str) -> DayRule:
    if last := re.fullmatch(r"L(?:-([0-9]+))?(W?)", text):
        days_before = int(last[1] or 0)
        if days_before > 30:
            raise DAY_OF_MONTH.refusal(text, "no month is that long", "Use L-1 to L-30.")
        return OneDate(days_before, from_end=True, nearest_weekday=bool(last[2]))
    if nearest := re.fullmatch(r"([0-9]+)W", text):
        return OneDate(value_of(DAY_OF_MONTH, nearest[1], text), from_end=False, nearest_weekday=True)
    return Listed(expand(DAY_OF_MONTH, text, True), EVERY_WEEKDAY, either=False)


def _quartz_weekdays(text: str) -> DayRule:
    if text == "L":  # alone, it is the last day of the week
        return Listed(EVERY_DATE, (SATURDAY,), either=False)
    if special := re.fullmatch(r"([0-9]+|[A-Z]+)(?:L|#([0-9]+))", text):
        nth = int(special[2] or LAST)
        if nth != LAST and not 1 <= nth <= 5:
            hint = "Use #1 to #5, or L for the last: 6L is the last Friday."
            raise QUARTZ_WEEKDAY.refusal(text, "a weekday comes 1 to 5 times in a month", hint)
        return NthWeekday(value_of(QUARTZ_WEEKDAY, special[1], text) - 1, nth)
    return Listed(EVERY_DATE, tuple(day - 1 for day in expand(QUARTZ_WEEKDAY, text, True)), either=False)
