"""Queue triggers, which create jobs for a backlog. `kinds.Kind` says what each function is for."""

from collections.abc import Callable

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import backlog, create_jobs, results
from rpatrig.engine.triggers.create_jobs import ManualStart
from rpatrig.engine.triggers.results import Trouble
from rpatrig.model.definitions import Process, Trigger
from rpatrig.model.errors import ConflictError, InvalidError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import EndKind, JobState, Progress
from rpatrig.model.wording import counted, quoted
from rpatrig.rules.scaling import scale
from rpatrig.store import catalog, items, triggers

_IGNORED_FOR = 16.0  # seconds of back-off, which it takes five such jobs in a row to reach


def describe(tx: Txn, trigger: Trigger) -> str:
    words = f"from {counted(trigger.min_items, 'item')} in queue {trigger.queue}"
    if trigger.max_jobs > 1:
        words += f", up to {trigger.max_jobs} jobs, one more per {counted(trigger.items_per_job or 1, 'item')}"
    return words + (f", {trigger.window}" if trigger.window else "") + (", on working days" if trigger.calendar else "")


def check(tx: Txn, trigger: Trigger, process: Process) -> None:
    if trigger.max_jobs > 1 and trigger.items_per_job is None:
        hint = "Use --items-per-job 10, say, for another job for every 10 items."
        raise InvalidError("--max-jobs above 1 needs --items-per-job.", hint)
    if (other := triggers.of_queue(tx.db, trigger.its_queue)) and other.name != trigger.name:
        cause = f"queue {quoted(trigger.queue)} already has trigger {quoted(other.name)}, and takes only one."
        raise ConflictError(cause, "Edit or delete that trigger.")


def plan(tx: Txn, old: Trigger | None, new: Trigger, *, strict: bool) -> Trigger:
    return new._replace(
        next_at=None, judged_until=None, judge_at=None
    )  # The evaluation that follows the saving sets it.


def saved(tx: Txn, old: Trigger | None, new: Trigger) -> Trigger:
    if new.calendar and not (old and old.calendar == new.calendar) and tx.calendar(new.calendar).weekend is None:
        tx.warn(f"calendar {quoted(new.calendar)} has no weekend, so this trigger will run on weekends.")
    if not backlog.running_covers(tx, new):
        tx.warn(backlog.RUNNING_NOT_CAPPED)
    verb = "created" if old is None else "enabled" if old.disabled else "edited"
    return backlog.evaluate(tx, new, f"the trigger was {verb}")


def run_due(tx: Txn, trigger: Trigger) -> Trigger:
    return backlog.evaluate(tx, trigger, "it was due for another look")


def drop_due(tx: Txn, trigger: Trigger, verb: str, kept_from: float | None = None) -> None:
    """Do nothing: its items stay in their queue."""


def start_now(tx: Txn, trigger: Trigger, start: ManualStart) -> list[int]:
    scaling = scale(*backlog.measure(tx, trigger), running_covers=backlog.running_covers(tx, trigger))
    if scaling.capacity <= 0 and not start.force:
        tx.record(Level.INFO, EventKind.AT_CAPACITY, backlog.AT_CAPACITY, trigger=trigger.name, repeats=True)
        tx.notes.append(f"{backlog.AT_CAPACITY}. Use --force to create one anyway.")
        return []
    ids = create_jobs.create(tx, trigger, start.job(tx, trigger, trigger.targets[0]), 1)
    catalog.update(tx.db, trigger, arrivals=0)
    tx.record(Level.INFO, EventKind.FIRED, f"Started by hand: created {create_jobs.named(ids)}", trigger=trigger.name)
    return ids


def most_running(tx: Txn, trigger: Trigger) -> int | None:
    return trigger.max_jobs if backlog.running_covers(tx, trigger) else None


def job_ended(tx: Txn, trigger: Trigger, job: Job, ending: Ending) -> None:
    if job.operator_stopped:
        return  # Replacing it at once would undo the stop.
    hit_limit = ending.how == EndKind.FAILURE_LIMIT or job.headway == Progress.FAILURE_LIMIT
    stalled = job.headway == Progress.ONLY_FAILURES or (job.headway == Progress.NONE and _ignored_items(tx, job))
    if job.queue == trigger.queue and (stalled or hit_limit):
        trigger = backlog.back_off(tx, trigger, hold=hit_limit)
        if job.headway == Progress.NONE and job.state == JobState.SUCCESSFUL and trigger.backoff >= _IGNORED_FOR:
            _report_ignored_items(tx, trigger, job)
    if trigger.reassess:
        backlog.evaluate(tx, trigger, f"job {job.id} ended")


def _report_ignored_items(tx: Txn, trigger: Trigger, job: Job) -> None:
    message = f"Its jobs keep ending without claiming any of the items that wait in queue {quoted(trigger.queue)}"
    detail = "Give the trigger --each-item, or have its command claim items itself."
    tx.record(Level.ERROR, EventKind.BACKOFF, message, detail=detail, trigger=trigger.name, job_id=job.id)
    results.note(tx, trigger.name, Trouble(EventKind.BACKOFF, message))


def _ignored_items(tx: Txn, job: Job) -> bool:
    suspended_with_one = job.state == JobState.SUSPENDED and items.held_by(tx.db, job.id)
    return not suspended_with_one and items.count_ready(tx.db, job.queue or "", tx.now, 1) > 0


def clock_went_back(tx: Txn, trigger: Trigger, seen: float) -> None:
    backlog.look_again_by(tx, catalog.update(tx.db, trigger, backoff_until=None), tx.now)


def calendar_will_change(tx: Txn, trigger: Trigger) -> Callable[[], object]:
    return lambda: backlog.evaluate(tx, trigger, "its calendar was edited")
