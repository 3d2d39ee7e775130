"""The pass: settle what happened, fire what is due, start what can run."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from rpatrig.engine import isolation
from rpatrig.engine.items import claims
from rpatrig.engine.jobs import reconcile, start_jobs
from rpatrig.engine.jobs.launching import Launcher, NoLauncher
from rpatrig.engine.scheduler import clock_jumps, heartbeats, incidents, maintenance, pause
from rpatrig.engine.transaction import Engine, Txn
from rpatrig.engine.triggers import auto_disable, calendar_checks, kinds
from rpatrig.engine.triggers.chains import progress
from rpatrig.model import times
from rpatrig.model.definitions import Host, Trigger
from rpatrig.model.errors import RpatrigError, StatementError
from rpatrig.model.events import Event, EventKind, Level
from rpatrig.model.incidents import Topic
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import WAITING_STATES, EndKind, JobState
from rpatrig.store import catalog, events, jobs, triggers
from rpatrig.store.backends.database import Database

T = TypeVar("T")
_WITHOUT_A_RUN = (*WAITING_STATES, JobState.SUSPENDED)


def _transact(engine: Engine, launcher: Launcher, work: Callable[[Txn], T], *, dry_run: bool = False) -> T:
    """Do a pass's work in one transaction, in which one bad trigger, job or item does not fail the rest."""
    with_savepoints = False
    while True:
        try:
            with engine.transaction("write", dry_run=dry_run) as tx:
                tx.is_pass, tx.uses_savepoints = True, with_savepoints
                return work(tx)
        except isolation.StepFailedError:
            launcher.release()
            with_savepoints = True
        except BaseException:
            launcher.release()
            raise


def _launching(engine: Engine, launcher: Launcher, work: Callable[[Txn], int | None]) -> bool:
    """Do the work, and start the jobs that it reserved once it has committed. True if more may be waiting."""
    reserved = _transact(engine, launcher, work)
    unstarted = launcher.start_reserved()

    def put_back(tx: Txn) -> None:
        for job, ending in unstarted:
            reconcile.record_reported_end(tx, job, ending)

    if unstarted:
        _transact(engine, launcher, put_back)
    return reserved == launcher.batch and not unstarted


def _settle_jobs(tx: Txn, launcher: Launcher, host: Host | None = None) -> None:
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


def _pass(tx: Txn, host_name: str, launcher: Launcher, *, fire: bool, start: bool) -> int:
    installation = clock_jumps.watch(tx)
    pause.end_those_over(tx, installation)
    host = heartbeats.check_in(tx, host_name)
    _settle_jobs(tx, launcher, host)
    claims.settle_timeouts(tx)
    maintenance.settle_job_timers(tx)
    heartbeats.report_silent(tx)
    progress.release_after_queues(tx)
    if fire:
        _fire_due(tx)
        _report_lateness(tx)
    if installation.prune_at <= tx.now:
        isolation.guarded(
            tx, lambda: maintenance.prune(tx, launcher), lambda cause: maintenance.put_off_pruning(tx, cause)
        )
    started = start_jobs.dispatch(tx, host, launcher) if start else 0
    incidents.send_recoveries(tx)
    incidents.send_repeats(tx)
    return started


def _start_the_rest(engine: Engine, host_name: str, launcher: Launcher) -> None:
    while _launching(
        engine, launcher, lambda tx: start_jobs.dispatch(tx, catalog.get(tx.db, Host, host_name), launcher)
    ):
        pass


def make_pass(engine: Engine, host: str, launcher: Launcher, *, fire: bool = True, start: bool = True) -> None:
    try:
        if _launching(engine, launcher, lambda tx: _pass(tx, host, launcher, fire=fire, start=start)):
            _start_the_rest(engine, host, launcher)
    except StatementError as error:
        report_failure(engine, "Passes fail", error)
        raise


def start_alone(engine: Engine, job_id: int, launcher: Launcher) -> None:
    """Start one waiting job here, if that can be done now. Nothing else is fired or started."""
    with engine.transaction("read") as tx:
        job = jobs.get(tx.db, job_id)
        host = next((each for each in heartbeats.own_hosts(tx) if start_jobs.can_start(tx, each, job)), None)
    if host is None:
        return
    _launching(
        engine,
        launcher,
        lambda tx: start_jobs.start_alone(tx, heartbeats.bind(tx, host.name), jobs.get(tx.db, job_id), launcher),
    )


def report_failure(engine: Engine, what: str, error: RpatrigError) -> None:
    """Raise an alert, once a day, for a failure that waiting will not mend. The database may not take that either."""
    with suppress(RpatrigError), engine.transaction("write") as tx:
        tx.is_pass = True
        message = f"{what} on {times.local_date(tx.now, tx.zone)}: {error.message}"
        tx.record(Level.ERROR, EventKind.DATABASE, message, detail=error.hint or None, repeats=True)


class Bookmark(NamedTuple):
    last_id: int
    repeatable: list[Event]  # the due triggers' latest events, which a pass may count again


def bookmark(tx: Txn) -> Bookmark:
    names = [trigger.name for trigger in triggers.due(tx.db, tx.now)]
    latest = [event for name in names for event in events.search(tx.db, events.Filter(trigger=name), 1)]
    return Bookmark(events.latest_id(tx.db), latest)


def events_since(db: Database, mark: Bookmark) -> list[Event]:
    counted_again = [now for then in mark.repeatable if (now := events.get(db, then.id)) and now != then]
    return [*counted_again, *events.search(db, events.Filter(after_id=mark.last_id))]


def dry_run_pass(engine: Engine, host: str, *, start: bool = True) -> list[Event]:
    """Make a pass, roll it back, and return the events that it would have recorded."""

    def rehearse(tx: Txn) -> list[Event]:
        mark = bookmark(tx)
        _pass(tx, host, NoLauncher(), fire=True, start=start)
        return events_since(tx.db, mark)

    return _transact(engine, NoLauncher(), rehearse, dry_run=True)


def hand_over(engine: Engine, job: Job, ending: Ending, launcher: Launcher, *, start: bool = True) -> None:
    """Record a job's end, and give its runtime to the next job in the same transaction."""

    def record(tx: Txn) -> int:
        reconcile.record_reported_end(tx, job, ending)
        if job.queue:
            progress.release_after_queues(tx)
        incidents.send_recoveries(tx, Topic("trigger", job.trigger))
        host = catalog.find(tx.db, Host, job.host or "")
        if start and ending.how != EndKind.STARVED and host and host.connected and host.bound_to == tx.db.computer:
            return start_jobs.dispatch(tx, catalog.update(tx.db, host, short_since=None), launcher)
        return 0

    if _launching(engine, launcher, record):
        _start_the_rest(engine, job.host or "", launcher)


def tend_jobs(tx: Txn, launcher: Launcher) -> bool:
    """Send this computer's jobs any stop or kill that is due, and return whether one has an end to record."""
    statuses = [launcher.inspect(job) for job in jobs.active_on_computer(tx.db, tx.db.computer)]
    launcher.release()
    return any(status != "alive" for status in statuses)


def settle_jobs(engine: Engine, launcher: Launcher) -> None:
    """Bring this computer's jobs up to date, without firing or starting anything."""
    with engine.transaction("read") as tx:
        unsettled = tend_jobs(tx, launcher)
    if unsettled:
        _launching(engine, launcher, lambda tx: _settle_jobs(tx, launcher))


def restore_lost_runs(engine: Engine, launcher: Launcher, job_ids: list[int] | None = None) -> None:
    """Record the runs of these jobs, or of all, that this computer knows of and the database lacks."""

    def restore(tx: Txn) -> None:
        host = next(iter(catalog.having(tx.db, Host, bound_to=tx.db.computer)), None)
        for job in jobs.unfinished(tx.db) if job_ids is None else [jobs.get(tx.db, each) for each in job_ids]:
            if job.state in _WITHOUT_A_RUN:
                reconcile.restore_lost_run(tx, job, launcher.trace(job), host, launcher)

    _launching(engine, launcher, restore)
