"""Rounds are interleaved, so that a change in the machine's load falls on both sides, and medians are reported."""

import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

Row = tuple[str, str, str, str, str]
Case = Callable[[Path], Iterator[Row]]

CASES: dict[str, Case] = {}
SCRIPTS = Path(sysconfig.get_path("scripts"))
RPATRIG = SCRIPTS / "rpatrig"
ROOT = Path(__file__).parents[1]
_numbers = count()


def case(function: Case) -> Case:
    CASES[function.__name__.replace("_", "-")] = function
    return function


@contextmanager
def scratch() -> Iterator[Path]:
    # Under the checkout, because the temporary directory is often in memory, where syncing costs nothing.
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=ROOT, ignore_cleanup_errors=True) as directory:
        yield Path(directory)


def fresh(directory: Path) -> Path:
    return directory / f"{next(_numbers)}.db"


def medians(rounds: int, *sides: Callable[[], float]) -> list[float]:
    results = [[side() for side in sides] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def run(*command: object, stdin: str = "", **variables: object) -> str:
    env = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run([*map(str, command)], input=stdin, env=env, cwd=ROOT, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{command} exited {result.returncode}: {result.stderr}")
    return result.stdout


def rpatrig(database: object, *arguments: object, stdin: str = "", **variables: object) -> str:
    return run(RPATRIG, *arguments, stdin=stdin, RPATRIG_DB=database, **variables)


def peak_megabytes(database: Path, *arguments: object) -> float:
    """The most memory that a command holds. A small parent runs it, since a child starts with its parent's peak."""
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(run(sys.executable, "-S", "-c", parent, RPATRIG, *arguments, RPATRIG_DB=database))
    return peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def wait_for(condition: Callable[[], object], every: float = 0.005) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("A benchmark did not finish within ten minutes.")
        time.sleep(every)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def by_time(work: str, ours: float, peer: str, theirs: float) -> Row:
    return work, duration(ours), peer, duration(theirs), f"{theirs / ours:.2f}x"


def by_rate(work: str, ours: float, peer: str, theirs: float) -> Row:
    return work, f"{ours:,.0f}/s", peer, f"{theirs:,.0f}/s", f"{ours / theirs:.2f}x"


def alone(work: str, figure: str) -> Row:
    return work, figure, "", "", ""
