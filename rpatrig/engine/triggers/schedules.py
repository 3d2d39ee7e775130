"""A time trigger's schedule: when it is next due, and when it will fire."""

from collections.abc import Iterator
from itertools import islice, takewhile
from math import ceil, inf
from typing import TYPE_CHECKING

from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import InvalidError
from rpatrig.model.states import TriggerKind
from rpatrig.model.wording import quoted
from rpatrig.store import catalog, triggers
from rpatrig.store.triggers import Firing

if TYPE_CHECKING:
    from rpatrig.rules.schedule.occurrences import Occurrence, Schedule


def schedule(tx: Txn, trigger: Trigger, as_if_since: float = inf) -> "Schedule":
    """Build a trigger's schedule. With `as_if_since` from before it was set, it answers as if it had always been so."""
    from rpatrig.rules.schedule.occurrences import Schedule  # A pass with nothing due never loads the schedule rules.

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
        since=trigger.scheduled_since if min(as_if_since, tx.now) >= trigger.scheduled_since - 1 else 0.0,
    )


def sharing_key(trigger: Trigger) -> tuple[object, ...] | None:
    """Return a key that is equal for triggers with the same times; None where a calendar or its creation matters."""
    return (trigger.cron, trigger.timezone, trigger.start_at) if trigger.cron and not trigger.calendar else None


def shown(trigger: Trigger, at: float) -> str:
    return times.readable(at, times.zone(trigger.timezone))


def make_up_command(trigger: Trigger, at: float, *options: str) -> str:
    import shlex

    return shlex.join(["rpatrig", "trigger", "start-now", trigger.name, "--for", shown(trigger, at), *options])


def next_due(plan: "Schedule", after: float) -> float | None:
    return next((occurrence.at for occurrence in plan.occurrences(after)), None)


def start_of(trigger: Trigger, set_at: float) -> float:
    """Return where a schedule starts: after it was set, except that `--at now` means that very second."""
    return int(set_at) - 1 if int(set_at) in (trigger.at, trigger.start_at) else set_at


def first_due(tx: Txn, trigger: Trigger) -> float | None:
    return next_due(schedule(tx, trigger), start_of(trigger, tx.now))


def check_can_fire(tx: Txn, trigger: Trigger, *, strict: bool) -> None:
    if next(schedule(tx, trigger).firings(start_of(trigger, tx.now)), None):
        return
    if trigger.at is not None and trigger.at < tx.now:
        cause = f"--at {shown(trigger, trigger.at)} is in the past, so {quoted(trigger.name)} will never fire."
    else:
        cause = f"the schedule of {quoted(trigger.name)} has no time to come, so it will never fire."
    # A calendar can still change, so a schedule that only its calendar empties is no error.
    if strict and not (trigger.calendar and first_due(tx, trigger)):
        raise InvalidError(cause, "Check the times, or run it at once with `rpatrig trigger start-now`.")
    tx.warn(cause)


def until_disabled(trigger: Trigger, occurrences: Iterator["Occurrence"]) -> Iterator["Occurrence"]:
    return takewhile(lambda occurrence: not trigger.expired(occurrence.at), occurrences)


def coming(tx: Txn, trigger: Trigger, after: float) -> Iterator["Occurrence"]:
    """Yield the firings after this instant, if the trigger is or were enabled."""
    firings = until_disabled(trigger, schedule(tx, trigger, after).firings(after))
    if not trigger.counts_working_days:
        return firings
    return (firing for firing in firings if firing.at <= tx.now or not has_fired(tx, trigger, firing))


def earlier_in_month(tx: Txn, trigger: Trigger, at: float) -> Firing | None:
    """Return this month's run under --working-day, if it took place before an edit of the calendar or the schedule."""
    if trigger.working_day is None:
        return None
    zone = times.zone(trigger.timezone)
    start, end = times.month_around(at, zone)
    if not (first := triggers.monthly_run_from(tx.db, trigger.name, start)) or first.scheduled_for >= end:
        return None
    same_day = times.local_date(first.scheduled_for, zone) == times.local_date(at, zone)
    return None if same_day and first.scheduled_for >= trigger.scheduled_since else first


def fired_on_day_of(tx: Txn, trigger: Trigger, at: float) -> Firing | None:
    zone = times.zone(trigger.timezone)
    latest = triggers.last_firing(tx.db, trigger.name, times.next_midnight(at, zone) - 1)
    return latest if latest and times.local_date(latest.scheduled_for, zone) == times.local_date(at, zone) else None


def first_two_of_day(tx: Txn, trigger: Trigger, at: float) -> "list[Occurrence]":
    """Return the first two scheduled times of this instant's day, as if the schedule had always been so."""
    zone = times.zone(trigger.timezone)
    following = schedule(tx, trigger, as_if_since=at).occurrences(times.day_start(at, zone) - 1)
    return [each for each in islice(following, 2) if each.at < times.next_midnight(at, zone)]


def time_meant(tx: Txn, trigger: Trigger, at: float) -> "Occurrence | None":
    """Return the scheduled time at this instant. Any time of a day that had only one, a bare date say, means that."""
    if (found := next(schedule(tx, trigger, as_if_since=at).occurrences(at - 1), None)) and found.at == at:
        return found
    of_day = first_two_of_day(tx, trigger, at)
    return of_day[0] if len(of_day) == 1 and of_day[0].at <= tx.now else None


def was_merged_into(tx: Txn, trigger: Trigger, at: float, later: Firing) -> bool:
    """Return whether a pass found this time due together with a later one, and fired once for both."""
    return 0 < schedule(tx, trigger).count_firings(at - 1, later.scheduled_for - 1) <= later.merged


def has_fired(tx: Txn, trigger: Trigger, firing: "Occurrence") -> bool:
    """Return whether a pass will skip this firing, as it has run already: by hand, or before an edit."""
    each_has = all(triggers.firing(tx.db, trigger.name, at) for at in firing.stands_for)
    return each_has or earlier_in_month(tx, trigger, firing.at) is not None


def next_firing(tx: Txn, trigger: Trigger) -> float | None:
    """Return when it next fires; a time that has passed if one is waiting for a pass."""
    if trigger.kind != TriggerKind.TIME or trigger.next_at is None:
        return None
    if not trigger.calendar and trigger.next_at > tx.now:
        return None if trigger.expired(trigger.next_at) else trigger.next_at
    earliest = -inf if trigger.catches_up else ceil(tx.now - tx.settings.misfire_grace)
    return next((each.at for each in coming(tx, trigger, max(trigger.next_at, earliest) - 1)), None)


def reschedule(tx: Txn, trigger: Trigger) -> Trigger:
    """Look again from now, after the calendar or the clock changed. A time that is already due stays due."""
    if not trigger.disabled and (trigger.next_at is None or trigger.next_at > tx.now):
        return catalog.update(tx.db, trigger, next_at=next_due(schedule(tx, trigger), tx.now))
    return trigger


def settled_until(tx: Txn, trigger: Trigger) -> float:
    """Return how far a trigger's times need no pass, once a clock that was behind has been put right.

    They were dealt with before the clock went back, or they predate the trigger.
    """
    marks = () if trigger.settled_until is None else (trigger.settled_until, trigger.scheduled_since - 1)
    return max((int(at) for at in marks if at <= tx.now), default=-inf)


def due_since(tx: Txn, trigger: Trigger) -> float | None:
    """Return the trigger's earliest time that has come and still waits for a pass."""
    at = trigger.next_at
    if at is not None and at <= (settled := settled_until(tx, trigger)):
        at = next_due(schedule(tx, trigger), settled)
    return at if at is not None and at <= tx.now else None
