import io
import random
from contextlib import suppress
from datetime import date

import icalendar
import pytest
import recurring_ical_events

from rpatrig.formats.calendars.calendar_file import read_calendar
from rpatrig.formats.text import Reading
from rpatrig.model.errors import RpatrigError

EVE = "DTSTART;VALUE=DATE:20271224"
DAILY = f"{EVE}|RRULE:FREQ=DAILY"
OUTLOOK = 'TZID="W. Europe Standard Time"'
CUSTOM_ZONE = (
    "BEGIN:VTIMEZONE|TZID:Custom|BEGIN:STANDARD|DTSTART:16011028T030000|TZOFFSETFROM:+0000|TZOFFSETTO:+0000|"
    "RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10|END:STANDARD|END:VTIMEZONE|"
)


def feed(*events, head=""):
    """A feed whose events all share one UID. A bar stands for a line break."""
    body = "".join(f"BEGIN:VEVENT|UID:1|{event}|END:VEVENT|" for event in events)
    return f"BEGIN:VCALENDAR|{head}{body}END:VCALENDAR|".replace("|", "\r\n").encode()


def read(content, include=(), exclude=(), **reading):
    options = {"timezone": "Europe/Berlin", "today": date(2027, 1, 1), "include": include, "exclude": exclude}
    return read_calendar(io.BytesIO(content), Reading(**reading), **options)


def december(*days):
    return [date(2027, 12, day) for day in days]


TRAPS = {
    "exclusive end": (feed(f"{EVE}|DTEND:20271226"), 24, 25),
    "equal end": (feed(f"{EVE}|DTEND:20271224"), 24),
    "empty rule": (feed(f"{EVE}|RRULE:"), 24),
    "duration": (feed(f"{EVE}|DURATION:P3D"), 24, 25, 26),
    "date with a zone": (feed("DTSTART;VALUE=DATE;TZID=Asia/Tokyo:20271224"), 24),
    "date to local midnight": (feed(f"{EVE}|DTEND:20271225T230000Z"), 24, 25),
    "date to last second": (feed(f"{EVE}|DTEND:20271225T235959Z"), 24, 25),
    "timed to 23:59": (feed("DTSTART:20271224T000000|DTEND:20271224T235900"), 24),
    "local midnights in UTC": (feed("DTSTART:20271223T230000Z|DTEND:20271224T230000Z"), 24),
    "Windows zone": (feed(f"DTSTART;{OUTLOOK}:20271224T000000|DTEND:20271224T230000Z"), 24),
    "defined zone": (feed("DTSTART;TZID=Custom:20271223T230000|DURATION:P1D", head=CUSTOM_ZONE), 24),
    "long timed event": (feed("DTSTART:20271223T120000|DTEND:20271226T080000"), 24, 25),
    "until local midnight": (feed(f"{DAILY};UNTIL=20271225T230000Z"), 24, 25, 26),
    "until last second": (feed(f"{DAILY};UNTIL=20271225T235959Z"), 24, 25),
    "exdate": (feed(f"{DAILY};COUNT=4|EXDATE;VALUE=DATE:20271224,20271226"), 25, 27),
    "exdate in UTC": (feed(f"{DAILY};COUNT=2|EXDATE:20271224T230000Z"), 24),
    "rdate": (feed(f"{EVE}|RDATE:20271227|RDATE;VALUE=PERIOD:20271229T000000/P2D"), 24, 27, 29, 30),
    "moved": (feed(f"{DAILY};COUNT=2", "RECURRENCE-ID:20271225|DTSTART:20271228"), 24, 28),
    "one cancelled": (feed(f"{DAILY};COUNT=2", "RECURRENCE-ID:20271225|STATUS:CANCELLED"), 24),
    "one UID": (feed(EVE, "DTSTART:20271227|TRANSP:TRANSPARENT"), 24, 27),
    "two calendars": (feed(EVE) + feed("DTSTART:20271227"), 24, 27),
    "alarm": (feed(f"{EVE}|BEGIN:VALARM|DURATION:P2D|END:VALARM"), 24),
    "never matches": (feed(f"{DAILY};BYMONTH=2;BYMONTHDAY=30"), 24),
    "fold in a letter": (feed(f"{EVE}|SUMMARY:ü").replace(b"\xbc", b"\r\n \xbc"), 24),
    "observance in prose": (feed(f"{EVE}|DESCRIPTION:Observance of Christmas 上班"), 24),
    "bare dates": (b"2027-12-24\r27.12.2027", 24, 27),
    "Orchestrator": (b"Id,ExcludedDate\n1,2027-12-24T00:00:00Z\n2,2027-12-26T23:00:00Z\n", 24, 27),
    "spreadsheet": (b"\xef\xbb\xbf Name ; Datum \r\n;\r\nEve, early;24.12.2027\r\n", 24),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_file_gives_the_days_that_it_means(trap):
    content, *days = TRAPS[trap]
    assert list(read(content).days_off) == december(*days)


@pytest.mark.parametrize(
    "rule", ["YEARLY", "YEARLY;BYMONTH=12;BYDAY=4FR", "MONTHLY;INTERVAL=5;COUNT=9", "WEEKLY;INTERVAL=3;BYDAY=FR,SU"]
)
def test_rule_agrees_with_recurring_ical_events_for_thirty_years(rule):
    content = feed(f"{EVE}|RRULE:FREQ={rule}")
    oracle = recurring_ical_events.of(icalendar.Calendar.from_ical(content)).between(2027, 2057)
    assert list(read(content).days_off) == sorted(event["DTSTART"].dt for event in oracle)


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (f"{EVE}|STATUS:CANCELLED", "cancelled"),
        ("DTSTART:20271224T120000|DURATION:PT5H", "part of a day"),
        (f"{EVE}|DESCRIPTION:Gedenktag\\nZum Ausblenden", "observance"),
        (f"{EVE}|SUMMARY:Eve [Not a public holiday]", "not a public holiday"),
        (f"{EVE}|X-APPLE-SPECIAL-DAY:OTHER", "does not mark"),
    ],
)
def test_what_is_left_out_is_reported(event, reason):
    found = read(feed(event))
    assert not found.days_off
    assert reason in found.left_out[0].reason


@pytest.mark.parametrize(
    "marker", ["SUMMARY:补班", "SUMMARY:* Сокращённый день", "X-APPLE-SPECIAL-DAY:ALTERNATE-WORKDAY"]
)
def test_marked_working_day_overrules_a_day_off(marker):
    found = read(feed(f"{EVE}|{marker}", EVE))
    assert (list(found.working_days), found.days_off) == (december(24), {})


def test_filters_match_part_of_a_name_and_report_what_they_drop():
    found = read(b"2027-12-24,Christmas Eve\n2027-12-25,Christmas\n2027-12-31,Other", ["CHRIST"], ["eve"])
    assert list(found.days_off) == december(25)
    assert [entry.name for entry in found.left_out] == ["Christmas Eve", "Other"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (feed(EVE, "SUMMARY:Bad|DTSTART:20270230"), 'line 6: event "Bad"'),
        (feed(f"{EVE}|DTEND:20271201"), "ends before"),
        (feed(f"{EVE}|DTEND:99991231"), "100,000 days"),
        (feed(f"{EVE}|RRULE:FREQ=SECONDLY"), "more often than daily"),
        (feed(f"{DAILY};INTERVAL=0"), "INTERVAL=0"),
        (feed("DTSTART;TZID=Nowhere:20271224T120000"), "Nowhere"),
        (feed(EVE)[:-15], "cut short"),
        (feed(), "no events"),
        (b"<!DOCTYPE html>", "web page"),
        (b"", "no dates"),
        (b"date\n03/04/2027", "(?s)line 2.*--date-order"),
        (b"Holidays\ndate;name\n2027-12-24;Eve", "--skip-rows"),
        (b"2027-12-24,a\n2027-12-25,\xfc", "(?s)line 2.*--encoding"),
        (b"2027-12-2x\n2027-12-25", "line 1"),
        (b"from,to\n2027-12-24,2027-12-31", "both hold dates"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusal_names_the_cause(content, message):
    with pytest.raises(RpatrigError, match=message):
        read(content)


def test_options_settle_what_is_ambiguous():
    found = read("Title\n12/04/2027\tü".encode("utf-16"), encoding="utf-16", date_order="mdy", skip_rows=1)
    assert found.days_off == {date(2027, 12, 4): "ü"}


def test_damaged_files_raise_only_our_error():
    chance = random.Random(1)
    samples = [content for trap, (content, *_) in TRAPS.items() if trap != "never matches"]
    for _ in range(3000):
        content, other = bytearray(chance.choice(samples)), chance.choice(samples)
        at, source = chance.randrange(len(content)), chance.randrange(len(other))
        splice = other[source : source + chance.randrange(30)]
        content[at : at + chance.randrange(5)] = chance.choice([splice, b"9999", b"0001", b'"', b"\\", b"\xff"])
        with suppress(RpatrigError):
            read(content)
