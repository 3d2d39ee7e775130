"""`trigger graph`, for people."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain as joined

from rich.console import Console, Group
from rich.text import Text

from rpatrig.cli import output
from rpatrig.cli.screens import drawing, rails
from rpatrig.cli.screens.drawing import prose, text, when
from rpatrig.engine.reports.chains import graph, members
from rpatrig.engine.reports.chains.graph import Chain, Node
from rpatrig.engine.reports.chains.step_views import APPROVAL, StepView
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.states import ACTIVE_STATES, Condition, StepState, TriggerKind
from rpatrig.model.wording import listed

_MARKS: dict[str, str] = {
    **dict.fromkeys(ACTIVE_STATES, "▸"),
    StepState.SUCCESSFUL: "✓",
    StepState.WAIVED: "✓",
    StepState.FAILED: "✗",
    StepState.MISSED: "ø",
    StepState.STOPPED: "■",
    StepState.BLOCKED: "!",
    StepState.NOT_NEEDED: "○",
    APPROVAL: "?",
}
_MOST_SPACED = 8  # steps that still fit on 24 lines with a gap after each
_NARROWEST_WORDS = 20


def _word(view: StepView) -> str:
    return APPROVAL if view.held_by == APPROVAL else view.state


def _style(view: StepView | None) -> str:
    return output.STYLES.get(view.state, "") if view else ""


def _state(view: StepView | None) -> Text:
    if view is None:
        return Text()
    return Text(f"{_MARKS.get(_word(view), '·')} {_word(view).replace('-', ' ')}", _style(view) or "dim")


def _heading(chain: Chain, width: int | None) -> Iterator[Text]:
    root, head, zone = chain.root, chain.head, times.zone(chain.root.timezone)
    schedule = next(node.schedule for node in chain.nodes if node.trigger.name == root.name)
    yield Text.assemble(text(root.name, "bold"), "  ", text(f"{prose(schedule, root.timezone)} ({root.timezone})"))
    if head:
        at = head.scheduled_for
        run = f"Run begun by hand {when(head.created_at, zone)}" if at is None else f"Run for {when(at, zone)}"
        counts = Counter(_word(node.view) for node in chain.nodes if node.view and not node.is_outside)
        tally = " · ".join(f"{count:,} {word.replace('-', ' ')}" for word, count in counts.items())
        line = Text.assemble(run, "   ", (tally, "dim"))
        yield from (Text(run), Text(tally, "dim")) if width and line.cell_len > width else (line,)
    if chain.without_run is not None:
        yield Text(f"No run for {when(chain.without_run, zone).removesuffix(' 00:00:00')}", "yellow")
    elif not head:
        yield Text("No run yet", "dim")


def _remarks(tx: Txn, chain: Chain, node: Node, row: rails.Row, *, is_spaced: bool) -> Iterator[Text]:
    """Yield why a trigger is in its state, and then what the lines cannot say of it."""
    trigger, view, zone_name = node.trigger, node.view, chain.root.timezone
    if reason := graph.reason(tx, chain, node):
        yield text(prose(reason, zone_name), "" if view else "dim")
    elif view and view.jobs:
        took = times.span(max(job.duration(tx.now) or 0 for job in view.jobs))
        retry = max(job.attempt for job in view.jobs) - 1
        ids = listed((job.id for job in view.jobs), 3)
        yield text(f"job{'s' * (len(view.jobs) > 1)} {ids}{f', retry {retry}' * bool(retry)}, took {took}", "dim")
    if node.is_outside and view and view.step.scheduled_for is not None:
        yield text(f"for {when(view.step.scheduled_for, times.zone(zone_name))}", "dim")
    is_drawn = all(condition == Condition.SUCCESS and name in row.joined for condition, name in trigger.conditions)
    is_drawn &= is_spaced or len(row.joined) < 2  # With no gap above it, a join can look like a branch.
    if node.is_outside:
        lead = "own schedule: " if trigger.kind == TriggerKind.TIME else ""
        zone = f" ({trigger.timezone})" if lead and trigger.timezone != zone_name else ""
        yield text(lead + prose(node.schedule, trigger.timezone) + zone, "dim")
    elif not is_drawn and trigger.name != chain.root.name:
        yield text(node.schedule, "dim")
    if trigger.approval and not (view and view.jobs):
        yield Text("needs an approval", "dim")


def draw(tx: Txn, chain: Chain, console: Console, width: int | None) -> Iterator[Text]:
    """Yield a chain's lines. With a width, names are cut and remarks are wrapped to fit it."""
    yield from _heading(chain, width)
    yield Text()
    rows = list(rails.rows({node.trigger.name: members.upstreams(node.trigger) for node in chain.nodes}))
    names = [text(node.trigger.name, "" if node.is_outside else "bold") for node in chain.nodes]
    states = [_state(node.view) for node in chain.nodes]
    for_rails, for_state = max(len(row.beside) for row in rows) + 2, max(state.cell_len for state in states)
    for_name = max(name.cell_len for name in names)
    for_name = min(for_name, max(8, width - for_rails - for_state - 4 - 30)) if width else for_name
    margin = for_rails + for_name + 2 + (for_state and for_state + 2)
    is_spaced = len(rows) <= _MOST_SPACED
    for node, row, name, state in zip(chain.nodes, rows, names, states, strict=True):
        remarks = list(_remarks(tx, chain, node, row, is_spaced=is_spaced))
        if width:
            remarks = [line for each in remarks for line in each.wrap(console, max(_NARROWEST_WORDS, width - margin))]
        left, _, right = row.beside.ljust(for_rails).partition(rails.KNOT)
        name.truncate(for_name, overflow="ellipsis", pad=True)
        line = Text.assemble((left, "dim"), (rails.KNOT, _style(node.view)), (right, "dim"), name, "  ", state)
        below = Text.assemble((row.below, "dim"))
        remarks += [Text()] * (1 + (is_spaced and node is not chain.nodes[-1]) - len(remarks))
        for lead, remark in zip(joined([line], [below] * len(remarks)), remarks, strict=False):
            whole = Text.assemble(lead, " " * (margin - lead.cell_len), remark)
            whole.rstrip()
            yield whole


def show(tx: Txn, chains: list[Chain]) -> None:
    """Print each chain, and under it the commands that would move it on."""
    console = output.console()
    for chain in chains:
        lines = draw(tx, chain, console, console.width if console.is_terminal else None)
        drawing.show(Group(*[Text()] * (chain is not chains[0]), *lines, *[Text()] * bool(chain.hints)))
        for hint in chain.hints:
            drawing.show_hint(hint)
