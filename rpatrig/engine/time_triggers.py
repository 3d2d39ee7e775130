"""Firing time triggers, and accounting for every time that does not fire."""

import shlex
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import takewhile
from math import ceil, inf
from typing import TYPE_CHECKING

from rpatrig.engine import job_creation
from rpatrig.engine.session import Txn
from rpatrig.model import times
from rpatrig.model.errors import RpatrigError, counted, quoted
from rpatrig.model.records import Trigger
from rpatrig.store import catalog, triggers
from rpatrig.store.triggers import Firing

if TYPE_CHECKING:
    from rpatrig.rules.schedule import Occurrence, Schedule

# After an outage, days off further back than this get no event each: the alert covers the whole outage.
_DAYS_OFF_REPORTED = 31 * times.DAY


def schedule(tx: Txn, trigger: Trigger) -> "Schedule":
    from rpatrig.rules.schedule import Schedule  # A pass with nothing due never loads the schedule rules.

    return Schedule(
        cron=trigger.cron,
        every=trigger.every,
        at=trigger.at,
        timezone=trigger.timezone,
        anchor=trigger.anchor,
        start_at=trigger.start_at,
        calendar=tx.calendar(trigger.calendar) if trigger.calendar else None,
        on_holiday=trigger.on_holiday,
        working_day=trigger.working_day,
        since=trigger.created_at,
    )


def shown(trigger: Trigger, at: float) -> str:
    return times.readable(at, times.zone(trigger.timezone))


def _span(trigger: Trigger, first: float, last: float) -> str:
    return shown(trigger, last) if first == last else f"{shown(trigger, first)} to {shown(trigger, last)}"


def _next_due(plan: "Schedule", after: float) -> float | None:
    return next((occurrence.at for occurrence in plan.occurrences(after)), None)


def _from_now(tx: Txn, trigger: Trigger) -> float:
    """Where a new schedule starts: after now, except that `--at now` means this very second."""
    return int(tx.now) - 1 if int(tx.now) in (trigger.at, trigger.start_at) else tx.now


def first_due(tx: Txn, trigger: Trigger) -> float | None:
    return _next_due(schedule(tx, trigger), _from_now(tx, trigger))


def check_can_fire(tx: Txn, trigger: Trigger, *, strict: bool) -> None:
    if next(schedule(tx, trigger).firings(_from_now(tx, trigger)), None):
        return
    if trigger.at is not None and trigger.at < tx.now:
        cause = f"--at {shown(trigger, trigger.at)} is in the past, so {quoted(trigger.name)} will never fire."
    else:
        cause = f"the schedule of {quoted(trigger.name)} has no time to come, so it will never fire."
    # A calendar can still change, so a schedule that only its calendar empties is no error.
    if strict and not (trigger.calendar and first_due(tx, trigger)):
        raise RpatrigError(cause, "Check the times, or run it at once with `rpatrig trigger start-now`.")
    tx.warn(cause)


def until_disabled(trigger: Trigger, occurrences: Iterator["Occurrence"]) -> Iterator["Occurrence"]:
    return takewhile(lambda occurrence: not trigger.expired(occurrence.at), occurrences)


def coming(tx: Txn, trigger: Trigger, after: float) -> Iterator["Occurrence"]:
    """The firings after this instant, if the trigger is or were enabled."""
    if after < trigger.created_at - 1:
        trigger = trigger._replace(created_at=after)  # A look at the past, as if it had existed then.
    return until_disabled(trigger, schedule(tx, trigger).firings(after))


def next_firing(tx: Txn, trigger: Trigger) -> float | None:
    """When it next fires; a time that has passed if one is waiting for a pass."""
    if trigger.queue is not None or trigger.next_at is None:
        return None
    if not trigger.calendar and trigger.next_at > tx.now:
        return None if trigger.expired(trigger.next_at) else trigger.next_at
    earliest = -inf if trigger.catches_up else ceil(tx.now - tx.settings.misfire_grace)
    return next((each.at for each in coming(tx, trigger, max(trigger.next_at, earliest) - 1)), None)


def reschedule(tx: Txn, trigger: Trigger) -> None:
    """Look again from now, after the calendar or the clock changed. A time that is already due stays due."""
    if not trigger.disabled and (trigger.next_at is None or trigger.next_at > tx.now):
        catalog.update(tx.db, trigger, next_at=_next_due(schedule(tx, trigger), tx.now))


def alert_missed(tx: Txn, trigger: Trigger, message: str, first: float, last: float) -> None:
    command = shlex.join(["rpatrig", "trigger", "start-now", trigger.name, "--for", shown(trigger, last)])
    detail = f"To make up for it: {command}"
    tx.record("error", "missed", message, detail=detail, trigger=trigger.name, span=(first, last))


def account_for_dropped(tx: Txn, trigger: Trigger, verb: str) -> None:
    """Put on record the times that were due, and waiting for a pass, when the trigger was changed."""
    if trigger.queue is not None or trigger.next_at is None or trigger.next_at > tx.now:
        return
    plan, after = schedule(tx, trigger), trigger.next_at - 1
    _record_days_off(tx, trigger, plan, after, tx.now)
    if count := plan.count_firings(after, tx.now):
        first = next(plan.firings(after)).at
        message = f"{counted(count, 'time')} from {shown(trigger, first)} did not fire: "
        message += f"the trigger was {verb} before a pass came"
        tx.record("warning", "missed", message, trigger=trigger.name, span=(first, tx.now))
        tx.warn(f"{quoted(trigger.name)}: {message}.")


def settle(tx: Txn, trigger: Trigger) -> Trigger:
    """Deal with every time of a due trigger up to now: fire at most one, and account for the rest."""
    assert trigger.next_at is not None
    plan, after = schedule(tx, trigger), trigger.next_at - 1
    until = min(tx.now, (trigger.disable_at or inf) - 1)
    too_late = ceil(tx.now - tx.settings.misfire_grace) - 1
    _record_days_off(tx, trigger, plan, after, until)
    last = plan.last_firing(after, until)
    fires = last is not None and (last.at > too_late or trigger.catches_up)
    if last and after < too_late:
        _record_missed(tx, trigger, plan, after, min(too_late, last.at - fires))
    if last and fires:
        merged = 0 if last.at == trigger.next_at else plan.count_firings(max(after, too_late), last.at - 1)
        _fire(tx, trigger, last, merged, late=last.at <= too_late)
    return catalog.update(tx.db, trigger, next_at=_next_due(plan, tx.now))


def _record_missed(tx: Txn, trigger: Trigger, plan: "Schedule", after: float, until: float) -> None:
    if not (last := plan.last_firing(after, until)):
        return
    count, first = plan.count_firings(after, until), next(plan.firings(after))
    message = f"Missed {count} scheduled time{'s' * (count > 1)} while no pass ran: {_span(trigger, first.at, last.at)}"
    alert_missed(tx, trigger, message, first.at, last.at)


def _record_days_off(tx: Txn, trigger: Trigger, plan: "Schedule", after: float, until: float) -> None:
    """An event for each non-working day that had scheduled times."""
    zone, cursor = times.zone(trigger.timezone), max(after, until - _DAYS_OFF_REPORTED)
    while trigger.calendar and (each := next(plan.occurrences(cursor), None)) and each.at <= until:
        day = times.local_date(each.at, zone)
        cursor = max(each.at, times.wall_instant(datetime.combine(day + timedelta(1), time()), zone) - 1)
        if each.action != "fire":
            closed = f"{day} is not a working day in calendar {quoted(trigger.calendar)} ({each.reason})"
            _record_day_off(tx, trigger, plan.occurrences(each.at - 1), closed, after, min(cursor, until))


def _record_day_off(
    tx: Txn, trigger: Trigger, times_of_day: Iterator["Occurrence"], closed: str, after: float, until: float
) -> None:
    first = next(times_of_day)
    if first.moved_to is not None and first.moved_to <= after and not triggers.firing(tx.db, trigger.name, first.at):
        last = max((each.at for each in takewhile(lambda each: each.at <= until, times_of_day)), default=first.at)
        message = f"{_span(trigger, first.at, last)} did not fire: {closed}, and the working day before has passed"
        alert_missed(tx, trigger, message, first.at, last)
        return
    kind, message = "holiday", f"Skipped: {closed}"
    if first.moved_to is not None:
        kind, message = "moved", f"Moved to {times.local_date(first.moved_to, times.zone(trigger.timezone))}: {closed}"
    tx.record("info", kind, message, trigger=trigger.name, span=(first.at, until), repeats=True)


def _fire(tx: Txn, trigger: Trigger, firing: "Occurrence", merged: int, *, late: bool) -> None:
    orders = [
        job_creation.order(tx, trigger, job_creation.blueprint(tx, trigger, target, scheduled_for=firing.at))
        for target in trigger.targets
    ]
    occasion = f"Fired for {shown(trigger, firing.at)}"
    if moved := [shown(trigger, at) for at in firing.stands_for if at != firing.at]:
        occasion += f", moved from {', '.join(moved)}"
    if merged:
        occasion += f", and for {counted(merged, 'earlier time')} within the grace"
    if late:
        occasion += f", catching up {times.format_duration(int(tx.now - firing.at))} late"
    outcome = (
        tx.now,
        firing.at,
        merged,
        sum(each.to_create for each in orders),
        "\n".join(each.working for each in orders),
    )
    # Recorded under the times as scheduled, so that no change of calendar makes one of them fire again.
    fresh = [triggers.record_firing(tx.db, trigger.name, Firing(at, *outcome)) for at in firing.stands_for]
    if any(fresh):
        job_creation.fill(tx, trigger, orders, occasion)
    else:
        message = "Skipped: this time has already fired"
        tx.record("warning", "skipped", message, detail=occasion, trigger=trigger.name, repeats=True)
