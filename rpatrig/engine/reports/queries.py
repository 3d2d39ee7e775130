"""Looking up and searching definitions, jobs, items and events."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from zoneinfo import ZoneInfo

from rpatrig.engine.transaction import Engine, Txn
from rpatrig.model import times
from rpatrig.model.definitions import Folder, Machine, Named, Process, Trigger
from rpatrig.model.events import Event
from rpatrig.model.items import Item
from rpatrig.model.jobs import Job
from rpatrig.store import catalog, events, items, jobs, opening
from rpatrig.store.catalog import R

EventFilter = events.Filter
_PAGE = 500


def zone(engine: Engine) -> ZoneInfo:
    """Return the installation's time zone."""
    return times.zone(catalog.settings(engine.db).timezone)


def database_label(engine: Engine) -> str:
    """Return the database's path or address, without any password."""
    return engine.db.label


def work_directory(tx: Txn) -> str:
    """Return the directory that holds this computer's logs and journals."""
    return tx.db.workdir


def is_all_paused(tx: Txn) -> bool:
    return bool(catalog.installation(tx.db).all_paused)


def has_daemon(tx: Txn) -> bool:
    """Return whether some process is listening for changes, as a daemon does."""
    return tx.db.has_listener()


def definition(source: Txn | Engine, kind: type[R], name: str) -> R:
    """Return the trigger, queue or other definition of this name, or raise `NotFoundError`."""
    return catalog.get(source.db, kind, name)


def time_of_run(tx: Txn, trigger: str, typed: str | None) -> float | None:
    """Return the instant of a --for. A step has its root's times, so it is read in the root's zone."""
    root = catalog.get(tx.db, Trigger, catalog.get(tx.db, Trigger, trigger).root or trigger)
    return float(int(times.parse_time(typed, times.zone(root.timezone), tx.now))) if typed else None


def definitions(tx: Txn, kind: type[R], limit: int | None = None) -> Iterator[R]:
    """Return the definitions of one kind in order of name, read a page at a time."""
    return catalog.each(tx.db, kind, limit)


def names_starting_with(location: str, kind: type[Named], prefix: str) -> list[str]:
    """Return the names that complete a prefix.

    It reads with the bare back end, which neither creates a file nor upgrades one.
    """
    with closing(opening.backend(location)) as db:
        return catalog.names(db, kind, prefix)


def machines_of_folders(tx: Txn, folders: Iterable[str]) -> set[str]:
    """Return the machines that are assigned to any of these folders."""
    from rpatrig.engine.setup import fleet

    return {machine for name in folders for machine in fleet.members(tx, definition(tx, Folder, name).name, Machine)}


def job(source: Txn | Engine, job_id: int) -> Job:
    return jobs.get(source.db, job_id)


def latest_job_id(tx: Txn) -> int:
    return tx.db.last_id("jobs")


def ids_of_jobs_after(tx: Txn, job_id: int) -> list[int]:
    return jobs.ids_after(tx.db, job_id)


def check_names_of_jobs(tx: Txn, triggers: list[str] | None, processes: list[str] | None) -> None:
    """Refuse a name that does not exist and has no jobs. What was deleted still has its jobs."""
    for name in triggers or []:
        if not list(jobs.search(tx.db, trigger=name, limit=1)):
            catalog.get(tx.db, Trigger, name)
    for name in processes or []:
        if not list(jobs.search(tx.db, process=name, limit=1)):
            catalog.get(tx.db, Process, name)


def search_jobs(
    tx: Txn,
    *,
    states: list[str],
    triggers: list[str] | None = None,
    processes: list[str] | None = None,
    since: float | None = None,
    limit: int | None = None,
) -> Iterator[Job]:
    """Return the jobs that match, oldest first. With `limit`, return only the latest."""
    return jobs.search(tx.db, state=states, trigger=triggers, process=processes, since=since, limit=limit)


def count_running(tx: Txn, host: str | None, folder: str | None = None) -> int:
    """Count the jobs that hold a runtime: on one host, of one folder, or all."""
    if folder is not None:
        return jobs.count_active(tx.db, "folder")[folder]
    busy = jobs.count_active(tx.db, "host")
    return busy.total() if host is None else busy[host]


def item(tx: Txn, item_id: int) -> Item:
    return items.get(tx.db, item_id)


def count_items(tx: Txn, queue: str) -> dict[str, int]:
    """Return how many of a queue's items are in each state."""
    return items.counts(tx.db, queue)


def search_items(
    engine: Engine, queue: str, states: list[str], references: list[str] | None, limit: int | None
) -> Iterator[Item]:
    """Return a queue's items that match. An empty filter matches all."""
    return items.search(engine.db, queue, states, references, limit)


def check_triggers_of_events(tx: Txn, names: Iterable[str]) -> None:
    """Refuse a name that is no trigger's and has no events. A deleted trigger still has its events."""
    for name in names:
        if not events.following(tx.db, EventFilter(trigger=name), 1):
            catalog.get(tx.db, Trigger, name)


def search_events(engine: Engine, wanted: EventFilter, limit: int | None = None) -> Iterator[Event]:
    """Return the events that match, oldest first. With `limit`, return only the latest."""
    return events.search(engine.db, wanted, limit)


def next_events(engine: Engine, wanted: EventFilter) -> list[Event]:
    """Return a page of the events that match, starting after `wanted.after_id`."""
    return events.following(engine.db, wanted, _PAGE)


def starting_at_latest(engine: Engine, wanted: EventFilter, count: int) -> EventFilter:
    """Narrow a filter to its latest `count` events and all that come after them."""
    earlier = list(events.search(engine.db, wanted, count + 1))
    return wanted._replace(after_id=earlier[0].id if len(earlier) > count else 0)


def latest_event_id(engine: Engine) -> int:
    return events.latest_id(engine.db)
