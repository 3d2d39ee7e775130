"""Single fields, and why each thing that is not left to croniter is not."""

import subprocess
import sys

import pytest
from croniter import CroniterBadCronError, croniter

from rpatrig.model.errors import InvalidError
from rpatrig.rules.cron.days import LAST, NthWeekday, OneDate
from rpatrig.rules.cron.expression import parse_cron
from rpatrig.rules.cron.fields import DAY_OF_MONTH, HOUR, MONTH, QUARTZ_WEEKDAY, YEAR, expand


@pytest.mark.parametrize("field", [HOUR, DAY_OF_MONTH, MONTH, QUARTZ_WEEKDAY], ids=lambda field: field.name)
def test_quartz_ranges_step_round_the_end_of_the_field(field):
    values = list(range(field.low, field.high + 1))
    for first in values:
        for last in values:
            walk = (values * 2)[values.index(first) :]
            walk = walk[: walk.index(last) + 1]
            for step in (1, 2, 3, 7):
                assert expand(field, f"{first}-{last}/{step}", True) == tuple(sorted(walk[::step]))


def test_the_widest_range_holds_every_year():
    assert expand(YEAR, "1970-2099", True) == tuple(range(1970, 2100))


def by_croniter(cron):
    """Return croniter's minutes, hours, dates, months and weekdays."""
    return croniter.expand(cron, second_at_beginning=True)[0]


def test_croniter_reads_a_range_of_one_value_as_the_whole_field():
    assert by_croniter("5-5,7-9 * * * *")[0] == ["*"]
    assert parse_cron("5-5,7-9 * * * *").minutes == (5, 7, 8, 9)


@pytest.mark.parametrize(
    ("cron", "theirs", "ours"),
    [
        pytest.param("0 9 * * 1/2", [1, 3, 5], (0, 1, 3, 5), id="an open step stops before 7"),
        pytest.param("0 9 * * 7/2", [0, 2, 4, 6], (0,), id="a step from 7 starts at 0"),
        pytest.param("0 0 9 ? * 2-6", [2, 3, 4, 5, 6], (1, 2, 3, 4, 5), id="Quartz's Sunday is not 1"),
    ],
)
def test_croniter_numbers_weekdays_differently(cron, theirs, ours):
    assert by_croniter(cron)[4] == theirs
    assert parse_cron(cron).days.rule.weekdays == ours


def test_croniter_lacks_full_names():
    with pytest.raises(CroniterBadCronError):
        by_croniter("0 9 * JANUARY-MARCH *")
    assert parse_cron("0 9 * JANUARY-MARCH *").days.months == (1, 2, 3)


def test_croniter_lacks_a_step_without_a_start():
    with pytest.raises(CroniterBadCronError):
        by_croniter("0 /20 9 * * ?")
    assert parse_cron("0 /20 9 * * ?").minutes == (0, 20, 40)


@pytest.mark.parametrize(
    ("cron", "rule"),
    [
        ("0 0 9 L-3 * ?", OneDate(3, from_end=True, nearest_weekday=False)),
        ("0 0 9 LW * ?", OneDate(0, from_end=True, nearest_weekday=True)),
        ("0 0 9 ? * 6L", NthWeekday(5, LAST)),
    ],
)
def test_croniter_lacks_some_of_quartzs_last_days(cron, rule):
    with pytest.raises(CroniterBadCronError):
        by_croniter(cron)
    assert parse_cron(cron).days.rule == rule


@pytest.mark.parametrize(
    ("cron", "fault"),
    [
        ("0 9 * * FRI-MON", "runs backwards"),
        ("0 9 L * *", "five-field cron has no"),
        ("0 0/90 * * * ?", "step is over 60"),
        ("0 0 9 ? * MON/2", "step after a name"),
        ("0 0 9 ? * 0", "not between 1 and 7"),
        ("R 9 * * *", "not a number"),
    ],
)
def test_croniter_takes_what_the_dialect_does_not(cron, fault):
    assert by_croniter(cron)
    with pytest.raises(InvalidError, match=fault):
        parse_cron(cron)


def test_croniter_does_not_name_the_field_at_fault():
    with pytest.raises(CroniterBadCronError, match=r"^\[0 25 \* \* \*\] is not acceptable, out of range$"):
        by_croniter("0 25 * * *")
    with pytest.raises(InvalidError, match='bad hour field "25"'):
        parse_cron("0 25 * * *")


@pytest.mark.parametrize(
    ("cron", "imported"),
    [("0,30 9 * JAN MON", False), ("0 9 * * 1-5", True), ("*/5 * * * *", True)],
)
def test_croniter_is_imported_only_for_a_range_or_a_step(cron, imported):
    program = (
        "import sys; from rpatrig.rules.cron.expression import parse_cron;"
        "parse_cron(sys.argv[1]); print('croniter' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", program, cron], capture_output=True, text=True, check=True)
    assert result.stdout.strip() == str(imported)
