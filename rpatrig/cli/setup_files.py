"""`apply` and `export`."""

import gc
import os
import sys
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.declaring import Commands, DryRun, Encoding, Json, Yes, argument
from rpatrig.engine import audit, installation
from rpatrig.engine.setup import editing
from rpatrig.model import limits, times, values
from rpatrig.model.definitions import Calendar, Settings
from rpatrig.model.errors import (
    InvalidError,
)
from rpatrig.model.wording import counted, quoted

if TYPE_CHECKING:
    from rpatrig.engine.setup.apply import Request
    from rpatrig.engine.setup.export import Change
    from rpatrig.formats.setup.setup_file import SetUp

commands = Commands()
_SIGNS = {"add": "+", "edit": "~", "delete": "-"}
_COLOURS = {"+": "green", "~": "yellow", "-": "red"}
_PAST = {"add": "added", "edit": "edited", "delete": "deleted"}


def _read(file: str, encoding: str | None) -> "SetUp":
    from rpatrig.formats.setup.setup_file import read_setup
    from rpatrig.formats.text import read_text

    with invocation.opened(file) as stream:
        text = read_text(stream, encoding, limits.SETUP_BYTES)
    if file == "-" and not text.strip():
        raise InvalidError("nothing came on standard input.", "Check the command before the pipe.")
    return read_setup(text)


def _read_calendar_files(setup: "SetUp", directory: str) -> None:
    """Before the transaction, so that no pass waits for them."""
    from rpatrig.formats.setup.calendar_files import take_days_from_file
    from rpatrig.formats.setup.setup_file import InTable

    tx = invocation.moment(optional=True)
    with InTable(Settings):
        zone = editing.read(tx, Settings, setup.settings or {}, directory).get("timezone", tx.settings.timezone)
    for name, table in setup.tables[Calendar].items():
        with InTable(Calendar, name):
            left_out = take_days_from_file(table, values.Origin(times.zone(zone), tx.now, directory, tx.caller.home))
        for reason, count in Counter(each.reason for each in left_out).items():
            output.say(f"Calendar {quoted(name)} leaves out {counted(count, 'event')} of its file ({reason}).")


def _apply(request: "Request", *, dry_run: bool) -> "list[Change]":
    from rpatrig.engine.setup import apply as applying
    from rpatrig.store import state_file

    location = invocation.location()
    if not dry_run and invocation.is_new():
        # A new state file is built in memory: a refusal leaves no file, and the work is done only once.
        with installation.stand_in(invocation.caller()).transaction("write") as tx:
            found = applying.apply(tx, request)
        if state_file.create_from(tx.db, location):
            for note in tx.notes:
                output.say(note)
            return found
    return invocation.write(lambda tx: applying.apply(tx, request), create=True, dry_run=dry_run)


def _diff(found: "list[Change]") -> Iterator[str]:
    def shown(option: str, value: object) -> str:
        return "(none)" if value is None else audit.shown(option, value)

    for action, kind, name, before, after in found:
        yield f"{_SIGNS[action]} {kind} {quoted(name)}" if name else f"{_SIGNS[action]} {kind}"
        if action == "edit":
            yield from (f"    {key}: {shown(key, before[key])} -> {shown(key, after[key])}" for key in after)
            continue
        days = Counter(key.partition(".")[0] for key in after if "." in key) if kind == "calendar" else {}
        yield from (
            f"    {key}: {shown(key, value)}" for key, value in after.items() if "." not in key and key != "path"
        )
        yield from (f"    {key}: {counted(count, 'date')}" for key, count in days.items())


def _print(found: "list[Change]") -> None:
    lines = map(output.safe, _diff(found))
    if sys.stdout.isatty():
        from rich.text import Text

        drawn = Text("\n").join(Text(line, _COLOURS.get(line[0], "")) for line in lines)
        output.console().print(drawn, soft_wrap=True)
    else:
        print("\n".join(lines), flush=True)


def _document(change: "Change") -> dict[str, object]:
    hidden = {side: audit.without_secrets(getattr(change, side)) for side in ("before", "after")}
    return change._asdict() | hidden


@commands.add("apply", "rpatrig apply setup.toml --dry-run")
def apply(
    file: Annotated[str, argument("FILE|-")],
    dry_run: DryRun = False,
    prune: Annotated[bool, typer.Option("--prune", help="Delete what the file lacks, but no queue's items.")] = False,
    encoding: Encoding = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Make the set-up what a TOML file says, and show what changed. It applies all of the file, or nothing.

    The file has a table for each thing, such as [triggers.report], whose keys are that command's options.
    """
    from rpatrig.engine.setup.apply import Request

    gc.disable()  # A large file makes many objects and no cycles.
    setup = _read(file, encoding)
    directory = "/" if os.path.isabs(file) and os.path.isfile(file) else invocation.caller().existing_directory()
    if os.path.isfile(file):
        directory = os.path.dirname(values.absolute(file, directory))
    if setup.tables[Calendar]:
        _read_calendar_files(setup, directory)
    found = invocation.confirming(
        lambda confirmed: _apply(Request(setup, directory, prune, confirmed), dry_run=dry_run), yes=yes or dry_run
    )
    if as_json:
        output.emit({"dry_run": dry_run, "changes": [_document(change) for change in found]})
    elif found:
        _print(found)
        counts = Counter(change.action for change in found)
        summary = ", ".join(f"{counts[action]:,} {past}" for action, past in _PAST.items() if counts[action])
        output.say(f"Dry run, so nothing was changed. It would be {summary}." if dry_run else f"Applied: {summary}.")
    else:
        output.say("Nothing to change.")


@commands.add("export", "rpatrig export > setup.toml")
def export(as_json: Json = False) -> None:
    """Print the set-up as a file for `apply`. It holds no jobs, items or values from environment files."""
    from rpatrig.engine.setup import export as exporting
    from rpatrig.formats.setup.setup_file import as_document, write_setup

    setup, notes = invocation.read(lambda tx: (exporting.export(tx), tx.notes))
    if as_json:
        output.emit(as_document(setup))
    else:
        sys.stdout.write(write_setup(setup))
    for note in notes:
        output.say(note)
