"""The lines and components of an iCalendar file.

icalendar reads the single lines. Its whole-file parser is not used: it knows no line numbers, and it keeps
the zones that one file defines for the next.
"""

import io
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from icalendar.parser import Contentline

from rpatrig.formats.calendars.ics.day_off_markers import APPLE_DAY
from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.model.wording import quoted

# All others are passed over, so a fault in them (feeds are full of bad DTSTAMPs) does no harm.
_WANTED = frozenset(
    {"PRODID", "METHOD", "X-WR-TIMEZONE"}
    | {"UID", "SEQUENCE", "STATUS", "SUMMARY", "DESCRIPTION", APPLE_DAY, "X-MICROSOFT-CDO-ALLDAYEVENT"}
    | {"DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXRULE", "EXDATE", "RECURRENCE-ID"}
    | {"TZID", "TZOFFSETFROM", "TZOFFSETTO"}
)
_NAME = re.compile(r"[A-Za-z0-9-]*")
_DEEPEST = 10
_MOST_COMPONENTS = 200_000
_DAMAGE_HINT = "The file is damaged or cut short. Export or download it again."


class Property(NamedTuple):
    value: str
    parameters: Mapping[str, object]


class Component(NamedTuple):
    """What lies between a BEGIN and its END."""

    kind: str
    line: int
    lines: dict[str, list[str]]  # by property name, unfolded but not yet parsed
    children: list["Component"]

    def every(self, name: str) -> list[Property]:
        """Return the properties of this name. One with an empty value, such as a bare `RRULE:`, is absent."""
        return [found for found in map(_property, self.lines.get(name, ())) if found.value]

    def one(self, name: str) -> Property | None:
        """Return the property of this name or None, and refuse two that differ."""
        found = self.every(name)
        if any(other != found[0] for other in found[1:]):
            raise InvalidError(f"it has more than one {name}.")
        return found[0] if found else None

    def text(self, name: str) -> str:
        """Return the value of a descriptive property, or "". Faults in its parameters do not matter."""
        if name not in self.lines:
            return ""
        line = self.lines[name][0]
        try:
            return _property(line).value
        except RpatrigError:
            return line.partition(":")[2].strip()


def read_calendars(text: str) -> list[Component]:
    """Parse each VCALENDAR in a file.

    Whatever is begun must be ended: that is how a truncated file shows.
    """
    calendars: list[Component] = []
    nest: list[Component] = []
    begun = 0
    for number, line in _unfolded(text):
        found = _NAME.match(line)
        name = found[0].upper() if found else ""
        if name not in ("BEGIN", "END") or not line[len(name) :].lstrip().startswith(":"):
            if nest and name in _WANTED:
                nest[-1].lines.setdefault(name, []).append(line)
            continue
        kind = line.partition(":")[2].strip().upper()
        if name == "END":
            if not nest:
                raise InvalidError(f"line {number}: {quoted(line)} has no BEGIN.", _DAMAGE_HINT)
            if nest[-1].kind != kind:
                raise _not_ended(nest[-1], f"line {number} is {quoted(line)}")
            nest.pop()
            continue
        _check_place(kind, nest, number)
        if (begun := begun + 1) > _MOST_COMPONENTS:
            raise InvalidError(f"line {number}: the file has more than {_MOST_COMPONENTS:,} entries.")
        component = Component(kind, number, {}, [])
        (nest[-1].children if nest else calendars).append(component)
        nest.append(component)
    if nest:
        raise _not_ended(nest[-1], "the file stops")
    return calendars


def _check_place(kind: str, nest: list[Component], line: int) -> None:
    if not nest and kind != "VCALENDAR":
        raise InvalidError(f"line {line}: {quoted(kind)} is outside any VCALENDAR.", _DAMAGE_HINT)
    if len(nest) > {"VCALENDAR": 0, "VEVENT": 1}.get(kind, _DEEPEST):
        raise _not_ended(nest[-1], f"line {line} begins {quoted(kind)}")


def _not_ended(component: Component, instead: str) -> InvalidError:
    name = component.text("SUMMARY")
    what = f"event {quoted(name)}" if name else quoted(component.kind)
    return InvalidError(f"line {component.line}: {what} has no END before {instead}.", _DAMAGE_HINT)


def _unfolded(text: str) -> Iterator[tuple[int, str]]:
    """Yield each logical line, with the number of the line on which it starts."""
    start, parts = 1, [""]
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        line = line.rstrip("\n")
        if line.startswith((" ", "\t")):
            parts.append(line[1:])
        elif line:
            yield start, "".join(parts).strip()
            start, parts = number, [line.lstrip("\ufeff")]  # joined files keep their byte-order marks
    yield start, "".join(parts).strip()


def _property(line: str) -> Property:
    name, colon, value = line.partition(":")
    if colon and "\\" not in value and _NAME.fullmatch(name):
        return Property(value.strip(), {})
    try:
        _, parameters, value = Contentline(line).parts()  # type: ignore[no-untyped-call]
    except ValueError:
        colon = ""
    if not colon:
        raise InvalidError(f"the line {quoted(line)} is malformed.")
    return Property(value.strip(), parameters)
