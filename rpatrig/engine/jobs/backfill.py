"""Making a run for each past time at which a trigger never had a job."""

from datetime import date, datetime, time
from itertools import islice, takewhile
from typing import TYPE_CHECKING, NamedTuple

from rpatrig.engine import audit
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import firing, schedules
from rpatrig.engine.triggers.chains import progress, runs
from rpatrig.model import limits, times
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import InvalidError
from rpatrig.model.jobs import Step
from rpatrig.model.states import JobState, StepState, TriggerKind
from rpatrig.model.wording import counted, quoted
from rpatrig.store import catalog, jobs, steps, triggers

if TYPE_CHECKING:
    from rpatrig.rules.schedule.occurrences import Occurrence


class PastTime(NamedTuple):
    at: float
    is_backfilled: bool
    reason: str | None = None  # why it is left alone
    rerun: int | None = None  # its job that failed


def _times(tx: Txn, root: Trigger, first: date, last: date) -> "list[Occurrence]":
    if root.kind != TriggerKind.TIME:
        hint = f"Backfill its root, {quoted(root.root)}." if root.root else "Use `rpatrig trigger start-now --for`."
        raise InvalidError(f"{quoted(root.name)} has no schedule, so it has no past times.", hint)
    if last < first:
        raise InvalidError(f"--to {last} is before --from {first}.")
    zone = times.zone(root.timezone)
    start, end = times.instant(datetime.combine(first, time()), zone), min(times.as_deadline(last, zone), tx.now)
    known_from = max(tx.now - tx.settings.keep_history, catalog.installation(tx.db).pruned_until)
    if start < known_from:
        cause = f"history from before {schedules.shown(root, known_from)} is gone, so it is not known what ran then."
        raise InvalidError(cause, "Give a later --from. For one time that you know did not run, use `start-now --for`.")
    plan = schedules.schedule(tx, root, as_if_since=0.0)
    found = list(islice(takewhile(lambda each: each.at <= end, plan.firings(start - 1)), limits.BACKFILL_RUNS + 1))
    if len(found) > limits.BACKFILL_RUNS:
        raise InvalidError(f"these dates have over {limits.BACKFILL_RUNS:,} times.", "Backfill them in parts.")
    return found


def _judge(tx: Txn, root: Trigger, due: "Occurrence") -> PastTime:
    head = runs.find_run(tx, root, due.at)[1]
    if head and head.state != StepState.MISSED:
        counted_jobs = (
            job
            for step in steps.of_run(tx.db, head.id)
            if step.state != StepState.WAIVED
            for job in jobs.of_step(tx.db, step.id)
        )
        failed = next((job for job in counted_jobs if job.result and job.state != JobState.SUCCESSFUL), None)
        reason = f"job {failed.id} of {quoted(failed.trigger)} is {failed.result}" if failed else f"it is {head.state}"
        return PastTime(due.at, False, reason, failed.id if failed else None)
    fired = [triggers.firing(tx.db, root.name, at) for at in due.stands_for]
    fired.append(schedules.earlier_in_month(tx, root, due.at))
    if due.at < root.scheduled_since:
        fired.append(
            schedules.fired_on_day_of(tx, root, due.at)
            if not head and len(schedules.first_two_of_day(tx, root, due.at)) == 1
            else None
        )
    if ran := next((each for each in fired if each and each.jobs), None):
        return PastTime(due.at, False, f"it ran for {schedules.shown(root, ran.fired_for)}")
    if not head and root.created_at < due.at < root.scheduled_since:
        return PastTime(due.at, False, "its schedule was another then")
    if root.next_at is not None and root.next_at <= due.at and due.at > tx.now - tx.settings.misfire_grace:
        return PastTime(due.at, False, "the next pass fires it")
    return PastTime(due.at, True)


def _queue_run(tx: Txn, root: Trigger, at: float, before: Step | None) -> Step:
    changes = steps.Changes(state=StepState.WAITING, reason=None, by_hand=True, backfilled=True)
    changes["follows"] = before.id if before else None
    if known := runs.find_run(tx, root, at)[1]:
        for step in steps.of_run(tx.db, known.id)[1:]:
            steps.update(tx.db, step, backfilled=True)
        head = steps.update(tx.db, known, **changes)
        progress.pass_on(tx, [head])
    else:
        runs.add_chain(tx, root, head := steps.insert(tx.db, runs.first_step(tx, root, at)._replace(**changes)))
    firing.record_made_up(tx, root, at, root.jobs * len(root.targets))
    runs.bind(tx, head)
    return head


def backfill(tx: Txn, name: str, first: date, last: date) -> list[PastTime]:
    """Queue the runs, which then go in order and one at a time. Return every time in these dates, with its fate."""
    root = catalog.get(tx.db, Trigger, name)
    found = [_judge(tx, root, due) for due in _times(tx, root, first, last)]
    before = steps.last_in_backfill(tx.db, name)
    queued = []
    for each in (each for each in found if each.is_backfilled):
        queued.append(before := _queue_run(tx, root, each.at, before))
    if queued:
        message = f"{audit.label(root)} was backfilled from {first} to {last} ({counted(len(queued), 'run')})"
        audit.record(tx, message, about=root)
        progress.reconsider(tx, queued[:1])
    return found
