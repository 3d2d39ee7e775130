"""`backup` and `restore`."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.declaring import Commands, Json, Yes, argument
from rpatrig.engine.reports import shapes
from rpatrig.model import locations, times
from rpatrig.model.errors import (
    InvalidError,
    UsageError,
)
from rpatrig.model.states import ItemState
from rpatrig.model.wording import counted, listed, quoted

if TYPE_CHECKING:
    from rpatrig.runner.restore import DoubtfulItem, Restored

commands = Commands()
File = Annotated[str, argument("FILE")]
_MOST_LISTED = 50


def _check_files(verb: str, file: str, instead: str) -> None:
    if locations.is_address(invocation.location()):
        raise InvalidError(f"{verb} is for a SQLite state file, and this database is PostgreSQL.", instead)
    if file in ("", "-") or locations.is_address(file):
        raise UsageError("a backup is a file.", "Give its path.")


@commands.add("backup", "rpatrig backup /backups/rpatrig-$(date +%F).db")
def backup(file: File, as_json: Json = False) -> None:
    """Copy the state file as it is at one moment, while jobs go on running.

    The copy is checked and paused, and only you can read it. It may replace an earlier backup, but no other file.
    """
    from rpatrig.store.state_file import back_up

    _check_files("backup", file, "Use `pg_dump --schema rpatrig`.")
    path = back_up(invocation.engine().db, file)
    size = os.path.getsize(path)
    output.done({"path": path, "bytes": size}, f"Backed up to {path} ({size / 1e6:,.1f} MB).", as_json=as_json)


def _document(restored: "Restored") -> dict[str, object]:
    zone = times.zone(restored.timezone)
    return {
        "path": restored.path,
        "replaced_path": restored.replaced_path,
        "paused": True,
        "jobs": [
            {"id": job.id, "trigger": job.trigger, "state": job.state, "before_restore": before, "ran_here": ran_here}
            for job, before, ran_here in restored.jobs
        ],
        "items": [
            {
                "id": item.id,
                "queue": item.queue,
                "reference": item.reference,
                "state": item.state,
                "before_restore": was,
            }
            for item, was in restored.items
        ],
        "missed": [shapes.event(event, zone) for event in restored.missed],
        "forgotten_items": [
            {"queue": queue, "state": state, "count": count} for queue, state, count in restored.forgotten
        ],
    }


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
        if before != "new":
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
def restore(file: File, yes: Yes = False, as_json: Json = False) -> None:
    """Put a backup in the state file's place, paused, and list what may already have been done.

    The file that it replaces is kept beside it. Nothing starts until you have checked the list and run `unpause`.
    """
    from rpatrig.runner import restore as restoring

    _check_files("restore", file, "Use `pg_restore` or `psql`. A restored database opens paused.")
    location = invocation.location()
    restored = invocation.confirming(
        lambda confirmed: restoring.restore(file, location, invocation.caller(), confirmed=confirmed), yes=yes
    )
    if as_json:
        output.emit(_document(restored))
        return
    kept = f" What it replaced is in {os.path.dirname(restored.replaced_path)}." if restored.replaced_path else ""
    output.say(f"Restored {restored.path}, paused.{kept}")
    if doubts := list(_doubts(restored)):
        print("These may already have been done:", *(f"  {output.safe(line)}" for line in doubts), sep="\n", flush=True)
    output.say("Check these, then run `rpatrig unpause`." if doubts else "Nothing was waiting. Run `rpatrig unpause`.")
