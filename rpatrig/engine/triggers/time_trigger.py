"""Time triggers, which create jobs at the times of a schedule. `kinds.Kind` says what each function is for."""

from collections.abc import Callable

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, firing, lateness, missed_times, schedules
from rpatrig.engine.triggers.create_jobs import ManualStart
from rpatrig.model import limits, options
from rpatrig.model.definitions import Process, Trigger
from rpatrig.model.errors import InvalidError
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import TriggerKind
from rpatrig.store import catalog

OPTIONS: tuple[str, ...] = ("cron", "every", "at")
# The options that say which times are scheduled. The calendar then decides what becomes of each.
TIMES = (*OPTIONS, "queue", "timezone", "start-at", "working-day")
SCHEDULE = (*TIMES, "calendar", "on-holiday")

run_due = firing.fire_due
drop_due = missed_times.record_dropped
most_running = create_jobs.most_running


def describe(tx: Txn, trigger: Trigger) -> str:
    return schedules.schedule(tx, trigger).describe()


def check(tx: Txn, trigger: Trigger, process: Process) -> None:
    if process.each_item:
        raise InvalidError("--each-item takes its items from the trigger's queue, so it needs --queue.")
    if trigger.jobs * len(trigger.targets) > limits.JOBS_PER_FIRING:
        raise InvalidError(f"a firing would be over the limit of {limits.JOBS_PER_FIRING:,} jobs.")
    if trigger.working_day == 0:
        raise InvalidError("--working-day cannot be 0.", "Use 1 for the first, or -1 for the last.")


def plan(tx: Txn, old: Trigger | None, new: Trigger, *, strict: bool) -> Trigger:
    changed = {option.name for option in options.differing(old, new)} if old else set(TIMES)
    rescheduled = not changed.isdisjoint(SCHEDULE)
    due_since = schedules.due_since(tx, old) if old and old.kind == TriggerKind.TIME else None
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
    if not (new.due or new.judged_until):
        return new
    return lateness.plan(tx, new if not old or old.due == new.due else catalog.update(tx.db, new, judged_until=None))


def start_now(tx: Txn, trigger: Trigger, start: ManualStart) -> list[int]:
    occasion, at = "Started by hand", start.scheduled_for
    if at is not None:
        occasion += f" for {schedules.shown(trigger, at)}"
        if not start.force and (ran := firing.already_ran(tx, trigger, at)):
            when = schedules.shown(trigger, ran.fired_for)
            tx.notes.append(f"{when} has already fired. Use `rpatrig job rerun`, or --force, to run it again.")
            return []
    strategy, limit = ("no-limit", None) if start.force else (None, most_running(tx, trigger))
    jobs = (start.job(tx, trigger, target)._replace(max_running=limit) for target in trigger.targets)
    orders = [create_jobs.order(tx, trigger, job, strategy) for job in jobs]
    if not (ids := create_jobs.fill(tx, trigger, orders, occasion)):
        tx.notes.append(f"{create_jobs.ALREADY_PENDING}. Let them run first (`rpatrig tick --wait`), or use --force.")
    elif at is not None:
        firing.record_made_up(tx, trigger, at, len(ids))
    return ids


def job_ended(tx: Txn, trigger: Trigger, job: Job, ending: Ending) -> None:
    """Do nothing: its next time does not depend on its jobs."""


def clock_went_back(tx: Txn, trigger: Trigger, seen: float) -> None:
    # If it is this clock that is wrong, the times up to there must not come round again when it is put right.
    settled = seen if trigger.next_at is None else min(seen, trigger.next_at - 1)
    trigger = catalog.update(tx.db, trigger, settled_until=max(settled, trigger.settled_until or settled))
    schedules.reschedule(tx, trigger)


def calendar_will_change(tx: Txn, trigger: Trigger) -> Callable[[], object]:
    before = missed_times.next_by_calendar(tx, trigger)
    return lambda: missed_times.record_vanished(tx, lateness.plan(tx, schedules.reschedule(tx, trigger)), before)
