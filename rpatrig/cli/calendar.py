"""`calendar`."""

import sys
from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Annotated, Any

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.declaring import Commands, DateOrder, DryRun, Encoding, Json, SkipRows, argument, text_option
from rpatrig.cli.named import Named
from rpatrig.cli.output import Document, Listing
from rpatrig.engine.setup import calendars, editing
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import calendar_checks
from rpatrig.formats.dates import parse_date
from rpatrig.model import limits, times, values
from rpatrig.model.calendars import ImportedDays
from rpatrig.model.definitions import Calendar
from rpatrig.model.errors import (
    InvalidError,
)
from rpatrig.model.options import CALENDAR, Given
from rpatrig.model.wording import counted, listed, quoted
from rpatrig.store import catalog

commands = Commands(
    "Non-working days, on which triggers do not fire.",
    "rpatrig calendar import holidays germany.ics --weekend sat,sun",
)
Name = Annotated[str, argument("CALENDAR")]
Dates = Annotated[list[str], argument("DATE|FROM..TO...")]


def _extras(tx: Txn, calendar: Calendar) -> Document:
    days = tx.calendar(calendar.name)
    return {
        "timezone": calendar_checks.zone_of(tx, calendar),
        "weekend": calendar.weekend and [day for day in calendar.weekend.split(",") if day != "none"],
        "day_count": len(days.days_off),
        "last_date": max(days.days_off).isoformat() if days.days_off else None,
    }


def _for_people(document: Document) -> Document:
    weekend = "not stated" if document["weekend"] is None else document["weekend"] or "none"
    return {**document, "weekend": weekend}


_named = Named(Calendar, ("name", "timezone", "weekend", "day_count", "last_date"), _extras, _for_people)


def _entries(days: Mapping[date, str], first: date = date.min, last: date = date.max) -> list[dict[str, str]]:
    return [{"date": day.isoformat(), "name": days[day]} for day in sorted(days) if first <= day <= last]


def _print_days(days_off: list[dict[str, str]], working_days: list[dict[str, str]]) -> None:
    rows = [
        {**entry, "day": f"{date.fromisoformat(entry['date']):%a}", "note": note}
        for entries, note in ((days_off, ""), (working_days, "working day"))
        for entry in entries
    ]
    output.table(sorted(rows, key=lambda row: row["date"]), ("date", "day", "name", "note"))


@commands.add("add", "rpatrig calendar add office --weekend sat,sun", CALENDAR)
def add(name: Annotated[str, argument("NAME")], given: Given, as_json: Json = False) -> None:
    """Add an empty calendar."""
    _named.add(name, lambda tx: calendars.add(tx, name, given), as_json=as_json)


def _report_import(name: str, found: ImportedDays, report: dict[str, Any]) -> None:
    if report["dry_run"]:
        _print_days(report["days"], report["working_days"])
    took = counted(len(found.days_off), "non-working day")
    took += f" and {counted(len(found.working_days), 'make-up working day')}" if found.working_days else ""
    verb = "Would take" if report["dry_run"] else "Took"
    output.say(f"{verb} {took} into {quoted(name)}: {report['added']} new, {report['removed']} removed.")
    by_reason = defaultdict(list)
    for left_out in found.left_out:
        by_reason[left_out.reason].append(left_out.name)
    for reason, names in by_reason.items():
        output.say(f"Left out {len(names)} ({reason}): {listed(dict.fromkeys(names))}.")
    if report["last_date"]:
        output.say(f"The last date covered is {report['last_date']}.")


@commands.add("import", "rpatrig calendar import holidays germany.ics --weekend sat,sun --dry-run", CALENDAR)
def import_days(
    name: Name,
    file: Annotated[str, argument("FILE|-")],
    given: Given,
    replace: Annotated[bool, typer.Option("--replace", help="Remove the days that the file lacks.")] = False,
    include: Annotated[list[str] | None, text_option("TEXT", "Only days whose name holds this.")] = None,
    exclude: Annotated[list[str] | None, text_option("TEXT", "Not days whose name holds this.")] = None,
    dry_run: DryRun = False,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    skip_rows: SkipRows = 0,
    as_json: Json = False,
) -> None:
    """Add the days of an .ics or CSV file, creating the calendar if need be. It takes all of them, or none."""
    from rpatrig.formats.calendars.calendar_file import read_calendar

    before = invocation.moment(optional=True)
    wanted = editing.draft(before, catalog.find(before.db, Calendar, name) or Calendar(name), given)
    zone = calendar_checks.zone_of(before, wanted)
    with invocation.opened(file) as stream:
        found = read_calendar(
            stream,
            invocation.reading(encoding, date_order, skip_rows),
            timezone=zone,
            today=times.local_date(before.now, times.zone(zone)),
            include=include or (),
            exclude=exclude or (),
        )
    if replace and not found.days_off and not found.working_days:
        raise InvalidError("the file gives no day, so --replace would empty the calendar. Nothing was changed.")

    def take(tx: Txn) -> calendars.DayChanges:
        (calendars.edit if catalog.find(tx.db, Calendar, name) else calendars.add)(tx, name, given)
        return (calendars.set_days if replace else calendars.add_days)(tx, name, found.days_off, found.working_days)

    changed = invocation.write(take, create=True, dry_run=dry_run)
    last = max([*found.days_off, *found.working_days], default=None)
    report = {
        "name": name,
        **changed._asdict(),
        "last_date": last and last.isoformat(),
        "dry_run": dry_run,
        "days": _entries(found.days_off),
        "working_days": _entries(found.working_days),
        "left_out": [left_out._asdict() for left_out in found.left_out],
    }
    if as_json:
        output.emit(report)
    else:
        _report_import(name, found, report)


def _days(words: list[str], date_order: str | None) -> set[date]:
    days: set[date] = set()
    order = invocation.reading(None, date_order, 0).date_order
    for word in words:
        start, dots, end = word.partition("..")
        first, last = parse_date(start, order), parse_date(end if dots else start, order)
        if last < first:
            raise InvalidError(f"the range {quoted(word)} ends before it starts.")
        if len(days) + (last - first).days >= limits.CALENDAR_DAYS:
            raise InvalidError(f"that is over the limit of {limits.CALENDAR_DAYS:,} days.")
        days.update(first + timedelta(offset) for offset in range((last - first).days + 1))
    return days


@commands.add("add-days", 'rpatrig calendar add-days office 2027-12-24..2027-12-31 --name "Winter closure"')
def add_days(
    name: Name,
    dates: Dates,
    day_name: Annotated[str, text_option("TEXT", "What the days are called.", "--name")] = "",
    working: Annotated[bool, typer.Option("--working", help="Make-up days, worked despite the weekend.")] = False,
    date_order: DateOrder = None,
    as_json: Json = False,
) -> None:
    """Add days, or ranges with both ends included. It takes effect at once."""
    days = dict.fromkeys(_days(dates, date_order), values.text(day_name))
    sides = ({}, days) if working else (days, {})
    changed = invocation.write(lambda tx: calendars.add_days(tx, name, *sides), create=True)
    output.done({"name": name, **changed._asdict()}, f"Added {counted(changed.added, 'day')}.", as_json=as_json)


@commands.add("remove-days", "rpatrig calendar remove-days office 2027-12-24")
def remove_days(name: Name, dates: Dates, date_order: DateOrder = None, as_json: Json = False) -> None:
    """Remove listed days. To work on a day of the weekend, use add-days --working."""
    days = _days(dates, date_order)
    changed = invocation.write(lambda tx: calendars.remove_days(tx, name, days))
    output.done({"name": name, **changed._asdict()}, f"Removed {counted(changed.removed, 'day')}.", as_json=as_json)
    if not changed.removed:
        output.say("None of them was listed. To work on a day of the weekend, use `calendar add-days --working`.")


@commands.add("list", "rpatrig calendar list")
def list_calendars(listing: Listing) -> None:
    """List the calendars."""
    _named.list(listing)


@commands.add("show", "rpatrig calendar show holidays --from 2027-01-01 --to 2027-06-30")
def show(
    name: Name,
    start: Annotated[str | None, text_option("DATE", "The first day to show.", "--from")] = None,
    end: Annotated[str | None, text_option("DATE", "The last day to show.", "--to")] = None,
    as_json: Json = False,
) -> None:
    """Show a calendar's days. A terminal gets months, by default the coming twelve."""
    tx = invocation.moment()
    calendar = catalog.get(tx.db, Calendar, name)
    document, days = _named.document(tx, calendar), tx.calendar(name)
    first, last = parse_date(start) if start else date.min, parse_date(end) if end else date.max
    if last < first:
        raise InvalidError("--to is before --from.")
    if sys.stdout.isatty() and not as_json:
        from rpatrig.cli import months

        today = times.local_date(tx.now, times.zone(calendar_checks.zone_of(tx, calendar)))
        first, last = months.span(first, last, today)
        output.show(_for_people(document), as_json=False)
        months.draw(days, first, last, today)
    entries = _entries(days.days_off, first, last), _entries(days.working_days, first, last)
    if as_json:
        output.emit(document | {"days": entries[0], "working_days": entries[1]})
    else:
        _print_days(*entries)


@commands.add("edit", "rpatrig calendar edit holidays --weekend fri,sat", CALENDAR)
def edit(name: Name, given: Given, unset: list[str], as_json: Json = False) -> None:
    """Change a calendar's zone or weekend. It takes effect at once."""
    _named.edit(name, given, unset, lambda tx, changed: calendars.edit(tx, name, changed), as_json=as_json)


@commands.add("delete", "rpatrig calendar delete holidays")
def delete(name: Name, as_json: Json = False) -> None:
    """Delete a calendar that no trigger uses."""
    _named.delete(name, lambda tx: calendars.delete(tx, name), as_json=as_json)
