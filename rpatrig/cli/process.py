"""`process`."""

import shlex
from typing import Annotated

from rpatrig.cli.declaring import Commands, Json, argument
from rpatrig.cli.named import Named
from rpatrig.cli.output import Document, Listing
from rpatrig.engine import processes
from rpatrig.model.options import PROCESS, Given
from rpatrig.model.records import Process

commands = Commands("Named commands that triggers run.", "rpatrig process add report -- ./report.sh --all")
Name = Annotated[str, argument("PROCESS")]


def _for_people(document: Document) -> Document:
    command = document["command"]
    return {
        **document,
        "command": shlex.join(command) if isinstance(command, list) else document["shell"],
        "shell": None,
    }


_named = Named(Process, ("name", "command", "cwd", "folder"), for_people=_for_people)


@commands.add("add", "rpatrig process add pay --each-item --env REGION=EU -- ./pay.sh", PROCESS)
def add(name: Annotated[str, argument("NAME")], given: Given, as_json: Json = False) -> None:
    """Add a process. Its command follows `--`, and runs without a shell."""
    _named.add(name, lambda tx: processes.add(tx, name, given), as_json=as_json)


@commands.add("list", "rpatrig process list")
def list_processes(listing: Listing) -> None:
    """List the processes."""
    _named.list(listing)


@commands.add("show", "rpatrig process show pay")
def show(name: Name, as_json: Json = False) -> None:
    """Show a process."""
    _named.show(name, as_json=as_json)


@commands.add("edit", "rpatrig process edit pay --kill-after 1h --unset env.REGION", PROCESS)
def edit(name: Name, given: Given, unset: list[str], as_json: Json = False) -> None:
    """Change the options given. Jobs that start from now on run the new command."""
    _named.edit(name, given, unset, lambda tx, changed: processes.edit(tx, name, changed), as_json=as_json)


@commands.add("delete", "rpatrig process delete pay")
def delete(name: Name, as_json: Json = False) -> None:
    """Delete a process that nothing uses."""
    _named.delete(name, lambda tx: processes.delete(tx, name), as_json=as_json)
