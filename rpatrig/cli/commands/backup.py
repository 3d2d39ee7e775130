"""`rpatrig backup`."""

from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, Json, argument
from rpatrig.engine.reports import shapes
from rpatrig.engine.setup.backup import back_up, check_files

commands = Commands()


@commands.add("backup", "rpatrig backup /backups/rpatrig-$(date +%F).db")
def backup(file: Annotated[str, argument("FILE")], as_json: Json = False) -> None:
    """Copy the state file as it is at one moment, while jobs go on running.

    The copy is checked and paused, and only you can read it. It may replace an earlier backup, but no other file.
    """
    check_files("backup", invocation.location(), file, "Use `pg_dump --schema rpatrig`.")
    path, size = back_up(invocation.engine(), file)
    output.done(shapes.backup(path, size), f"Backed up to {path} ({size / 1e6:,.1f} MB).", as_json=as_json)
