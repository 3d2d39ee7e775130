"""Real holiday feeds. They belong to others, so they are kept beside the repository."""

import json
from datetime import date
from pathlib import Path

import pytest

from rpatrig.formats.calendars.calendar_file import read_calendar
from rpatrig.formats.text import Reading

FEEDS = Path(__file__).resolve().parents[5] / "shared" / "data" / "ics"
EXPECTED = json.loads((FEEDS / "expected.json").read_text()) if FEEDS.is_dir() else {}


@pytest.mark.skipif(not EXPECTED, reason="the public feeds are not beside the repository")
@pytest.mark.parametrize("feed", EXPECTED)
def test_public_feed_gives_its_non_working_days(feed):
    expected = EXPECTED[feed]
    with (FEEDS / feed).open("rb") as stream:
        found = read_calendar(stream, Reading(), timezone=expected["timezone"], today=date(2027, 1, 2))
    days = [str(day) for day in found.days_off if expected["from"] <= str(day) <= expected["to"]]
    assert days == expected["dates"]
    assert not found.days_off.keys() & found.working_days.keys()
