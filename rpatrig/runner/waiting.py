"""Waiting for the installation to change: for `tick --wait`, `job wait` and whatever follows it live."""

import select
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from rpatrig.engine.jobs import start_jobs
from rpatrig.engine.reports import queries
from rpatrig.engine.scheduler import passes
from rpatrig.engine.transaction import Engine, Txn
from rpatrig.engine.triggers.chains import progress
from rpatrig.model.definitions import Host
from rpatrig.model.errors import OutageError, RpatrigError
from rpatrig.runner import alert_command
from rpatrig.runner.posix import detach, recovery
from rpatrig.runner.posix.launcher import ProcessLauncher
from rpatrig.store import catalog

_LONGEST_HEARTBEAT = 30.0
_RETRY_EVERY = 0.5


def _is_owner(engine: Engine) -> bool:
    try:
        engine.db.check_owner()
    except RpatrigError:
        return False
    return True


def _follow_replacement(engine: Engine) -> None:
    if engine.db.was_replaced():
        engine.close()  # The next use opens the new file.


def watch(engine: Engine, interval: float = 0.25) -> Iterator[None]:
    """Yield at once, and then whenever something may have changed."""
    while not _is_owner(engine):  # Listening would leave a file of ours among the owner's.
        yield
        time.sleep(interval)
        _follow_replacement(engine)
    with closing(engine.db.listen()) as listener:
        while True:
            yield
            select.select([listener], [], [], interval)
            listener.drain()
            _follow_replacement(engine)


def until(engine: Engine, done: Callable[[Txn], bool], each_time: Callable[[], None] = lambda: None) -> None:
    """Wait until `done`, settling this computer's jobs meanwhile: one whose supervisor died would never end."""
    launcher = ProcessLauncher(engine)
    for _ in watch(engine):
        if _is_owner(engine):
            passes.settle_jobs(engine, launcher)
        with engine.transaction("read") as tx:
            finished = done(tx)
        each_time()
        if finished:
            return


def heartbeat_due(tx: Txn, host: Host) -> bool:
    """Return whether the host must make a pass now to go on counting as connected."""
    interval = min(_LONGEST_HEARTBEAT, tx.settings.host_timeout / 3)
    return host.seen_at is None or abs(tx.now - host.seen_at) >= interval


def run_until_idle(engine: Engine, host_name: str, *, start: bool) -> None:
    """Stay until this host has no job running and none that it can start. No schedule fires meanwhile.

    An outage is waited out while jobs are running, since a container would take them with it when we leave.
    """
    while True:
        try:
            return _run_until_idle(engine, host_name, start=start)
        except OutageError:
            if not recovery.ask(engine.db.workdir):
                raise
            engine.close()
            time.sleep(_RETRY_EVERY)


def _run_until_idle(engine: Engine, host_name: str, *, start: bool) -> None:
    launcher = ProcessLauncher(engine)
    for _ in watch(engine):
        detach.reap()
        with engine.transaction("read") as tx:
            host = catalog.get(tx.db, Host, host_name)
            startable = (start and start_jobs.has_work(tx, host)) or progress.has_queue_ended(tx)
            if not startable and not queries.count_running(tx, host_name):
                return
            needs_pass = startable or heartbeat_due(tx, host) or passes.tend_jobs(tx, launcher)
        if needs_pass:
            passes.make_pass(engine, host_name, launcher, fire=False, start=start)
            alert_command.send_due(engine)
