"""Whole commands, start-up included."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import apscheduler_peer
from benchmarks.measuring import (
    SCRIPTS,
    Row,
    alone,
    by_time,
    case,
    duration,
    fresh,
    medians,
    peak_megabytes,
    rpatrig,
    run,
    timed,
)

SQLITE_UTILS = SCRIPTS / "sqlite-utils"


def set_up_file(directory: Path, count: int, cron: str) -> Path:
    """`count` triggers, each with a process of its own."""
    path = directory / "setup.toml"
    table = '[triggers.t{n}]\ncron = "{cron}"\ntimezone = "UTC"\ncommand = ["true"]\n'
    path.write_text("".join(table.format(n=n, cron=cron.format(minute=n % 60, hour=n % 24)) for n in range(count)))
    return path


@case
def cold_tick(directory: Path) -> Iterator[Row]:
    ours, theirs = fresh(directory), fresh(directory)
    rpatrig(ours, "trigger", "add", "yearly", "--cron", "0 9 1 1 *", "--", "true")
    times = medians(
        21,
        lambda: timed(lambda: rpatrig(ours, "tick")),
        lambda: timed(lambda: run(sys.executable, "-m", "benchmarks.apscheduler_peer", theirs)),
    )
    yield by_time("Cold `tick`, nothing due", times[0], "APScheduler opening its store", times[1])


@case
def many_due(directory: Path) -> Iterator[Row]:
    setup = set_up_file(directory, 2000, "0 9 * * *")

    def ours() -> float:
        database = fresh(directory)
        rpatrig(database, "apply", setup, RPATRIG_NOW="2030-01-01T08:00Z")
        seconds = timed(lambda: rpatrig(database, "tick", "--no-start", RPATRIG_NOW="2030-01-01T09:00Z"))
        assert len(rpatrig(database, "job", "list", "--csv").splitlines()) == 2001
        return seconds

    times = medians(5, ours, lambda: apscheduler_peer.seconds_to_fire(fresh(directory), 2000))
    yield by_time("2,000 triggers due at once", times[0], "APScheduler, already started, running no-ops", times[1])


@case
def apply(directory: Path) -> Iterator[Row]:
    setup = set_up_file(directory, 10_000, "{minute} {hour} * * *")
    times = medians(
        3,
        lambda: timed(lambda: rpatrig(fresh(directory), "apply", setup)),
        lambda: apscheduler_peer.seconds_to_add(fresh(directory), 10_000),
    )
    yield by_time(
        "`apply`, 10,000 triggers, each with its own process",
        times[0],
        "APScheduler, already started, adding them",
        times[1],
    )


@case
def queue_add(directory: Path) -> Iterator[Row]:
    ours, theirs, item = fresh(directory), fresh(directory), '{"number": "A-17"}'
    rpatrig(ours, "trigger", "add", "pay", "--queue", "q", "--", "true")
    run(SQLITE_UTILS, "create-database", theirs, "--enable-wal")
    times = medians(
        21,
        lambda: timed(lambda: rpatrig(ours, "queue", "add", "q", item)),
        lambda: timed(lambda: run(SQLITE_UTILS, "insert", theirs, "q", "-", stdin=item)),
    )
    yield by_time("`queue add`", times[0], "`sqlite-utils insert`", times[1])


@case
def bulk_add(directory: Path) -> Iterator[Row]:
    rows = directory / "rows.csv"
    with rows.open("w") as file:
        file.write("number,supplier,amount,currency,due\n")
        file.writelines(f"A-{n},Supplier {n % 997},{n % 5000}.{n % 100:02},EUR,2030-01-15\n" for n in range(10**6))

    def only_file() -> Path:
        for earlier in directory.glob("*.db"):
            earlier.unlink()
        return fresh(directory)

    def with_queue() -> Path:
        rpatrig(database := only_file(), "queue", "create", "q")
        return database

    def ours() -> float:
        database = with_queue()
        return timed(lambda: rpatrig(database, "queue", "bulk-add", "q", rows))

    def theirs() -> float:
        run(SQLITE_UTILS, "create-database", database := only_file(), "--enable-wal")
        tuned = ("--csv", "--no-detect-types", "--batch-size", 10_000)
        return timed(lambda: run(SQLITE_UTILS, "insert", database, "q", rows, *tuned))

    times = medians(5, ours, theirs)
    yield by_time("`queue bulk-add`, 1,000,000 CSV rows", times[0], "`sqlite-utils insert`, tuned", times[1])
    yield alone("Its peak memory", f"{peak_megabytes(with_queue(), 'queue', 'bulk-add', 'q', rows):.0f} MB")


@case
def simulated_day(directory: Path) -> Iterator[Row]:
    day = ("--items", 100_000, "--rate", 2, "--item-time", "8s", "--max-jobs", 10, "--items-per-job", 20)
    [seconds] = medians(3, lambda: timed(lambda: rpatrig(fresh(directory), "simulate", "queue", *day, "--json")))
    yield alone("`simulate queue`, a day with 100,000 items", duration(seconds))
