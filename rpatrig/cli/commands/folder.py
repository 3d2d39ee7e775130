"""`rpatrig folder`."""

from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.common_verbs import CommonVerbs
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import Commands, Json, argument, text_option
from rpatrig.engine.reports import definition_shapes, queries
from rpatrig.engine.setup import fleet
from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Account, Folder, Machine, Queue
from rpatrig.model.errors import UsageError
from rpatrig.model.json_output import Document
from rpatrig.model.wording import quoted

commands = Commands("Groups of processes, with what they may use.", "rpatrig folder assign finance --account payroll")
Name = Annotated[str, argument("FOLDER")]
_verbs = CommonVerbs(Folder, ("name", "accounts", "machines", "queues"))
Accounts = Annotated[list[str] | None, text_option("ACCOUNT", "An account. Repeatable.", "--account")]
Machines = Annotated[list[str] | None, text_option("MACHINE", "A machine. Repeatable.", "--machine")]
Queues = Annotated[list[str] | None, text_option("QUEUE", "A queue. Repeatable.", "--queue")]


@commands.add("add", "rpatrig folder add finance")
def add(name: Annotated[str, argument("NAME")], as_json: Json = False) -> None:
    """Add a folder. Its jobs can run once it is assigned an account and a machine."""
    _verbs.add(name, lambda tx: fleet.add_folder(tx, name), as_json=as_json)


@commands.add("list", "rpatrig folder list")
def list_folders(listing: Listing) -> None:
    """List the folders, with what is assigned to each."""
    _verbs.list(listing)


@commands.add("delete", "rpatrig folder delete finance")
def delete(name: Name, as_json: Json = False) -> None:
    """Delete a folder that holds no process, and no queue of its own."""
    _verbs.delete(name, lambda tx: fleet.delete_folder(tx, name), as_json=as_json)


def _assign(folder: str, names: tuple[list[str] | None, ...], *, assigned: bool, as_json: bool) -> None:
    if not any(names):
        raise UsageError("give --account, --machine or --queue.")

    def change(tx: Txn) -> Document:
        for kind, of_kind in zip((Account, Machine, Queue), names, strict=True):
            for name in of_kind or []:
                fleet.assign(tx, folder, kind, name, assigned=assigned)
        return definition_shapes.definition(tx, queries.definition(tx, Folder, folder))

    output.done(invocation.write(change), f"Saved folder {quoted(folder)}.", as_json=as_json)


@commands.add("assign", "rpatrig folder assign finance --account payroll --machine default")
def assign(
    name: Name,
    account: Accounts = None,
    machine: Machines = None,
    queue: Queues = None,
    as_json: Json = False,
) -> None:
    """Let a folder's triggers use an account, a machine or a queue."""
    _assign(name, (account, machine, queue), assigned=True, as_json=as_json)


@commands.add("unassign", "rpatrig folder unassign finance --account payroll")
def unassign(
    name: Name,
    account: Accounts = None,
    machine: Machines = None,
    queue: Queues = None,
    as_json: Json = False,
) -> None:
    """Take an account, a machine or a queue from a folder whose triggers do not use it."""
    _assign(name, (account, machine, queue), assigned=False, as_json=as_json)
