"""Days from CSV: a date column with an optional name column, or a bare list of dates."""

import re
from collections.abc import Iterable
from datetime import date, time
from itertools import chain, islice
from zoneinfo import ZoneInfo

from rpatrig.formats import table
from rpatrig.formats.calendars.day_list import DayList
from rpatrig.formats.calendars.ics.day_off_markers import find_marker
from rpatrig.formats.dates import looks_like_date, parse_moment
from rpatrig.formats.text import Reading, at_line
from rpatrig.model import limits
from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.model.wording import quoted

_SAMPLE_ROWS = 50
_MOST_COLUMNS = 1000
# Headers without case, spaces or punctuation, the most telling first.
_DATE_HEADERS = ("excludeddate", "date", "datum")
_NAME_HEADERS = ("name", "holidayname", "holiday", "title", "summary", "subject", "feiertag", "description")
_WEEKDAY = r"(?i)(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?"


def read_csv_days(blocks: Iterable[str], reading: Reading, zone: ZoneInfo, days: DayList) -> None:
    """Add the date of each row to `days`, and note there what is left out."""
    batches = table.read_table(blocks, reading.skip_rows)
    rows = chain.from_iterable(zip(batch.lines, batch.rows, strict=True) for batch in batches)
    sample = list(islice(rows, _SAMPLE_ROWS))
    if not sample:
        raise _no_dates()
    first_line, first_row = sample[0]
    width = len(first_row)
    if width > _MOST_COLUMNS:
        raise InvalidError(f"line {first_line}: there are {width:,} columns.", "Give each date a row of its own.")
    header = table.column_names(first_row, first_line) if _is_header(first_row) else []
    if header:
        del sample[0]
    for line, row in sample:
        _check_width(line, row, first_line, width)
    columns = [[_cell(row, index) for _, row in sample] for index in range(width)]
    date_column = _date_column(header, columns, first_line)
    name_column = _name_column(header, columns, date_column)
    unread = [index for index in range(width) if index not in (date_column, name_column)]
    for index in unread:
        if any(columns[index]):
            days.leave_out(f"column {_label(header, index)}", "only the date and the name are read")

    for count, (line, row) in enumerate(chain(sample, rows), 1):
        _check_width(line, row, first_line, width)
        if header and [cell.strip('\ufeff" ') for cell in row] == header:
            raise table.repeated_header(line)
        name = "" if name_column is None else _cell(row, name_column)
        try:
            if count > limits.CALENDAR_DAYS:
                raise InvalidError(f"the file is over the limit of {limits.CALENDAR_DAYS:,} days.")
            if looks_like_date(name):
                raise _second_date(f"{quoted(name)} is a second date in the row.")
            _add_day(_day(_cell(row, date_column), reading.date_order, zone), name, days)
        except RpatrigError as error:
            if count == 1 and not any(map(looks_like_date, row)):
                error = InvalidError(error.message, f"{error.hint} {table.TITLE_HINT}".strip())
            raise at_line(line, error) from None


def _add_day(day: date, name: str, days: DayList) -> None:
    marker = find_marker({"SUMMARY": name})
    if reason := days.filtered_out(name) or (marker and marker.reason):
        days.leave_out(name or str(day), reason)
    else:
        days.add(day, 1, name, working=marker is not None)


def _day(text: str, date_order: str | None, zone: ZoneInfo) -> date:
    """Parse the date in a cell.

    Exports add a time to it: midnight, either as written or in the calendar's zone.
    """
    if not text:
        raise InvalidError("the row has no date.", "Give it one, or remove the row.")
    moment = parse_moment(text, date_order)
    if moment.tzinfo and moment.time() != time():
        moment = moment.astimezone(zone)
    if moment.time() != time():
        raise InvalidError(
            f"{quoted(text)} is not the start of a day in {zone.key}.",
            "Write the date alone, or check the calendar's --timezone.",
        )
    return moment.date()


def _is_header(row: list[str]) -> bool:
    # A mistyped first date must be refused like any other, not passed over as a header.
    return not any(looks_like_date(cell) or re.match(r"\W*\d|.*\d\d\W+\d", cell[:80]) for cell in row)


def _cell(row: list[str], index: int) -> str:
    return row[index].strip() if index < len(row) else ""


def _label(header: list[str], index: int) -> str:
    return quoted(header[index]) if header and header[index] else str(index + 1)


def _check_width(line: int, row: list[str], first_line: int, width: int) -> None:
    if "".join(row[width:]).strip():
        raise table.ragged_row(line, len(row), first_line, width)


def _find_column(header: list[str], wanted: Iterable[str]) -> int | None:
    """Return the column under the first of the `wanted` headers that is there."""
    keys = [re.sub(r"[\W_]", "", name).lower() for name in header]
    return next((keys.index(key) for key in wanted if key in keys), None)


def _date_column(header: list[str], columns: list[list[str]], line: int) -> int:
    if not columns[0]:
        raise _no_dates()
    if (orchestrators := _find_column(header, _DATE_HEADERS[:1])) is not None:
        return orchestrators
    dated = [index for index, cells in enumerate(columns) if any(map(looks_like_date, cells))]
    if len(dated) > 1:
        # An end date may or may not be a day off itself, and an observed date may replace the other.
        both = f"{_label(header, dated[0])} and {_label(header, dated[1])}"
        raise at_line(line, _second_date(f"the columns {both} both hold dates."))
    found = dated[0] if dated else _find_column(header, _DATE_HEADERS)
    if found is None and len(columns) > 1:
        raise _no_dates()
    return found or 0


def _name_column(header: list[str], columns: list[list[str]], date_column: int) -> int | None:
    named = _find_column(header, _NAME_HEADERS)
    if named not in (None, date_column):
        return named
    others = [index for index in range(len(columns)) if index != date_column]
    for index in others:
        if any(cell and not cell.isdigit() and not re.fullmatch(_WEEKDAY, cell) for cell in columns[index]):
            return None if looks_like_date(columns[index][0]) else index
    return others[0] if len(others) == 1 else None


def _second_date(message: str) -> InvalidError:
    return InvalidError(message, "Give each day a row of its own, or name the column to read ExcludedDate.")


def _no_dates() -> InvalidError:
    hint = "A calendar is an .ics file, or CSV with a column of dates such as 2027-12-24."
    return InvalidError("the file holds no dates.", hint)
