"""APScheduler on its SQLite store, in WAL mode with every commit synced, as rpatrig's is."""

import sys
import threading
import time
from datetime import UTC, datetime

from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from sqlalchemy import create_engine, event

ran = threading.Semaphore(0)


def nothing() -> None:
    ran.release()


def opened(path: object, *, paused: bool = True) -> BackgroundScheduler:
    engine = create_engine(f"sqlite:///{path}")
    pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"
    event.listen(engine, "connect", lambda connection, _: connection.executescript(pragmas))
    scheduler = BackgroundScheduler(jobstores={"default": SQLAlchemyJobStore(engine=engine)}, timezone=UTC)
    scheduler.start(paused=paused)
    return scheduler


def add(scheduler: BackgroundScheduler, count: int, **options: object) -> None:
    for number in range(count):
        scheduler.add_job(nothing, "cron", minute=number % 60, hour=number % 24, id=f"t{number}", **options)


def seconds_to_add(path: object, count: int) -> float:
    scheduler = opened(path)
    start = time.perf_counter()
    add(scheduler, count)
    seconds = time.perf_counter() - start
    scheduler.shutdown()
    return seconds


def seconds_to_fire(path: object, count: int) -> float:
    scheduler = opened(path)
    add(scheduler, count, next_run_time=datetime.now(UTC), misfire_grace_time=900, coalesce=True)
    start = time.perf_counter()
    scheduler.resume()
    for _ in range(count):
        ran.acquire()
    seconds = time.perf_counter() - start
    scheduler.shutdown()
    return seconds


if __name__ == "__main__":
    opened(sys.argv[1], paused=False).shutdown()
