"""The pass, and the other transactions that start or settle jobs. What they do is in `duties`."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from rpatrig.engine import isolation
from rpatrig.engine.jobs.launching import Launcher, NoLauncher
from rpatrig.engine.scheduler import heartbeats, maintenance
from rpatrig.engine.transaction import Engine, Txn
from rpatrig.model import times
from rpatrig.model.definitions import Host
from rpatrig.model.errors import RpatrigError, StatementError
from rpatrig.model.events import Event, EventKind, Level
from rpatrig.model.jobs import Ending, Job
from rpatrig.store import catalog, events, jobs, triggers
from rpatrig.store.backends.database import Database

T = TypeVar("T")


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
        from rpatrig.engine.jobs import reconcile

        for job, ending in unstarted:
            reconcile.record_reported_end(tx, job, ending)

    if unstarted:
        _transact(engine, launcher, put_back)
    return reserved == launcher.batch and not unstarted


def _pass(tx: Txn, host_name: str, launcher: Launcher, *, fire: bool, start: bool) -> int:
    host = heartbeats.check_in(tx, host_name)
    installation = heartbeats.watch_clock(tx)
    heartbeats.report_silent(tx)
    reserved = 0
    if triggers.has_work(tx.db, tx.now) or launcher.jobs_with_files():
        from rpatrig.engine.scheduler import duties

        reserved = duties.do_all(tx, host, launcher, fire=fire, start=start)
    if installation.prune_at <= tx.now:
        isolation.guarded(
            tx, lambda: maintenance.prune(tx, launcher), lambda cause: maintenance.put_off_pruning(tx, cause)
        )
    return reserved


def _start_the_rest(engine: Engine, host_name: str, launcher: Launcher) -> None:
    from rpatrig.engine.jobs import start_jobs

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
    from rpatrig.engine.jobs import start_jobs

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

    from rpatrig.engine.scheduler import duties

    if _launching(engine, launcher, lambda tx: duties.hand_over(tx, job, ending, launcher, start=start)):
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
        from rpatrig.engine.scheduler import duties

        _launching(engine, launcher, lambda tx: duties.settle_jobs(tx, launcher))


def restore_lost_runs(engine: Engine, launcher: Launcher, job_ids: list[int] | None = None) -> None:
    """Record the runs of these jobs, or of all, that this computer knows of and the database lacks."""

    from rpatrig.engine.scheduler import duties

    _launching(engine, launcher, lambda tx: duties.restore_lost_runs(tx, launcher, job_ids))
