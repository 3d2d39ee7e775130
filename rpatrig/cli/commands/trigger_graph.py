"""`rpatrig trigger graph`."""

from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.commands.trigger import commands
from rpatrig.cli.parsing import Json, argument, text_option
from rpatrig.model.errors import UsageError


@commands.add("graph", "rpatrig trigger graph\nrpatrig trigger graph extract --at 2027-03-01")
def show_graph(
    name: Annotated[str | None, argument("[TRIGGER]")] = None,
    at: Annotated[str | None, text_option("TIME", "The run for this time or date. Default: the latest.")] = None,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid flowchart.")] = False,
    as_json: Json = False,
) -> None:
    """Draw a trigger's chain, with each step's state and what it waits for.

    With no name, every chain is drawn.
    """
    from rpatrig.engine.reports.chains import graph

    if mermaid and as_json:
        raise UsageError("--mermaid and --json cannot be combined.")
    tx, chains = invocation.read(lambda tx: (tx, graph.chains(tx, name, at)))
    if as_json:
        output.emit_array(row for chain in chains for row in graph.as_json(tx, chain))
    elif not chains:
        output.say("No chains. See --after in `rpatrig trigger add --help`.")
    elif mermaid:
        from rpatrig.cli.screens.mermaid import flowchart

        print(*flowchart(chains), sep="\n")
    else:
        from rpatrig.cli.screens.graph import show

        show(tx, chains)
