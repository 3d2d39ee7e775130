"""The pass: settle what happened, fire what is due, start what can run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rpatrig.engine import calendars, claims, dispatch, endings, firing, hosts, queue_triggers, time_triggers, upkeep
from rpatrig.engine.dispatch import Launcher, NoLauncher
from rpatrig.engine.session import Engine, Txn
from rpatrig.model import times
from rpatrig.model.activity import Ending, Event, Job
from rpatrig.model.errors import RpatrigError
from rpatrig.model.records import Host, Trigger
from rpatrig.store import catalog, events, jobs, triggers
from rpatrig.store.database import Database


@contextmanager
def _launching(engine: Engine, launcher: Launcher) -> Iterator[Txn]:
    """A transaction whose reserved jobs start if, and only once, it has committed."""
    try:
        with engine.transaction("write") as tx:
            yield tx
    except BaseException:
        launcher.rolled_back()
        raise
    launcher.committed()


def _settle_jobs(tx: Txn, launcher: Launcher) -> None:
    for job in jobs.active_on_computer(tx.db, tx.db.computer):
        sighting = launcher.inspect(job)
        if isinstance(sighting, Ending):
            endings.end(tx, job, sighting)
        elif sighting == "unstarted":
            endings.put_back(tx, job)


def _fire_due(tx: Txn) -> None:
    for trigger in _in_known_zones(tx, triggers.expired(tx.db, tx.now)):
        if trigger.queue is None and trigger.next_at is not None and trigger.next_at <= tx.now:
            trigger = firing.settle(tx, trigger)  # Times from before --disable-at still count.
        when = time_triggers.shown(trigger, trigger.disable_at or tx.now)
        endings.disable(tx, trigger, f"its --disable-at time, {when}, has passed", "info", trigger.disable_at)
    due = list(_in_known_zones(tx, triggers.due(tx.db, tx.now)))
    for name in {trigger.calendar for trigger in due if trigger.calendar}:
        calendars.warn_if_useless(tx, name)
    for trigger in due:
        if trigger.queue is None:
            firing.settle(tx, trigger)
        else:
            queue_triggers.evaluate(tx, trigger, "it was due for another look")


def _in_known_zones(tx: Txn, found: list[Trigger]) -> Iterator[Trigger]:
    """One trigger from a computer with newer zone data must not stop every pass here."""
    for trigger in found:
        try:
            times.zone(trigger.timezone)
        except RpatrigError as error:
            endings.disable(tx, trigger, error.message, "error")
        else:
            yield trigger


def _pass(tx: Txn, host_name: str, launcher: Launcher, *, fire: bool, start: bool) -> int:
    host = hosts.check_in(tx, host_name)
    installation = upkeep.watch_clock(tx)
    _settle_jobs(tx, launcher)
    claims.settle_timeouts(tx)
    upkeep.settle_job_timers(tx)
    hosts.report_silent(tx)
    if fire:
        _fire_due(tx)
    if installation.prune_at <= tx.now:
        upkeep.prune(tx, launcher)
    return dispatch.dispatch(tx, host, launcher) if start else 0


def _start_the_rest(engine: Engine, host_name: str, launcher: Launcher, started: int) -> None:
    while started == launcher.batch:
        with _launching(engine, launcher) as tx:
            started = dispatch.dispatch(tx, catalog.get(tx.db, Host, host_name), launcher)


def make_pass(engine: Engine, host: str, launcher: Launcher, *, fire: bool = True, start: bool = True) -> None:
    with _launching(engine, launcher) as tx:
        started = _pass(tx, host, launcher, fire=fire, start=start)
    _start_the_rest(engine, host, launcher, started)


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


def rehearse_pass(engine: Engine, host: str, *, start: bool = True) -> list[Event]:
    """The events that a pass would record now. It is the real pass, rolled back."""
    with engine.transaction("write", rehearse=True) as tx:
        mark = bookmark(tx)
        _pass(tx, host, NoLauncher(), fire=True, start=start)
        return events_since(tx.db, mark)


def hand_over(engine: Engine, job: Job, ending: Ending, launcher: Launcher, *, start: bool = True) -> None:
    """Record a job's end, and give its runtime to the next job in the same transaction."""
    started = 0
    with _launching(engine, launcher) as tx:
        endings.end_run(tx, job.id, job.runs, ending)
        host = catalog.find(tx.db, Host, job.host or "")
        if start and host and host.connected and host.computer == tx.db.computer:
            started = dispatch.dispatch(tx, host, launcher)
    _start_the_rest(engine, job.host or "", launcher, started)


def has_unsettled_jobs(tx: Txn, launcher: Launcher) -> bool:
    """Whether a job here has lost its supervisor. Looking also passes on requests to stop."""
    sightings = [launcher.inspect(job) for job in jobs.active_on_computer(tx.db, tx.db.computer)]
    launcher.rolled_back()
    return any(sighting != "alive" for sighting in sightings)


def settle_jobs(engine: Engine, launcher: Launcher) -> None:
    """Bring this computer's jobs up to date, without firing or starting anything."""
    with engine.transaction("read") as tx:
        unsettled = has_unsettled_jobs(tx, launcher)
    if unsettled:
        with _launching(engine, launcher) as tx:
            _settle_jobs(tx, launcher)
