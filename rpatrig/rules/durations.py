"""How long a job may take, and how long one waits before it starts."""

from collections.abc import Sequence

from rpatrig.model.times import DAY, HOUR, MINUTE

RUNS_REMEMBERED = 30
_FEWEST_RUNS = 3


def hung_after(good_runs: Sequence[float]) -> float:
    """Return after how many seconds a job counts as hung, given how long its trigger's successful ones took."""
    if len(good_runs) < _FEWEST_RUNS:
        return 6 * HOUR
    longest = max(good_runs)
    return round(max(3 * longest, longest + 10 * MINUTE))


def retry_delay(first: float, backoff: float, retries_before: int) -> float:
    """Return the wait before a retry. It stops growing at a day, or at the first wait if that is longer."""
    return min(first * backoff ** min(retries_before, 100), max(first, DAY))


def jitter(most: float, trigger: str, installation: str) -> float:
    """Return a delay of up to `most` seconds that is always the same for this trigger in this installation."""
    import hashlib

    digest = hashlib.sha256(f"{installation} {trigger}".encode()).digest()
    return round(most * int.from_bytes(digest[:4]) / 2**32, 3)
