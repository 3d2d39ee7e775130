"""`rpatrig agenda`."""

from itertools import islice
from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import Commands, filter_option
from rpatrig.model import times
from rpatrig.model.wording import counted

commands = Commands()
_FOLD_ABOVE = 100


@commands.add("agenda", "rpatrig agenda --days 14")
def show_agenda(
    listing: Listing,
    days: Annotated[int, typer.Option(metavar="N", min=1, max=3660, help="How many days ahead.")] = 7,
    trigger: Annotated[list[str] | None, filter_option("TRIGGER", "Only this trigger's.")] = None,
    every: Annotated[bool, typer.Option("--all", help="A line for every time, however many a day has.")] = False,
) -> None:
    """Show the coming firings, with the steps that follow them, and the skipped and moved ones with their reasons.

    A trigger with over 100 times in a day gets one line for that day. --json and --csv list every time.
    """
    from rpatrig.engine.reports import agenda

    tx = invocation.view()
    only = [agenda.with_times(tx, name) for name in dict.fromkeys(trigger or [])]
    until = tx.now + days * times.DAY
    if listing.json or listing.csv:
        output.show_list(
            map(agenda.as_json, agenda.entries(tx, until, only)), ("at", "trigger", "action", "reason"), listing, ""
        )
        return
    from rpatrig.cli.screens.agenda import draw

    found = islice(agenda.entries(tx, until, only, None if every else _FOLD_ABOVE), listing.limit)
    if not draw(tx, found, agenda.longest_names(tx, until, only)):
        output.say(f"Nothing is scheduled in the next {counted(days, 'day')}.")
    if left_out := agenda.count_disabled(tx, only):
        output.say(f"Left out: {counted(left_out, 'disabled trigger')}.")
