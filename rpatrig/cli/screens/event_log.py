"""Events as lines of a log."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import TextIO
from zoneinfo import ZoneInfo

from rpatrig.cli.output import safe
from rpatrig.engine.reports import queries
from rpatrig.engine.reports.queries import EventFilter
from rpatrig.engine.scheduler.report_alerts import report_alerts
from rpatrig.engine.transaction import Engine
from rpatrig.model import json_output, times
from rpatrig.model.events import Event, EventKind, Level

_COLOURS = {Level.WARNING: "\x1b[33m", Level.ERROR: "\x1b[31m"}
_AUDIT_LINES = 10


def write(found: Iterable[Event], zone: ZoneInfo, file: TextIO, *, as_json: bool = False, details: bool = False) -> int:
    """Write a line for each, and return how many. An alert always shows its details."""
    from rpatrig.engine.reports import shapes

    colour = file.isatty() and not os.environ.get("NO_COLOR")
    count = 0
    for event in found:
        count += 1
        if as_json:
            print(json_output.to_json(shapes.event(event, zone)), file=file)
            continue
        level = f"{event.level:7}"
        if colour and event.level in _COLOURS:
            level = f"{_COLOURS[event.level]}{level}\x1b[0m"
        named = f"{event.trigger}: " if event.trigger and event.kind != EventKind.AUDIT else ""
        repeated = f" ({event.times} times)" if event.times > 1 else ""
        when = times.readable(event.at, zone)[:19].replace("T", " ")
        print(f"{when} {level} {safe(named + event.message)}{repeated}", file=file)
        if event.detail and (details or event.level == Level.ERROR):
            lines = event.detail.split("\n")
            if event.kind == EventKind.AUDIT and len(lines) > _AUDIT_LINES:
                lines[_AUDIT_LINES - 1 :] = [f"and {len(lines) - _AUDIT_LINES + 1} more (see --json)"]
            print(*(f"    {safe(line)}" for line in lines), sep="\n", file=file)
    file.flush()
    return count


def write_new(engine: Engine, wanted: EventFilter, *, as_json: bool = False, details: bool = False) -> EventFilter:
    """Write the events after `wanted.after_id`, and return the filter for those that come next."""
    while page := queries.next_events(engine, wanted):
        write(page, queries.zone(engine), sys.stdout, as_json=as_json, details=details)
        wanted = wanted._replace(after_id=page[-1].id)
    return wanted


def write_alerts(engine: Engine, was_shown: Callable[[Event], bool]) -> None:
    """Put the alerts that nobody has seen on standard error, but for those that were shown already."""

    def show(alerts: list[Event]) -> None:
        from rpatrig.engine.reports import shapes

        zone = queries.zone(engine)
        unseen = [alert for alert in alerts if not was_shown(alert)]
        write((each._replace(message=each.message + shapes.repeats(each, zone)) for each in unseen), zone, sys.stderr)

    report_alerts(engine, show)
