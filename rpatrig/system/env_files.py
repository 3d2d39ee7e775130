"""Reading environment files. Quoted values arrive as sh would give them, and nothing is expanded."""

import os
import re

from rpatrig.model import values
from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.system import shortage

_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*" """.strip()
_PIECE = re.compile(rf"""{_QUOTED}|\\.|[^\s'"\\]""", re.DOTALL)
_NOTHING = re.compile(r"(?:\s|#[^\n]*)*")
_SETTING = re.compile(
    rf"""(?:export[ \t]+)? (?P<name>[^\s=\#'"]+) [ \t]*=
    (?: [ \t]*(?P<quoted>(?=['"])(?:{_PIECE.pattern})++) | (?![ \t]*['"])(?P<bare>[^\n]*?) )
    (?:[ \t]+\#[^\n]*)? [ \t]*(?:\n|\Z)""",
    re.DOTALL | re.VERBOSE,
)


def _unquoted(piece: re.Match[str]) -> str:
    text = piece[0]
    if text[0] == '"':
        return re.sub(r'\\([\\"$`])|\\\n', r"\1", text[1:-1])
    return text[1:-1] if text[0] == "'" else text[-1].strip("\n")


def _parse(text: str, path: str) -> dict[str, str]:
    variables, at = {}, 0
    while (gap := _NOTHING.match(text, at)) and (at := gap.end()) < len(text):
        # The line itself may hold a secret, so only its number is shown.
        line = text.count("\n", 0, at) + 1
        if not (setting := _SETTING.match(text, at)):
            raise InvalidError(f"line {line} of the environment file {path} is not KEY=VALUE, or has an open quote")
        name, quoted, bare = setting.groups()
        variables[name] = _PIECE.sub(_unquoted, quoted) if quoted else bare.strip()
        try:
            values.refuse_unexpanded_path(name, variables[name])
        except RpatrigError as error:
            cause = f"{error.message} {error.hint.removesuffix('.')}"
            raise InvalidError(f"line {line} of the environment file {path}: {cause}") from None
        at = setting.end()
    return variables


def read(path: str | None) -> dict[str, str]:
    if path is None:
        return {}
    try:
        with open(path, encoding="utf-8-sig") as file:
            return _parse(file.read(), path)
    except FileNotFoundError:
        raise InvalidError(f"the environment file {path} does not exist") from None
    except OSError as error:
        if shortage.is_shortage(error):
            raise
        raise InvalidError(f"the environment file {path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidError(f"the environment file {path} is not UTF-8 text") from None


def problems(path: str | None) -> list[str]:
    """Return what would keep a launch from reading this file.

    One that only the pass's user may read is taken on trust.
    """
    if path and (os.path.isfile(path) and os.access(path, os.R_OK)) == os.path.exists(path):
        try:
            read(path)
        except RpatrigError as error:
            return [error.message]
    return []
