"""Writing JSON that is safe on a terminal, and that leaves users' numbers as they were."""

import json
import re
from typing import Any

Document = dict[str, Any]
_encode = json.JSONEncoder(ensure_ascii=False).encode
# The inside of a character class: what terminals act on, though JSON lets it through unescaped. These are the upper
# controls, line separators, the marks that draw text in another order, and lone surrogates.
UNSAFE_CHARACTERS = "\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
CONTROLS = f"[\0-\x1f{UNSAFE_CHARACTERS}]"


class Seconds(float):
    """A duration. It is a number in JSON, and people get it in words."""


class Verbatim(str):
    """JSON text that a user gave. It goes out as it came in, so no number is rounded on the way."""


def to_json(value: object) -> str:
    """One line of JSON."""
    if isinstance(value, dict) and Verbatim in map(type, value.values()):
        plain = _encode({key: member for key, member in value.items() if type(member) is not Verbatim})[1:-1]
        verbatim = [f"{_encode(key)}: {member}" for key, member in value.items() if type(member) is Verbatim]
        # Within JSON, a raw line break can only be the space between two tokens.
        text = ("{" + ", ".join([plain, *verbatim] if plain else verbatim) + "}").replace("\n", " ").replace("\r", " ")
    else:
        text = _encode(value)
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub(f"[{UNSAFE_CHARACTERS}]", lambda match: f"\\u{ord(match[0]):04x}", text)


class Time(str):
    """ISO 8601, marked so that a table can shorten it."""


def spelled_out(text: str) -> str:
    """Write line breaks, escape codes and the other unsafe characters as backslash escapes."""
    return text if text.isprintable() else re.sub(CONTROLS, lambda match: ascii(match[0])[1:-1], text)
