"""A job's inputs, given as JSON text."""

import json
from decimal import Decimal
from typing import Any

from rpatrig.model import json_text, limits
from rpatrig.model.errors import InvalidError
from rpatrig.model.wording import quoted


def _exact_float(number: str) -> float:
    if Decimal(repr(float(number))) != Decimal(number):
        raise InvalidError(f"the number {quoted(number)} would be rounded.", "Put it in quotes.")
    return float(number)


def read_inputs(text: str, what: str) -> dict[str, Any]:
    """Parse a JSON object of inputs, and refuse a number that would be rounded. Errors call it `what`."""
    json_text.parse_object(text, what, limits.INPUT_BYTES)
    try:
        inputs: dict[str, Any] = json.loads(text, parse_float=_exact_float)
    except (ValueError, ArithmeticError):
        raise InvalidError(f"{what} has a number that is too large.", "Put it in quotes.") from None
    return inputs
