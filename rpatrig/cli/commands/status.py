"""`rpatrig status`."""

import sys
from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, Json
from rpatrig.engine.reports import metrics, status
from rpatrig.engine.reports.problems import notices
from rpatrig.engine.reports.problems import problems as find_problems
from rpatrig.model.errors import UsageError

commands = Commands()
_EXAMPLE = "rpatrig status --watch\nrpatrig status --check || echo 'rpatrig needs attention'"
_PIPED_WIDTH = 120


def _check(*, as_json: bool) -> None:
    if as_json:
        document = invocation.read(status.as_json)
        output.emit(document)
        raise typer.Exit(0 if document["healthy"] else 1)
    problems = invocation.read(find_problems)
    for problem in problems:
        print(output.safe(f"{problem.kind}: {problem.message}. {problem.hint}"))
    if not problems and sys.stdout.isatty():
        found = (output.safe(f"{each.message}. {each.hint}") for each in invocation.read(notices))
        print("\n".join(found) or "All is well.")
    raise typer.Exit(1 if problems else 0)


def _draw(*, watch: bool) -> None:
    from rpatrig.cli.screens import dashboard, drawing

    def look() -> status.Status:
        try:
            return invocation.read(lambda tx: status.status(tx, dashboard.ROWS))
        finally:
            invocation.close()  # A fresh connection notices a file that was removed or replaced meanwhile.

    console = output.console()
    if not watch:
        size = (console.width, console.height - 1) if console.is_terminal else (_PIPED_WIDTH, None)  # 1 for the prompt
        drawing.show(dashboard.draw(look(), *size), _PIPED_WIDTH)
    elif console.is_terminal and not console.is_dumb_terminal:
        dashboard.watch(console, look)
    else:
        raise UsageError("--watch needs a terminal.", "In a pipe, use `rpatrig events --follow`.")


@commands.add("status", _EXAMPLE)
def show_status(
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Keep it up to date, until Ctrl-C.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Print only the problems, and exit 1 if any.")] = False,
    prometheus: Annotated[bool, typer.Option("--prometheus", help="Print metrics for a textfile collector.")] = False,
    as_json: Json = False,
) -> None:
    """Show passes, triggers, held steps, queues, jobs and recent alerts.

    Trouble comes first: failed, hung and late jobs, items to look at, stopped passes, alerts that cannot be sent.
    """
    if watch + prometheus + (check or as_json) > 1:
        raise UsageError("--watch and --prometheus cannot be combined with each other, --check or --json.")
    if check:
        _check(as_json=as_json)
    elif prometheus:
        sys.stdout.writelines(invocation.read(metrics.lines))
    elif as_json:
        output.emit(invocation.read(status.as_json))
    else:
        _draw(watch=watch)
