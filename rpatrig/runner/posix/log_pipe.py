"""The pipe between a job and its log, and who empties it.

A job cannot truncate a pipe by opening /dev/stderr. It holds this one open for reading too, so it never gets SIGPIPE.
Its supervisor empties it. A shell stands by, at a fraction of Python's cost, and turns into this module's program
if the supervisor dies or the job leaves something running. If that is killed too, the next pass starts another.
"""

import json
import os
import select
import signal
from contextlib import ExitStack, suppress

from rpatrig.runner.job_log import LogWriter
from rpatrig.runner.posix.run_files import RunFiles
from rpatrig.system import file_lock, package
from rpatrig.system.background_log import log_crash, logged
from rpatrig.system.secrets import Secrets

_CHUNK = 1 << 16
_MOST_BUFFERED = 1 << 20  # in any pipe
_ORDER = "RPATRIG_LOG_TO_KEEP"
# Its input ends when we do. Its output is the pipe's reading end, and its error the lock that says it is there.
_STAND_BY = 'trap "" HUP INT TERM; read _; exec "$@" <&1 3<&2 >/dev/null 2>&1'


def _stand_by(files: RunFiles, limit: int, secrets: Secrets, reader: int, lock: int, *, alone: bool) -> tuple[int, int]:
    """Start the shell. Return its process id, and the descriptor whose closing wakes it."""
    command, variables = package.interpreter_for("rpatrig.runner.posix.log_pipe")
    variables[_ORDER] = json.dumps([files.workdir, files.log, limit, *secrets.as_arguments()])
    waited_on, waker = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, source, stream) for stream, source in enumerate((waited_on, reader, lock))]
    try:
        argv = ["sh", "-c", _STAND_BY, "rpatrig-log", *command]
        return os.posix_spawn("/bin/sh", argv, variables, file_actions=streams, setsid=alone), waker
    except OSError:
        os.close(waker)
        raise
    finally:
        os.close(waited_on)


class LogPipe:
    def __init__(self, files: RunFiles, limit: int, secrets: Secrets, owner: int, *, new: bool) -> None:
        with ExitStack() as on_failure:  # A supervisor that is short of descriptors needs them back to say so.

            def opened(path: str, flags: int) -> int:
                on_failure.callback(os.close, descriptor := os.open(path, flags))
                return descriptor

            self.log = LogWriter(files.log, limit, secrets, new=new)
            on_failure.callback(self.log.close)
            with suppress(FileExistsError):
                os.mkfifo(files.log_pipe, 0o600)
            self._reader = opened(files.log_pipe, os.O_RDONLY | os.O_NONBLOCK)
            self.for_command = opened(files.log_pipe, os.O_RDWR)
            if owner != os.geteuid():
                os.fchown(self.for_command, owner, -1)  # So that it can open /dev/stderr.
            file_lock.acquire(lock := opened(files.journal, os.O_RDONLY))
            self._standby, self._waker = _stand_by(files, limit, secrets, self._reader, lock, alone=False)
            self._lock = lock
            on_failure.pop_all()

    def fileno(self) -> int:
        return self._reader

    def keep_blocking(self) -> None:
        """Undo what programs such as Node do to their output, which makes others' writes fail on a full pipe."""
        if self.for_command >= 0:
            os.set_blocking(self.for_command, True)

    def empty(self, *, final: bool = False) -> bool:
        """Move what is waiting into the log, and say whether anything may still write."""
        self.keep_blocking()
        has_writer = True
        with suppress(BlockingIOError):
            for _ in range(_MOST_BUFFERED // _CHUNK):
                if not (data := os.read(self._reader, _CHUNK)):
                    has_writer = False
                    break
                self.log.write(data)
        if final:
            self.log.write(b"", final=True)
        return has_writer

    def close(self) -> None:
        """Finish the log, or leave it to the shell if the job has left a process that holds the pipe."""
        self.keep_blocking()
        os.close(self.for_command)
        self.for_command = -1
        if not self.empty(final=True):
            with suppress(OSError):
                os.kill(self._standby, signal.SIGKILL)
                os.waitpid(self._standby, 0)
        self.log.close()
        for descriptor in (self._waker, self._reader, self._lock):
            os.close(descriptor)


def revive(files: RunFiles, limit: int, secrets: Secrets) -> None:
    """Have a job's pipe emptied, if output is waiting in it and nobody else does."""
    with logged(files.workdir, f"keep {files.log}", OSError), open(files.journal, "rb") as lock:
        if not file_lock.try_acquire(lock.fileno()):
            return
        with open(os.open(files.log_pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
            if select.select([pipe], [], [], 0)[0]:
                os.close(_stand_by(files, limit, secrets, pipe.fileno(), lock.fileno(), alone=True)[1])


def _keep_log(workdir: str, path: str, limit: int, given: dict[str, str], files: list[str]) -> None:
    log = LogWriter(os.devnull, limit, Secrets())  # The job must go on, even with nowhere to write.
    with logged(workdir, f"open {path}", OSError):
        log = LogWriter(path, limit, Secrets(given, files))
    os.set_blocking(0, True)
    while data := os.read(0, _CHUNK):
        log.write(data)
    log.write(b"", final=True)
    log.close()


if __name__ == "__main__":
    order = json.loads(os.environ[_ORDER])
    try:
        _keep_log(*order)
    except Exception:
        log_crash(order[0])
