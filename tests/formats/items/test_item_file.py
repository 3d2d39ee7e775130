import io
import json
import random
from contextlib import suppress

import pytest

from rpatrig.formats.items.item_file import read_items
from rpatrig.formats.text import Reading
from rpatrig.model.errors import RpatrigError
from rpatrig.model.items import HIGH, LOW
from tests.formats.streams import Endless

CLEAN = b"n,REFERENCE,priority,Deadline\n007,A,high,1970-01-02\n8,B,1,\n"
ARRAY = b'[\r\n {"n": 19.90,\r\n  "a": [1e400]},\r\n {"n": "B"}\r\n]'


def read(content, reference_field=None):
    stream = io.BytesIO(content) if isinstance(content, bytes) else content
    options = {"name": "-", "format": None, "timezone": "UTC", "now": 0.0}
    return list(read_items(stream, Reading(), reference_field=reference_field, **options))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(b",", b";").replace(b"\n", b"\r\n;;;\r\n"),
        CLEAN.replace(b",", b"\t").replace(b"\n", b"\r"),
        CLEAN.replace(b",", b", ").replace(b"1970-01-02", b"2 Jan 1970"),
        b"\xef\xbb\xbfsep=,\n" + CLEAN.replace(b"\n", b",\n"),
    ],
)
def test_csv_gives_the_same_items_however_it_was_saved(content):
    assert [item[1:] for item in read(content)] == [
        ('{"n":"007"}', "A", HIGH, 2 * 86400.0 - 1, None),
        ('{"n":"8"}', "B", LOW, None, None),
    ]


def test_quoted_cells_and_line_numbers_survive_block_boundaries():
    items = read(b"n,%s\r\n" + b"".join(b'%d,"a\r\n""\xc3\xbc\\"\r\n' % n for n in range(9000)), "N")
    assert [(line, json.loads(data), reference) for line, data, reference, *_ in items] == [
        (2 + 2 * n, {"n": str(n), "%s": 'a\r\n"ü\\'}, str(n)) for n in range(9000)
    ]


def test_json_is_kept_as_written_on_one_line():
    assert [item[:3] for item in read(ARRAY, "n")] == [
        (2, '{"n": 19.90,"a": [1e400]}', "19.90"),
        (4, '{"n": "B"}', "B"),
    ]


def test_json_survives_block_boundaries():
    rows = [json.dumps({"n": n / 7, "t": "ü" * (n % 9), "b": False}) for n in range(9000)]
    for text in ("\r\n".join(rows), "[" + ",\n".join(rows) + "]"):
        assert [item[:2] for item in read(text.encode())] == list(enumerate(rows, 1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b\n1,2\n1,2,\n", "line 3: the row has 3 cells"),
        (b"a,b\n1\n", "line 2: the row has 1 cell"),
        (b"a,a\n1,2\n", "appears twice"),
        (CLEAN + b"\xef\xbb\xbf" + CLEAN, "line 4: the header is repeated"),
        (b"Invoices\na;b\n1;2\n", "--skip-rows"),
        (b"Invoices,\na,b\n1,2\n", "--skip-rows"),
        (b"A-1,19.90\nA-2,5.00\n", "must name the columns"),
        (b"a;b,c\n1;2,5\n", "sep=;"),
        (b'a,b\n1,"x\n2,y\n', "line 2: a quote is never closed"),
        (b"a,b,c\nA,x,5\nTotal,,5\n", "line 3.*a sum"),
        (b"Priority\nlow\nurgent\n", "line 3.*not a priority"),
        (b"Deadline\n03/04/2027\n", "--date-order"),
        (CLEAN.decode().encode("utf-16-le"), "--encoding"),
        (ARRAY[:-1], "cut short"),
        (b'{"a":1}\n{"a":\n', "line 2"),
        (b'{"a":1,"a":2}', "appears twice"),
        (b'{"value":[{"a":1}]}', "--format jsonl"),
        (b'{"a":' * 101 + b"1" + b"}" * 101, "100 levels"),
        (b"<html>", "web page"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusal_names_the_cause(content, message):
    with pytest.raises(RpatrigError, match=message):
        read(content)


@pytest.mark.parametrize(("start", "filler"), [(b"a\n", b"x"), (b'a\n"', b"x" * 99 + b"\n"), (b'[{"a":"', b"x")])
def test_endless_item_is_refused_early(start, filler):
    with pytest.raises(RpatrigError, match="limit of 1 MB"):
        read(Endless(start, filler))


def test_damaged_files_give_json_objects_or_our_error():
    chance = random.Random(1)
    for _ in range(5000):
        content = bytearray(chance.choice([CLEAN, ARRAY, b'{"n":"A"}\n{"n":2}\n']))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(content))
            content[at : at + chance.randrange(3)] = [chance.choice(b'",;\t\r\n{}[]\\%:+-09 \0\xff')]
        with suppress(RpatrigError):
            for item in read(bytes(content), chance.choice([None, "n"])):
                assert isinstance(json.loads(item[1]), dict)
