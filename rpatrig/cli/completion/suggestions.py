"""What may come next on a command line.

The real parser is given the line with a marker in place of the unfinished word. Whichever parameter
receives the marker says, by its metavar, what it takes.
"""

import io
import os
import re
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Any, NamedTuple
from zoneinfo import available_timezones

import typer

from rpatrig.cli import app
from rpatrig.engine import installation
from rpatrig.engine.reports import queries
from rpatrig.model import options
from rpatrig.model.definitions import KINDS, Trigger, noun
from rpatrig.model.errors import RpatrigError
from rpatrig.model.events import EventKind
from rpatrig.model.states import ITEM_STATES, JobState
from rpatrig.system import surroundings

_MARKER = "\0"  # No shell can pass one.
_NAMED = {noun(kind).upper(): kind for kind in KINDS} | {"ID|TRIGGER": Trigger}
_DIRECTORY_OPTIONS = {"--cwd", "--package"}
_FILES = {"FILE", "PATH"}


class Suggestions(NamedTuple):
    kind: str  # words, files or directories
    typed: str  # what the words begin with
    words: dict[str, str]  # each with its meaning, which may be empty


class _Place(NamedTuple):
    """Where the marker ended up."""

    path: list[str]  # noun and verb, as far as they are given
    context: Any  # Typer does not export the types of its contexts and parameters.
    parameter: Any
    database: str | None


def _command(path: list[str], *, with_children: bool) -> Any:
    """Build the parser's command at this path. Only the named noun is loaded, unless all are to be listed."""
    command: Any = typer.main.get_command(app.build(*(path or ([] if with_children else ["completion"]))))
    for word in path:
        command = command.commands.get(word)
    return command


def _locate(words: list[str]) -> _Place | None:
    path: list[str] = []
    rest, database = [*words, _MARKER], None
    while command := _command(path, with_children=False):
        with redirect_stdout(io.StringIO()):  # --version prints as soon as it is parsed.
            context = command.make_context("rpatrig", list(rest), resilient_parsing=True)
        database = context.params.get("db") or database
        for parameter in command.params:
            value = context.params.get(parameter.name)
            if _MARKER in (value if isinstance(value, list | tuple) else [value]):
                return _Place(path, context, parameter, database)
        if not hasattr(command, "commands") or not context.args:
            return _Place(path, context, None, database)
        word, rest = rest[-len(context.args) - 1], context.args
        if not path and word not in app.FIRST_WORDS:
            return None
        path.append(word)
    return None


def _names(metavar: str, database: str | None, typed: str) -> list[str]:
    try:
        location = installation.locate(database and os.path.expandvars(database), surroundings.caller())
        return queries.names_starting_with(location, _NAMED[metavar], typed)
    except RpatrigError:
        return []


def _options(place: _Place) -> dict[str, str]:
    return {
        flag: (parameter.help or "").partition(". ")[0].removesuffix(".")
        for parameter in place.context.command.get_params(place.context)
        for flag in (*parameter.opts, *parameter.secondary_opts)
        if flag.startswith("--") and not parameter.hidden
    }


def _choices(place: _Place, metavar: str, typed: str) -> Iterable[str]:
    group = place.path[0] if place.path else ""
    if metavar in _NAMED:
        return _names(metavar, place.database, typed)
    if metavar == "ZONE":
        return sorted(available_timezones() - {"localtime", "Factory"})
    if metavar == "OPTION" and (kind := _NAMED.get(group.upper())):
        table = options.OPTIONS[kind] | (options.OWN_PROCESS if group == "trigger" else {})
        return [name for name in table if name != "command"]
    if group == "demo" and metavar == "NAME":
        from rpatrig.simulation.demos import DEMOS

        return DEMOS
    if group == "settings" and metavar == "KEY":
        return options.SETTINGS
    if group == "settings" and (setting := options.SETTINGS.get(place.context.params.get("key"))):
        return _choices(place._replace(path=[]), setting.type.metavar, typed)
    if metavar == "STATE":
        return ITEM_STATES if group == "item" else tuple(JobState)
    if metavar == "KIND":
        return tuple(EventKind)
    return metavar.split("|") if re.fullmatch(r"[a-z,-]+(\|[a-z,-]+)+", metavar) else ()


def suggest(words: list[str], typed: str) -> Suggestions:
    """Return what can complete `typed` after these words, which do not include the program's own name."""
    if "--" in words:
        return Suggestions("files", typed, {})  # A job's command.
    if typed.startswith("--") and "=" in typed:
        flag, _, typed = typed.partition("=")
        words = [*words, flag]
    found: dict[str, str] = {}
    if (place := _locate(words)) is None:
        pass
    elif typed.startswith("-") and (place.parameter is None or place.parameter.param_type_name == "argument"):
        found = _options(place)
    elif place.parameter is not None:
        metavar = (place.parameter.metavar or "").strip("[].")
        if _DIRECTORY_OPTIONS.intersection(place.parameter.opts):
            return Suggestions("directories", typed, {})
        if _FILES.intersection(metavar.split("|")):
            return Suggestions("files", typed, {})
        found = dict.fromkeys(_choices(place, metavar, typed), "")
    elif hasattr(place.context.command, "commands"):
        children = _command(place.path, with_children=True).commands
        found = {name: child.get_short_help_str(70).removesuffix(".") for name, child in children.items()}
    return Suggestions("words", typed, {word: meaning for word, meaning in found.items() if word.startswith(typed)})
