"""`service`, `doctor` and `backup`."""

import os
import re
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.shell import SCRIPTS, eventually

AWKWARD = ["my jobs", r"""50% of $HOME's "b\c\%" """]


def installed_in(cli, name):
    """Runs rpatrig from a directory of this name, on a state file that is there too."""
    directory = cli.directory / name
    directory.mkdir()
    shutil.copy(f"{SCRIPTS}/rpatrig", directory)
    cli.env["RPATRIG_DB"] = cli.location = str(directory / "state.db")
    cli("trigger", "add", "t", "--at", "now", "--shell", "echo ran > ran")

    def run(*arguments):
        return subprocess.check_output([directory / "rpatrig", *arguments], env=cli.env, text=True)

    return run


@pytest.mark.parametrize("name", AWKWARD)
def test_the_cron_line_works_in_crons_environment(cli, name):
    line = installed_in(cli, name)("service", "cron")
    command = re.fullmatch(r"\* \* \* \* \* ((?:\\.|[^\\%])* tick)\n", line)[1]
    env = {"HOME": str(cli.directory), "LOGNAME": "someone", "PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}
    as_cron_passes_it = re.sub(r"\\([\\%])", r"\1", command)
    done = subprocess.run(["/bin/sh", "-c", as_cron_passes_it], env=env, cwd="/", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    eventually(lambda: cli.lines("ran"))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("name", AWKWARD)
def test_systemd_accepts_the_unit(cli, name):
    run = installed_in(cli, name)
    for options in ([], ["--system"]):
        unit = cli.write("rpatrig.service", run("service", "systemd", *options))
        assert "\nKillMode=process\n" in unit.read_text()
        done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("verb", ["cron", "systemd"])
@pytest.mark.parametrize("url", ["postgresql://me:se:c?ret@db/jobs", "postgresql://me@db/jobs?pass%77ord=secret"])
def test_no_password_is_printed(cli, verb, url):
    pytest.importorskip("psycopg")
    result = cli("service", verb, "--db", url)
    assert re.search(r"=postgresql://me@db/jobs\s", result.stdout)
    assert ".pgpass" in result.stderr


def test_a_line_break_in_a_path_is_refused(cli):
    assert "line break" in cli.refused("service", "cron", "--db", "a\n* * * * * b")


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


def test_backups_taken_while_jobs_write_are_whole(cli):
    cli("queue", "create", "q")
    cli.write("batch.jsonl", "{}\n" * 500)
    loop = "until [ -e stop ]; do rpatrig queue bulk-add q batch.jsonl; done"
    cli("trigger", "add", "writers", "--at", "now", "--jobs", 2, "--shell", loop)
    cli("tick")
    copy, sizes = cli.directory / "copy.db", set()

    def another_backup():
        cli("backup", copy)
        with closing(sqlite3.connect(copy)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            sizes.add(db.execute("SELECT count(*) FROM items").fetchone()[0])
        return len(sizes) >= 4

    eventually(another_backup)
    cli.write("stop", "")
    assert {size % 500 for size in sizes} == {0}
    assert copy.stat().st_mode & 0o777 == 0o600
    cli("--db", copy, "pause")
    cli("--db", copy, "tick")
    assert [job["reason"][:4] for job in cli.json("--db", copy, "job", "list")] == ["lost", "lost"]
    assert cli("--db", copy, "doctor").returncode == 0


def test_a_backup_replaces_nothing_but_an_earlier_backup(cli):
    cli("queue", "create", "q")
    cli("--db", "other.db", "queue", "create", "q")
    cli.write("notes.txt", "keep me")
    os.symlink(cli.location, cli.directory / "link")
    for name in ("state.db", "link", "state.db-wal", "state.db-work/lock", "other.db", "notes.txt", ".", "gone/x.db"):
        cli.refused("backup", name)
    assert cli.lines("notes.txt") == ["keep me"]


def test_a_backup_that_does_not_fit_leaves_the_earlier_one(cli):
    cli("queue", "create", "q")
    cli("backup", "copy.db")
    before = (cli.directory / "copy.db").read_bytes()
    cli.refused("backup", "copy.db", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (65536, 65536)))
    assert (cli.directory / "copy.db").read_bytes() == before
    assert [name for name in os.listdir(cli.directory) if "copy" in name] == ["copy.db"]


def test_backup_points_to_pg_dump_for_postgresql(cli, server):
    assert "pg_dump" in cli.refused("backup", "copy.db", "--db", server.url("postgres"))
