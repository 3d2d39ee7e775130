"""The claim loop, for `--each-item` and Python's `work()`. Finishing and claiming the next share a commit."""

from collections.abc import Callable, Sequence

from rpatrig.engine import claims
from rpatrig.engine.session import Engine, Txn
from rpatrig.model.activity import Item, Outcome
from rpatrig.model.errors import StorageError
from rpatrig.store import items

Done = Sequence[tuple[Item, Outcome]]


class NotAttemptedError(Exception):
    """Raised by a handler that could not begin on its item, which then goes back untouched."""


class Worker:
    """`keep_trying` is asked, when the database fails, whether to try again. It needs a `job_id`."""

    def __init__(
        self,
        engine: Engine,
        queue: str,
        job_id: int | None,
        *,
        batch: int = 1,
        failure_limit: int | None = None,
        should_stop: Callable[[], bool] = lambda: False,
        keep_trying: Callable[[], bool] = lambda: False,
    ) -> None:
        self._engine, self._queue, self._job_id = engine, queue, job_id
        self._batch, self._failure_limit = batch, failure_limit
        self._should_stop, self._keep_trying = should_stop, keep_trying
        self._failures_in_a_row = 0
        self.handled = 0

    @property
    def tripped(self) -> bool:
        """Whether so many items failed in a row that the cause is probably not in them."""
        return self._failure_limit is not None and self._failures_in_a_row >= self._failure_limit

    def run(self, handle: Callable[[Item], Outcome]) -> None:
        claimed = self.step([])
        while claimed:
            done: list[tuple[Item, Outcome]] = []
            try:
                for item in claimed:
                    done.append((item, handle(item)))
            except BaseException as error:
                if len(done) < len(claimed) and not isinstance(error, NotAttemptedError):
                    interrupted = Outcome("interrupted", f"its worker was interrupted by {type(error).__name__}")
                    done.append((claimed[len(done)], interrupted))
                self.step(done, untouched=claimed[len(done) :], last=True)
                raise
            claimed = self.step(done)

    def step(self, done: Done, untouched: Sequence[Item] = (), *, last: bool = False) -> list[Item]:
        """Record these outcomes and claim the next items, in one transaction."""
        routine = not untouched
        for _, outcome in done:
            self._failures_in_a_row = self._failures_in_a_row + 1 if outcome.failure == "application" else 0
            routine = routine and outcome.failure in (None, "business")
        self.handled += len(done)
        unsure = False
        while True:
            try:
                with self._engine.transaction("claim" if routine else "write") as tx:
                    if unsure and (claimed := self._claimed_after(tx, done, untouched)):
                        return claimed
                    self._record(tx, done, untouched, quietly=unsure)
                    if last or self.tripped or self._should_stop():
                        return []
                    return claims.claim(tx, self._queue, self._job_id, self._batch)
            except StorageError:
                if not self._keep_trying():
                    raise
                unsure = True

    def _claimed_after(self, tx: Txn, done: Done, untouched: Sequence[Item]) -> list[Item]:
        """A commit can land and its reply be lost. The job then holds items that we have not seen."""
        seen = {item.claim for item, _ in done} | {item.claim for item in untouched}
        held = items.held_by(tx.db, self._job_id or 0)
        return [item for item in held if item.queue == self._queue and item.claim not in seen]

    def _record(self, tx: Txn, done: Done, untouched: Sequence[Item], *, quietly: bool) -> None:
        for item, outcome in done:
            if not claims.finish(tx, item, outcome) and not quietly:
                result = f"failure ({outcome.reason})" if outcome.failure else "success"
                message = f"{claims.label(item)}: claim {item.claim} no longer stood when it ended in {result}"
                tx.record("warning", "item-superseded", message, job_id=self._job_id)
        for item in untouched:
            claims.give_back(tx, item)
