"""What `tick` does. It is apart from the declarations, so that a bare `rpatrig tick` loads no parser."""

import sys

from rpatrig.cli import event_lines, invocation, output
from rpatrig.engine.reports import shapes
from rpatrig.engine.scheduler import heartbeats, passes
from rpatrig.model.errors import StatementError
from rpatrig.model.events import Event, Level
from rpatrig.runner import alert_command
from rpatrig.runner.posix.launcher import ProcessLauncher
from rpatrig.system import units


def _show(found: list[Event], *, as_json: bool) -> None:
    zone = invocation.zone()
    if as_json:
        output.emit_array(shapes.event(event, zone) for event in found)
    elif not event_lines.write(found, zone, sys.stdout):
        output.say("Nothing is due.")


def run_tick(
    host: str | None = None,
    *,
    start: bool = True,
    wait: bool = False,
    dry_run: bool = False,
    as_json: bool = False,
) -> None:
    engine = invocation.engine()
    host = host or heartbeats.default_name(engine.db)
    if dry_run:
        _show(passes.dry_run_pass(engine, host, start=start), as_json=as_json)
        return
    # Cron mails whatever is printed, so only a person at a terminal is told what went well.
    watched = as_json or sys.stdout.isatty()
    bookmark = invocation.read(passes.bookmark) if watched else None
    try:
        passes.make_pass(engine, host, ProcessLauncher(engine), start=start)
    except StatementError:
        alert_command.send_due(engine)  # The failure has raised an alert.
        raise
    alert_command.send_due(engine)
    if wait:
        from rpatrig.runner.waiting import work_off

        work_off(engine, host, start=start)
    else:
        units.note_unit(engine.db.workdir, "tick")
    if bookmark:
        found = passes.events_since(engine.db, bookmark)
        if as_json or not found or (found := [event for event in found if event.level != Level.ERROR]):
            _show(found, as_json=as_json)
    event_lines.report_alerts(engine)
