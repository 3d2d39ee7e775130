"""`rpatrig restore`."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, Json, Yes, argument
from rpatrig.engine.setup.backup import check_files
from rpatrig.model.states import ItemState
from rpatrig.model.wording import counted, listed, quoted

if TYPE_CHECKING:
    from rpatrig.model.items import Item
    from rpatrig.runner.restore import DoubtfulItem, LaterItem, Restored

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


def _names(items: "Sequence[Item | LaterItem]") -> str:
    return listed((f"{item.id} ({item.reference})" if item.reference else item.id for item in items), _MOST_LISTED)


def _item_lines(found: "list[DoubtfulItem]") -> Iterator[str]:
    groups = defaultdict(list)
    for item, before in found:
        groups[item.queue, item.state, before].append(item)
    for (queue, state, before), items in groups.items():
        was = f", and {before} before the restore" if before else ""
        yield f"{counted(len(items), 'item')} of queue {quoted(queue)}, now {state}{was}: {_names(items)}"
        ids = " ".join(str(item.id) for item in items) if len(items) <= _MOST_LISTED else "ID..."
        if state == before == ItemState.NEW:
            yield "  Nothing to do, unless the replaced file was out of date too"
        elif state == ItemState.NEW:
            yield f"  If done: rpatrig item delete {ids} --keep-reference"
        else:
            yield f"  If done: rpatrig item complete {ids if len(items) == 1 else 'ID'}"


def _doubts(restored: "Restored") -> Iterator[str]:
    yield from _job_lines(restored)
    yield from _item_lines(restored.items)
    for event in restored.missed[:_MOST_LISTED]:
        yield f"trigger {quoted(event.trigger)} may have fired since the backup. {event.message}"


def _losses(restored: "Restored") -> Iterator[str]:
    groups = defaultdict(list)
    for item in restored.forgotten_items:
        groups[item.queue, item.state].append(item)
    for (queue, state), items in groups.items():
        advice = "to add again" if state == ItemState.NEW else "not to add again unchecked"
        yield f"{counted(len(items), 'item')} of queue {quoted(queue)}, {state}, {advice}: {_names(items)}"
    for trigger, state, total in restored.forgotten_jobs[:_MOST_LISTED]:
        yield f"{counted(total, 'job')} of {quoted(trigger)}, {state}"
    if restored.enabled_again:
        names = listed(map(quoted, restored.enabled_again), _MOST_LISTED)
        yield f"the disabling of these, which are enabled again: {names}"


def _print_list(heading: str, lines: Iterator[str]) -> None:
    if shown := [f"  {output.safe(line)}" for line in lines]:
        print(heading, *shown, sep="\n", flush=True)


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
    output.say(f"Restored {restored.path}, paused.")
    _print_list("These may already have been done:", _doubts(restored))
    _print_list("These came after the backup, and are gone:", _losses(restored))
    if restored.compared:
        output.say(f"To read what it replaced: rpatrig --db {shlex.quote(restored.replaced_path or '')} ...")
    else:
        kept = f" What was left is in {os.path.dirname(restored.replaced_path)}." if restored.replaced_path else ""
        output.say(
            f"There is no readable state file to compare with, so what came after the backup is not known.{kept}"
        )
    output.say("Changes to the set-up since the backup are undone. Check all this, then run `rpatrig unpause`.")
