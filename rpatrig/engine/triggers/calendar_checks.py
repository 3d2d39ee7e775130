"""Whether a trigger's calendar fits it, and still does its job."""

from datetime import date, timedelta

from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.calendars import CALENDAR_NOTICE
from rpatrig.model.definitions import Calendar, Trigger, label
from rpatrig.model.errors import InvalidError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.incidents import topic
from rpatrig.model.wording import command_line
from rpatrig.store import calendars, catalog

_NOTICE = timedelta(seconds=CALENDAR_NOTICE)


def zone_of(tx: Txn, calendar: Calendar) -> str:
    return calendar.timezone or tx.settings.timezone


def check_trigger(tx: Txn, trigger: Trigger) -> None:
    option = "--on-holiday" if trigger.working_day is None else "--working-day"
    if trigger.calendar is None:
        if trigger.counts_working_days:
            raise InvalidError(f"{option} needs a --calendar.")
        return
    calendar = catalog.get(tx.db, Calendar, trigger.calendar)
    if trigger.timezone != (zone := zone_of(tx, calendar)):
        raise InvalidError(
            f"{label(trigger)} is in {trigger.timezone}, but {label(calendar)} is in {zone}.",
            f"Use --timezone {zone}, or a calendar added with --timezone {trigger.timezone}.",
        )
    if trigger.counts_working_days and calendar.weekend is None:
        raise InvalidError(
            f"{option} needs to know the weekend, and {label(calendar)} states none.",
            "State it with `rpatrig calendar edit NAME --weekend sat,sun` (or --weekend none).",
        )


def runs_out(tx: Txn, calendar: Calendar, last: date) -> str | None:
    """Say that a calendar with this last day has run out or soon will, if that is so."""
    today = times.local_date(tx.now, times.zone(zone_of(tx, calendar)))
    if calendar.complete or last.year >= (today + _NOTICE).year:
        return None
    tense = "has run out" if last.year < today.year else f"runs out at the end of {last.year}"
    return f"{label(calendar)} {tense}: it lists no day after {last}"


def running_out(tx: Txn) -> list[tuple[Calendar, str]]:
    """Return the calendars of enabled triggers that have run out or soon will, each with the words for that."""
    # The day ahead covers every zone.
    candidates = calendars.ending_before(
        tx.db, (times.local_date(tx.now + times.DAY, times.zone("UTC")) + _NOTICE).year
    )
    return [(calendar, words) for calendar, last in candidates if (words := runs_out(tx, calendar, last))]


def how_to_extend(name: str) -> str:
    complete = command_line("calendar", "edit", name, "--complete")
    return f"Add its holidays with `rpatrig calendar import`, or say that it needs no more with {complete}."


def alert_if_running_out(tx: Txn) -> None:
    """Raise an alert, once a week, for each calendar that is running out."""
    for calendar, words in running_out(tx):
        if calendar.alerted_at is None or not 0 <= tx.now - calendar.alerted_at < times.WEEK:
            detail = f"Its triggers fire on holidays that it does not list. {how_to_extend(calendar.name)}"
            tx.record(Level.ERROR, EventKind.CALENDAR, f"The {words}", detail=detail, about=topic(calendar))
            catalog.update(tx.db, calendar, alerted_at=tx.now)


def note_if_extended(tx: Txn, name: str) -> None:
    """End the weekly alerts for a calendar that an edit has mended."""
    calendar = catalog.get(tx.db, Calendar, name)
    if calendar.alerted_at is not None and not _runs_out_as_loaded(tx, calendar):
        catalog.update(tx.db, calendar, alerted_at=None)


def _runs_out_as_loaded(tx: Txn, calendar: Calendar) -> str | None:
    days = tx.calendar(calendar.name)
    last = max((*days.days_off, *days.working_days), default=None)
    return runs_out(tx, calendar, last) if last else None


def _emptiness(tx: Txn, calendar: Calendar) -> str | None:
    days = tx.calendar(calendar.name)
    return None if days.days_off or days.weekend or calendar.complete else f"{label(calendar)} excludes no day"


def problem(tx: Txn, name: str) -> str | None:
    """Return why a calendar in use is probably not doing its job."""
    calendar = catalog.get(tx.db, Calendar, name)
    return _emptiness(tx, calendar) or _runs_out_as_loaded(tx, calendar)


def warn_if_empty(tx: Txn, name: str) -> None:
    if found := _emptiness(tx, catalog.get(tx.db, Calendar, name)):
        tx.record(Level.WARNING, EventKind.CALENDAR, f"The {found}. Import its holidays", repeats=True)


def warn_if_useless(tx: Txn, name: str) -> None:
    """Tell whoever has just set a calendar up that it is empty or running out."""
    warn_if_empty(tx, name)
    if found := problem(tx, name):
        tx.warn(f"{found}. {how_to_extend(name)}")
