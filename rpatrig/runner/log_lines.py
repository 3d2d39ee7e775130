"""Reading a log by lines: splitting it, searching it, and finding where its last lines begin."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from rpatrig.runner.job_log import LogReader, Piece

_FIRST_LOOK = 1 << 16  # bytes from the end

Line = tuple[int, bytes]  # where it begins, and its text with the line break


class StoredTail:
    """The end of a log that the database has, read as a log is."""

    def __init__(self, text: str) -> None:
        self._data = text.encode()

    def extent(self) -> tuple[int, range]:
        return len(self._data), range(0)

    def read(self, start: int, stop: int) -> Iterator[Piece]:
        if start < stop:
            yield Piece(start, stop, self._data[start:stop])


class Lines:
    """Turns a log's pieces into the lines that match a pattern. An unfinished line waits for the next piece."""

    def __init__(self, pattern: re.Pattern[str] | None) -> None:
        self._pattern = pattern
        self._start, self._unfinished = 0, b""

    def _matching(self, lines: Iterable[Line]) -> list[Line]:
        if not (pattern := self._pattern):
            return list(lines)
        return [line for line in lines if pattern.search(line[1].rstrip(b"\r\n").decode(errors="replace"))]

    def _split(self, piece: Piece) -> Iterator[Line]:
        *whole, rest = piece.data.split(b"\n")
        at = piece.start
        for text in whole:
            yield self._start if self._unfinished else at, self._unfinished + text + b"\n"
            self._unfinished = b""
            at += 0 if piece.is_notice else len(text) + 1
        self._start = self._start if self._unfinished else at
        self._unfinished += rest

    def of(self, piece: Piece) -> list[Line]:
        return self._matching(self._split(piece))

    def rest(self) -> list[Line]:
        """Return the last line if it has no line break."""
        last, self._unfinished = self._unfinished, b""
        return self._matching([(self._start, last)] if last else [])


def start_of_last(count: int, log: LogReader | StoredTail, part: range, pattern: re.Pattern[str] | None) -> int:
    """Return where the last so many matching lines of a part begin. It reads little more than those."""
    if not count:
        return part.stop
    look, (_, cut_out) = _FIRST_LOOK, log.extent()
    while True:
        start = part.stop - look
        start = max(part.start, cut_out.start if start in cut_out else start)
        lines, found = Lines(pattern), deque[Line](maxlen=count + 1)  # One more, as the first may be half a line.
        for piece in log.read(start, part.stop):
            found += lines.of(piece)
        found += lines.rest()
        if len(found) > count:
            return found[1][0]
        if start == part.start:
            return start
        look *= 8
