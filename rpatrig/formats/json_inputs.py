"""A job's inputs, given as JSON text."""

import json
from decimal import Decimal
from typing import Any

from rpatrig.model import documents, limits
from rpatrig.model.errors import RpatrigError, quoted


def _exactly(number: str) -> float:
    if Decimal(repr(float(number))) != Decimal(number):
        raise RpatrigError(f"the number {quoted(number)} would be rounded.", "Put it in quotes.")
    return float(number)


def read_inputs(text: str, what: str) -> dict[str, Any]:
    documents.parse_object(text, what, limits.INPUT_BYTES)
    try:
        inputs: dict[str, Any] = json.loads(text, parse_float=_exactly)
    except (ValueError, ArithmeticError):
        raise RpatrigError(f"{what} has a number that is too large.", "Put it in quotes.") from None
    return inputs
