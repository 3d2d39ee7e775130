"""Trying a queue trigger's options: on one load, or on a stream of items."""

import re
from contextlib import closing
from datetime import time
from fractions import Fraction
from itertools import product
from math import prod
from typing import Any, NamedTuple

from rpatrig.engine.installation import open_engine
from rpatrig.engine.triggers import backlog
from rpatrig.model import options, times, values
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import InvalidError, RpatrigError, UsageError
from rpatrig.model.options import TRIGGER, Given, Option
from rpatrig.model.states import TriggerKind
from rpatrig.model.wording import quoted
from rpatrig.rules.scaling import Limits, Load, Scaling, scale
from rpatrig.simulation.scenario import MONDAY, QUEUE, Arrivals, Scenario
from rpatrig.simulation.simulator import LONGEST, install
from rpatrig.store.backends.sqlite import MEMORY

MOST_ITEMS = 1_000_000
MOST_RUNTIMES = 1000
MOST_RUNS = 12


def _rate(raw: object, origin: values.Origin) -> Fraction:
    text = str(raw).strip()
    if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,9}", text) or not Fraction(text):
        raise InvalidError(f"{quoted(raw)} is not a rate.", "Write items a second, above 0, like 3 or 0.5.")
    return Fraction(text)


def _time_of_day(raw: object, origin: values.Origin) -> str:
    try:
        return time.fromisoformat(str(raw).strip().zfill(5)).strftime(f"{MONDAY}T%H:%M")
    except ValueError:
        raise InvalidError(f"{quoted(raw)} is not a time of day.", "Write one like 08:00.") from None


QUEUE_OPTIONS = {
    name: option._replace(only=())
    for name, option in TRIGGER.items()
    if option.only == (TriggerKind.QUEUE,) and name != "queue"
}
WORKLOAD = {
    option.name: option
    for option in (
        Option("items", values.number(1, MOST_ITEMS), "How many items arrive: all at once, unless paced."),
        Option("rate", values.ValueType("N", _rate), "They come in a bulk add of N each second, such as 3 or 0.5."),
        Option("over", values.duration(1), "They come evenly over this time, in place of --rate."),
        Option("one-by-one", values.SWITCH, "Add each item on its own, with an evaluation for each."),
        Option("item-time", values.duration(), "How long a job takes for an item."),
        Option("startup", values.duration(0), "How long a job takes before its first item. Default: 0."),
        Option("runtimes", values.number(1, MOST_RUNTIMES), "Jobs that can run at once. Default: 8."),
        Option(
            "start", values.ValueType("HH:MM", _time_of_day), "The time at the start, for --window. Default: 09:00."
        ),
    )
}


class Rule(NamedTuple):
    """Queue options as the engine reads them."""

    trigger: Trigger
    limits: Limits
    running_covers: bool

    def apply(self, load: Load) -> Scaling:
        return scale(load, self.limits, running_covers=self.running_covers)


def with_options(given: Given) -> Scenario:
    """Return a scenario with one queue trigger that has these options."""
    return Scenario({"trial": {"queue": QUEUE, **given}})


def rule_of(scenario: Scenario) -> Rule:
    """Return the scaling rule of the scenario's trigger, and refuse whatever `trigger add` would."""
    with closing(open_engine(MEMORY, create=True)) as engine, engine.transaction("write") as tx:
        (trigger,) = install(tx, scenario).values()
        _, limits = backlog.measure(tx, trigger)
        return Rule(trigger, limits, backlog.running_covers(tx, trigger))


def items_in(scenarios: list[Scenario]) -> int:
    return sum(arrivals.items for scenario in scenarios for arrivals in scenario.arrivals)


def _workload(given: Given) -> dict[str, Any]:
    for name in ("items", "item-time"):
        if name not in given:
            raise UsageError(f"missing option --{name}.", "See `rpatrig simulate queue --help`.")
    if "rate" in given and "over" in given:
        raise UsageError("--rate and --over cannot be combined: either one sets the pace.")
    read, origin = {}, values.Origin(times.zone("UTC"), 0.0, "/")
    for name in filter(given.__contains__, WORKLOAD):
        try:
            read[WORKLOAD[name].column] = WORKLOAD[name].type.read(given[name], origin)
        except RpatrigError as error:
            raise InvalidError(f"--{name}: {error.message}", error.hint) from None
    return read


def _scenario(given: Given, label: str) -> Scenario:
    workload = _workload(given)
    items, over = workload.pop("items"), workload.pop("over", None)
    rate = items / Fraction(str(over)) if over else workload.pop("rate", None)
    arrivals = Arrivals(items, rate, one_by_one=workload.pop("one_by_one", False))
    trigger = {name: raw for name, raw in given.items() if name in QUEUE_OPTIONS}
    scenario = with_options(trigger)._replace(label=label, arrivals=(arrivals,), **workload)

    rule, too_long = rule_of(scenario), f"over the limit of {times.format_duration(LONGEST)} of simulated time."
    if rate and items / rate > LONGEST:
        raise InvalidError(f"the arrivals would take {too_long}", "Use fewer --items, or let them come faster.")
    at_once = min(scenario.runtimes, items, rule.limits.max_jobs if rule.running_covers else items)
    if scenario.startup + items * scenario.item_time / at_once > LONGEST:
        hint = "Use fewer --items, a shorter --item-time or --startup, or more jobs."
        raise InvalidError(f"the work would take {too_long}", hint)
    return scenario


def _compared(texts: list[str]) -> dict[str, list[str]]:
    compared: dict[str, list[str]] = {}
    for text in texts:
        name, _, listed = text.partition("=")
        choices = [choice.strip() for choice in listed.split(",")]
        if not all(choices):
            raise UsageError(f"--compare {quoted(text)} is not OPTION=V,V...", "Write it like max-jobs=1,2,4.")
        name = name.strip().removeprefix("--").lower().replace("_", "-")
        compared.setdefault(options.lookup(QUEUE_OPTIONS | WORKLOAD, name).name, []).extend(choices)
    return compared


def plan(given: Given, compare: list[str]) -> list[Scenario]:
    """Return a scenario for each combination of the compared values, and refuse any that is wrong or too large."""
    compared = _compared(compare)
    if (runs := prod(map(len, compared.values()))) > MOST_RUNS:
        raise InvalidError(f"--compare asks for {runs:,} runs, over the limit of {MOST_RUNS}.", "Give fewer values.")
    scenarios = []
    for choices in product(*compared.values()):
        chosen = dict(zip(compared, choices, strict=True))
        scenarios.append(_scenario({**given, **chosen}, ", ".join(f"{name}={value}" for name, value in chosen.items())))
    if (items := items_in(scenarios)) > MOST_ITEMS:
        hint = "Simulate a shorter stretch of the same traffic, or compare fewer values."
        raise InvalidError(f"the runs have {items:,} items in all, over the limit of {MOST_ITEMS:,}.", hint)
    return scenarios
