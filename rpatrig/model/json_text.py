"""JSON that users hand in: item data, inputs and outputs.

It is checked and then kept as written, so an amount such as 19.90 or a 20-digit number is never rounded.
"""

import json
from typing import Any, NoReturn

from rpatrig.model import limits
from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.model.wording import quoted


class Number(str):
    """A JSON number, as it was written."""


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {quoted(key)} appears twice")
            seen.add(key)
    return found


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


DECODER = json.JSONDecoder(
    object_pairs_hook=_object_without_repeats,
    parse_float=Number,
    parse_int=Number,
    parse_constant=_refuse_constant,
)
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def _too_deep(what: str) -> RpatrigError:
    return InvalidError(f"{what} is nested deeper than the limit of {limits.JSON_DEPTH} levels.")


def check_size(text: str, what: str, limit: int = limits.ITEM_BYTES) -> None:
    try:
        size = len(text) if text.isascii() else len(text.encode())
    except UnicodeEncodeError:
        raise InvalidError(f"{what} is not valid UTF-8 text.") from None
    if size > limit:
        stated = f"{limit >> 20} MB" if limit >> 20 else f"{limit >> 10} KB"
        raise InvalidError(f"{what} is over the limit of {stated}.", "Keep it in a file, and pass its path.")


def check_depth(text: str, value: object, what: str) -> None:
    """Refuse `value` if it is nested too deeply. Its `text` rules that out quickly for most."""
    if len(text) <= 2 * limits.JSON_DEPTH or text.count("{") + text.count("[") <= limits.JSON_DEPTH:
        return
    level: list[Any] = [value]
    for _ in range(limits.JSON_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list | tuple)
        ]
    if level:
        raise _too_deep(what)


def parse(text: str, what: str, limit: int = limits.ITEM_BYTES) -> Any:
    """Return the value in JSON text, with each number as a `Number`. `what` names it in errors."""
    check_size(text, what, limit)
    try:
        value = DECODER.decode(text)
    except RecursionError:
        raise _too_deep(what) from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}" if error.lineno > 1 else f"column {error.colno}"
        raise InvalidError(f"{what} is not valid JSON: {error.msg.removesuffix(' at')} at {where}.") from None
    except ValueError as error:
        raise InvalidError(f"{what} is not valid JSON: {error}.") from None
    check_depth(text, value, what)
    return value


def parse_object(text: str, what: str, limit: int = limits.ITEM_BYTES) -> dict[str, Any]:
    value = parse(text, what, limit)
    if not isinstance(value, dict):
        raise InvalidError(f"{what} must be a JSON object.", 'Write it like {"number": "A-17"}.')
    return value


def dump(value: object, what: str, limit: int = limits.ITEM_BYTES) -> str:
    """Return JSON text for a Python value, within the limits."""
    try:
        text = _ENCODER.encode(value)
    except RecursionError:
        raise _too_deep(what) from None
    except (TypeError, ValueError) as error:
        raise InvalidError(f"{what} cannot be written as JSON: {error}.") from None
    check_size(text, what, limit)
    check_depth(text, value, what)
    return text
