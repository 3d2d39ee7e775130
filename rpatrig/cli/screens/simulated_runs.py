"""Simulated runs on a screen: timelines side by side, decisions with their arithmetic, and the replay."""

import re
import shlex
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from math import inf

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.segment import SegmentLines
from rich.table import Table
from rich.text import Text

from rpatrig.cli.output import safe
from rpatrig.cli.screens.timeline import Timeline, mark_of
from rpatrig.model.events import EventKind
from rpatrig.model.options import Given
from rpatrig.simulation.narration import when
from rpatrig.simulation.simulated_run import Decision, SimulatedRun

_GAP = 3
_NARROWEST_TIMELINE = 36
_NARROWEST_DECISIONS = 58
_WIDEST_PROSE = 100
_REPLAY_SECONDS = 10
_FRAMES_A_SECOND = 15
_JOB_IDS = re.compile(r"(?<=jobs) \([^)]*\)$")  # the lanes show them
RESULT = re.compile(r"(?<== )-?\d+\+?(?=$|,| ·)")
_FIGURE = re.compile(r"(?<![\w-])\d+(?:[,.:]\d+)*(?:[dhms]\d*)*")


def show(console: Console, *parts: RenderableType) -> None:
    """Print these with a blank line between them, and no spaces at the ends of lines."""
    for position, part in enumerate(parts):
        console.line(min(position, 1))
        for segments in console.render_lines(part, pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            console.print(line, soft_wrap=True)


def prose(text: str) -> RenderableType:
    """Lay out a paragraph of readable width, whose figures stand out."""
    paragraph = Text(safe(text))
    paragraph.highlight_regex(_FIGURE, "bold")
    narrow = Table.grid()
    narrow.add_column(max_width=_WIDEST_PROSE)
    narrow.add_row(paragraph)
    return narrow


def as_typed(options: Given) -> str:
    """Write options as they would be typed on the command line."""
    words = []
    for name, value in options.items():
        switch = f"--{name}" if value else f"--no-{name}"
        for each in value if isinstance(value, list) else [value]:
            words += [switch] if isinstance(each, bool) else [f"--{name}", str(each)]
    return safe(shlex.join(words))


def _column_width(width: int, count: int, narrowest: int) -> tuple[int, int]:
    """Return how many of `count` columns go in a row, and how wide each is. Rows are filled evenly."""
    fit = max(1, (width + _GAP) // (narrowest + _GAP))
    across = -(-count // -(-count // fit))
    return across, (width - _GAP * (across - 1)) // across


def _side_by_side(parts: Sequence[RenderableType], across: int, width: int) -> RenderableType:
    grid = Table.grid()
    for position in range(2 * across - 1):
        grid.add_column(width=_GAP if position % 2 else width)
    for first in range(0, len(parts), across):
        if first:
            grid.add_row("")
        grid.add_row(*[cell for part in parts[first : first + across] for cell in (part, "")][:-1])
    return grid


def _labelled(run: SimulatedRun, part: RenderableType) -> RenderableType:
    return Group(Text(safe(run.scenario.label), "bold"), part) if run.scenario.label else part


def _wrapped(steps: Sequence[str], width: int) -> Iterator[str]:
    """Fit several steps to a line, breaking only between them."""
    line = ""
    for step in steps:
        if line and len(line) + len(step) + 3 > width:
            yield line
            line = ""
        line += f" · {step}" if line else step
    if line:
        yield line


def _explained(run: SimulatedRun, decision: Decision, width: int) -> Text:
    """Draw a decision's message over its arithmetic. Of repeated decisions, that is the last one's."""
    mark = mark_of(decision)
    named = f"{decision.trigger}: " if len(run.triggers) > 1 else ""
    message = safe(named + _JOB_IDS.sub("", decision.message))
    repeated = f" ({decision.times:,} times)" if decision.times > 1 else ""
    lines = [Text.assemble((message, "" if mark.style == "dim" else f"bold {mark.style}"), (repeated, "dim"))]
    if decision.kind != EventKind.EMPTY:
        for line in _wrapped([safe(step) for step in decision.working], width):
            lines.append(Text(line, "dim"))
            lines[-1].highlight_regex(RESULT, "not dim")
    return Text("\n").join(lines)


def _decision_table(run: SimulatedRun, decisions: Sequence[Decision], width: int, most: int) -> Table:
    """List the decisions in order. Of more than `most`, the middle is left out."""
    left_out = len(decisions) - most
    head = most - most // 3
    shown: list[Decision | None] = list(decisions)
    if left_out > 1:
        shown[head : head + left_out] = [None]
    moments = [_moments(run, each) if each else "" for each in shown]
    margin = max(map(len, moments), default=0)
    table = Table.grid()
    table.add_column(justify="right", width=margin)
    table.add_column(justify="center", width=3)
    table.add_column(width=max(10, width - margin - 3), overflow="fold")
    for moment, decision in zip(moments, shown, strict=True):
        if decision is None:
            table.add_row("", Text("⋮", "dim"), Text(f"{left_out:,} more decisions", "dim"))
            continue
        mark = mark_of(decision)
        table.add_row(moment, Text(mark.glyph, mark.style), _explained(run, decision, width - margin - 3))
    return table


def _moments(run: SimulatedRun, decision: Decision) -> str:
    first, last = when(run, decision.first), when(run, decision.last)
    return first if first == last else f"{first}–{last}"


def _latest(decisions: Sequence[Decision], now: float) -> list[Decision]:
    made = bisect_right(decisions, now, key=lambda each: each.first)
    # Of repeats, only the last one's arithmetic is kept, and that must not be shown before its time.
    return [
        each if each.last <= now else each._replace(last=each.first, times=1, working=[])
        for each in decisions[max(0, made - 1) : made]
    ]


class SideBySide:
    """Runs that are shown together."""

    def __init__(self, console: Console, runs: Sequence[SimulatedRun]) -> None:
        self._console, self._runs = console, runs
        self._across, self._width = _column_width(console.width, len(runs), _NARROWEST_TIMELINE)
        self._timeline = Timeline(runs, self._width)

    def _drawn(self, now: float) -> RenderableType:
        drawn = [_labelled(run, self._timeline.draw(index, now)) for index, run in enumerate(self._runs)]
        return _side_by_side(drawn, self._across, self._width)

    def _tables(self, decisions: Sequence[Sequence[Decision]], most: int) -> RenderableType:
        across, width = _column_width(self._console.width, len(self._runs), _NARROWEST_DECISIONS)
        pairs = zip(self._runs, decisions, strict=True)
        return _side_by_side(
            [_labelled(run, _decision_table(run, each, width, most)) for run, each in pairs], across, width
        )

    def timelines(self) -> RenderableType:
        return Group(self._drawn(inf), "", self._timeline.legend())

    def decisions(self, most: int = 12) -> RenderableType:
        return self._tables(self._timeline.decisions, most)

    def frame(self, now: float) -> RenderableType:
        """Draw the timelines as far as `now`, over each run's latest decision, cut to the terminal's height."""
        console, latest = self._console, [_latest(decisions, now) for decisions in self._timeline.decisions]
        above = Group(Text(f"▶ {when(self._runs[0], now)}", "bold"), self._drawn(now))
        lines = console.render_lines(Group(above, self._tables(latest, 1)))
        if len(lines) > console.height - 2:
            brief = [[each._replace(working=each.working[-1:]) for each in found] for found in latest]
            lines = console.render_lines(Group(above, self._tables(brief, 1)))
        return SegmentLines(lines[: console.height - 2], new_lines=True)

    def replay(self) -> None:
        """Animate the runs, and leave nothing behind. Where that cannot be seen, do nothing."""
        if not self._console.is_interactive:
            return
        began = time.monotonic()
        with Live(console=self._console, auto_refresh=False, transient=True) as live:
            while (share := (time.monotonic() - began) / _REPLAY_SECONDS) < 1:
                live.update(self.frame(share * self._timeline.length), refresh=True)
                time.sleep(1 / _FRAMES_A_SECOND)
