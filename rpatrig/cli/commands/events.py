"""`rpatrig events`."""

import sys
from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import LARGEST_ID, Commands, choices, filter_option, text_option
from rpatrig.cli.screens import event_log
from rpatrig.engine.reports import queries, shapes
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.errors import UsageError
from rpatrig.model.events import EventKind, Level

commands = Commands()
_COLUMNS = ("at", "level", "kind", "trigger", "message")


@commands.add("events", "rpatrig events --level error --since 12h")
def list_events(
    listing: Listing,
    level: Annotated[list[str] | None, filter_option("info|warning|error", "Only this level.")] = None,
    kind: Annotated[list[str] | None, filter_option("KIND", "Only this kind, such as audit or missed.")] = None,
    trigger: Annotated[list[str] | None, filter_option("TRIGGER", "Only this trigger's.")] = None,
    job: Annotated[
        list[int] | None, typer.Option(metavar="ID", min=0, max=LARGEST_ID, help="Only this job's. Repeat for several.")
    ] = None,
    since: Annotated[str | None, text_option("TIME", "Only from this time on; 12h looks back.")] = None,
    brief: Annotated[bool, typer.Option("--brief", help="Leave out the arithmetic and other details.")] = False,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new ones.")] = False,
) -> None:
    """Show decisions, alerts and audit entries, oldest first.

    --limit keeps the latest. With --follow, --json prints one object to a line.
    """
    if follow and listing.csv:
        raise UsageError("--follow and --csv cannot be combined.")

    def filter_of(tx: Txn) -> queries.EventFilter:
        queries.check_triggers_of_events(tx, trigger or [])
        return queries.EventFilter(
            choices(level, tuple(Level)),
            choices(kind, tuple(EventKind)),
            trigger,
            job,
            times.parse_time(since, tx.zone, tx.now, look_back=True) if since else None,
        )

    wanted, zone, engine = invocation.read(filter_of), invocation.zone(), invocation.engine()
    if follow:
        _follow(wanted, listing, details=not brief)
        return
    found = queries.search_events(engine, wanted, listing.limit)
    if listing.json or listing.csv:
        output.show_list((shapes.event(event, zone) for event in found), _COLUMNS, listing, "")
    elif not event_log.write(found, zone, sys.stdout, details=not brief):
        output.say("No events.")


def _follow(wanted: queries.EventFilter, listing: Listing, *, details: bool) -> None:
    from rpatrig.runner.waiting import watch

    if wanted.since is None or listing.limit is not None:
        wanted = queries.starting_at_latest(invocation.engine(), wanted, 10 if listing.limit is None else listing.limit)

    def write_as_they_come() -> None:
        nonlocal wanted
        for _ in watch(engine := invocation.engine()):
            wanted = event_log.write_new(engine, wanted, as_json=listing.json, details=details)

    invocation.outlasting_outages(write_as_they_come)
