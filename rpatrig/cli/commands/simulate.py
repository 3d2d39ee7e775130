"""`rpatrig simulate`."""

import sys
from typing import Annotated, Any

import typer

from rpatrig.cli import output
from rpatrig.cli.parsing import Commands, Json, Live, text_option
from rpatrig.engine.triggers.backlog import RUNNING_NOT_CAPPED
from rpatrig.model.errors import UsageError
from rpatrig.model.options import Given
from rpatrig.model.wording import counted
from rpatrig.rules.scaling import Load
from rpatrig.simulation import result_shapes, trials
from rpatrig.simulation.scenario import Scenario
from rpatrig.simulation.simulated_run import SimulatedRun
from rpatrig.simulation.simulator import simulate

_LIMITS = "--min-items 31 --max-jobs 3 --items-per-job 10"
_FORMULA_EXAMPLE = f"rpatrig simulate formula --new 55 --running 1 {_LIMITS}"
_QUEUE_EXAMPLE = f"""\
rpatrig simulate queue --items 60 --rate 3 --item-time 1s {_LIMITS}
rpatrig simulate queue --items 2000 --over 8h --item-time 40s --items-per-job 10 --compare max-jobs=2,3,4"""
# Fewer are done before a progress bar could be read.
_WORTH_A_PROGRESS_BAR = 5000

commands = Commands("Try a queue trigger's options before they go live. No state file is used.", _FORMULA_EXAMPLE)


def _count(help_text: str) -> Any:
    return typer.Option(metavar="N", min=0, max=1_000_000_000, help=help_text, show_default=False)


@commands.add("formula", _FORMULA_EXAMPLE, trials.QUEUE_OPTIONS)
def formula(
    *,
    new: Annotated[int, _count("Items waiting.")],
    pending: Annotated[int, _count("The trigger's pending jobs.")] = 0,
    running: Annotated[int, _count("The trigger's running jobs.")] = 0,
    added: Annotated[int, _count("For --scale-by arrivals: items added since its last job.")] = 0,
    given: Given,
    as_json: Json = False,
) -> None:
    """Show the arithmetic of one evaluation."""
    rule = trials.rule_of(trials.with_options(given))
    if added and rule.trigger.scale_by != "arrivals":
        raise UsageError("--added counts only with --scale-by arrivals.")
    for name in ("reassess", "max-wait", "window"):
        if name in given:
            output.say(f"Warning: --{name} is about time, so it plays no part here. See `rpatrig simulate queue`.")
    if not rule.running_covers:
        output.say(f"Warning: {RUNNING_NOT_CAPPED}")
    result = rule.apply(Load(new, pending, running, added))
    if as_json:
        output.emit(result_shapes.scaling(result))
    else:
        from rpatrig.cli.screens import simulation

        simulation.formula(output.console(), result)


def _simulate_all(scenarios: list[Scenario]) -> list[SimulatedRun]:
    items = trials.items_in(scenarios)
    if items < _WORTH_A_PROGRESS_BAR or not sys.stderr.isatty():
        return [simulate(scenario) for scenario in scenarios]
    from rpatrig.cli.screens import simulation

    with simulation.progress(output.console(sys.stderr), items) as advance:
        return [simulate(scenario, advance) for scenario in scenarios]


def _warn(run: SimulatedRun) -> None:
    (trigger,) = run.triggers.values()
    where = f"with {run.scenario.label}, " if run.scenario.label else ""
    if not run.items_left:
        return
    if run.backlog.last == run.items_left < trigger.min_items and not trigger.max_wait:
        cause = f"too few for --min-items {trigger.min_items}. --max-wait would start a job for them"
    else:
        cause = "the simulation stops after a year"
    output.say(f"Warning: {where}it leaves {counted(run.items_left, 'item')} undone: {cause}.")


@commands.add("queue", _QUEUE_EXAMPLE, trials.WORKLOAD | trials.QUEUE_OPTIONS)
def queue(
    *,
    given: Given,
    compare: Annotated[
        list[str] | None, text_option("OPTION=V,V...", "Run once with each value. Repeat to try every combination.")
    ] = None,
    decisions: Annotated[bool, typer.Option("--decisions", help="Also show each decision's arithmetic.")] = False,
    live: Live = False,
    as_json: Json = False,
) -> None:
    """Run pretend items through a queue trigger, and measure the result.

    It needs --items and --item-time. The real engine runs in memory with a virtual clock, as if under a daemon.
    """
    scenarios = trials.plan(given, compare or [])
    if any(not trials.rule_of(scenario).running_covers for scenario in scenarios):
        output.say(f"Warning: {RUNNING_NOT_CAPPED}")
    runs = _simulate_all(scenarios)
    if not as_json:
        from rpatrig.cli.screens import simulation

        simulation.queue(output.console(), runs, live=live, decisions=decisions)
    else:
        found = [
            {**(result_shapes.story if decisions else result_shapes.summary)(run), **result_shapes.tried(run)}
            for run in runs
        ]
        if compare:
            output.emit_array(found)
        else:
            output.emit(found[0])
    sys.stdout.flush()
    for run in runs:
        _warn(run)
