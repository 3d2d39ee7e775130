"""`rpatrig calendar`."""

import sys
from collections import defaultdict
from datetime import date, timedelta
from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.common_verbs import CommonVerbs
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import Commands, DateOrder, DryRun, Encoding, Json, SkipRows, argument, text_option
from rpatrig.engine.reports import definition_shapes, queries, result_shapes
from rpatrig.engine.setup import calendars, import_calendar
from rpatrig.engine.triggers import calendar_checks
from rpatrig.formats.dates import parse_date
from rpatrig.model import limits, times, values
from rpatrig.model.calendars import ImportedDays
from rpatrig.model.definitions import Calendar
from rpatrig.model.errors import InvalidError
from rpatrig.model.json_output import Document
from rpatrig.model.options import CALENDAR, Given
from rpatrig.model.wording import counted, listed, quoted

commands = Commands(
    "Non-working days, on which triggers do not fire.",
    "rpatrig calendar import holidays germany.ics --weekend sat,sun",
)
Name = Annotated[str, argument("CALENDAR")]
Dates = Annotated[list[str], argument("DATE|FROM..TO...")]


def _for_people(document: Document) -> Document:
    weekend = "not stated" if document["weekend"] is None else document["weekend"] or "none"
    return {**document, "weekend": weekend}


_verbs = CommonVerbs(Calendar, ("name", "timezone", "weekend", "day_count", "last_date"), _for_people)


def _print_days(days_off: list[Document], working_days: list[Document]) -> None:
    rows = [
        {**entry, "day": f"{date.fromisoformat(entry['date']):%a}", "note": note}
        for entries, note in ((days_off, ""), (working_days, "working day"))
        for entry in entries
    ]
    output.table(sorted(rows, key=lambda row: row["date"]), ("date", "day", "name", "note"))


@commands.add("add", "rpatrig calendar add office --weekend sat,sun", CALENDAR)
def add(name: Annotated[str, argument("NAME")], given: Given, as_json: Json = False) -> None:
    """Add an empty calendar."""
    _verbs.add(name, lambda tx: calendars.add(tx, name, given), as_json=as_json)


def _report_import(name: str, found: ImportedDays, report: Document) -> None:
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

    before = invocation.view(optional=True)
    zone = import_calendar.zone_to_read_in(before, name, given)
    with invocation.opened(file) as stream:
        found = read_calendar(
            stream,
            invocation.reading(encoding, date_order, skip_rows),
            timezone=zone,
            today=times.local_date(before.now, times.zone(zone)),
            include=include or (),
            exclude=exclude or (),
        )
    changed = invocation.write(
        lambda tx: import_calendar.save(tx, name, given, found, replace=replace), create=True, dry_run=dry_run
    )
    report = result_shapes.imported_days(name, found, changed, dry_run=dry_run)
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
    output.done(result_shapes.changed_days(name, changed), f"Added {counted(changed.added, 'day')}.", as_json=as_json)


@commands.add("remove-days", "rpatrig calendar remove-days office 2027-12-24")
def remove_days(name: Name, dates: Dates, date_order: DateOrder = None, as_json: Json = False) -> None:
    """Remove listed days. To work on a day of the weekend, use add-days --working."""
    days = _days(dates, date_order)
    changed = invocation.write(lambda tx: calendars.remove_days(tx, name, days))
    output.done(
        result_shapes.changed_days(name, changed), f"Removed {counted(changed.removed, 'day')}.", as_json=as_json
    )
    if not changed.removed:
        output.say("None of them was listed. To work on a day of the weekend, use `calendar add-days --working`.")


@commands.add("list", "rpatrig calendar list")
def list_calendars(listing: Listing) -> None:
    """List the calendars."""
    _verbs.list(listing)


@commands.add("show", "rpatrig calendar show holidays --from 2027-01-01 --to 2027-06-30")
def show(
    name: Name,
    start: Annotated[str | None, text_option("DATE", "The first day to show.", "--from")] = None,
    end: Annotated[str | None, text_option("DATE", "The last day to show.", "--to")] = None,
    as_json: Json = False,
) -> None:
    """Show a calendar's days. A terminal gets months, by default the coming twelve."""
    tx = invocation.view()
    calendar = queries.definition(tx, Calendar, name)
    document, days = definition_shapes.definition(tx, calendar), tx.calendar(name)
    first, last = parse_date(start) if start else date.min, parse_date(end) if end else date.max
    if last < first:
        raise InvalidError("--to is before --from.")
    if sys.stdout.isatty() and not as_json:
        from rpatrig.cli.screens import months

        today = times.local_date(tx.now, times.zone(calendar_checks.zone_of(tx, calendar)))
        first, last = months.span(first, last, today)
        output.show(_for_people(document), as_json=False)
        months.draw(days, first, last, today)
    entries = definition_shapes.days(days.days_off, first, last), definition_shapes.days(days.working_days, first, last)
    if as_json:
        output.emit(document | {"days": entries[0], "working_days": entries[1]})
    else:
        _print_days(*entries)


@commands.add("edit", "rpatrig calendar edit holidays --weekend fri,sat", CALENDAR)
def edit(name: Name, given: Given, unset: list[str], as_json: Json = False) -> None:
    """Change a calendar's zone or weekend. It takes effect at once."""
    _verbs.edit(name, given, unset, lambda tx, changed: calendars.edit(tx, name, changed), as_json=as_json)


@commands.add("delete", "rpatrig calendar delete holidays")
def delete(name: Name, as_json: Json = False) -> None:
    """Delete a calendar that no trigger uses."""
    _verbs.delete(name, lambda tx: calendars.delete(tx, name), as_json=as_json)
