"""Items from CSV. The work is done a column at a time, which keeps the loops over rows in C."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from functools import lru_cache, partial
from itertools import chain, repeat
from json.encoder import encode_basestring
from typing import TypeVar

from rpatrig.formats import table
from rpatrig.formats.dates import looks_like_date, parse_date_or_moment, parse_moment
from rpatrig.formats.table import Batch
from rpatrig.formats.text import Reading, at_line
from rpatrig.model import json_text, limits, times
from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.model.items import HIGH, LOW, NORMAL, NewItem, checked_reference
from rpatrig.model.wording import did_you_mean, quoted

_Value = TypeVar("_Value")

_AMOUNT = re.compile(r"[-$€£ ]*[0-9][0-9.,' ]*[$€£]?")
_UNIT = re.compile(r"[^0-9]{1,12}")
_PRIORITIES = {"low": LOW, "normal": NORMAL, "high": HIGH, "1": LOW, "2": NORMAL, "3": HIGH, "": NORMAL}


class _Role(StrEnum):
    """The columns that Orchestrator reads as an item's own fields, not as its data."""

    REFERENCE = "reference"
    PRIORITY = "priority"
    DEADLINE = "deadline"
    POSTPONE = "postpone"


def read_csv_items(
    blocks: Iterable[str], reading: Reading, reference_field: str | None, timezone: str, now: float
) -> Iterator[NewItem]:
    """Read the header at once, and return an iterator with an item for each row below it."""
    batches = table.read_table(blocks, reading.skip_rows)
    first = next(batches, None)
    if first is None:
        hint = f"Check --skip-rows {reading.skip_rows}." if reading.skip_rows else ""
        raise InvalidError("the file has no header and no rows.", hint)

    @lru_cache(maxsize=256)
    def parse_time(text: str, *, is_deadline: bool = False) -> float | None:
        return _instant(text.strip(), reading.date_order, timezone, now, is_deadline=is_deadline)

    layout = _Layout(first.rows[0], first.lines[0], reference_field, parse_time)
    below_header = Batch(first.lines[1:], first.rows[1:])
    _check_no_units(below_header, layout.names)
    return chain.from_iterable(map(layout.items, _refusing_total(chain([below_header], batches))))


def _check_no_units(batch: Batch, names: list[str]) -> None:
    """Refuse a second header row: one that has only short words, and those only above amounts."""
    if len(batch.rows) < 2 or len(names) < 2 or not all(names):
        return  # Under a title, this row is the header, and another error says so.
    cells = [(cell.strip(), below.strip()) for cell, below in zip(*batch.rows[:2], strict=False)]
    words = [(cell, below) for cell, below in cells if cell]
    if 0 < len(words) < len(names) and all(_UNIT.fullmatch(cell) and _AMOUNT.fullmatch(below) for cell, below in words):
        hint = "Remove the row. If it is an item, move it further down."
        raise InvalidError(f"line {batch.lines[0]}: {quoted(words[0][0])} looks like a unit, not an item.", hint)


def _refusing_total(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Pass the batches on, and refuse a last row that is a sheet's sum.

    It would be worked like one more invoice.
    """
    line, rows = 0, [[""]]
    for batch in batches:
        if batch.rows:
            line, rows = batch.lines[-1], rows[-1:] + batch.rows[-2:]
        yield batch
    label, *others = [cell.strip() for cell in rows[-1] if cell.strip()] or [""]
    named = re.fullmatch(r"(?i)(grand total|totals?|sum|summe|gesamt|合计):?", label)
    amounts = bool(others) and all(map(_AMOUNT.fullmatch, others))
    # With no name, a sum is a lone amount under a full row of three or more cells.
    lone = not others and len(rows[-1]) > 2 and not rows[-1][0].strip() and len(rows[-2]) > 2 and all(rows[-2])
    if (named and ("" in rows[-1] or amounts)) or (lone and _AMOUNT.fullmatch(label)):
        hint = "Remove the row. If it is an item, move it further up."
        raise InvalidError(f"line {line}: the last row, {quoted(label)}, looks like a sum.", hint)


class _Layout:
    """What each column of one file is for."""

    def __init__(
        self,
        header: list[str],
        line: int,
        reference_field: str | None,
        parse_time: Callable[..., float | None],
    ) -> None:
        self.line = line
        self.parse_time, self.parse_deadline = parse_time, partial(parse_time, is_deadline=True)
        self.names = names = table.column_names(header, line)
        _check_is_header(names, line)
        # Files that were joined repeat the header, each perhaps behind its byte-order mark.
        starts = (header[0], f"\ufeff{header[0]}", f'\ufeff"{header[0]}"')
        self.header_again = [[start, *header[1:]] for start in starts]
        self.unnamed = [index for index, name in enumerate(names) if not name]
        self.special = _orchestrator_columns(names, line)
        if reference_field is not None:
            # A Reference column that is overruled stays as data, rather than being lost.
            self.special.pop(_Role.REFERENCE, None)
        not_data = {*self.special.values(), *self.unnamed}
        self.keys = {
            index: encode_basestring(name).replace("%", "%%")
            for index, name in enumerate(names)
            if index not in not_data
        }
        if reference_field is not None:
            self.special[_Role.REFERENCE] = _column_named(reference_field, names, line)

    def items(self, batch: Batch) -> Iterable[NewItem]:
        """Turn a batch of rows into items."""
        if not batch.rows:
            return ()
        columns = self._columns(batch)
        cells = {role: columns[index] for role, index in self.special.items()}
        lines = batch.lines
        return zip(
            lines,
            self._data(columns, lines),
            _references(cells[_Role.REFERENCE], lines) if _Role.REFERENCE in cells else repeat(None),
            _parse_cells(_priority, cells[_Role.PRIORITY], lines) if _Role.PRIORITY in cells else repeat(NORMAL),
            _parse_cells(self.parse_deadline, cells[_Role.DEADLINE], lines)
            if _Role.DEADLINE in cells
            else repeat(None),
            _parse_cells(self.parse_time, cells[_Role.POSTPONE], lines) if _Role.POSTPONE in cells else repeat(None),
            strict=False,
        )

    def _columns(self, batch: Batch) -> list[Sequence[str]]:
        width = len(self.names)
        if set(map(len, batch.rows)) != {width}:
            for line, row in zip(batch.lines, batch.rows, strict=True):
                # Surplus cells are refused even if empty: an unquoted comma may have pushed them out.
                if len(row) > width or any(self.names[len(row) :]):
                    raise table.ragged_row(line, len(row), self.line, width)
                row.extend([""] * (width - len(row)))
        for header in self.header_again:
            if header in batch.rows:
                raise table.repeated_header(batch.lines[batch.rows.index(header)])
        columns: list[Sequence[str]] = list(zip(*batch.rows, strict=True))
        for index in self.unnamed:
            for line, cell in zip(batch.lines, columns[index], strict=True):
                if cell.strip():
                    raise InvalidError(
                        f"line {line}: {quoted(cell)} is in column {index + 1}, "
                        f"which has no name in the header on line {self.line}.",
                        f"Name the column, or remove it. {table.TITLE_HINT}",
                    )
        return columns

    def _data(self, columns: list[Sequence[str]], lines: list[int]) -> list[str]:
        if not self.keys:
            return ["{}"] * len(lines)
        members: list[str] = []
        values: list[Iterable[str]] = []
        for index, key in self.keys.items():
            # Most columns hold nothing to escape, and one look at the whole column shows that.
            joined = "".join(columns[index])
            plain = len(encode_basestring(joined)) == len(joined) + 2
            members.append(f'{key}:"%s"' if plain else f"{key}:%s")
            values.append(columns[index] if plain else map(encode_basestring, columns[index]))
        template = "{" + ",".join(members) + "}"
        data = list(map(template.__mod__, zip(*values, strict=True)))
        if max(map(len, data)) > limits.ITEM_BYTES // 4:  # a character takes up to four bytes
            for line, text in zip(lines, data, strict=True):
                json_text.check_size(text, f"line {line}: the item")
        return data


def _check_is_header(names: list[str], line: int) -> None:
    """Refuse a first row that would silently become the keys of every item, though it is no header."""
    if len(names) == 1 and "|" in names[0]:
        hint = 'Use commas, semicolons or tabs, or add a first line "sep=|".'
        raise InvalidError(f'line {line}: the cells seem to be separated by "|".', hint)
    only_numbers = all(name.isdigit() for name in names if name)
    for name in filter(None, names):
        if only_numbers or looks_like_date(name) or re.fullmatch(r"-?[0-9]+[.,][0-9]+|[\w.+-]+@\w+\.\w+", name[:80]):
            raise InvalidError(
                f"line {line}: {quoted(name)} looks like a value, not the name of a column.",
                f"The first row must name the columns. {table.TITLE_HINT}",
            )


def _orchestrator_columns(names: list[str], line: int) -> dict[_Role, int]:
    found: dict[_Role, int] = {}
    for index, name in enumerate(names):
        if name.lower() in tuple(_Role) and found.setdefault(_Role(name.lower()), index) != index:
            message = f"line {line}: the column {quoted(name)} appears twice in the header."
            raise InvalidError(message, "Remove or rename one of them.")
    return found


def _column_named(wanted: str, names: list[str], line: int) -> int:
    if wanted and wanted in names:
        return names.index(wanted)
    alike = [index for index, name in enumerate(names) if name and name.lower() == wanted.strip().lower()]
    if len(alike) == 1:
        return alike[0]
    listed = f"The header has {quoted(', '.join(filter(None, names)))}. {table.TITLE_HINT}"
    raise InvalidError(
        f"line {line}: there is no column {quoted(wanted)} for --reference-field.",
        did_you_mean(wanted, names) or listed,
    )


def _parse_cells(parse: Callable[[str], _Value], cells: Sequence[str], lines: list[int]) -> list[_Value]:
    """Parse each cell of a column, and name the line of the first that is refused."""
    values: list[_Value] = []
    try:
        values.extend(map(parse, cells))
    except RpatrigError as error:
        raise at_line(lines[len(values)], error) from None
    return values


def _references(cells: Sequence[str], lines: list[int]) -> Sequence[str | None]:
    stripped = list(map(str.strip, cells))
    if all(stripped) and max(map(len, stripped)) <= limits.REFERENCE_LENGTH and "".join(cells).isprintable():
        return stripped
    return _parse_cells(checked_reference, cells, lines)


@lru_cache(maxsize=16)
def _priority(text: str) -> int:
    priority = _PRIORITIES.get(text.strip().lower())
    if priority is None:
        hint = "Use low, normal or high, or 1, 2 or 3. If the column is data, give it another name."
        raise InvalidError(f"{quoted(text)} is not a priority.", hint)
    return priority


def _instant(text: str, date_order: str | None, timezone: str, now: float, *, is_deadline: bool) -> float | None:
    if not text:
        return None
    zone = times.zone(timezone)
    # ISO 8601 is tried first only because it is quick. It would read a lone offset as a time of day.
    is_iso = re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:]{5,8}(?:Z|[+-][0-9:]{5})?)?", text)
    if is_iso or text[0] in "+-" or text.lower() == "now":
        return (times.parse_deadline if is_deadline else times.parse_time)(text, zone, now)
    if is_deadline:
        return times.as_deadline(parse_date_or_moment(text, date_order), zone)
    return times.instant(parse_moment(text, date_order), zone)
