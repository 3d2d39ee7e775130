"""Firing a time trigger: for its schedule, or by hand for a time that it missed."""

from math import ceil, inf
from typing import TYPE_CHECKING

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, missed_times, schedules
from rpatrig.engine.triggers.chains import runs
from rpatrig.engine.triggers.create_jobs import Order
from rpatrig.engine.triggers.schedules import shown
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.wording import counted
from rpatrig.store import catalog, triggers
from rpatrig.store.triggers import Firing

if TYPE_CHECKING:
    from rpatrig.rules.schedule.occurrences import Occurrence, Schedule


def _skip_settled_times(tx: Txn, trigger: Trigger, after: float) -> tuple[Trigger, float]:
    if (settled := schedules.settled_until(tx, trigger)) > after:
        message = f"Skipped: its times up to {shown(trigger, settled)} had passed before the clock went back"
        tx.record(Level.INFO, EventKind.CLOCK, message, trigger=trigger.name)
    if trigger.settled_until is not None and trigger.settled_until <= tx.now:
        trigger = catalog.update(tx.db, trigger, settled_until=None)
    return trigger, max(settled, after)


def fire_due(tx: Txn, trigger: Trigger) -> Trigger:
    """Deal with every time of a due trigger up to now: fire at most one, and account for the rest."""
    assert trigger.next_at is not None
    trigger, after = _skip_settled_times(tx, trigger, trigger.next_at - 1)
    until = max(after, min(tx.now, (trigger.disable_at or inf) - 1))

    def work_out() -> "tuple[Schedule, Occurrence | None, float | None]":
        plan = schedules.schedule(tx, trigger)
        return plan, plan.last_firing(after, until), schedules.next_due(plan, tx.now)

    # Triggers that come due together mostly share their schedule.
    alike = schedules.sharing_key(trigger)
    plan, last, next_at = tx.cached((alike, after, until), work_out) if alike else work_out()
    too_late = ceil(tx.now - tx.settings.misfire_grace) - 1
    missed_times.record_days_off(tx, trigger, plan, after, until)
    if last:
        fires = last.at > too_late or trigger.catches_up
        if after < too_late:
            missed_times.record_missed(tx, trigger, plan, after, min(too_late, last.at - 1 if fires else last.at))
        if fires:
            merged = 0 if last.at == trigger.next_at else plan.count_firings(max(after, too_late), last.at - 1)
            _fire(tx, trigger, last, merged, late=last.at <= too_late)
    return catalog.update(tx.db, trigger, next_at=next_at)


def _fire(tx: Txn, trigger: Trigger, firing: "Occurrence", merged: int, *, late: bool) -> None:
    occasion = f"Fired for {shown(trigger, firing.at)}"
    if moved := [shown(trigger, at) for at in firing.stands_for if at != firing.at]:
        occasion += f", moved from {', '.join(moved)}"
    if merged:
        occasion += f", and for {counted(merged, 'earlier time')} within the grace"
    if late:
        occasion += f", catching up {times.format_duration(int(tx.now - firing.at))} late"
    if earlier := schedules.earlier_in_month(tx, trigger, firing.at):
        message = f"Skipped: this month has already fired, for {shown(trigger, earlier.scheduled_for)}"
    else:
        # With conditions, the strategy is applied when they are met.
        orders = create_jobs.orders_for(tx, trigger, firing.at, strategy="no-limit" if trigger.has_conditions else None)
        if _record(tx, trigger, firing, merged, orders):
            runs.fire(tx, trigger, firing.at, orders, occasion)
            return
        message = "Skipped: this time has already fired"
    span = (firing.at, firing.at)
    tx.record(
        Level.WARNING,
        EventKind.SKIPPED,
        message,
        detail=shown(trigger, firing.at),
        trigger=trigger.name,
        span=span,
        repeats=True,
    )


def _record(tx: Txn, trigger: Trigger, firing: "Occurrence", merged: int, orders: list[Order]) -> bool:
    """Record a firing for each scheduled time, and return whether any was new.

    The key is the time before any holiday moved it, so a calendar edit cannot fire it again.
    """
    jobs, working = sum(each.to_create for each in orders), "\n".join(each.working for each in orders)
    rows = [
        Firing(at, tx.now, firing.at, merged, jobs, working, trigger.working_day is not None)
        for at in firing.stands_for
    ]
    return sum(triggers.record_firing(tx.db, trigger.name, row) for row in rows) > 0


def _as_scheduled(tx: Txn, trigger: Trigger, at: float) -> tuple[float, ...] | None:
    """Return the scheduled times that `at` stands for."""
    found = schedules.time_meant(tx, trigger, at)
    return (found.stands_for or (found.at,)) if found else None


def already_ran(tx: Txn, trigger: Trigger, at: float) -> Firing | None:
    """Return the firing that making up for this time would repeat. One that created no job is none."""
    if at < tx.now - tx.settings.keep_history:
        tx.warn("history is not kept that far back, so it is not known whether this time has fired.")
    if stands_for := _as_scheduled(tx, trigger, at):
        found = [triggers.firing(tx.db, trigger.name, each) for each in stands_for]
    else:
        found = [schedules.fired_on_day_of(tx, trigger, at)]
        tx.warn(f"{shown(trigger, at)} is not one of its scheduled times, which still fire as usual.")
    found.append(schedules.earlier_in_month(tx, trigger, at))
    return next((firing for firing in found if firing and firing.jobs), None)


def record_made_up(tx: Txn, trigger: Trigger, at: float, jobs: int) -> None:
    stands_for = _as_scheduled(tx, trigger, at)
    monthly = stands_for is not None and trigger.working_day is not None
    for each in stands_for or (at,):
        triggers.forget_jobless_firing(tx.db, trigger.name, each)
        triggers.record_firing(tx.db, trigger.name, Firing(each, tx.now, at, 0, jobs, "", monthly))
