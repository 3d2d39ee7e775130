"""The alert for a scheduled time that has not succeeded by its --due, with what is in the way."""

from rpatrig.engine.jobs.waits import Waits
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import lateness, schedules
from rpatrig.engine.triggers.lateness import LateTime
from rpatrig.engine.triggers.results import Trouble
from rpatrig.engine.triggers.schedules import shown
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Job
from rpatrig.model.states import ACTIVE_STATES, WAITING_STATES, JobState
from rpatrig.model.wording import command_line, counted
from rpatrig.store import catalog, jobs


def _state_of(tx: Txn, job: Job) -> str:
    if job.state in WAITING_STATES:
        return f"job {job.id} is waiting: {Waits(tx).obstacle(job).message}"
    if job.state in ACTIVE_STATES:
        return f"job {job.id} is still running, after {times.format_duration(int(job.duration(tx.now) or 0))}"
    return f"job {job.id} is {job.result or job.state}" + (f": {job.reason}" if job.reason else "")


def _obstacle(tx: Txn, trigger: Trigger, late: LateTime) -> tuple[str, str]:
    """Return what is in the way, and the way out."""
    why = f"See {command_line('trigger', 'why', trigger.name, '--at', shown(trigger, late.at))}."
    if late.succeeded_at is not None:
        return f"it succeeded only at {shown(trigger, late.succeeded_at)}", why
    if others := [job for job in late.jobs if job.state != JobState.SUCCESSFUL]:
        job = others[-1]
        return _state_of(tx, job), f"To run it again: rpatrig job rerun {job.id}" if job.result else why
    make_up = f"To make up for it: {schedules.make_up_command(trigger, late.at)}"
    if late.firing and not late.firing.jobs:
        ahead = jobs.unfinished_of(tx.db, trigger.name)
        return "it was skipped for earlier jobs" + (f", and {_state_of(tx, ahead[0])}" if ahead else ""), make_up
    if late.firing:
        return "its jobs are no longer on record", why
    if trigger.disabled:
        return f"no job was created, as the trigger is disabled ({trigger.disabled_reason})", make_up
    return "no job was created, as no pass ran in time or the trigger was disabled then", make_up


def report(tx: Txn, trigger: Trigger) -> None:
    """Raise one alert for the trigger's times that have become late since the last pass."""
    if not (found := lateness.take_late_times(tx, trigger)):
        return
    unmet = [each for each in found if each.succeeded_at is None]
    late = (unmet or found)[-1]
    obstacle, way_out = _obstacle(tx, trigger, late)
    others = f", nor had {counted(len(found) - 1, 'other time')}" if len(found) > 1 else ""
    message = f"{shown(trigger, late.at)} had not succeeded by {shown(trigger, late.deadline)}{others}: {obstacle}"
    span, job_id = (found[0].at, found[-1].at), late.jobs[-1].id if late.jobs else None
    tx.record(Level.ERROR, EventKind.LATE, message, detail=way_out, trigger=trigger.name, job_id=job_id, span=span)
    if unmet:
        catalog.update(
            tx.db, catalog.get(tx.db, Trigger, trigger.name), **Trouble(EventKind.LATE, message).as_changes()
        )
