"""Cron expressions in words."""

import pytest

from rpatrig.rules.schedule.occurrences import Schedule


def schedule(cron):
    return Schedule(cron=cron, timezone="UTC", anchor=0)


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 9 * * 1-5", "at 09:00, Monday to Friday"),
        ("0 0 9 ? * 2-6", "at 09:00, Monday to Friday"),
        ("@daily", "at 00:00 every day"),
        ("@hourly", "at minute 0 of every hour"),
        ("* * * * *", "every minute"),
        ("*/10 * * * * ?", "every 10 seconds"),
        ("*/45 * * * *", "at minutes 0 and 45 of every hour"),
        ("5 */2 * * *", "at minute 5 of every 2nd hour"),
        ("30 8-17 * * *", "every hour from 08:30 to 17:30"),
        ("0 0/15 9-10 ? * 1,7", "every 15 minutes, between 09:00 and 10:59, on Saturday and Sunday"),
        ("0 9 1 * 5", "at 09:00, on day 1 of the month and also on Friday"),
        ("0 9 1 * 0-6", "at 09:00 every day"),
        ("0 9 */10 * 5", "at 09:00, on days 1, 11, 21 and 31 of the month if it is Friday"),
        ("0 0 9 ? * 6L", "at 09:00, on the last Friday of the month"),
        ("0 0 9 ? 6 2#1 2028", "at 09:00, on the 1st Monday of the month, in June, in 2028"),
        ("0 0 9 LW * ?", "at 09:00, on the last weekday of the month"),
        ("0 0 9 L-3W * ?", "at 09:00, on the weekday nearest 3 days before the last day of the month"),
    ],
)
def test_words_say_what_a_cron_expression_does(cron, words):
    assert schedule(cron=cron).describe() == words
