"""What a pass would do, now or later, if jobs and items stayed as they are."""

from rpatrig.engine.reports.why.hints import command, make_up_hint
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import backlog, create_jobs, missed_times, schedules
from rpatrig.engine.triggers.chains import explain
from rpatrig.engine.triggers.schedules import shown
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import EventKind
from rpatrig.model.findings import Finding
from rpatrig.model.wording import counted
from rpatrig.rules.schedule.occurrences import Occurrence
from rpatrig.store import items

_WAYS_OUT: dict[str, tuple[str, ...]] = {
    EventKind.AT_CAPACITY: ("To allow more", "edit", "--max-jobs", "N"),
    EventKind.TOO_FEW: ("To start a job anyway", "start-now"),
    EventKind.BACKOFF: ("To end the wait", "enable"),
}


def switched_off(trigger: Trigger, at: float) -> Finding | None:
    """Explain why the trigger is disabled at this time, or return None if it is not."""
    if trigger.disabled:
        reason = trigger.disabled_reason or "disabled"
        message = f"Disabled automatically: {reason}" if trigger.auto_disabled else reason[:1].upper() + reason[1:]
        return Finding("disabled", message, hint=f"To switch it on: {command('enable', trigger)}")
    if trigger.disable_at is not None and trigger.expired(at):
        return Finding("disabled", f"Its --disable-at time is {shown(trigger, trigger.disable_at)}")
    return None


def day_off(trigger: Trigger, occurrence: Occurrence) -> Finding:
    """Explain a time that the calendar skips or moves."""
    closed = missed_times.day_off(trigger, occurrence)
    if occurrence.moved_to is None:
        return Finding("holiday", closed, occurrence.at)
    return Finding("moved", f"Moved to {shown(trigger, occurrence.moved_to)}: {closed}", occurrence.at)


def _too_late(tx: Txn, trigger: Trigger, at: float) -> bool:
    if schedules.schedule(tx, trigger).last_firing(at, tx.now):
        trigger = trigger._replace(misfire="skip")  # Only the latest time is ever caught up.
    earliest = schedules.next_firing(tx, trigger)
    return earliest is None or earliest > at


def scheduled_time(tx: Txn, trigger: Trigger, occurrence: Occurrence) -> Finding:
    """Predict what becomes of a time that no pass has dealt with yet."""
    at = occurrence.at
    if off := switched_off(trigger, at):
        return off._replace(at=at)
    if occurrence.action != "fire":
        return day_off(trigger, occurrence)
    if schedules.has_fired(tx, trigger, occurrence):
        return Finding("would-skip", "It has already fired for this, so a pass will skip it", at)
    if at <= tx.now and _too_late(tx, trigger, at):
        grace = times.format_duration(tx.settings.misfire_grace)
        message = f"No pass came within the misfire-grace of {grace}, so the next will report it as missed"
        return Finding("missed", message, at, hint=make_up_hint(trigger, at))
    orders = create_jobs.orders_for(tx, trigger, at)
    count, working = sum(order.to_create for order in orders), tuple(order.working for order in orders)
    outcome = f"would create {counted(count, 'job')}" if count else "would create no job, as enough are there already"
    if count and trigger.has_conditions:
        outcome = f"would wait, and create {counted(count, 'job')} only {explain.conditions_in_words(trigger)}"
    if count and (until := backlog.blackout_end(tx, trigger, at)):
        outcome += f", which its blackout holds until {shown(trigger, until)}"
    if at <= tx.now:
        return Finding("due", f"It waits for a pass, which {outcome}", at, working)
    message = f"As its jobs stand now, it {outcome}"
    if moved := [shown(trigger, each) for each in occurrence.stands_for if each != at]:
        message += f". Moved here from {', '.join(moved)}"
    return Finding("will-fire" if count else "would-skip", message, at, working)


def evaluation(tx: Txn, trigger: Trigger, at: float) -> Finding:
    """Predict what evaluating a queue trigger would decide."""
    if off := switched_off(trigger, at):
        return off
    verdict = backlog.assess(Txn(tx.db, at, tx.caller), trigger)
    kind: str = verdict.kind
    message, hint = verdict.message, ""
    if verdict.scaling and verdict.scaling.to_create:
        kind, message = "due", f"The backlog calls for {counted(verdict.scaling.to_create, 'more job')}"
        if at == tx.now and trigger.next_at is not None:
            when = "by the next pass" if trigger.next_at <= at else f"at {shown(trigger, trigger.next_at)}"
            message += f". It is evaluated {when}, or when an item is added"
    elif kind == EventKind.WINDOW and (closed := backlog.closure(tx, trigger, at)):
        message += f", until {shown(trigger, closed.until)}"
    elif kind == EventKind.TOO_FEW and trigger.max_wait and verdict.look_again_at:
        message += f". --max-wait ends at {shown(trigger, verdict.look_again_at)}"
    elif kind == EventKind.EMPTY and (release := items.next_release(tx.db, trigger.its_queue, at)):
        message += f". A postponed item comes due at {shown(trigger, release)}"
    if at > tx.now and verdict.scaling:
        message += " (as items and jobs stand now)"
    elif kind in _WAYS_OUT:
        purpose, verb, *options = _WAYS_OUT[kind]
        hint = f"{purpose}: {command(verb, trigger, *options)}"
    return Finding(kind, message, None, tuple(verdict.scaling.working() if verdict.scaling else ()), hint)
