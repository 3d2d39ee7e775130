"""Evaluating a queue trigger: how many jobs its backlog calls for now, and when to look again."""

from typing import NamedTuple

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs
from rpatrig.model import times
from rpatrig.model.definitions import Calendar, Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.states import ACTIVE_STATES, JobState
from rpatrig.model.wording import quoted
from rpatrig.rules import opening_hours
from rpatrig.rules.scaling import Limits, Load, Scaling, enough_to_count, next_backoff, scale
from rpatrig.store import calendars, catalog, items, jobs

AT_CAPACITY = "The trigger could not create a job as the maximum number of jobs has been reached"
RUNNING_NOT_CAPPED = "with the pending jobs strategy, --max-jobs caps pending jobs only: running jobs are not capped."
# Counting this far costs next to nothing, and keeps the arithmetic of small queues exact.
_ALWAYS_COUNTED = 100


class Verdict(NamedTuple):
    """What an evaluation decides, and why."""

    kind: EventKind  # holiday, window, backoff, empty, too-few, covered, at-capacity or scaled
    message: str
    scaling: Scaling | None = None
    look_again_at: float | None = None  # when time alone may change it
    level: Level = Level.INFO


def running_covers(tx: Txn, trigger: Trigger) -> bool:
    own = trigger.pending_jobs_strategy
    return not (tx.settings.pending_jobs_strategy if own is None else own)


def closure(tx: Txn, trigger: Trigger, at: float) -> opening_hours.Closure | None:
    if not trigger.calendar and not trigger.window:
        return None
    zone, calendar = times.zone(trigger.timezone), None
    if trigger.calendar:
        day = times.local_date(at, zone)
        calendar = calendars.load(tx.db, catalog.get(tx.db, Calendar, trigger.calendar), day, day)
    return opening_hours.closure(at, zone, trigger.window, calendar)


def blackout_end(tx: Txn, trigger: Trigger, at: float | None = None) -> float | None:
    """Return when the trigger's blackout ends, if one is in force now or at this time."""
    if not trigger.blackout:
        return None
    return opening_hours.blackout_end(trigger.blackout, at or tx.now, times.zone(trigger.timezone))


def backing_off(tx: Txn, trigger: Trigger) -> bool:
    return trigger.backoff_until is not None and tx.now < trigger.backoff_until


def lets_jobs_claim(tx: Txn, trigger: Trigger) -> bool:
    switched_off = trigger.disabled or trigger.expired(tx.now)
    return not (switched_off or (trigger.held and backing_off(tx, trigger)) or closure(tx, trigger, tx.now))


def measure(tx: Txn, trigger: Trigger) -> tuple[Load, Limits]:
    limits = Limits(trigger.min_items, trigger.max_jobs, trigger.items_per_job or 1)
    states = jobs.unfinished_by_state(tx.db, trigger.name)
    pending, running = states[JobState.PENDING], sum(states[state] for state in (*ACTIVE_STATES, JobState.RESUMED))
    enough = max(_ALWAYS_COUNTED, enough_to_count(limits, pending + running))
    new = items.count_ready(tx.db, trigger.its_queue, tx.now, enough + 1)
    return Load(min(new, enough), pending, running, more=new > enough), limits


def assess(tx: Txn, trigger: Trigger, added: int = 0) -> Verdict:
    """Return what an enabled trigger would do now, `added` items having just arrived. Changes nothing."""
    if closed := closure(tx, trigger, tx.now):
        return Verdict(
            EventKind(closed.kind), f"No job: {closed.reason}", None, closed.until if trigger.reassess else None
        )
    if trigger.backoff_until and backing_off(tx, trigger):
        cause = "its items kept failing" if trigger.held else "its last job made no progress"
        until = times.readable(trigger.backoff_until, times.zone(trigger.timezone))
        return Verdict(EventKind.BACKOFF, f"No job: backing off until {until}, as {cause}", None, trigger.backoff_until)
    load, limits = measure(tx, trigger)
    if added and trigger.scale_by == "arrivals":
        load = load._replace(arrivals=trigger.arrivals + added)
    # An add to items that were already waiting cannot change how long the oldest has waited.
    patience_ends = None
    if 0 < load.new < limits.min_items and (not added or load.new <= added):
        since = items.waiting_since(tx.db, trigger.its_queue, tx.now) or tx.now
        patience_ends = since + (trigger.max_wait or times.DAY)
    overdue = patience_ends is not None and patience_ends <= tx.now
    load = load._replace(waited_too_long=overdue and trigger.max_wait is not None)
    scaling = scale(load, limits, running_covers=running_covers(tx, trigger))
    if scaling.to_create:
        return Verdict(EventKind.SCALED, "The backlog calls for more jobs", scaling)
    if scaling.at_capacity:
        return Verdict(EventKind.AT_CAPACITY, AT_CAPACITY, scaling)
    if scaling.desired:
        return Verdict(EventKind.COVERED, "No job: the jobs there are already cover the backlog", scaling)
    if not load.new:
        return Verdict(EventKind.EMPTY, "No job: no item is waiting", scaling)
    too_few = f"too few items in queue {quoted(trigger.queue)} for --min-items {limits.min_items}"
    if overdue:
        message = f"Items have waited over a day, as there are {too_few}. --max-wait would start a job for them"
        return Verdict(EventKind.TOO_FEW, message, scaling, level=Level.WARNING)
    return Verdict(EventKind.TOO_FEW, f"No job: {too_few}", scaling, patience_ends)


def evaluate(tx: Txn, trigger: Trigger, cause: str, added: int = 0) -> Trigger:
    """Create the jobs that the backlog calls for, record why, and note when to look again."""
    if trigger.disabled or trigger.expired(tx.now):
        return trigger
    verdict = assess(tx, trigger, added)
    detail = "\n".join([f"evaluated as {cause}", *(verdict.scaling.working() if verdict.scaling else [])])
    arrivals = trigger.arrivals + added if trigger.scale_by == "arrivals" else 0
    if verdict.scaling and verdict.scaling.to_create:
        job = create_jobs.blueprint(tx, trigger, trigger.targets[0])
        message = f"Created {create_jobs.named(create_jobs.create(tx, trigger, job, verdict.scaling.to_create))}"
        tx.record(Level.INFO, verdict.kind, message, detail=detail, trigger=trigger.name)
        arrivals = 0
    else:
        tx.record(verdict.level, verdict.kind, verdict.message, detail=detail, trigger=trigger.name, repeats=True)
    # An add only brings the next look forward: it must not put off one that is due for another reason.
    moments = [trigger.next_at if added and trigger.next_at else tx.now + tx.settings.queue_recheck]
    if verdict.look_again_at:
        moments.append(verdict.look_again_at)
    if trigger.reassess and not added and (release := items.next_release(tx.db, trigger.its_queue, tx.now)):
        moments.append(release)
    if trigger.next_at is None or min(moments) < trigger.next_at:
        tx.db.announce()
    return catalog.update(tx.db, trigger, next_at=min(moments), arrivals=arrivals)


def look_again_by(tx: Txn, trigger: Trigger, at: float) -> Trigger:
    if trigger.disabled or (trigger.next_at is not None and trigger.next_at <= at):
        return trigger
    tx.db.announce()
    return catalog.update(tx.db, trigger, next_at=at)


def back_off(tx: Txn, trigger: Trigger, *, hold: bool) -> Trigger:
    """Wait before the next job: twice as long as last time or, with `hold`, until the next recheck."""
    recheck = tx.settings.queue_recheck
    if backing_off(tx, trigger) and (trigger.held or not hold):
        return trigger  # Jobs that failed side by side count once.
    backoff = next_backoff(trigger.backoff, recheck)
    until = tx.now + (recheck if hold else backoff)
    return catalog.update(
        tx.db, trigger, backoff=backoff, backoff_until=until, held=hold, trouble_seen=trigger.trouble_seen and not hold
    )
