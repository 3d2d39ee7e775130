"""The daemon: the same pass as `tick`, whenever something is due or has changed."""

import select
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from rpatrig.engine import dispatch, hosts, passes
from rpatrig.engine.session import Engine, Txn
from rpatrig.model.errors import RpatrigError, StorageError
from rpatrig.model.records import Host
from rpatrig.runner import courier, detach, waiting
from rpatrig.runner.launcher import ProcessLauncher
from rpatrig.store import catalog, doorbell, opening, triggers
from rpatrig.store.database import Listener

# It looks this often even when nothing wakes it, for dead supervisors and for a clock that has jumped.
_LOOK_EVERY = 1.0
_SHORTEST_WAIT = 0.002
_TIME_TO_STOP = 0.5


class Reporter(Protocol):
    def started(self, engine: Engine, host: str) -> None: ...
    def catch_up(self, engine: Engine) -> None: ...
    def trouble(self, error: RpatrigError | None) -> None:
        """The database has stopped working or, with None, works again."""


class _OutOfTime(BaseException):
    """A stop was asked for while the daemon was waiting for the database."""


@contextmanager
def _even_if_unheard() -> Iterator[None]:
    """The daemon's own output may be on a disk that is full. The events are on record, so the work goes on."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError:
        pass


class Daemon:
    def __init__(self, connect: Callable[[], Engine], host: str | None, reporter: Reporter, *, start: bool) -> None:
        self._connect, self._host, self._reporter, self._start = connect, host or "", reporter, start
        self._engine: Engine | None = None
        self._listener: Listener | None = None
        self._stopping = self._has_passed = False
        self._trouble: str | None = None

    def run(self) -> None:
        self._woken = detach.signal_pipe()
        signal.signal(signal.SIGALRM, self._run_out_of_time)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)
        try:
            while not self._stopping:
                self._sleep(self._try_turn())
            self._stop_listening()
            if self._engine:
                self._check_out(self._engine)
            signal.setitimer(signal.ITIMER_REAL, 0)
        except _OutOfTime:
            if self._engine:
                with suppress(RpatrigError):
                    detach.detach(self._engine, self._check_out)

    def _stop(self, *_: object) -> None:
        if not self._stopping:
            self._stopping = True
            signal.setitimer(signal.ITIMER_REAL, _TIME_TO_STOP)

    def _run_out_of_time(self, *_: object) -> None:
        raise _OutOfTime

    def _check_out(self, engine: Engine) -> None:
        if self._has_passed:
            with suppress(RpatrigError), engine.transaction("write") as tx:
                hosts.check_out(tx, self._host)

    def _stop_listening(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = None

    def _sleep(self, seconds: float) -> None:
        sources: list[Listener | int] = [self._woken, *filter(None, [self._listener])]
        select.select(sources, [], [], max(_SHORTEST_WAIT, seconds))
        doorbell.receive(self._woken)
        detach.reap()

    def _try_turn(self) -> float:
        """Take a turn, and return how long to sleep. Trouble with the database is reported once, and waited out."""
        try:
            seconds = self._turn()
        except (RpatrigError, OSError) as failure:
            if isinstance(failure, BrokenPipeError):
                raise
            error = failure if isinstance(failure, RpatrigError) else StorageError(str(failure))
            if not self._has_passed and not isinstance(error, StorageError):
                raise  # A wrong file or host name: waiting will not mend it.
            if error.message != self._trouble:
                with _even_if_unheard():
                    self._reporter.trouble(error)
            self._trouble = error.message
            self._stop_listening()
            if self._engine:
                self._engine.close()
            return _LOOK_EVERY
        if self._trouble:
            with _even_if_unheard():
                self._reporter.trouble(None)
        self._trouble = None
        return seconds

    def _turn(self) -> float:
        if self._engine is None:
            engine = self._connect()
            self._host = self._host or hosts.default_name(engine.db)
            with _even_if_unheard():
                self._reporter.started(engine, self._host)
            self._engine = engine
        engine, launcher = self._engine, ProcessLauncher(self._engine)
        first = self._listener is None
        self._listener = self._listener or engine.db.listen()
        self._listener.drain()
        with engine.transaction("read") as tx:
            host = catalog.find(tx.db, Host, self._host)
            heartbeat = first or host is None or waiting.heartbeat_due(tx, host)
            seconds = 0.0 if heartbeat or host is None else self._seconds_to_next_pass(tx, host, launcher)
        if heartbeat:
            # A fresh connection notices a file that was removed, replaced or upgraded meanwhile.
            engine.close()
            opening.version(engine.db)
        if seconds <= 0:
            passes.make_pass(engine, self._host, launcher, start=self._start)
            self._has_passed = True
        with _even_if_unheard():
            self._reporter.catch_up(engine)
        courier.send_due(engine)
        return min(seconds, _LOOK_EVERY)

    def _seconds_to_next_pass(self, tx: Txn, host: Host, launcher: ProcessLauncher) -> float:
        installation = catalog.installation(tx.db)
        if not host.connected or (self._start and dispatch.has_work(tx, host)):
            return 0.0
        if passes.has_unsettled_jobs(tx, launcher):
            return 0.0
        return min(installation.prune_at, triggers.next_due(tx.db) or installation.prune_at) - tx.now
