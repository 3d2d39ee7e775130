"""Alerts on their way to the alert command. They wait in the event log, so none is lost if it fails."""

from rpatrig.engine.transaction import Txn
from rpatrig.model.events import Event, EventKind, Level
from rpatrig.store import events

TIME_LIMIT = 30.0
RETRY_DELAYS = (10.0, 60.0, 600.0, 3600.0)


def take(tx: Txn) -> Event | None:
    """Take the next alert to deliver. If its courier dies, it comes up again once the time limit has passed."""
    if tx.settings.alert_command and (event := events.next_to_deliver(tx.db, tx.now)):
        events.plan_delivery(tx.db, event, tx.now + 2 * TIME_LIMIT, event.delivery_tries + 1)
        return event._replace(delivery_tries=event.delivery_tries + 1)
    return None


def settle(tx: Txn, event: Event, failure: str | None) -> None:
    tries = event.delivery_tries
    again = failure is not None and tries <= len(RETRY_DELAYS)
    events.plan_delivery(tx.db, event, tx.now + RETRY_DELAYS[tries - 1] if again else None, tries)
    if failure:
        # A warning and not an alert, which would set the command off again.
        fate = "it will be tried again" if again else f"event {event.id} was given up after {tries} tries"
        tx.record(
            Level.WARNING, EventKind.ALERT_COMMAND, f"The alert command failed; {fate}", detail=failure, repeats=True
        )
