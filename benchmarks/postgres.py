"""Items a second from one PostgreSQL server, with every commit synced. Each worker is a process."""

import logging
import multiprocessing
import time
from collections.abc import Callable, Iterator
from multiprocessing.synchronize import Barrier
from pathlib import Path

import procrastinate

import rpatrig as api
from benchmarks.measuring import Row, alone, by_rate, case, medians, rpatrig
from tests.support import postgres

ITEMS = 8000


def peer(url: str) -> procrastinate.App:
    app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=url, min_size=1, max_size=2))

    @app.task(name="pay")
    async def pay(number: int) -> None: ...

    return app


def our_worker(url: str, ready: Barrier) -> None:
    queue = api.connect(url).queue("q")
    ready.wait()
    queue.work(lambda item: None)


def their_worker(url: str, ready: Barrier) -> None:
    logging.disable()
    app = peer(url)
    ready.wait()
    app.run_worker(wait=False, install_signal_handlers=False)


def rate(worker: Callable[[str, Barrier], None], url: str, count: int) -> float:
    context = multiprocessing.get_context("fork")
    ready = context.Barrier(count + 1)
    workers = [context.Process(target=worker, args=(url, ready)) for _ in range(count)]
    for process in workers:
        process.start()
    ready.wait()
    start = time.perf_counter()
    for process in workers:
        process.join()
        assert process.exitcode == 0
    return ITEMS / (time.perf_counter() - start)


@case
def many_workers(directory: Path) -> Iterator[Row]:
    if not postgres.programs():
        yield alone("PostgreSQL's server is not installed", "")
        return
    server = postgres.Server(durable=True)

    def ours(count: int) -> float:
        rpatrig(url := server.new_database(), "queue", "create", "q")
        with api.connect(url) as db:
            db.queue("q").add_many({"number": number} for number in range(ITEMS))
        return rate(our_worker, url, count)

    def theirs(count: int) -> float:
        with peer(url := server.new_database()).open() as app:
            app.schema_manager.apply_schema()
            app.tasks["pay"].batch_defer(*({"number": number} for number in range(ITEMS)))
        return rate(their_worker, url, count)

    try:
        for count in (1, 4, 16):
            rates = medians(3, lambda count=count: ours(count), lambda count=count: theirs(count))
            yield by_rate(f"`work()`, {count} worker{'s' * (count > 1)}", rates[0], "procrastinate", rates[1])
    finally:
        server.remove()
