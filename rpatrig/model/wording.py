"""Helpers for the English in messages."""

from collections.abc import Iterable


def quoted(text: object, width: int = 100) -> str:
    """Return a user's value as a message shows it: in quotes, and cut short if it is long."""
    shown = str(text)
    return f'"{shown}"' if len(shown) <= width else f'"{shown[:width]}..."'


def did_you_mean(text: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest known word, or nothing if none is close."""
    import difflib

    by_lower_case = {word.lower(): word for word in known}
    close = difflib.get_close_matches(text[:200].lower(), by_lower_case, n=1)
    return f"Did you mean {quoted(by_lower_case[close[0]])}?" if close else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Iterable[object], most: int = 10) -> str:
    """Return the names for a message, with a count in place of those past `most`."""
    shown = [str(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def command_line(*words: object) -> str:
    """Return an rpatrig command for a hint, in backticks and quoted for a shell."""
    import shlex

    return f"`{shlex.join(['rpatrig', *map(str, words)])}`"
