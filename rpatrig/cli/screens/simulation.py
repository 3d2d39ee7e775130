"""What `simulate` draws."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from rpatrig.cli.output import safe
from rpatrig.cli.screens.simulated_runs import RESULT, SideBySide, prose, show
from rpatrig.engine.triggers.backlog import AT_CAPACITY
from rpatrig.model.wording import counted, listed
from rpatrig.rules.scaling import Scaling
from rpatrig.simulation.narration import span
from rpatrig.simulation.scenario import Scenario
from rpatrig.simulation.simulated_run import SimulatedRun

# A heading, the figure, and how it is written. Less is better in each.
_MEASURES: tuple[tuple[str, Callable[[SimulatedRun], float | None], Callable[[float], str]], ...] = (
    ("jobs started", lambda run: len(run.job_starts), "{:,}".format),
    ("idle jobs", lambda run: run.idle_jobs, "{:,}".format),
    ("peak backlog", lambda run: run.backlog.peak, "{:,}".format),
    ("mean wait", lambda run: run.mean_wait, span),
    ("95% wait", lambda run: run.wait_within(0.95), span),
    ("longest wait", lambda run: run.wait_within(1), span),
    ("items left", lambda run: run.items_left, "{:,}".format),
    ("finished at", lambda run: run.finished_at, span),
    ("runtime used", lambda run: run.runtime_used, span),
)
_HIDDEN_AT_ZERO = ("idle jobs", "items left")


def formula(console: Console, result: Scaling) -> None:
    """Print the arithmetic of one evaluation, and its verdict."""
    steps = Table.grid(padding=(0, 1))
    steps.add_column(justify="right", style="cyan")
    for step in result.working():
        name, _, working = step.partition(" = ")
        arithmetic = Text(f"= {working}")
        arithmetic.highlight_regex(RESULT, "bold")
        steps.add_row(name, arithmetic)
    if result.to_create:
        verdict = Text(f"The trigger would create {counted(result.to_create, 'job')}.", "bold green")
    else:
        verdict = Text(f"{AT_CAPACITY}." if result.at_capacity else "The trigger would create no job.", "bold")
    show(console, steps, verdict)


@contextmanager
def progress(console: Console, items: int) -> Iterator[Callable[[], None]]:
    """Show a progress bar, and yield the function to call as each item is done."""
    with Progress("Simulating", BarColumn(), MofNCompleteColumn(), "items", console=console, transient=True) as bar:
        task = bar.add_task("", total=items)
        yield lambda: bar.advance(task)


def _workload(scenarios: list[Scenario]) -> str:
    """Describe what the scenarios have in common."""

    def described(scenario: Scenario) -> list[str]:
        (arrivals,) = scenario.arrivals
        pace = f"over {span(float(arrivals.items / arrivals.rate))}" if arrivals.rate else "at once"
        return [
            f"{counted(arrivals.items, 'item')} arriving {pace}" + (" one by one" if arrivals.one_by_one else ""),
            f"{span(scenario.item_time)} of work for each item",
            (f"{span(scenario.startup)} to start a job" if scenario.startup else ""),
            counted(scenario.runtimes, "runtime"),
        ]

    shared = [each[0] for each in zip(*map(described, scenarios), strict=True) if each[0] and len(set(each)) == 1]
    return ", ".join(shared)


def _cell(
    run: SimulatedRun,
    runs: list[SimulatedRun],
    measure: Callable[[SimulatedRun], float | None],
    write: Callable[[float], str],
) -> Text:
    if (value := measure(run)) is None:
        return Text("–", "yellow")
    # A run that leaves work undone is best at nothing, however little it used.
    rivals = {measure(each) or 0 for each in runs if not each.items_left}
    best = not run.items_left and write(value) == write(min(rivals)) != write(max(rivals))
    return Text(write(value), "bold green" if best else "")


def _figures(console: Console, runs: list[SimulatedRun]) -> RenderableType:
    """Lay out a row for each figure and a column for each run, in as many blocks as the width asks for."""
    measures = [each for each in _MEASURES if each[0] not in _HIDDEN_AT_ZERO or any(map(each[1], runs))]
    columns = [
        [Text(safe(run.scenario.label).replace(", ", "\n"), "bold"), *(_cell(run, runs, *m[1:]) for m in measures)]
        for run in runs
    ]
    headings = [Text(""), *(Text(heading, "cyan") for heading, _, _ in measures)]
    widest = max(len(line) for column in columns for cell in column for line in cell.plain.split("\n"))
    across = max(1, (console.width - max(map(len, headings))) // (widest + 3))
    table = Table.grid(padding=(0, 0, 0, 3))
    table.add_column()
    for _ in columns[:across]:
        table.add_column(justify="right")
    for first in range(0, len(columns), across):
        if first:
            table.add_row("")
        for row in list(zip(headings, *columns[first : first + across], strict=True))[len(runs) == 1 :]:
            table.add_row(*row)
    return table


def queue(console: Console, runs: list[SimulatedRun], *, live: bool, decisions: bool) -> None:
    """Print the runs' timelines and figures, side by side."""
    screen = SideBySide(console, runs)
    show(console, prose(_workload([run.scenario for run in runs])))
    console.line()
    if live:
        screen.replay()
    parts = [screen.timelines(), *([screen.decisions(most=1_000_000)] if decisions else []), _figures(console, runs)]
    if len(runs) == 1 and runs[0].job_starts:
        parts.append(prose(f"Jobs started at {listed(map(span, runs[0].job_starts))}."))
    show(console, *parts)
