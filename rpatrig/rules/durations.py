"""What a trigger's past runs say about how long the next may take."""

from collections.abc import Sequence

from rpatrig.model.times import HOUR, MINUTE

RUNS_REMEMBERED = 30
_FEWEST_RUNS = 3


def hung_after(good_runs: Sequence[float]) -> float:
    """Return after how many seconds a job counts as hung, given how long its trigger's successful ones took."""
    if len(good_runs) < _FEWEST_RUNS:
        return 6 * HOUR
    longest = max(good_runs)
    return round(max(3 * longest, longest + 10 * MINUTE))
