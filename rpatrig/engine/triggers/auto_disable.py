"""Switching a trigger off without an operator's asking: for failures, or at its --disable-at."""

from collections.abc import Callable

from rpatrig.engine import isolation
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import kinds, results
from rpatrig.engine.triggers.results import Trouble
from rpatrig.engine.triggers.schedules import shown
from rpatrig.model.definitions import Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import DisabledBy, EndKind, JobState
from rpatrig.model.wording import quoted
from rpatrig.store import catalog, jobs


def disable(tx: Txn, trigger: Trigger, reason: str, *, expired: bool = False) -> Trigger:
    """Switch a trigger off without an operator's asking: for a failure, with an alert, or at its --disable-at."""
    message = f"Trigger {quoted(trigger.name)} was disabled automatically: {reason}"
    level, by, since = (
        (Level.INFO, DisabledBy.EXPIRY, trigger.disable_at) if expired else (Level.ERROR, DisabledBy.FAILURE, tx.now)
    )
    tx.record(level, EventKind.DISABLED, message, trigger=trigger.name, span=(since, None))
    off = {"disabled": True, "auto_disabled": True, "next_at": None}
    return catalog.update(tx.db, trigger, **off, disabled_by=by, disabled_reason=reason)


def guard_trigger(tx: Txn, trigger: Trigger, step: Callable[[], object]) -> None:
    """Take a pass's step for one trigger, and disable the trigger if that fails."""
    # --due goes on for a disabled trigger, and may be what failed.
    isolation.guarded(tx, step, lambda cause: catalog.update(tx.db, disable(tx, trigger, cause), judge_at=None))


def _disable_for_failing(tx: Txn, trigger: Trigger, reason: str) -> Trigger:
    kinds.of(trigger).drop_due(tx, trigger, "disabled")
    return disable(tx, trigger, reason)


def count_result(tx: Txn, trigger: Trigger, job: Job, ending: Ending, trouble: Trouble | None) -> Trigger:
    """Count a job's result, and disable its trigger if too many launches failed or jobs faulted in a row."""
    settings, changes = tx.settings, results.changes_after(tx, trigger, job, trouble)
    if ending.how == EndKind.UNLAUNCHABLE:
        trigger = catalog.update(tx.db, trigger, **changes, launch_failures=trigger.launch_failures + 1)
        if trigger.disabled or trigger.launch_failures < settings.disable_after_failures:
            return trigger
        since = tx.now - settings.disable_after_failing_for
        # A job that is still running launched well, though that is only recorded when it ends.
        if (trigger.launched_at or since) > since or jobs.has_active(tx.db, trigger.name, since):
            return trigger
        reason = f"{trigger.launch_failures} launches failed in a row, the last with: {job.reason}"
        return _disable_for_failing(tx, trigger, reason)
    faults = 0 if job.state == JobState.SUCCESSFUL else trigger.faults + bool(job.result and job.result.is_fault)
    launched_at = max(trigger.launched_at or 0.0, job.started_at or 0.0)
    trigger = catalog.update(tx.db, trigger, **changes, launch_failures=0, launched_at=launched_at, faults=faults)
    if trigger.disable_after_faults and faults >= trigger.disable_after_faults and not trigger.disabled:
        return _disable_for_failing(tx, trigger, f"{faults} jobs faulted in a row")
    return trigger


def expire(tx: Txn, trigger: Trigger) -> Trigger:
    """Disable a trigger whose --disable-at has come. Its times from before that still count."""
    if trigger.next_at is not None and trigger.next_at <= tx.now:
        trigger = kinds.of(trigger).run_due(tx, trigger)
    when = shown(trigger, trigger.disable_at or tx.now)
    return disable(tx, trigger, f"its --disable-at time, {when}, has passed", expired=True)
