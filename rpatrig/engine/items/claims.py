"""The life of an item once it is in a queue: claimed, then finished, retried or abandoned."""

import re
from collections.abc import Callable
from functools import partial

from rpatrig.engine import isolation
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.definitions import Queue, Trigger
from rpatrig.model.errors import ConflictError, InvalidError, SupersededError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.incidents import Topic
from rpatrig.model.items import Attempt, Item, Outcome
from rpatrig.model.jobs import Job
from rpatrig.model.states import Failure, ItemState, JobState, Progress, TriggerKind
from rpatrig.model.wording import command_line, quoted
from rpatrig.store import catalog, items, jobs, triggers, trouble

_REPLACED_BY = {
    Progress.FOUND_NOTHING: (Progress.NONE,),
    Progress.ONLY_FAILURES: (Progress.NONE, Progress.FOUND_NOTHING),
    Progress.SOME: (Progress.NONE, Progress.FOUND_NOTHING, Progress.ONLY_FAILURES, Progress.FAILURE_LIMIT),
    Progress.FAILURE_LIMIT: (Progress.NONE, Progress.FOUND_NOTHING, Progress.ONLY_FAILURES, Progress.SOME),
}
_STATE_AFTER = {
    None: ItemState.SUCCESSFUL,
    Failure.BUSINESS: ItemState.FAILED,
    Failure.APPLICATION: ItemState.FAILED,
    Failure.INTERRUPTED: ItemState.ABANDONED,
}


def label(item: Item) -> str:
    reference = f" ({item.reference})" if item.reference else ""
    return f"Item {item.id}{reference} of queue {quoted(item.queue)}"


def trigger_of(tx: Txn, queue: str) -> str | None:
    trigger = triggers.of_queue(tx.db, queue)
    return trigger.name if trigger else None


def record(
    tx: Txn, level: Level, kind: EventKind, item: Item, message: str, detail: str | None = None, *, alone: bool = False
) -> None:
    """Write an event about an item, under its job and its queue's trigger."""
    about, trigger = Topic("queue", item.queue), trigger_of(tx, item.queue)
    tx.record(level, kind, message, detail=detail, trigger=trigger, job_id=item.job_id, about=about, alone=alone)


def _may_claim(tx: Txn, job: Job) -> bool:
    if job.state != JobState.RUNNING or job.suspending:
        return False
    if jobs.is_paused(tx.db, job):
        return False
    from rpatrig.engine.triggers import backlog

    trigger = catalog.find(tx.db, Trigger, job.trigger)
    if trigger and backlog.blackout_end(tx, trigger):
        return False
    if job.manual or job.queue is None:
        return True
    return trigger is not None and (trigger.kind != TriggerKind.QUEUE or backlog.lets_jobs_claim(tx, trigger))


def claim(tx: Txn, queue: str, job_id: int | None, count: int = 1) -> list[Item]:
    """Take the next items, for a job or for a worker outside any."""
    if not (conditions := items.claim_conditions(tx.db, queue, tx.now)):
        catalog.get(tx.db, Queue, queue)
        return []
    timeout, paused, some_came_due = conditions
    job = None if job_id is None else jobs.find(tx.db, job_id)
    claimed = []
    if not paused and (job_id is None or (job and _may_claim(tx, job))):
        if some_came_due:
            items.release_postponed(tx.db, queue, tx.now)
        claimed = items.claim(tx.db, queue, job, tx.now, tx.now + timeout, count)
    if not claimed and job and job.queue == queue:
        note_progress(tx, job.id, Progress.FOUND_NOTHING)
    return claimed


def note_progress(tx: Txn, job_id: int | None, progress: Progress) -> None:
    """Remember the best that a job has done, which decides whether its trigger backs off when it ends."""
    if job_id is not None:
        ended_item = tx.now if progress in (Progress.SOME, Progress.ONLY_FAILURES) else None
        jobs.replace_progress(tx.db, job_id, progress, _REPLACED_BY[progress], ended_item)
        if progress == Progress.SOME:
            triggers.end_backoff(tx.db, job_id)


def trip_if_failing(tx: Txn, job_id: int | None, limit: int) -> bool:
    """Return whether a job has reported too many failures in a row, and if so note that it hit the limit."""
    if not (limit and job_id and (job := jobs.find(tx.db, job_id)) and job.failures_in_a_row >= limit):
        return False
    note_progress(tx, job_id, Progress.FAILURE_LIMIT)
    return True


def resolve(tx: Txn, claim_or_id: str, job_id: int | None = None) -> Item:
    """Return the item that a claim is on, provided that the claim still stands. An operator may give a bare id."""
    if not (match := re.fullmatch(r"([0-9]{1,18})(?:\.([0-9]{1,18}))?", claim_or_id.strip())):
        raise InvalidError(f"{quoted(claim_or_id)} is not a claim.", 'Give the "claim" value, such as 17.1.')
    item = items.get(tx.db, int(match[1]))
    if match[2] and job_id is not None:
        lost = item._replace(state=ItemState.IN_PROGRESS, attempts=int(match[2]), job_id=job_id, claimed_at=tx.now)
        item = lost if item.state == ItemState.NEW and items.restore_claim(tx.db, lost) else item
    if match[2] and (int(match[2]) != item.attempts or item.state == ItemState.NEW):
        hint = f"The item was given up on and put back. See `rpatrig item show {item.id}`."
        raise SupersededError(f"the claim {claim_or_id} has been superseded.", hint)
    if item.state not in (ItemState.IN_PROGRESS, ItemState.ABANDONED):
        raise ConflictError(f"item {item.id} is {item.state}, not in progress.", f"See `rpatrig item show {item.id}`.")
    return item


def latest_attempt(item: Item) -> Attempt:
    shared = {name: getattr(item, name) for name in Attempt._fields if name != "number"}
    return Attempt(number=item.attempts, **shared)


def history(tx: Txn, item: Item) -> list[Attempt]:
    latest = [] if item.claimed_at is None else [latest_attempt(item)]
    return items.earlier_attempts(tx.db, item.id) + latest


def _comes_back(tx: Txn, item: Item, at: float | None, cause: str, *, evaluate: bool = True) -> None:
    if (trigger := triggers.of_queue(tx.db, item.queue)) and trigger.reassess:
        from rpatrig.engine.triggers import backlog

        if at is not None and at > tx.now:
            backlog.look_again_by(tx, trigger, at)
        elif evaluate:
            backlog.evaluate(tx, trigger, cause)


def _end_attempt(tx: Txn, item: Item, state: ItemState, outcome: Outcome) -> bool:
    """Store an attempt's result, also where the database has lost its claim. False if it has been superseded."""
    if items.finish(tx.db, item, state, outcome, tx.now):
        return True
    return items.restore_claim(tx.db, item) and items.finish(tx.db, item, state, outcome, tx.now)


def has_retry_left(item: Item, queue: Queue, state: ItemState) -> bool:
    """Return whether an attempt that ends in this state is followed by another. An abandoned one may have been done."""
    return item.retries_used < queue.retry_limit and (state != ItemState.ABANDONED or bool(queue.retry_abandoned))


def _retry_or_end(
    tx: Txn, item: Item, state: ItemState, outcome: Outcome, *, evaluate: bool = True, reviewed: bool = False
) -> bool:
    if not _end_attempt(tx, item, state, outcome):
        return False
    note_progress(tx, item.job_id, Progress.ONLY_FAILURES)
    queue = catalog.get(tx.db, Queue, item.queue)
    what = f"{label(item)} {'failed' if state == ItemState.FAILED else 'was abandoned'}: {outcome.reason}"
    if not has_retry_left(item, queue, state):
        detail = None
        if state == ItemState.ABANDONED:
            detail = f"It may have been done. Check, then run `rpatrig item complete {item.id}` or `item retry`."
        if reviewed:
            trouble.acknowledge_item(tx.db, item.id)
        record(tx, Level.WARNING if reviewed else Level.ERROR, EventKind(f"item-{state}"), item, what, detail)
        return True
    attempt = latest_attempt(item._replace(state=state, ended_at=tx.now, **outcome._asdict()))
    again_at = tx.now + queue.retry_delay if queue.retry_delay else None
    items.requeue(tx.db, item, attempt, again_at, item.retries_used + 1)
    message = f"{what}; retry {item.retries_used + 1} of {queue.retry_limit} follows"
    record(tx, Level.WARNING, EventKind.ITEM_RETRIED, item, message)
    _comes_back(tx, item, again_at, "an item is to be retried", evaluate=evaluate)
    return True


def finish(tx: Txn, item: Item, outcome: Outcome, *, reviewed: bool = False) -> bool:
    """Record what became of a claimed item. False if its claim has been superseded.

    A `reviewed` failure is a person's own finding, so nobody has to be told.
    """
    if outcome.failure == Failure.INTERRUPTED:
        # In a job, the job's end is what reassesses.
        return _retry_or_end(tx, item, ItemState.ABANDONED, Outcome(reason=outcome.reason), evaluate=not item.job_id)
    if outcome.failure == Failure.APPLICATION:
        outcome = outcome._replace(reason=outcome.reason or "no reason given")
        return _retry_or_end(tx, item, ItemState.FAILED, outcome, reviewed=reviewed)
    if finished := _end_attempt(tx, item, _STATE_AFTER[outcome.failure], outcome):
        note_progress(tx, item.job_id, Progress.SOME)
    return finished


def recorded_attempt(tx: Txn, item: Item) -> Attempt | None:
    """Return what is now on record of the attempt that this claim began."""
    current = items.find(tx.db, item.id)
    return next((each for each in history(tx, current) if each.number == item.attempts), None) if current else None


def ended_as(tx: Txn, item: Item, state: ItemState) -> bool:
    """Return whether this attempt is on record with this end, as after a commit whose answer never came."""
    return (attempt := recorded_attempt(tx, item)) is not None and attempt.state == state


def has_outcome(tx: Txn, item: Item, outcome: Outcome) -> bool:
    return ended_as(tx, item, _STATE_AFTER[outcome.failure])


def finish_late(tx: Txn, claim: str, outcome: Outcome) -> None:
    """Record a result that had to wait in its job's journal, if its claim still stands."""
    item = items.find(tx.db, int(claim.partition(".")[0]))
    if item and item.claim == claim and item.state == ItemState.IN_PROGRESS:
        _guard(tx, item, partial(finish, tx, item, outcome))


def _guard(tx: Txn, item: Item, step: Callable[[], object]) -> None:
    """Take a pass's step for one item, and abandon the item if that fails."""

    def abandon(cause: str) -> None:
        reason = f"rpatrig could not deal with it: {cause}"
        items.finish(tx.db, item, ItemState.ABANDONED, Outcome(reason=reason), tx.now)
        record(tx, Level.ERROR, EventKind.ITEM_ABANDONED, item, f"{label(item)} was abandoned: {reason}")

    isolation.guarded(tx, step, abandon)


def postpone(tx: Txn, item: Item, until: float) -> None:
    """Put a claimed item back for later. That uses up no retry."""
    if item.state == ItemState.ABANDONED:
        raise ConflictError(f"item {item.id} was abandoned, so it may have been done.", "Use `rpatrig item retry`.")
    attempt = latest_attempt(item._replace(state=ItemState.POSTPONED, ended_at=tx.now))
    items.requeue(tx.db, item, attempt, until, item.retries_used)
    _comes_back(tx, item, until, "an item was put back")


def give_back(tx: Txn, item: Item) -> None:
    """Undo a claim on an item that nothing has touched."""
    current = items.find(tx.db, item.id)
    # The next holder gets the same claim value, so that alone does not say that the item is still ours.
    if current == item:
        items.requeue(tx.db, item, None, item.postpone, item.retries_used)


def release_from(tx: Txn, job: Job) -> int:
    """Deal with the items that a job ended without finishing. Its own queue is reassessed by the caller."""
    for item in (held := items.held_by(tx.db, job.id)):
        outcome = Outcome(reason=f"job {job.id} ended without finishing it")
        _guard(
            tx, item, partial(_retry_or_end, tx, item, ItemState.ABANDONED, outcome, evaluate=item.queue != job.queue)
        )
    return len(held)


def settle_timeouts(tx: Txn) -> None:
    for item in items.timed_out(tx.db, tx.now):
        held = times.format_duration(int(tx.now - (item.claimed_at or tx.now)))
        if item.job_id is None:
            outcome = Outcome(reason=f"its claim timed out after {held}")
            _guard(tx, item, partial(_retry_or_end, tx, item, ItemState.ABANDONED, outcome))
        else:
            # The job may still be at work on it, so it is never handed to another.
            items.mark_overdue(tx.db, item)
            message = f"{label(item)} is overdue: job {item.job_id} has held it for {held}"
            record(tx, Level.ERROR, EventKind.ITEM_OVERDUE, item, message)


def report_late(tx: Txn) -> None:
    """Raise one alert for each queue whose items have passed their deadline unfinished."""
    found = trouble.take_newly_late(tx.db, tx.now)
    still_late = {each.name for each in trouble.late_items(tx.db, tx.now)} if found else set()
    for queue, count, first_id in found:
        item = items.get(tx.db, first_id)
        deadline = times.readable(item.deadline or tx.now, tx.zone)
        message = f"{label(item)} was not done by its deadline, {deadline}"
        message += f", and nor were {count - 1:,} more by theirs" if count > 1 else ""
        detail = f"See {command_line('queue', 'show', queue)}." if queue in still_late else "It has ended since."
        record(tx, Level.ERROR, EventKind.ITEM_LATE, item, message, detail)
