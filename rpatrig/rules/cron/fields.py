"""One field of a cron expression, from its text to the numbers that it allows."""

import re
from functools import lru_cache
from typing import NamedTuple

from rpatrig.model.errors import (
    InvalidError,
    RpatrigError,
)
from rpatrig.model.wording import quoted

MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
DAY_NAMES = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")


class Field(NamedTuple):
    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()  # of the values from `low` on

    @property
    def size(self) -> int:
        return self.high - self.low + 1

    def refusal(self, text: str, cause: str, hint: str = "") -> RpatrigError:
        return InvalidError(
            f"bad {self.name} field {quoted(text, 40)} in the cron expression: {cause}.",
            hint or self._usage(),
        )

    def _usage(self) -> str:
        values = f"{self.low} to {self.high}"
        if self.names:
            first, last = self.names[0], self.names[-1]
            values += f" ({self.low} is {first}) or {first[:3].upper()} to {last[:3].upper()}"
        return f"The {self.name} field takes {values}, with * for all, and lists (,), ranges (-) and steps (/)."


SECOND = Field("second", 0, 59)
MINUTE = Field("minute", 0, 59)
HOUR = Field("hour", 0, 23)
DAY_OF_MONTH = Field("day-of-month", 1, 31)
MONTH = Field("month", 1, 12, MONTH_NAMES)
UNIX_WEEKDAY = Field("day-of-week", 0, 7, DAY_NAMES)
QUARTZ_WEEKDAY = Field("day-of-week", 1, 7, DAY_NAMES)
YEAR = Field("year", 1970, 2099)

_TERM = r"(?:(?P<first>[0-9A-Z]+)(?:-(?P<last>[0-9A-Z]+))?|\*|(?=/))(?:/(?P<step>[0-9]{1,9}))?"
_QUARTZ_ONLY = r"\?|L|LW|L-[0-9]+W?|[0-9]+W|(?:[0-9]|[A-Z]{3})(?:L|#[0-9]+)"


@lru_cache(maxsize=4096)
def expand(field: Field, text: str, quartz: bool) -> tuple[int, ...]:
    """The values, ascending, of a list of numbers, names, ranges and steps in upper case."""
    values: set[int] = set()
    for term in dict.fromkeys(text.split(",")):
        values.update(_expand_term(field, term, text, quartz))
    return tuple(sorted(values))


def value_of(field: Field, word: str, text: str) -> int:
    """The number for one value or name, which is part of the field's `text`."""
    if word.isdigit():
        if not field.low <= int(word) <= field.high:
            raise field.refusal(text, f"{quoted(word, 20)} is not between {field.low} and {field.high}")
        return int(word)
    for value, name in enumerate(field.names, field.low):
        if word in (name.upper(), name[:3].upper()):
            return value
    raise field.refusal(text, f"{quoted(word, 20)} is not a number{' or a name' if field.names else ''}")


def _expand_term(field: Field, term: str, text: str, quartz: bool) -> tuple[int, ...]:
    if term == "*":
        return tuple(range(field.low, field.high + 1))
    if term.isdigit():
        return (value_of(field, term, text),)
    if re.fullmatch(_QUARTZ_ONLY, term) and not (field is MONTH and term.isalpha()):
        raise _misplaced(field, term, text, quartz)
    parts = re.fullmatch(_TERM, term)
    if not parts or (term.startswith("/") and not quartz):
        raise field.refusal(text, f"{quoted(term, 20)} cannot be read" if term else "an entry is empty")

    first = value_of(field, parts["first"], text) if parts["first"] else field.low
    implied_last = field.high if parts["step"] else first
    last = value_of(field, parts["last"], text) if parts["last"] else implied_last
    if last < first and (not quartz or field is YEAR):
        sunday = " Sunday is also 7." if field is UNIX_WEEKDAY else ""
        hint = f"Write the lower end first, or list two ranges.{sunday}"
        raise field.refusal(text, "the range runs backwards", hint)

    step = int(parts["step"] or 1)
    if step == 0:
        raise field.refusal(text, "a step cannot be 0")
    if quartz and parts["step"] and re.search("[A-Z]", term):
        raise field.refusal(text, "Quartz ignores a step after a name", "Use numbers, or list the names.")
    if quartz and step > field.size:
        hint = "Steps start again in each cycle of the field. For a longer interval, use --every."
        raise field.refusal(text, f"the step is over {field.size}", hint)
    return _stepped_range(field, first, last, step)


def _misplaced(field: Field, term: str, text: str, quartz: bool) -> RpatrigError:
    if quartz:
        hint = (
            "The order is second, minute, hour, day-of-month, month, day-of-week, year. "
            "?, L, W and # stand alone in one of the two day fields."
        )
        return field.refusal(text, f"{quoted(term, 20)} cannot stand here", hint)
    hint = 'Write it as Quartz, with seconds first and 1 for Sunday, such as "0 0 9 L * ?".'
    return field.refusal(text, "five-field cron has no ?, L, W or #", hint)


def _stepped_range(field: Field, first: int, last: int, step: int) -> tuple[int, ...]:
    """Every `step`th value from `first` to `last`, going round the end of the field if `last` is lower."""
    span = (last - first) % field.size
    if step > span:  # croniter would read 5-5 as the whole field
        return (first,)
    return tuple(field.low + (first - field.low + past) % field.size for past in _steps(span, step))


@lru_cache(maxsize=1024)
def _steps(span: int, step: int) -> tuple[int, ...]:
    """The distances from the start of a range to each of its values."""
    from croniter import croniter

    # croniter's widest field serves for all, which keeps its own numbering of weekdays out of the result.
    years = croniter.expand(f"0 0 1 1 * 0 {YEAR.low}-{YEAR.low + span}/{step}")[0][-1]
    return tuple(range(span + 1)) if "*" in years else tuple(int(year) - YEAR.low for year in years)
