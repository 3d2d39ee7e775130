"""The file beside a job's log that says when each stretch of it was written, and for which item.

Positions count all that the job wrote, so cutting the log's middle moves none. A byte that no span covers is simply
not known. That makes it safe to drop spans, or to fail to write one.
"""

import os
import struct
import time
from bisect import bisect_right
from contextlib import suppress
from typing import NamedTuple

BETWEEN_ITEMS = -1  # in place of an item's id
_RECORD = struct.Struct("<qqIqI")
_SMALLEST_LIMIT, _LARGEST_LIMIT = 32_000, 2_000_000


class Span(NamedTuple):
    start: int = 0
    end: int = 0
    at: int = 0  # the second in which it was written
    item: int = 0  # 0 without --each-item
    attempt: int = 0


class IndexWriter:
    """Keeps the index within a tenth of the log's limit. It never fails."""

    def __init__(self, path: str | None, log_limit: int, *, new: bool) -> None:
        self._limit = min(max(log_limit // 10, _SMALLEST_LIMIT), _LARGEST_LIMIT)
        self.path, self.file = path, -1
        self._last, self._size = Span(), 0
        if path and new:
            with suppress(OSError):
                os.unlink(path)  # It is of another job with this id, from before a restore.
        with suppress(OSError):
            self.file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600) if path else -1
            if size := self._whole_records():  # Whoever takes over goes on with the same item.
                self._last = Span(*_RECORD.unpack(os.pread(self.file, _RECORD.size, size - _RECORD.size)))

    def _whole_records(self) -> int:
        return os.fstat(self.file).st_size // _RECORD.size * _RECORD.size

    def note(self, start: int, length: int, cut_out: range, claim: tuple[int, int] | None = None) -> None:
        """Record that these bytes are written now, for a new item and attempt or else for the same as before."""
        last, span = self._last, Span(start, start + length, int(time.time()), *(claim or self._last[3:]))
        self._last = span
        with suppress(OSError):
            size = self._whole_records()
            if size >= self._limit:
                size = self._shrink(size, cut_out)
            elif size and size == self._size:  # So the last record is ours.
                if last.start == last.end:
                    size -= _RECORD.size
                elif last.end == start and last[2:] == span[2:]:
                    size, self._last = size - _RECORD.size, span._replace(start=last.start)
            self._size = 0
            self._size = size + os.pwrite(self.file, _RECORD.pack(*self._last), size)

    def _shrink(self, size: int, cut_out: range) -> int:
        """Drop the spans of what the log has lost and, if that frees too little, those in the middle."""
        kept = bytearray()
        for record in _RECORD.iter_unpack(os.pread(self.file, size, 0)):
            # Those at the edges stay, to show that the items there are whole. The first byte cut is a line break.
            if not cut_out.start + 1 < record[0] <= record[1] < cut_out.stop:
                kept += _RECORD.pack(*record)
        each_end = self._limit * 3 // 8 // _RECORD.size * _RECORD.size
        del kept[each_end:-each_end]
        os.pwrite(self.file, kept, 0)
        os.ftruncate(self.file, len(kept))
        return len(kept)

    def close(self) -> None:
        with suppress(OSError):
            os.close(self.file)


class Index:
    """What the file says at this moment, which is nothing if it is missing."""

    def __init__(self, path: str | None = None) -> None:
        content = b""
        if path:
            with suppress(OSError), open(path, "rb") as file:
                content = file.read(2 * _LARGEST_LIMIT)
        self.spans: list[Span] = []
        for span in map(Span._make, _RECORD.iter_unpack(content[: len(content) // _RECORD.size * _RECORD.size])):
            # A span is noted before its bytes are written. If they never were, a later one takes their place.
            while self.spans and self.spans[-1].start >= span.start:
                self.spans.pop()
            if self.spans and self.spans[-1].end > span.start:
                self.spans[-1] = self.spans[-1]._replace(end=span.start)
            self.spans.append(span)
        self._starts = [span.start for span in self.spans]

    def time_of(self, position: int) -> int | None:
        found = bisect_right(self._starts, position)
        return self.spans[found - 1].at if found and position < self.spans[found - 1].end else None

    def part_of(self, item: int, attempt: int) -> range:
        """Return the positions of what an attempt wrote."""
        own = [span for span in self.spans if span.item == item and span.attempt == attempt]
        return range(own[0].start, own[-1].end) if own else range(0)

    def holes(self, end: int) -> list[range]:
        """Return the stretches before this position of which nothing is known."""
        between = map(range, [0, *(span.end for span in self.spans)], [*self._starts, end])
        return [hole for hole in between if hole]
