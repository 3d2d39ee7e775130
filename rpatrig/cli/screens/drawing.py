"""What the screens of `status` and `trigger why` share: safe text, times in words, and printing."""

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


def show(drawing: RenderableType, piped_width: int = _NEVER_WRAPS) -> None:
    """Print at the terminal's width. Piped, no line ends in padding."""
    console = output.console()
    if console.is_terminal:
        console.print(drawing)
        return
    console.width = piped_width
    for line in console.render_lines(drawing, pad=False):
        sys.stdout.write("".join(segment.text for segment in line).rstrip() + "\n")
