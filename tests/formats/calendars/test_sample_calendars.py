from datetime import date, timedelta
from pathlib import Path

import holidays
import pytest

from rpatrig.formats.calendars.calendar_file import read_calendar
from rpatrig.formats.text import Reading

SAMPLES = Path(__file__).resolve().parents[3] / "sample_calendars"
# By US executive order, not by statute. The samples leave such days out.
ONE_OFF_CLOSURES = {date(2026, 12, 24)}


def read(name):
    with (SAMPLES / name).open("rb") as stream:
        found = read_calendar(stream, Reading(), timezone="UTC", today=date(2027, 1, 1))
    assert found.left_out == []
    return found


@pytest.mark.parametrize(
    ("name", "country", "options"),
    [
        ("germany.ics", "DE", {}),
        ("england-and-wales.ics", "GB", {"subdiv": "ENG"}),
        ("us-federal.ics", "US", {"categories": "government"}),
    ],
)
def test_sample_agrees_with_the_holidays_package(name, country, options):
    expected = holidays.country_holidays(country, years=range(2026, 2036), **options)
    assert set(read(name).days_off) == set(expected) - ONE_OFF_CLOSURES


def test_chinese_sample_gives_the_working_days_of_its_year():
    found, china = read("china-2026.ics"), holidays.country_holidays("CN", years=2026)
    for day in (date(2026, 1, 1) + timedelta(offset) for offset in range(365)):
        working = day in found.working_days or (day.weekday() < 5 and day not in found.days_off)
        assert working == china.is_working_day(day), day


def test_company_closure_has_six_days_a_year():
    assert len(read("company-closure.csv").days_off) == 60
