"""`rpatrig machine`."""

from typing import Annotated

from rpatrig.cli.common_verbs import CommonVerbs
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import Commands, Json, argument
from rpatrig.engine.setup import fleet
from rpatrig.model.definitions import Machine
from rpatrig.model.options import OPTIONS, Given

commands = Commands("Templates for hosts, each with its runtimes.", "rpatrig machine edit default --runtimes 2")
Name = Annotated[str, argument("MACHINE")]
_verbs = CommonVerbs(Machine, ("name", *(option.key for option in OPTIONS[Machine].values())))


@commands.add("add", "rpatrig machine add bank --runtimes 2", OPTIONS[Machine])
def add(name: Annotated[str, argument("NAME")], given: Given, as_json: Json = False) -> None:
    """Add a new machine, to the default folder unless one is given."""
    _verbs.add(name, lambda tx: fleet.add(tx, Machine, name, given), as_json=as_json)


@commands.add("list", "rpatrig machine list")
def list_machines(listing: Listing) -> None:
    """List the machines."""
    _verbs.list(listing)


@commands.add("show", "rpatrig machine show bank")
def show(name: Name, as_json: Json = False) -> None:
    """Show one machine."""
    _verbs.show(name, as_json=as_json)


@commands.add("edit", "rpatrig machine edit bank --runtimes 2", OPTIONS[Machine])
def edit(name: Name, given: Given, unset: list[str], as_json: Json = False) -> None:
    """Change the options given."""
    _verbs.edit(name, given, unset, lambda tx, changed: fleet.edit(tx, Machine, name, changed), as_json=as_json)


@commands.add("delete", "rpatrig machine delete bank")
def delete(name: Name, as_json: Json = False) -> None:
    """Delete one machine, if nothing uses it."""
    _verbs.delete(name, lambda tx: fleet.delete(tx, Machine, name), as_json=as_json)
