"""`rpatrig history`."""

from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import Commands, argument, text_option
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import InvalidError
from rpatrig.model.wording import quoted

commands = Commands()
_COLUMNS = ("trigger", "last_state", "last_result", "last_duration", "usual_duration")
_LATEST_JOBS = 10


@commands.add("history", "rpatrig history\nrpatrig history report --since 7d")
def show_history(
    listing: Listing,
    name: Annotated[str | None, argument("[TRIGGER]")] = None,
    since: Annotated[str, text_option("TIME", "Where the timeline starts; 12h looks back. Default: 1d.")] = "1d",
) -> None:
    """Show how each trigger's jobs went, trouble first, and draw them on a timeline.

    A terminal gets as many triggers as fit, unless --limit says how many.
    With a TRIGGER, its latest jobs follow, and --limit counts those.
    """
    from rpatrig.engine.reports import history, queries

    tx = invocation.view()
    start = times.parse_time(since, tx.zone, tx.now, look_back=True)
    if start > tx.now - 1:
        raise InvalidError(f"--since {quoted(since)} is not in the past.", "For what is to come, see `rpatrig agenda`.")
    found = history.History(tx, start, None if name is None else queries.definition(tx, Trigger, name))
    limit, latest = listing.limit, None
    if name is not None and not listing.csv:
        limit, latest = None, history.latest_jobs(tx, name, _LATEST_JOBS if limit is None else limit)
    if listing.json or listing.csv:
        rows = (history.as_json(tx, row, latest) for row in found.rows(limit))
        output.show_list(rows, _COLUMNS, listing._replace(limit=None), "")
    elif found.names:
        from rpatrig.cli.screens.history import show

        show(found, limit, latest or [])
    else:
        output.say("No triggers. See `rpatrig trigger --help`.")
