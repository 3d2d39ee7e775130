"""A job's log file: masked, and within its limit however much the job writes.

A log that outgrows its limit keeps its first half. After that comes a notice of how many bytes were left out, and then
the latest output. The notice is all the state there is, so any process can go on writing or reading.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from rpatrig.model import values
from rpatrig.runner.log_index import IndexWriter
from rpatrig.system.secrets import Secrets

TAIL_BYTES = 16 * 1024
OUTPUT, ERROR = 1, 2  # the streams; where they share a pipe, all is OUTPUT
_CHUNK = 1 << 20
_MOST_MOVED = 8 << 20  # The end that is kept passes through memory.
_NOTICE = re.compile(rb"\n\[rpatrig: ([0-9,]+) bytes left out here \(--max-log [^)\n]+\)\]\n")
# Logs leave this much of a disk, or a quarter of a small one, to the database and the journals.
_SPARED = 100_000_000
_SPACE_CHECKED_EVERY = 256 * 1024


class Gap(NamedTuple):
    """Where the notice is in the file, and how many bytes it stands for."""

    start: int
    end: int
    left_out: int


class Piece(NamedTuple):
    """Bytes of a log, and their positions in all that the job wrote."""

    start: int
    end: int
    data: bytes
    is_notice: bool = False  # it stands for the bytes at those positions


def _notice(left_out: int, why: str) -> bytes:
    return f"\n[rpatrig: {left_out:,} bytes left out here ({why})]\n".encode()


def _limit_notice(left_out: int, limit: int) -> bytes:
    return _notice(left_out, f"--max-log {values.format_size(limit)}")


def _line_length(limit: int) -> int:
    """Return how far a cut may move to fall between two lines."""
    return min(4096, limit // 8)


def _find_gap(file: int, limit: int) -> Gap | None:
    start = limit // 2 - _line_length(limit)
    match = _NOTICE.search(os.pread(file, _line_length(limit) + 100, start))
    return Gap(start + match.start(), start + match.end(), int(match[1].replace(b",", b""))) if match else None


def _extent(size: int, gap: Gap | None) -> tuple[int, range]:
    if not gap:
        return size, range(0)
    return size - gap.end + gap.start + gap.left_out, range(gap.start, gap.start + gap.left_out)


def _open(path: str, flags: int = 0) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | flags, 0o600)


def _put(file: int, data: bytes) -> None:
    while data:
        data = data[os.write(file, data) :]


def _made_again(removed: int, file: int) -> int:
    at = 0
    try:
        while chunk := os.pread(removed, _CHUNK, at):
            _put(file, chunk)
            at += len(chunk)
    except OSError:
        os.close(file)
        raise
    os.close(removed)
    return file


class LogWriter:
    def __init__(self, path: str, limit: int, secrets: Secrets, index: str | None = None, *, new: bool = False) -> None:
        self._path, self._limit, self._secrets = path, limit, secrets
        try:
            self._file = _open(path, os.O_EXCL if new else 0)
        except FileExistsError:  # Another job had this id, before a restore. It may even be writing still.
            os.replace(path, f"{path}.earlier")
            self._file = _open(path)
        self._until_space_check = TAIL_BYTES
        self._withheld_bytes, self._withheld = 0, b""
        self._index = IndexWriter(index, limit, new=new)
        self.latest = {OUTPUT: b"", ERROR: b""}  # the end of what each stream wrote for the present item

    def begin_item(self, item: int, attempt: int = 0) -> None:
        """Count what is written from now on as this attempt's."""
        self.latest = {OUTPUT: b"", ERROR: b""}
        self._note(0, (item, attempt))

    def _note(self, length: int, claim: tuple[int, int] | None = None) -> None:
        with suppress(OSError):
            end, cut_out = _extent(os.fstat(self._file).st_size, _find_gap(self._file, self._limit))
            self._index.note(end, length, cut_out, claim)

    def end_streams(self) -> None:
        """Write the ends that were held back because they might have begun a secret."""
        for stream in (OUTPUT, ERROR):
            self.write(b"", stream=stream, final=True)

    def write(self, data: bytes, *, stream: int = OUTPUT, final: bool = False) -> None:
        """Add output. It never fails: with no room, the end is held in memory and the rest is counted."""
        if not (data := self._secrets.mask_stream(data, final=final, stream=stream)):
            return
        self.latest[stream] = (self.latest[stream] + data)[-TAIL_BYTES:]
        has_room = not self._withheld_bytes
        if self._until_space_check <= 0:
            self._until_space_check = _SPACE_CHECKED_EVERY
            if has_room := self._has_room():
                self.flush()
        self._until_space_check -= len(data)
        with suppress(OSError):
            if has_room and not self._withheld_bytes:
                self._note(len(data))  # First, so that whoever follows the log finds no line without its time.
                self._append(data)
                return
        self._withheld_bytes += len(data)
        self._withheld = (self._withheld + data)[-TAIL_BYTES:]

    def flush(self) -> None:
        """Write what was held in memory for lack of room, if that can be done."""
        left_out = self._withheld_bytes - len(self._withheld)
        with suppress(OSError):
            self._append((_notice(left_out, "the disk is nearly full") if left_out else b"") + self._withheld)
            self._withheld_bytes, self._withheld = 0, b""

    def close(self) -> None:
        self.flush()
        self._index.close()
        os.close(self._file)

    def _has_room(self) -> bool:
        with suppress(OSError):
            disk = os.fstatvfs(self._file)
            return disk.f_bavail * disk.f_frsize >= min(_SPARED, disk.f_blocks * disk.f_frsize // 4)
        return True

    def _append(self, data: bytes) -> None:
        room = max(0, self._limit - os.fstat(self._file).st_size) if data else 0
        _put(self._file, data[:room])
        if rest := data[room:]:
            self._cut_middle(rest)

    def _cut_middle(self, rest: bytes) -> None:
        size, line = os.fstat(self._file).st_size, _line_length(self._limit)
        if not (gap := _find_gap(self._file, self._limit)):
            start = self._limit // 2 - line
            cut = start + os.pread(self._file, line, start).rfind(b"\n") % (line + 1)
            gap = Gap(cut, cut, 0)
        most = min(self._limit // 4, _MOST_MOVED)
        kept = (os.pread(self._file, most, size - most) + rest)[-most:]
        kept = kept[kept.find(b"\n", 0, line) + 1 :]
        left_out = gap.left_out + size - gap.end + len(rest) - len(kept)
        os.ftruncate(self._file, gap.start)
        _put(self._file, _limit_notice(left_out, self._limit) + kept)

    def restore(self) -> None:
        """Make the files again, with what they held, if they were removed."""
        if not os.path.lexists(self._path):
            self._file = _made_again(self._file, _open(self._path))
        if (index := self._index).path and index.file >= 0 and not os.path.lexists(index.path):
            index.file = _made_again(index.file, os.open(index.path, os.O_RDWR | os.O_CREAT, 0o600))


class LogReader:
    """Reads a log by positions in all that the job wrote, also while its middle is being cut out."""

    def __init__(self, path: str, limit: int) -> None:
        self._path, self._limit = path, limit

    def extent(self) -> tuple[int, range]:
        """Return the position of its end, and the positions that are cut out."""
        with suppress(FileNotFoundError), open(self._path, "rb") as log:
            while True:
                gap, size = _find_gap(log.fileno(), self._limit), os.fstat(log.fileno()).st_size
                if gap == _find_gap(log.fileno(), self._limit):
                    return _extent(size, gap)
        return 0, range(0)

    def _piece(self, file: int, gap: Gap | None, at: int, stop: int) -> Piece:
        if gap and gap.start <= at < gap.start + gap.left_out:
            end = min(stop, gap.start + gap.left_out)
            if end == gap.start + 1:  # The cut takes the line break of the last line before it.
                return Piece(at, end, b"\n")
            return Piece(at, end, _limit_notice(end - at, self._limit), is_notice=True)
        most = min(_CHUNK, stop - at)
        if gap and at > gap.start:
            data = os.pread(file, most, at - gap.left_out + gap.end - gap.start)
        else:
            data = os.pread(file, min(most, gap.start - at) if gap else most, at)
        return Piece(at, at + len(data), data)

    def read(self, start: int, stop: int) -> Iterator[Piece]:
        with suppress(FileNotFoundError), open(self._path, "rb") as log:
            while start < stop:
                gap = _find_gap(log.fileno(), self._limit)
                piece = self._piece(log.fileno(), gap, start, stop)
                if gap != _find_gap(log.fileno(), self._limit):
                    continue
                if not piece.data:
                    return
                start = piece.end
                yield piece
