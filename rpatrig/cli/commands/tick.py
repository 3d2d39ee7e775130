"""`rpatrig tick`."""

from typing import Annotated

import typer

from rpatrig.cli.bare_tick import run_tick
from rpatrig.cli.parsing import AsHost, Commands, DryRun, Json, NoStart

commands = Commands()


@commands.add("tick", "rpatrig tick --wait")
def tick(
    wait: Annotated[bool, typer.Option("--wait", help="Stay until no job is running or can start.")] = False,
    no_start: NoStart = False,
    dry_run: DryRun = False,
    host: AsHost = None,
    as_json: Json = False,
) -> None:
    """Make one pass: fire what is due, and start jobs.

    Run it from cron each minute. It returns at once and the jobs run on. Off a terminal it prints only alerts.
    """
    run_tick(host, start=not no_start, wait=wait, dry_run=dry_run, as_json=as_json)
