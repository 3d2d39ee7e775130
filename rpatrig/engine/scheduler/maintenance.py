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
from rpatrig.store import catalog, events, items, jobs, steps, triggers

# Small steps keep the write lock short. A pass a minute still clears over a million rows of each kind a day.
PRUNE_STEP = 1000


def settle_job_timers(tx: Txn) -> None:
    """Resume the jobs whose time has come, and raise one alert for each trigger's stuck ones."""
    stuck: defaultdict[tuple[str, str], list[Job]] = defaultdict(list)
    if not (due := jobs.due(tx.db, tx.now)):
        return
    from rpatrig.engine.jobs import approvals, job_control, waits

    for job in due:
        if job.awaits_approval:
            end_jobs.guard_job(tx, job, partial(approvals.time_out, tx, job))
            continue
        if job.state == JobState.SUSPENDED:
            end_jobs.guard_job(tx, job, partial(job_control.resume, tx, job, job.resumed_by))
            continue
        jobs.update(tx.db, job, due_at=None, overdue=True, overdue_seen=False)
        stuck[job.trigger, waits.overdue_words(job)].append(job)
    for (trigger, words), group in stuck.items():
        who, first = create_jobs.named([job.id for job in group]).capitalize(), group[0]
        detail = f"If it hangs, end it with `rpatrig job kill {first.id}`. If this is usual, raise --alert-running."
        if first.state in WAITING_STATES:
            detail = f"The obstacle: {waits.Waits(tx).obstacle(first).message}"
        message = f"{who} {'has' if len(group) == 1 else 'have'} {words}"
        job_id = first.id if len(group) == 1 else None
        tx.record(Level.ERROR, EventKind.JOB_OVERDUE, message, detail=detail, trigger=trigger, job_id=job_id)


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
        firings := triggers.prune_firings(tx.db, before, PRUNE_STEP),
        steps.prune(tx.db, before, PRUNE_STEP),
    )
    if firings and before > catalog.installation(tx.db).pruned_until:
        catalog.update_installation(tx.db, pruned_until=before)
    catalog.update_installation(tx.db, prune_at=tx.now + (0 if PRUNE_STEP in removed else times.MINUTE))


def put_off_pruning(tx: Txn, cause: str) -> None:
    tx.record(
        Level.ERROR, EventKind.DATABASE, f"Old history could not be removed, and is tried again in a day: {cause}"
    )
    catalog.update_installation(tx.db, prune_at=tx.now + times.DAY)
