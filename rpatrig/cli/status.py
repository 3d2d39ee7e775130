"""`status`."""

import sys
from typing import Annotated

import typer

from rpatrig.cli import invocation, metrics, output
from rpatrig.cli.declaring import Commands, Json
from rpatrig.cli.output import Document
from rpatrig.engine.reports import shapes
from rpatrig.engine.reports import status as health
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.errors import UsageError

commands = Commands()
_EXAMPLE = "rpatrig status --watch\nrpatrig status --check || echo 'rpatrig needs attention'"
_ALERTS_IN_JSON = 20
_PIPED_WIDTH = 120


def _document(tx: Txn) -> Document:
    status, zone = health.status(tx, _ALERTS_IN_JSON, every_queue=True), tx.zone
    hosts = [
        {
            "name": each.host.name,
            "machine": each.host.machine,
            "status": each.status,
            "paused": bool(each.host.paused),
            "seen_at": shapes.time(each.host.seen_at, zone),
            "runtimes": each.runtimes,
            "busy": each.busy,
        }
        for each in status.hosts
    ]
    return {
        "healthy": not status.problems,
        "problems": [problem._asdict() for problem in status.problems],
        "database": status.database,
        "now": times.iso(status.now, zone),
        "last_pass_at": shapes.time(status.last_pass_at, zone),
        "paused": status.paused,
        "hosts": hosts,
        "triggers": status.trigger_counts._asdict(),
        "queues": [{"name": name, "counts": counts} for name, counts in status.queues],
        "jobs": status.job_counts,
        "alerts": [shapes.event(alert, zone) for alert in status.alerts],
    }


def _check(*, as_json: bool) -> None:
    if as_json:
        document = invocation.read(_document)
        output.emit(document)
        raise typer.Exit(0 if document["healthy"] else 1)
    problems = invocation.read(health.problems)
    for problem in problems:
        print(output.safe(f"{problem.kind}: {problem.message}. {problem.hint}"))
    if not problems and sys.stdout.isatty():
        print("All is well.")
    raise typer.Exit(1 if problems else 0)


def _draw(*, watch: bool) -> None:
    from rpatrig.cli import dashboard, screen

    def look() -> health.Status:
        try:
            return invocation.read(lambda tx: health.status(tx, dashboard.ROWS))
        finally:
            invocation.close()  # A fresh connection notices a file that was removed or replaced meanwhile.

    console = output.console()
    if not watch:
        screen.show(dashboard.draw(look(), console.width if console.is_terminal else _PIPED_WIDTH), _PIPED_WIDTH)
    elif console.is_terminal and not console.is_dumb_terminal:
        dashboard.watch(console, look)
    else:
        raise UsageError("--watch needs a terminal.", "In a pipe, use `rpatrig events --follow`.")


@commands.add("status", _EXAMPLE)
def status(
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Keep it up to date, until Ctrl-C.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Print only the problems, and exit 1 if any.")] = False,
    prometheus: Annotated[bool, typer.Option("--prometheus", help="Print metrics for a textfile collector.")] = False,
    as_json: Json = False,
) -> None:
    """Show passes, triggers, queues, jobs and recent alerts.

    --check fails when passes have stopped, all is paused, a trigger was disabled automatically,
    or a job or item is overdue.
    """
    if watch + prometheus + (check or as_json) > 1:
        raise UsageError("--watch and --prometheus cannot be combined with each other, --check or --json.")
    if check:
        _check(as_json=as_json)
    elif prometheus:
        sys.stdout.writelines(invocation.read(metrics.lines))
    elif as_json:
        output.emit(invocation.read(_document))
    else:
        _draw(watch=watch)
