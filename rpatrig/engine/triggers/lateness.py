"""--due: holding each scheduled time against its deadline, whether or not it ever had a job.

A step has the times of its root. Under a manual root, each run counts from when it began.
"""

from itertools import islice, takewhile
from typing import TYPE_CHECKING, NamedTuple

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import schedules
from rpatrig.engine.triggers.chains import runs
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.jobs import Step
from rpatrig.model.states import StepState, TriggerKind
from rpatrig.rules import due_times
from rpatrig.store import catalog, links, steps

if TYPE_CHECKING:
    from rpatrig.rules.schedule.occurrences import Occurrence

_MOST_JUDGED = 500  # in one pass


class LateTime(NamedTuple):
    at: float
    deadline: float
    step: Step | None  # None if the time has no run


def _times(tx: Txn, trigger: Trigger, after: float, most: int) -> "list[tuple[float, Occurrence | Step]]":
    """Return the first times after this instant. From before the schedule was last edited, only runs are known."""
    if (root := runs.root_of(tx, trigger)).kind != TriggerKind.TIME:
        return [(step.created_at, step) for step in steps.created_after(tx.db, trigger.name, after, most)]
    after = after if root is trigger else max(after, trigger.created_at - 1)
    since = max(schedules.start_of(root, root.scheduled_since), root.recorded_until or 0.0)
    recorded = steps.runs_between(tx.db, root.name, after, since + 1, most) if after < since else []
    found: dict[float, Occurrence | Step] = {each.scheduled_for or 0.0: each for each in recorded if not each.by_hand}
    coming = schedules.until_disabled(root, schedules.schedule(tx, root).firings(max(after, since)))
    found |= {each.at: each for each in islice(coming, most)}
    return [(at, found[at]) for at in sorted(found)[:most] if not trigger.expired(at)]


def plan(tx: Txn, trigger: Trigger, judged_until: float | None = None) -> Trigger:
    """Note when the trigger's next time is due. With a new --due, the times that are already past theirs are let be."""
    if trigger.due is None:
        return catalog.update(tx.db, trigger, judged_until=None, judge_at=None)
    zone = times.zone(trigger.timezone)
    until = judged_until or trigger.judged_until or due_times.latest_due(trigger.due, tx.now, zone)
    judge_at = next((due_times.deadline(trigger.due, at, zone) for at, _ in _times(tx, trigger, until, 1)), None)
    return catalog.update(tx.db, trigger, judged_until=until, judge_at=judge_at)


def plan_with_steps(tx: Txn, root: Trigger) -> Trigger:
    """Plan anew for a trigger whose times may have changed, and for the steps that share them."""
    for step in links.steps_with_due(tx.db, root.name) if root.awaited else ():
        plan(tx, step)
    return plan(tx, root)


def saved(tx: Txn, old: Trigger | None, new: Trigger) -> Trigger:
    changed = old is not None and old.due != new.due
    return plan_with_steps(tx, catalog.update(tx.db, new, judged_until=None) if changed else new)


def run_began(tx: Txn, root: Trigger) -> None:
    if root.kind == TriggerKind.MANUAL:
        plan_with_steps(tx, root)


def take_late_times(tx: Txn, trigger: Trigger) -> list[LateTime]:
    """Return the times whose deadline has come since the last look, and that had not succeeded by then."""
    assert trigger.due is not None and trigger.judged_until is not None
    zone, root, late = times.zone(trigger.timezone), runs.root_of(tx, trigger), []
    until = due_times.latest_due(trigger.due, tx.now, zone)
    due = list(takewhile(lambda each: each[0] <= until, _times(tx, trigger, trigger.judged_until, _MOST_JUDGED)))
    for at, source in due:
        head = source if isinstance(source, Step) else runs.run_standing_for(tx, root, source)
        step, deadline = head and steps.in_run(tx.db, head, trigger.name), due_times.deadline(trigger.due, at, zone)
        owes_nothing = (head and not step) or (step and step.state == StepState.NOT_NEEDED)
        if not owes_nothing and not (step and step.succeeded_at is not None and step.succeeded_at <= deadline):
            late.append(LateTime(at, deadline, step))
    # After a long outage, one alert is enough for all.
    plan(tx, trigger, due[-1][0] if len(due) == _MOST_JUDGED and not late else max(until, trigger.judged_until))
    return late
