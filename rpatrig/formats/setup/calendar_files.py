"""The .ics and CSV files that a set-up file's calendars take their days from."""

import os
from datetime import date

from rpatrig.formats.dates import DATE_ORDERS
from rpatrig.formats.setup.setup_file import DAY_KEYS, FILE_KEYS, Table
from rpatrig.formats.text import Reading
from rpatrig.model import times, values
from rpatrig.model.calendars import LeftOut
from rpatrig.model.errors import InvalidError, RpatrigError


def _words(raw: object) -> list[str]:
    return [values.text(word) for word in (raw if isinstance(raw, list) else [raw])]


def take_days_from_file(table: Table, origin: values.Origin) -> list[LeftOut]:
    """Add the days of the table's `file` to the table, and return what the file's reader left out.

    A day that the table lists itself overrules the file.
    """
    if "file" not in table:
        if stray := table.keys() & FILE_KEYS:
            raise InvalidError(f"{min(stray)} says how to read a file, but no file is named.")
        return []
    from rpatrig.formats.calendars.calendar_file import read_calendar

    path = values.PATH.read(table["file"], origin)
    reading = Reading(
        values.text(table["encoding"]) if "encoding" in table else None,
        values.one_of(table["date-order"], DATE_ORDERS) if "date-order" in table else None,
        values.number(0).read(table.get("skip-rows", 0), origin),
    )
    zone = values.ZONE.read(table.get("timezone", origin.zone.key), origin)
    # Counted from the new year, the end of repeating events does not move from one day to the next.
    today = date(times.local_date(origin.now, origin.zone).year, 1, 1)
    include, exclude = (_words(table.get(key, [])) for key in ("include", "exclude"))
    try:
        with open(path, "rb") as file:
            found = read_calendar(file, reading, timezone=zone, today=today, include=include, exclude=exclude)
    except OSError as error:
        raise InvalidError(f"{path} cannot be read: {(error.strerror or str(error)).lower()}.") from None
    except RpatrigError as error:
        raise InvalidError(f"{os.path.basename(path)}: {error.message}", error.hint) from None
    if not found.days_off and not found.working_days:
        raise InvalidError(f"{path} gives no day, so it would empty the calendar.")
    own = {day for key in DAY_KEYS for day in table.get(key, {})}
    for key, days in zip(DAY_KEYS, (found.days_off, found.working_days), strict=True):
        table[key] = {day: name for day, name in days.items() if day not in own} | table.get(key, {})
    return found.left_out
