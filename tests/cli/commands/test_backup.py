"""`backup`."""

import os
import resource
import sqlite3
from contextlib import closing

from tests.support.shell import eventually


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
