"""`account`, `machine`, `host` and `folder`."""

from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.declaring import Commands, Json, argument, text_option
from rpatrig.cli.named import Named
from rpatrig.cli.output import Document, Listing
from rpatrig.engine.reports import shapes
from rpatrig.engine.setup import fleet
from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Account, Folder, Host, Machine, Process, Queue, noun, plural
from rpatrig.model.errors import UsageError
from rpatrig.model.options import OPTIONS, Given
from rpatrig.model.wording import quoted
from rpatrig.runner import waiting
from rpatrig.store import catalog

account_commands = Commands("The identities that jobs run under.", "rpatrig account add payroll --env-file pay.env")
machine_commands = Commands("Templates for hosts, each with its runtimes.", "rpatrig machine edit default --runtimes 2")
host_commands = Commands("The names under which passes run jobs.", "rpatrig host add bank-1 --machine bank")
folder_commands = Commands(
    "Groups of processes, with what they may use.", "rpatrig folder assign finance --account payroll"
)
New = Annotated[str, argument("NAME")]
HostName = Annotated[str, argument("HOST")]
FolderName = Annotated[str, argument("FOLDER")]


def _declare(commands: Commands, kind: type[Account] | type[Machine], name: str, option: str) -> None:
    word = noun(kind)
    named = Named(kind, ("name", *(option.key for option in OPTIONS[kind].values())))
    existing = argument(word.upper())

    def add(name: New, given: Given, as_json: Json = False) -> None:
        named.add(name, lambda tx: fleet.add(tx, kind, name, given), as_json=as_json)

    def show(name: Annotated[str, existing], as_json: Json = False) -> None:
        named.show(name, as_json=as_json)

    def edit(name: Annotated[str, existing], given: Given, unset: list[str], as_json: Json = False) -> None:
        named.edit(name, given, unset, lambda tx, new: fleet.edit(tx, kind, name, new), as_json=as_json)

    def delete(name: Annotated[str, existing], as_json: Json = False) -> None:
        named.delete(name, lambda tx: fleet.delete(tx, kind, name), as_json=as_json)

    def list_all(listing: Listing) -> None:
        named.list(listing)

    for verb, function, summary, example in (
        ("add", add, f"Add a new {word}, to the default folder unless one is given.", f"{name} {option}"),
        ("list", list_all, f"List the {plural(kind)}.", ""),
        ("show", show, f"Show one {word}.", name),
        ("edit", edit, "Change the options given.", f"{name} {option}"),
        ("delete", delete, f"Delete one {word}, if nothing uses it.", name),
    ):
        function.__doc__ = summary
        commands.add(verb, f"rpatrig {word} {verb} {example}".strip(), OPTIONS[kind])(function)


_declare(account_commands, Account, "payroll", "--env-file /etc/payroll.env")
_declare(machine_commands, Machine, "bank", "--runtimes 2")


def _host_extras(tx: Txn, host: Host) -> Document:
    return {
        "status": host.status(tx.now, tx.settings.host_timeout),
        "paused": bool(host.paused),
        "running": waiting.running_on(tx, host.name),
        "runtimes": catalog.get(tx.db, Machine, host.machine).runtimes,
        "seen_at": shapes.time(host.seen_at, tx.zone),
        "computer": host.bound_to or None,
    }


_hosts = Named(Host, ("name", "machine", "status", "paused", "running", "runtimes", "seen_at"), _host_extras)


@host_commands.add("add", "rpatrig host add bank-1 --machine bank", OPTIONS[Host])
def add_host(name: New, given: Given, as_json: Json = False) -> None:
    """Add a host. It connects when `tick` or `daemon` runs with --host and its name."""
    _hosts.add(name, lambda tx: fleet.add_host(tx, name, given), as_json=as_json)


@host_commands.add("list", "rpatrig host list")
def list_hosts(
    listing: Listing, folder: Annotated[str | None, text_option("FOLDER", "Only those that serve it.")] = None
) -> None:
    """List the hosts, each as connected, disconnected or unresponsive."""
    if folder is None:
        _hosts.list(listing)
        return
    machines = invocation.read(lambda tx: fleet.members(tx, catalog.get(tx.db, Folder, folder).name, Machine))
    _hosts.list(listing, lambda tx, host: host.machine in machines)


@host_commands.add("edit", "rpatrig host edit bank-1 --machine large", OPTIONS[Host])
def edit_host(name: HostName, given: Given, as_json: Json = False) -> None:
    """Move a host to another machine."""
    _hosts.edit(name, given, [], lambda tx, changed: fleet.edit_host(tx, name, changed), as_json=as_json)


@host_commands.add("unbind", "rpatrig host unbind bank-1")
def unbind_host(name: HostName, as_json: Json = False) -> None:
    """Free a host's name from its computer, so that a replacement can run under it."""
    document = invocation.write(lambda tx: _hosts.document(tx, fleet.unbind_host(tx, name)))
    output.done(document, f"The next computer to run as {quoted(name)} takes the name.", as_json=as_json)


@host_commands.add("delete", "rpatrig host delete bank-1")
def delete_host(name: HostName, as_json: Json = False) -> None:
    """Delete a host that nothing uses."""
    _hosts.delete(name, lambda tx: fleet.delete(tx, Host, name), as_json=as_json)


def _folder_extras(tx: Txn, folder: Folder) -> Document:
    assigned = {plural(kind): fleet.members(tx, folder.name, kind) for kind in fleet.ASSIGNABLE}
    return assigned | {"processes": [each.name for each in catalog.having(tx.db, Process, folder=folder.name)]}


_folders = Named(Folder, ("name", "accounts", "machines", "queues"), _folder_extras)
Accounts = Annotated[list[str] | None, text_option("ACCOUNT", "An account. Repeatable.", "--account")]
Machines = Annotated[list[str] | None, text_option("MACHINE", "A machine. Repeatable.", "--machine")]
Queues = Annotated[list[str] | None, text_option("QUEUE", "A queue. Repeatable.", "--queue")]


@folder_commands.add("add", "rpatrig folder add finance")
def add_folder(name: New, as_json: Json = False) -> None:
    """Add a folder. Its jobs can run once it is assigned an account and a machine."""
    _folders.add(name, lambda tx: fleet.add_folder(tx, name), as_json=as_json)


@folder_commands.add("list", "rpatrig folder list")
def list_folders(listing: Listing) -> None:
    """List the folders, with what is assigned to each."""
    _folders.list(listing)


@folder_commands.add("delete", "rpatrig folder delete finance")
def delete_folder(name: FolderName, as_json: Json = False) -> None:
    """Delete a folder that holds no process, and no queue of its own."""
    _folders.delete(name, lambda tx: fleet.delete_folder(tx, name), as_json=as_json)


def _assign(folder: str, names: tuple[list[str] | None, ...], *, assigned: bool, as_json: bool) -> None:
    if not any(names):
        raise UsageError("give --account, --machine or --queue.")

    def change(tx: Txn) -> Document:
        for kind, of_kind in zip((Account, Machine, Queue), names, strict=True):
            for name in of_kind or []:
                fleet.assign(tx, folder, kind, name, assigned=assigned)
        return _folders.document(tx, catalog.get(tx.db, Folder, folder))

    output.done(invocation.write(change), f"Saved folder {quoted(folder)}.", as_json=as_json)


@folder_commands.add("assign", "rpatrig folder assign finance --account payroll --machine default")
def assign(
    name: FolderName,
    account: Accounts = None,
    machine: Machines = None,
    queue: Queues = None,
    as_json: Json = False,
) -> None:
    """Let a folder's triggers use an account, a machine or a queue."""
    _assign(name, (account, machine, queue), assigned=True, as_json=as_json)


@folder_commands.add("unassign", "rpatrig folder unassign finance --account payroll")
def unassign(
    name: FolderName,
    account: Accounts = None,
    machine: Machines = None,
    queue: Queues = None,
    as_json: Json = False,
) -> None:
    """Take an account, a machine or a queue from a folder whose triggers do not use it."""
    _assign(name, (account, machine, queue), assigned=False, as_json=as_json)
