"""Putting on record every scheduled time that does not fire."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import results, schedules
from rpatrig.engine.triggers.chains import explain, runs
from rpatrig.engine.triggers.results import Trouble
from rpatrig.engine.triggers.schedules import shown
from rpatrig.model import times
from rpatrig.model.calendars import not_a_working_day
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.wording import counted, quoted
from rpatrig.store import triggers

if TYPE_CHECKING:
    from rpatrig.rules.schedule.occurrences import Occurrence, Schedule

# After an outage, days off further back than this get no event each: the alert covers the whole outage.
_DAYS_OFF_REPORTED = 31 * times.DAY
# Up to this many missed times are each checked for having run after all, by hand or before an edit.
_LOOKED_UP = 1000


def _span(trigger: Trigger, first: float, last: float) -> str:
    return shown(trigger, last) if first == last else f"{shown(trigger, first)} to {shown(trigger, last)}"


def _record(tx: Txn, trigger: Trigger, message: str, first: float, last: float, level: Level = Level.ERROR) -> None:
    detail = f"To make up for it: {schedules.make_up_command(trigger, last)}"
    if trigger.awaited and last <= tx.now:
        message += explain.blocking(explain.would_block(tx, runs.record_missed(tx, trigger, last)))
    tx.record(level, EventKind.MISSED, message, detail=detail, trigger=trigger.name, span=(first, last))
    if level == Level.ERROR:
        results.note(tx, trigger.name, Trouble(EventKind.MISSED, message, min(last, tx.now)), minor=True)
    tx.warn(f"{quoted(trigger.name)}: {message}. {detail}")


def record_missed(tx: Txn, trigger: Trigger, plan: "Schedule", after: float, until: float) -> None:
    """Raise one alert for all the times that no pass noticed soon enough."""
    if not (last := plan.last_firing(after, until)):
        return
    count, first = plan.count_firings(after, until), next(plan.firings(after))
    latest = triggers.last_firing(tx.db, trigger.name, until)
    if count <= _LOOKED_UP and (trigger.counts_working_days or (latest and latest.scheduled_for > after)):
        missed = [each for each in islice(plan.firings(after), count) if not schedules.has_fired(tx, trigger, each)]
        if not missed:
            return
        count, first, last = len(missed), missed[0], missed[-1]
    how_many = "1 scheduled time" if count == 1 else f"{count} scheduled times"
    _record(tx, trigger, f"Missed {how_many} while no pass ran: {_span(trigger, first.at, last.at)}", first.at, last.at)


def record_dropped(tx: Txn, trigger: Trigger, verb: str, kept_from: float | None = None) -> None:
    """Record the times that were due, and waiting for a pass, when the trigger was changed."""
    if (since := schedules.due_since(tx, trigger)) is None:
        return
    plan, after = schedules.schedule(tx, trigger), since - 1
    until = tx.now if kept_from is None else min(tx.now, kept_from - 1)
    record_days_off(tx, trigger, plan, after, until)
    if last := plan.last_firing(after, until):
        count, first = counted(plan.count_firings(after, until), "time"), next(plan.firings(after))
        message = f"{count} from {shown(trigger, first.at)} did not fire: the trigger was {verb} before a pass came"
        # A trigger that stays due owes the alert that its pass would have raised.
        is_missed = kept_from is not None and first.at < tx.now - tx.settings.misfire_grace
        _record(tx, trigger, message, first.at, last.at, Level.ERROR if is_missed else Level.WARNING)


def record_days_off(tx: Txn, trigger: Trigger, plan: "Schedule", after: float, until: float) -> None:
    """Record an event for each non-working day that had scheduled times."""
    zone, cursor = times.zone(trigger.timezone), max(after, until - _DAYS_OFF_REPORTED)
    while trigger.calendar and (each := next(plan.occurrences(cursor), None)) and each.at <= until:
        cursor = max(each.at, times.next_midnight(each.at, zone) - 1)
        if each.action != "fire":
            _record_day_off(tx, trigger, plan.occurrences(each.at - 1), after, min(cursor, until))


def day_off(trigger: Trigger, occurrence: "Occurrence") -> str:
    day = times.local_date(occurrence.at, times.zone(trigger.timezone))
    return not_a_working_day(day, trigger.calendar or "", occurrence.reason)


def _moved_into_the_past(tx: Txn, trigger: Trigger, occurrence: "Occurrence", now: float) -> bool:
    passed = occurrence.moved_to is not None and occurrence.moved_to <= now
    return passed and not schedules.fired_on_day_of(tx, trigger, occurrence.at)


def _record_day_off(tx: Txn, trigger: Trigger, of_day: Iterator["Occurrence"], after: float, until: float) -> None:
    first = next(of_day)
    closed = day_off(trigger, first)
    if _moved_into_the_past(tx, trigger, first, after):
        last = max((each.at for each in takewhile(lambda each: each.at <= until, of_day)), default=first.at)
        message = f"{_span(trigger, first.at, last)} did not fire: {closed}, and the working day before has passed"
        _record(tx, trigger, message, first.at, last)
        return
    kind, message = EventKind.HOLIDAY, f"Skipped: {closed}"
    if first.moved_to is not None:
        kind, message = (
            EventKind.MOVED,
            f"Moved to {times.local_date(first.moved_to, times.zone(trigger.timezone))}: {closed}",
        )
    tx.record(Level.INFO, kind, message, trigger=trigger.name, span=(first.at, until), repeats=True)


def next_by_calendar(tx: Txn, trigger: Trigger) -> "Occurrence | None":
    """Return the next firing, if a calendar places it. An edit can then make it vanish: see `record_vanished`."""
    if not trigger.counts_working_days or trigger.next_at is None:
        return None
    return next(schedules.coming(tx, trigger, min(trigger.next_at - 1, tx.now)), None)


def _forewarn(tx: Txn, trigger: Trigger) -> None:
    """Tell whoever made an edit what the pass will only record when the time comes."""
    coming = next(schedules.schedule(tx, trigger).occurrences((trigger.next_at or tx.now) - 1), None)
    if coming and _moved_into_the_past(tx, trigger, coming, min(tx.now, coming.at - 1)):
        reason = "the working day before it has passed"
    elif coming and coming.at > tx.now and schedules.earlier_in_month(tx, trigger, coming.at):
        reason = "this month has already fired"
    else:
        return
    tx.warn(f"{quoted(trigger.name)} will not fire for {shown(trigger, coming.at)}: {reason}.")


def record_vanished(tx: Txn, trigger: Trigger, before: "Occurrence | None") -> None:
    """Raise an alert if an edit has left a firing that was coming with no time to come."""
    if trigger.counts_working_days and not trigger.disabled:
        _forewarn(tx, trigger)
    if before is None or trigger.disabled:
        return
    after = next_by_calendar(tx, trigger)
    for at in before.stands_for:
        waited = at < min(before.at, tx.now) and not triggers.firing(tx.db, trigger.name, at)
        if waited and not (after and at in after.stands_for):
            message = f"{shown(trigger, at)} will not fire: after an edit, it is no longer moved to a working day"
            _record(tx, trigger, message, at, at)
    if trigger.working_day is None:
        return
    start, end = times.month_around(before.at, times.zone(trigger.timezone))
    passed = schedules.schedule(tx, trigger).last_firing(start - 1, min(end - 1, tx.now))
    if passed and not (after and after.at < end) and not schedules.has_fired(tx, trigger, passed):
        message = f"This month's run will not fire: after an edit, its time is {shown(trigger, passed.at)}, in the past"
        _record(tx, trigger, message, passed.at, passed.at)
