"""`trigger why`, for people."""

from collections.abc import Iterable, Iterator
from itertools import islice

from rich.console import Group
from rich.table import Table
from rich.text import Text

from rpatrig.cli import output
from rpatrig.cli.screens import drawing
from rpatrig.cli.screens.drawing import prose, relative, text, when
from rpatrig.engine.reports.history import outcome
from rpatrig.engine.reports.why.explanation import Explanation
from rpatrig.model import times
from rpatrig.model.findings import Finding
from rpatrig.model.jobs import Job
from rpatrig.model.states import JobState
from rpatrig.model.times import span

_LOOKS = {
    **dict.fromkeys(("fired", "scaled", "covered", "waived"), ("✓", "green")),
    **dict.fromkeys(("will-fire", "due", "running", "next-pass"), ("▸", "cyan")),
    **dict.fromkeys(("missed", "no-passes", "no-host", "blocked", "late"), ("✗", "red")),
    **dict.fromkeys(("holiday", "window", "empty", "not-due", "not-scheduled", "not-added"), ("○", "blue")),
    **dict.fromkeys(("moved", "merged"), ("→", "blue")),
    **dict.fromkeys(("waiting", "will-wait", "lock", "jitter"), ("·", "cyan")),
    **dict.fromkeys(("not-needed", "blackout", "no-run"), ("○", "blue")),
    "retry-delay": ("↻", "yellow"),
    "approval": ("?", "yellow"),
    "unknown": ("?", "magenta"),
}
_HELD_BACK = ("!", "yellow")
_PAGE = 200
_WIDEST_NAME = 24


def _label(kind: str) -> Text:
    mark, colour = _LOOKS.get(kind, _HELD_BACK)
    return text(f"{mark} {kind.replace('-', ' ')}", f"bold {colour}")


def _job(job: Job, now: float) -> Text:
    story = [f"retry {job.attempt - 1}"] if job.attempt > 1 else []
    if job.started_at is not None and job.started_at - job.created_at >= times.MINUTE:
        story.append(f"waited {span(job.started_at - job.created_at)}")
    if job.started_at is not None and job.ended_at is not None:
        story.append(f"ran {span(job.duration(now) or 0)}")
    elif job.state == JobState.SUSPENDED and not job.awaits_approval:
        story.append("until it is resumed" if job.resume_at is None else f"resumes {relative(job.resume_at, now)}")
    elif job.ended_at is None:
        since = ("created", job.created_at) if job.started_at is None else ("started", job.started_at)
        story.append(f"{since[0]} {relative(since[1], now)}")
    state = text(word := outcome(job), output.STYLES.get(word, ""))
    return Text.assemble(f"job {job.id} ", state, text("".join(f", {part}" for part in [*story, job.reason] if part)))


def _lines(finding: Finding, zone_name: str, now: float, *, brief: bool) -> Iterator[Text]:
    if finding.at is not None:
        yield Text.assemble(
            (when(finding.at, times.zone(zone_name)), "bold"), (f"  {relative(finding.at, now)}", "dim")
        )
    yield text(prose(finding.message, zone_name))
    if not brief:
        yield from (text(f"  {prose(step, zone_name)}", "cyan") for step in finding.working)
    yield from (Text("  ") + _job(job, now) for job in finding.jobs.first)
    if more := finding.jobs.total - len(finding.jobs.first):
        yield text(f"  and {more:,} more", "dim")


def _grid(*widths: int) -> Table:
    grid = Table.grid()
    for width in widths:
        grid.add_column(width=width, overflow="fold")
    grid.add_column(overflow="fold")
    return grid


def show_one(answer: Explanation, now: float) -> None:
    """Print the whole answer for one trigger."""
    zone_name = answer.trigger.timezone
    # Unfinished jobs are listed once, with what they wait for.
    listed = {job.id for each in answer.waits for job in each.jobs.first}
    sections = {
        "": [answer.verdict, *([answer.late] if answer.late else []), *answer.standstill],
        "Its jobs now": answer.waits,
        "Earlier": [answer.earlier] if answer.earlier else [],
        "Next": answer.later,
    }
    name, schedule = text(answer.trigger.name, "bold"), text(f"{prose(answer.schedule, zone_name)} ({zone_name})")
    drawing.show(Text.assemble(name, "  ", schedule))
    if answer.at not in (now, answer.verdict.at):
        drawing.show(text(f"Asked about {when(answer.at, times.zone(zone_name))}, {relative(answer.at, now)}", "dim"))
    for title, findings in sections.items():
        if not findings:
            continue
        grid = _grid(17)
        for finding in findings:
            if finding not in answer.waits and all(job.id in listed for job in finding.jobs.first):
                finding = finding.without_jobs()
            grid.add_row(_label(finding.kind), Group(*_lines(finding, zone_name, now, brief=title == "Earlier")))
        drawing.show(Group(Text(), *([Text(title, "bold")] if title else []), grid))
        for hint in dict.fromkeys(finding.hint for finding in findings if finding.hint):
            drawing.show_hint(f"  {hint}")


def _summary(answer: Explanation) -> Text:
    verdict, zone_name = answer.verdict, answer.trigger.timezone
    about = "" if verdict.at is None else f"{when(verdict.at, times.zone(zone_name))}  "
    parts = [Text.assemble((about, "dim"), text(prose(verdict.message, zone_name)))]
    if faulted := [job for job in verdict.jobs.first if job.result and job.result.is_fault and not job.superseded]:
        parts.append(
            text(f"job {faulted[0].id} {str(faulted[0].result).replace('-', ' ')}: {faulted[0].reason}", "red")
        )
    parts += [Text("late", "red")] if answer.late else []
    parts += [text(each.message, _LOOKS.get(each.kind, _HELD_BACK)[1]) for each in answer.waits]
    return Text(" · ").join(parts)


def show_all(answers: Iterable[Explanation]) -> None:
    """Print a row for each trigger, a page at a time."""
    answers, width, standstill = iter(answers), 0, []
    on_terminal = output.console().is_terminal
    while page := list(islice(answers, _PAGE)):
        names = [text(answer.trigger.name, "bold") for answer in page]
        width = max(width, *(name.cell_len for name in names))
        grid = _grid(min(width, _WIDEST_NAME) if on_terminal else width, 19)
        for name, answer in zip(names, page, strict=True):
            grid.add_row(name, Text("  ") + _label(answer.verdict.kind), _summary(answer))
        drawing.show(grid)
        standstill = page[-1].standstill
    if not width:
        output.say("No triggers. See `rpatrig trigger add --help`.")
    for finding in standstill:
        output.say(f"{finding.message}. {finding.hint}".rstrip())
