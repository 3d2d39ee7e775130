"""`rpatrig account`."""

from typing import Annotated

from rpatrig.cli.common_verbs import CommonVerbs
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import Commands, Json, argument
from rpatrig.engine.setup import fleet
from rpatrig.model.definitions import Account
from rpatrig.model.options import OPTIONS, Given

commands = Commands("The identities that jobs run under.", "rpatrig account add payroll --env-file pay.env")
Name = Annotated[str, argument("ACCOUNT")]
_verbs = CommonVerbs(Account, ("name", *(option.key for option in OPTIONS[Account].values())))


@commands.add("add", "rpatrig account add payroll --env-file /etc/payroll.env", OPTIONS[Account])
def add(name: Annotated[str, argument("NAME")], given: Given, as_json: Json = False) -> None:
    """Add a new account, to the default folder unless one is given."""
    _verbs.add(name, lambda tx: fleet.add(tx, Account, name, given), as_json=as_json)


@commands.add("list", "rpatrig account list")
def list_accounts(listing: Listing) -> None:
    """List the accounts."""
    _verbs.list(listing)


@commands.add("show", "rpatrig account show payroll")
def show(name: Name, as_json: Json = False) -> None:
    """Show one account."""
    _verbs.show(name, as_json=as_json)


@commands.add("edit", "rpatrig account edit payroll --env-file /etc/payroll.env", OPTIONS[Account])
def edit(name: Name, given: Given, unset: list[str], as_json: Json = False) -> None:
    """Change the options given."""
    _verbs.edit(name, given, unset, lambda tx, changed: fleet.edit(tx, Account, name, changed), as_json=as_json)


@commands.add("delete", "rpatrig account delete payroll")
def delete(name: Name, as_json: Json = False) -> None:
    """Delete one account, if nothing uses it."""
    _verbs.delete(name, lambda tx: fleet.delete(tx, Account, name), as_json=as_json)
