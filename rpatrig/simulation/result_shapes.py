"""Simulations as JSON, under the keys that users script against. Times are seconds from the start."""

from rpatrig.engine.reports import shapes
from rpatrig.model import times
from rpatrig.model.json_output import Document
from rpatrig.rules.scaling import Scaling
from rpatrig.simulation.simulated_run import SimulatedRun
from rpatrig.simulation.trials import QUEUE_OPTIONS


def _plain(seconds: float | None) -> float | None:
    """Drop the fraction of a whole number, so that a shell script can compare it."""
    return int(seconds) if seconds is not None and seconds % 1 == 0 else seconds


def scaling(result: Scaling) -> Document:
    return {
        "capacity": result.capacity,
        "desired": result.desired,
        "covering": result.covering,
        "to_create": result.to_create,
        "at_capacity": result.at_capacity,
        "working": result.working(),
    }


def summary(run: SimulatedRun) -> Document:
    """Return a run's figures."""
    return {
        "label": run.scenario.label or None,
        "jobs_started": len(run.job_starts),
        "idle_jobs": run.idle_jobs,
        "peak_running": run.running().peak,
        "peak_backlog": run.backlog.peak,
        "items_done": run.items_done,
        "items_left": run.items_left,
        "mean_wait": _plain(run.mean_wait),
        "p95_wait": _plain(run.wait_within(0.95)),
        "max_wait": _plain(run.wait_within(1)),
        "finished_at": _plain(run.finished_at),
        "runtime_used": _plain(run.runtime_used),
        "job_starts": [_plain(moment) for moment in run.job_starts],
    }


def story(run: SimulatedRun) -> Document:
    """Return a run's figures, with every job and every decision."""
    figures = summary(run)
    if not run.scenario.has_queue:
        figures = {key: figures[key] for key in ("label", "jobs_started", "peak_running", "runtime_used", "job_starts")}
    return {
        **figures,
        "started_at": shapes.time(run.origin, times.zone(run.scenario.zone)),
        "jobs": [job._asdict() for job in run.jobs],
        "decisions": [decision._asdict() for decision in run.decisions()],
    }


def tried(run: SimulatedRun) -> Document:
    """Return the options and the workload of a run of `simulate queue`."""
    scenario, (trigger,), (arrivals,) = run.scenario, run.triggers.values(), run.scenario.arrivals
    settable = shapes.settable(trigger, times.zone(scenario.zone))
    return {
        "options": {option.column: settable[option.column] for option in QUEUE_OPTIONS.values()},
        "workload": {
            "items": arrivals.items,
            "rate": _plain(float(arrivals.rate)) if arrivals.rate else None,
            "one_by_one": arrivals.one_by_one,
            "item_time": _plain(scenario.item_time),
            "startup": _plain(scenario.startup),
            "runtimes": scenario.runtimes,
        },
    }
