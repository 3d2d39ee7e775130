"""A simulated run as a picture: its backlog, a lane for each runtime, and its decisions, over one time axis."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import ceil, inf
from typing import NamedTuple

from rich.cells import cell_len
from rich.columns import Columns
from rich.text import Text

from rpatrig.cli.output import safe
from rpatrig.cli.screens.time_axis import ALERT, EIGHTHS, HELD_BACK, Axis, Mark
from rpatrig.model import times
from rpatrig.model.events import EventKind, Level
from rpatrig.simulation.narration import span
from rpatrig.simulation.simulated_run import CREATING, Decision, JobSpan, Series, SimulatedRun

_COLOURS = ("cyan", "magenta", "green")
_MOST_LANES = 8


class _Chart(NamedTuple):
    name: str
    rows: int
    style: str
    measure: Callable[[Series, float, float], float]  # of the stretch of time in one column


# What waits is drawn at its peak, so that no burst falls between two columns. What runs shows how busy it was.
_BACKLOG = _Chart("backlog", 5, "blue", Series.peak_between)
_PENDING = _Chart("pending", 3, "yellow", Series.peak_between)
_RUNNING = _Chart("running", 3, "cyan", Series.mean_between)


# Where several fall into one cell, the last of these is drawn. Each has its own shape, for terminals without colour.
_NO_JOB, _CREATED = Mark("·", "dim", "no job called for"), Mark("▲", "green", "jobs created")
_RETRIED, _BY_HAND = Mark("↻", "yellow", "retried"), Mark("◆", "blue", "by hand")
_ASKED = Mark("?", "bold yellow", "to approve")
MARKS = (_NO_JOB, HELD_BACK, _CREATED, _RETRIED, _BY_HAND, _ASKED, ALERT)
_OWN_MARKS = {EventKind.JOB_RETRIED: _RETRIED, EventKind.AUDIT: _BY_HAND, EventKind.APPROVAL_NEEDED: _ASKED}
_CALLING_FOR_NONE = (EventKind.EMPTY, EventKind.TOO_FEW, EventKind.COVERED, EventKind.NOT_NEEDED)
_WAITING = Mark("┄", "yellow", "waiting")


def mark_of(decision: Decision) -> Mark:
    if decision.kind in _OWN_MARKS:
        return _OWN_MARKS[decision.kind]
    if decision.level == Level.ERROR:
        return ALERT
    if decision.kind in CREATING:
        return _CREATED
    return _NO_JOB if decision.kind in _CALLING_FOR_NONE else HELD_BACK


class Timeline:
    """Draws each of some runs to the same scales, so that they can be compared by eye."""

    def __init__(self, runs: Sequence[SimulatedRun], width: int) -> None:
        self._runs = runs
        self.length = max(run.length for run in runs) or 1.0
        self.decisions = [run.decisions() for run in runs]
        self._pending, self._running = [run.pending() for run in runs], [run.running() for run in runs]
        self._queued, self._chained = runs[0].scenario.has_queue, runs[0].scenario.has_chain
        self._names = list(runs[0].triggers) if not self._queued else ["trigger"]
        self._lanes = max(series.peak for series in self._running)
        top = max(series.peak for series in (*self._pending, *self._running, *(run.backlog for run in runs)))
        margin = max(len("runtime 8"), len(f"{top:,}"), *(cell_len(safe(name)) for name in self._names))
        self._axis = Axis(self.length, max(10, width - margin - 2), margin)
        self._cells, self._cell = self._axis.cells, self._axis.cell
        room_for_jobs = self._lanes * self._cells / 2
        self._in_lanes = self._lanes <= _MOST_LANES and all(len(run.job_starts) <= room_for_jobs for run in runs)

    def draw(self, index: int, now: float = inf) -> Text:
        """Draw one of the runs, as far as it has got by `now`."""
        run = self._runs[index]
        rows: list[tuple[str, Text]] = []
        if self._queued:
            rows += self._chart(_BACKLOG, [each.backlog for each in self._runs], index)
        if not self._chained:
            rows += self._chart(_PENDING, self._pending, index)
            rows += self._lane_rows(run) if self._in_lanes else self._chart(_RUNNING, self._running, index)
        rows += zip(self._names, self._trigger_rows(run, self.decisions[index]), strict=True)
        shown = self._cells if now >= self.length else self._cell(now) + 1
        lines = [self._axis.lane(Text(safe(label)), row[:shown]) for label, row in rows]
        zone = times.zone(run.scenario.zone)
        lines += self._axis.from_zero(span) if self._queued else self._axis.by_the_clock(run.origin, zone)
        return Text("\n", no_wrap=True, overflow="crop").join(lines)

    def legend(self) -> Columns:
        used = {mark_of(decision) for decisions in self.decisions for decision in decisions}
        entries = [mark.explained for mark in MARKS if mark in used]
        if (self._in_lanes or self._chained) and self._lanes:
            entries.append(Text.assemble(("n", "cyan reverse"), ("━━", "cyan"), (" job n", "dim")))
            if any(run.scenario.startup for run in self._runs):
                entries.append(Text.assemble(("╌╌", "cyan"), (" starting up", "dim")))
        if self._chained:
            entries.append(_WAITING.explained)
        return Columns(entries, padding=(0, 3))

    def _chart(self, chart: _Chart, series: list[Series], index: int) -> list[tuple[str, Text]]:
        name, most_rows, style, measure = chart
        if not (top := max(each.peak for each in series)):
            return []
        rows, step = min(most_rows, max(2, top)), self._axis.cell_time
        levels = [measure(series[index], cell * step, (cell + 1) * step) for cell in range(self._cells)]
        heights = [ceil(round(level * rows * 8 / top, 6)) for level in levels]
        labels = {rows - 1: f"{top:,}", (rows - 1) // 2: name}
        return [
            (labels.get(row, ""), Text("".join(EIGHTHS[min(8, max(0, h - row * 8))] for h in heights), style))
            for row in reversed(range(rows))
        ]

    def _lane_rows(self, run: SimulatedRun) -> Iterator[tuple[str, Text]]:
        lanes: defaultdict[int | None, list[JobSpan]] = defaultdict(list)
        for job in run.jobs:
            lanes[job.runtime].append(job)
        for runtime in range(self._lanes):
            cells = [(" ", "")] * self._cells
            for job in lanes[runtime]:
                first, bar = self._bar(run, job)
                cells[first : first + len(bar)] = bar
            yield f"runtime {runtime + 1}", Text.assemble(*cells)

    def _bar(self, run: SimulatedRun, job: JobSpan) -> tuple[int, list[tuple[str, str]]]:
        """Return where a job's bar begins, and its cells. It opens with the job's id if there is room."""
        assert job.started is not None
        first, ready = self._cell(job.started), self._cell(job.started + run.scenario.startup)
        end = self._cells if job.ended is None or job.ended >= self.length else self._cell(job.ended)
        colour = _COLOURS[list(run.triggers).index(job.trigger) % len(_COLOURS)]
        bar = [("╌" if cell < ready else "━", colour) for cell in range(first, max(first + 1, end))]
        digits = [(digit, f"{colour} reverse") for digit in str(job.id)]
        head = digits if len(digits) <= len(bar) else [("■", colour)]
        bar[: len(head)] = head
        return first, bar

    def _trigger_rows(self, run: SimulatedRun, decisions: list[Decision]) -> Iterator[Text]:
        """Draw each trigger's decisions. In a chain its jobs go on the same row, so that their order shows."""
        for name in run.triggers:
            cells = [(" ", "")] * self._cells
            for decision in sorted(decisions, key=lambda each: MARKS.index(mark_of(each))):
                if decision.trigger == name:
                    # Only the first and the last of repeated decisions are timed; the rest are spread between.
                    count = min(decision.times, self._cells)
                    for repeat in range(count):
                        moment = decision.first + (decision.last - decision.first) * repeat / max(1, count - 1)
                        cells[self._cell(moment)] = mark_of(decision)[:2]
            for job in run.jobs:
                if self._chained and job.trigger == name:
                    self._add_job(cells, run, job)
            yield Text.assemble(*cells)

    def _add_job(self, cells: list[tuple[str, str]], run: SimulatedRun, job: JobSpan) -> None:
        """Draw a job's wait and its bar in the cells that no mark has taken."""
        created = self._cell(job.created)
        first, bar = (self._cells, []) if job.started is None else self._bar(run, job)
        free = [cell for cell in range(created, first + len(bar)) if cells[cell][0] == " "]
        # A mark in the bar's first cell moves the job's id along.
        drawn = [_WAITING[:2]] * sum(cell < first for cell in free) + bar
        for cell, part in zip(free, drawn, strict=False):
            cells[cell] = part
