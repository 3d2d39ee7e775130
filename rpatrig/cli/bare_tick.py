"""Running a tick and printing its result.

It is apart from commands/tick.py, so that a bare `rpatrig tick` loads no parser.
"""

import sys

from rpatrig.cli import invocation, output
from rpatrig.cli.screens import event_log
from rpatrig.model.events import Event
from rpatrig.runner import tick


def _show(found: list[Event], *, as_json: bool) -> None:
    from rpatrig.engine.reports import shapes

    zone = invocation.zone()
    if as_json:
        output.emit_array(shapes.event(event, zone) for event in found)
    elif not event_log.write(found, zone, sys.stdout):
        output.say("Nothing is due.")


def run_tick(
    host: str | None = None,
    *,
    start: bool = True,
    wait: bool = False,
    dry_run: bool = False,
    as_json: bool = False,
) -> None:
    """Make one tick, and print its events for a terminal or --json, and its alerts for anyone."""
    engine = invocation.engine()
    if dry_run:
        _show(tick.dry_run(engine, host, start=start), as_json=as_json)
        return
    # Cron mails whatever is printed, so only a person at a terminal is told what went well.
    watched = as_json or sys.stdout.isatty()
    found = tick.run(engine, host, start=start, wait=wait, collect=watched)
    if watched:
        _show(found, as_json=as_json)
    shown = set() if as_json else {event.id for event in found}
    event_log.write_alerts(engine, lambda alert: alert.id in shown)
