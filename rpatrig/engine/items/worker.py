"""The claim loop, for `--each-item` and Python's `work()`. Finishing and claiming the next share a commit."""

from collections import Counter
from collections.abc import Callable, Sequence

from rpatrig.engine.items import claims
from rpatrig.engine.transaction import Engine, Txn
from rpatrig.model.errors import OutageError, RpatrigError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.items import Attempt, Item, Outcome
from rpatrig.model.states import Failure, Progress
from rpatrig.store import items, jobs

Done = Sequence[tuple[Item, Outcome]]


class NotAttemptedError(RpatrigError):
    """Raised by a handler that could not begin on its item, which then goes back untouched."""


class Worker:
    """`keep_trying` is asked, during an outage of the database, whether to try again. It does the waiting.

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
        keep_trying: Callable[[OutageError], bool] = lambda outage: False,
    ) -> None:
        self._engine, self._queue, self._job_id = engine, queue, job_id
        self._batch, self._failure_limit = batch, failure_limit
        self._should_stop, self._keep_trying = should_stop, keep_trying
        self._failures_in_a_row = self._failures_before = 0  # with the latest item, and without
        self._suspendable, self.resumed_with = suspendable, set[str]()
        self.handled = 0
        self._results = Counter[Failure | None]()
        self.unrecorded: Done = ()  # results that the database has not taken yet

    @property
    def hit_failure_limit(self) -> bool:
        """Whether so many items failed in a row that the cause is probably not in them."""
        return self._failure_limit is not None and self._failures_in_a_row >= self._failure_limit

    @property
    def done(self) -> int:
        return self._results[None]

    @property
    def failed(self) -> int:
        """How many attempts went wrong. A business failure is an answer, and does not count."""
        return self._results[Failure.APPLICATION] + self._results[Failure.INTERRUPTED]

    def run(self, handle: Callable[[Item], Outcome]) -> None:
        claimed = self.step([], first=self._suspendable)
        while claimed:
            done: list[tuple[Item, Outcome]] = []
            try:
                for item in claimed:
                    if item.claim not in self.resumed_with and self._should_stop():
                        break
                    done.append((item, outcome := handle(item)))
                    self._failures_before = self._failures_in_a_row
                    self._count(outcome.failure)
                    if self.hit_failure_limit:
                        break
            except BaseException as error:
                if len(done) < len(claimed) and not isinstance(error, NotAttemptedError):
                    interrupted = Outcome(Failure.INTERRUPTED, f"its worker was interrupted by {type(error).__name__}")
                    done.append((claimed[len(done)], interrupted))
                self.step(done, untouched=claimed[len(done) :], last=True)
                raise
            claimed = self.step(done, untouched=claimed[len(done) :])

    def step(
        self, done: Done, untouched: Sequence[Item] = (), *, first: bool = False, last: bool = False
    ) -> list[Item]:
        """Record these outcomes and claim the next items, in one transaction."""
        routine = not untouched and all(outcome.failure in (None, Failure.BUSINESS) for _, outcome in done)
        self.handled += len(done)
        self.unrecorded, unsure = done, False
        claimed: list[Item] = []
        results: list[Failure | None] = []
        while True:
            try:
                # After a commit with no answer, only a "write" waits until that commit has landed or failed.
                with self._engine.transaction("claim" if routine and not unsure else "write") as tx:
                    claimed = [item for item in claimed if items.find(tx.db, item.id) == item]
                    if first and not claimed:
                        claimed = self._kept_through_suspension(tx)
                    if not claimed:
                        results = self._record(tx, done, untouched, unsure=unsure)
                        if not (last or self.hit_failure_limit or self._should_stop()):
                            claimed = claims.claim(tx, self._queue, self._job_id, self._batch)
            except OutageError as outage:
                if not self._keep_trying(outage):
                    raise
                unsure = True
            else:
                self.unrecorded = ()
                self._results.update(results)
                return claimed

    def _kept_through_suspension(self, tx: Txn) -> list[Item]:
        kept = [item for item in items.held_by(tx.db, self._job_id or 0) if item.queue == self._queue]
        self.resumed_with = {item.claim for item in kept}
        return kept

    def _keeps(self, tx: Txn, outcome: Outcome) -> bool:
        """Return whether the command suspended its job, which takes asking and then exiting 0."""
        if not (job := jobs.find(tx.db, self._job_id or 0)) or not job.suspending:
            return False
        if outcome.failure:
            jobs.update(tx.db, job, suspending=False, resume_at=None)
            return False
        jobs.update(tx.db, job, output=outcome.output)
        return True

    def _settled_by_own_job(self, tx: Txn, item: Item) -> Attempt | None:
        """Return the attempt if the command has completed, failed or postponed its item itself."""
        job = jobs.find(tx.db, self._job_id or 0)
        attempt = claims.recorded_attempt(tx, item) if job and job.ended_at is None else None
        return attempt if attempt and attempt.job_id == self._job_id else None

    def _count(self, failure: Failure | None) -> None:
        went_wrong = failure in (Failure.APPLICATION, Failure.INTERRUPTED)
        self._failures_in_a_row = self._failures_before + 1 if went_wrong else 0

    def _record(self, tx: Txn, done: Done, untouched: Sequence[Item], *, unsure: bool) -> list[Failure | None]:
        """Record these outcomes, and return how each attempt has ended."""
        results = []
        for item, outcome in done:
            results.append(outcome.failure)
            if (self._suspendable and self._keeps(tx, outcome)) or (unsure and claims.has_outcome(tx, item, outcome)):
                continue
            if claims.finish(tx, item, outcome):
                continue
            if own := self._settled_by_own_job(tx, item):
                results[-1] = own.failure
                if item is done[-1][0]:
                    self._count(own.failure)  # What it said counts, and not how it exited.
            else:
                result = f"failure ({outcome.reason})" if outcome.failure else "success"
                message = f"{claims.label(item)}: claim {item.claim} no longer stood when it ended in {result}"
                # Done, and handed out again: perhaps done twice.
                level = Level.WARNING if outcome.failure else Level.ERROR
                claims.record(tx, level, EventKind.ITEM_SUPERSEDED, item, message)
        for item in untouched:
            if item.claim not in self.resumed_with:  # That one was begun before the suspension.
                claims.give_back(tx, item)
        if self.hit_failure_limit:
            claims.note_progress(tx, self._job_id, Progress.FAILURE_LIMIT)
        return results
