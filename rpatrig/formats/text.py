"""Bytes to text: UTF-8 with or without a byte-order mark, or the encoding that the user names."""

import codecs
import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, cast

from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.model.wording import quoted

BLOCK_BYTES = 32 * 1024

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODING_HINT = (
    "Name its encoding with --encoding: cp1252 for Western Windows, utf-16 for Excel's Unicode text "
    "and PowerShell. Or save it as UTF-8."
)
# Bytes that cannot be decoded become this lone surrogate, which no valid text holds. An exception would lose
# the text that `TextIOWrapper` had decoded before them, and with it the number of their line.
_UNDECODABLE = "\udfff"
_MARK_UNDECODABLE = "rpatrig.mark-undecodable"
codecs.register_error(_MARK_UNDECODABLE, lambda error: (_UNDECODABLE, cast(UnicodeDecodeError, error).end))


class Reading(NamedTuple):
    """The options that say how to read a file: --encoding, --date-order and --skip-rows."""

    encoding: str | None = None
    date_order: str | None = None  # "dmy" or "mdy"
    skip_rows: int = 0


class _BorrowedStream(io.BufferedIOBase):
    """A caller's stream with its first bytes put back. Closing this, as `TextIOWrapper` does, leaves that open."""

    name = ""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1, /) -> bytes:
        return self._head.read(size) or self._rest.read(size)


def at_line(line: int, error: RpatrigError) -> InvalidError:
    """Return the error with a line number before its message."""
    return InvalidError(f"line {line}: {error.message}", error.hint)


def line_breaks(text: str) -> int:
    """Count the line endings in `text`, in any of the three styles."""
    if "\r" not in text:
        return text.count("\n")
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def read_bytes(stream: BinaryIO, limit: int) -> bytes:
    """Read a whole file, and refuse it as soon as it passes `limit` bytes."""
    content = bytearray()
    while block := stream.read(BLOCK_BYTES):
        content += block
        if len(content) > limit:
            stated = f"{limit >> 20} MB" if limit >> 20 else f"{limit >> 10} KB"
            raise InvalidError(f"the file is over the limit of {stated}.", "Check that it is the right file.")
    return bytes(content)


def read_text(stream: BinaryIO, encoding: str | None, limit: int) -> str:
    """Read the text of a small file, without a byte-order mark and with its line endings as they are."""
    return decode(read_bytes(stream, limit), encoding)


def decode(content: bytes, encoding: str | None) -> str:
    """Return the text of a file that is already in memory, checked as `read_blocks` checks it."""
    return "".join(read_blocks(io.BytesIO(content), encoding))


def read_blocks(stream: BinaryIO, encoding: str | None) -> Iterator[str]:
    """Yield the text of a file of any size in pieces, and leave `stream` open.

    No piece is empty, and none ends inside a CR LF.
    """
    codec = _codec(encoding)
    head = stream.read(BLOCK_BYTES)
    _check_head(head, codec)
    pairing = io.IncrementalNewlineDecoder(None, translate=False)
    line, at_start, at_end = 1, True, not head
    with io.TextIOWrapper(_BorrowedStream(head, stream), codec, _MARK_UNDECODABLE, newline="") as file:
        while not at_end:
            try:
                text = file.read(BLOCK_BYTES)
            except UnicodeError:  # UTF-16 or UTF-32 without its byte-order mark
                raise _not_text(line, encoding) from None
            at_end = len(text) < BLOCK_BYTES
            text = pairing.decode(text, final=at_end)
            _check_text(text, line, encoding)
            if at_start:
                text, at_start = text.lstrip("\ufeff"), False
            if text:
                yield text
            line += line_breaks(text)


def _check_head(head: bytes, codec: str) -> None:
    """Refuse a file whose first bytes show that it is not text in this encoding."""
    if head.startswith(_WORKBOOK_MARKS):
        raise InvalidError("the file is a workbook or an archive, not text.", "Save the sheet as CSV UTF-8.")
    if head.startswith(codecs.BOM_UTF8) and not codec.startswith("utf-8"):
        raise InvalidError(f"the file is marked as UTF-8, not {codec}.", "Leave out --encoding.")


def _check_text(text: str, line: int, encoding: str | None) -> None:
    """Refuse undecodable bytes and NULs in a piece of text that starts on `line`."""
    if _UNDECODABLE in text:
        raise _not_text(line + line_breaks(text.partition(_UNDECODABLE)[0]), encoding)
    # UTF-16 without a mark is valid UTF-8, with a NUL beside each letter.
    if "\0" in text:
        line += line_breaks(text.partition("\0")[0])
        message = f"line {line}: there is a NUL character, so the file is damaged or in another encoding."
        raise InvalidError(message, _ENCODING_HINT)


def _codec(encoding: str | None) -> str:
    """Return Python's name for an encoding, or refuse an unknown one."""
    name = encoding or "utf-8"
    try:
        b"    ".decode(name, "ignore")  # unlike a look-up, this refuses codecs such as base64
    except (LookupError, ValueError):
        hint = "Give --encoding a name such as utf-8, cp1252 or utf-16."
        raise InvalidError(f"unknown encoding {quoted(name)}.", hint) from None
    return codecs.lookup(name).name


def _not_text(line: int, encoding: str | None) -> InvalidError:
    return InvalidError(f"line {line}: the file is not {encoding or 'UTF-8'} text.", _ENCODING_HINT)
