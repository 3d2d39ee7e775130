"""One tick: a pass, the alert command, and optionally a wait for the jobs."""

from rpatrig.engine.scheduler import heartbeats, passes
from rpatrig.engine.transaction import Engine
from rpatrig.model.errors import StatementError
from rpatrig.model.events import Event
from rpatrig.runner import alert_command
from rpatrig.runner.posix.launcher import ProcessLauncher
from rpatrig.system import units


def dry_run(engine: Engine, host: str | None, *, start: bool = True) -> list[Event]:
    """Return the events that a tick would record now, and change nothing."""
    return passes.dry_run_pass(engine, host or heartbeats.default_name(engine.db), start=start)


def run(
    engine: Engine, host: str | None, *, start: bool = True, wait: bool = False, collect: bool = False
) -> list[Event]:
    """Make a pass, and send the alerts that are due. With `collect`, return the events recorded meanwhile."""
    host = host or heartbeats.default_name(engine.db)
    bookmark = None
    if collect:
        with engine.transaction("read") as tx:
            bookmark = passes.bookmark(tx)
    try:
        passes.make_pass(engine, host, ProcessLauncher(engine), start=start)
    except StatementError:
        alert_command.send_due(engine)  # The failure has raised an alert.
        raise
    alert_command.send_due(engine)
    units.note_unit(engine.db.workdir, None if wait else "tick")
    if wait:
        from rpatrig.runner.waiting import run_until_idle

        run_until_idle(engine, host, start=start)
    return passes.events_since(engine.db, bookmark) if bookmark else []
