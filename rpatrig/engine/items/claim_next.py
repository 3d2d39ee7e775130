"""Claiming one item, for a worker that reports its result separately."""

from zoneinfo import ZoneInfo

from rpatrig.engine.items import claims
from rpatrig.engine.transaction import Engine
from rpatrig.model.errors import FailureLimitError
from rpatrig.model.items import Item


def claim_next(engine: Engine, queue: str, failure_limit: int) -> tuple[Item, ZoneInfo] | None:
    """Claim a queue's next item, and return it with the installation's zone, or None if there is none.

    In a job that has reached its failure limit, this raises, after that has been put on record.
    """
    with engine.transaction("claim") as tx:
        job_id = tx.enclosing_job
        at_limit = claims.trip_if_failing(tx, job_id, failure_limit)
        claimed, zone = [] if at_limit else claims.claim(tx, queue, job_id), tx.zone
    if at_limit:
        cause = f"{failure_limit} attempts failed in a row, so the rest are left as they are."
        raise FailureLimitError(cause, "To go on regardless, use --failure-limit 0.")
    return (claimed[0], zone) if claimed else None
