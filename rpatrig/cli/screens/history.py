"""The screen of `history`: a row for each trigger, and the period as a timeline."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from rich.console import Group
from rich.text import Text

from rpatrig.cli import output
from rpatrig.cli.screens import drawing
from rpatrig.cli.screens.drawing import text
from rpatrig.cli.screens.time_axis import ALERT, EIGHTHS, HELD_BACK, Axis, Mark
from rpatrig.engine.reports import history
from rpatrig.engine.reports.history import History, Row
from rpatrig.engine.transaction import Txn
from rpatrig.model.events import EventKind
from rpatrig.model.findings import Problem
from rpatrig.model.jobs import Job
from rpatrig.model.states import JobState, Result, StepState
from rpatrig.model.times import span
from rpatrig.model.wording import counted, quoted

# Where several fall into one cell, the last of these is drawn. Each has its own shape, for terminals without colour.
_MARKS: dict[str, Mark] = {
    JobState.PENDING: Mark("·", "dim", "waiting"),
    history.RETRIED: Mark("↻", "yellow", "retried"),
    Result.SUCCESSFUL: Mark("━", "green", "successful"),
    JobState.RUNNING: Mark("▸", "cyan", "running"),
    Result.STOPPED: Mark("═", "yellow", "stopped"),
    EventKind.SKIPPED: HELD_BACK._replace(meaning="skipped"),
    EventKind.BLOCKED: Mark("!", "yellow", "blocked"),
    history.ALERT: ALERT,
    EventKind.MISSED: Mark("ø", "red", "missed"),
    Result.TIMED_OUT: Mark("▒", "red", "timed-out"),
    Result.FAULTED: Mark("█", "red", "faulted"),
}
_PAGE = 200  # triggers in one table and timeline, and all that a pipe gets unless it asks for more
_PIPED_WIDTH = 120
_FEWEST_LANES = 4
_MOST_TOLD = 2  # of the problems that are in no row, and of the notices
_GAP = "  "


def _cut(line: Text, width: int | None) -> Text:
    if width:
        line.truncate(width, overflow="ellipsis")
    return line


def _columns(heads: Sequence[str], rows: list[list[Text]], right: Sequence[int]) -> Iterator[Text]:
    """Lay out a table with a line to each row. The last column is left as long as it is, or out if it is empty."""
    titles = [Text(head.upper(), "dim") for head in heads]
    lines = [titles if any(row[-1] for row in rows) else [*titles[:-1], Text()], *rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*lines, strict=True)]
    for line in lines:
        for index, cell in enumerate(line[:-1]):
            cell.align("right" if index in right else "left", widths[index])
        joined = Text(_GAP).join(line)
        joined.rstrip()
        yield joined


def _duration(seconds: float | None, style: str = "") -> Text:
    return Text("" if seconds is None else span(seconds), style)


def _sparkline(row: Row, most: int) -> Text:
    """Draw the latest good runs, oldest first, with a cross for a failure since."""
    durations = row.trigger.good_durations[: most - row.failed][::-1]
    # The usual run is at most half as high, so that steady ones look calm.
    top = max([*durations, 2 * (row.usual_duration or 0)]) or 1
    bars = "".join(EIGHTHS[max(1, round(8 * each / top))] for each in durations)
    return Text.assemble((bars, "blue"), ("✗" * row.failed, "red"))


def _in_brief(problem: Problem, row: Row) -> str:
    """Return a problem's message without what its row already says."""
    trigger, words = row.trigger, problem.message
    for opening in (f"Trigger {quoted(trigger.name)}", ": ", " was ", f"Queue {quoted(trigger.queue)} is "):
        words = words.removeprefix(opening)
    if problem.kind == EventKind.LATE:
        return f"late: {words.partition(': ')[2]}"
    if problem.kind == EventKind.BLOCKED:
        return f"blocked: {words.partition(': ')[2]}"
    words = re.sub(r'^Job \d+ (of ".*?" |has been )', "", words)
    return words.removeprefix(f"{trigger.last_result}: ".replace("-", " "))


def _remark(row: Row) -> Text:
    if row.held and row.held.state == StepState.BLOCKED:
        return text(f"blocked: {row.held.reason}", "yellow")
    if row.held:
        return text(row.held.reason, "yellow" if row.held.held_by else "dim")
    return Text("disabled" * bool(row.trigger.disabled), "yellow")


def _cells_of(row: Row, name: Text, now: float, runs: int) -> list[Text]:
    trigger = row.trigger
    result = text(trigger.last_result or "none yet", output.STYLES.get(trigger.last_result or "", "dim"))
    ago = "" if trigger.last_ended_at is None else span(max(0, int(now - trigger.last_ended_at)))
    trouble = text("; ".join(_in_brief(each, row) for each in row.troubles), "red")
    return [
        name.copy(),
        result,
        Text(re.sub(r"(?<=[a-z]).*", "", ago), "dim"),
        _duration(trigger.last_duration),
        _duration(row.usual_duration, "dim"),
        _sparkline(row, runs),
        trouble or _remark(row),
    ]


def _marks(lane: list[set[str]]) -> list[Mark | None]:
    marks = [next((_MARKS[what] for what in reversed(_MARKS) if what in cell), None) for cell in lane]
    for cell, held in enumerate(lane[:-1]):
        if history.ALERT in held and marks[cell] != ALERT and not marks[cell + 1]:
            marks[cell + 1] = ALERT  # The failure that raised it has taken its cell.
    return marks


def _legend(used: set[Mark | None], width: int) -> Iterator[Text]:
    line = Text()
    for entry in (mark.explained for mark in _MARKS.values() if mark in used):
        if line and line.cell_len + len(_GAP) + entry.cell_len > width:
            yield line
            line = Text()
        line = Text(_GAP).join([line, entry]) if line else entry
    yield line or Text("Nothing happened in this period.", "dim")


def _page(found: History, rows: list[Row], lanes: int, width: int | None) -> Iterator[Text]:
    tx, room = found.tx, width or _PIPED_WIDTH
    names = [_cut(text(row.trigger.name, "bold"), width and max(8, width // 4)) for row in rows]
    runs = 6 if room < 100 else 12 if room < 140 else 20
    cells = [_cells_of(row, name, tx.now, runs) for row, name in zip(rows, names, strict=True)]
    yield from _columns(("trigger", "last", "ago", "took", "usual", "trend", "trouble"), cells, (2, 3, 4))
    margin = max(name.cell_len for name in names[:lanes])
    axis = Axis(tx.now - found.since, max(10 if width else 72, room - margin - 2), margin)
    used: set[Mark | None] = set()
    yield Text()
    for row, name in zip(rows[:lanes], names, strict=False):
        used.update(marks := _marks(found.lane(row.trigger, axis.cells)))
        yield axis.lane(name, Text.assemble(*(mark[:2] if mark else " " for mark in marks)))
    yield from axis.by_the_clock(found.since, tx.zone)
    yield from _legend(used, room)


def _moment(at: float, tx: Txn) -> str:
    return f"{datetime.fromtimestamp(at, tx.zone):%a %Y-%m-%d %H:%M}"


def _heading(found: History) -> Iterator[Text]:
    tx = found.tx
    verdict = Text("✓ No trigger in trouble" if len(found.names) > 1 else "✓ No trouble", "bold green")
    if found.troubles:
        verdict = Text(f"✗ {len(found.troubles):,} of {counted(len(found.names), 'trigger')} in trouble", "bold red")
    elif found.other_problems:
        verdict = Text(f"✗ {counted(len(found.other_problems), 'problem')}", "bold red")
    elif found.notices:
        verdict = Text(f"! {counted(len(found.notices), 'thing')} to look at", "bold yellow")
    elif found.has_failure():  # It was acknowledged, or raises no alert.
        verdict = Text("No open trouble, but a last job failed", "bold yellow")
    yield Text.assemble(verdict, "   ", (f"since {_moment(found.since, tx)} {tx.settings.timezone}", "dim"))
    for listed, mark, style in ((found.other_problems, "✗", "bold red"), (found.notices, "!", "yellow")):
        yield from (text(f"{mark} {each.message}", style) for each in listed[:_MOST_TOLD])
        if more := listed[_MOST_TOLD:]:
            kinds = ", ".join(dict.fromkeys(each.kind for each in more))
            yield Text(f"  and {len(more):,} more (see `rpatrig status`): {kinds}", style)


def _jobs(tx: Txn, latest: list[Job]) -> Iterator[Text]:
    rows = [
        [
            text(job.id),
            text(history.outcome(job), output.STYLES.get(history.outcome(job), "")),
            Text(_moment(job.created_at if job.started_at is None else job.started_at, tx)),
            _duration(job.duration(tx.now)),
            text("waits for an approval" if job.awaits_approval else job.reason or ""),
        ]
        for job in latest
    ]
    yield Text()
    yield from _columns(("job", "result", "when", "took", "reason"), rows, (0, 3))


def _fitting(total: int, room: int) -> tuple[int, int]:
    """Return how many rows and lanes fit into these lines. Lanes give way first."""
    if 2 * total <= room:
        return total, total
    room -= 1  # for the line that says so
    rows = min(total, _PAGE, max(1, room // 2, room - _FEWEST_LANES))
    return rows, max(1, min(rows, room - rows))


def draw(found: History, limit: int | None, latest: list[Job], size: tuple[int, int] | None) -> Iterator[Text]:
    """Yield the screen's lines. With a terminal's size and no limit, they are made to fit it."""
    heading, total, width = list(_heading(found)), len(found.names), size[0] if size else None
    shown = lanes = min(total, _PAGE if limit is None else limit)
    if size and limit is None:
        # Around the rows and lanes are the heads, a gap, the axis, the legend and the next prompt.
        shown, lanes = _fitting(total, size[1] - len(heading) - 6 - (size[0] < 100))

    def lines() -> Iterator[Text]:
        yield from heading
        rows = found.rows(shown)
        while page := list(islice(rows, _PAGE)):
            yield from _page(found, page, lanes, width)
        if lanes < total:
            drawn = f", {lanes:,} on the timeline" if lanes < shown else ""
            yield Text(f"{shown:,} of {total:,} triggers shown{drawn}. For all: --limit {total}", "dim")
        if latest:
            yield from _jobs(found.tx, latest)

    return (_cut(line, width) for line in lines())


def show(found: History, limit: int | None, latest: list[Job]) -> None:
    """Print the screen, a page of lines at a time."""
    console = output.console()
    lines = draw(found, limit, latest, console.size if console.is_terminal else None)
    while some := list(islice(lines, _PAGE)):
        drawing.show(Group(*some))
