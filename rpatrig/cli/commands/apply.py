"""`rpatrig apply`."""

import gc
import os
import sys
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, DryRun, Encoding, Json, Yes, argument
from rpatrig.engine import audit
from rpatrig.engine.reports import result_shapes
from rpatrig.engine.transaction import Txn
from rpatrig.model import limits, values
from rpatrig.model.definitions import Calendar
from rpatrig.model.errors import InvalidError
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


def _apply(request: "Request", *, dry_run: bool) -> "list[Change]":
    from rpatrig.engine.setup import apply, first_change

    def change(tx: Txn) -> "list[Change]":
        return apply.apply(tx, request)

    if (
        not dry_run
        and invocation.is_new()
        and (created := first_change.create_with(change, invocation.location(), invocation.caller()))
    ):
        found, notes = created
        for note in notes:
            output.say(note)
        return found
    return invocation.write(change, create=True, dry_run=dry_run)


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


@commands.add("apply", "rpatrig apply setup.toml --dry-run")
def apply_file(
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
        from rpatrig.engine.setup.import_calendar import read_files_of_setup

        for note in read_files_of_setup(invocation.view(optional=True), setup, directory):
            output.say(note)
    found = invocation.confirming(
        lambda confirmed: _apply(Request(setup, directory, prune, confirmed), dry_run=dry_run), yes=yes or dry_run
    )
    if as_json:
        output.emit(result_shapes.applied(found, dry_run=dry_run))
    elif found:
        _print(found)
        counts = Counter(change.action for change in found)
        summary = ", ".join(f"{counts[action]:,} {past}" for action, past in _PAST.items() if counts[action])
        output.say(f"Dry run, so nothing was changed. It would be {summary}." if dry_run else f"Applied: {summary}.")
    else:
        output.say("Nothing to change.")
