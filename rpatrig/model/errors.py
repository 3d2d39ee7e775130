"""Every failure that rpatrig reports on purpose."""

from collections.abc import Iterable


class RpatrigError(Exception):
    """Something was refused or failed. `message` names the cause and `hint` the way out."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message}\n{hint}" if hint else message)
        self.message = message
        self.hint = hint


class UsageError(RpatrigError):
    """The command line itself is wrong, whatever the state file holds."""


class NotFoundError(RpatrigError):
    """A name or id that does not exist."""


class DuplicateError(RpatrigError):
    """A unique queue already has an item with this reference."""


class StorageError(RpatrigError):
    """The database could not be read or written. Nothing was changed, unless the hint says otherwise."""


class OutageError(StorageError):
    """The database is unreachable, busy or full. That passes, so a result is worth holding on to."""


class FormatError(StorageError):
    """The database is of another format than this program's, as after an upgrade."""


class OlderFormatError(FormatError):
    """The database has not been upgraded yet."""


class StatementError(StorageError):
    """The database refused one of our statements. Trying again cannot help."""


class RejectedValueError(StatementError):
    """The database refused a statement for its values, so others like it may still work."""


class UnconfirmedError(RpatrigError):
    """What was asked may not be what was meant, so it needs a yes."""


class BusinessError(Exception):
    """Raise this from a worker when the item itself is wrong: it fails and is never retried."""


def quoted(text: object, width: int = 100) -> str:
    """A user's value as a message shows it: in quotes, and cut short if it is long."""
    shown = str(text)
    return f'"{shown}"' if len(shown) <= width else f'"{shown[:width]}..."'


def did_you_mean(text: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known word, or nothing if none is close."""
    import difflib

    by_lower_case = {word.lower(): word for word in known}
    close = difflib.get_close_matches(text[:200].lower(), by_lower_case, n=1)
    return f"Did you mean {quoted(by_lower_case[close[0]])}?" if close else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Iterable[object], most: int = 10) -> str:
    """Names for a message, with a count in place of those past `most`."""
    shown = [str(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
