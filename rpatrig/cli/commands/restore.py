"""`rpatrig restore`."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, Json, Yes, argument
from rpatrig.engine.setup.backup import check_files
from rpatrig.model.states import ItemState
from rpatrig.model.wording import counted, listed, quoted

if TYPE_CHECKING:
    from rpatrig.runner.restore import DoubtfulItem, Restored

commands = Commands()
File = Annotated[str, argument("FILE")]
_MOST_LISTED = 50


def _job_lines(restored: "Restored") -> Iterator[str]:
    for job, before, ran_here in restored.jobs[:_MOST_LISTED]:
        line = f"job {job.id} of {quoted(job.trigger)} is {job.state}"
        line += f", and was {before} before the restore" if before else ""
        yield line + (
            ". It ran here, and is not started again" if ran_here else f". If it ran: rpatrig job stop {job.id}"
        )
    if (more := len(restored.jobs) - _MOST_LISTED) > 0:
        yield f"{counted(more, 'more job')}: see `rpatrig job list --state pending`"


def _item_lines(found: "list[DoubtfulItem]") -> Iterator[str]:
    groups = defaultdict(list)
    for item, before in found:
        groups[item.queue, item.state, before].append(item)
    for (queue, state, before), items in groups.items():
        names = listed((f"{item.id} ({item.reference})" if item.reference else item.id for item in items), _MOST_LISTED)
        was = f", and {before} before the restore" if before else ""
        yield f"{counted(len(items), 'item')} of queue {quoted(queue)}, now {state}{was}: {names}"
        if before != ItemState.NEW:
            ids = " ".join(str(item.id) for item in items) if len(items) <= _MOST_LISTED else "ID..."
            delete = f"item delete {ids} --keep-reference" if state == ItemState.NEW else "item complete ID"
            yield f"  If done: rpatrig {delete}"


def _doubts(restored: "Restored") -> Iterator[str]:
    yield from _job_lines(restored)
    yield from _item_lines(restored.items)
    for event in restored.missed[:_MOST_LISTED]:
        yield f"trigger {quoted(event.trigger)} may have fired since the backup. {event.message}"
    for queue, state, count in restored.forgotten:
        yield f"{counted(count, 'item')} of queue {quoted(queue)} came later and are gone. They were {state}"


@commands.add("restore", "rpatrig restore /backups/rpatrig-2027-03-01.db")
def restore_backup(file: File, yes: Yes = False, as_json: Json = False) -> None:
    """Put a backup in the state file's place, paused, and list what may already have been done.

    The file that it replaces is kept beside it. Nothing starts until you have checked the list and run `unpause`.
    """
    from rpatrig.runner import restore, restore_shape

    location = invocation.location()
    check_files("restore", location, file, "Use `pg_restore` or `psql`. A restored database opens paused.")
    restored = invocation.confirming(
        lambda confirmed: restore.restore(file, location, invocation.caller(), confirmed=confirmed), yes=yes
    )
    if as_json:
        output.emit(restore_shape.as_json(restored))
        return
    kept = f" What it replaced is in {os.path.dirname(restored.replaced_path)}." if restored.replaced_path else ""
    output.say(f"Restored {restored.path}, paused.{kept}")
    if doubts := list(_doubts(restored)):
        print("These may already have been done:", *(f"  {output.safe(line)}" for line in doubts), sep="\n", flush=True)
    output.say("Check these, then run `rpatrig unpause`." if doubts else "Nothing was waiting. Run `rpatrig unpause`.")
