"""Running real commands."""

import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import psutil
from huey import SqliteHuey

import rpatrig as api
from benchmarks.measuring import (
    ROOT,
    RPATRIG,
    SCRIPTS,
    Row,
    alone,
    by_rate,
    by_time,
    case,
    duration,
    fresh,
    medians,
    rpatrig,
    run,
    timed,
    wait_for,
)


@contextmanager
def background(*command: object, **variables: object) -> Iterator[psutil.Popen]:
    env = os.environ | {"PYTHONPATH": str(ROOT)} | {name: str(value) for name, value in variables.items()}
    process = psutil.Popen([*map(str, command)], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def huey_task(database: Path) -> Callable[..., object]:
    def command(*argv: str) -> None: ...

    command.__module__ = "benchmarks.huey_peer"  # huey names a task by its module.
    return SqliteHuey(filename=str(database), fsync=True).task(name="command")(command)


def consumer(database: Path, *options: object) -> tuple[object, ...]:
    return "env", f"HUEY_DB={database}", SCRIPTS / "huey_consumer", "benchmarks.huey_peer.huey", "--quiet", *options


@case
def latency(directory: Path) -> Iterator[Row]:
    ours, theirs, mark = fresh(directory), fresh(directory), directory / "ran"
    rpatrig(ours, "trigger", "add", "t", "--queue", "q", "--each-item", "--", "touch", mark)
    queue, task, jitter = api.connect(ours).queue("q"), huey_task(theirs), random.Random(1)

    def after_idling(add: Callable[[], object]) -> float:
        time.sleep(4.5 + jitter.random())  # huey polls, so the moment must not be in step with it.
        seconds = timed(lambda: (add(), wait_for(mark.exists, every=0.001)))
        mark.unlink()
        return seconds

    def measure_theirs() -> float:
        with background(*consumer(theirs)):
            return after_idling(lambda: task("touch", str(mark)))

    with background(RPATRIG, "daemon", RPATRIG_DB=ours) as daemon:
        times = medians(9, lambda: after_idling(lambda: queue.add({})), measure_theirs)
        before = sum(daemon.cpu_times()[:2])
        time.sleep(60)
        share = (sum(daemon.cpu_times()[:2]) - before) / 60
    yield by_time("Item added until its command runs, after 5 s idle", times[0], "huey at its defaults", times[1])
    yield alone("An idle daemon", f"{share:.2%} of a core")


@case
def each_item(directory: Path) -> Iterator[Row]:
    count = 4000

    def ours() -> float:
        scaling = ("--max-jobs", 4, "--items-per-job", 1, "--each-item")
        rpatrig(database := fresh(directory), "trigger", "add", "t", "--queue", "q", *scaling, "--", "true")
        rpatrig(database, "queue", "bulk-add", "q", "-", stdin="n\n" + "1\n" * count)
        return count / timed(lambda: rpatrig(database, "tick", "--wait"))

    def theirs() -> float:
        task, mark = huey_task(database := fresh(directory)), fresh(directory)
        for _ in range(count - 1):
            task("true")
        task("touch", str(mark))
        with background(*consumer(database, "--workers", 4)):
            return count / timed(lambda: wait_for(mark.exists))

    rates = medians(5, ours, theirs)
    yield by_rate("`--each-item` running `true`, 4 jobs", rates[0], "huey, 4 threads", rates[1])


def pueue_rate(directory: Path, count: int = 60) -> float:
    with tempfile.TemporaryDirectory() as sockets:
        settings = directory / "pueue.yml"
        shared = {"pueue_directory": tempfile.mkdtemp(dir=directory), "runtime_directory": sockets}
        settings.write_text(json.dumps({"shared": shared}))

        def pueue(*arguments: object) -> str:
            return run("pueue", "--config", settings, *arguments)

        with background("pueued", "--config", settings):
            wait_for(lambda: list(Path(sockets).glob("*.socket")))
            pueue("parallel", 4)
            pueue("pause")
            for _ in range(count):
                pueue("add", "true")
            pueue("start")
            pueue("wait")
            results = [task["status"]["Done"] for task in json.loads(pueue("status", "--json"))["tasks"].values()]
    # From its own records, since `pueue wait` only looks every two seconds.
    first, last = min(each["start"] for each in results), max(each["end"] for each in results)
    return count / (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds()


@case
def jobs(directory: Path) -> Iterator[Row]:
    def ours() -> float:
        rpatrig(database := fresh(directory), "trigger", "add", "t", "--at", "now", "--jobs", 1000, "--", "true")
        rpatrig(database, "machine", "edit", "default", "--runtimes", 4)
        return 1000 / timed(lambda: rpatrig(database, "tick", "--wait"))

    work = "Supervised, logged jobs of `true`, 4 runtimes"
    if shutil.which("pueued"):
        rates = medians(3, ours, lambda: pueue_rate(directory))
        yield by_rate(work, rates[0], "pueue", rates[1])
    else:
        yield work, f"{medians(3, ours)[0]:,.0f}/s", "pueue is not installed", "", ""


@case
def supervisors(directory: Path) -> Iterator[Row]:
    started, database = directory / "started", fresh(directory)
    started.touch()
    script = f"echo $PPID >> '{started}'; exec sleep 600"
    rpatrig(database, "trigger", "add", "t", "--at", "now", "--jobs", 100, "--shell", script)
    rpatrig(database, "machine", "edit", "default", "--runtimes", 100)
    seconds = timed(lambda: (rpatrig(database, "tick"), wait_for(lambda: started.read_text().count("\n") == 100)))
    private = [psutil.Process(int(pid)).memory_full_info().uss for pid in started.read_text().split()]
    rpatrig(database, "job", "kill", *range(1, 101))
    rpatrig(database, "tick", "--wait")
    yield alone("A cold `tick` until 100 jobs all run", duration(seconds))
    yield alone("Private memory of each supervisor", f"{statistics.median(private) / (1 << 20):.1f} MB")
