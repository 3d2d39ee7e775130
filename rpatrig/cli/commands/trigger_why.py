"""`rpatrig trigger why`."""

from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.commands.trigger import commands
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import argument, text_option

_EXAMPLE = "rpatrig trigger why\nrpatrig trigger why report --at 2027-03-01T09:00"


@commands.add("why", _EXAMPLE)
def why(
    listing: Listing,
    name: Annotated[str | None, argument("[TRIGGER]")] = None,
    at: Annotated[str | None, text_option("TIME", "A past or future time, or a date; 2h looks back.")] = None,
) -> None:
    """Say why a trigger ran or did not, with the arithmetic and what its jobs wait for.

    The past is answered from what is on record, and the future from the rules that a pass follows.
    With no name, every trigger gets a line.
    """
    from rpatrig.engine.reports.why.explanation import explain_all, explain_one
    from rpatrig.engine.reports.why.shapes import as_json

    if name is None:
        tx = invocation.view()
        answers = explain_all(tx, at, listing.limit)
    else:
        tx, one = invocation.read(lambda tx: (tx, explain_one(tx, name, at)))
        answers = iter([one])
    if name is not None and listing.json:
        output.emit(as_json(one))
    elif listing.json or listing.csv:
        output.show_list(map(as_json, answers), ("trigger", "verdict", "message"), listing, "")
    else:
        from rpatrig.cli.screens.why import show_all, show_one

        if name is None:
            show_all(answers)
        else:
            show_one(one, tx.now)
