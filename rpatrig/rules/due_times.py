"""--due: by when a scheduled time must have succeeded. It is a duration, or the next such time of day."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from rpatrig.model import times


def _showings(due: str, around: float, tz: ZoneInfo) -> list[float]:
    day, clock = times.local_date(around, tz), time.fromisoformat(due)
    return [times.wall_instant(datetime.combine(day + timedelta(step), clock), tz) for step in (-2, -1, 0, 1, 2)]


def deadline(due: str, scheduled_for: float, tz: ZoneInfo) -> float:
    """Return when a scheduled time must have succeeded."""
    if ":" not in due:
        return scheduled_for + times.parse_duration(due)
    return min(at for at in _showings(due, scheduled_for, tz) if at > scheduled_for)


def latest_due(due: str, now: float, tz: ZoneInfo) -> float:
    """Return the instant up to which scheduled times have reached their deadline."""
    if ":" not in due:
        return now - times.parse_duration(due)
    return max(at for at in _showings(due, now, tz) if at <= now) - 1
