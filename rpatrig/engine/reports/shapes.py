"""Jobs, items, events and the results of small changes as JSON, under the keys that users script against."""

from zoneinfo import ZoneInfo

from rpatrig.model import options, times
from rpatrig.model.definitions import Named, Settings
from rpatrig.model.events import Event
from rpatrig.model.items import PRIORITIES, Attempt, Item
from rpatrig.model.jobs import Job
from rpatrig.model.json_output import Document, Seconds, Time, Verbatim
from rpatrig.model.states import Approval, JobState


def _verbatim(text: str | None) -> Verbatim | None:
    return None if text is None else Verbatim(text)


def time(at: float | None, zone: ZoneInfo) -> Time | None:
    return None if at is None else Time(times.iso(at, zone))


def settable(record: Named | Settings, zone: ZoneInfo) -> Document:
    """Return a record's options, as they would be given."""
    table = options.OPTIONS[type(record)]
    shown = {table[name].key: value for name, value in options.written(record, zone, defaults=True).items()}
    return shown if isinstance(record, Settings) else {"name": record.name, **shown}


def seconds(duration: float | None) -> Seconds | None:
    return None if duration is None else Seconds(round(duration, 3))


def job(job: Job, zone: ZoneInfo, now: float) -> Document:
    def timer(after: float | None) -> Time | None:
        return time(job.run_started_at + after, zone) if after and job.run_started_at is not None else None

    return {
        "id": job.id,
        "state": job.state,
        "process": job.process,
        "trigger": job.trigger,
        "queue": job.queue,
        "priority": PRIORITIES[job.priority],
        "scheduled_for": time(job.scheduled_for, zone),
        "created_at": time(job.created_at, zone),
        "started_at": time(job.started_at, zone),
        "ended_at": time(job.ended_at, zone),
        "resume_at": time(job.resume_at if job.state == JobState.SUSPENDED else None, zone),
        "duration": seconds(job.duration(now)),
        "stops_at": timer(job.stop_after),
        "kills_at": timer(job.kill_after),
        "overdue_at": time(job.due_at if job.state != JobState.SUSPENDED else None, zone),
        "not_before": time(job.not_before if job.started_at is None else None, zone),
        "attempt": job.attempt,
        "retry_of": job.retry_of,
        "superseded": bool(job.superseded),
        "locks": job.lock_names,
        "approval": job.approval and ("needed" if job.approval == Approval.NEEDED else "given"),
        "approved_by": job.approved_by,
        "approval_ends_at": time(job.due_at if job.awaits_approval else None, zone),
        "result": job.result,
        "exit_code": job.exit_code,
        "reason": job.reason,
        "folder": job.folder,
        "account": job.account or job.target_account or None,
        "machine": job.machine or job.target_machine or None,
        "host": job.host or job.target_host or None,
        "inputs": Verbatim(job.inputs),
        "output": _verbatim(job.output),
    }


def item(item: Item, zone: ZoneInfo) -> Document:
    return {
        "id": item.id,
        "queue": item.queue,
        "state": item.state,
        "reference": item.reference,
        "priority": PRIORITIES[item.priority],
        "deadline": time(item.deadline, zone),
        "postpone": time(item.postpone, zone),
        "added_at": time(item.added_at, zone),
        "claimed_at": time(item.claimed_at, zone),
        "ended_at": time(item.ended_at, zone),
        "attempts": item.attempts,
        "job": item.job_id,
        "trigger": item.trigger,
        "failure": item.failure,
        "reason": item.reason,
        "data": Verbatim(item.data),
        "output": _verbatim(item.output),
    }


def attempt(attempt: Attempt, zone: ZoneInfo) -> Document:
    return {
        "attempt": attempt.number,
        "state": attempt.state,
        "job": attempt.job_id,
        "trigger": attempt.trigger,
        "claimed_at": time(attempt.claimed_at, zone),
        "ended_at": time(attempt.ended_at, zone),
        "failure": attempt.failure,
        "reason": attempt.reason,
    }


def event(event: Event, zone: ZoneInfo) -> Document:
    return {
        "id": event.id,
        "at": time(event.at, zone),
        "first_at": time(event.first_at, zone),
        "level": event.level,
        "kind": event.kind,
        "trigger": event.trigger,
        "job": event.job_id,
        "count": event.times,
        "message": event.message,
        "detail": event.detail,
        "computer": event.computer,
    }


def claimed_item(claimed: Item, zone: ZoneInfo) -> Document:
    """Describe an item for its worker, with the claim that ends this attempt."""
    return {"claim": claimed.claim, **item(claimed, zone)}


def item_with_history(found: Item, history: list[Attempt], zone: ZoneInfo) -> Document:
    return {**item(found, zone), "history": [attempt(each, zone) for each in history]}


def job_state(job_id: int, state: JobState) -> Document:
    """Describe a job of which nothing more is known, because the database cannot be read."""
    return {"id": job_id, "state": state}


def pause(host: str | None, folder: str | None, until: Time | None = None, *, paused: bool) -> Document:
    return {"paused": paused, "host": host, "folder": folder, "until": until}


def deleted(name: str) -> Document:
    return {"name": name, "deleted": True}


def retried_items(ids: list[int]) -> Document:
    return {"retried": len(ids), "ids": ids}


def deleted_items(ids: list[int]) -> Document:
    return {"deleted": len(ids), "ids": ids}


def backup(path: str, size: int) -> Document:
    return {"path": path, "bytes": size}


def alert(sent: Event, zone: ZoneInfo) -> Document:
    """Describe an alert for the alert command. One that stands for several has their count."""
    merged = {"count": sent.merged, "first_at": time(sent.merged_since, zone)} if sent.merged else {}
    message = sent.message + repeats(sent, zone)
    text = ": ".join(filter(None, (sent.computer, sent.trigger, message)))
    return {**event(sent, zone), **merged, "message": message, "text": " ".join(text.split())}


def repeats(sent: Event, zone: ZoneInfo) -> str:
    """Return the words to add to an alert that stands for several."""
    if not sent.merged or sent.merged_since is None:
        return ""
    kinds = f": {sent.merged_kinds}" if ", " in (sent.merged_kinds or "") else ""
    return f" (the latest of {sent.merged:,} alerts since {times.readable(sent.merged_since, zone)}{kinds})"
