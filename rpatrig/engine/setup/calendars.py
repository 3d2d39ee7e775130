"""Calendars: their options, their days, and the triggers that depend on them."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from typing import NamedTuple

from rpatrig.engine import audit
from rpatrig.engine.setup import editing
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import kinds
from rpatrig.engine.triggers.calendar_checks import note_if_extended, warn_if_useless, zone_of
from rpatrig.model import limits
from rpatrig.model.definitions import Calendar, Trigger
from rpatrig.model.errors import ConflictError, InvalidError
from rpatrig.model.options import Given
from rpatrig.model.wording import counted, listed, quoted
from rpatrig.store import calendars, catalog

Days = Mapping[date, str]


class DayChanges(NamedTuple):
    added: int
    removed: int


def _users(tx: Txn, name: str) -> list[Trigger]:
    return catalog.having(tx.db, Trigger, calendar=name)


def check_zone(tx: Txn, calendar: Calendar) -> None:
    zone = zone_of(tx, calendar)
    if stranded := [user for user in _users(tx, calendar.name) if user.timezone != zone]:
        raise ConflictError(
            f"{audit.label(calendar)} would be in {zone}, but its triggers are in {stranded[0].timezone}: "
            f"{listed(quoted(user.name) for user in stranded)}.",
            f"Keep the calendar in --timezone {stranded[0].timezone}, or take it off those triggers first.",
        )


@contextmanager
def _taking_effect(tx: Txn, name: str) -> Iterator[None]:
    """Wrap a change to a calendar, so that it takes effect at once for the triggers that use it."""
    users = [kinds.of(user).calendar_will_change(tx, user) for user in _users(tx, name)]
    yield
    tx.calendars.pop(name, None)
    for follow_change in users:
        follow_change()
    note_if_extended(tx, name)
    if users:
        warn_if_useless(tx, name)
        tx.db.announce()


def add(tx: Txn, name: str, given: Given) -> Calendar:
    calendar = editing.draft(tx, Calendar(name), given)
    if existing := catalog.find(tx.db, Calendar, name):
        # Only what is given can differ: a script may go on to state the rest with `calendar import`.
        return editing.same_as(existing, editing.draft(tx, existing, given))
    return audit.save(tx, None, calendar)


def edit(tx: Txn, name: str, given: Given) -> Calendar:
    old = catalog.get(tx.db, Calendar, name)
    if (new := editing.draft(tx, old, given)) == old:
        return old
    check_zone(tx, new)
    if new.weekend is None:
        needing = (user for user in _users(tx, name) if user.counts_working_days)
        editing.refuse_if_used(f"the weekend of {audit.label(old)} cannot be unset", needing)
    with _taking_effect(tx, name):
        return audit.save(tx, old, new)


def delete(tx: Txn, name: str) -> None:
    calendar = catalog.get(tx.db, Calendar, name)
    editing.refuse_if_used(f"{audit.label(calendar)} cannot be deleted", _users(tx, name))
    set_days(tx, name, {}, {})
    editing.remove(tx, calendar)
    tx.calendars.pop(name, None)


def _audit_days(tx: Txn, name: str, days: Days, verb: str, *, working: bool) -> int:
    if days:
        what = "make-up working day" if working else "non-working day"
        detail = "\n".join(f"{day} {days[day]}".rstrip() for day in sorted(days))
        message = f"calendar {quoted(name)}: {counted(len(days), what)} ({listed(sorted(days), 5)}) {verb}"
        audit.record(tx, message, detail, about=Calendar(name), changed=["days"])
    return len(days)


def set_days(tx: Txn, name: str, days_off: Days, working_days: Days) -> DayChanges:
    """Make these the calendar's only days."""
    old = tx.calendar(name)
    if len(days_off) + len(working_days) > limits.CALENDAR_DAYS:
        raise InvalidError(f"calendar {quoted(name)} would be over the limit of {limits.CALENDAR_DAYS:,} days.")
    if (old.days_off, old.working_days) == (days_off, working_days):
        return DayChanges(0, 0)
    sides = [(False, old.days_off, days_off), (True, old.working_days, working_days)]
    added = removed = 0
    with _taking_effect(tx, name):
        for working, before, after in sides:
            gone = {day: text for day, text in before.items() if day not in after}
            calendars.remove_days(tx.db, name, gone)
            removed += _audit_days(tx, name, gone, "removed", working=working)
        for working, before, after in sides:
            differing = {day: text for day, text in after.items() if before.get(day) != text}
            calendars.put_days(tx.db, name, differing, working=working)
            new = {day: text for day, text in differing.items() if day not in before}
            added += _audit_days(tx, name, new, "added", working=working)
    return DayChanges(added, removed)


def add_days(tx: Txn, name: str, days_off: Days, working_days: Days) -> DayChanges:
    """Add days. One that is listed the other way changes sides, and one given no name keeps its own."""
    old = tx.calendar(name)

    def merged(kept: Days, added: Days, taken: Days) -> Days:
        named = {day: text or kept.get(day, "") for day, text in added.items()}
        return {day: text for day, text in kept.items() if day not in taken} | named

    off, working = (
        merged(old.days_off, days_off, working_days),
        merged(old.working_days, working_days, days_off),
    )
    return set_days(tx, name, off, working)


def remove_days(tx: Txn, name: str, days: Collection[date]) -> DayChanges:
    old = tx.calendar(name)
    sides = (old.days_off, old.working_days)
    off, working = ({day: text for day, text in side.items() if day not in days} for side in sides)
    return set_days(tx, name, off, working)
