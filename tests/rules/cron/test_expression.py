"""Cron expressions: what they mean, and which are refused."""

import json
import random
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError

from rpatrig.model.errors import RpatrigError
from rpatrig.rules.cron.expression import parse_cron
from rpatrig.rules.schedule.occurrences import Schedule

DATA = Path(__file__).parent / "data"
# Each row names the program that computed it: cronsim 2.9 or Quartz 2.3.2.
VECTORS = [json.loads(line) for line in (DATA / "vectors.jsonl").read_text().splitlines()]
INVALID = (DATA / "invalid.txt").read_text().splitlines()
FAULTS = [
    *["5, 6 or 7 fields"] * 2,
    *["bad minute", "bad hour", "bad day-of-month", "bad month", "bad day-of-week", "bad minute"],
    *["bad day-of-month", "bad day-of-week", "bad day-of-month", "bad day-of-month", "bad second"],
    *["bad day-of-week"] * 4,
    *["bad day-of-month", "bad day-of-month", "bad year"],
]


def upcoming(cron, after="2027-01-01T00:00:00Z", count=6, timezone="UTC"):
    schedule = Schedule(cron=cron, timezone=timezone, anchor=0)
    firings = schedule.firings(datetime.fromisoformat(after).timestamp())
    return [datetime.fromtimestamp(firing.at, UTC) for firing in islice(firings, count)]


@pytest.mark.parametrize("row", VECTORS, ids=lambda row: f"{row['cron']} {row['tz']}")
def test_fires_when_the_reference_implementations_do(row):
    expected = [datetime.fromisoformat(text) for text in row["next"]]
    assert upcoming(row["cron"], row["after"], 6, row["tz"]) == expected


@pytest.mark.parametrize(
    ("cron", "fault"),
    [
        *zip(INVALID, FAULTS, strict=True),
        ("", "5, 6 or 7 fields"),
        ("0 9 * * FRI-MON", "bad day-of-week.*backwards"),
        ("0 9 L * *", "bad day-of-month.*five-field"),
        ("0 9 * * 5#2", "bad day-of-week.*five-field"),
        ("0 9 ? * MON", "bad day-of-month.*five-field"),
        ("/5 * * * *", "bad minute"),
        ("*-5 * * * *", "bad minute"),
        ("٣ * * * *", "bad minute.*ASCII"),
        ("0 0 9 * * 1", "bad day-of-month.*needs \\?"),
        ("0 0 9 15 * *", "bad day-of-week.*needs \\?"),
        ("0 9 * * ? *", "bad month"),
        ("0 0 9 ? * MON/2", "bad day-of-week.*step after a name"),
        ("0 0 9 1 JAN-JUN/2 ?", "bad month.*step after a name"),
        ("0 0/90 * * * ?", "bad minute.*step"),
        ("0 0 9 1,L * ?", "bad day-of-month"),
        ("0 0 9 32W * ?", "bad day-of-month"),
        ("0 0 9 L-30 2 ?", "bad day-of-month.*never fire"),
        ("0 0 9 ? * 2#1,6#3", "bad day-of-week"),
        ("0 0 9 ? * 2#0", "bad day-of-week"),
        ("0 0 9 ? 2 2#5 2027", "bad year.*never fire"),
        ("0 0 9 * * ? 2100", "bad year"),
        ("0 0 9 * * ? 2030-2028", "bad year.*backwards"),
        ("@reboot", "@reboot is not a time"),
        ("@dayly", 'Did you mean "@daily"'),
        ("1," * 100_000 + "1 * * * *", "over the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_refusal_names_the_fault_and_a_way_out(cron, fault):
    with pytest.raises(RpatrigError, match=fault) as refusal:
        parse_cron(cron)
    assert refusal.value.hint


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("  0\t9\u00a0*  *\u202fMon-fri\r\n", "0 9 * * 1-5"),
        ("\ufeff0 9 * * 1\u20135\u200b", "0 9 * * 1-5"),
        ("00 09 * july Monday", "0 9 * 7 1"),
        ("0 9 * JUL *", "0 9 * 7 *"),
        (" @Daily ", "0 0 * * *"),
        ("@weekly", "0 0 * * SUN"),
        ("*/60 * * * *", "@hourly"),
        ("0 0 9 * * *", "0 9 * * *"),
        ("0 0 9 ? * 2-6", "0 9 * * 1-5"),
        ("0 0 9 ? * l", "0 9 * * SAT"),
        ("0 0 9 ? * fril", "0 0 9 ? * 6L"),
        ("0 0 9 l-0 * ?", "0 0 9 L * ?"),
    ],
)
def test_other_spellings_mean_the_same(written, plain):
    assert upcoming(written) == upcoming(plain)


def test_nearest_weekday_stays_in_its_month():
    # 1 May 2027 is a Saturday, and 31 October a Sunday.
    assert upcoming("0 0 0 1W 5 ?")[0] == datetime(2027, 5, 3, tzinfo=UTC)
    assert upcoming("0 0 0 31W 10 ?")[0] == datetime(2027, 10, 29, tzinfo=UTC)


def test_years_that_have_passed_leave_nothing():
    assert upcoming("0 0 9 * * ? 2020-2026") == []


def random_field(rng, low, high):
    first, last = sorted((rng.randint(low, high), rng.randint(low, high)))
    step = rng.randint(1, high)
    forms = [f"*/{step}", f"{first}", f"{first},{last}", f"{first}-{last}", f"{first}-{last}/{step}"]
    return rng.choice([*forms, f"{first}/{step}", "*", "*"])


def test_unix_expressions_agree_with_cronsim():
    # cronsim is wrong after half-hour shifts, at midnights that do not exist, and when started in the
    # second round of a repeated hour. Literal cases cover those.
    rng = random.Random(1)
    for _ in range(1500):
        limits = [(0, 59), (0, rng.choice([3, 23])), (1, 31), (1, 12), (0, 7)]
        fields = [random_field(rng, *limit) for limit in limits]
        cron = " ".join(fields if rng.random() < 0.5 else [*fields[:2], "* * *"])
        tz = ZoneInfo(rng.choice(["UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata"]))
        near = datetime.fromisoformat(rng.choice(["2027-03-14", "2027-03-28", "2027-10-31", "2027-11-07"]))
        spread = rng.choice([8 * 3600, 400 * 86400])
        start = datetime.fromtimestamp(near.replace(tzinfo=tz).timestamp() + rng.randint(-spread, spread), tz)
        if start.fold:
            continue
        try:
            expected = [moment.astimezone(UTC) for moment in islice(CronSim(cron, start), 6)]
        except CronSimError:
            with pytest.raises(RpatrigError):
                parse_cron(cron)
            continue
        # cronsim repeats the end of a gap for each time that fell into it.
        expected = sorted(set(expected))
        assert upcoming(cron, start.isoformat(), len(expected), tz.key) == expected, (cron, start)


def test_any_text_is_either_refused_or_usable():
    rng = random.Random(2)
    pieces = [*"0123456789*?/-,#LW@ \t\0²ßé", "MON", "jan", "31", "2099", "9" * 30, "LW", "L-", "\ud800"]
    for _ in range(10_000):
        cron = rng.choice(VECTORS)["cron"]
        for _ in range(rng.randint(1, 3)):
            cut = rng.randint(0, len(cron))
            cron = cron[:cut] + rng.choice(pieces) + cron[cut + rng.randint(0, 2) :]
        try:
            schedule = Schedule(cron=cron, timezone="Europe/Berlin", anchor=0)
        except RpatrigError:
            continue
        assert schedule.describe()
        assert next(schedule.firings(-86400), None), cron
