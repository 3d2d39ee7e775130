"""How each trigger's jobs went: its latest result, its trouble, and what happened when in a period."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from statistics import median
from typing import NamedTuple

from rpatrig.engine.reports import definition_shapes, problems, shapes
from rpatrig.engine.reports.chains import find_runs, step_views
from rpatrig.engine.reports.chains.step_views import StepView
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import schedules
from rpatrig.engine.triggers.chains import runs
from rpatrig.model.definitions import Process, Trigger
from rpatrig.model.events import EventKind
from rpatrig.model.findings import Problem
from rpatrig.model.jobs import Job
from rpatrig.model.json_output import Document
from rpatrig.model.states import ACTIVE_STATES, AlertOn, JobState, Result, StepState, TriggerKind
from rpatrig.store import catalog, history, jobs, overview, steps

ALERT = "alert"
RETRIED = history.RETRIED
_PAGE = 500
_MOST_JOBS = 1000


def outcome(job: Job) -> str:
    """Return a job's result or state. A failure that another try has followed is only RETRIED."""
    return RETRIED if job.superseded and job.result and job.result.is_fault else job.result or job.state


def _last_is_fault(trigger: Trigger) -> bool:
    return bool(trigger.last_result and trigger.last_result.is_fault)


def _has_failed(tx: Txn, trigger: Trigger) -> bool:
    """Return whether its last job failed. Under `--alert-on output`, a silent exit status is routine."""
    if trigger.last_result != Result.FAULTED or trigger.trouble:
        return _last_is_fault(trigger)
    process = catalog.find(tx.db, Process, trigger.process)
    return (trigger.alert_on or (process and process.alert_on)) != AlertOn.OUTPUT


def _held_step(tx: Txn, trigger: Trigger) -> StepView | None:
    """Return its step in the latest run, if that waits, is blocked or needs an approval."""
    if not (trigger.has_conditions or trigger.approval):
        return None
    root = tx.cached(("root", trigger.root or trigger.name), lambda: runs.root_of(tx, trigger))
    head = tx.cached(("latest run", root.name), lambda: find_runs.latest(tx, root))
    found = step_views.view(tx, step) if head and (step := steps.in_run(tx.db, head, trigger.name)) else None
    is_held = found and (found.state in (StepState.WAITING, StepState.BLOCKED) or found.held_by == step_views.APPROVAL)
    return found if is_held else None


class Row(NamedTuple):
    trigger: Trigger
    troubles: list[Problem]
    failed: bool
    held: StepView | None

    @property
    def usual_duration(self) -> float | None:
        return median(durations) if (durations := self.trigger.good_durations) else None


class History:
    """The triggers, or only one, in the order in which an operator should see them."""

    def __init__(self, tx: Txn, since: float, only: Trigger | None = None) -> None:
        self.tx, self.since, self._only = tx, since, only
        self.troubles: defaultdict[str | None, list[Problem]] = defaultdict(list)
        for problem in problems.of_triggers(tx):
            if only is None or problem.trigger == only.name:
                self.troubles[problem.trigger].append(problem)
        names = [only.name] if only else overview.triggers_by_result(tx.db, since)
        self.names = sorted(names, key=lambda name: name not in self.troubles)

    @cached_property
    def other_problems(self) -> list[Problem]:
        """The reasons for which `status --check` fails that are in no row. One trigger gets those that concern it."""
        found = [each for each in problems.problems(self.tx) if each.trigger is None]
        if not (only := self._only):
            return found
        return [each for each in found if each.queue in (None, only.queue) and each.calendar in (None, only.calendar)]

    @cached_property
    def notices(self) -> list[Problem]:
        """What a person should see, and is no row's trouble."""
        found = (each for each in problems.notices(self.tx) if each not in self.troubles.get(each.trigger, ()))
        return [each for each in found if not self._only or each.trigger == self._only.name]

    def has_failure(self) -> bool:
        """Return whether some trigger's last job failed, where none is in trouble. Those then come first."""
        return any(row.failed for row in takewhile(lambda row: _last_is_fault(row.trigger), self.rows()))

    def rows(self, limit: int | None = None) -> Iterator[Row]:
        """Yield the rows, reading a page at a time."""
        names = self.names[:limit]
        for start in range(0, len(names), _PAGE):
            for trigger in overview.triggers_named(self.tx.db, names[start : start + _PAGE]):
                troubles = self.troubles.get(trigger.name, [])
                yield Row(trigger, troubles, _has_failed(self.tx, trigger), _held_step(self.tx, trigger))

    def lane(self, trigger: Trigger, cells: int) -> list[set[str]]:
        """Divide the period into cells, and return what each holds.

        That is any result, `running`, `pending`, `skipped`, `missed`, `blocked`, RETRIED and ALERT.
        """
        tx, lane = self.tx, [set[str]() for _ in range(cells)]
        period = tx.cached(("period", self.since, cells), lambda: history.period(tx.db, self.since, tx.now, cells))

        def fill(what: str, first: int, last: int) -> None:
            for cell in lane[max(0, first) : max(0, last + 1)]:
                cell.add(what)

        for state, created, started, ended in history.jobs_in_cells(tx.db, trigger.name, period):
            fill(JobState.PENDING, created, started - 1)
            ongoing = JobState.RUNNING if state in ACTIVE_STATES else JobState.PENDING
            fill(state if state in (*Result, RETRIED) else ongoing, started, ended)
        for kind, is_alert, at, first, last in history.events_in_cells(tx.db, trigger.name, period):
            if is_alert:
                fill(ALERT, at, at)
            if kind == EventKind.BLOCKED:
                fill(kind, at, at)
            if kind in history.UNFIRED:
                for cell in (first, *self._scheduled_cells(trigger, period, first + 1, last)):
                    fill(EventKind.MISSED if kind == EventKind.MISSED else EventKind.SKIPPED, cell, cell)
        return lane

    def _scheduled_cells(self, trigger: Trigger, period: history.Period, first: int, last: int) -> Iterator[int]:
        """Yield those of these cells that had a scheduled time. An event has only the first and last of its times."""
        if trigger.kind != TriggerKind.TIME or first > last:
            return
        plan = schedules.schedule(self.tx, trigger)
        for cell in range(max(0, first), last + 1):
            start = period.since + cell * period.cell_time
            at = schedules.next_due(plan, max(start - 0.001, trigger.scheduled_since))
            if at is not None and at < start + period.cell_time + 0.001 * (cell == period.cells - 1):
                yield cell


def latest_jobs(tx: Txn, trigger: str, count: int) -> list[Job]:
    """Return a trigger's latest jobs, newest first."""
    return list(jobs.search(tx.db, trigger=trigger, limit=min(count, _MOST_JOBS)))[::-1]


def as_json(tx: Txn, row: Row, latest: list[Job] | None = None) -> Document:
    """Return a row under the keys of `history --json`."""
    trigger = row.trigger
    document = {
        "trigger": trigger.name,
        "enabled": not trigger.disabled,
        "trouble": row.troubles[0].kind if row.troubles else None,
        "trouble_message": "; ".join(each.message for each in row.troubles) or None,
        **definition_shapes.last_result(trigger, tx.zone),
        "last_job": trigger.last_job,
        "usual_duration": shapes.seconds(row.usual_duration),
        "good_durations": trigger.good_durations,
        "succeeded_at": shapes.time(trigger.succeeded_at, tx.zone),
        "failures": trigger.failures,
        "step_state": row.held and row.held.state,
        "step_reason": row.held and row.held.reason,
    }
    if latest is not None:
        keys = ("id", "state", "result", "created_at", "started_at", "ended_at", "duration", "exit_code", "reason")
        shaped = (shapes.job(job, tx.zone, tx.now) for job in latest)
        document["jobs"] = [{key: job[key] for key in (*keys, "attempt", "retry_of")} for job in shaped]
    return document
