"""Whether an installation needs an operator, and what it is doing. Nothing here changes anything."""

from typing import NamedTuple

from rpatrig.engine.jobs.host_loads import HostLoad, host_loads
from rpatrig.engine.reports import shapes
from rpatrig.engine.reports.chains import step_views
from rpatrig.engine.reports.chains.step_views import StepView
from rpatrig.engine.reports.problems import notices, problems
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import kinds, schedules
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import Event, Level
from rpatrig.model.findings import Problem
from rpatrig.model.jobs import Job
from rpatrig.model.json_output import Document
from rpatrig.model.states import ACTIVE_STATES, WAITING_STATES, JobState, Result
from rpatrig.store import catalog, events, jobs, overview

MOST_COUNTED = 100_000
_RECENT_JOBS = 8
_ALERTS_IN_JSON = 20
_STEPS_IN_JSON = 1000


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
    notices: list[Problem]
    step_counts: dict[str, int]
    steps: list[StepView]  # those that are blocked, then those that wait
    hosts: list[HostLoad]
    trigger_counts: overview.TriggerCounts
    triggers: list[TriggerLine]
    queue_count: int
    queues: list[tuple[str, dict[str, int]]]
    job_counts: dict[str, int]
    timed_out: int  # of the stopped jobs
    jobs: list[Job]  # those that run, then those that wait
    alerts: list[Event]  # of the last day, latest first

    @property
    def job_outcomes(self) -> dict[str, int]:
        """The jobs by state, with those that timed out apart from those that a person stopped."""
        stopped = self.job_counts[JobState.STOPPED] - self.timed_out
        return {**self.job_counts, Result.TIMED_OUT: self.timed_out, JobState.STOPPED: stopped}


def _line(tx: Txn, trigger: Trigger) -> TriggerLine:
    recent = list(jobs.search(tx.db, trigger=trigger.name, limit=_RECENT_JOBS))
    return TriggerLine(trigger, kinds.of(trigger).describe(tx, trigger), schedules.next_firing(tx, trigger), recent)


def status(tx: Txn, rows: int, *, every_queue: bool = False) -> Status:
    """Sum up the installation, with at most `rows` of each list.

    Items are counted up to MOST_COUNTED, or exactly with `every_queue`.
    """
    installation = catalog.installation(tx.db)
    found = problems(tx)
    in_trouble = list(dict.fromkeys(problem.trigger for problem in found if problem.trigger))[:rows]
    first = filter(None, (catalog.find(tx.db, Trigger, name) for name in in_trouble))
    featured = list(dict.fromkeys([*first, *overview.soonest_triggers(tx.db, rows)]))[:rows]
    states = (*ACTIVE_STATES, *WAITING_STATES, JobState.SUSPENDED)
    unfinished = [job for state in states for job in jobs.search(tx.db, state=state, limit=rows)]
    alerts = list(events.search(tx.db, events.Filter(level=Level.ERROR), rows))
    step_counts, held = overview.held_steps(tx.db, rows)
    return Status(
        database=tx.db.label,
        now=tx.now,
        timezone=tx.settings.timezone,
        last_pass_at=installation.last_pass_at,
        paused=bool(installation.all_paused),
        problems=found,
        notices=notices(tx),
        step_counts=step_counts,
        steps=[step_views.view(tx, step) for step in held],
        hosts=host_loads(tx),
        trigger_counts=overview.trigger_counts(tx.db),
        triggers=[_line(tx, trigger) for trigger in featured],
        queue_count=overview.queue_count(tx.db),
        queues=overview.item_counts(tx.db) if every_queue else overview.busiest_queues(tx.db, rows, MOST_COUNTED + 1),
        job_counts=overview.job_counts(tx.db),
        timed_out=overview.count_timed_out(tx.db),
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
    held = (step_views.view(tx, step) for step in overview.held_steps(tx.db, _STEPS_IN_JSON)[1])
    return {
        "healthy": not found.problems,
        "problems": [problem._asdict() for problem in found.problems],
        "notices": [notice._asdict() for notice in found.notices],
        "database": found.database,
        "now": times.iso(found.now, zone),
        "last_pass_at": shapes.time(found.last_pass_at, zone),
        "paused": found.paused,
        "hosts": hosts,
        "triggers": found.trigger_counts._asdict(),
        "queues": [{"name": name, "counts": counts} for name, counts in found.queues],
        "step_counts": found.step_counts,
        "steps": [{"trigger": each.step.trigger, **step_views.as_json(tx, each)} for each in held],
        "jobs": found.job_counts,
        "timed_out_jobs": found.timed_out,
        "alerts": [shapes.event(alert, zone) for alert in found.alerts],
    }
