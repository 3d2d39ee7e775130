"""One field of a cron expression, from its text to the numbers that it allows.

croniter expands the ranges and steps, with their wrap-around and the lists that hold them. This module checks
each term first, since croniter takes more than cron and Quartz do and does not say which field is wrong. It then
writes the term as a number or as `first-last/step`, which avoids what croniter lacks or reads differently:

| Written                | croniter                  | Here                     |
|------------------------|---------------------------|--------------------------|
| `5-5`                  | the whole field           | 5                        |
| `1/2` as Unix weekdays | stops at Saturday         | reaches 7, Sunday        |
| `2-6` as Quartz's      | Tuesday to Saturday       | Monday to Friday         |
| `JANUARY`, `/5`        | refused                   | 1, and Quartz's `*/5`    |

A field of single values, or `*`, has nothing to expand and does not import croniter, which would slow a tick
by about a third.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from rpatrig.model.errors import InvalidError
from rpatrig.model.wording import quoted

MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
DAY_NAMES = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")


class Field(NamedTuple):
    """One field of an expression, and the values that it takes."""

    name: str
    low: int
    high: int
    column: int  # its place in croniter's order, where seconds come after the weekday
    names: tuple[str, ...] = ()  # of the values from `low` on
    offset: int = 0  # how much higher its values are than croniter's

    @property
    def size(self) -> int:
        return self.high - self.low + 1

    @property
    def every_value(self) -> tuple[int, ...]:
        return tuple(range(self.low, self.high + 1))

    def refusal(self, text: str, cause: str, hint: str = "") -> InvalidError:
        """Build the error for a fault in this field. The default hint says what the field takes."""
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


class _Term(NamedTuple):
    """One entry of a list: every `step`th value from `first` to `last`, round the field's end if `last` is lower."""

    first: int
    last: int
    step: int = 1

    @property
    def is_single(self) -> bool:
        return self.first == self.last

    def for_croniter(self, offset: int) -> str:
        first, last = self.first - offset, self.last - offset
        return str(first) if self.is_single else f"{first}-{last}/{self.step}"


SECOND = Field("second", 0, 59, column=5)
MINUTE = Field("minute", 0, 59, column=0)
HOUR = Field("hour", 0, 23, column=1)
DAY_OF_MONTH = Field("day-of-month", 1, 31, column=2)
MONTH = Field("month", 1, 12, column=3, names=MONTH_NAMES)
UNIX_WEEKDAY = Field("day-of-week", 0, 7, column=4, names=DAY_NAMES)
QUARTZ_WEEKDAY = Field("day-of-week", 1, 7, column=4, names=DAY_NAMES, offset=1)
YEAR = Field("year", 1970, 2099, column=6)

_TERM = r"(?:(?P<first>[0-9A-Z]+)(?:-(?P<last>[0-9A-Z]+))?|\*|(?=/))(?:/(?P<step>[0-9]{1,9}))?"
_QUARTZ_ONLY = r"\?|L|LW|L-[0-9]+W?|[0-9]+W|(?:[0-9]|[A-Z]{3})(?:L|#[0-9]+)"


@lru_cache(maxsize=4096)
def expand(field: Field, text: str, quartz: bool) -> tuple[int, ...]:
    """Return the values, ascending, of a list of numbers, names, ranges and steps in upper case.

    In Unix's day-of-week field, Sunday may come back as 0, as 7 or as both.
    """
    written = dict.fromkeys(text.split(","))
    terms = [_read_term(field, term, text, quartz) for term in written if term != "*"]
    if "*" in written:
        return field.every_value
    if all(term.is_single for term in terms):
        return tuple(sorted({term.first for term in terms}))
    return _expand_with_croniter(field, terms)


def value_of(field: Field, word: str, text: str) -> int:
    """Return the number for one value or name, which is part of the field's `text`."""
    if word.isdigit():
        if not field.low <= int(word) <= field.high:
            raise field.refusal(text, f"{quoted(word, 20)} is not between {field.low} and {field.high}")
        return int(word)
    for value, name in enumerate(field.names, field.low):
        if word in (name.upper(), name[:3].upper()):
            return value
    raise field.refusal(text, f"{quoted(word, 20)} is not a number{' or a name' if field.names else ''}")


def _read_term(field: Field, term: str, text: str, quartz: bool) -> _Term:
    """Check one entry of the field's `text` against its dialect, and return it in numbers."""
    if term.isdigit():
        value = value_of(field, term, text)
        return _Term(value, value)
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
    reaches_a_second_value = step <= (last - first) % field.size
    return _Term(first, last if reaches_a_second_value else first, step)


def _misplaced(field: Field, term: str, text: str, quartz: bool) -> InvalidError:
    """Build the error for a ?, L, W or # where the dialect has none."""
    if quartz:
        hint = (
            "The order is second, minute, hour, day-of-month, month, day-of-week, year. "
            "?, L, W and # stand alone in one of the two day fields."
        )
        return field.refusal(text, f"{quoted(term, 20)} cannot stand here", hint)
    hint = 'Write it as Quartz, with seconds first and 1 for Sunday, such as "0 0 9 L * ?".'
    return field.refusal(text, "five-field cron has no ?, L, W or #", hint)


def _expand_with_croniter(field: Field, terms: list[_Term]) -> tuple[int, ...]:
    from croniter import croniter

    columns = ["*"] * 7
    columns[field.column] = ",".join(term.for_croniter(field.offset) for term in terms)
    expanded, _ = croniter.expand(" ".join(columns))
    values = expanded[field.column]
    return field.every_value if "*" in values else tuple(sorted(int(value) + field.offset for value in values))
