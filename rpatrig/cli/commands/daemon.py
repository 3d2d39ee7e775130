"""`rpatrig daemon`."""

from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import AsHost, Commands, NoStart
from rpatrig.cli.screens import event_log
from rpatrig.engine.reports import queries
from rpatrig.engine.transaction import Engine
from rpatrig.model.definitions import LOCAL_HOST
from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.model.wording import quoted
from rpatrig.runner.daemon import Daemon

commands = Commands()


class _Log:
    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._first_id = 0
        self._next = queries.EventFilter()

    def started(self, engine: Engine, host: str) -> None:
        self._first_id = queries.latest_event_id(engine)
        self._next = queries.EventFilter(after_id=self._first_id)
        where = "" if host == LOCAL_HOST else f" as host {quoted(host)}"
        label = queries.database_label(engine)
        output.say(f"Watching {label}{where}. Ctrl-C stops the daemon and leaves running jobs running.")

    def catch_up(self, engine: Engine) -> None:
        self._next = event_log.write_new(engine, self._next, as_json=self._as_json)
        event_log.write_alerts(engine, lambda alert: alert.id > self._first_id)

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
