"""Steps and manual triggers, which have no times of their own. `kinds.Kind` says what each function is for."""

from collections.abc import Callable

from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, lateness
from rpatrig.engine.triggers.chains import by_hand, explain
from rpatrig.model.definitions import Process, Trigger
from rpatrig.model.jobs import Ending, Job

start_now = by_hand.start_now
most_running = create_jobs.most_running
saved = lateness.saved


def describe(tx: Txn, trigger: Trigger) -> str:
    return ", ".join(filter(None, ("by hand" if trigger.manual else "", explain.conditions_in_words(trigger))))


def check(tx: Txn, trigger: Trigger, process: Process) -> None:
    create_jobs.check_firing(trigger, process)


def plan(tx: Txn, old: Trigger | None, new: Trigger, *, strict: bool) -> Trigger:
    return new._replace(next_at=None)


def run_due(tx: Txn, trigger: Trigger) -> Trigger:
    return trigger


def drop_due(tx: Txn, trigger: Trigger, verb: str, kept_from: float | None = None) -> None:
    """Do nothing: no time of its own is ever due."""


def job_ended(tx: Txn, trigger: Trigger, job: Job, ending: Ending) -> None:
    """Do nothing: its step passes the result on."""


def clock_went_back(tx: Txn, trigger: Trigger, seen: float) -> None:
    """Do nothing: it follows no clock."""


def calendar_will_change(tx: Txn, trigger: Trigger) -> Callable[[], object]:
    return lambda: None
