"""Triggers, queues, calendars, the fleet and the settings as JSON.

Each kind imports what it needs when it is asked for, so that a command loads nothing for the other kinds.
"""

from collections.abc import Callable, Mapping
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

from rpatrig.engine.reports import queries, shapes
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import kinds
from rpatrig.model import options, times
from rpatrig.model.definitions import Calendar, Folder, Host, Machine, Named, Process, Queue, Trigger, plural
from rpatrig.model.json_output import Document
from rpatrig.model.options import TRIGGER
from rpatrig.store import catalog, items
from rpatrig.store.triggers import of_queue


def last_result(trigger: Trigger, zone: ZoneInfo) -> Document:
    """Return how a trigger's latest job went."""
    return {
        "last_state": trigger.last_result and trigger.last_result.state,
        "last_result": trigger.last_result,
        "last_ended_at": shapes.time(trigger.last_ended_at, zone),
        "last_duration": shapes.seconds(trigger.last_duration),
    }


def _trigger(tx: Txn, trigger: Trigger) -> Document:
    from rpatrig.engine.triggers import schedules

    zone = times.zone(trigger.timezone)
    not_its_kind = [option.column for option in TRIGGER.values() if not option.fits(trigger.kind)]
    return {
        **shapes.settable(trigger, zone),
        "items_per_job": trigger.items_per_job or 1,
        "misfire": "once" if trigger.catches_up else "skip",
        **dict.fromkeys(not_its_kind),
        "kind": trigger.kind,
        "manual": bool(trigger.manual),
        "root": trigger.root,
        "schedule": kinds.of(trigger).describe(tx, trigger),
        "enabled": not trigger.disabled,
        "disabled_reason": trigger.disabled_reason,
        "packaged": bool(trigger.packaged),
        "next_fire_at": shapes.time(schedules.next_firing(tx, trigger), zone),
        **last_result(trigger, zone),
    }


def _queue(tx: Txn, queue: Queue) -> Document:
    trigger = of_queue(tx.db, queue.name)
    return {"trigger": trigger.name if trigger else None, "counts": items.counts(tx.db, queue.name)}


def _calendar(tx: Txn, calendar: Calendar) -> Document:
    from rpatrig.engine.triggers import calendar_checks

    days = tx.calendar(calendar.name)
    return {
        "timezone": calendar_checks.zone_of(tx, calendar),
        "weekend": calendar.weekend and [day for day in calendar.weekend.split(",") if day != "none"],
        "day_count": len(days.days_off),
        "last_date": max(days.days_off).isoformat() if days.days_off else None,
    }


def _host(tx: Txn, host: Host) -> Document:
    return {
        "status": host.status(tx.now, tx.settings.host_timeout),
        "paused": bool(host.paused),
        "paused_until": shapes.time(host.paused_until, tx.zone),
        "running": queries.count_running(tx, host.name),
        "runtimes": catalog.get(tx.db, Machine, host.machine).runtimes,
        "seen_at": shapes.time(host.seen_at, tx.zone),
        "computer": host.bound_to or None,
    }


def _folder(tx: Txn, folder: Folder) -> Document:
    from rpatrig.engine.setup import fleet

    assigned = {plural(kind): fleet.members(tx, folder.name, kind) for kind in fleet.ASSIGNABLE}
    processes = [each.name for each in catalog.having(tx.db, Process, folder=folder.name)]
    paused = {"paused": bool(folder.paused), "paused_until": shapes.time(folder.paused_until, tx.zone)}
    return {**assigned, "processes": processes, **paused}


# What each kind shows beside its options.
_EXTRAS: dict[type, Callable[[Txn, Any], Document]] = {
    Trigger: _trigger,
    Queue: _queue,
    Calendar: _calendar,
    Host: _host,
    Folder: _folder,
}


def definition(tx: Txn, record: Named) -> Document:
    """Return a definition's options, with what follows from them, such as a trigger's next firing."""
    extras = _EXTRAS.get(type(record))
    return shapes.settable(record, tx.zone) | (extras(tx, record) if extras else {})


def in_full(tx: Txn, record: Named) -> Document:
    """Return a definition for `show`, with what would cost too much in a list."""
    document = definition(tx, record)
    if isinstance(record, Trigger):
        process = catalog.find(tx.db, Process, record.process)
        runs = shapes.settable(process, tx.zone) if process else {}
        document |= {key: runs.get(key) for key in ("command", "shell")}
    elif isinstance(record, Queue):
        from rpatrig.engine.reports import queue_estimate

        document |= queue_estimate.as_json(tx, record.name)
    return document


def days(named_days: Mapping[date, str], first: date = date.min, last: date = date.max) -> list[Document]:
    """List a calendar's days from `first` to `last`, in order."""
    return [{"date": day.isoformat(), "name": named_days[day]} for day in sorted(named_days) if first <= day <= last]


def settings(tx: Txn) -> dict[str, Document]:
    """Return each setting by its key, with its value and meaning."""
    from rpatrig.engine.setup.settings import ORCHESTRATOR_NAMES

    return {
        key: {
            "key": key,
            "value": value,
            "orchestrator": ORCHESTRATOR_NAMES.get(key),
            "meaning": options.SETTINGS[key].help,
        }
        for key, value in options.written(tx.settings, tx.zone, defaults=True).items()
    }
