"""The forecast's steps of many rounds, held against working through the items one round at a time."""

from math import inf

from hypothesis import given
from hypothesis import strategies as st

from rpatrig.rules.backlog_forecast import Crew, Waiting, forecast
from rpatrig.rules.scaling import Limits

GROUPS = st.builds(
    Waiting, st.integers(0, 2), st.integers(0, 400), st.integers(1, 12), st.sampled_from([0, 0, 35, 90, 300])
)


@given(st.lists(GROUPS, min_size=1, max_size=6), st.integers(1, 4))
def test_it_agrees_with_a_round_at_a_time(groups, workers):
    left, now, late = sorted(group for group in groups for _ in range(group.size)), 0, 0
    while left:
        now = max(now, min(item.ready_at for item in left))
        taken, now = [item for item in left if item.ready_at <= now][:workers], now + 10
        for item in taken:
            left.remove(item)
            late += now > item.deadline
    assert forecast(groups, 0, 10, Crew(workers, workers, Limits(1, workers, 1)))[:2] == (now, late)


def test_it_gives_up_past_a_year():
    for waiting in (Waiting(3, inf, 10**9, 0), Waiting(3, inf, 1, 1e9)):
        assert forecast([waiting], 0, 60, Crew(1, 1)).reason == "it would take over a year"
