"""Printing messages, tables, JSON and CSV. In none of them can users' text act on a terminal or a spreadsheet."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple, TextIO

from rpatrig.model.errors import RpatrigError
from rpatrig.model.events import Level
from rpatrig.model.json_output import CONTROLS, Seconds, Time, spelled_out, to_json
from rpatrig.model.states import HostStatus, ItemState, JobState, Result, StepState
from rpatrig.model.times import span

if TYPE_CHECKING:
    from rich.console import Console

Row = Mapping[str, object]

_NUMBER = r"[+-]?[0-9]+(\.[0-9]+)?"
_PAGE = 500
# Nobody has to meet these until they set one.
_UNREMARKABLE = {
    "folder": "default",
    "folders": ["default"],
    "account": "default",
    "machine": "default",
    "host": "local",
    "priority": "normal",
}
STYLES: dict[str, str] = {
    Result.TIMED_OUT: "red",
    **dict.fromkeys((JobState.SUCCESSFUL, HostStatus.CONNECTED, StepState.WAIVED, "enabled"), "green"),
    **dict.fromkeys(
        (JobState.FAULTED, ItemState.FAILED, ItemState.ABANDONED, Level.ERROR, HostStatus.UNRESPONSIVE), "red"
    ),
    **dict.fromkeys((JobState.STOPPED, JobState.STOPPING, JobState.TERMINATING, JobState.SUSPENDED), "yellow"),
    **dict.fromkeys((Level.WARNING, "disabled", StepState.BLOCKED, StepState.MISSED), "yellow"),
    **dict.fromkeys((JobState.RUNNING, ItemState.IN_PROGRESS), "cyan"),
}


class Listing(NamedTuple):
    json: bool = False
    csv: bool = False
    limit: int | None = None


def prepare_streams() -> None:
    """Make the standard streams UTF-8, and open any that the caller has closed."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the caller. Left so, a database could get its descriptor.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def safe(text: object) -> str:
    """Escape whatever a terminal would act on, including line breaks."""
    text = str(text)
    return spelled_out(text)


def say(text: str) -> None:
    """Print a message on standard error."""
    print(safe(text), file=sys.stderr, flush=True)


def error(failure: RpatrigError) -> None:
    say(f"Error: {failure.message}")
    if failure.hint:
        say(failure.hint)


def console(file: TextIO | None = None) -> "Console":
    """Create a console to draw on. It reads no markup, so pass it `Text` made from `safe` strings."""
    from rich.console import Console

    return Console(file=file, markup=False, emoji=False, highlight=False)


def emit(value: object) -> None:
    """Print a value as one line of JSON."""
    print(to_json(value))


def cell(value: object) -> str:
    """Format a value in a few words, for people."""
    if isinstance(value, Time):
        return f"{value[:10]} {value[11:19]}"
    if isinstance(value, Seconds):
        return span(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and all(isinstance(member, str) for member in value):
        return safe(", ".join(value))
    if value is None or value in ({}, "{}"):
        return ""
    return to_json(value) if isinstance(value, list | dict) else safe(value)


def _worth_showing(key: str, value: object) -> bool:
    return cell(value) != "" and value != _UNREMARKABLE.get(key)


def show(document: Row, *, as_json: bool) -> None:
    """Print one thing, with a line for each of its values."""
    if as_json:
        emit(document)
        return
    shown = {key.replace("_", " "): value for key, value in document.items() if _worth_showing(key, value)}
    width = max(map(len, shown), default=0)
    for key, value in shown.items():
        print(f"{key:{width}}  {re.sub(r'[.][0-9]+', '', value) if isinstance(value, Time) else cell(value)}")


def done(document: object, message: str, *, as_json: bool) -> None:
    """Print the result of a change: the thing itself with --json, and otherwise a message."""
    if as_json:
        emit(document)
    else:
        say(message)


def show_list(rows: Iterable[Row], columns: Sequence[str], listing: Listing, nothing: str) -> None:
    """Print rows as they come, in bounded memory. A table has only `columns`; JSON and CSV have every key."""
    rows = islice(rows, listing.limit)
    if listing.json:
        emit_array(rows)
    elif listing.csv:
        _write_csv(iter(rows), columns)
    elif not table(rows, columns):
        say(nothing)


def emit_array(rows: Iterable[object]) -> None:
    """Print a JSON array, a row to a line, as the rows come."""
    separator = "[\n"
    for row in rows:
        sys.stdout.write(separator + to_json(row))
        separator = ",\n"
    print("[]" if separator == "[\n" else "\n]")


def _csv_cell(value: object) -> object:
    if not isinstance(value, str):
        return to_json(value) if isinstance(value, (bool, list, dict)) else value
    if not value.isprintable():
        value = re.sub(CONTROLS, lambda match: match[0] if match[0] in "\n\t" else safe(match[0]), value)
    # A spreadsheet would run it as a formula.
    formula = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith("\t")
    return f"'{value}" if formula and not re.fullmatch(_NUMBER, value) else value


def _write_csv(rows: Iterator[Row], columns: Sequence[str]) -> None:
    import csv

    writer = csv.writer(sys.stdout, lineterminator="\n")
    first = next(rows, None)
    writer.writerow(first or columns)
    writer.writerows(map(_csv_cell, row.values()) for row in chain([first] if first else [], rows))


def table(rows: Iterable[Row], columns: Sequence[str]) -> bool:
    """Draw a table, a page at a time, and say whether it had a row. A column with nothing to say is left out."""
    rows = iter(rows)
    pages = 0
    widths: dict[str, int] = {}
    while page := list(islice(rows, _PAGE)):
        if not pages and len(page) < _PAGE:
            columns = [name for name in columns if any(_worth_showing(name, row[name]) for row in page)]
        cells = [[cell(row[name]) for name in columns] for row in page]
        heads = [name.removesuffix("_at").replace("_", " ").upper() for name in columns]
        if sys.stdout.isatty():
            _draw(heads, cells, columns)
        else:
            _align([heads, *cells] if not pages else cells, columns, widths)
        pages += 1
    return pages > 0


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _align(lines: list[list[str]], columns: Sequence[str], widths: dict[str, int]) -> None:
    for name, texts in zip(columns, zip(*lines, strict=True), strict=True):
        widths[name] = max(widths.get(name, 0), min(120, max(map(_width, texts))))
    for line in lines:
        padded = (text + " " * (widths[name] - _width(text)) for name, text in zip(columns, line, strict=True))
        print("  ".join(padded).rstrip())


def _draw(heads: list[str], cells: list[list[str]], columns: Sequence[str]) -> None:
    from rich.table import Table
    from rich.text import Text

    drawn = Table(box=None, pad_edge=False, header_style="bold")
    for head, texts in zip(heads, zip(*cells, strict=True), strict=True):
        drawn.add_column(head, overflow="fold", no_wrap=max(map(_width, texts)) <= 12)
    coloured = [name in ("state", "level", "status", "last_result") for name in columns]
    for line in cells:
        drawn.add_row(
            *(Text(text, (STYLES.get(text, "") if on else "")) for text, on in zip(line, coloured, strict=True))
        )
    console().print(drawn)
