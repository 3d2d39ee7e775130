"""Schedules across clock changes and calendars, as literal times."""

from datetime import date, datetime, timedelta
from itertools import islice

import pytest

from rpatrig.model.calendars import WorkCalendar
from rpatrig.model.errors import RpatrigError
from rpatrig.model.times import DAY, HOUR, WEEK, iso, zone
from rpatrig.rules.schedule.occurrences import Occurrence, Schedule

BERLIN, NEW_YORK = "Europe/Berlin", "America/New_York"
LORD_HOWE, SANTIAGO, NUUK = "Australia/Lord_Howe", "America/Santiago", "America/Nuuk"


def at(text):
    return datetime.fromisoformat(text).timestamp()


def calendar(*days_off, weekend=(5, 6), make_up=()):
    closed = {date.fromisoformat(day): "Holiday" for day in days_off}
    return WorkCalendar("test", frozenset(weekend), closed, {date.fromisoformat(day): "" for day in make_up})


def schedule(timezone="UTC", anchor=1_798_761_600, **options):  # created on 2027-01-01
    return Schedule(timezone=timezone, anchor=anchor, **options)


def fired(after, count, timezone="UTC", **options):
    firings = islice(schedule(timezone, **options).firings(at(after)), count)
    return " ".join(iso(firing.at, zone(timezone))[5:].replace(":00+", "+").replace(":00-", "-") for firing in firings)


# Clock changes in 2027:
#   Berlin     03-28 02:00 -> 03:00    10-31 03:00 -> 02:00
#   New York   03-14 02:00 -> 03:00    11-07 02:00 -> 01:00
#   Lord Howe  10-03 02:00 -> 02:30    04-04 02:00 -> 01:30
#   Santiago   09-05 00:00 -> 01:00    04-03 24:00 -> 23:00
#   Nuuk       03-27 23:00 -> 24:00    10-30 24:00 -> 23:00
@pytest.mark.parametrize(
    ("timezone", "cron", "after", "expected"),
    [
        (BERLIN, "30 2 * * *", "2027-03-28T00:00+01:00", "03-28T03:00+02:00 03-29T02:30+02:00"),
        (BERLIN, "0,30 2,3 * * *", "2027-03-28T00:00+01:00", "03-28T03:00+02:00 03-28T03:30+02:00"),
        (NEW_YORK, "0 30 2 * * ?", "2027-03-14T00:00-05:00", "03-14T03:00-04:00 03-15T02:30-04:00"),
        (LORD_HOWE, "15 2 * * *", "2027-10-03T00:00+10:30", "10-03T02:30+11:00 10-04T02:15+11:00"),
        (SANTIAGO, "0 0 * * *", "2027-09-04T12:00-04:00", "09-05T01:00-03:00 09-06T00:00-03:00"),
        (NUUK, "30 23 * * SAT", "2027-03-27T12:00-02:00", "03-28T00:00-01:00 04-03T23:30-01:00"),
        (NUUK, "0 0,23 * * *", "2027-03-27T12:00-02:00", "03-28T00:00-01:00 03-28T23:00-01:00"),
    ],
)
def test_fixed_time_in_a_gap_fires_once_at_its_end(timezone, cron, after, expected):
    assert fired(after, 2, timezone, cron=cron) == expected


@pytest.mark.parametrize(
    ("timezone", "cron", "after", "expected"),
    [
        (BERLIN, "30 2 * * *", "2027-10-31T00:00+02:00", "10-31T02:30+02:00 11-01T02:30+01:00"),
        (BERLIN, "30 2 * * *", "2027-10-31T02:10+01:00", "11-01T02:30+01:00 11-02T02:30+01:00"),
        (NEW_YORK, "30 1 * * *", "2027-11-07T00:00-04:00", "11-07T01:30-04:00 11-08T01:30-05:00"),
        (LORD_HOWE, "45 1 * * *", "2027-04-04T00:00+11:00", "04-04T01:45+11:00 04-05T01:45+10:30"),
        (SANTIAGO, "30 23 * * *", "2027-04-03T12:00-03:00", "04-03T23:30-03:00 04-04T23:30-04:00"),
    ],
)
def test_fixed_time_in_a_repeated_hour_fires_in_the_first_round_only(timezone, cron, after, expected):
    assert fired(after, 2, timezone, cron=cron) == expected


@pytest.mark.parametrize(
    ("timezone", "cron", "after", "expected"),
    [
        (BERLIN, "30 * * * *", "2027-03-28T01:00+01:00", "03-28T01:30+01:00 03-28T03:30+02:00"),
        (BERLIN, "30 * * * *", "2027-10-31T02:00+02:00", "10-31T02:30+02:00 10-31T02:30+01:00"),
        (NEW_YORK, "0 0/30 1 * * ?", "2027-11-07T01:45-04:00", "11-07T01:00-05:00 11-07T01:30-05:00"),
        (NEW_YORK, "*/30 2 * * *", "2027-03-14T00:00-05:00", "03-15T02:00-04:00 03-15T02:30-04:00"),
        (LORD_HOWE, "45 * * * *", "2027-04-04T01:00+11:00", "04-04T01:45+11:00 04-04T01:45+10:30"),
        (LORD_HOWE, "15 * * * *", "2027-10-03T01:00+10:30", "10-03T01:15+10:30 10-03T03:15+11:00"),
        (SANTIAGO, "0 * * * *", "2027-04-03T22:30-03:00", "04-03T23:00-03:00 04-03T23:00-04:00"),
    ],
)
def test_wildcard_time_follows_elapsed_time(timezone, cron, after, expected):
    assert fired(after, 2, timezone, cron=cron) == expected


def test_interval_counts_from_creation_which_does_not_fire():
    created = at("2027-01-04T09:07:00.6Z")
    assert fired("2027-01-01T00:00Z", 2, every=900, anchor=created) == "01-04T09:22+00:00 01-04T09:37+00:00"


def test_interval_counts_from_its_start_which_fires():
    start = at("2027-01-04T09:00Z")
    assert fired("2027-01-01T00:00Z", 2, every=900, start_at=start) == "01-04T09:00+00:00 01-04T09:15+00:00"


def test_whole_days_keep_their_wall_clock_time_and_hours_do_not():
    options = {"timezone": BERLIN, "anchor": at("2027-03-27T02:30+01:00")}
    after = "2027-03-01T00:00Z"
    assert fired(after, 2, every=DAY, **options) == "03-28T03:00+02:00 03-29T02:30+02:00"
    assert fired(after, 2, every=12 * HOUR, **options) == "03-27T14:30+01:00 03-28T03:30+02:00"


def test_daily_interval_may_start_in_the_second_round_of_a_repeated_hour():
    start = at("2027-10-31T02:30+01:00")
    firings = fired("2027-10-01T00:00Z", 2, BERLIN, every=DAY, start_at=start)
    assert firings == "10-31T02:30+01:00 11-01T02:30+01:00"


def test_single_time_fires_once_and_never_early():
    assert fired("2027-01-01T00:00Z", 5, at=at("2027-01-04T08:59:59.2Z")) == "01-04T09:00+00:00"
    assert fired("2027-01-04T09:00Z", 5, at=at("2027-01-04T09:00Z")) == ""


def test_cron_waits_for_its_start():
    assert fired("2027-01-01T00:00Z", 1, cron="0 * * * *", start_at=at("2027-06-01T09:00Z")) == "06-01T09:00+00:00"


# 2027-01-08 is a Friday.
FRIDAY, SATURDAY, SUNDAY, MONDAY = (at(f"2027-01-{day:02}T09:00Z") for day in (8, 9, 10, 11))


def long_weekend(**options):
    daily = schedule(cron="0 9 * * *", calendar=calendar("2027-01-10"), **options)
    return list(islice(daily.occurrences(FRIDAY - 1), 4))


def test_closed_days_are_skipped_with_their_reason():
    assert long_weekend() == [
        Occurrence(FRIDAY, "fire", (FRIDAY,)),
        Occurrence(SATURDAY, "skip", (), "the weekend"),
        Occurrence(SUNDAY, "skip", (), "Holiday"),
        Occurrence(MONDAY, "fire", (MONDAY,)),
    ]


def test_firings_moved_to_the_next_working_day_merge():
    assert long_weekend(on_holiday="next")[1:] == [
        Occurrence(SATURDAY, "move", (), "the weekend", MONDAY),
        Occurrence(SUNDAY, "move", (), "Holiday", MONDAY),
        Occurrence(MONDAY, "fire", (SATURDAY, SUNDAY, MONDAY), "the weekend, Holiday"),
    ]


def test_firings_moved_to_the_previous_working_day_merge():
    assert long_weekend(on_holiday="previous")[:2] == [
        Occurrence(FRIDAY, "fire", (FRIDAY, SATURDAY, SUNDAY), "the weekend, Holiday"),
        Occurrence(SATURDAY, "move", (), "the weekend", FRIDAY),
    ]


def test_firing_that_would_move_before_the_start_is_skipped():
    assert long_weekend(on_holiday="previous", start_at=FRIDAY + 1)[0].action == "skip"


def test_firing_moved_out_of_a_gap_keeps_the_time_that_was_meant():
    options = {"cron": "30 2 * * *", "calendar": calendar(), "on_holiday": "next"}
    assert fired("2027-03-27T00:00Z", 2, BERLIN, **options) == "03-29T02:30+02:00 03-30T02:30+02:00"


def test_make_up_day_fires_and_receives_moves():
    days = calendar("2027-01-08", make_up=["2027-01-10"])
    assert fired("2027-01-07T00:00Z", 1, cron="0 9 * * FRI", calendar=days, on_holiday="next") == "01-10T09:00+00:00"


@pytest.mark.parametrize(
    ("nth", "expected"),
    [(1, "01-03T09:00+00:00 02-01T09:00+00:00"), (-1, "01-29T09:00+00:00 02-25T09:00+00:00")],
)
def test_working_day_counts_make_up_days_and_leaves_out_holidays(nth, expected):
    options = {"cron": "0 9 * * *", "working_day": nth}
    options["calendar"] = calendar("2027-01-01", "2027-02-26", make_up=["2027-01-03"])
    assert fired("2027-01-01T00:00Z", 2, **options) == expected
    assert next(schedule(**options).occurrences(at("2027-01-01T00:00Z"))).action == "fire"


@pytest.mark.parametrize(
    "options",
    [
        {"cron": "0 9 * * SAT", "calendar": calendar()},
        {"every": WEEK, "start_at": SATURDAY, "calendar": calendar()},
        {"cron": "0 9 15 * *", "calendar": calendar(), "working_day": 1},
        {"cron": "0 9 * * *", "calendar": calendar(), "working_day": 24},
    ],
)
def test_schedule_that_can_never_fire_ends(options):
    assert list(schedule(**options).firings(FRIDAY)) == []


def test_distant_make_up_day_is_still_found():
    days = calendar(make_up=["2150-01-03"])
    firings = schedule(cron="0 9 * * SAT", calendar=days).firings(FRIDAY)
    assert [firing.at for firing in firings] == [at("2150-01-03T09:00Z")]


def test_every_second_passes_over_a_long_closure():
    days = calendar(*(str(date(2027, 1, 1) + timedelta(days=n)) for n in range(365)))
    assert fired("2027-01-01T00:00Z", 1, every=1, calendar=days) == "01-03T00:00+00:00"


@pytest.mark.parametrize("options", [{"every": 1}, {"cron": "* * * * * ?"}])
def test_years_of_seconds_are_counted_exactly(options):
    after, until = at("2027-02-01T00:00:00.5Z"), at("2030-02-01T00:00:00.5Z")
    every_second = schedule(BERLIN, **options)
    assert every_second.count_firings(after, until) == until - after
    assert every_second.last_firing(after, until).at == until - 0.5


@pytest.mark.parametrize(
    "options",
    [{}, {"every": 60, "at": 0}, {"every": 0}, {"every": 1.5}, {"every": 60, "on_holiday": "nearest"}],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(RpatrigError):
        schedule(**options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"every": 900}, "every 15m"),
        ({"at": FRIDAY}, "once at 2027-01-08T09:00:00+00:00"),
        ({"every": DAY, "start_at": FRIDAY}, "every 1d, from 2027-01-08T09:00:00+00:00"),
        ({"every": DAY, "calendar": calendar()}, "every 1d, except on non-working days"),
        (
            {"every": DAY, "calendar": calendar(), "on_holiday": "next"},
            "every 1d, moved from non-working days to the next working day",
        ),
        (
            {"cron": "0 9 * * *", "calendar": calendar(), "working_day": -1},
            "at 09:00, only on the last working day of the month",
        ),
    ],
)
def test_words_include_the_start_and_the_calendar(options, words):
    assert schedule(**options).describe() == words
