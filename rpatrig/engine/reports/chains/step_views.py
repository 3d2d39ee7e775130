"""How one step stands, in the words that every report uses for it."""

from typing import NamedTuple

from rpatrig.engine.jobs.waits import Waits
from rpatrig.engine.reports import shapes
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers.chains import explain
from rpatrig.model.definitions import Trigger
from rpatrig.model.findings import Finding
from rpatrig.model.jobs import Job, Step
from rpatrig.model.json_output import Document
from rpatrig.model.states import ACTIVE_STATES, WAITING_STATES, Condition, JobState, Standing, StepState
from rpatrig.model.wording import command_line, listed, quoted
from rpatrig.store import catalog, jobs, steps

APPROVAL = "approval"


class StepView(NamedTuple):
    step: Step
    state: str  # of a started step, its job's
    reason: str | None
    jobs: tuple[Job, ...] = ()  # the last try of each
    held_by: str | None = None  # what its job waits for, as `trigger why` calls it
    hint: str = ""


def _waiting_for(tx: Txn, step: Step) -> str:
    still_open = [wait for wait in steps.waits_of(tx.db, step) if wait.standing == Standing.OPEN]
    if step.follows or not still_open:
        return explain.obstacle(tx, step) or "waits for the next pass"
    names = (("a failure of " * (wait.condition == Condition.FAILURE)) + quoted(wait.upstream) for wait in still_open)
    trigger = catalog.find(tx.db, Trigger, step.trigger)
    queue = trigger and explain.unfinished_queue(tx, trigger)
    return f"waits for {listed(names, 4)}" + (f"; {queue}" if queue else "")


def _hold(tx: Txn, job: Job) -> Finding | None:
    if job.awaits_approval:
        approve = command_line("job", "approve", job.id)
        hint = f"Go on with {approve}, or refuse with {command_line('job', 'reject', job.id, '--reason', 'TEXT')}."
        return Finding(APPROVAL, "waits for an approval", hint=hint)
    if job.state == JobState.SUSPENDED:
        return Finding(job.state, "", hint=f"Go on now with {command_line('job', 'resume', job.id)}.")
    return tx.cached("waits", lambda: Waits(tx)).obstacle(job) if job.state in WAITING_STATES else None


def view(tx: Txn, step: Step) -> StepView:
    """Say what state a step is in, and why."""
    if step.state == StepState.WAITING:
        return StepView(step, step.state, _waiting_for(tx, step))
    own = tuple(jobs.of_step(tx.db, step.id)) if step.rounds else ()
    if step.state != StepState.STARTED or not (unfinished := [job for job in own if job.ended_at is None]):
        return StepView(step, step.state, step.reason, own)
    job = min(unfinished, key=lambda each: (not each.awaits_approval, each.state not in ACTIVE_STATES))
    words = f"job {job.id}" + (f", retry {job.attempt - 1}" if job.attempt > 1 else "")
    words += f" ({len(own) - len(unfinished):,} of {len(own):,} have ended)" if len(own) > 1 else ""
    if not (hold := _hold(tx, job)):
        return StepView(step, job.state, words, own)
    return StepView(step, job.state, ": ".join(filter(None, (words, hold.message))), own, hold.kind, hold.hint)


def first_cause(tx: Txn, step: Step) -> Step:
    return explain.first_cause(tx, step, tx.cached("first causes", dict[int, Step]))


def way_out(tx: Txn, step: Step) -> str:
    """Return what a person can do for a step that is held up."""
    cause = first_cause(tx, step)
    if cause.state in (StepState.WAITING, StepState.STARTED):
        return view(tx, cause).hint
    return explain.way_out(tx, cause) if step.state == StepState.BLOCKED else ""


def as_json(tx: Txn, found: StepView | None) -> Document:
    """Describe a step. With none, the keys are there all the same."""
    return {
        "state": found and found.state,
        "reason": found and found.reason,
        "held_by": found and found.held_by,
        "scheduled_for": found and shapes.time(found.step.scheduled_for, tx.zone),
        "jobs": [job.id for job in found.jobs] if found else [],
    }
