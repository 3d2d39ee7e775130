"""Completing, failing or postponing a claimed item, by its worker or by an operator who takes it over."""

from collections.abc import Callable

from rpatrig.engine.items import claims, item_control
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.items import Item, Outcome
from rpatrig.model.states import Failure, ItemState
from rpatrig.store import items, jobs

# Its last argument says that a person has looked at an abandoned item, and is saying how it went.
Action = Callable[[Txn, Item, bool], object]


class Request:
    """A request to end one claim. It may be applied again after an outage, and takes effect only once."""

    def __init__(self, claim_or_id: str, verb: item_control.Verb, action: Action, note: str | None = None) -> None:
        self._claim_or_id, self._verb, self._action, self._note = claim_or_id, verb, action, note
        self._tried: Item | None = None  # by a transaction that may have committed without our hearing of it

    def apply(self, tx: Txn, *, confirmed: bool) -> Item:
        """End the claim, and return the item as it then is. A bare id takes over a claim that is someone else's."""
        if not (self._tried and claims.ended_as(tx, self._tried, item_control.STATE_AFTER[self._verb])):
            own_job = tx.enclosing_job
            item = claims.resolve(tx, self._claim_or_id, own_job)
            if by_hand := "." not in self._claim_or_id and (own_job is None or own_job != item.job_id):
                item = item_control.take_over(tx, item, self._verb, self._note, confirmed=confirmed)
            self._action(tx, item, by_hand and item.state == ItemState.ABANDONED)
            if own_job is not None and self._verb != "postponed":
                jobs.count_failure(tx.db, own_job, failed=self._verb == "failed")
            self._tried = item
        return items.get(tx.db, self._tried.id)


def to_complete(claim_or_id: str, output: str | None) -> Request:
    return Request(claim_or_id, "completed", lambda tx, item, _: claims.finish(tx, item, Outcome(output=output)))


def to_fail(claim_or_id: str, reason: str | None, *, business: bool) -> Request:
    outcome = Outcome(Failure.BUSINESS if business else Failure.APPLICATION, reason)
    verb: item_control.Verb = "failed for good" if business else "failed"
    return Request(claim_or_id, verb, lambda tx, item, seen: claims.finish(tx, item, outcome, reviewed=seen), reason)


def to_postpone(claim_or_id: str, until: str) -> Request:
    def put_back(tx: Txn, item: Item, _: bool) -> None:
        claims.postpone(tx, item, times.parse_time(until, tx.zone, tx.now))

    return Request(claim_or_id, "postponed", put_back)
