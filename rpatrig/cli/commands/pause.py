"""`rpatrig pause`."""

from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, Json, OneHost
from rpatrig.engine.reports import queries, shapes
from rpatrig.engine.scheduler.pause import set_paused

commands = Commands()


@commands.add("pause", "rpatrig pause --wait && ./upgrade.sh && rpatrig unpause")
def pause(
    host: OneHost = None,
    wait: Annotated[bool, typer.Option("--wait", help="Stay until the running jobs have ended.")] = False,
    as_json: Json = False,
) -> None:
    """Start no job and hand out no item, for maintenance.

    Triggers go on creating pending jobs, so nothing is lost.
    """
    invocation.write(lambda tx: set_paused(tx, host, paused=True))
    if wait:
        invocation.wait_until(lambda tx: not queries.count_running(tx, host))
    output.done(shapes.pause(host, paused=True), "Paused until `rpatrig unpause`.", as_json=as_json)
