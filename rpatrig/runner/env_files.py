"""Environment files. Their values reach the job, and are never stored or shown."""

from collections.abc import Iterable
from contextlib import suppress

from rpatrig.model.errors import RpatrigError

# Shorter values, such as 1 or true, are no secrets and stand in every log.
_SHORTEST_SECRET = 5


def read(path: str | None) -> dict[str, str]:
    if path is None:
        return {}
    from dotenv.parser import parse_stream

    try:
        with open(path, encoding="utf-8-sig") as file:
            bindings = list(parse_stream(file))
    except OSError as error:
        raise RpatrigError(f"the environment file {path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RpatrigError(f"the environment file {path} is not UTF-8 text") from None
    for binding in bindings:
        if binding.error or (binding.key and binding.value is None):
            # The line itself may hold a secret, so only its number is shown.
            text = binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise RpatrigError(f"line {line} of the environment file {path} is not KEY=VALUE")
    return {binding.key: binding.value or "" for binding in bindings if binding.key}


def without_secrets(text: str, paths: Iterable[str]) -> str:
    """A command's words with these files' values masked, for a log's end that goes into an alert."""
    secrets: set[str] = set()
    for path in paths:
        with suppress(RpatrigError):
            secrets.update(line for value in read(path).values() for line in value.splitlines())
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return text
