"""--due: holding each scheduled time against its deadline, whether or not it ever had a job."""

from itertools import islice, takewhile
from typing import NamedTuple

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import schedules
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.jobs import Job
from rpatrig.model.states import JobState
from rpatrig.rules import due_times
from rpatrig.store import catalog, jobs, triggers
from rpatrig.store.triggers import Firing

_MOST_JUDGED = 500  # in one pass


class LateTime(NamedTuple):
    at: float
    deadline: float
    firing: Firing | None
    jobs: list[Job]

    @property
    def succeeded_at(self) -> float | None:
        """When as many of its jobs had succeeded as it created. Reruns count."""
        ends = sorted(job.ended_at or 0.0 for job in self.jobs if job.state == JobState.SUCCESSFUL)
        needed = max(1, self.firing.jobs) if self.firing else 1
        return ends[needed - 1] if len(ends) >= needed else None


def _times(tx: Txn, trigger: Trigger, after: float, most: int) -> list[tuple[float, tuple[float, ...]]]:
    """Return the first times after this instant, each with those that it stands for.

    From before the schedule was last edited, only those that fired are known.
    """
    since = schedules.start_of(trigger, trigger.scheduled_since)
    fired = triggers.firings_for(tx.db, trigger.name, after, since + 1, most) if after < since else []
    found = {each.scheduled_for: (each.scheduled_for,) for each in fired if each.working}
    plan = schedules.schedule(tx, trigger)
    coming = islice(schedules.until_disabled(trigger, plan.firings(max(after, since))), most)
    return sorted({**found, **{each.at: each.stands_for for each in coming}}.items())[:most]


def plan(tx: Txn, trigger: Trigger, judged_until: float | None = None) -> Trigger:
    """Note when the trigger's next time is due. With a new --due, the times that are already past theirs are let be."""
    if trigger.due is None:
        return catalog.update(tx.db, trigger, judged_until=None, judge_at=None)
    zone = times.zone(trigger.timezone)
    until = judged_until or trigger.judged_until or due_times.latest_due(trigger.due, tx.now, zone)
    judge_at = next((due_times.deadline(trigger.due, at, zone) for at, _ in _times(tx, trigger, until, 1)), None)
    return catalog.update(tx.db, trigger, judged_until=until, judge_at=judge_at)


def _firing_for(tx: Txn, trigger: Trigger, at: float, stands_for: tuple[float, ...]) -> Firing | None:
    if own := next(filter(None, (triggers.firing(tx.db, trigger.name, each) for each in stands_for)), None):
        return own
    later = triggers.firing_after(tx.db, trigger.name, at)
    if later and schedules.was_merged_into(tx, trigger, at, later):
        return later
    return schedules.earlier_in_month(tx, trigger, at)


def take_late_times(tx: Txn, trigger: Trigger) -> list[LateTime]:
    """Return the times whose deadline has come since the last look, and that had not succeeded by then."""
    assert trigger.due is not None and trigger.judged_until is not None
    zone, late = times.zone(trigger.timezone), []
    until = due_times.latest_due(trigger.due, tx.now, zone)
    due = list(takewhile(lambda each: each[0] <= until, _times(tx, trigger, trigger.judged_until, _MOST_JUDGED)))
    for at, stands_for in due:
        firing = _firing_for(tx, trigger, at, stands_for)
        found = jobs.for_time(tx.db, trigger.name, firing.fired_for if firing else at)
        judged = LateTime(at, due_times.deadline(trigger.due, at, zone), firing, found)
        if (succeeded_at := judged.succeeded_at) is None or succeeded_at > judged.deadline:
            late.append(judged)
    # After a long outage, one alert is enough for all.
    plan(tx, trigger, due[-1][0] if len(due) == _MOST_JUDGED and not late else max(until, trigger.judged_until))
    return late
