"""Bytes to text."""

import gc
import io
from contextlib import suppress

import pytest

from rpatrig.formats.text import BLOCK_BYTES, decode, read_blocks, read_text
from rpatrig.model.errors import InvalidError, RpatrigError
from tests.formats.streams import Endless


def test_endless_text_is_refused_at_its_limit():
    with pytest.raises(RpatrigError, match="limit of 64 KB"):
        read_text(Endless(b"", b"x"), None, 64 * 1024)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_pieces_keep_line_endings_whole(encoding):
    text = "ü" * (BLOCK_BYTES - 1) + "\r\n" + "a\rb\n" * BLOCK_BYTES + "\r"
    pieces = list(read_blocks(io.BytesIO(text.encode(encoding)), encoding))
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= BLOCK_BYTES + 1 for piece in pieces)
    assert pieces[1].startswith("\r\n")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("lines", [0, 3, 50_000])
@pytest.mark.parametrize(
    ("encoding", "fault", "cause"),
    [
        ("utf-8", b"\xffa", "the file is not utf-8 text"),
        ("utf-8", b"\xc3", "the file is not utf-8 text"),
        ("utf-16-le", b"a", "the file is not utf-16-le text"),
        ("utf-8", b"\0", "there is a NUL"),
    ],
)
def test_refusal_names_the_line(ending, lines, encoding, fault, cause):
    with pytest.raises(InvalidError, match=f"^line {lines + 1}: {cause}"):
        decode((f"ü{ending}" * lines).encode(encoding) + fault, encoding)


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        (b"PK\x03\x04", None, "workbook"),
        (b"\xef\xbb\xbfa", "cp1252", "marked as UTF-8"),
        (b"a\0b\0", "utf-16", "line 1: the file is not utf-16"),
        (b"a", "base64", "unknown encoding"),
    ],
)
def test_refusal_names_the_cause(content, encoding, message):
    with pytest.raises(InvalidError, match=message):
        decode(content, encoding)


def test_endless_binary_is_refused_early():
    with pytest.raises(InvalidError, match="not UTF-8"):
        list(read_blocks(Endless(b"", b"\xff"), None))


@pytest.mark.parametrize("content", [b"a", b"\xff", b"a" * 3 * BLOCK_BYTES], ids=["read", "refused", "abandoned"])
def test_the_callers_stream_stays_open(content):
    stream = io.BytesIO(content)
    with suppress(InvalidError):
        next(read_blocks(stream, None))
    gc.collect()
    assert not stream.closed
