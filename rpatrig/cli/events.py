"""`events`."""

import sys
from typing import Annotated

import typer

from rpatrig.cli import event_lines, invocation, output
from rpatrig.cli.declaring import LARGEST_ID, Commands, choices, filter_option, text_option
from rpatrig.cli.output import Listing
from rpatrig.engine.reports import shapes
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import UsageError
from rpatrig.model.events import EventKind, Level
from rpatrig.store import catalog, events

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

    def filter_of(tx: Txn) -> events.Filter:
        for name in trigger or []:
            if not events.following(tx.db, events.Filter(trigger=name), 1):
                catalog.get(tx.db, Trigger, name)  # One that was deleted still has its events.
        return events.Filter(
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
    found = events.search(engine.db, wanted, listing.limit)
    if listing.json or listing.csv:
        output.show_list((shapes.event(event, zone) for event in found), _COLUMNS, listing, "")
    elif not event_lines.write(found, zone, sys.stdout, details=not brief):
        output.say("No events.")


def _follow(wanted: events.Filter, listing: Listing, *, details: bool) -> None:
    from rpatrig.runner.waiting import changes

    engine = invocation.engine()
    if wanted.since is None or listing.limit is not None:
        count = 10 if listing.limit is None else listing.limit
        earlier = list(events.search(engine.db, wanted, count + 1))
        wanted = wanted._replace(after_id=earlier[0].id if len(earlier) > count else 0)
    for _ in changes(engine):
        wanted = event_lines.write_new(engine, wanted, as_json=listing.json, details=details)
