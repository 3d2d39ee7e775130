"""Writing a log, or a part of one, to standard output."""

import codecs
import re
import sys
from functools import lru_cache, partial

from rpatrig.cli import invocation, output
from rpatrig.cli.logs.options import View
from rpatrig.model import json_output, times
from rpatrig.model.json_output import Document
from rpatrig.runner.job_log import LogReader
from rpatrig.runner.log_index import Index
from rpatrig.runner.log_lines import Line, Lines, StoredTail, start_of_last

_NO_TIME = "(time not known)".ljust(len("2030-01-01T00:00:00+00:00"))


class Printer:
    """Prints what is new each time it is asked. Off a terminal the bytes go out untouched."""

    def __init__(self, view: View, keys: Document) -> None:
        self._view, self._keys = view, keys
        self._lines = Lines(view.pattern) if view.pattern or view.timestamps else None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._readable = lru_cache(1)(partial(times.readable, tz=invocation.zone()))
        self._index, self._cut_out = Index(), range(0)
        self._position: int | None = None
        self._is_mid_line = self.lacked_times = False

    def copy(self, log: LogReader | StoredTail, part: range, index: Index, tail: int | None) -> None:
        self._index = index
        if self._position is None:
            self._position = part.start if tail is None else start_of_last(tail, log, part, self._view.pattern)
        for piece in log.read(self._position, part.stop):
            if piece.is_notice:
                self._cut_out = range(piece.start, piece.end)
                piece = piece._replace(data=piece.data if self._is_mid_line else piece.data[1:])
            self._position, self._is_mid_line = piece.end, not piece.data.endswith(b"\n")
            self._write(self._formatted(self._lines.of(piece)) if self._lines else self._shown(piece.data))

    def finish(self, *, more_follows: bool = False) -> None:
        """Print a last line that has no line break, and give it one if another log follows."""
        last = self._formatted(self._lines.rest()) if self._lines else b""
        is_open = (last if self._lines else self._is_mid_line) and not self._view.as_json
        self._write(last + b"\n" if more_follows and is_open else last)

    def _formatted(self, lines: list[Line]) -> bytes:
        return b"".join(
            self._stamped(start, text) if self._view.timestamps else self._shown(text) for start, text in lines
        )

    def _stamped(self, start: int, text: bytes) -> bytes:
        if start in self._cut_out:  # The notice, which the job did not write.
            return self._shown(text, {"at": None})
        at = self._index.time_of(start)
        self.lacked_times |= at is None
        when = None if at is None else self._readable(at)
        return self._shown(text if self._view.as_json else f"{when or _NO_TIME} ".encode() + text, {"at": when})

    def _shown(self, data: bytes, extra: Document | None = None) -> bytes:
        if self._view.as_json:
            document = {**self._keys, **(extra or {}), "text": self._decoder.decode(data)}
            return f"{json_output.to_json(document)}\n".encode()
        return data

    def _write(self, data: bytes) -> None:
        if sys.stdout.isatty() and not self._view.as_json:
            parts = re.split(r"(\r?\n|\t)", self._decoder.decode(data))
            data = "".join(part if at % 2 else output.safe(part) for at, part in enumerate(parts)).encode()
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
