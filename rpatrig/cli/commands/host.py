"""`rpatrig host`."""

from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.common_verbs import CommonVerbs
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import Commands, Json, argument, filter_option
from rpatrig.engine.reports import definition_shapes, queries
from rpatrig.engine.setup import fleet
from rpatrig.model.definitions import Host
from rpatrig.model.options import OPTIONS, Given
from rpatrig.model.wording import quoted

commands = Commands("The names under which passes run jobs.", "rpatrig host add bank-1 --machine bank")
Name = Annotated[str, argument("HOST")]
_verbs = CommonVerbs(Host, ("name", "machine", "status", "paused", "running", "runtimes", "seen_at"))


@commands.add("add", "rpatrig host add bank-1 --machine bank", OPTIONS[Host])
def add(name: Annotated[str, argument("NAME")], given: Given, as_json: Json = False) -> None:
    """Add a host. It connects when `tick` or `daemon` runs with --host and its name."""
    _verbs.add(name, lambda tx: fleet.add_host(tx, name, given), as_json=as_json)


@commands.add("list", "rpatrig host list")
def list_hosts(
    listing: Listing, folder: Annotated[list[str] | None, filter_option("FOLDER", "Only those that serve it.")] = None
) -> None:
    """List the hosts, each as connected, disconnected or unresponsive."""
    if not folder:
        _verbs.list(listing)
        return
    machines = invocation.read(lambda tx: queries.machines_of_folders(tx, folder))
    _verbs.list(listing, lambda tx, host: host.machine in machines)


@commands.add("edit", "rpatrig host edit bank-1 --machine large", OPTIONS[Host])
def edit(name: Name, given: Given, as_json: Json = False) -> None:
    """Move a host to another machine."""
    _verbs.edit(name, given, [], lambda tx, changed: fleet.edit_host(tx, name, changed), as_json=as_json)


@commands.add("unbind", "rpatrig host unbind bank-1")
def unbind(name: Name, as_json: Json = False) -> None:
    """Free a host's name from its computer, so that a replacement can run under it."""
    document = invocation.write(lambda tx: definition_shapes.definition(tx, fleet.unbind_host(tx, name)))
    output.done(document, f"The next computer to run as {quoted(name)} takes the name.", as_json=as_json)


@commands.add("delete", "rpatrig host delete bank-1")
def delete(name: Name, as_json: Json = False) -> None:
    """Delete a host that nothing uses."""
    _verbs.delete(name, lambda tx: fleet.delete(tx, Host, name), as_json=as_json)
