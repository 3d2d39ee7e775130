"""The kinds of trigger. Each is one module, with the functions of `Kind`."""

from collections.abc import Callable
from functools import cache
from typing import Protocol

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers.create_jobs import ManualStart
from rpatrig.model.definitions import Process, Trigger
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import TriggerKind


class Kind(Protocol):
    def describe(self, tx: Txn, trigger: Trigger) -> str:
        """Say in words when the trigger creates jobs."""

    def check(self, tx: Txn, trigger: Trigger, process: Process) -> None:
        """Refuse options that do not fit together, or do not fit the process."""

    def plan(self, tx: Txn, old: Trigger | None, new: Trigger, *, strict: bool) -> Trigger:
        """Return the trigger with `next_at` set, as it is about to be saved with another schedule or switch."""

    def saved(self, tx: Txn, old: Trigger | None, new: Trigger) -> Trigger:
        """Do what follows from the trigger's being added, edited or enabled."""

    def run_due(self, tx: Txn, trigger: Trigger) -> Trigger:
        """Create the jobs that are due, now that `next_at` has come, and set it anew."""

    def drop_due(self, tx: Txn, trigger: Trigger, verb: str, kept_from: float | None = None) -> None:
        """Put on record what was due and will not run, since the trigger is being edited, disabled or deleted.

        What is due from `kept_from` on will still run.
        """

    def start_now(self, tx: Txn, trigger: Trigger, start: ManualStart) -> list[int]:
        """Create jobs at an operator's word. Where none is created, a note says why."""

    def most_running(self, tx: Txn, trigger: Trigger) -> int | None:
        """Return how many of its jobs may run at once on a target, if there is a limit."""

    def job_ended(self, tx: Txn, trigger: Trigger, job: Job, ending: Ending) -> None: ...

    def clock_went_back(self, tx: Txn, trigger: Trigger, seen: float) -> None:
        """Go on from now, the last pass having been at the later time `seen`."""

    def calendar_will_change(self, tx: Txn, trigger: Trigger) -> Callable[[], object]:
        """Return what to call once its calendar has changed."""


@cache
def every() -> dict[TriggerKind, Kind]:
    """Return each kind's module. They are loaded only now, since most passes find nothing due."""
    from rpatrig.engine.triggers import queue_trigger, time_trigger, unscheduled_trigger

    return {
        TriggerKind.TIME: time_trigger,
        TriggerKind.QUEUE: queue_trigger,
        TriggerKind.STEP: unscheduled_trigger,
        TriggerKind.MANUAL: unscheduled_trigger,
    }


def of(trigger: Trigger) -> Kind:
    return every()[trigger.kind]
