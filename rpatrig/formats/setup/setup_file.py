"""Set-up files: TOML with a table for each thing, whose keys are its command's options."""

import re
import tomllib
from collections.abc import Mapping
from datetime import date
from types import TracebackType
from typing import Any, NamedTuple

from rpatrig.formats.dates import parse_date
from rpatrig.formats.setup.json_inputs import read_inputs
from rpatrig.model import options, values
from rpatrig.model.definitions import KINDS, Calendar, Named, Process, Settings, Trigger, plural
from rpatrig.model.errors import InvalidError, RpatrigError, StorageError, UnconfirmedError
from rpatrig.model.json_output import UNSAFE_CHARACTERS
from rpatrig.model.wording import did_you_mean, quoted

Table = dict[str, Any]

DAY_KEYS = ("days", "working-days")
# A calendar's file, and the options of `calendar import` that say how to read it.
FILE_KEYS = ("file", "include", "exclude", "encoding", "date-order", "skip-rows")

_SECTIONS: dict[str, type] = {"settings": Settings} | {plural(kind): kind for kind in KINDS}
_KEYS = {kind: set(table) for kind, table in options.OPTIONS.items()}
_KEYS[Trigger] |= {*options.OWN_PROCESS}
_KEYS[Calendar] |= {*DAY_KEYS, *FILE_KEYS}
_TIME_KEYS = {name for name, option in options.TRIGGER.items() if option.type is values.TIME}
# TOML lets these through unescaped, but terminals act on them.
_UNSAFE = re.compile(f"[{UNSAFE_CHARACTERS}\ufeff]")


class SetUp(NamedTuple):
    """The tables that a set-up file declares."""

    settings: Table | None
    tables: dict[type[Named], dict[str, Table]]  # every kind, in the order of KINDS
    inline: frozenset[str] = frozenset()  # the processes that are written in their trigger's table


def located(kind: type, name: str, error: RpatrigError) -> RpatrigError:
    """Return the error, led by the heading of the table that caused it."""
    key = name if re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name) else quoted(name)
    heading = "settings" if kind is Settings else f"{plural(kind)}.{key}"
    # A mistake in a file is never wrong usage, but a doubt is still a question.
    failure = UnconfirmedError if isinstance(error, UnconfirmedError) else InvalidError
    return failure(f"[{heading}]: {error.message}", error.hint)


class InTable(NamedTuple):
    """A context in which a refusal is led by the heading of the table that caused it."""

    kind: type
    name: str = ""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if isinstance(error, RpatrigError) and not isinstance(error, StorageError):
            raise located(self.kind, self.name, error) from None


def read_setup(text: str) -> SetUp:
    """Parse a set-up file.

    Its keys are checked here, and their values by whoever applies it.
    """
    try:
        document = tomllib.loads(text)
        repr(document)  # Fails here, and not in some message, on a number too long or a table too deep to show.
    except RecursionError:
        raise InvalidError("the file is nested too deeply.") from None
    except ValueError as error:
        hint = "Text goes in straight quotes, and text with a backslash in single ones."
        raise InvalidError(f"the file is not valid TOML: {error}.", hint) from None
    for section, content in document.items():
        if section not in _SECTIONS:
            hint = did_you_mean(section, _SECTIONS) or f"Use one of: {', '.join(_SECTIONS)}."
            raise InvalidError(f"unknown table {quoted(section)}.", hint)
        if not isinstance(content, dict):
            heading = section if section == "settings" else f"{section}.NAME"
            raise InvalidError(f"{quoted(section)} is not a table.", f"Head it [{heading}], in single brackets.")
    settings = _checked(Settings, "settings", document["settings"]) if "settings" in document else None
    tables = {
        kind: {name: _checked(kind, name, table) for name, table in document.get(plural(kind), {}).items()}
        for kind in KINDS
    }
    inline = _take_out_processes(tables[Trigger], tables[Process])
    for name, table in tables[Process].items():
        if table.keys().isdisjoint(("command", "shell", "package")):
            refusal = InvalidError("it has no command.", 'Write command = ["./run.sh"], or shell = "./run.sh".')
            raise located(Trigger if name in inline else Process, name, refusal)
    return SetUp(settings, tables, inline)


def _checked(kind: type, name: str, table: object) -> Table:
    with InTable(kind, name):
        values.name(name)
        if not isinstance(table, dict):
            raise InvalidError("this is a value where a table belongs.", "Give each thing a heading with its name.")
        if not table.keys() <= _KEYS[kind]:
            table = _respelt(table, _KEYS[kind])
        for key in _TIME_KEYS & table.keys():
            if re.match(r"\s*([+-]|now)", str(table[key]), re.IGNORECASE):
                cause = f"{key}: {quoted(table[key])} would be another time whenever the file is read."
                raise InvalidError(cause, "Write a time like 2027-03-01T09:00.")
        if isinstance(inputs := table.get("input"), str) and inputs.startswith("{"):
            table["input"] = read_inputs(inputs, "input")
        for key in DAY_KEYS if kind is Calendar else ():
            if key in table:
                table[key] = _days(table[key])
        return table


def _respelt(table: Table, known: set[str]) -> Table:
    """Return the table with hyphens for the underscores of --json output, and refuse unknown keys."""
    respelt = {}
    for written, value in table.items():
        if (key := written.replace("_", "-")) not in known:
            hint = did_you_mean(key, sorted(known)) or f"Use one of: {', '.join(sorted(known)) or '(there are none)'}."
            if isinstance(value, dict) and not did_you_mean(key, known):
                hint = f"If it is part of a name with a dot, put that name in quotes. {hint}"
            raise InvalidError(f"unknown key {quoted(written)}.", hint)
        if key in respelt:
            raise InvalidError(f"{key} is given twice.")
        respelt[key] = value
    return respelt


def _days(raw: object) -> dict[date, str]:
    if not isinstance(raw, dict | list):
        raise InvalidError("days are a list of dates, or a table of dates and names.", "Write days = [2027-12-24].")
    named = raw.items() if isinstance(raw, dict) else ((day, "") for day in raw)
    return {parse_date(str(day)): values.text(name) for day, name in named}


def _take_out_processes(triggers: dict[str, Table], processes: dict[str, Table]) -> frozenset[str]:
    """Give each command that stands in a trigger's table a process of the trigger's name."""
    inline = set()
    for name, table in triggers.items():
        if not (own := {key: table.pop(key) for key in list(table) if key in options.OWN_PROCESS}):
            continue
        if "process" in table:
            cause = f"it names a process, so {next(iter(own))} belongs in the table of that process."
            raise located(Trigger, name, InvalidError(cause))
        if name in processes:
            cause = f"its command would be process {quoted(name)}, which has a table of its own."
            raise located(Trigger, name, InvalidError(cause, f"Write process = {quoted(name)}, or rename one."))
        processes[name], table["process"] = own, name
        inline.add(name)
    return frozenset(inline)


def _has_null(value: object) -> bool:
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is None or any(map(_has_null, members))


def _writable(table: Table) -> Table:
    written = dict(table)
    if _has_null(table.get("input", {})):  # TOML has no null.
        written["input"] = values.as_json(table["input"])
    for key in DAY_KEYS:
        if key in table:
            written[key] = {day.isoformat(): name for day, name in sorted(table[key].items())}
    return written


def as_document(setup: SetUp) -> dict[str, Mapping[str, Any]]:
    """Return a set-up as the nested tables of its file, with inline processes back in their triggers."""
    tables = dict(setup.tables)
    tables[Process] = {name: table for name, table in tables[Process].items() if name not in setup.inline}
    tables[Trigger] = dict(tables[Trigger])
    for name in setup.inline:
        own = {key: value for key, value in tables[Trigger][name].items() if key != "process"}
        tables[Trigger][name] = own | setup.tables[Process][name]
    document: dict[str, Mapping[str, Any]] = {} if setup.settings is None else {"settings": setup.settings}
    for kind, named in tables.items():
        if named:
            document[plural(kind)] = {name: _writable(table) for name, table in named.items()}
    return document


def write_setup(setup: SetUp) -> str:
    """Return the text that `read_setup` reads back as this set-up."""
    import tomli_w

    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", tomli_w.dumps(as_document(setup), indent=2))
