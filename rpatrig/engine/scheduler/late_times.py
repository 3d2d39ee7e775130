"""The alert for a scheduled time that has not succeeded by its --due, with what is in the way."""

from rpatrig.engine.jobs.waits import Waits
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import lateness, results, schedules
from rpatrig.engine.triggers.chains import explain, runs
from rpatrig.engine.triggers.lateness import LateTime
from rpatrig.engine.triggers.results import Trouble
from rpatrig.engine.triggers.schedules import shown
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Job, Step
from rpatrig.model.states import ACTIVE_STATES, WAITING_STATES, JobState, StepState
from rpatrig.model.wording import command_line, counted, quoted
from rpatrig.store import jobs, steps


def _state_of(tx: Txn, job: Job) -> str:
    if job.awaits_approval:
        return f"job {job.id} waits for an approval"
    if job.state in WAITING_STATES:
        return f"job {job.id} is waiting: {Waits(tx).obstacle(job).message}"
    if job.state in ACTIVE_STATES:
        return f"job {job.id} is still running, after {times.format_duration(int(job.duration(tx.now) or 0))}"
    return f"job {job.id} is {job.result or job.state}" + (f": {job.reason}" if job.reason else "")


def _never_fired(tx: Txn, trigger: Trigger, at: float) -> tuple[str, str]:
    root = runs.root_of(tx, trigger)
    which = "the trigger" if root is trigger else quoted(root.name)
    cause = (
        f"{which} is disabled ({root.disabled_reason})"
        if root.disabled
        else f"no pass ran in time or {which} was disabled then"
    )
    return f"no job was created, as {cause}", f"To make up for it: {schedules.make_up_command(root, at)}"


def _obstacle(tx: Txn, trigger: Trigger, late: LateTime) -> tuple[str, str]:
    """Return what is in the way, and the way out."""
    why = f"See {command_line('trigger', 'why', trigger.name, '--at', shown(trigger, late.at))}."
    if late.step is None:
        return _never_fired(tx, trigger, late.at)
    if late.step.succeeded_at is not None:
        return f"it succeeded only at {shown(trigger, late.step.succeeded_at)}", why
    cause = explain.first_cause(tx, late.step, tx.cached("causes of lateness", dict[int, Step]))
    lead = "" if cause.id == late.step.id else f"it is held up by {quoted(cause.trigger)}: "
    if others := [job for job in jobs.of_step(tx.db, cause.id) if job.state != JobState.SUCCESSFUL]:
        job = others[-1]
        return lead + _state_of(tx, job), f"To run it again: rpatrig job rerun {job.id}" if job.result else why
    if cause.state == StepState.WAITING:
        return f"{lead}{explain.obstacle(tx, cause)}", why
    ahead = jobs.unfinished_of(tx.db, cause.trigger) if cause.reason == explain.SKIPPED else []
    return f"{lead}{cause.reason}" + (f", and {_state_of(tx, ahead[0])}" if ahead else ""), explain.way_out(tx, cause)


def as_it_stands(tx: Txn, trigger: Trigger) -> str | None:
    """Return a trigger's trouble of being late, with what is in the way now and not when the alert was raised."""
    root, at = runs.root_of(tx, trigger), trigger.trouble_for or 0.0
    head = steps.run_for(tx.db, root.name, at)
    if not (step := head and steps.in_run(tx.db, head, trigger.name)):
        return trigger.trouble_message
    obstacle, _ = _obstacle(tx, trigger, LateTime(at, at, step))
    return f"{(trigger.trouble_message or '').partition(': ')[0]}: {obstacle}"


def _succeeded_by_hand(tx: Txn, trigger: Trigger, since: float) -> Job | None:
    job = jobs.find(tx.db, trigger.last_job or 0)
    is_unscheduled = job and job.manual and job.scheduled_for is None and job.created_at > since
    return job if job and is_unscheduled and job.state == JobState.SUCCESSFUL else None


def report(tx: Txn, trigger: Trigger) -> None:
    """Raise one alert for the trigger's times that have become late since the last pass."""
    if not (found := lateness.take_late_times(tx, trigger)):
        return
    unmet = [each for each in found if not (each.step and each.step.succeeded_at)]
    late = (unmet or found)[-1]
    obstacle, way_out = _obstacle(tx, trigger, late)
    if unmet and (job := _succeeded_by_hand(tx, trigger, late.at)):
        obstacle += f". Job {job.id} has succeeded since, but it was started for no scheduled time"
        waive = command_line("trigger", "waive", trigger.name, "--for", shown(trigger, late.at), "--reason", "TEXT")
        way_out = f"If job {job.id} did this work, say so with {waive}. Only if not:\n{way_out}"
    others = f", nor had {counted(len(found) - 1, 'other time')}" if len(found) > 1 else ""
    message = f"{shown(trigger, late.at)} had not succeeded by {shown(trigger, late.deadline)}{others}: {obstacle}"
    span = (found[0].at, found[-1].at)
    tx.record(Level.ERROR, EventKind.LATE, message, detail=way_out, trigger=trigger.name, span=span)
    if unmet:
        results.note(tx, trigger.name, Trouble(EventKind.LATE, message, late.at))
