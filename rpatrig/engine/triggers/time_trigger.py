"""Time triggers, which create jobs at the times of a schedule. `kinds.Kind` says what each function is for."""

from collections.abc import Callable

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, firing, lateness, missed_times, schedules
from rpatrig.engine.triggers.chains import by_hand, explain, runs
from rpatrig.model import options
from rpatrig.model.definitions import Process, Trigger
from rpatrig.model.errors import InvalidError
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import TriggerKind
from rpatrig.store import catalog

# The options that say which times are scheduled. The calendar then decides what becomes of each.
TIMES = ("cron", "every", "at", "queue", "manual", "timezone", "start-at", "working-day")
SCHEDULE = (*TIMES, "calendar", "on-holiday")

run_due = firing.fire_due
start_now = by_hand.start_now
drop_due = missed_times.record_dropped
most_running = create_jobs.most_running


def describe(tx: Txn, trigger: Trigger) -> str:
    words = schedules.schedule(tx, trigger).describe()
    return f"{words}, {explain.conditions_in_words(trigger)}" if trigger.has_conditions else words


def check(tx: Txn, trigger: Trigger, process: Process) -> None:
    create_jobs.check_firing(trigger, process)
    if trigger.working_day == 0:
        raise InvalidError("--working-day cannot be 0.", "Use 1 for the first, or -1 for the last.")


def plan(tx: Txn, old: Trigger | None, new: Trigger, *, strict: bool) -> Trigger:
    changed = {option.name for option in options.differing(old, new)} if old else set(TIMES)
    rescheduled = not changed.isdisjoint(SCHEDULE)
    due_since = schedules.due_since(tx, old) if old and old.kind == TriggerKind.TIME else None
    if old and rescheduled:
        if old.kind == TriggerKind.TIME:
            runs.before_times_change(tx, old)
        new = new._replace(recorded_until=(due_since or tx.now) - 1)
    if old and not changed.isdisjoint(TIMES):
        anchor = float(int(tx.now)) if "every" in changed else old.anchor
        new = new._replace(anchor=anchor, scheduled_since=due_since or tx.now, settled_until=None)
    if old and due_since and (kept := _still_due(tx, old, new, due_since)):
        # Earlier times were the old schedule's, so the new one could not account for them.
        return new._replace(next_at=due_since if changed.isdisjoint(TIMES) else kept)
    key = schedules.sharing_key(new)
    next_at = tx.cached(key, lambda: schedules.first_due(tx, new)) if key else schedules.first_due(tx, new)
    # Only a calendar can keep a time that is due from firing.
    if (rescheduled or not new.disabled) and (next_at is None or new.calendar):
        schedules.check_can_fire(tx, new, strict=strict and rescheduled)
    return new._replace(next_at=None if new.disabled else next_at)


def _still_due(tx: Txn, old: Trigger, new: Trigger, since: float) -> float | None:
    """Return the time of a firing that waits for a pass, if it is also the new schedule's latest."""
    if new.disabled:
        return None
    before, after = (schedules.schedule(tx, each).last_firing(since - 1, tx.now) for each in (old, new))
    return before.at if before and before == after else None


def saved(tx: Txn, old: Trigger | None, new: Trigger) -> Trigger:
    missed_times.record_vanished(tx, new, missed_times.next_by_calendar(tx, old) if old else None)
    return lateness.saved(tx, old, new)


def job_ended(tx: Txn, trigger: Trigger, job: Job, ending: Ending) -> None:
    """Do nothing: its next time does not depend on its jobs."""


def clock_went_back(tx: Txn, trigger: Trigger, seen: float) -> None:
    # If it is this clock that is wrong, the times up to there must not come round again when it is put right.
    settled = seen if trigger.next_at is None else min(seen, trigger.next_at - 1)
    trigger = catalog.update(tx.db, trigger, settled_until=max(settled, trigger.settled_until or settled))
    schedules.reschedule(tx, trigger)


def calendar_will_change(tx: Txn, trigger: Trigger) -> Callable[[], object]:
    before = missed_times.next_by_calendar(tx, trigger)
    runs.before_times_change(tx, trigger)
    known = catalog.update(tx.db, trigger, recorded_until=(schedules.due_since(tx, trigger) or tx.now) - 1)
    return lambda: missed_times.record_vanished(
        tx, lateness.plan_with_steps(tx, schedules.reschedule(tx, known)), before
    )
