"""CSV as people and spreadsheets save it, read in batches of bounded size."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise
from typing import NamedTuple

from rpatrig.formats.text import BLOCK_BYTES
from rpatrig.model import limits
from rpatrig.model.errors import InvalidError
from rpatrig.model.wording import quoted

TITLE_HINT = "If there is a title above the header, pass over it with --skip-rows N."

_DELIMITERS = ",;\t"
_SAMPLE_ROWS = 20
# Doubled quotes can make a row longer than the item that it becomes.
_LONGEST_ROW = 2 * limits.ITEM_BYTES
_QUOTE_HINT = 'Put the whole cell in quotes, and write each quote inside it twice: "a ""b"" c".'


class Batch(NamedTuple):
    """Rows that are not blank, and the line on which each starts."""

    lines: list[int]
    rows: list[list[str]]


class _Dialect(NamedTuple):
    delimiter: str
    spaced: bool  # typed as "a, b, c": the spaces belong to the delimiter


def read_table(blocks: Iterable[str], skip_rows: int) -> Iterator[Batch]:
    """Yield every row below the first `skip_rows` lines, the header among them. No batch is empty."""
    if skip_rows < 0:
        raise InvalidError("--skip-rows cannot be negative.")
    # The module's own limit is 128 KB a cell. It is shared by the whole process, so only ever raise it.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * _LONGEST_ROW))
    groups = _whole_lines(blocks)
    line, head = _head(groups, skip_rows)
    if not head:
        return
    stated = re.fullmatch(r'"?sep=(.)"?[,;\t]*', head[0].rstrip("\r\n"), re.IGNORECASE)
    if stated and stated[1] != '"':  # Excel's way to name the delimiter
        line, head, dialect = line + 1, head[1:], _Dialect(stated[1], spaced=False)
    else:
        dialect = _find_dialect(head, line)
    unfinished: list[str] = []
    for group in chain([head], groups):
        lines = unfinished + group
        batch, used = _parse(lines, line, dialect)
        line, unfinished = line + used, lines[used:]
        if batch.rows:
            yield batch
        if sum(map(len, unfinished)) > _LONGEST_ROW:
            raise InvalidError(
                f"line {line}: a quote is not closed, or the row is over the limit of 1 MB.", _QUOTE_HINT
            )
    if unfinished:
        raise InvalidError(f"line {line}: a quote is never closed.", f"Is the file cut short? {_QUOTE_HINT}")


def column_names(header: list[str], line: int) -> list[str]:
    """Return the names in a header, without the spaces around them. A column may have none."""
    names = [cell.strip() for cell in header]
    seen: set[str] = set()
    for name in filter(None, names):
        if name in seen:
            hint = f"Give each column a name of its own. {TITLE_HINT}"
            raise InvalidError(f"line {line}: the column {quoted(name)} appears twice in the header.", hint)
        seen.add(name)
    return names


def ragged_row(line: int, cells: int, header_line: int, columns: int) -> InvalidError:
    """Build the error for a row with more or fewer cells than the header."""
    mend = "Put quotes around a cell that holds a comma, semicolon or tab."
    return InvalidError(
        f"line {line}: the row has {cells} {'cell' if cells == 1 else 'cells'}, but line {header_line} has {columns}.",
        f"{mend if cells > columns else 'Give each row a cell for every column.'} {TITLE_HINT}",
    )


def repeated_header(line: int) -> InvalidError:
    """Build the error for a header that appears again among the rows."""
    return InvalidError(f"line {line}: the header is repeated.", "Remove that line, or read the files one by one.")


def _whole_lines(blocks: Iterable[str]) -> Iterator[list[str]]:
    """Regroup pieces of text into lists of complete lines."""
    line, rest = 1, ""
    for block in blocks:
        end = max(block.rfind("\n"), block.rfind("\r")) + 1
        if end:
            # Not str.splitlines, which also splits at form feeds and Unicode separators.
            lines = io.StringIO(rest + block[:end], newline="").readlines()
            line, rest = line + len(lines), block[end:]
            yield lines
        elif len(rest := rest + block) > _LONGEST_ROW:
            raise InvalidError(f"line {line}: the row is over the limit of 1 MB.", "Is this a CSV file?")
    if rest:
        yield [rest]


def _head(groups: Iterator[list[str]], skip_rows: int) -> tuple[int, list[str]]:
    """Return the number of the first line that counts, and enough lines from there on to find the delimiter."""
    passed, size = 0, 0
    head: list[str] = []
    for group in groups:
        for text in group:
            if head or (passed >= skip_rows and re.search(r'[^\s,;"]', text)):
                head.append(text)
                size += len(text)
            else:
                passed += 1
        if size > BLOCK_BYTES // 2 and len(head) > 1:
            break
    return passed + 1, head


def _find_dialect(head: list[str], line: int) -> _Dialect:
    """Find the delimiter from the first row, and from those below only where it leaves a doubt.

    csv.Sniffer goes by frequencies, and takes the comma in `12,50` for the delimiter.
    """
    widths = {delimiter: _widths(head, delimiter) for delimiter in _DELIMITERS}
    splitting = [delimiter for delimiter in _DELIMITERS if widths[delimiter][0] > 1]
    if not splitting:
        # One column, or a title above a table: with the table's delimiter, that is refused as ragged.
        return _Dialect(next((d for d in _DELIMITERS if _holds_table(widths[d][1:])), ","), spaced=False)
    merit = {d: (widths[d].count(widths[d][0]), widths[d][0]) for d in splitting}
    best, *rivals = (d for d in splitting if merit[d] == max(merit.values()))
    if "\t" in rivals:
        best = "\t"
    elif rivals:
        raise InvalidError(
            f"line {line}: the cells could be separated by commas or by semicolons.",
            'Say which with a first line "sep=;" or "sep=,".',
        )
    return _Dialect(best, spaced=head[0].count(best) == head[0].count(best + " "))


def _widths(head: list[str], delimiter: str) -> list[int]:
    rows = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    widths: list[int] = []
    with suppress(csv.Error):  # reported, with its line, when the rows are read in earnest
        widths.extend(islice((len(row) for row in rows if "".join(row).strip()), _SAMPLE_ROWS))
    return widths or [1]


def _holds_table(widths: list[int]) -> bool:
    split_rows = sum(width > 1 for width in widths)
    return 2 * split_rows > len(widths) or any(above == below > 1 for above, below in pairwise(widths))


def _parse(lines: list[str], first_line: int, dialect: _Dialect) -> tuple[Batch, int]:
    """Return the complete rows in `lines`, and how many lines they take up."""
    reader = csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=dialect.spaced, strict=True)
    starts, rows, used = [], [], 0
    try:
        for row in reader:
            if row and (row[0].strip() or "".join(row).strip()):
                starts.append(first_line + used)
                rows.append(row)
            used = reader.line_num
    except csv.Error as error:
        if "unexpected end of data" not in str(error):
            message = f"line {first_line + used}: a quoted cell does not end at its closing quote."
            raise InvalidError(message, _QUOTE_HINT) from None
    return Batch(starts, rows), used
