"""Items from a JSON array or from JSON Lines, one object at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from rpatrig.formats.text import at_line, line_breaks
from rpatrig.model import json_text, limits
from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.model.items import NORMAL, NewItem, checked_reference
from rpatrig.model.wording import did_you_mean, quoted

# An object's line, its text on one line, and its value.
_Found = tuple[int, str, dict[str, Any]]

_NOT_SPACE = re.compile(r"[^ \t\n]")
_SHAPE_HINT = 'Write [{"number": "A-1"}, {"number": "A-2"}], or one such object on each line.'
# Text this short can be neither too large nor too deep.
_SURELY_WITHIN_LIMITS = 2 * limits.JSON_DEPTH


def read_json_items(blocks: Iterable[str], reference_field: str | None, *, as_lines: bool) -> Iterator[NewItem]:
    """Yield an item for each object of a JSON array or of JSON Lines.

    `as_lines` says that the user called this JSON Lines, so that a lone object is surely an item.
    """
    scanner = _Scanner(blocks)
    if scanner.peek() == "[":
        objects = _array(scanner)
    else:
        objects = _sequence(scanner) if as_lines else _refusing_wrapper(_sequence(scanner))
    for line, text, value in objects:
        reference = None if reference_field is None else _reference(value, reference_field, line)
        yield line, text, reference, NORMAL, None, None


class _Scanner:
    """A window on the text that never holds much more than one item."""

    def __init__(self, blocks: Iterable[str]) -> None:
        self.blocks = iter(blocks)
        self.text = ""
        self.at = 0
        self.line = 1

    def peek(self) -> str:
        """Move to the next character that is not white space and return it, or "" at the end."""
        while True:
            found = _NOT_SPACE.search(self.text, self.at)
            end = found.start() if found else len(self.text)
            self.line += self.text.count("\n", self.at, end)
            self.at = end
            if found:
                return found[0]
            if not self._read_on():
                return ""

    def take(self, wanted: str) -> bool:
        """Move past the next character if it is `wanted`, and return whether it was."""
        if self.peek() != wanted:
            return False
        self.at += 1
        return True

    def take_object(self) -> _Found:
        """Read the next object, and return its line, its text on one line and its value."""
        if not self.text.startswith("{", self.at) and self.peek() != "{":
            raise self.unexpected("a JSON object")
        line = self.line
        value, end = self._decode()
        text = self.text[self.at : end]
        self.at = end
        if "\n" in text:  # never inside a string, where JSON forbids it
            self.line += text.count("\n")
            text = "".join(part.strip(" \t") for part in text.split("\n"))
        if len(text) > _SURELY_WITHIN_LIMITS:
            json_text.check_size(text, f"line {line}: the item")
            json_text.check_depth(text, value, f"line {line}: the item")
        return line, text, value

    def unexpected(self, wanted: str) -> InvalidError:
        """Build the error for finding something other than `wanted`."""
        if not self.peek():
            return InvalidError(f"line {self.line}: the file ends before {wanted}.", "Is it cut short?")
        found = self.text[self.at : self.at + 40].partition("\n")[0]
        return InvalidError(f"line {self.line}: expected {wanted}, but found {quoted(found, 30)}.", _SHAPE_HINT)

    def _decode(self) -> tuple[dict[str, Any], int]:
        while True:
            try:
                return json_text.DECODER.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                # The window may end in a string, or in the middle of a word or an escape.
                cut_off = error.msg.startswith("Unterminated") or error.pos > len(self.text) - 16
                if cut_off and len(self.text) - self.at > 2 * limits.ITEM_BYTES:
                    raise InvalidError(f"line {self.line}: the item is over the limit of 1 MB.", _SHAPE_HINT) from None
                if not (cut_off and self._read_on()):
                    raise self._invalid(error) from None
            except RecursionError:
                message = f"the item is nested deeper than the limit of {limits.JSON_DEPTH} levels."
                raise InvalidError(f"line {self.line}: {message}") from None
            except ValueError as error:
                raise InvalidError(f"line {self.line}: the item is not valid JSON: {error}.") from None

    def _invalid(self, error: json.JSONDecodeError) -> InvalidError:
        line = self.line + line_breaks(self.text[self.at : error.pos])
        found = self.text[error.pos : error.pos + 40].partition("\n")[0]
        where = f"{quoted(found, 30)} on line {line}" if found else f"the end of line {line}"
        cause = error.msg.removesuffix(" at")
        return InvalidError(f"line {self.line}: the item is not valid JSON: {cause} at {where}.")

    def _read_on(self) -> bool:
        block = next(self.blocks, "")
        if block:
            self.text = self.text[self.at :] + block.replace("\r\n", "\n").replace("\r", "\n")
            self.at = 0
        return bool(block)


def _array(scanner: _Scanner) -> Iterator[_Found]:
    scanner.take("[")
    if not scanner.take("]"):
        yield scanner.take_object()
        while scanner.take(","):
            yield scanner.take_object()
        if not scanner.take("]"):
            raise scanner.unexpected('"," or the closing "]"')
    if scanner.peek():
        raise scanner.unexpected("nothing after the array")


def _sequence(scanner: _Scanner) -> Iterator[_Found]:
    while scanner.peek():
        yield scanner.take_object()


def _refusing_wrapper(objects: Iterator[_Found]) -> Iterator[_Found]:
    """Pass the objects on, but refuse a lone one such as {"value": [...]}.

    It would silently become a single item.
    """
    first = list(islice(objects, 2))
    if len(first) == 1:
        line, _, value = first[0]
        for key, member in value.items():
            if isinstance(member, list) and (isinstance(member[0], dict) if member else len(value) == 1):
                raise InvalidError(
                    f"line {line}: the file is one object, with a list under {quoted(key)}.",
                    "Pass only that list, or use --format jsonl if the whole object is one item.",
                )
    return chain(first, objects)


def _reference(value: dict[str, Any], field: str, line: int) -> str | None:
    if field not in value:
        message = f"line {line}: the item has no key {quoted(field)} for --reference-field."
        raise InvalidError(message, did_you_mean(field, value))
    reference = value[field]
    if reference is None:
        return None
    if not isinstance(reference, str):  # numbers are text here too, as written
        raise InvalidError(f"line {line}: {quoted(field)} must be text or a number to serve as the reference.")
    try:
        return checked_reference(reference)
    except RpatrigError as error:
        raise at_line(line, error) from None
