"""`rpatrig copy-to`."""

from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, Json, argument
from rpatrig.engine import installation
from rpatrig.engine.reports import result_shapes
from rpatrig.model.wording import counted

commands = Commands()


@commands.add("copy-to", "rpatrig pause --wait\nrpatrig copy-to postgresql://rpatrig@db.example.com/rpatrig")
def copy_to(destination: Annotated[str, argument("PATH|URL")], as_json: Json = False) -> None:
    """Move the installation to an empty PostgreSQL database, or to a new file.

    The original keeps its data and is left paused, refusing items, so that nothing runs in both.
    """
    from rpatrig.engine.setup.copy_to import move
    from rpatrig.runner.posix.launcher import ProcessLauncher

    engine = invocation.engine()
    moved = move(engine, installation.locate(destination, invocation.caller()), ProcessLauncher(engine))
    what = ", ".join(counted(moved.rows[f"{noun}s"], noun) for noun in ("trigger", "queue", "item", "job"))
    output.done(result_shapes.copied(moved), f"Copied {what} to {moved.destination}.", as_json=as_json)
    output.say("The original is paused. Point RPATRIG_DB, cron and every script that adds items at the copy.")
    if moved.was_paused:
        output.say("The copy is paused too, as the original was: run `rpatrig unpause` on it.")
