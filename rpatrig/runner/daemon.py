"""The daemon: the same pass as `tick`, whenever something is due or has changed."""

import select
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Protocol

from rpatrig.engine.jobs import start_jobs
from rpatrig.engine.scheduler import heartbeats, passes
from rpatrig.engine.transaction import Engine, Txn
from rpatrig.engine.triggers.chains import progress
from rpatrig.model.definitions import Host
from rpatrig.model.errors import FormatError, RpatrigError, StatementError, StorageError
from rpatrig.runner import alert_command, waiting
from rpatrig.runner.posix import detach, recovery
from rpatrig.runner.posix.launcher import ProcessLauncher
from rpatrig.runner.posix.run_files import SHUT_DOWN
from rpatrig.store import catalog, triggers
from rpatrig.store.backends.database import Listener
from rpatrig.system import boot, fifo, package, units
from rpatrig.system.background_log import logged

# It looks this often even when nothing wakes it, for dead supervisors and for a clock that has jumped.
_LOOK_EVERY = 1.0
_SHORTEST_WAIT = 0.002
_TIME_TO_STOP = 0.5


class Reporter(Protocol):
    def started(self, engine: Engine, host: str) -> None: ...
    def catch_up(self, engine: Engine) -> None: ...
    def say(self, text: str) -> None: ...
    def trouble(self, error: RpatrigError | None) -> None:
        """Report that the database has stopped working or, with None, works again."""


class _OutOfTime(BaseException):
    """A stop was asked for while the daemon was waiting for the database."""


@contextmanager
def _even_if_unheard() -> Iterator[None]:
    """Go on if the daemon's own output cannot be written, as on a full disk. The events are on record anyway."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError:
        pass


def _check_out(workdir: str, host: str, engine: Engine) -> None:
    with logged(workdir, "mark the host as disconnected", RpatrigError), engine.transaction("write") as tx:
        heartbeats.check_out(tx, host)


class Daemon:
    def __init__(self, connect: Callable[[], Engine], host: str | None, reporter: Reporter, *, start: bool) -> None:
        self._connect, self._host, self._reporter, self._start = connect, host or "", reporter, start
        self._engine: Engine | None = None
        self._listener: Listener | None = None
        self._stopping = self._has_passed = False
        self._trouble: str | None = None
        self._ends_container = boot.ends_container()

    def run(self) -> None:
        self._woken = detach.signal_pipe()
        signal.signal(signal.SIGALRM, self._run_out_of_time)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)
        try:
            self._work()
        except _OutOfTime:
            if self._engine and self._has_passed:
                with logged(self._engine.db.workdir, "mark the host as disconnected", RpatrigError, OSError):
                    detach.detach(self._engine, partial(_check_out, self._engine.db.workdir, self._host))
        except RpatrigError:
            self._outlast_jobs()
            raise
        self._outlast_jobs()

    def _work(self) -> None:
        while not self._stopping:
            if package.was_replaced():
                with _even_if_unheard():
                    self._reporter.say("rpatrig has been replaced on disk, so this daemon ends. Start the new one.")
                break
            self._sleep(self._try_turn())
        self._stop_listening()
        if self._engine and self._has_passed and self._stopping:
            _check_out(self._engine.db.workdir, self._host, self._engine)
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _outlast_jobs(self) -> None:
        """Wait for the jobs, and pass on a request to stop, where our exit would kill them."""
        if not (self._ends_container and self._engine and self._has_passed):
            return
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        engine, told = self._engine, False
        while recovery.ask(engine.db.workdir, SHUT_DOWN if self._stopping else b""):
            if not told:
                with _even_if_unheard():
                    self._reporter.say("Waiting for the running jobs, which would be killed with this container.")
            told = True
            time.sleep(0.05)
            detach.reap()
        if told:
            with logged(engine.db.workdir, "report how the last jobs ended", RpatrigError, OSError):
                passes.settle_jobs(engine, ProcessLauncher(engine))
                self._reporter.catch_up(engine)
                alert_command.wait_until_sent(engine)

    def _stop(self, *_: object) -> None:
        if not self._stopping:
            self._stopping = True
            signal.setitimer(signal.ITIMER_REAL, _TIME_TO_STOP)

    def _run_out_of_time(self, *_: object) -> None:
        raise _OutOfTime

    def _stop_listening(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = None

    def _sleep(self, seconds: float) -> None:
        sources: list[Listener | int] = [self._woken, *filter(None, [self._listener])]
        select.select(sources, [], [], max(_SHORTEST_WAIT, seconds))
        fifo.receive(self._woken)
        detach.reap()

    def _try_turn(self) -> float:
        """Take a turn, and return how long to sleep. Trouble that may pass is reported once, and waited out."""
        try:
            seconds = self._turn()
        except Exception as failure:
            if package.was_replaced():  # Its modules no longer fit together.
                return 0.0
            if isinstance(failure, StatementError) and self._engine:
                with suppress(RpatrigError, OSError):  # The failure itself is what gets reported.
                    alert_command.send_due(self._engine)
            if isinstance(failure, BrokenPipeError | FormatError | StatementError):
                raise
            if not isinstance(failure, RpatrigError | OSError):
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
            self._host = self._host or heartbeats.default_name(engine.db)
            with _even_if_unheard():
                self._reporter.started(engine, self._host)
            self._engine = engine
        engine, launcher = self._engine, ProcessLauncher(self._engine)
        first = self._listener is None
        if first:
            engine.db.check_owner()
        self._listener = self._listener or engine.db.listen()
        self._listener.drain()
        with engine.transaction("read") as tx:
            host = catalog.find(tx.db, Host, self._host)
            heartbeat = first or host is None or waiting.heartbeat_due(tx, host)
            seconds = 0.0 if heartbeat or host is None else self._seconds_to_next_pass(tx, host, launcher)
        if heartbeat:
            # Fresh connections notice a file or directory that was replaced, and a line that has gone dead.
            engine.close()
            if not first:
                self._stop_listening()
                self._listener = engine.db.listen()
        if seconds <= 0:
            passes.make_pass(engine, self._host, launcher, start=self._start)
            if not self._has_passed:
                units.note_unit(engine.db.workdir, "daemon")
            self._has_passed = True
        with _even_if_unheard():
            self._reporter.catch_up(engine)
        alert_command.send_due(engine)
        return min(seconds, _LOOK_EVERY)

    def _seconds_to_next_pass(self, tx: Txn, host: Host, launcher: ProcessLauncher) -> float:
        installation = catalog.installation(tx.db)
        if not host.connected or (self._start and start_jobs.has_work(tx, host)):
            return 0.0
        if passes.tend_jobs(tx, launcher) or progress.has_queue_ended(tx):
            return 0.0
        return min(installation.prune_at, triggers.next_due(tx.db, tx.now) or installation.prune_at) - tx.now
