"""Chains as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from rpatrig.cli import output
from rpatrig.engine.reports.chains.graph import Chain, Node
from rpatrig.engine.reports.chains.step_views import APPROVAL
from rpatrig.model.states import Condition, TriggerKind

_ARROWS = {Condition.SUCCESS: "-->", Condition.FAILURE: "-. fails .->", Condition.QUEUE: "-->"}
_FILLS = {"green": "#d3f2d9", "red": "#fbd5d5", "yellow": "#fdf0c4", "cyan": "#d2eefa"}


def _label(*lines: str) -> str:
    """Quote lines of text. All that Mermaid, HTML or Markdown could act on is written by its number."""
    escaped = (re.sub(r"[^\w ,.-]|(?<![^\W_])_", lambda c: f"#{ord(c[0])};", output.safe(line)) for line in lines)
    return '"' + "<br>".join(filter(None, escaped)) + '"'


def _box(node: Node) -> str:
    state = node.view.state if node.view else ""
    words = "waits for an approval" if node.view and node.view.held_by == APPROVAL else state
    label, colour = _label(node.trigger.name, words), output.STYLES.get(state, "")
    box = f"[{label}]" if node.trigger.kind == TriggerKind.STEP else f"([{label}])"
    return box + (f":::{colour}" if colour in _FILLS else "")


def flowchart(chains: list[Chain]) -> Iterator[str]:
    """Yield the lines of one flowchart. A trigger that is in several chains has its state in its own."""
    every = [node for chain in chains for node in chain.nodes]
    nodes = {node.trigger.name: node for node in every}
    nodes |= {node.trigger.name: node for node in every if not node.is_outside}
    ids, queues = {name: f"t{number}" for number, name in enumerate(nodes)}, dict[str, str]()
    yield "flowchart TD"
    yield from (f"    {ids[name]}{_box(node)}" for name, node in nodes.items())
    for name, node in nodes.items():
        for condition, upstream in node.trigger.conditions:
            if condition == Condition.QUEUE and upstream not in queues:
                queues[upstream] = f"q{len(queues)}"
                yield f"    {queues[upstream]}[({_label(f'queue {upstream}')})]"
            if source := (queues if condition == Condition.QUEUE else ids).get(upstream):
                yield f"    {source} {_ARROWS[condition]} {ids[name]}"
    yield from (f"    classDef {colour} fill:{fill},color:#000" for colour, fill in _FILLS.items())
