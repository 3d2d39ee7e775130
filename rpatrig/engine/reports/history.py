"""How each trigger's jobs went: its latest result, its trouble, and what happened when in a period."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from rpatrig.engine.reports import definition_shapes, problems, shapes
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import schedules
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import EventKind
from rpatrig.model.findings import Problem
from rpatrig.model.jobs import Job
from rpatrig.model.json_output import Document
from rpatrig.model.states import ACTIVE_STATES, JobState, Result, TriggerKind
from rpatrig.store import history, jobs, overview

ALERT = "alert"
_PAGE = 500
_MOST_JOBS = 1000


class Row(NamedTuple):
    trigger: Trigger
    troubles: list[Problem]

    @property
    def failed(self) -> bool:
        return bool(self.trigger.last_result and self.trigger.last_result.is_fault)

    @property
    def usual_duration(self) -> float | None:
        return median(durations) if (durations := self.trigger.good_durations) else None


class History:
    """The triggers, or only one, in the order in which an operator should see them."""

    def __init__(self, tx: Txn, since: float, only: Trigger | None = None) -> None:
        self.tx, self.since = tx, since
        self.troubles: defaultdict[str | None, list[Problem]] = defaultdict(list)
        for problem in problems.of_triggers(tx):
            if only is None or problem.trigger == only.name:
                self.troubles[problem.trigger].append(problem)
        names = [only.name] if only else overview.triggers_by_result(tx.db, since)
        self.names = sorted(names, key=lambda name: name not in self.troubles)

    def rows(self, limit: int | None = None) -> Iterator[Row]:
        """Yield the rows, reading a page at a time."""
        names = self.names[:limit]
        for start in range(0, len(names), _PAGE):
            for trigger in overview.triggers_named(self.tx.db, names[start : start + _PAGE]):
                yield Row(trigger, self.troubles.get(trigger.name, []))

    def lane(self, trigger: Trigger, cells: int) -> list[set[str]]:
        """Divide the period into cells, and return what each holds.

        That is any result, `running`, `pending`, `skipped`, `missed` and ALERT.
        """
        tx, lane = self.tx, [set[str]() for _ in range(cells)]
        period = tx.cached(("period", self.since, cells), lambda: history.period(tx.db, self.since, tx.now, cells))

        def fill(what: str, first: int, last: int) -> None:
            for cell in lane[max(0, first) : max(0, last + 1)]:
                cell.add(what)

        for state, created, started, ended in history.jobs_in_cells(tx.db, trigger.name, period):
            fill(JobState.PENDING, created, started - 1)
            ongoing = JobState.RUNNING if state in ACTIVE_STATES else JobState.PENDING
            fill(state if state in tuple(Result) else ongoing, started, ended)
        for kind, is_alert, at, first, last in history.events_in_cells(tx.db, trigger.name, period):
            if is_alert:
                fill(ALERT, at, at)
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
    }
    if latest is not None:
        keys = ("id", "state", "result", "created_at", "started_at", "ended_at", "duration", "exit_code", "reason")
        shaped = (shapes.job(job, tx.zone, tx.now) for job in latest)
        document["jobs"] = [{key: job[key] for key in keys} for job in shaped]
    return document
