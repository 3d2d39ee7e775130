"""Following an alert up: one message for its repeats, and one when it is over."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.events import EventKind, Level
from rpatrig.model.incidents import Incident, Topic
from rpatrig.model.wording import counted, listed
from rpatrig.rules import alert_pacing
from rpatrig.store import incidents

_WHAT_IS_WELL = {
    "trigger": "has recovered",
    "queue": "has no item left that needs a look",
    "host": "has recovered",
    "calendar": "has recovered: it no longer runs out",
}


def _grouped(found: Iterable[Incident], key: Callable[[Incident], object]) -> Iterable[list[Incident]]:
    groups = defaultdict(list)
    for incident in found:
        groups[key(incident)].append(incident)
    return groups.values()


def send_repeats(tx: Txn) -> None:
    """Send the latest alert that a trigger holds back, with the count of them all, once their time has come."""
    for group in _grouped(incidents.holding(tx.db, tx.now), lambda each: each.trigger or each.topic):
        if any(each.quiet_until <= tx.now for each in group):
            tx.send(max(each.held_event or 0 for each in group), group)
            sent = [alert_pacing.after_message(each, tx.now) for each in group]
            for incident in sent:
                incidents.save(tx.db, incident)
            incidents.keep_in_step(tx.db, max(sent, key=lambda each: each.quiet_until))


def _is_flapping(tx: Txn, incident: Incident) -> bool:
    return incident.relapses >= alert_pacing.FLAPPING_FROM and 0 <= tx.now - incident.last_at < alert_pacing.STAYS_AWAY


def send_recoveries(tx: Txn, only: Topic | None = None) -> None:
    """Close the incidents that are over, with one message for each trigger, queue, host or calendar."""
    for group in _grouped(incidents.over(tx.db, only), lambda each: each.topic):
        if any(_is_flapping(tx, each) for each in group):
            continue
        topic, since = group[0].topic, times.readable(min(each.opened_at for each in group), tx.zone)
        alerts = listed(counted(each.alerts, f"{each.kind} alert") for each in group)
        tx.record(
            Level.INFO,
            EventKind.RECOVERED,
            f"{str(topic)[:1].upper()}{str(topic)[1:]} {_WHAT_IS_WELL[topic.noun]}",
            detail=f"After {alerts} since {since}",
            trigger=group[0].trigger,
            about=topic,
            alone=True,
        )
        for incident in group:
            incidents.save(tx.db, incident._replace(recovered_at=tx.now, held=0, held_since=None, held_event=None))
