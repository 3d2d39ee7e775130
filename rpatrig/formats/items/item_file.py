"""A file of items for a queue: which format it is in, and the reader for that."""

import os.path
import re
from collections.abc import Iterator
from enum import StrEnum
from itertools import chain
from typing import BinaryIO

from rpatrig.formats.items.csv_items import read_csv_items
from rpatrig.formats.items.json_items import read_json_items
from rpatrig.formats.text import BLOCK_BYTES, Reading, read_blocks
from rpatrig.model.errors import InvalidError
from rpatrig.model.items import NewItem
from rpatrig.model.wording import quoted


class _Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    JSON = "json"


_BY_EXTENSION = {
    ".csv": _Format.CSV,
    ".tsv": _Format.CSV,
    ".jsonl": _Format.JSONL,
    ".ndjson": _Format.JSONL,
    ".json": _Format.JSON,
}


def read_items(
    stream: BinaryIO,
    reading: Reading,
    *,
    name: str,
    format: str | None,
    reference_field: str | None,
    timezone: str,
    now: float,
) -> Iterator[NewItem]:
    """Return an iterator over the items in a file of any size.

    A fault is raised by this call, or when the iterator reaches it.
    """
    if format is not None and format not in tuple(_Format):
        raise InvalidError(f"unknown format {quoted(format)}.", "Use --format csv, jsonl or json.")
    blocks = read_blocks(stream, reading.encoding)
    start = ""
    while len(start) < BLOCK_BYTES // 4 and (block := next(blocks, "")):
        start += block
    kind = _Format(format) if format else _find_format(name, "" if reading.skip_rows else start.lstrip())
    # No lines at all are valid JSON Lines. In the other formats they are a failed export.
    if kind is not _Format.JSONL and not start.strip() and len(start) < BLOCK_BYTES // 4:
        raise InvalidError("the file is empty.", "If no items are fine, use --format jsonl.")
    blocks = chain([start] if start else [], blocks)
    if kind is _Format.CSV:
        return read_csv_items(blocks, reading, reference_field, timezone, now)
    if reading.skip_rows:
        raise InvalidError("--skip-rows is for CSV, but the file is read as JSON.", "Leave it out.")
    return read_json_items(blocks, reference_field, as_lines=kind is _Format.JSONL)


def _find_format(name: str, start: str) -> _Format:
    if start.startswith("<"):
        hint = "If it is a download, check its address. If it is CSV after all, use --format csv."
        raise InvalidError("the file is a web page or XML, not CSV or JSON.", hint)
    named = _BY_EXTENSION.get(os.path.splitext(name)[1].lower())
    if named is _Format.CSV and re.match(r'\{\s*"|\[\s*[{\]]', start):
        raise InvalidError(f"{quoted(name)} is named as CSV, but starts like JSON.", "Say which with --format.")
    return named or (_Format.JSON if start.startswith(("{", "[")) else _Format.CSV)
