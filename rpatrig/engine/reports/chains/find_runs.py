"""Which run a question means. Unlike the engine's own look-ups, these put no missed time on record."""

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import schedules
from rpatrig.engine.triggers.chains import by_hand, runs
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.jobs import Step
from rpatrig.model.states import TriggerKind
from rpatrig.store import history, steps


def latest(tx: Txn, root: Trigger) -> Step | None:
    """Return the first step of the latest run. Making up for an older time does not make that the latest."""
    found = by_hand.latest_runs(tx, root)
    return next((head for head in found if head.scheduled_for is None), found[-1] if found else None)


def time_without_run(tx: Txn, root: Trigger, until: float) -> float | None:
    """Return the root's latest time up to `until`, if that has no run."""
    if root.kind != TriggerKind.TIME:
        return None
    due = runs.unrecorded_time(tx, root, until, steps.last_run_until(tx.db, root.name, until))
    return due.at if due and not runs.run_standing_for(tx, root, due) else None


def at_time(tx: Txn, root: Trigger, at: float) -> Step | None:
    """Return the first step of the run for a time, or else of the last before it. A bare date means that day's."""
    zone = times.zone(root.timezone)
    day_end = times.next_midnight(at, zone) - 1 if at == times.day_start(at, zone) else None
    if root.kind == TriggerKind.TIME:
        if head := runs.find_run(tx, root, at)[1]:
            return head
        if meant := schedules.time_meant(tx, root, at):
            return runs.run_standing_for(tx, root, meant)
        if day_end is None:
            has_none = at > tx.now or time_without_run(tx, root, at)
            return None if has_none else steps.last_run_until(tx.db, root.name, at)
        if of_day := steps.runs_between(tx.db, root.name, at, day_end, 1):
            return of_day[0]
    head = history.run_by_hand(tx.db, root.name, day_end or at) if at <= tx.now else None
    return head if head and (day_end is None or head.created_at >= at) else None
