"""Moving what waits in a job's pipes into its log, in the order in which it came."""

import os
import select
import sys
from contextlib import suppress

from rpatrig.runner.job_log import OUTPUT, LogWriter

_CHUNK = 1 << 16
_MOST_BUFFERED = 1 << 20  # in any pipe


class PipeReaders:
    """The reading ends of one pipe for both streams, or of standard output's and then standard error's."""

    def __init__(self, readers: list[int]) -> None:
        self.open = {reader: stream for stream, reader in enumerate(readers, OUTPUT)}  # those with a writer
        self._arrivals = None
        # epoll lists pipes in the order in which they were written to. Nothing else tells which was first.
        if sys.platform == "linux" and len(readers) > 1:
            self._arrivals = select.epoll()
            for reader in readers:
                self._arrivals.register(reader, select.EPOLLIN)

    def _ready(self) -> list[int]:
        if self._arrivals:
            return [reader for reader, _ in self._arrivals.poll(0, 2)]
        return select.select(list(self.open), [], [], 0)[0]

    def _move(self, reader: int, log: LogWriter) -> None:
        with suppress(BlockingIOError):
            if data := os.read(reader, _CHUNK):
                log.write(data, stream=self.open[reader])
                return
            del self.open[reader]
            if self._arrivals:
                self._arrivals.unregister(reader)

    def empty(self, log: LogWriter) -> None:
        for _ in range(_MOST_BUFFERED // _CHUNK):
            if not (ready := self._ready()):
                break
            for reader in ready:
                self._move(reader, log)

    def has_writer(self, log: LogWriter) -> bool:
        """Empty the pipes, and return whether anything may still write."""
        self.empty(log)
        for reader in list(self.open):  # Only reading tells of a writer that went before we opened the pipe.
            self._move(reader, log)
        return bool(self.open)

    def close(self) -> None:
        if self._arrivals:
            self._arrivals.close()
