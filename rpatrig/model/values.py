"""The types of options: how each is read from a command line or a set-up file, and written back."""

import json
import os
import re
from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from rpatrig.model import json_text, limits, times, weekly_hours
from rpatrig.model.calendars import FULL_WEEKDAYS, WEEKDAYS
from rpatrig.model.errors import InvalidError
from rpatrig.model.items import PRIORITIES, parse_priority
from rpatrig.model.locations import expand_home
from rpatrig.model.states import AlertOn
from rpatrig.model.wording import did_you_mean, quoted

_ENCODER = json.JSONEncoder(ensure_ascii=False, sort_keys=True, allow_nan=False)


class Origin(NamedTuple):
    """What relative times and paths are relative to."""

    zone: ZoneInfo
    now: float
    directory: str
    home: str = ""


class ValueType(NamedTuple):
    metavar: str
    read: Callable[[Any, Origin], Any]
    write: Callable[[Any, ZoneInfo], Any] = lambda value, zone: value
    repeats: bool = False


def text(raw: object) -> str:
    if not isinstance(raw, str):
        raise InvalidError(f"{quoted(raw)} is not text.", "Put it in quotes.")
    if "\0" in raw:
        raise InvalidError("text cannot hold a NUL character.")
    json_text.check_size(raw, "the text", limits.INPUT_BYTES)
    return raw


def filled(raw: object) -> str:
    if not text(raw).strip():
        raise InvalidError("the value is empty.")
    return str(raw)


def name(raw: object) -> str:
    if not text(raw).strip():
        raise InvalidError("a name cannot be empty.")
    if len(str(raw)) > limits.NAME_LENGTH:
        raise InvalidError(f"the name {quoted(raw, 30)} is over the limit of {limits.NAME_LENGTH} characters.")
    return str(raw)


def one_of(raw: object, words: tuple[str, ...]) -> str:
    """Return the word that was meant, in any letter case, with or without its hyphens."""
    typed = re.sub("[-_ ]", "", str(raw).lower())
    for word in words:
        if word.replace("-", "") == typed:
            return word
    hint = f"{did_you_mean(str(raw), words)} Use one of: {', '.join(words)}."
    raise InvalidError(f"{quoted(raw)} is not a choice here.", hint.strip())


def as_json(value: object) -> str:
    """Return the one spelling of a stored list or mapping, so that equal values are equal text."""
    return _ENCODER.encode(value)


def pairs(raw: object) -> dict[str, Any]:
    """Return a mapping from a table, or from KEY=VALUE words."""
    if isinstance(raw, dict):
        return raw
    found: dict[str, str] = {}
    for word in _listed(raw):
        key, equals, value = text(word).partition("=")
        if not key or not equals:
            raise InvalidError(f"{quoted(word)} is not KEY=VALUE.")
        if found.setdefault(key, value) != value:
            raise InvalidError(f"{quoted(key)} is given twice, with different values.")
    return found


def inputs(values: dict[str, Any]) -> str:
    json_text.dump(values, "the set of inputs", limits.INPUT_BYTES)
    return as_json(values)


def _listed(raw: object) -> list[Any]:
    return list(raw) if isinstance(raw, list | tuple) else [raw]


def _plain(metavar: str, read: Callable[[Any], Any]) -> ValueType:
    return ValueType(metavar, lambda raw, origin: read(raw))


def _stored_as_json(metavar: str, read: Callable[[Any], str]) -> ValueType:
    return ValueType(metavar, lambda raw, origin: read(raw), lambda value, zone: json.loads(value), True)


def choice(*words: str) -> ValueType:
    return _plain("|".join(words), lambda raw: one_of(raw, words))


def number(lowest: int, highest: int = 1_000_000_000) -> ValueType:
    def read(raw: object) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,18}", str(raw).strip()):
            raise InvalidError(f"{quoted(raw)} is not a whole number.")
        if not lowest <= (value := int(str(raw).strip())) <= highest:
            raise InvalidError(f"{value} is out of range.", f"Use a number from {lowest} to {highest:,}.")
        return value

    return _plain("N", read)


def duration(shortest: float = 0.001, *, whole: bool = False) -> ValueType:
    def read(raw: object, origin: Origin) -> float:
        seconds = times.parse_duration(str(raw))
        if seconds < shortest:
            raise InvalidError(f"{quoted(raw)} is too short.", f"Use at least {times.format_duration(shortest)}.")
        if whole and seconds % 1:
            raise InvalidError(f"{quoted(raw)} is not a whole number of seconds.")
        return seconds

    return ValueType("DURATION", read, lambda value, zone: times.format_duration(value))


def _switch(raw: object) -> bool:
    return one_of(raw, ("true", "false", "yes", "no", "on", "off", "1", "0")) in ("true", "yes", "on", "1")


def _time(raw: object, origin: Origin) -> float:
    written = raw.isoformat() if isinstance(raw, date) else text(raw)
    return float(int(times.parse_time(written, origin.zone, origin.now)))


def _path(raw: object, origin: Origin) -> str:
    return absolute(expand_home(filled(raw), origin.home), origin.directory)


def absolute(path: str, directory: str) -> str:
    """Return the full path, with its symbolic links kept, so that it follows one such as `current` when that moves."""
    joined = os.path.join(directory, path)
    above, climbs, below = f"{joined}/".rpartition("/../")
    # ".." leaves the directory that a link leads to, and not the one that holds the link.
    if climbs and os.path.realpath(above + climbs) != os.path.realpath(os.path.normpath(above + climbs)):
        joined = os.path.join(os.path.realpath(above + climbs), below.lstrip("/"))
    return os.path.normpath(joined)


def parse_size(raw: object) -> int:
    """Return the bytes in a size such as `500KB`, `20MB` or `1GiB`."""
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,6})?) ?(?:([kmgt])(i?))?b?", str(raw).strip().lower())
    if not match:
        raise InvalidError(f"{quoted(raw)} is not a size.", "Write one like 500KB, 20MB or 1GB.")
    size: int = round(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))
    if not 1000 <= size <= 10**15:
        raise InvalidError(f"the size {quoted(raw)} is out of range.", "Use at least 1KB, and at most 1000TB.")
    return size


def format_size(size: int) -> str:
    """Return the shortest text that `parse_size` reads back as this size."""
    units = {"TB": 10**12, "GiB": 1 << 30, "GB": 10**9, "MiB": 1 << 20, "MB": 10**6, "KB": 1000, "KiB": 1024, "B": 1}
    return min((f"{size // each}{unit}" for unit, each in units.items() if not size % each), key=len)


def _umask(raw: object) -> int:
    if not isinstance(raw, str) or not re.fullmatch(r"0?[0-7]{3}", raw.strip()):
        raise InvalidError(f"{quoted(raw)} is not a umask.", 'Write three octal digits as text, such as "077".')
    return int(raw, 8)


def refuse_unexpanded_path(name: str, value: str) -> None:
    """Refuse a search path that names itself. Nothing expands it, so the job would lose the usual directories."""
    if name.endswith("PATH") and re.search(rf"\$\{{?{re.escape(name)}\b", value):
        cause = f"{name} holds ${name}, which is not expanded: a job inherits no variables."
        raise InvalidError(cause, "Write out every directory.")


def _command(raw: object) -> str:
    if not isinstance(raw, list | tuple) or not raw or not raw[0]:
        raise InvalidError("a command is a list of words.", 'Write ["./run.sh", "--all"], or use shell.')
    return as_json([text(word) for word in raw])


def _variables(raw: object) -> str:
    variables = {}
    for key, value in pairs(raw).items():
        if not text(key) or "=" in key:
            raise InvalidError(f"{quoted(key)} cannot be the name of a variable.")
        variables[key] = json.dumps(value) if isinstance(value, int) else text(value)
        refuse_unexpanded_path(key, variables[key])
    json_text.dump(variables, "the set of variables", limits.INPUT_BYTES)
    return as_json(variables)


def _maps(raw: object) -> str:
    targets: list[list[str]] = []
    for word in _listed(raw):
        parts = text(word).split(":")
        if len(parts) not in (2, 3) or not all(parts):
            raise InvalidError(f"{quoted(word)} is not ACCOUNT:MACHINE or ACCOUNT:MACHINE:HOST.")
        if parts in targets:
            raise InvalidError(f"{quoted(word)} is given twice.", "Use --jobs for more jobs on each pair.")
        targets.append(parts)
    return as_json(targets)


def _weekend(raw: object) -> str:
    words = re.findall(r"[^,\s]+", ",".join(map(text, _listed(raw))).lower())
    if words == ["none"]:
        return "none"
    days = {one_of(word[:3] if word in FULL_WEEKDAYS else word, WEEKDAYS) for word in words}
    if not 0 < len(days) < len(WEEKDAYS):
        raise InvalidError("a weekend has one to six days.", "Write it like sat,sun, or none.")
    return ",".join(day for day in WEEKDAYS if day in days)


def _hours(raw: object) -> str | None:
    each = (weekly_hours.canonical(part) for word in _listed(raw) for part in text(word).split(";"))
    return weekly_hours.SEPARATOR.join(dict.fromkeys(each)) or None


def _blackout(raw: object) -> str | None:
    if (hours := _hours(raw)) and not weekly_hours.changes(hours):
        raise InvalidError(
            "these hours fill the whole week, so no job would ever start.", "Disable the trigger instead."
        )
    return hours


def _stretches(stored: str | None, zone: ZoneInfo) -> list[str]:
    return stored.split(weekly_hours.SEPARATOR) if stored else []


def _one_or_list(stored: str | None, zone: ZoneInfo) -> str | list[str]:
    return each[0] if len(each := _stretches(stored, zone)) == 1 else each


def lock_name(raw: object) -> str:
    # Searches rely on a lock's name standing in a JSON list just as it is.
    if re.search(r'[",\\\0-\x1f]', name(raw)):
        hint = "For several locks, repeat --lock."
        raise InvalidError(f"a lock's name has no comma, quote or backslash, and {quoted(raw)} has one.", hint)
    return str(raw)


def _factor(raw: object) -> float:
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,6})?", written := str(raw).strip()) or not 1 <= float(written) <= 100:
        raise InvalidError(
            f"{quoted(raw)} is not a factor from 1 to 100.", "Use 2 to double the wait, or 1 to keep it."
        )
    return float(written)


def _exit_statuses(raw: object) -> str:
    words = re.findall(r"[^,\s]+", ",".join(map(str, _listed(raw))))
    if not words or not all(re.fullmatch("[0-9]{1,3}", word) and int(word) < 256 for word in words):
        raise InvalidError(f"{quoted(raw)} is not a list of exit statuses.", "Write numbers up to 255, like 0,1.")
    return ",".join(map(str, sorted({0, *map(int, words)})))


def _due(raw: object) -> str:
    if clock := re.fullmatch(f"{weekly_hours.CLOCK}(?::00)?", str(raw).strip()):
        return f"{int(clock[1]) % 24:02}:{clock[2]}"
    try:
        seconds = times.parse_duration(str(raw))
    except InvalidError:
        seconds = 0.0
    if seconds < 1:
        raise InvalidError(f"{quoted(raw)} is not a time of day or a duration.", "Write one like 07:00 or 2h.")
    return times.format_duration(seconds)


TEXT = _plain("TEXT", filled)
NAME = _plain("NAME", name)
ZONE = _plain("ZONE", lambda raw: times.zone_name(text(raw)))
CRON = _plain("EXPRESSION", lambda raw: " ".join(filled(raw).split()))
WEEKEND = _plain("sat,sun|none", _weekend)
WINDOW = ValueType("HOURS", lambda raw, origin: _hours(raw), _one_or_list, True)
BLACKOUT = ValueType("HOURS", lambda raw, origin: _blackout(raw), _stretches, True)
FACTOR = _plain("FACTOR", _factor)
DUE = _plain("HH:MM|DURATION", _due)
EXIT_STATUSES = _plain("N,N", _exit_statuses)
ALERT_ON = ValueType(
    "|".join(AlertOn), lambda raw, origin: AlertOn(one_of(raw, tuple(AlertOn))), lambda value, zone: str(value)
)
SWITCH = ValueType("true|false", lambda raw, origin: _switch(raw), lambda value, zone: bool(value))
TIME = ValueType("TIME", _time, times.iso)
PATH = ValueType("PATH", _path)
SIZE = ValueType("SIZE", lambda raw, origin: parse_size(raw), lambda value, zone: format_size(value))
UMASK = ValueType("MASK", lambda raw, origin: _umask(raw), lambda value, zone: f"{value:03o}")
PRIORITY = ValueType(
    "high|normal|low", lambda raw, origin: parse_priority(str(raw)), lambda value, zone: PRIORITIES[value]
)
COMMAND = _stored_as_json("COMMAND", _command)
VARIABLES = _stored_as_json("KEY=VALUE", _variables)
INPUTS = _stored_as_json("KEY=VALUE", lambda raw: inputs(pairs(raw)))
NAMES = _stored_as_json("NAME", lambda raw: as_json(sorted(set(map(name, _listed(raw))))))
TRIGGERS, QUEUES = NAMES._replace(metavar="TRIGGER"), NAMES._replace(metavar="QUEUE")
LOCKS = _stored_as_json("LOCK", lambda raw: as_json(sorted(set(map(lock_name, _listed(raw))))))
MAPS = ValueType(
    "ACCOUNT:MACHINE[:HOST]",
    lambda raw, origin: _maps(raw),
    lambda value, zone: [":".join(parts) for parts in json.loads(value)],
    True,
)
