"""Adding and working items from Python."""

from collections.abc import Iterator
from pathlib import Path

from huey import SqliteHuey
from persistqueue import SQLiteAckQueue

import rpatrig as api
from benchmarks.measuring import Row, by_rate, case, fresh, medians, rpatrig, timed

WAITING = 200_000
ITEM = {"number": "A-17", "amount": "119.00"}


class EnoughError(BaseException):
    """Ends `work()` while the backlog is still large."""


def our_rate(queue: api.Queue, count: int, batch: int) -> float:
    left = count

    def handle(item: api.Item) -> None:
        nonlocal left
        if not (left := left - 1):
            raise EnoughError

    def work() -> None:
        try:
            queue.work(handle, batch=batch)
        except EnoughError:
            return

    return count / timed(work)


@case
def work(directory: Path) -> Iterator[Row]:
    rpatrig(database := fresh(directory), "queue", "create", "q")
    ours = api.connect(database).queue("q")
    ours.add_many(ITEM for _ in range(WAITING))

    # The peers are filled without syncing, and measured with it.
    huey = SqliteHuey(filename=str(fresh(directory)), fsync=False)
    task = huey.task(name="pay")(lambda item: None)
    for _ in range(WAITING):
        task(ITEM)
    huey.storage.conn.execute("PRAGMA synchronous = FULL")
    acked = SQLiteAckQueue(str(directory / "persist"))
    acked._putter.execute("PRAGMA synchronous = OFF")
    for _ in range(WAITING):
        acked.put(ITEM)
    acked._putter.execute("PRAGMA synchronous = FULL")

    one, ten, popped, with_acks = medians(
        5,
        lambda: our_rate(ours, 3000, 1),
        lambda: our_rate(ours, 15_000, 10),
        lambda: 3000 / timed(lambda: [huey.dequeue() for _ in range(3000)]),
        lambda: 500 / timed(lambda: [acked.ack(acked.get()) for _ in range(500)]),
    )
    yield by_rate("`work()`, 200,000 waiting", one, "persist-queue, with acks", with_acks)
    yield by_rate("`work()`, 200,000 waiting", one, "huey's pop, with no ack", popped)
    yield by_rate("`work(batch=10)`", ten, "huey's pop, with no ack", popped)


@case
def python_add(directory: Path) -> Iterator[Row]:
    rpatrig(database := fresh(directory), "trigger", "add", "pay", "--queue", "q", "--", "true")
    ours = api.connect(database).queue("q")
    task = SqliteHuey(filename=str(fresh(directory)), fsync=True).task(name="pay")(lambda item: None)
    rates = medians(
        7,
        lambda: 2000 / timed(lambda: [ours.add(ITEM) for _ in range(2000)]),
        lambda: 2000 / timed(lambda: [task(ITEM) for _ in range(2000)]),
    )
    yield by_rate("`add()`, with a trigger on the queue", rates[0], "huey", rates[1])
