"""The pipe between a job and its log, and who empties it.

A job cannot truncate a pipe by opening /dev/stderr. It holds this one open for reading too, so it never gets SIGPIPE.
Its supervisor empties it. A shell stands by, at a fraction of Python's cost, and turns into this module's program
if the supervisor dies or the job leaves something running. If that is killed too, the next pass starts another.

Under --each-item, standard error has a second pipe, so that an item's reason can be taken from it.
"""

import json
import os
import select
import signal
from contextlib import ExitStack, suppress

from rpatrig.runner.job_log import LogWriter
from rpatrig.runner.log_index import BETWEEN_ITEMS
from rpatrig.runner.posix.pipe_readers import PipeReaders
from rpatrig.runner.posix.run_files import RunFiles
from rpatrig.system import file_lock, package
from rpatrig.system.background_log import log_crash, logged
from rpatrig.system.secrets import Secrets

_END_CHECKED_EVERY = 1.0  # Not every system's select tells that a named pipe has lost its writers.
_ORDER = "RPATRIG_LOG_TO_KEEP"
# Its input ends when we do. Its output is the pipe's reading end, and its error the lock that says it is there.
_STAND_BY = 'trap "" HUP INT TERM; read _; exec "$@" <&1 3<&2 >/dev/null 2>&1'
_ERROR_READER = 4  # the descriptor on which it holds a second pipe


def _stand_by(
    files: RunFiles, limit: int, secrets: Secrets, readers: list[int], lock: int, *, alone: bool
) -> tuple[int, int]:
    """Start the shell. Return its process id, and the descriptor whose closing wakes it."""
    command, variables = package.interpreter_for("rpatrig.runner.posix.log_pipe")
    kept_on = [0, _ERROR_READER][: len(readers)]
    variables[_ORDER] = json.dumps([files.workdir, files.log, limit, *secrets.as_arguments(), files.index, kept_on])
    waited_on, waker = os.pipe()
    sources = zip((waited_on, readers[0], lock, *readers[1:]), (0, 1, 2, _ERROR_READER), strict=False)
    streams = [(os.POSIX_SPAWN_DUP2, source, stream) for source, stream in sources]
    try:
        argv = ["sh", "-c", _STAND_BY, "rpatrig-log", *command]
        return os.posix_spawn("/bin/sh", argv, variables, file_actions=streams, setsid=alone), waker
    except OSError:
        os.close(waker)
        raise
    finally:
        os.close(waited_on)


class LogPipe:
    def __init__(
        self, files: RunFiles, limit: int, secrets: Secrets, owner: int, *, new: bool, each_item: bool
    ) -> None:
        with ExitStack() as on_failure:  # A supervisor that is short of descriptors needs them back to say so.

            def opened(path: str, flags: int) -> int:
                on_failure.callback(os.close, descriptor := os.open(path, flags))
                return descriptor

            self.log, self._each_item = LogWriter(files.log, limit, secrets, files.index, new=new), each_item
            on_failure.callback(self.log.close)
            self.readers: list[int] = []
            self.for_command: list[int] = []
            for path in files.log_pipes[: 2 if each_item else 1]:
                with suppress(FileExistsError):
                    os.mkfifo(path, 0o600)
                self.readers.append(opened(path, os.O_RDONLY | os.O_NONBLOCK))
                self.for_command.append(opened(path, os.O_RDWR))
                if owner != os.geteuid():
                    os.fchown(self.for_command[-1], owner, -1)  # So that it can open /dev/stderr.
            self._pipes = PipeReaders(self.readers)
            on_failure.callback(self._pipes.close)
            file_lock.acquire(lock := opened(files.journal, os.O_RDONLY))
            self._standby, self._waker = _stand_by(files, limit, secrets, self.readers, lock, alone=False)
            self._lock = lock
            on_failure.pop_all()

    def keep_blocking(self) -> None:
        """Undo what programs such as Node do to their output, which makes others' writes fail on a full pipe."""
        for writer in self.for_command:
            os.set_blocking(writer, True)

    def empty(self, *, final: bool = False) -> None:
        """Move what is waiting into the log."""
        self.keep_blocking()
        self._pipes.empty(self.log)
        if final:
            self.log.end_streams()

    def close(self) -> None:
        """Finish the log, or leave it to the shell if the job has left a process that holds the pipe."""
        self.keep_blocking()
        while self.for_command:
            os.close(self.for_command.pop())
        if self._each_item:
            self.log.begin_item(BETWEEN_ITEMS)
        has_writer = self._pipes.has_writer(self.log)
        self.log.end_streams()
        if not has_writer:
            with suppress(OSError):
                os.kill(self._standby, signal.SIGKILL)
                os.waitpid(self._standby, 0)
        self.log.close()
        self._pipes.close()
        for descriptor in (self._waker, *self.readers, self._lock):
            os.close(descriptor)


def revive(files: RunFiles, limit: int, secrets: Secrets) -> None:
    """Have a job's pipes emptied, if output is waiting in them and nobody else does."""
    with logged(files.workdir, f"keep {files.log}", OSError), open(files.journal, "rb") as lock, ExitStack() as opened:
        if not file_lock.try_acquire(lock.fileno()):
            return
        readers = []
        for path in files.log_pipes[: 2 if os.path.exists(files.log_pipes[1]) else 1]:
            readers.append(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
            opened.callback(os.close, readers[-1])
        if select.select(readers, [], [], 0)[0]:
            os.close(_stand_by(files, limit, secrets, readers, lock.fileno(), alone=True)[1])


def _keep_log(
    workdir: str,
    path: str,
    limit: int,
    given: dict[str, str],
    files: list[str],
    index: str | None = None,  # A shell that has stood by since before an upgrade gives neither of these.
    readers: list[int] | None = None,
) -> None:
    log = LogWriter(os.devnull, limit, Secrets())  # The job must go on, even with nowhere to write.
    with logged(workdir, f"open {path}", OSError):
        log = LogWriter(path, limit, Secrets(given, files), index)
    pipes = PipeReaders(readers or [0])
    while pipes.has_writer(log):
        select.select(list(pipes.open), [], [], _END_CHECKED_EVERY)
    log.end_streams()
    log.close()


if __name__ == "__main__":
    order = json.loads(os.environ[_ORDER])
    try:
        _keep_log(*order)
    except Exception:
        log_crash(order[0])
