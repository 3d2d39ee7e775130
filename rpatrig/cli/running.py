"""`tick`, `daemon`, `pause` and `unpause`."""

from typing import Annotated

import typer

from rpatrig.cli import event_lines, invocation, output
from rpatrig.cli.declaring import Commands, DryRun, Json, text_option
from rpatrig.cli.ticking import run_tick
from rpatrig.engine.scheduler import pause as scheduler_pause
from rpatrig.engine.transaction import Engine
from rpatrig.model.definitions import LOCAL_HOST
from rpatrig.model.errors import (
    InvalidError,
    RpatrigError,
)
from rpatrig.model.wording import quoted
from rpatrig.runner import waiting
from rpatrig.runner.daemon import Daemon
from rpatrig.store import events

commands = Commands()
AsHost = Annotated[str | None, text_option("HOST", "The host name to run under.")]
OneHost = Annotated[str | None, text_option("HOST", "Only this host.")]
NoStart = Annotated[bool, typer.Option("--no-start", help="Fire triggers, but start no job.")]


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


class _Log:
    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._first_id = 0
        self._next = events.Filter()

    def started(self, engine: Engine, host: str) -> None:
        self._first_id = events.latest_id(engine.db)
        self._next = events.Filter(after_id=self._first_id)
        where = "" if host == LOCAL_HOST else f" as host {quoted(host)}"
        output.say(f"Watching {engine.db.label}{where}. Ctrl-C stops the daemon and leaves running jobs running.")

    def catch_up(self, engine: Engine) -> None:
        self._next = event_lines.write_new(engine, self._next, as_json=self._as_json)
        event_lines.report_alerts(engine, self._first_id)

    def say(self, text: str) -> None:
        output.say(text)

    def trouble(self, error: RpatrigError | None) -> None:
        if error:
            output.error(InvalidError(error.message, "The daemon keeps trying."))
        else:
            output.say("The database works again.")


@commands.add("daemon", "rpatrig daemon")
def daemon(
    host: AsHost = None,
    no_start: NoStart = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each event as a line of JSON.")] = False,
) -> None:
    """Make a pass whenever something is due or has changed.

    It stays in the foreground and prints a line for each event.
    """
    Daemon(invocation.engine, host, _Log(as_json=as_json), start=not no_start).run()


@commands.add("pause", "rpatrig pause --wait && ./upgrade.sh && rpatrig unpause")
def pause(
    host: OneHost = None,
    wait: Annotated[bool, typer.Option("--wait", help="Stay until the running jobs have ended.")] = False,
    as_json: Json = False,
) -> None:
    """Start no job and hand out no item, for maintenance.

    Triggers go on creating pending jobs, so nothing is lost.
    """
    invocation.write(lambda tx: scheduler_pause.set_paused(tx, host, paused=True))
    if wait:
        waiting.until(invocation.engine(), lambda tx: not waiting.running_on(tx, host))
    output.done({"paused": True, "host": host}, "Paused until `rpatrig unpause`.", as_json=as_json)


@commands.add("unpause", "rpatrig unpause")
def unpause(host: OneHost = None, as_json: Json = False) -> None:
    """End a pause."""
    invocation.write(lambda tx: scheduler_pause.set_paused(tx, host, paused=False))
    output.done({"paused": False, "host": host}, "Unpaused.", as_json=as_json)
    invocation.explain_how_jobs_start()
