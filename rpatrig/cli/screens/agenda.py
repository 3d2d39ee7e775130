"""`agenda`, for people."""

from collections.abc import Iterable
from datetime import date, datetime

from rich.cells import cell_len
from rich.style import Style

from rpatrig.cli import output
from rpatrig.engine.reports.agenda import AgendaLine
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import backlog
from rpatrig.model import times

_WIDEST_NAME = 28
_LOOKS = {
    "fire": ("✓ fires", "green"),
    "skip": ("○ skipped", "yellow"),
    "move": ("→ moved", "blue"),
    "follow": ("└ follows", "cyan"),
}


def _remarks(tx: Txn, entry: AgendaLine) -> str:
    def day(at: float) -> str:
        return f"{datetime.fromtimestamp(at, tx.zone):%a %m-%d}"

    occurrence, remarks = entry.occurrence, [words] if (words := entry.waits_for) else []
    if entry.step and remarks:
        return remarks[0] + (f"; {entry.times:,} times" if entry.times > 1 else "")
    if entry.times > 1:
        remarks.append(f"{entry.times:,} times, until {datetime.fromtimestamp(entry.last, tx.zone):%H:%M:%S}")
    if moved := [day(at) for at in occurrence.stands_for if at != occurrence.at]:
        also = "also " if occurrence.at in occurrence.stands_for else ""
        remarks.append(f"{also}for {', '.join(dict.fromkeys(moved))}")
    elif occurrence.moved_to is not None:
        remarks.append(f"to {day(occurrence.moved_to)}: {occurrence.reason}")
    elif occurrence.reason:
        remarks.append(occurrence.reason)
    if entry.action == "fire" and (until := backlog.blackout_end(tx, entry.trigger, occurrence.at)):
        remarks.append(f"in a blackout until {datetime.fromtimestamp(until, tx.zone):%a %H:%M}")
    local = datetime.fromtimestamp(occurrence.at, times.zone(entry.trigger.timezone))
    if local.utcoffset() != local.astimezone(tx.zone).utcoffset():
        remarks.append(f"{local:%H:%M} in {entry.trigger.timezone}")
    return "; ".join(remarks)


def draw(tx: Txn, entries: Iterable[AgendaLine], names: list[str]) -> bool:
    """Print a heading for each day and a line for each time, as they come. Return whether there was one."""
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
        name, (action, colour) = output.safe(entry.subject.name), _LOOKS[entry.action]
        line = f"  {local:%H:%M:%S}  {name}{' ' * (width - cell_len(name))}  {styled(action, colour)}"
        remarks = output.safe(_remarks(tx, entry))
        print(f"{line}{' ' * (11 - len(action))}{styled(remarks, 'dim')}" if remarks else line)
    return today is not None
