"""Taking the days of a calendar file into a calendar."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rpatrig.engine.setup import calendars, editing
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import calendar_checks
from rpatrig.model import times, values
from rpatrig.model.calendars import ImportedDays
from rpatrig.model.definitions import Calendar, Settings
from rpatrig.model.errors import InvalidError
from rpatrig.model.options import Given
from rpatrig.model.wording import counted, quoted
from rpatrig.store import catalog

if TYPE_CHECKING:
    from rpatrig.formats.setup.setup_file import SetUp


def zone_to_read_in(tx: Txn, name: str, given: Given) -> str:
    """Return the zone that the calendar will have once these options are saved."""
    return calendar_checks.zone_of(tx, editing.draft(tx, catalog.find(tx.db, Calendar, name) or Calendar(name), given))


def save(tx: Txn, name: str, given: Given, found: ImportedDays, *, replace: bool) -> calendars.DayChanges:
    """Add the days, creating the calendar if need be. With `replace`, remove all others."""
    if replace and not found.days_off and not found.working_days:
        raise InvalidError("the file gives no day, so --replace would empty the calendar. Nothing was changed.")
    (calendars.edit if catalog.find(tx.db, Calendar, name) else calendars.add)(tx, name, given)
    return (calendars.set_days if replace else calendars.add_days)(tx, name, found.days_off, found.working_days)


def read_files_of_setup(tx: Txn, setup: "SetUp", directory: str) -> Iterator[str]:
    """Put the days of each calendar's file into its table, and yield a note on whatever is left out.

    Do this before `apply` opens its transaction, so that no pass waits for the files.
    """
    from rpatrig.formats.setup.calendar_files import take_days_from_file
    from rpatrig.formats.setup.setup_file import InTable

    with InTable(Settings):
        zone = editing.read(tx, Settings, setup.settings or {}, directory).get("timezone", tx.settings.timezone)
    for name, table in setup.tables[Calendar].items():
        with InTable(Calendar, name):
            left_out = take_days_from_file(table, values.Origin(times.zone(zone), tx.now, directory, tx.caller.home))
        for reason, count in Counter(each.reason for each in left_out).items():
            yield f"Calendar {quoted(name)} leaves out {counted(count, 'event')} of its file ({reason})."
