"""Connections, queues and items, as Python programs get them."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime
from types import AsyncGeneratorType, CoroutineType, GeneratorType, TracebackType
from typing import Any, Literal, NamedTuple, Self

from rpatrig.api.signals import Shield, call_handler, watch_for_sigterm
from rpatrig.engine import installation, transaction
from rpatrig.engine.items import add_items
from rpatrig.engine.items.worker import NotAttemptedError, Worker
from rpatrig.engine.reports import queries
from rpatrig.model import definitions, json_text, limits, times
from rpatrig.model.caller import Interface
from rpatrig.model.errors import BusinessError, FailureLimitError, InvalidError, OutageError, RpatrigError
from rpatrig.model.items import NORMAL, NewItem, Outcome, checked_reference, parse_priority
from rpatrig.model.items import Item as StoredItem
from rpatrig.model.states import Failure
from rpatrig.system import surroundings
from rpatrig.system.secrets import Secrets

Priority = Literal["high", "normal", "low"]
_LONGEST_BATCH = 1000
_RETRY_EVERY = 0.5


class Item(NamedTuple):
    """An item, as a worker gets it."""

    id: int
    data: dict[str, Any]
    reference: str | None
    attempts: int  # 1 on the first attempt


def _data(data: Mapping[str, Any], what: str) -> str:
    if not isinstance(data, Mapping):
        raise InvalidError(f"{what} must be a mapping, not {type(data).__name__}.")
    text = json_text.dump(data if isinstance(data, dict) else dict(data), what)
    if not all(isinstance(key, str) for key in data):
        json_text.parse(text, what)  # Keys such as 1 and "1" have just become the same key.
    return text


def _reference(value: object) -> str | None:
    if isinstance(value, bool | dict | list | tuple):
        raise InvalidError(f"a reference must be text or a number, not {type(value).__name__}.")
    return None if value is None else checked_reference(str(value))


def _reason(error: Exception, secrets: Secrets) -> str:
    text = str(error) if isinstance(error, BusinessError) else f"{type(error).__name__}: {error}"
    return secrets.mask(text).removesuffix(": ")[:2000].replace("\0", "").encode(errors="replace").decode()


def _attempt(handler: Callable[[Item], object], item: StoredItem, shield: Shield, secrets: Secrets) -> Outcome:
    shield.was_signalled = False
    try:
        result = call_handler(handler, Item(item.id, json.loads(item.data), item.reference, item.attempts))
    except BusinessError as error:
        return Outcome(Failure.BUSINESS, _reason(error, secrets))
    except Exception as error:
        # The signal has probably ended a program that the handler ran, at some point of its work.
        return Outcome(Failure.INTERRUPTED if shield.was_signalled else Failure.APPLICATION, _reason(error, secrets))
    if isinstance(result, CoroutineType | GeneratorType | AsyncGeneratorType):
        if isinstance(result, CoroutineType):
            result.close()
        raise NotAttemptedError(
            "the handler returned a coroutine or a generator, which has done no work yet.",
            "Give a plain function, such as lambda item: asyncio.run(pay(item)).",
        )
    try:
        return Outcome(output=None if result is None else secrets.mask_json(json_text.dump(result, "its output")))
    except RpatrigError as error:
        # The work is done. Calling it a failure could have it done again.
        return Outcome(reason=f"{secrets.mask(error.message)} It was not kept")


class Queue:
    def __init__(self, engine: transaction.Engine, name: str) -> None:
        self._engine = engine
        self.name = name

    def add(
        self,
        data: Mapping[str, Any],
        *,
        reference: str | None = None,
        priority: Priority = "normal",
        deadline: date | None = None,
        postpone: datetime | None = None,
    ) -> int:
        """Add an item durably, and return its id. A time without a zone is in the `timezone` setting.

        A `date` as the deadline means the end of that day.
        Raises `DuplicateError` if the queue is unique and has this reference already.
        """
        text, rank = _data(data, "the item's data"), parse_priority(priority)
        with self._engine.transaction("write") as tx:
            due = times.as_deadline(deadline, tx.zone) if deadline else None
            held = times.instant(postpone, tx.zone) if postpone else None
            return add_items.add(tx, self.name, (1, text, _reference(reference), rank, due, held))

    def add_many(
        self,
        rows: Iterable[Mapping[str, Any]],
        *,
        reference_field: str | None = None,
        skip_duplicates: bool = False,
    ) -> int:
        """Add an item for each data object, all or none, and return how many were added."""

        def new_items() -> Iterator[NewItem]:
            for line, data in enumerate(rows, 1):
                text = _data(data, f"row {line}")
                if reference_field and reference_field not in data:
                    raise InvalidError(f"row {line} has no field {reference_field!r}. Nothing was added.")
                yield (
                    line,
                    text,
                    _reference(data[reference_field]) if reference_field else None,
                    NORMAL,
                    None,
                    None,
                )

        return add_items.add_many(self._engine, self.name, new_items(), skip_duplicates=skip_duplicates).added

    def work(
        self, handler: Callable[[Item], object], *, batch: int = 1, failure_limit: int | None = limits.FAILURES_IN_A_ROW
    ) -> int:
        """Call `handler` for each item until none is left, and return how many it was called for.

        What it returns is the item's output. Raising `BusinessError` fails the item for good; any other
        exception is an application failure, which is retried if the queue has retries.

        `batch` claims and records that many at a time; a crash then leaves up to that many abandoned.
        `failure_limit` application failures in a row end the work with an error; None lifts the limit.
        A result waits for a database that is away, and SIGTERM ends the work after the item in hand.
        """
        if not 1 <= batch <= _LONGEST_BATCH:
            raise InvalidError(f"batch must be from 1 to {_LONGEST_BATCH}.")
        if failure_limit is not None and failure_limit < 1:
            raise InvalidError("failure_limit must be at least 1, or None for no limit.")
        with self._engine.transaction("read") as tx:
            job_id = tx.enclosing_job
        shield, secrets = Shield(Queue.work.__code__), Secrets.from_variables()
        last_reported = None

        def keep_trying(outage: OutageError) -> bool:
            nonlocal last_reported
            if shield.should_stop and not worker.unrecorded:
                return False
            if outage.message != last_reported:
                import logging

                logging.getLogger("rpatrig").warning("rpatrig keeps trying: %s", last_reported := outage.message)
            self._engine.close()
            time.sleep(_RETRY_EVERY)
            return True

        worker = Worker(
            self._engine,
            self.name,
            job_id,
            batch=batch,
            failure_limit=failure_limit,
            should_stop=lambda: shield.should_stop,
            keep_trying=keep_trying,
        )
        with shield:
            worker.run(lambda item: _attempt(handler, item, shield, secrets))
        if worker.hit_failure_limit:
            raise FailureLimitError(f"{failure_limit} attempts failed in a row, so the rest were left as they are.")
        return worker.handled

    def counts(self) -> dict[str, int]:
        """Return how many items are in each state."""
        with self._engine.transaction("read") as tx:
            return {str(state): count for state, count in queries.count_items(tx, self.name).items()}


class Connection:
    """An open installation. Threads may share it, and it goes on working in a forked child."""

    def __init__(self, engine: transaction.Engine) -> None:
        self._engine = engine

    def queue(self, name: str | None = None) -> Queue:
        """Return a queue that exists. Inside a job, the default is its trigger's."""
        name = name or self._engine.caller.default_queue()
        with self._engine.transaction("read") as tx:
            return Queue(self._engine, queries.definition(tx, definitions.Queue, name).name)

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()


def connect(database: str | os.PathLike[str] | None = None) -> Connection:
    """Open a state file or a PostgreSQL URL. The default is the command line's."""
    watch_for_sigterm()
    caller = surroundings.caller(Interface.PYTHON)
    location = installation.locate(None if database is None else os.fspath(database), caller)
    return Connection(installation.connect(location, caller))
