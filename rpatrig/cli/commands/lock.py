"""`rpatrig lock`."""

from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.common_verbs import CommonVerbs
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import Commands, Json, argument
from rpatrig.engine.reports import definition_shapes, lock_usage, queries
from rpatrig.engine.setup import locks
from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Lock
from rpatrig.model.errors import UsageError
from rpatrig.model.json_output import Document
from rpatrig.model.options import OPTIONS, Given
from rpatrig.model.wording import counted, listed, quoted

commands = Commands("Limits on jobs that share something, such as licences.", "rpatrig lock set erp --limit 3")
Name = Annotated[str, argument("LOCK")]


@commands.add("set", "rpatrig lock set erp --limit 3", OPTIONS[Lock])
def set_limit(name: Name, given: Given, as_json: Json = False) -> None:
    """Say how many jobs may hold a lock at once. Without this, one may."""
    if not given:
        raise UsageError("there is nothing to set.", "Give --limit N.")
    lock = invocation.write(lambda tx: definition_shapes.definition(tx, locks.set_limit(tx, name, given)), create=True)
    output.done(lock, f"Lock {quoted(name)} takes {counted(lock['limit'], 'job')} at once.", as_json=as_json)


@commands.add("list", "rpatrig lock list")
def list_locks(listing: Listing) -> None:
    """List the locks, with the jobs that hold them and those that wait, first in line first."""

    def named(tx: Txn, ids: list[int]) -> str:
        first = [f"{each} ({queries.job(tx, each).trigger})" for each in ids[:3]]
        return listed([*first, *ids[3:]], 3)

    def rows(tx: Txn) -> list[Document]:
        found = lock_usage.locks(tx)
        if listing.json or listing.csv:
            return found
        return [row | {key: named(tx, row[key]) for key in ("holders", "waiters")} for row in found]

    nothing = "No locks. Give a trigger or process --lock NAME."
    output.show_list(invocation.read(rows), ("name", "limit", "holders", "waiters"), listing, nothing)


@commands.add("delete", "rpatrig lock delete erp")
def delete(name: Name, as_json: Json = False) -> None:
    """Forget a lock's limit. Wherever it is still named, one job may hold it."""
    CommonVerbs(Lock, ()).delete(name, lambda tx: locks.delete(tx, name), as_json=as_json)
