"""Running a task in a process that outlives this one."""

import gc
import os
import signal
from collections.abc import Callable
from typing import NoReturn

from rpatrig.engine.session import Engine
from rpatrig.store import opening

Task = Callable[[Engine], None]

_CAUGHT = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGCHLD)
_is_detached = False
_terminated = False


class _NextTask(BaseException):
    """Unwinds a detached process's child, so that a long chain of jobs does not grow the stack."""

    def __init__(self, start: Callable[[], None]) -> None:
        self.start = start


def terminated() -> bool:
    """Whether this detached process has had SIGTERM, as at shutdown. It finishes, but begins nothing new."""
    return _terminated


def signal_pipe() -> int:
    """A descriptor that becomes readable at each caught signal, so that `select` cannot sleep through one."""
    reader, writer = os.pipe()
    for end in (reader, writer):
        os.set_blocking(end, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    return reader


def _note_signal(number: int, frame: object) -> None:
    global _terminated
    _terminated = _terminated or number == signal.SIGTERM


def _cut_loose(keep: int) -> None:
    os.setsid()
    os.chdir("/")
    signal.set_wakeup_fd(-1)
    # Caught and not ignored: a command inherits ignored signals, but starts with caught ones reset.
    for number in _CAUGHT:
        signal.signal(number, _note_signal)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    null = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(null, stream)
    os.closerange(3, max(keep, 3))
    os.closerange(max(keep + 1, 3), max(map(int, os.listdir("/dev/fd"))) + 1)


def detach(engine: Engine, task: Task, keep: int = -1) -> None:
    """Fork a child in its own session, holding only the descriptor `keep`, and give it its own connection."""
    location, clock, crash_log = engine.db.location, engine.clock, f"{engine.db.workdir}/crashes.log"
    engine.db.before_fork()
    # The child then neither copies our pages by collecting them, nor finalises objects whose files it closed.
    gc.freeze()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _CAUGHT)
    child = None
    try:
        child = os.fork()
    finally:
        if child != 0:
            gc.unfreeze()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    if child:
        return

    def start() -> None:
        _cut_loose(keep)
        own = Engine(opening.backend(location), clock)
        task(own)
        own.close()

    if _is_detached:
        raise _NextTask(start)
    _run(start, crash_log)


def _run(start: Callable[[], None], crash_log: str) -> NoReturn:
    global _is_detached
    _is_detached = True
    try:
        while True:
            try:
                start()
                os._exit(0)
            except _NextTask as following:
                start = following.start
    except BaseException:
        import traceback

        with open(os.open(crash_log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w") as log:
            traceback.print_exc(file=log)
    finally:
        os._exit(1)


def reap() -> None:
    """Collect the detached children that have ended."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass
