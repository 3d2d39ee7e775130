"""The options that `job logs` and `item logs` share."""

import re
import warnings
from typing import Annotated, NamedTuple

import typer

from rpatrig.cli.parsing import LARGEST_ID, text_option
from rpatrig.model.errors import UsageError
from rpatrig.model.wording import quoted

Follow = Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until it ends.")]
Tail = Annotated[int | None, typer.Option(metavar="N", min=0, max=LARGEST_ID - 1, help="Only the last N lines.")]
Grep = Annotated[str | None, text_option("PATTERN", "Only the lines that match this regular expression.")]
Timestamps = Annotated[bool, typer.Option("--timestamps", help="Begin each line with when it was written.")]
JsonPieces = Annotated[bool, typer.Option("--json", help='Print a line of JSON for each piece, with its "text".')]


class View(NamedTuple):
    """Which lines of a log are printed, and how."""

    follow: bool = False
    tail: int | None = None
    pattern: re.Pattern[str] | None = None
    timestamps: bool = False
    as_json: bool = False


def pattern_of(grep: str | None) -> re.Pattern[str] | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about later versions of Python.
            return None if grep is None else re.compile(grep)
    except (re.error, OverflowError, RecursionError) as error:
        hint = "To find a character such as ( [ * or + itself, put a backslash before it."
        raise UsageError(f"--grep: {quoted(grep or '')} is not a regular expression: {error}.", hint) from None
