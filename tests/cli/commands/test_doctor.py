"""`doctor`."""

import os
import sqlite3
from contextlib import closing


def troubles(cli, **options):
    return [(each["check"], each["level"]) for each in cli.json("doctor", **options) if each["level"] != "ok"]


def test_doctor_finds_what_would_keep_jobs_from_running(shared_cli):
    cli = shared_cli
    cli("trigger", "add", "t", "--cron", "@yearly", "--", cli.script("run.sh", "true"))
    assert troubles(cli, status=1) == [("passes", "error")]
    cli("tick")
    assert troubles(cli) == []
    cli("trigger", "edit", "t", "--calendar", "BankHoliday")
    (cli.directory / "run.sh").unlink()
    assert troubles(cli, status=1) == [("commands", "error"), ("calendars", "warning")]


def test_doctor_looks_at_the_file_itself(cli):
    cli("queue", "create", "q")
    cli("tick")
    crashes = cli.write("state.db-work/crashes.log", "Traceback")
    assert troubles(cli) == [("database", "warning")]
    crashes.unlink()
    with closing(sqlite3.connect(cli.location)) as db:
        db.execute("DROP INDEX one_firing_per_time")
    os.chmod(cli.location, 0o644)
    assert set(troubles(cli, status=1)) == {("database", "error"), ("permissions", "error")}
    cli.write("state.db", "not a database" * 100)
    assert troubles(cli, status=1) == [("database", "error")]
