"""Making runs, and finding the one that a time stands for.

A run gets all its steps and their conditions when it begins. So an edit of a chain applies to later runs only.
"""

from collections import deque
from math import inf
from typing import TYPE_CHECKING

from rpatrig.engine import isolation
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, schedules
from rpatrig.engine.triggers.chains import explain, progress
from rpatrig.engine.triggers.create_jobs import Order
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Step, Wait
from rpatrig.model.states import Standing, StepState, TriggerKind
from rpatrig.store import catalog, links, steps, triggers

if TYPE_CHECKING:
    from rpatrig.rules.schedule.occurrences import Occurrence


def root_of(tx: Txn, trigger: Trigger) -> Trigger:
    return catalog.get(tx.db, Trigger, trigger.root) if trigger.root else trigger


def first_step(tx: Txn, trigger: Trigger, scheduled_for: float | None) -> Step:
    """Return the first step of a new run, not yet stored."""
    return Step(0, trigger.name, None, trigger.root or trigger.name, scheduled_for, tx.now)


def add_wait(tx: Txn, step: Step, link: links.Link, upstream: Step | None) -> Standing:
    standing = progress.standing(link.condition, upstream, step)
    steps.add_wait(tx.db, Wait(step.id, link.upstream, link.condition, upstream.id if upstream else None, standing))
    return standing


def add_steps(tx: Txn, head: Step, names: list[str]) -> list[Step]:
    """Give a run these steps and all that follow them, where it lacks them. Return those that may not have to wait."""
    in_run, added, ahead = {step.trigger: step for step in steps.of_run(tx.db, head.id)}, [], deque(names)
    blank = Step(0, "", head.id, head.root, head.scheduled_for, tx.now, inputs=head.inputs, backfilled=head.backfilled)
    while ahead:
        if (name := ahead.popleft()) not in in_run:
            in_run[name] = steps.insert(tx.db, blank._replace(trigger=name))
            added.append(in_run[name])
            ahead += _steps_after(tx, name)
    standings = [
        {add_wait(tx, step, link, in_run.get(link.upstream)) for link in links.of(tx.db, step.trigger)}
        for step in added
    ]
    return [step for step, found in zip(added, standings, strict=True) if found != {Standing.OPEN}]


def _steps_after(tx: Txn, name: str) -> list[str]:
    return [link.trigger for link in links.to(tx.db, name) if link.kind == TriggerKind.STEP]


def add_chain(tx: Txn, trigger: Trigger, head: Step) -> None:
    """Give a new run the steps that follow its first."""
    if trigger.awaited:
        progress.reconsider(tx, add_steps(tx, head, _steps_after(tx, trigger.name)))


def bind(tx: Txn, step: Step) -> None:
    """Have a run's first step wait for the latest run of each of its upstreams, as of its own time."""
    steps.drop_waits(tx.db, step)
    for link in links.of(tx.db, step.trigger):
        upstream = catalog.get(tx.db, Trigger, link.upstream)
        if (root := root_of(tx, upstream)).kind == TriggerKind.MANUAL:
            found = steps.newest(tx.db, upstream.name)
        else:
            until = tx.now if step.scheduled_for is None else step.scheduled_for
            head = latest_run(tx, root, until)
            found = head and steps.in_run(tx.db, head, upstream.name)
        add_wait(tx, step, link, found)


def fire(tx: Txn, trigger: Trigger, at: float, orders: list[Order], occasion: str) -> None:
    """Begin the run for a scheduled time. Its first step gets these jobs, unless it has conditions of its own."""
    if not (trigger.awaited or trigger.has_conditions) and any(order.to_create for order in orders):
        # Thousands may be due at once, and with no chain the run needs just this one statement.
        started = Step(0, trigger.name, None, trigger.name, at, tx.now, StepState.STARTED, rounds=1)
        if step_id := steps.insert_if_new(tx.db, started):
            create_jobs.fill(tx, trigger, orders, occasion, step_id)
            return
    # A run may be there already: found missed by a trigger that waits for it, or older than its firing's record.
    known = steps.run_for(tx.db, trigger.name, at)
    step = known or steps.insert(tx.db, first_step(tx, trigger, at))
    if trigger.has_conditions:
        step = steps.update(tx.db, step, state=StepState.WAITING, reason=None)
    else:
        step, _ = progress.give_jobs(tx, trigger, step, orders, occasion)
    if known:
        progress.pass_on(tx, [step])
    else:
        add_chain(tx, trigger, step)
    progress.report_if_skipped(tx, trigger, step)
    if trigger.has_conditions:  # Its upstreams may be due in this very pass.
        tx.defer(("step", step.id), lambda: _await_conditions(tx, trigger, step, occasion))


def _await_conditions(tx: Txn, trigger: Trigger, step: Step, occasion: str) -> None:
    def wait() -> None:
        if steps.find(tx.db, step.id) != step:
            return  # Its firing was undone.
        bind(tx, step)
        progress.reconsider(tx, [step])
        if (current := steps.find(tx.db, step.id)) and current.state == StepState.WAITING:
            message = f"{occasion}: it waits, as {explain.obstacle(tx, current, trigger)}"
            tx.record(Level.INFO, EventKind.WAITING, message, trigger=trigger.name, span=(step.scheduled_for,) * 2)

    def give_up(cause: str) -> None:
        message = f"{occasion}, but rpatrig could not work out what it waits for: {cause}"
        tx.record(Level.ERROR, EventKind.MISSED, message, trigger=trigger.name)
        progress.conclude(tx, step, StepState.MISSED, cause)

    isolation.guarded(tx, wait, give_up)


def record_missed(tx: Txn, root: Trigger, at: float, reason: str = "its time was missed") -> Step:
    """Return the run for a time at which the root had no job. A new one has its steps blocked."""
    if known := steps.run_for(tx.db, root.name, at):
        return known
    head = steps.insert(tx.db, first_step(tx, root, at)._replace(state=StepState.MISSED, reason=reason))
    add_chain(tx, root, head)
    return head


def _run_under_another_time(tx: Txn, root: Trigger, meant: "Occurrence") -> Step | None:
    """Return the run that has dealt with a scheduled time, also if it was moved, or ran before an edit."""
    for at in filter(None, dict.fromkeys((meant.at, meant.moved_to, *meant.stands_for))):
        if found := steps.run_for(tx.db, root.name, at):
            return found
    fired = (triggers.firing(tx.db, root.name, at) for at in meant.stands_for or (meant.at,))
    return _run_of(tx, root, next(filter(None, fired), None) or schedules.earlier_in_month(tx, root, meant.at))


def _run_of(tx: Txn, root: Trigger, firing: triggers.Firing | None) -> Step | None:
    instants = (firing.fired_for, firing.scheduled_for) if firing else ()
    return next(filter(None, (steps.run_for(tx.db, root.name, at) for at in instants)), None)


def run_standing_for(tx: Txn, root: Trigger, meant: "Occurrence") -> Step | None:
    """Return a scheduled time's own run, or that of the later time that one pass merged it into."""
    if found := _run_under_another_time(tx, root, meant):
        return found
    later = triggers.firing_after(tx.db, root.name, meant.at)
    return _run_of(tx, root, later) if later and schedules.was_merged_into(tx, root, meant.at, later) else None


def unrecorded_time(tx: Txn, root: Trigger, until: float, recorded: Step | None) -> "Occurrence | None":
    """Return the root's latest time up to `until`, if that is later than its latest run on record."""
    known = (schedules.start_of(root, root.scheduled_since), root.recorded_until, recorded and recorded.scheduled_for)
    until = min(until, tx.now, (root.disable_at or inf) - 1)
    after = max(at for at in known if at is not None)
    return schedules.schedule(tx, root).last_firing(after, until) if after < until else None


def latest_run(tx: Txn, root: Trigger, until: float) -> Step | None:
    """Return a time trigger's latest run that was due by `until`. If that time had none, it is put on record now."""
    recorded = steps.last_run_until(tx.db, root.name, until)
    if not (due := unrecorded_time(tx, root, until, recorded)):
        return recorded
    reason = "it is disabled" if root.disabled else "it was disabled then, or no pass came in time"
    return run_standing_for(tx, root, due) or record_missed(tx, root, due.at, reason)


def before_times_change(tx: Txn, root: Trigger) -> None:
    """Put the latest time on record while it is still known. A time that waits for a pass is left to that."""
    if root.awaited or root.due:
        latest_run(tx, root, (schedules.due_since(tx, root) or tx.now + 1) - 1)


def find_run(tx: Txn, root: Trigger, at: float) -> tuple[float, Step | None]:
    """Return the scheduled time that a person means by this instant, and its run if it has one."""
    if head := steps.run_for(tx.db, root.name, at):
        return at, head
    meant = schedules.time_meant(tx, root, at) if root.kind == TriggerKind.TIME else None
    head = _run_under_another_time(tx, root, meant) if meant else None
    zone = times.zone(root.timezone)
    is_bare_date = at == times.day_start(at, zone) and not (meant and meant.at == at)
    # Before its schedule was edited, the day's one time may have been at another hour.
    was_edited = (
        meant and root.created_at < at < root.scheduled_since and len(schedules.first_two_of_day(tx, root, at)) == 1
    )
    if not head and (is_bare_date or was_edited):
        of_day = steps.runs_between(
            tx.db, root.name, times.day_start(at, zone) - 1, times.next_midnight(at, zone) - 1, 2
        )
        head = of_day[0] if len(of_day) == 1 else None
    return (head and head.scheduled_for) or (meant.at if meant else at), head
