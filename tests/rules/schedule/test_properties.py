"""Random schedules around clock changes and holidays: every way of asking gives the same answer."""

import random
from collections import defaultdict
from datetime import date, datetime, timedelta
from itertools import takewhile

import pytest

from rpatrig.model.calendars import WorkCalendar
from rpatrig.model.times import DAY, HOUR, WEEK, local_date, wall_instant, zone
from rpatrig.rules.schedule.occurrences import Schedule

CLOCK_CHANGES = {
    "UTC": ["2027-12-31"],
    "Europe/Berlin": ["2027-03-28", "2027-10-31"],
    "America/New_York": ["2027-03-14", "2027-11-07"],
    "Australia/Lord_Howe": ["2027-04-04", "2027-10-03"],
    "America/Santiago": ["2027-04-04", "2027-09-05"],
    "America/Havana": ["2027-03-14", "2027-11-07"],
    "America/Nuuk": ["2027-03-28", "2027-10-31"],
    "Africa/Cairo": ["2027-04-30", "2027-10-29"],
}
CRONS = ["30 2 * * *", "0,15,45 0-3,23 * * *", "20 * * * *", "30 23 * * 6", "15 2 * * 0,5", "0 0 0 L * ?"]
INTERVALS = [50 * 60, 7 * HOUR + 1, 25 * HOUR, DAY, 2 * DAY, WEEK]
SEEDS = range(400)


class Case:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        timezone = rng.choice(list(CLOCK_CHANGES))
        self.tz = zone(timezone)
        change = date.fromisoformat(rng.choice(CLOCK_CHANGES[timezone]))
        self.middle = wall_instant(datetime.fromordinal(change.toordinal()), self.tz)
        self.after, self.until = self.middle - 9 * DAY, self.middle + 9 * DAY
        self.plain = {"timezone": timezone, "anchor": self.any_time() - 20 * DAY}
        self.plain |= rng.choice(
            [{"cron": rng.choice(CRONS)}, {"every": rng.choice(INTERVALS)}] * 3 + [{"at": self.any_time()}]
        )
        self.plain["start_at"] = rng.choice([None, None, self.any_time()])
        days = [change + timedelta(days=n) for n in rng.sample(range(-8, 8), 7)]
        weekend = frozenset(rng.choice([(), (5, 6), (4, 5)]))
        self.calendar = WorkCalendar("", weekend, dict.fromkeys(days[:4], "Off"), dict.fromkeys(days[4:], ""))
        self.on_holiday = rng.choice(["skip", "next", "previous"])
        self.working_day = rng.choice([None] * 6 + [1, 5, -1, -2])

    def any_time(self):
        reach = self.rng.choice([4 * HOUR, 8 * DAY])
        return self.middle + self.rng.randrange(-reach, reach, 300)

    def schedule(self):
        return Schedule(**self.plain, calendar=self.calendar, on_holiday=self.on_holiday, working_day=self.working_day)

    def is_open(self, day):
        return self.calendar.why_closed(day) is None


def up_to(until, occurrences):
    return list(takewhile(lambda occurrence: occurrence.at <= until, occurrences))


def test_all_questions_agree_wherever_they_start():
    for seed in SEEDS:
        case = Case(seed)
        schedule = case.schedule()
        whole = up_to(case.until, schedule.occurrences(case.after))
        assert [entry.at for entry in whole] == sorted({entry.at for entry in whole}), seed
        edges = [entry.at + nudge for entry in whole for nudge in (-0.5, 0)] + [case.any_time(), case.until]
        for _ in range(4):
            after, until = sorted(case.rng.choices(edges, k=2))
            part = [entry for entry in whole if after < entry.at <= until]
            firings = [entry for entry in part if entry.action == "fire"]
            assert up_to(until, case.schedule().occurrences(after)) == part, seed
            assert up_to(until, schedule.firings(after)) == firings, seed
            assert schedule.count_firings(after, until) == len(firings), seed
            assert schedule.last_firing(after, until) == (firings[-1] if firings else None), seed


@pytest.mark.parametrize("on_holiday", ["skip", "next", "previous"])
def test_each_scheduled_time_is_fired_once_or_skipped(on_holiday):
    for seed in SEEDS[:150]:
        case = Case(seed)
        case.on_holiday, case.working_day = on_holiday, None
        whole = up_to(case.until + 9 * DAY, case.schedule().occurrences(case.after - 9 * DAY))
        by_time = {entry.at: entry for entry in whole}
        covered_by = defaultdict(list)
        for entry in whole:
            assert (entry.action == "fire") == case.is_open(local_date(entry.at, case.tz)), seed
            for time in entry.stands_for:
                covered_by[time].append(entry.at)
        scheduled = [entry.at for entry in up_to(case.until, Schedule(**case.plain).firings(case.after))]
        assert {time for time in covered_by if case.after < time <= case.until} <= set(scheduled), seed
        for time in scheduled:
            entry = by_time[time]
            expected = {"fire": [time], "move": [entry.moved_to], "skip": []}[entry.action]
            assert covered_by[time] == expected, seed


def test_moves_keep_the_wall_clock_time_on_the_nearest_working_day():
    for seed in SEEDS:
        case = Case(seed)
        step = timedelta(days=1 if case.on_holiday == "next" else -1)
        for entry in up_to(case.until, case.schedule().occurrences(case.after)):
            if entry.action != "move":
                continue
            wall = datetime.fromtimestamp(entry.at, case.tz)
            ends_a_gap = wall.utcoffset() > datetime.fromtimestamp(entry.at - 1, case.tz).utcoffset()
            while not case.is_open(wall.date()):
                wall += step
            assert local_date(entry.moved_to, case.tz) == wall.date(), seed
            expected = wall_instant(wall.replace(tzinfo=None), case.tz)
            if not ends_a_gap and local_date(expected, case.tz) == wall.date():
                assert entry.moved_to == expected, seed


def test_working_day_keeps_exactly_that_day_of_each_month():
    for seed in SEEDS:
        case = Case(seed)
        if (nth := case.working_day) is None:
            continue
        expected = []
        for entry in up_to(case.until, Schedule(**case.plain).firings(case.after)):
            day = local_date(entry.at, case.tz)
            month = [day.replace(day=1) + timedelta(days=n) for n in range(31)]
            working = [other for other in month if other.month == day.month and case.is_open(other)]
            if day == working[nth - 1 if nth > 0 else nth]:
                expected.append(entry)
        assert up_to(case.until, case.schedule().occurrences(case.after)) == expected, seed
