"""`backup`."""

import os
from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.declaring import Commands, Json, argument
from rpatrig.model.errors import RpatrigError, UsageError
from rpatrig.store import opening

commands = Commands()


@commands.add("backup", "rpatrig backup /backups/rpatrig-$(date +%F).db")
def backup(file: Annotated[str, argument("FILE")], as_json: Json = False) -> None:
    """Copy the state file as it is at one moment, while jobs go on running.

    The copy is checked, and only you can read it. It may replace an earlier backup, but no other file.
    """
    from rpatrig.store.state_file import back_up

    if opening.is_url(invocation.location()):
        hint = "Use `pg_dump --schema rpatrig`."
        raise RpatrigError("backup copies a SQLite state file, and this database is PostgreSQL.", hint)
    if file in ("", "-") or "://" in file:
        raise UsageError("a backup goes to a file.", "Give its path.")
    path = back_up(invocation.engine().db, file)
    size = os.path.getsize(path)
    output.done({"path": path, "bytes": size}, f"Backed up to {path} ({size / 1e6:,.1f} MB).", as_json=as_json)
