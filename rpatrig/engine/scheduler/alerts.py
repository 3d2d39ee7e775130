"""Alerts on their way to the alert command. They wait in the event log, so none is lost if it fails."""

from rpatrig.engine.transaction import Txn
from rpatrig.model.errors import InvalidError
from rpatrig.model.events import Event, EventKind, Level
from rpatrig.store import events

TIME_LIMIT = 30.0
RETRY_DELAYS = (10.0, 60.0, 300.0, 600.0)  # The last one repeats for as long as it takes.


def take(tx: Txn) -> Event | None:
    """Take the next alert to deliver. If its courier dies, it comes up again once the time limit has passed."""
    if tx.settings.alert_command and (event := events.next_to_deliver(tx.db, tx.now)):
        event = event._replace(delivery_tries=event.delivery_tries + 1)
        events.plan_delivery(tx.db, event, tx.now + 2 * TIME_LIMIT)
        return event
    return None


def settle(tx: Txn, event: Event, failure: str | None) -> None:
    """Note that an alert was delivered or, with a `failure`, when to try again."""
    again_at = tx.now + RETRY_DELAYS[min(event.delivery_tries, len(RETRY_DELAYS)) - 1] if failure else None
    events.plan_delivery(tx.db, event._replace(delivery_failure=failure), again_at)
    if failure:
        # A warning and not an alert, which would set the command off again.
        message = "The alert command failed; it will be tried again"
        tx.record(Level.WARNING, EventKind.ALERT_COMMAND, message, detail=failure, repeats=True)


def make_test(tx: Txn) -> Event:
    """Return an alert to try the alert command with. It is on record as information, and never sent again."""
    from rpatrig.engine import audit

    if not tx.settings.alert_command:
        hint = (
            "Set one with `rpatrig settings set alert-command TEXT`. Until then, only `tick` and `daemon` print them."
        )
        raise InvalidError("there is no alert command, so alerts are not sent anywhere.", hint)
    audit.record(tx, "the alert command was tested")
    detail = f"{tx.caller.who} ran `rpatrig alert test`. Nothing is wrong."
    tx.record(Level.INFO, EventKind.ALERT_TEST, "This is a test of rpatrig's alerts", detail=detail)
    [event] = events.search(tx.db, events.Filter(kind=EventKind.ALERT_TEST), 1)
    return event._replace(level=Level.ERROR, computer=tx.caller.computer)
