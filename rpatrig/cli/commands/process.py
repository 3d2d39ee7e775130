"""`rpatrig process`."""

import shlex
from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.common_verbs import CommonVerbs
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import Commands, Json, Yes, argument
from rpatrig.engine.reports import result_shapes
from rpatrig.engine.setup import processes
from rpatrig.model.definitions import Process
from rpatrig.model.errors import UsageError
from rpatrig.model.json_output import Document
from rpatrig.model.options import PROCESS, Given
from rpatrig.model.wording import quoted

commands = Commands("Named commands that triggers run.", "rpatrig process add report -- ./report.sh --all")
Name = Annotated[str, argument("PROCESS")]


def _for_people(document: Document) -> Document:
    command = document["command"]
    return {
        **document,
        "command": shlex.join(command) if isinstance(command, list) else document["shell"],
        "shell": None,
    }


_verbs = CommonVerbs(Process, ("name", "command", "cwd", "folder"), for_people=_for_people)
_ADD_EXAMPLE = """\
rpatrig process add pay --each-item --env REGION=EU -- ./pay.sh
rpatrig process add item-log --package examples/package"""


def _check_one_source(given: Given) -> None:
    if "package" in given and given.keys() & {"command", "shell"}:
        raise UsageError("--package brings its own command, so no other can be given with it.")


def _point_to_requirements(name: str, given: Given) -> None:
    if "package" in given:
        from rpatrig.engine.setup import packages

        if any(each.status != "installed" for each in invocation.read(lambda tx: packages.requirements(tx, name))):
            output.say(f"To install the triggers that its package requires, run: {processes.install_command(name)}")


@commands.add("add", _ADD_EXAMPLE, PROCESS)
def add(name: Annotated[str, argument("NAME")], given: Given, as_json: Json = False) -> None:
    """Add a process. Its command follows `--`, and runs without a shell."""
    _check_one_source(given)
    _verbs.add(name, lambda tx: processes.add(tx, name, given), as_json=as_json)
    _point_to_requirements(name, given)


@commands.add("list", "rpatrig process list")
def list_processes(listing: Listing) -> None:
    """List the processes."""
    _verbs.list(listing)


@commands.add("show", "rpatrig process show pay")
def show(name: Name, as_json: Json = False) -> None:
    """Show a process."""
    _verbs.show(name, as_json=as_json)


@commands.add("edit", "rpatrig process edit pay --kill-after 1h --unset env.REGION", PROCESS)
def edit(name: Name, given: Given, unset: list[str], as_json: Json = False) -> None:
    """Change the options given. Jobs that start from now on run the new command.

    --package reads the package again.
    """
    _check_one_source(given)
    _verbs.edit(name, given, unset, lambda tx, changed: processes.edit(tx, name, changed), as_json=as_json)
    _point_to_requirements(name, given)


@commands.add("delete", "rpatrig process delete pay")
def delete(name: Name, as_json: Json = False) -> None:
    """Delete a process that nothing uses."""
    _verbs.delete(name, lambda tx: processes.delete(tx, name), as_json=as_json)


@commands.add("requirements", "rpatrig process requirements item-log --install")
def requirements(
    name: Name,
    listing: Listing,
    install: Annotated[bool, typer.Option("--install", help="Bring its triggers in line with the package.")] = False,
    yes: Yes = False,
) -> None:
    """List the queue triggers that a process's package requires. Only --install creates or changes them."""
    from rpatrig.engine.setup import packages

    def attempt(confirmed: bool) -> None:
        invocation.write(lambda tx: packages.install(tx, name, confirmed=confirmed))

    if install:
        invocation.confirming(attempt, yes=yes)
    found = invocation.read(lambda tx: packages.requirements(tx, name))
    rows = map(result_shapes.requirement, found)
    output.show_list(rows, ("name", "queue", "status"), listing, f"The package of {quoted(name)} requires nothing.")
