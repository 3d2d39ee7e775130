"""Showing each alert once to whoever runs the passes."""

from collections.abc import Callable

from rpatrig.engine.transaction import Engine
from rpatrig.model.events import Event
from rpatrig.store import events

_PAGE = 500


def report_alerts(engine: Engine, show: Callable[[list[Event]], object]) -> None:
    """Pass the alerts that nobody has seen to `show`, and mark them as reported.

    They are marked only once they are out, so a crash may repeat one but never loses it.
    """
    while alerts := events.unreported(engine.db, _PAGE):
        show(alerts)
        with engine.transaction("write") as tx:
            events.mark_reported(tx.db, [alert.id for alert in alerts])
