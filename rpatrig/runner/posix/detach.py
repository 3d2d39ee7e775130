"""Running a task in a process that outlives this one: a fork or, where that is not safe, a new interpreter."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, NoReturn

from rpatrig.engine.transaction import Engine
from rpatrig.model.definitions import USUAL_UMASK
from rpatrig.store import opening
from rpatrig.system import boot, package, surroundings
from rpatrig.system.background_log import log_crash

Task = Callable[[Engine], None]  # It must survive pickling.

_CAUGHT = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGCHLD)
_is_detached = False
_terminated = False


class _Order(NamedTuple):
    task: Task
    keep: int
    location: str
    pinned_time: float | None
    variables: dict[str, str]  # those that the connection depends on
    workdir: str
    program: str


class _NextTask(BaseException):
    """Unwinds a detached process's child, so that a long chain of jobs does not grow the stack."""

    def __init__(self, start: Callable[[], None]) -> None:
        self.start = start


def terminated() -> bool:
    """Return whether this detached process has had SIGTERM, as at shutdown. It finishes, but begins nothing new."""
    return _terminated


def signal_pipe() -> int:
    """Return a descriptor that becomes readable at each caught signal, so that `select` cannot sleep through one."""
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
    os.umask(USUAL_UMASK)
    os.environ.pop(surroundings.IN_ALERT_COMMAND, None)  # Whoever made the pass, what its jobs do is their own.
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
    """Start a child in its own session, holding only the descriptor `keep`, and give it its own connection."""
    db, pinned = engine.db, engine.clock() if engine.clock else None
    order = _Order(task, keep, db.location, pinned, db.variables_for_jobs(), db.workdir, sys.argv[0])
    # The child then neither copies our pages by collecting them, nor finalises objects whose files it closed.
    gc.freeze()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _CAUGHT)
    child = None
    try:
        child = _spawn(order) if boot.is_like_macos() else os.fork()
    finally:
        if child != 0:
            gc.unfreeze()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    if child:
        return
    if _is_detached:
        raise _NextTask(partial(_carry_out, order))
    _run(partial(_carry_out, order), order.workdir)


def _spawn(order: _Order) -> int:
    """Start a new interpreter, and hand it the order on its input, where `ps` cannot see a password."""
    import pickle
    import subprocess

    command, variables = package.interpreter_for("rpatrig.runner.posix.spawned")
    child = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[order.keep] if order.keep >= 0 else [],
        env=os.environ | variables,
    )
    assert child.stdin
    child.returncode = 0  # `reap` collects it.
    with child.stdin:
        pickle.dump(order, child.stdin)
    return child.pid


def run_spawned() -> NoReturn:
    """Carry out the order that `_spawn` sent."""
    import pickle

    order: _Order = pickle.load(sys.stdin.buffer)
    sys.argv[0] = order.program
    if order.keep >= 0:
        os.set_inheritable(order.keep, False)
    _run(partial(_carry_out, order), order.workdir)


def _carry_out(order: _Order) -> None:
    _cut_loose(order.keep)
    os.environ.update(order.variables)
    pinned = order.pinned_time
    own = Engine(opening.backend(order.location), None if pinned is None else lambda: pinned, surroundings.caller())
    order.task(own)
    own.close()


def _run(start: Callable[[], None], workdir: str) -> NoReturn:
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
        log_crash(workdir)
    finally:
        os._exit(1)


def reap() -> None:
    """Collect the detached children that have ended."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass
