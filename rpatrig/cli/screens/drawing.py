"""What the screens of `status`, `trigger why` and others share: safe text, times in words, and printing."""

import re
import sys
from datetime import datetime
from zoneinfo import ZoneInfo

from rich.console import RenderableType
from rich.text import Text

from rpatrig.cli import output
from rpatrig.model import times

_NEVER_WRAPS = 100_000


def text(value: object, style: str = "") -> Text:
    return Text(output.safe(value), style)


def relative(at: float, now: float) -> str:
    """Format a time as its distance from now, such as "in 5m"."""
    if abs(at - now) < 1:
        return "just now"
    return f"in {times.span(int(at - now))}" if at > now else f"{times.span(int(now - at))} ago"


def when(at: float, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(at, zone):%a %Y-%m-%d %H:%M:%S}"


def prose(message: str, zone_name: str) -> str:
    """Rewrite the times in a sentence as the screen's others are written."""

    def rewritten(match: re.Match[str]) -> str:
        return when(datetime.fromisoformat(match[0]).timestamp(), times.zone(zone_name))

    return re.sub(r"(?<!\S)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d(?=[ ,.:;]|$)", rewritten, message)


def show_hint(hint: str) -> None:
    """Print a hint, and leave it for the terminal to wrap, so that a command can be copied whole."""
    output.console().print(text(hint, "dim"), soft_wrap=True)


def show(drawing: RenderableType, piped_width: int = _NEVER_WRAPS) -> None:
    """Print at the terminal's width. Piped, no line ends in padding."""
    console = output.console()
    if console.is_terminal:
        console.print(drawing)
        return
    console.width = piped_width
    for line in console.render_lines(drawing, pad=False):
        sys.stdout.write("".join(segment.text for segment in line).rstrip() + "\n")
