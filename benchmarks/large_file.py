"""Every command, on a new file and on one with 100,000 triggers, 5,000,000 items and 1,000,000 jobs and events."""

import os
import shlex
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

import rpatrig as api
from benchmarks.commands import set_up_file
from benchmarks.measuring import RPATRIG, Row, case, duration, fresh, medians, peak_megabytes, rpatrig, timed

# `{n}` counts the runs of a command, so one that adds is followed by one that removes what it added.
QUICK = """\
tick
tick --dry-run
queue add q --set n={n}
item claim q
item fail {n} --business
item retry {n}
item delete {n}
item show 500
item list q --limit 20
item list q --state new --limit 20
item list q --reference 7
job list --limit 20
job list --state faulted --limit 20
job list --trigger t7 --limit 20
job list --since 1h --limit 20
job show 1
job logs 1
job wait 1
job rerun 1
trigger start-now t7 --force
events --limit 20
events --level error --limit 20
events --trigger t7
events --since 1h --limit 20
trigger add new{n} --cron '0 9 1 1 *' --shell true
trigger edit new{n} --jobs 2
trigger disable new{n}
trigger enable new{n}
trigger delete new{n}
trigger list --limit 20
trigger show t7
trigger next t7
trigger why t7
trigger why pay
process list --limit 20
calendar add-days BankHoliday 209{n}-01-01
calendar show BankHoliday
account add a{n}
account delete a{n}
host list
settings set misfire-grace 2{n}m
pause
unpause
queue list
status
status --check
agenda --limit 20"""
LONG = """\
trigger why
trigger list --json
job list --json
item list q --csv
export
doctor
backup {directory}/backup{n}-{size}.db"""


def filled(directory: Path, triggers: int, waiting: int, finished: int, jobs: int) -> Path:
    database = fresh(directory)
    rpatrig(database, "trigger", "add", "once", "--at", "now", "--", "true")
    rpatrig(database, "tick", "--wait")
    rpatrig(database, "apply", set_up_file(directory, triggers, "{minute} {hour} 29 2 *"))
    rpatrig(database, "trigger", "add", "pay", "--queue", "q", "--machine", "default", "--shell", "true")
    rpatrig(database, "machine", "add", "away")
    rpatrig(database, "trigger", "edit", "pay", "--machine", "away")  # Its job stays pending, and takes no item.
    with api.connect(database) as db:
        db.queue("q").add_many(({"number": n} for n in range(waiting + finished)), reference_field="number")
    # History is written directly, since living through it would take a day.
    with closing(sqlite3.connect(database)) as raw, raw:
        done = "state = 'successful', attempts = 1, lane = 0, due = added_at, ended_at = added_at"
        raw.execute(f"UPDATE items SET {done} WHERE id > ?", (waiting,))
        numbers = f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {jobs})"
        for table, times in (("jobs", ("created_at",)), ("events", ("at", "first_at"))):
            columns = [row[1] for row in raw.execute(f"PRAGMA table_info({table})")][1:]
            differing = dict.fromkeys(("trigger", "process"), f"'t' || (n % {triggers})")
            differing |= {column: f"{column} - 7200 - {jobs} + n" for column in times}
            values = ", ".join(differing.get(column, f'"{column}"') for column in columns)
            like = "id = 1" if table == "jobs" else "id = (SELECT min(id) FROM events WHERE kind = 'job-successful')"
            raw.execute(f"{numbers} INSERT INTO {table} SELECT NULL, {values} FROM numbers, {table} WHERE {like}")
        raw.execute(f"UPDATE jobs SET created_at = created_at - 7200 - {jobs} WHERE id <= 2")  # Ids follow time.
    return database


@case
def large_file(directory: Path) -> Iterator[Row]:
    files = filled(directory, 30, 1000, 30, 30), filled(directory, 100_000, 1_000_000, 4_000_000, 1_000_000)
    for lines, rounds in ((QUICK, 7), (LONG, 1)):
        for line in lines.splitlines():

            def words(n: int, database: Path, line: str = line) -> list[str]:
                return shlex.split(line.format(n=n, directory=shlex.quote(str(directory)), size=database.stem))

            def once(database: Path, runs: Iterator[int]) -> float:
                command, env = [RPATRIG, *words(next(runs), database)], os.environ | {"RPATRIG_DB": str(database)}
                quiet = subprocess.DEVNULL
                return timed(lambda: subprocess.run(command, env=env, stdout=quiet, stderr=quiet, check=True))

            runs = {database: count(1) for database in files}
            new, large = medians(rounds, *(lambda each=each, runs=runs: once(each, runs[each]) for each in files))
            memory = f"{peak_megabytes(files[1], *words(2, files[1])):.0f} MB" if lines is LONG else ""
            shown = line.format(n="N", directory="", size="").partition(" /")[0]
            yield f"`{shown}`", duration(new), duration(large), f"{large / new:.2f}", memory
