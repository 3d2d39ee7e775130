"""A demo on a screen, and the tour."""

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from rpatrig.cli.screens.simulated_runs import SideBySide, as_typed, prose, show
from rpatrig.simulation.demos import CHAIN_DEMOS, QUEUE_DEMOS, TIME_DEMOS, Demo
from rpatrig.simulation.simulated_run import SimulatedRun


def _introduction(demo: Demo, runs: list[SimulatedRun]) -> RenderableType:
    return Group(Text(demo.title, "bold cyan"), prose(demo.narrate(runs)))


def _set_up(demo: Demo) -> RenderableType:
    """List each trigger with the options that it has in all the scenarios. Their labels tell the rest."""
    table = Table.grid(padding=(0, 2))
    for name, options in demo.scenarios[0].triggers.items():
        variants = [scenario.triggers[name] for scenario in demo.scenarios]
        shared = {key: value for key, value in options.items() if all(each.get(key) == value for each in variants)}
        table.add_row(Text(name, "bold"), Text(as_typed(shared), "dim"))
    return table


def _catalogue() -> RenderableType:
    table = Table.grid(padding=(0, 2))
    for heading, demos in (("Queue triggers", QUEUE_DEMOS), ("Time triggers", TIME_DEMOS), ("Chains", CHAIN_DEMOS)):
        if table.rows:
            table.add_row("")
        table.add_row(Text(heading, "bold"))
        for demo in demos:
            table.add_row(Text(f"  {demo.name}", "cyan"), demo.title)
    return table


def present(console: Console, demo: Demo, runs: list[SimulatedRun], *, live: bool, tour: bool) -> None:
    """Print a demo's narration and timelines, and then its decisions or, on the tour, the list of demos."""
    screen = SideBySide(console, runs)
    show(console, _introduction(demo, runs), _set_up(demo))
    console.line()
    if live:
        screen.replay()
    if tour:
        hint = Text("Run `rpatrig demo NAME` for each decision's arithmetic; --live plays it.", "dim")
        show(console, screen.timelines(), _catalogue(), hint)
    else:
        show(console, screen.timelines(), screen.decisions())
