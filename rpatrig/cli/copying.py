"""`copy-to`."""

import os
import shutil
from contextlib import closing
from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.declaring import Commands, Json, argument
from rpatrig.model.errors import counted
from rpatrig.store import opening

commands = Commands()


@commands.add("copy-to", "rpatrig pause --wait\nrpatrig copy-to postgresql://rpatrig@db.example.com/rpatrig")
def copy_to(destination: Annotated[str, argument("PATH|URL")], as_json: Json = False) -> None:
    """Move the installation to an empty PostgreSQL database, or to a new file.

    The original keeps its data and is left paused, so that nothing runs in both.
    """
    from rpatrig.engine import moving

    engine, location = invocation.engine(), opening.resolve(destination)
    moved = moving.move(engine, location)
    with closing(opening.backend(location)) as target:
        os.makedirs(target.workdir, 0o700, exist_ok=True)
        if os.path.isdir(logs := f"{engine.db.workdir}/logs"):
            shutil.copytree(logs, f"{target.workdir}/logs", dirs_exist_ok=True)
    what = ", ".join(counted(moved.rows[f"{noun}s"], noun) for noun in ("trigger", "queue", "item", "job"))
    document = {"destination": target.label, "rows": moved.rows, "paused": moved.was_paused}
    output.done(document, f"Copied {what} to {target.label}.", as_json=as_json)
    output.say("The original is paused. Point RPATRIG_DB, cron and every script that adds items at the copy.")
    if moved.was_paused:
        output.say("The copy is paused too, as the original was: run `rpatrig unpause` on it.")
