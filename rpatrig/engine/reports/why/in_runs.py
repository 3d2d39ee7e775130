"""What became of a trigger's step in a run, and whether it is late."""

from rpatrig.engine.reports.chains import step_views
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import schedules
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.findings import Finding, SomeJobs
from rpatrig.model.jobs import Step
from rpatrig.model.states import UNFIRED_STATES, StepState
from rpatrig.model.wording import counted, quoted
from rpatrig.rules import due_times

_JOBS_SHOWN = 5


def overrules_firing(step: Step) -> bool:
    """Return whether "fired" would be the wrong word for this step's time."""
    return step.state in (*UNFIRED_STATES, StepState.WAIVED) or (step.state == StepState.STOPPED and not step.rounds)


def time_of(step: Step) -> float:
    return step.created_at if step.scheduled_for is None else step.scheduled_for


def finding(tx: Txn, step: Step) -> Finding:
    """Explain a step: what it waits for or what blocks it, with the way out, or else the jobs that it got."""
    view, at = step_views.view(tx, step), time_of(step)
    jobs = SomeJobs(len(view.jobs), view.jobs[:_JOBS_SHOWN])
    if not overrules_firing(step) and step.rounds:
        occasion = "Started by hand" if step.by_hand else "Backfilled" if step.backfilled else "Fired"
        created = f": created {counted(jobs.total, 'job')}" if jobs.total else f". Its result: {step.state}"
        return Finding("fired", occasion + created, at, jobs=jobs)
    reason, working = view.reason or step.state, []
    if (
        step.state in (StepState.WAITING, StepState.BLOCKED)
        and (cause := step_views.first_cause(tx, step)).id != step.id
    ):
        first = step_views.view(tx, cause)
        if not first.reason or first.reason not in reason:
            working.append(f"held up at {quoted(cause.trigger)}, {first.state}: {first.reason}")
    message = reason[:1].upper() + reason[1:]
    return Finding(step.state, message, at, tuple(working), step_views.way_out(tx, step), jobs)


def lateness(tx: Txn, trigger: Trigger, at: float, step: Step | None) -> Finding | None:
    """Say that a time had not succeeded by its --due, if that is so."""
    if trigger.due is None or (step and step.state == StepState.NOT_NEEDED):
        return None
    deadline = due_times.deadline(trigger.due, time_of(step) if step else at, times.zone(trigger.timezone))
    succeeded_at = step.succeeded_at if step else None
    if (succeeded_at or tx.now + 0.001) <= deadline:
        return None
    outcome = "has not succeeded"
    if step and succeeded_at:
        verb = "was waived" if step.state == StepState.WAIVED else "succeeded"
        outcome = f"{verb} only at {schedules.shown(trigger, succeeded_at)}"
    return Finding("late", f"It was due by {schedules.shown(trigger, deadline)}, and {outcome}")
