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
from rpatrig.system.secrets import Secrets

TAIL_BYTES = 16 * 1024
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


def _open(path: str, flags: int = 0) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | flags, 0o600)


class LogWriter:
    def __init__(self, path: str, limit: int, secrets: Secrets, *, new: bool = False) -> None:
        self._path, self._limit, self._secrets = path, limit, secrets
        try:
            self._file = _open(path, os.O_EXCL if new else 0)
        except FileExistsError:  # Another job had this id, before a restore. It may even be writing still.
            os.replace(path, f"{path}.earlier")
            self._file = _open(path)
        self._until_space_check = TAIL_BYTES
        self._withheld_bytes, self._withheld = 0, b""
        self.latest = b""  # the end of what was written since this was last cleared

    def write(self, data: bytes, *, final: bool = False) -> None:
        """Add output. It never fails: with no room, the end is held in memory and the rest is counted."""
        if not (data := self._secrets.mask_stream(data, final=final)):
            return
        self.latest = (self.latest + data)[-TAIL_BYTES:]
        has_room = not self._withheld_bytes
        if self._until_space_check <= 0:
            self._until_space_check = _SPACE_CHECKED_EVERY
            if has_room := self._has_room():
                self.flush()
        self._until_space_check -= len(data)
        with suppress(OSError):
            if has_room and not self._withheld_bytes:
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
        os.close(self._file)

    def _has_room(self) -> bool:
        with suppress(OSError):
            disk = os.fstatvfs(self._file)
            return disk.f_bavail * disk.f_frsize >= min(_SPARED, disk.f_blocks * disk.f_frsize // 4)
        return True

    def _put(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._file, data) :]

    def _append(self, data: bytes) -> None:
        room = max(0, self._limit - os.fstat(self._file).st_size) if data else 0
        self._put(data[:room])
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
        self._put(_limit_notice(left_out, self._limit) + kept)

    def restore(self) -> None:
        """Make the file again, with what it held, if it was removed."""
        if not os.path.lexists(self._path):
            removed, self._file = self._file, _open(self._path)
            at = 0
            while chunk := os.pread(removed, _CHUNK, at):
                self._put(chunk)
                at += len(chunk)
            os.close(removed)


class LogReader:
    """Reads what is new in a log, also while its middle is being cut out."""

    def __init__(self, path: str, limit: int) -> None:
        self._path, self._limit = path, limit
        self.position = 0  # in all that the job wrote

    def _next(self, file: int, gap: Gap | None) -> tuple[bytes, int]:
        at = self.position
        if gap and gap.start <= at < gap.start + gap.left_out:
            return _limit_notice(gap.start + gap.left_out - at, self._limit), gap.start + gap.left_out
        if gap and at > gap.start:
            chunk = os.pread(file, _CHUNK, at - gap.left_out + gap.end - gap.start)
        else:
            chunk = os.pread(file, min(_CHUNK, gap.start - at) if gap else _CHUNK, at)
        return chunk, at + len(chunk)

    def read(self) -> Iterator[bytes]:
        with suppress(FileNotFoundError), open(self._path, "rb") as log:
            while True:
                gap = _find_gap(log.fileno(), self._limit)
                chunk, position = self._next(log.fileno(), gap)
                if gap != _find_gap(log.fileno(), self._limit):
                    continue
                if not chunk:
                    return
                self.position = position
                yield chunk
