"""Which alerts go out at once, and when those that were held back follow as one."""

from rpatrig.model.incidents import Incident
from rpatrig.model.times import DAY, HOUR, MINUTE

_SILENCES = (30 * MINUTE, 2 * HOUR, 6 * HOUR, DAY)  # after the first message, the second, and so on
_NEWS_AGAIN_AFTER = 12 * HOUR  # so that each night's failure is sent
_RELAPSE_WITHIN = HOUR
# What keeps coming back has recovered only when it stays away, or each round would send two messages.
FLAPPING_FROM = 2
STAYS_AWAY = 30 * MINUTE


def with_alert(known: Incident | None, new: Incident, event_id: int) -> Incident:
    """Return the incident with one more alert, held. `new` is what it would be if this were the first."""
    now, incident = new.opened_at, new
    if known and known.recovered_at is None:
        long_ago = not known.held and not 0 <= now - known.last_at <= _NEWS_AGAIN_AFTER
        incident = known._replace(trigger=new.trigger, last_at=now)
        incident = incident._replace(step=0, quiet_until=0.0) if long_ago else incident
    elif known and known.recovered_at is not None and now - known.recovered_at < _RELAPSE_WITHIN:
        incident = new._replace(relapses=known.relapses + 1)
    return incident._replace(
        alerts=incident.alerts + 1, held=incident.held + 1, held_since=incident.held_since or now, held_event=event_id
    )


def after_message(incident: Incident, now: float) -> Incident:
    """Return the incident once all that it held has been sent."""
    silence = _SILENCES[min(incident.step, len(_SILENCES) - 1)]
    return incident._replace(
        step=incident.step + 1, quiet_until=now + silence, held=0, held_since=None, held_event=None
    )
