"""The parts of a pass that look after the installation: the clock, overdue jobs and pruning."""

from collections import defaultdict

from rpatrig.engine import job_control, job_creation, queue_triggers, time_triggers
from rpatrig.engine.dispatch import Launcher
from rpatrig.engine.session import Txn
from rpatrig.model import times
from rpatrig.model.activity import WAITING_STATES, Job
from rpatrig.model.records import Installation
from rpatrig.store import catalog, events, items, jobs, triggers

_LARGE_JUMP = 2 * times.DAY
_CLOCK_JITTER = 2.0
# Small steps keep the write lock short. A pass a minute still clears over a million rows of each kind a day.
PRUNE_STEP = 1000


def watch_clock(tx: Txn) -> Installation:
    """Notice a clock that has jumped since the last pass."""
    before = catalog.installation(tx.db)
    prune_at = before.prune_at
    if tx.now < before.clock_seen - _CLOCK_JITTER:
        behind = times.format_duration(int(before.clock_seen - tx.now))
        tx.record("warning", "clock", f"The clock is {behind} behind the last pass; schedules go on from now")
        for trigger in triggers.not_yet_due(tx.db, tx.now):
            if trigger.queue is None:
                since = min(trigger.scheduled_since, tx.now)
                time_triggers.reschedule(tx, catalog.update(tx.db, trigger, scheduled_since=since))
            else:
                queue_triggers.look_again_by(tx, catalog.update(tx.db, trigger, backoff_until=None), tx.now)
        prune_at = tx.now + times.DAY
    elif before.last_pass_at and tx.now > before.last_pass_at + _LARGE_JUMP:
        prune_at = tx.now + times.DAY  # If the jump is wrong, all history would look old.
    catalog.update_installation(tx.db, clock_seen=tx.now, last_pass_at=tx.now, prune_at=prune_at)
    return before._replace(prune_at=prune_at)


def settle_job_timers(tx: Txn) -> None:
    """Resume the jobs whose time has come, and raise one alert for each trigger's stuck ones."""
    stuck: defaultdict[tuple[str, str, float], list[Job]] = defaultdict(list)
    for job in jobs.due(tx.db, tx.now):
        if job.state == "suspended":
            job_control.resume(tx, job, "its time has come")
            continue
        jobs.update(tx.db, job, due_at=None, overdue=True)
        waiting = job.state in WAITING_STATES
        how = ("pending", job.alert_pending) if waiting else ("running", job.alert_running or 0.0)
        stuck[job.trigger, *how].append(job)
    for (trigger, state, limit), group in stuck.items():
        who = job_creation.named([job.id for job in group]).capitalize()
        message = f"{who} {'has' if len(group) == 1 else 'have'} been {state} for over {times.format_duration(limit)}"
        tx.record("error", "job-overdue", message, trigger=trigger, job_id=group[0].id if len(group) == 1 else None)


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
