"""Whether an installation needs an operator, and what it is doing. Nothing here changes anything."""

import shlex
from typing import NamedTuple

from rpatrig.engine.reports import shapes
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import kinds, schedules
from rpatrig.model import times
from rpatrig.model.definitions import LOCAL_HOST, Host, Machine, Trigger
from rpatrig.model.events import Event, Level
from rpatrig.model.jobs import Job
from rpatrig.model.json_output import Document
from rpatrig.model.states import ACTIVE_STATES, WAITING_STATES, HostStatus, JobState
from rpatrig.model.wording import counted, listed, quoted
from rpatrig.store import catalog, events, jobs, overview

PROBLEMS = ("no-passes", "paused", "auto-disabled", "job-overdue", "item-overdue")
MOST_COUNTED = 100_000
_RECENT_JOBS = 8
_ALERTS_IN_JSON = 20


class Problem(NamedTuple):
    kind: str
    message: str
    hint: str


class HostLoad(NamedTuple):
    host: Host
    status: HostStatus
    busy: int
    runtimes: int


class TriggerLine(NamedTuple):
    trigger: Trigger
    schedule: str
    next_fire_at: float | None
    recent: list[Job]  # oldest first


class Status(NamedTuple):
    database: str
    now: float
    timezone: str
    last_pass_at: float | None
    paused: bool
    problems: list[Problem]
    hosts: list[HostLoad]
    trigger_counts: overview.TriggerCounts
    triggers: list[TriggerLine]
    queue_count: int
    queues: list[tuple[str, dict[str, int]]]
    job_counts: dict[str, int]
    jobs: list[Job]  # those that run, then those that wait
    alerts: list[Event]  # of the last day, latest first


def host_loads(tx: Txn) -> list[HostLoad]:
    """Return each host with its status, and how many of its runtimes are in use."""
    runtimes = {machine.name: machine.runtimes for machine in catalog.having(tx.db, Machine)}
    busy = jobs.count_active(tx.db, "host")
    return [
        HostLoad(host, host.status(tx.now, tx.settings.host_timeout), busy[host.name], runtimes[host.machine])
        for host in catalog.having(tx.db, Host)
    ]


def names_hosts(hosts: list[HostLoad]) -> bool:
    """Return whether output should mention hosts. Someone who never added one is not told about them."""
    return any(each.host.name != LOCAL_HOST for each in hosts)


def blocking_all(tx: Txn, hosts: list[HostLoad]) -> list[Problem]:
    """Return the problems that hold up every trigger alike: no passes, or a pause."""
    installation, found = catalog.installation(tx.db), []
    connected = [each.host for each in hosts if each.status == HostStatus.CONNECTED]
    if not connected:
        message = "No pass has ever run"
        if installation.last_pass_at is not None:
            message = f"Passes have stopped: the last was at {times.readable(installation.last_pass_at, tx.zone)}"
        found.append(Problem("no-passes", message, "Run `rpatrig daemon`, or `rpatrig tick` from cron each minute."))
    if installation.successor:
        hint = "Point --db or RPATRIG_DB there. Unpausing this one too would run everything twice."
        found.append(Problem("paused", f"This installation has moved to {installation.successor}", hint))
    elif installation.all_paused:
        found.append(Problem("paused", "Everything is paused, so no job starts", "Run `rpatrig unpause`."))
    elif connected and all(host.paused for host in connected):
        hint = f"Run `rpatrig unpause --host {shlex.quote(connected[0].name)}`."
        found.append(Problem("paused", "Every connected host is paused, so no job starts", hint))
    return found


def _disabled(tx: Txn) -> list[Problem]:
    if not (found := overview.auto_disabled(tx.db, 3)):
        return []
    message = f"Trigger {quoted(found[0].name)} was disabled automatically: {found[0].disabled_reason}"
    if len(found) > 1:
        count = overview.trigger_counts(tx.db).auto_disabled
        names = listed(quoted(trigger.name) for trigger in found) + (" and others" if count > len(found) else "")
        message = f"{count:,} triggers were disabled automatically: {names}"
    hint = "Use `rpatrig trigger enable` once it is mended, or `rpatrig trigger disable` to leave it off."
    return [Problem("auto-disabled", message, hint)]


def _overdue(tx: Txn) -> list[Problem]:
    found = []
    count, first = overview.overdue_jobs(tx.db, tx.now)
    if first is not None:
        hint = f"See `rpatrig trigger why {shlex.quote(jobs.get(tx.db, first).trigger)}`."
        found.append(Problem("job-overdue", f"{counted(count, 'job')} overdue: pending or running too long", hint))
    count, first = overview.overdue_claims(tx.db, tx.now)
    if count:
        message = f"{counted(count, 'item')} overdue: in progress past the claim timeout"
        found.append(Problem("item-overdue", message, f"See `rpatrig item show {first}`."))
    if late := overview.past_deadline(tx.db, tx.now):
        message = f"{counted(sum(count for _, count in late), 'item')} overdue: still new after the deadline"
        hint = f"See `rpatrig item list {shlex.quote(late[0][0])} --state new`."
        found.append(Problem("item-overdue", message, hint))
    return found


def problems(tx: Txn) -> list[Problem]:
    """Return every reason for which `status --check` fails."""
    return [*blocking_all(tx, host_loads(tx)), *_disabled(tx), *_overdue(tx)]


def _line(tx: Txn, trigger: Trigger) -> TriggerLine:
    recent = list(jobs.search(tx.db, trigger=trigger.name, limit=_RECENT_JOBS))
    return TriggerLine(trigger, kinds.of(trigger).describe(tx, trigger), schedules.next_firing(tx, trigger), recent)


def status(tx: Txn, rows: int, *, every_queue: bool = False) -> Status:
    """Sum up the installation, with at most `rows` of each list.

    Items are counted up to MOST_COUNTED, or exactly with `every_queue`.
    """
    installation = catalog.installation(tx.db)
    featured = (overview.auto_disabled(tx.db, rows) + overview.soonest_triggers(tx.db, rows))[:rows]
    states = (*ACTIVE_STATES, *WAITING_STATES, JobState.SUSPENDED)
    unfinished = [job for state in states for job in jobs.search(tx.db, state=state, limit=rows)]
    alerts = list(events.search(tx.db, events.Filter(level=Level.ERROR), rows))
    return Status(
        database=tx.db.label,
        now=tx.now,
        timezone=tx.settings.timezone,
        last_pass_at=installation.last_pass_at,
        paused=bool(installation.all_paused),
        problems=problems(tx),
        hosts=host_loads(tx),
        trigger_counts=overview.trigger_counts(tx.db),
        triggers=[_line(tx, trigger) for trigger in featured],
        queue_count=overview.queue_count(tx.db),
        queues=overview.item_counts(tx.db) if every_queue else overview.busiest_queues(tx.db, rows, MOST_COUNTED + 1),
        job_counts=overview.job_counts(tx.db),
        jobs=unfinished[:rows],
        alerts=[alert for alert in reversed(alerts) if alert.at > tx.now - times.DAY],
    )


def as_json(tx: Txn) -> Document:
    """Return the status under the keys of `status --json`."""
    found, zone = status(tx, _ALERTS_IN_JSON, every_queue=True), tx.zone
    hosts = [
        {
            "name": each.host.name,
            "machine": each.host.machine,
            "status": each.status,
            "paused": bool(each.host.paused),
            "seen_at": shapes.time(each.host.seen_at, zone),
            "runtimes": each.runtimes,
            "busy": each.busy,
        }
        for each in found.hosts
    ]
    return {
        "healthy": not found.problems,
        "problems": [problem._asdict() for problem in found.problems],
        "database": found.database,
        "now": times.iso(found.now, zone),
        "last_pass_at": shapes.time(found.last_pass_at, zone),
        "paused": found.paused,
        "hosts": hosts,
        "triggers": found.trigger_counts._asdict(),
        "queues": [{"name": name, "counts": counts} for name, counts in found.queues],
        "jobs": found.job_counts,
        "alerts": [shapes.event(alert, zone) for alert in found.alerts],
    }
