"""Adding items to queues, one or millions at a time."""

import marshal
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, NamedTuple

from rpatrig.engine import audit, isolation
from rpatrig.engine.transaction import Engine, Txn
from rpatrig.engine.triggers import auto_disable, backlog
from rpatrig.model import json_text
from rpatrig.model.caller import Caller, Interface
from rpatrig.model.definitions import Queue
from rpatrig.model.errors import ConflictError, DuplicateError, InvalidError, RpatrigError, StorageError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.items import NewItem
from rpatrig.model.wording import counted, quoted
from rpatrig.store import catalog, items, triggers
from rpatrig.store.backends.database import Database
from rpatrig.store.items import Batch

_DIFFERING_NAMED = 100
_CHUNK_ITEMS = 500
_CHUNK_CHARACTERS = 1 << 19


class Added(NamedTuple):
    added: int
    skipped: int
    jobs: list[int]
    differing: list[str]  # the first skipped rows whose data is not that of the item with their reference


def announce_arrival(tx: Txn, queue: str, count: int, cause: str, *, postponed: bool) -> None:
    """Evaluate the queue's trigger, in the transaction that brought the items."""
    if not count or not (trigger := triggers.of_queue(tx.db, queue)):
        return
    try:
        trigger = backlog.evaluate(tx, trigger, cause, count)
    except Exception as error:
        if isinstance(error, StorageError) or not isolation.concerns_one(error):
            raise
        auto_disable.disable(tx, trigger, isolation.in_words(error))  # The items are sound, so they are kept.
        return
    if postponed and trigger.reassess and (release := items.next_release(tx.db, queue, tx.now)):
        backlog.look_again_by(tx, trigger, release)


def _needs_reference(queue: Queue, where: str, option: str) -> RpatrigError:
    cause = f"queue {quoted(queue.name)} is unique, so each item needs a reference, and {where} has none."
    return InvalidError(cause, f"Give it with {option}.")


def _open_queue(db: Database, name: str) -> Queue:
    if destination := catalog.successor(db):
        cause = f"this installation has moved to {destination}, so an item added here would never run."
        raise ConflictError(cause, "Point --db or RPATRIG_DB there. To go on here, run `rpatrig unpause --yes`.")
    return catalog.get(db, Queue, name)


def add(tx: Txn, queue_name: str, item: NewItem) -> int:
    queue = _open_queue(tx.db, queue_name)
    _, _, reference, _, _, postpone = item
    if queue.unique and reference is None:
        raise _needs_reference(queue, "this one", tx.caller.spell("reference"))
    if (item_id := items.insert(tx.db, queue, item, tx.now)) is None:
        first = items.holder_of(tx.db, queue.name, reference)
        cause = f"queue {quoted(queue.name)} already has the reference {quoted(reference)}, on item {first}."
        raise DuplicateError(cause, "Nothing was added. To run a failed item again, use `rpatrig item retry`.")
    announce_arrival(tx, queue.name, 1, "an item was added", postponed=postpone is not None)
    return item_id


class _Spool:
    """Items parked on disk, so that no lock is held while they are read, however slowly they come."""

    def __init__(self, file: IO[bytes], source: Iterable[NewItem], most: int) -> None:
        self._file, self._sizes = file, []
        self.total = 0
        self.first_without_reference: int | None = None
        for chunk in _chunked(source, most):
            lines, *columns = zip(*chunk, strict=True)
            batch = Batch.of(columns)
            if self.first_without_reference is None and None in batch.references:
                self.first_without_reference = lines[batch.references.index(None)]
            self._sizes.append(file.write(marshal.dumps((lines, *batch), 2)))
            self.total += len(chunk)
        file.flush()

    def __iter__(self) -> Iterator[tuple[tuple[int, ...], Batch]]:
        self._file.seek(0)
        for size in self._sizes:
            lines, *batch = marshal.loads(self._file.read(size))
            yield lines, Batch(*batch)


def _chunked(source: Iterable[NewItem], most: int) -> Iterator[list[NewItem]]:
    chunk: list[NewItem] = []
    size = 0
    for item in source:
        chunk.append(item)
        size += len(item[1])
        if len(chunk) == most or size > _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


@contextmanager
def _spooled(db: Database, source: Iterable[NewItem]) -> Iterator[_Spool]:
    import errno
    import tempfile

    # Beside the database, because the usual temporary directory is often held in memory.
    directory = db.workdir if os.path.isdir(db.workdir) else None
    try:
        with tempfile.SpooledTemporaryFile(1 << 22, dir=directory) as file:
            yield _Spool(file, source, min(_CHUNK_ITEMS, items.largest_batch(db)))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise StorageError("the disk is full. Nothing was added.", "Free some space and try again.") from None


def _duplicate(tx: Txn, queue: Queue, spool: _Spool, batch: Batch, before: int) -> DuplicateError:
    """Name the first item of `batch` that was refused. `before` is the highest id from before the bulk add."""
    references = set(batch.references)
    first_lines: dict[str | None, int] = {}
    placed = (pair for lines, part in spool for pair in zip(lines, part.references, strict=True))
    for line, reference in (pair for pair in placed if pair[1] in references):
        holder = items.holder_of(tx.db, queue.name, reference) or 0
        if holder <= before or reference in first_lines:
            first = (
                f"item {holder} of queue {quoted(queue.name)}" if holder <= before else f"line {first_lines[reference]}"
            )
            cause = f"line {line}: the reference {quoted(reference)} is already on {first}. Nothing was added."
            return DuplicateError(cause, f"Use {tx.caller.spell('skip-duplicates')} to pass over such items.")
        first_lines[reference] = line
    raise AssertionError("an item was refused, but none is a duplicate")


def _differing(tx: Txn, queue: Queue, lines: tuple[int, ...], batch: Batch) -> Iterator[str]:
    """Name the skipped rows whose data differs from the stored item's. One may be a corrected invoice."""
    holders = items.holders_of(tx.db, queue.name, batch.references)
    for line, reference, data in zip(lines, batch.references, batch.columns[0], strict=True):
        item_id, kept = holders.get(reference, (0, data))
        if kept != data and json_text.DECODER.decode(kept) != json_text.DECODER.decode(data):
            yield f"line {line}: {quoted(reference)} has other data than item {item_id}"


def _ways_to_give_references(caller: Caller) -> str:
    column = "" if caller.interface == Interface.PYTHON else "a Reference column or "
    return column + caller.spell("reference-field")


def _check_bulk(caller: Caller, queue: Queue, *, skip_duplicates: bool) -> None:
    if skip_duplicates and not queue.unique:
        cause = f"{caller.spell('skip-duplicates')} needs a unique queue, and {quoted(queue.name)} is not one."
        raise InvalidError(cause, "Make it so with `rpatrig queue edit NAME --unique`.")


def add_many(
    engine: Engine,
    queue_name: str,
    source: Iterable[NewItem],
    *,
    skip_duplicates: bool = False,
    dry_run: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Added:
    """Add all or nothing, in bounded memory, with one evaluation."""
    with engine.transaction("read") as tx:
        _check_bulk(tx.caller, _open_queue(tx.db, queue_name), skip_duplicates=skip_duplicates)
    with _spooled(engine.db, source) as spool, engine.transaction("write", dry_run=dry_run) as tx:
        queue = _open_queue(tx.db, queue_name)
        _check_bulk(tx.caller, queue, skip_duplicates=skip_duplicates)
        if queue.unique and (line := spool.first_without_reference) is not None:
            raise _needs_reference(queue, f"line {line}", _ways_to_give_references(tx.caller))
        before, added, seen = items.highest_id(tx.db), 0, 0
        differing: list[str] = []
        for lines, batch in spool:
            taken = items.insert_many(tx.db, queue, batch, tx.now)
            added, seen = added + taken, seen + batch.size
            if taken < batch.size and not skip_duplicates:
                raise _duplicate(tx, queue, spool, batch, before)
            if taken < batch.size:
                differing += islice(_differing(tx, queue, lines, batch), _DIFFERING_NAMED - len(differing))
            on_progress(seen, spool.total)
        if seen > added:
            message = f"Passed over {counted(seen - added, 'duplicate')} for queue {quoted(queue.name)}"
            level, note = (Level.WARNING, ", some with other data") if differing else (Level.INFO, "")
            tx.record(
                level, EventKind.DUPLICATES, message + note, detail="\n".join(differing) or None, repeats=not differing
            )
        if added and tx.caller.interface == Interface.COMMAND_LINE and tx.enclosing_job is None:
            audit.record(tx, f"{counted(added, 'item')} added in bulk to queue {quoted(queue.name)}", about=queue)
        announce_arrival(tx, queue.name, added, f"{counted(added, 'item')} came in bulk", postponed=True)
    return Added(added, seen - added, tx.jobs_created, differing)
