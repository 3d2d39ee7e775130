"""`rpatrig pause`."""

from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, Json, OneFolder, OneHost, text_option
from rpatrig.engine.reports import queries, shapes
from rpatrig.engine.scheduler.pause import set_paused
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.json_output import Time

commands = Commands()


@commands.add("pause", "rpatrig pause --wait && ./upgrade.sh && rpatrig unpause")
def pause(
    host: OneHost = None,
    folder: OneFolder = None,
    until: Annotated[str | None, text_option("TIME", "End the pause by itself at this time.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Stay until the running jobs have ended.")] = False,
    as_json: Json = False,
) -> None:
    """Start no job and hand out no item, for maintenance.

    Triggers go on creating pending jobs, so nothing is lost.
    """

    def begin(tx: Txn) -> Time | None:
        end = times.parse_time(until, tx.zone, tx.now) if until else None
        set_paused(tx, host, paused=True, folder=folder, until=end)
        return shapes.time(end, tx.zone)

    ends_at = invocation.write(begin)
    if wait:
        invocation.wait_until(lambda tx: not queries.count_running(tx, host, folder))
    message = f"Paused until {output.cell(ends_at) or '`rpatrig unpause`'}."
    output.done(shapes.pause(host, folder, ends_at, paused=True), message, as_json=as_json)
