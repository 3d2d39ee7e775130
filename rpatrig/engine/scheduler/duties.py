"""What a pass does when there is something to do. An idle one never loads this."""

from collections import defaultdict
from functools import partial

from rpatrig.engine import isolation
from rpatrig.engine.items import claims
from rpatrig.engine.jobs import end_jobs, reconcile, start_jobs
from rpatrig.engine.jobs.launching import Launcher
from rpatrig.engine.scheduler import incidents, pause
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import auto_disable, calendar_checks, create_jobs, kinds
from rpatrig.engine.triggers.chains import progress
from rpatrig.model import times
from rpatrig.model.definitions import Host, Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.incidents import Topic
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import WAITING_STATES, EndKind, JobState
from rpatrig.store import catalog, jobs, triggers

_WITHOUT_A_RUN = (*WAITING_STATES, JobState.SUSPENDED)


def settle_jobs(tx: Txn, launcher: Launcher, host: Host | None = None) -> None:
    """Record what has become of this computer's jobs; with a `host`, also of those that the database lost."""
    alive = set()
    for job in jobs.active_on_computer(tx.db, tx.db.computer):
        reconcile.record_status(tx, job, status := launcher.inspect(job))
        if status == "alive":
            alive.add(job.id)
    if not host:
        return
    for job_id in sorted(launcher.jobs_with_files() - alive):
        stray = jobs.find(tx.db, job_id)
        if stray and stray.state in _WITHOUT_A_RUN and (trace := launcher.trace(stray)).started:
            reconcile.restore_lost_run(tx, stray, trace, host, launcher)


def restore_lost_runs(tx: Txn, launcher: Launcher, job_ids: list[int] | None) -> None:
    host = next(iter(catalog.having(tx.db, Host, bound_to=tx.db.computer)), None)
    for job in jobs.unfinished(tx.db) if job_ids is None else [jobs.get(tx.db, each) for each in job_ids]:
        if job.state in _WITHOUT_A_RUN:
            reconcile.restore_lost_run(tx, job, launcher.trace(job), host, launcher)


def _settle_job_timers(tx: Txn) -> None:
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


def _fire_due(tx: Txn) -> None:
    with tx.deferring():
        for trigger in triggers.expired(tx.db, tx.now):
            auto_disable.guard_trigger(tx, trigger, partial(auto_disable.expire, tx, trigger))
        for trigger in triggers.due(tx.db, tx.now):
            auto_disable.guard_trigger(tx, trigger, partial(_fire, tx, trigger))


def _fire(tx: Txn, trigger: Trigger) -> None:
    times.zone(trigger.timezone)  # It may come from a computer with newer zone data.
    if name := trigger.calendar:
        tx.cached(("warned of", name), lambda: calendar_checks.warn_if_empty(tx, name))
    kinds.of(trigger).run_due(tx, trigger)


def _report_lateness(tx: Txn) -> None:
    for trigger in triggers.to_judge(tx.db, tx.now):
        from rpatrig.engine.scheduler import late_times

        auto_disable.guard_trigger(tx, trigger, partial(late_times.report, tx, trigger))
    isolation.guarded(tx, lambda: claims.report_late(tx), partial(_report_unchecked, tx, "Deadlines"))
    isolation.guarded(tx, lambda: calendar_checks.alert_if_running_out(tx), partial(_report_unchecked, tx, "Calendars"))


def _report_unchecked(tx: Txn, what: str, cause: str) -> None:
    message = f"{what} cannot be checked on {times.local_date(tx.now, tx.zone)}: {cause}"
    tx.record(Level.ERROR, EventKind.DATABASE, message, repeats=True)


def do_all(tx: Txn, host: Host, launcher: Launcher, *, fire: bool, start: bool) -> int:
    """Settle what has happened, fire what is due and start what can run. Return how many jobs were reserved."""
    if pause.end_those_over(tx):
        host = catalog.get(tx.db, Host, host.name)
    settle_jobs(tx, launcher, host)
    claims.settle_timeouts(tx)
    _settle_job_timers(tx)
    progress.release_after_queues(tx)
    if fire:
        _fire_due(tx)
        _report_lateness(tx)
    started = start_jobs.dispatch(tx, host, launcher) if start else 0
    incidents.send_recoveries(tx)
    incidents.send_repeats(tx)
    return started


def hand_over(tx: Txn, job: Job, ending: Ending, launcher: Launcher, *, start: bool) -> int:
    """Record a job's end and give its runtime to the next. Return how many jobs were reserved."""
    reconcile.record_reported_end(tx, job, ending)
    if job.queue:
        progress.release_after_queues(tx)
    incidents.send_recoveries(tx, Topic("trigger", job.trigger))
    host = catalog.find(tx.db, Host, job.host or "")
    if start and ending.how != EndKind.STARVED and host and host.connected and host.bound_to == tx.db.computer:
        return start_jobs.dispatch(tx, catalog.update(tx.db, host, short_since=None), launcher)
    return 0
