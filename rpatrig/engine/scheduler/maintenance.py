"""The parts of a pass that look after the installation: overdue jobs and pruning."""

from collections import defaultdict
from functools import partial

from rpatrig.engine.jobs import end_jobs
from rpatrig.engine.jobs.launching import Launcher
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs
from rpatrig.model import times
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Job
from rpatrig.model.states import WAITING_STATES, JobState
from rpatrig.store import catalog, events, items, jobs, triggers

# Small steps keep the write lock short. A pass a minute still clears over a million rows of each kind a day.
PRUNE_STEP = 1000


def settle_job_timers(tx: Txn) -> None:
    """Resume the jobs whose time has come, and raise one alert for each trigger's stuck ones."""
    stuck: defaultdict[tuple[str, str, float], list[Job]] = defaultdict(list)
    for job in jobs.due(tx.db, tx.now):
        if job.state == JobState.SUSPENDED:
            from rpatrig.engine.jobs import job_control

            end_jobs.guard_job(tx, job, partial(job_control.resume, tx, job, job.resumed_by))
            continue
        jobs.update(tx.db, job, due_at=None, overdue=True)
        waiting = job.state in WAITING_STATES
        how = ("pending", job.alert_pending) if waiting else ("running", job.alert_running or 0.0)
        stuck[job.trigger, *how].append(job)
    for (trigger, state, limit), group in stuck.items():
        who = create_jobs.named([job.id for job in group]).capitalize()
        message = f"{who} {'has' if len(group) == 1 else 'have'} been {state} for over {times.format_duration(limit)}"
        tx.record(
            Level.ERROR,
            EventKind.JOB_OVERDUE,
            message,
            trigger=trigger,
            job_id=group[0].id if len(group) == 1 else None,
        )


def prune(tx: Txn, launcher: Launcher) -> None:
    before = tx.now - tx.settings.keep_history
    old_jobs = jobs.prune(tx.db, before, tx.db.computer, PRUNE_STEP)
    launcher.discard_logs(old_jobs)
    room = PRUNE_STEP
    for queue in items.queues_with_keep(tx.db):
        if room and (old_items := items.finished_before(tx.db, queue.name, tx.now - (queue.keep or 0), room)):
            items.remove(tx.db, old_items, keep_references=queue.unique)
            room -= len(old_items)
    removed = (
        len(old_jobs),
        PRUNE_STEP - room,
        events.prune(tx.db, before, PRUNE_STEP),
        triggers.prune_firings(tx.db, before, PRUNE_STEP),
    )
    catalog.update_installation(tx.db, prune_at=tx.now + (0 if PRUNE_STEP in removed else times.MINUTE))


def put_off_pruning(tx: Txn, cause: str) -> None:
    tx.record(
        Level.ERROR, EventKind.DATABASE, f"Old history could not be removed, and is tried again in a day: {cause}"
    )
    catalog.update_installation(tx.db, prune_at=tx.now + times.DAY)
