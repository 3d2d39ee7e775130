"""`agenda`."""

from collections.abc import Iterable
from datetime import date, datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.declaring import Commands, text_option
from rpatrig.cli.output import Document, Listing
from rpatrig.engine.reports import shapes
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import (
    InvalidError,
)
from rpatrig.model.wording import counted, quoted
from rpatrig.store import catalog, overview

if TYPE_CHECKING:
    from rpatrig.engine.reports.agenda import Entry

commands = Commands()
_FOLD_ABOVE = 100
_WIDEST_NAME = 28
_LOOKS = {"fire": ("✓ fires", "green"), "skip": ("○ skipped", "yellow"), "move": ("→ moved", "blue")}


def _document(entry: "Entry") -> Document:
    occurrence, zone = entry.occurrence, times.zone(entry.trigger.timezone)
    return {
        "at": shapes.time(occurrence.at, zone),
        "trigger": entry.trigger.name,
        "action": occurrence.action,
        "reason": occurrence.reason or None,
        "calendar": entry.trigger.calendar,
        "moved_to": shapes.time(occurrence.moved_to, zone),
        "moved_from": [times.iso(at, zone) for at in occurrence.stands_for if at != occurrence.at],
    }


def _remarks(tx: Txn, entry: "Entry") -> str:
    def day(at: float) -> str:
        return f"{datetime.fromtimestamp(at, tx.zone):%a %m-%d}"

    occurrence, remarks = entry.occurrence, []
    if entry.times > 1:
        remarks.append(f"{entry.times:,} times, until {datetime.fromtimestamp(entry.last, tx.zone):%H:%M:%S}")
    if moved := [day(at) for at in occurrence.stands_for if at != occurrence.at]:
        also = "also " if occurrence.at in occurrence.stands_for else ""
        remarks.append(f"{also}for {', '.join(dict.fromkeys(moved))}")
    elif occurrence.moved_to is not None:
        remarks.append(f"to {day(occurrence.moved_to)}: {occurrence.reason}")
    elif occurrence.reason:
        remarks.append(occurrence.reason)
    local = datetime.fromtimestamp(occurrence.at, times.zone(entry.trigger.timezone))
    if local.utcoffset() != local.astimezone(tx.zone).utcoffset():
        remarks.append(f"{local:%H:%M} in {entry.trigger.timezone}")
    return "; ".join(remarks)


def _draw(tx: Txn, entries: Iterable["Entry"], names: list[str]) -> bool:
    """A heading for each day and a line for each entry, printed as they come. Says whether there was one."""
    from rich.cells import cell_len
    from rich.style import Style

    console = output.console()
    width = min(_WIDEST_NAME, max((cell_len(output.safe(name)) for name in names), default=0))

    def styled(words: str, style: str) -> str:
        # Printing each line through the console would take ten times as long.
        plain = not console.color_system or console.no_color
        return words if plain else Style.parse(style).render(words)

    today: date | None = None
    for entry in entries:
        local = datetime.fromtimestamp(entry.occurrence.at, tx.zone)
        if local.date() != today:
            zone = styled(f"  {tx.settings.timezone}", "dim") if today is None else ""
            print(("\n" if today is not None else "") + styled(f"{local:%A %Y-%m-%d}", "bold") + zone)
            today = local.date()
        name, (action, colour) = output.safe(entry.trigger.name), _LOOKS[entry.occurrence.action]
        line = f"  {local:%H:%M:%S}  {name}{' ' * (width - cell_len(name))}  {styled(action, colour)}"
        remarks = output.safe(_remarks(tx, entry))
        print(f"{line}{' ' * (11 - len(action))}{styled(remarks, 'dim')}" if remarks else line)
    return today is not None


@commands.add("agenda", "rpatrig agenda --days 14")
def agenda(
    listing: Listing,
    days: Annotated[int, typer.Option(metavar="N", min=1, max=3660, help="How many days ahead.")] = 7,
    trigger: Annotated[str | None, text_option("TRIGGER", "Only this trigger's.")] = None,
    every: Annotated[bool, typer.Option("--all", help="A line for every time, however many a day has.")] = False,
) -> None:
    """Show the coming firings, with the skipped and moved ones and their reasons.

    A trigger with over 100 times in a day gets one line for that day. --json and --csv list every time.
    """
    from rpatrig.engine.reports.agenda import entries

    tx = invocation.moment()
    only = None if trigger is None else catalog.get(tx.db, Trigger, trigger)
    if only and only.queue is not None:
        cause = f"trigger {quoted(trigger)} follows its queue, so it is on no agenda."
        raise InvalidError(cause, "Ask `rpatrig trigger why` about it.")
    until = tx.now + days * times.DAY
    if listing.json or listing.csv:
        output.show_list(map(_document, entries(tx, until, only)), ("at", "trigger", "action", "reason"), listing, "")
        return
    found = islice(entries(tx, until, only, None if every else _FOLD_ABOVE), listing.limit)
    if not _draw(tx, found, [only.name] if only else overview.widest_trigger_names(tx.db, until)):
        output.say(f"Nothing is scheduled in the next {counted(days, 'day')}.")
    _, disabled, automatically = overview.trigger_counts(tx.db)
    if left_out := only.disabled if only else disabled + automatically:
        output.say(f"Left out: {counted(left_out, 'disabled trigger')}.")
