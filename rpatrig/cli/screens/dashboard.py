"""The status screen, drawn once or kept live."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from rpatrig.cli import output
from rpatrig.cli.screens.drawing import prose, relative, text, when
from rpatrig.engine.jobs.host_loads import HostLoad, names_hosts
from rpatrig.engine.reports.history import RETRIED, outcome
from rpatrig.engine.reports.status import MOST_COUNTED, Status, TriggerLine
from rpatrig.model import times
from rpatrig.model.definitions import LOCAL_HOST
from rpatrig.model.errors import RpatrigError
from rpatrig.model.jobs import Job
from rpatrig.model.states import ACTIVE_STATES, ITEM_STATES, UNFINISHED_STATES, HostStatus, Result, TriggerKind
from rpatrig.model.times import span

ROWS = 8
_PROBLEMS = 5
_MARKS: dict[str, str] = {
    Result.SUCCESSFUL: "✓",
    Result.FAULTED: "✗",
    Result.TIMED_OUT: "✗",
    Result.STOPPED: "■",
    RETRIED: "↻",
    **dict.fromkeys(ACTIVE_STATES, "▸"),
}
_SHORTEST_NAME = 8
_GAP = 2
_BAR = 16
_NO_TRIGGERS = "No triggers yet. See `rpatrig trigger add --help`."


class _Section(NamedTuple):
    title: str
    summary: Text
    heads: tuple[str, ...]
    rows: list[list[Text]]
    total: int
    numeric: range = range(0)


def _state(word: str) -> Text:
    return text(word, output.STYLES.get(word, ""))


def _tally(counts: dict[str, int]) -> Text:
    parts = (text(f"{count:,} {word}", output.STYLES.get(word, "")) for word, count in counts.items() if count)
    return Text(" · ").join(parts)


def _bar(parts: dict[str, int]) -> Text:
    """Draw shares of a whole, by style. The share without a style is what is still free, or still to do."""
    total, drawn, so_far = sum(parts.values()), Text(), 0
    for style, count in parts.items():
        so_far += count
        cells = round(_BAR * so_far / total) - len(drawn) if total else 0
        drawn.append(("━" if style else "┄") * cells, style or "dim")
    return drawn


def _load(busy: int, runtimes: int) -> Text:
    return Text.assemble(_bar({"cyan": busy, "": max(0, runtimes - busy)}), f" {busy:,} of {runtimes:,}")


def _next(line: TriggerLine, now: float) -> Text:
    trigger = line.trigger
    if trigger.disabled:
        return text("disabled", "red" if trigger.auto_disabled and not trigger.acknowledged else "yellow")
    if trigger.kind == TriggerKind.QUEUE:
        waits = trigger.backoff_until is not None and trigger.backoff_until > now
        return text("backing off", "yellow") if waits else text("on items", "dim")
    if trigger.kind != TriggerKind.TIME:
        return text("by hand" if trigger.manual else "in its chain", "dim")
    if line.next_fire_at is None:
        return text("never", "dim")
    return text("due", "yellow") if line.next_fire_at <= now else text(relative(line.next_fire_at, now))


def _triggers(status: Status) -> _Section:
    rows = []
    for line in status.triggers:
        words = map(outcome, line.recent)
        marks = (Text(_MARKS.get(word, "·"), output.STYLES.get(word, "dim")) for word in words)
        zone = f" ({line.trigger.timezone})" if line.trigger.timezone != status.timezone else ""
        name, schedule = text(line.trigger.name, "bold"), text(line.schedule + zone)
        rows.append([name, _next(line, status.now), Text().join(marks), schedule])
    enabled, disabled, automatically = counts = status.trigger_counts
    summary = _tally({"enabled": enabled, "disabled": disabled + automatically})
    return _Section("Triggers", summary, ("name", "next", "last jobs", "schedule"), rows, sum(counts))


def _steps(status: Status) -> _Section:
    zone, rows = times.zone(status.timezone), []
    for step, state, reason, *_ in status.steps:
        run = "by hand" if step.scheduled_for is None else when(step.scheduled_for, zone)[9:-3]
        rows.append([text(step.trigger, "bold"), _state(state), Text(run), text(prose(reason or "", status.timezone))])
    heads = ("name", "state", "run", "reason")
    return _Section("Steps", _tally(status.step_counts), heads, rows, sum(status.step_counts.values()))


def _queues(status: Status) -> _Section:
    def number(state: str, count: int) -> Text:
        shown = f"{MOST_COUNTED:,}+" if count > MOST_COUNTED else f"{count:,}"
        return text(shown, output.STYLES.get(state, "") if count else "dim")

    rows = []
    for name, counts in status.queues:
        new, in_progress, successful, failed, abandoned = counts.values()
        shares = {"green": successful, "red": failed + abandoned, "cyan": in_progress, "": new}
        bar = Text() if max(counts.values()) > MOST_COUNTED else _bar(shares)
        rows.append([text(name, "bold"), *(number(*each) for each in counts.items()), bar])
    return _Section("Queues", Text(), ("name", *ITEM_STATES, ""), rows, status.queue_count, range(1, 6))


def _timers(job: Job, now: float) -> Text:
    """Say when a running job will be stopped and killed, or what holds back one that has not started."""
    if job.awaits_approval:
        return Text("needs an approval", "yellow")
    if job.started_at is None and job.not_before and job.not_before > now:
        return Text(
            f"{f'retry {job.attempt - 1}' if job.retry_of else 'starts'} {relative(job.not_before, now)}", "dim"
        )
    if job.run_started_at is None:
        return Text()
    timers = {"stop": job.stop_after, "kill": job.kill_after}
    coming = {verb: job.run_started_at + after for verb, after in timers.items() if after}
    return Text(", ".join(f"{verb} {relative(at, now)}" for verb, at in coming.items() if at >= now + 1), "dim")


def _jobs(status: Status) -> _Section:
    named = names_hosts(status.hosts)

    def row(job: Job) -> list[Text]:
        since = job.started_at if job.state in ACTIVE_STATES else None
        age = span(max(0.0, status.now - (since or job.created_at))) + (" (overdue)" if job.overdue else "")
        return [
            text(job.id),
            text(job.trigger, "bold"),
            _state(job.state),
            text(age, ("red" if job.overdue else "")),
            *([text(job.host if since else "")] if named else []),
            _timers(job, status.now),
        ]

    total = sum(status.job_counts[state] for state in UNFINISHED_STATES)
    heads = ("id", "trigger", "state", "for", *(["host"] if named else []), "")
    return _Section("Jobs", _tally(status.job_outcomes), heads, list(map(row, status.jobs)), total, range(1))


def _hosts(status: Status) -> _Section:
    def row(each: HostLoad) -> list[Text]:
        host = each.host
        state = _state(each.status) + text((", paused" if host.paused else ""), "yellow")
        seen = "never" if host.seen_at is None else relative(host.seen_at, status.now)
        return [text(host.name, "bold"), text(host.machine), state, text(seen), _load(each.busy, each.runtimes)]

    hosts = [each for each in status.hosts if each.host.name != LOCAL_HOST or each.host.seen_at is not None]
    hosts = sorted(hosts, key=lambda each: each.status != HostStatus.UNRESPONSIVE) if names_hosts(hosts) else []
    heads = ("name", "machine", "status", "last pass", "runtimes in use")
    return _Section("Hosts", Text(), heads, list(map(row, hosts[:ROWS])), len(hosts))


def _alerts(status: Status) -> _Section:
    rows = [
        [text(relative(alert.at, status.now), "red"), text(alert.trigger or "", "bold"), text(alert.message)]
        for alert in status.alerts
    ]
    return _Section("Recent alerts", Text(), (), rows, len(rows))


def _heading(status: Status, most: int, *, hints: bool) -> Iterator[Text]:
    clock = f"{when(status.now, times.zone(status.timezone))} {status.timezone}"
    yield Text.assemble(("rpatrig", "bold"), "  ", clock, "  ", text(status.database, "dim"))
    connected = [each for each in status.hosts if each.status == HostStatus.CONNECTED]
    if connected and status.last_pass_at is not None:
        line = Text() if status.problems or status.notices else Text.assemble(("✓ All is well", "bold green"), "   ")
        load = _load(sum(each.busy for each in connected), sum(each.runtimes for each in connected))
        yield line + Text.assemble(f"Last pass {relative(status.last_pass_at, status.now)}   ", load, " runtimes")
    for problem in status.problems[:most]:
        yield text(f"✗ {problem.message}", "bold red")
        if hints:
            yield text(f"  {problem.hint}", "dim")
    if (more := len(status.problems) - most) > 0:
        yield Text(f"  and {more:,} more (see `rpatrig status --check`)", "red")
    room = max(1, most - len(status.problems))
    for notice in status.notices[:room]:
        yield text(f"! {notice.message}", "yellow")
        if hints:
            yield text(f"  {notice.hint}", "dim")
    if (more := len(status.notices) - room) > 0:
        yield Text(f"  and {more:,} more (see `notices` in `rpatrig status --json`)", "yellow")


def _table(section: _Section, rows: list[list[Text]], width: int) -> Table:
    """Lay out a section with a line to each row.

    To fit, a last column with no head goes, then the heads of numbers shrink, and then the widest text is cut.
    """
    lines = [[Text(head.upper(), "dim") for head in section.heads], *rows] if section.heads else rows
    widths = [max(cell.cell_len for cell in column) for column in zip(*lines, strict=True)]
    if section.heads[-1:] == ("",) and sum(widths) + _GAP * len(widths) > width:
        return _table(section._replace(heads=section.heads[:-1]), [row[:-1] for row in rows], width)
    short = tuple(head[:4] if index in section.numeric else head for index, head in enumerate(section.heads))
    for_text = width - _GAP * len(widths) - sum(widths[index] for index in section.numeric if index < len(widths))
    if for_text < _SHORTEST_NAME and short != section.heads:
        return _table(section._replace(heads=short), rows, width)
    cuttable = [index for index in range(len(widths)) if index not in section.numeric]
    for _ in range(sum(widths) + _GAP * len(widths) - width):
        widths[max(cuttable, key=widths.__getitem__)] -= 1
    table = Table.grid()
    for index, cells in enumerate(widths):
        table.add_column(width=_GAP)
        table.add_column(width=max(1, cells), no_wrap=True, justify="right" if index in section.numeric else "left")
    for line in lines:
        table.add_row(*(part for cell in line for part in ("", cell)))
    return table


def _share_out(sections: list[_Section], room: int) -> list[int]:
    """Return how many rows each section gets. The longest gives one up until all fit."""
    counts = [len(section.rows) for section in sections]

    def needed() -> int:
        return sum(1 + count + bool(count and each.heads) for each, count in zip(sections, counts, strict=True))

    while needed() > room and any(counts):
        counts[max(reversed(range(len(counts))), key=counts.__getitem__)] -= 1
    return counts


def draw(status: Status, width: int, height: int | None = None) -> RenderableType:
    """Draw the whole screen. With a height it is made to fit, so a live one never scrolls."""
    sections = [make(status) for make in (_hosts, _triggers, _steps, _queues, _jobs, _alerts)]
    sections = [section for section in sections if section.rows or section.summary]
    roomy = height is None or height >= 30
    most = min(_PROBLEMS, max(1, (height + 1) // 8)) if height else _PROBLEMS
    heading = list(_heading(status, most, hints=roomy or len(status.problems) + len(status.notices) < most))
    for line in heading if height else heading[:1]:
        line.truncate(width, overflow="ellipsis")
    parts: list[RenderableType] = [*heading]
    footer = [] if sum(status.trigger_counts) else [Text(), Text(_NO_TRIGGERS, "dim", no_wrap=True)]
    room = 1000 if height is None else height - len(heading) - len(footer) - roomy * len(sections)
    for section, count in zip(sections, _share_out(sections, room), strict=True):
        more = Text((f"({count} of {section.total:,} shown)" if count < section.total else ""), "dim")
        title = Text("  ").join(part for part in (Text(section.title, "bold blue"), section.summary, more) if part)
        parts += [Text()] * roomy + [Rule(title, align="left", style="dim")]
        if count:
            parts.append(_table(section, section.rows[:count], width))
    return Group(*parts, *footer)


def watch(console: Console, look: Callable[[], Status]) -> None:
    """Redraw each second until Ctrl-C. A database that goes away is shown as such, and waited for."""
    drawing = draw(look(), console.width, console.height)
    with suppress(KeyboardInterrupt), Live(drawing, console=console, screen=True, auto_refresh=False) as live:
        while True:
            live.update(drawing, refresh=True)
            time.sleep(1 - time.time() % 1)
            try:
                drawing = draw(look(), console.width, console.height)
            except RpatrigError as error:
                drawing = Group(text(f"✗ {error.message}", "bold red"), text("  Trying again each second.", "dim"))
