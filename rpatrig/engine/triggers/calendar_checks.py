"""Whether a trigger's calendar fits it, and still does its job."""

from rpatrig.engine import audit
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.definitions import Calendar, Trigger
from rpatrig.model.errors import InvalidError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.wording import quoted
from rpatrig.store import catalog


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
            f"{audit.label(trigger)} is in {trigger.timezone}, but {audit.label(calendar)} is in {zone}.",
            f"Use --timezone {zone}, or a calendar added with --timezone {trigger.timezone}.",
        )
    if trigger.counts_working_days and calendar.weekend is None:
        raise InvalidError(
            f"{option} needs to know the weekend, and {audit.label(calendar)} states none.",
            "State it with `rpatrig calendar edit NAME --weekend sat,sun` (or --weekend none).",
        )


def problem(tx: Txn, name: str) -> str | None:
    """Return why a calendar in use is probably not doing its job."""
    calendar = tx.calendar(name)
    if not calendar.days_off:
        return None if calendar.weekend else f"calendar {quoted(name)} excludes no day"
    last = max(calendar.days_off)
    if last.year < times.local_date(tx.now, tx.zone).year:
        return f"calendar {quoted(name)} lists no day after {last}"
    return None


def warn_if_useless(tx: Txn, name: str) -> None:
    if found := problem(tx, name):
        tx.record(Level.WARNING, EventKind.CALENDAR, f"The {found}. Import its holidays", repeats=True)
        tx.warn(f"{found}. Add its holidays with `rpatrig calendar import`.")
