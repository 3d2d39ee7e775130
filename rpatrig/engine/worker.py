"""The claim loop, for `--each-item` and Python's `work()`. Finishing and claiming the next share a commit."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from rpatrig.engine import claims
from rpatrig.engine.session import Engine, Txn
from rpatrig.model.activity import Item, Outcome
from rpatrig.model.errors import NotFoundError, RpatrigError, StorageError
from rpatrig.store import items, jobs

Done = Sequence[tuple[Item, Outcome]]


class NotAttemptedError(RpatrigError):
    """Raised by a handler that could not begin on its item, which then goes back untouched."""


class Worker:
    """`keep_trying` is asked, when the database fails, whether to try again. It needs a `job_id`.

    With `suspendable`, a job that suspends itself keeps the item at hand, and begins with it when it is resumed.
    """

    def __init__(
        self,
        engine: Engine,
        queue: str,
        job_id: int | None,
        *,
        batch: int = 1,
        failure_limit: int | None = None,
        suspendable: bool = False,
        should_stop: Callable[[], bool] = lambda: False,
        keep_trying: Callable[[], bool] = lambda: False,
    ) -> None:
        self._engine, self._queue, self._job_id = engine, queue, job_id
        self._batch, self._failure_limit = batch, failure_limit
        self._should_stop, self._keep_trying = should_stop, keep_trying
        self._failures_in_a_row = 0
        self._suspendable, self.resumed_with = suspendable, set[str]()
        self.handled = 0

    @property
    def tripped(self) -> bool:
        """Whether so many items failed in a row that the cause is probably not in them."""
        return self._failure_limit is not None and self._failures_in_a_row >= self._failure_limit

    def run(self, handle: Callable[[Item], Outcome]) -> None:
        claimed = self.step([], first=self._suspendable)
        while claimed:
            done: list[tuple[Item, Outcome]] = []
            try:
                for item in claimed:
                    done.append((item, outcome := handle(item)))
                    self._failures_in_a_row = self._failures_in_a_row + 1 if outcome.failure == "application" else 0
                    if self._failures_in_a_row and self.tripped:
                        break
            except BaseException as error:
                if len(done) < len(claimed) and not isinstance(error, NotAttemptedError):
                    interrupted = Outcome("interrupted", f"its worker was interrupted by {type(error).__name__}")
                    done.append((claimed[len(done)], interrupted))
                self.step(done, untouched=claimed[len(done) :], last=True)
                raise
            claimed = self.step(done, untouched=claimed[len(done) :])

    def step(
        self, done: Done, untouched: Sequence[Item] = (), *, first: bool = False, last: bool = False
    ) -> list[Item]:
        """Record these outcomes and claim the next items, in one transaction."""
        routine = not untouched and all(outcome.failure in (None, "business") for _, outcome in done)
        self.handled += len(done)
        unsure = False
        while True:
            try:
                with self._engine.transaction("claim" if routine else "write") as tx:
                    if (first or unsure) and (claimed := self._claimed_after(tx, done, untouched)):
                        if not unsure:
                            self.resumed_with = {item.claim for item in claimed}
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
        """Items that the job holds and we have not seen: from before a suspension, or a commit whose reply was lost."""
        seen = {item.claim for item, _ in done} | {item.claim for item in untouched}
        held = items.held_by(tx.db, self._job_id or 0)
        return [item for item in held if item.queue == self._queue and item.claim not in seen]

    def _keeps(self, tx: Txn, outcome: Outcome) -> bool:
        """Whether the command suspended its job, which takes asking and then exiting 0."""
        if not (job := jobs.get(tx.db, self._job_id or 0)).suspending:
            return False
        if outcome.failure:
            jobs.update(tx.db, job, suspending=False, resume_at=None)
            return False
        jobs.update(tx.db, job, output=outcome.output)
        return True

    def _settled_by_own_job(self, tx: Txn, item: Item) -> bool:
        """A command may complete, fail or postpone its item itself."""
        if self._job_id is None or jobs.get(tx.db, self._job_id).ended_at is not None:
            return False
        with suppress(NotFoundError):
            attempts = claims.history(tx, items.get(tx.db, item.id))
            return any((each.number, each.job_id) == (item.attempts, self._job_id) for each in attempts)
        return False

    def _record(self, tx: Txn, done: Done, untouched: Sequence[Item], *, quietly: bool) -> None:
        for item, outcome in done:
            if self._suspendable and self._keeps(tx, outcome):
                continue
            if not claims.finish(tx, item, outcome) and not quietly and not self._settled_by_own_job(tx, item):
                result = f"failure ({outcome.reason})" if outcome.failure else "success"
                message = f"{claims.label(item)}: claim {item.claim} no longer stood when it ended in {result}"
                level = "warning" if outcome.failure else "error"  # Done, and handed out again: perhaps done twice.
                tx.record(level, "item-superseded", message, job_id=self._job_id)
        for item in untouched:
            if item.claim not in self.resumed_with:  # That one was begun before the suspension.
                claims.give_back(tx, item)
