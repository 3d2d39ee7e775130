"""A calendar file: whether it is iCalendar or CSV, and the reader for that."""

import io
import re
from collections.abc import Sequence
from datetime import date
from typing import BinaryIO

from rpatrig.formats.calendars.csv_days import read_csv_days
from rpatrig.formats.calendars.day_list import DayList
from rpatrig.formats.text import Reading, decode, read_blocks, read_bytes
from rpatrig.model import limits, times
from rpatrig.model.calendars import ImportedDays
from rpatrig.model.errors import InvalidError

_START = 4096


def read_calendar(
    stream: BinaryIO,
    reading: Reading,
    *,
    timezone: str,
    today: date,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> ImportedDays:
    """Read the days in a file, for a calendar in `timezone`. Repeating events run to 30 years after `today`."""
    days = DayList(include, exclude)
    content = read_bytes(stream, limits.CALENDAR_BYTES)
    if reading.encoding is None and b"BEGIN:VCALENDAR" in content[:_START]:
        # iCalendar folds lines by bytes, so a fold may fall inside a character. Move it behind that.
        content = re.sub(rb"(\r?\n[ \t])([\x80-\xbf]{1,3})", rb"\2\1", content)
    start = next(read_blocks(io.BytesIO(content), reading.encoding), "").lstrip()[:_START]
    if start.startswith("<") and not reading.skip_rows:
        hint = "If it is a download, use the address of the .ics file itself."
        raise InvalidError("the file is a web page or XML, not a calendar.", hint)
    if re.search(r"(?i)(?:^|[\r\n])BEGIN: ?V(?:CALENDAR|EVENT)", start):
        from rpatrig.formats.calendars.ics.feed import read_ics_days  # icalendar is slow to import

        read_ics_days(decode(content, reading.encoding), times.zone(timezone), today, days)
    elif start.startswith(("{", "[")) and not reading.skip_rows:
        raise InvalidError("the file is JSON, not a calendar.", "Use an .ics file, or CSV with a column of dates.")
    else:
        read_csv_days(read_blocks(io.BytesIO(content), reading.encoding), reading, times.zone(timezone), days)
    return days.result()
