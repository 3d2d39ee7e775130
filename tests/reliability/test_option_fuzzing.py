"""Whatever is given as an option's value is either read or refused with an error of our own."""

import json
from contextlib import suppress
from zoneinfo import ZoneInfo, available_timezones

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rpatrig.model import options, times
from rpatrig.model.errors import RpatrigError
from rpatrig.model.values import Origin

NOW = 1_803_888_000.0
ZONES = ["UTC", "Europe/Berlin", "Pacific/Kiritimati", "Pacific/Apia", "America/Adak", "Africa/Monrovia"]
PIECES = [
    *"0159-+.,:=/~ TZWwdhms\0\n\ud800\udcff²٣İ",
    *("00", "24", "99", "9" * 13, "9" * 5000, "1e9", "nan", "inf", "now", "1_0", "\x1c", "..", "none", "sat"),
    *("1970-01-01", "2999-12-31", "0001-01-01", "9999-12-31", "2027-03-28T02:30", "+23:59", "08:00", "5000w"),
    *("Europe/", "Berlin", "America", "Etc/", "posix/", "UTC", "Tzdata", "a" * 300, "key="),
]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map("".join) | st.text(max_size=20)
# A set-up file can hold any of TOML's values where text is expected.
scalars = texts | st.booleans() | st.integers() | st.floats() | st.dates() | st.datetimes() | st.times()
anything = scalars | st.lists(scalars | st.lists(scalars, max_size=2), max_size=3) | st.dictionaries(texts, scalars)
zones = st.sampled_from(ZONES).map(ZoneInfo)
EVERY_OPTION = [(kind, option) for kind, table in options.OPTIONS.items() for option in table.values()]


@settings(max_examples=400)
@given(texts | anything, zones)
@example("\x1c1", ZoneInfo("UTC"))
@example("~\udcff", ZoneInfo("UTC"))
@example("1970-01-01T00:00+23:59", ZoneInfo("America/Adak"))
@example("2999-12-31T23:59-23:59", ZoneInfo("Pacific/Kiritimati"))
def test_every_option_refuses_a_value_or_can_store_and_show_it(raw, zone):
    for kind, option in EVERY_OPTION:
        try:
            [value] = options.read(kind, {option.name: raw}, Origin(zone, NOW, "/")).values()
        except RpatrigError as error:
            assert option.name in error.message and len(error.message) < 500
            continue
        if isinstance(value, str):
            assert b"\0" not in value.encode()
        json.dumps(option.type.write(value, zone), allow_nan=False)


@settings(max_examples=500)
@given(texts, zones, st.booleans())
def test_a_time_is_refused_or_can_be_shown_in_any_zone(text, zone, look_back):
    with suppress(RpatrigError):
        at = times.parse_time(text, zone, NOW, look_back=look_back)
        assert all(times.iso(at, ZoneInfo(name)) for name in ZONES)


@given(st.lists(st.tuples(st.decimals(0, 500, places=3), st.sampled_from("wdhms")), min_size=1, max_size=5))
def test_a_duration_reads_back_as_it_is_written(parts):
    seconds = times.parse_duration("".join(f"{count}{unit}" for count, unit in parts))
    assert times.parse_duration(times.format_duration(seconds)) == pytest.approx(seconds, abs=1e-6)


@given(st.sampled_from(sorted(available_timezones() - {"localtime", "Factory"})), st.integers(86_400, 2**34))
@settings(max_examples=300)
def test_a_time_reads_back_as_it_is_written_in_every_zone(name, at):
    zone = times.zone(times.zone_name(name))
    assert times.parse_time(times.iso(at, zone), ZoneInfo("UTC"), NOW) == at
