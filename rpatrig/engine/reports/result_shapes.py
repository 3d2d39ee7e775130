"""What `apply`, the imports and other large changes did, as JSON."""

from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from rpatrig.engine import audit
from rpatrig.engine.reports import definition_shapes, shapes
from rpatrig.model.jobs import Step
from rpatrig.model.json_output import Document

if TYPE_CHECKING:
    from rpatrig.engine.items.add_items import Added
    from rpatrig.engine.jobs.backfill import PastTime
    from rpatrig.engine.setup.calendars import DayChanges
    from rpatrig.engine.setup.copy_to import Moved
    from rpatrig.engine.setup.export import Change
    from rpatrig.engine.setup.import_triggers import Report
    from rpatrig.engine.setup.packages import Requirement
    from rpatrig.model.calendars import ImportedDays


def applied(changes: "list[Change]", *, dry_run: bool) -> Document:
    """Describe what `apply` changed, with the values of variables hidden."""

    def shown(change: "Change") -> Document:
        return change._asdict() | {side: audit.without_secrets(getattr(change, side)) for side in ("before", "after")}

    return {"dry_run": dry_run, "changes": [shown(change) for change in changes]}


def bulk_added(queue: str, result: "Added", *, dry_run: bool) -> Document:
    return {
        "queue": queue,
        "added": result.added,
        "skipped": result.skipped,
        "jobs_created": len(result.jobs),
        "differing": result.differing,
        "dry_run": dry_run,
    }


def changed_days(calendar: str, changed: "DayChanges") -> Document:
    return {"name": calendar, **changed._asdict()}


def imported_days(calendar: str, found: "ImportedDays", changed: "DayChanges", *, dry_run: bool) -> Document:
    last = max([*found.days_off, *found.working_days], default=None)
    return {
        **changed_days(calendar, changed),
        "last_date": last and last.isoformat(),
        "dry_run": dry_run,
        "days": definition_shapes.days(found.days_off),
        "working_days": definition_shapes.days(found.working_days),
        "left_out": [left_out._asdict() for left_out in found.left_out],
    }


def imported_triggers(report: "Report", *, dry_run: bool) -> Document:
    taken = [
        {
            "name": each.trigger.name,
            "source": each.source,
            "new": each.new,
            "kind": each.trigger.kind,
            "process": each.trigger.process,
            "enabled": not each.trigger.disabled,
            "schedule": each.schedule,
            "timezone": each.trigger.timezone,
            "remarks": each.remarks,
        }
        for each in report.taken
    ]
    left_out = [{"source": each.name, "reason": each.reason} for each in report.left_out]
    return {"dry_run": dry_run, "triggers": taken, "left_out": left_out}


def requirement(required: "Requirement") -> Document:
    """Describe a trigger that a package requires."""
    return {**required._asdict(), "installed": required.status != "missing"}


def copied(moved: "Moved") -> Document:
    return {"destination": moved.destination, "rows": moved.rows, "paused": moved.was_paused}


def waived(step: Step, released: list[int], zone: ZoneInfo) -> Document:
    scheduled_for = shapes.time(step.scheduled_for, zone)
    return {"trigger": step.trigger, "scheduled_for": scheduled_for, "state": step.state, "jobs": released}


def past_time(past: "PastTime", zone: ZoneInfo) -> Document:
    return {
        "scheduled_for": shapes.time(past.at, zone),
        "action": "backfill" if past.is_backfilled else "leave",
        "reason": past.reason,
        "hint": past.rerun and f"rpatrig job rerun {past.rerun}",
    }
