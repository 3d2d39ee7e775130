"""A run's figures in words. A demo's text names these, so that it cannot disagree with the engine."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from rpatrig.model import times
from rpatrig.model.states import JobState
from rpatrig.simulation.simulated_run import SimulatedRun


def span(seconds: float) -> str:
    """Format a duration, no more exactly than its size deserves."""
    if seconds >= times.HOUR:
        return times.format_duration(round(seconds / times.MINUTE) * times.MINUTE)
    return times.format_duration(round(seconds, 3 if seconds < 1 else 1 if seconds < times.MINUTE else 0))


def wall_time(run: SimulatedRun, moment: float) -> datetime:
    return datetime.fromtimestamp(run.origin + moment, times.zone(run.scenario.zone))


def when(run: SimulatedRun, moment: float) -> str:
    """Format a moment: as the time since the start for a queue, and as the time of day for a schedule."""
    if run.scenario.has_queue:
        return span(moment)
    day, zone = ("%a " if run.length > times.DAY else ""), (" %Z" if run.scenario.zone != "UTC" else "")
    return wall_time(run, moment).strftime(f"{day}%H:%M{zone}")


def _and(words: Iterable[str]) -> str:
    *most, last = list(words) or ["no time"]
    return f"{', '.join(most)} and {last}" if most else last


class Round(NamedTuple):
    """Jobs that one trigger created at one moment, and the jobs that were there before."""

    at: str
    created: int
    pending: int
    ended: int


def _rounds(run: SimulatedRun) -> list[Round]:
    found, seen = [], 0
    for (moment, _), group in groupby(run.jobs, lambda job: (job.created, job.trigger)):
        earlier, created = run.jobs[:seen], len(list(group))
        pending = sum(job.started is None or job.started > moment for job in earlier)
        ended = sum(job.ended is not None and job.ended <= moment for job in earlier)
        found.append(Round(when(run, moment), created, pending, ended))
        seen += created
    return found


class Figures:
    """What a narration may quote of a run, as `{0.starts}` or `{1.rounds[0].created}`."""

    def __init__(self, run: SimulatedRun) -> None:
        scenario, decisions = run.scenario, run.decisions()
        self.triggers, self.trigger = run.triggers, next(iter(run.triggers.values()))
        self.arrivals, self.runtimes = scenario.arrivals, scenario.runtimes
        self.job_time, self.item_time = span(scenario.job_time), span(scenario.item_time)
        self.recheck = span(run.settings.queue_recheck)
        self.failing_for = span(run.settings.disable_after_failing_for)
        self.holidays = _and(scenario.holidays.values())

        self.jobs, self.rounds = len(run.jobs), _rounds(run)
        self.created_at = _and(each.at for each in self.rounds)
        self.created_by = {
            name: _and(when(run, job.created) for job in run.jobs if job.trigger == name) for name in run.triggers
        }
        self.starts_of = {
            name: [when(run, job.started) for job in run.jobs if job.trigger == name and job.started is not None]
            for name in run.triggers
        }
        self.starts = _and(when(run, moment) for moment in run.job_starts)
        self.finished = when(run, max((job.ended or 0.0 for job in run.jobs), default=0.0))
        self.peak_backlog, self.backlog = run.backlog.peak, run.backlog.last
        self.peak_running, self.pending = run.running().peak, run.pending().last
        self.faulted = sum(job.state == JobState.FAULTED for job in run.jobs)
        self.first = {each.kind: when(run, each.first) for each in reversed(decisions)}
