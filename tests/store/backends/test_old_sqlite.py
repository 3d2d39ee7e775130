"""SQLite 3.31 is enough, and an older one is refused by name.

With OLD_SQLITE_LIB set to a directory that holds an old libsqlite3.so.0, the same work is also done on that.
"""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import rpatrig
from rpatrig.store import schema
from rpatrig.store.backends.sqlite import MEMORY, SQLite

# Each is run as Python starts.
LIMITED = """
import sqlite3
sqlite3.sqlite_version, sqlite3.sqlite_version_info = "3.31.0", (3, 31, 0)
def connect(*arguments, connect=sqlite3.connect, **options):
    connection = connect(*arguments, **options)
    connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
    return connection
sqlite3.connect = connect
"""
LENIENT = """
import os, sys
sys.setdlopenflags(os.RTLD_LAZY)  # Python may have been built for functions that the library lacks.
import sqlite3
from rpatrig.store.backends import sqlite
sqlite.OLDEST_VERSION = min(sqlite.OLDEST_VERSION, sqlite3.sqlite_version_info)
"""
TOO_OLD = 'import sqlite3; sqlite3.sqlite_version, sqlite3.sqlite_version_info = "3.30.1", (3, 30, 1)'
MORNING, NEXT_EVENING = "2030-03-04T08:00Z", "2030-03-05T20:00Z"


def on_start(cli, code):
    cli.env["PYTHONPATH"] = str(cli.write("site/sitecustomize.py", code).parent)


def python(cli, code):
    result = subprocess.run([sys.executable, "-c", code], env=cli.env, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


@pytest.fixture(params=["999 parameters", "an old library"])
def old(request, cli):
    if request.param == "999 parameters":
        on_start(cli, LIMITED)
    elif library := os.environ.get("OLD_SQLITE_LIB"):
        cli.env["LD_LIBRARY_PATH"] = library
        on_start(cli, LENIENT)
    else:
        pytest.skip("OLD_SQLITE_LIB does not name a directory with an old SQLite")
    assert python(cli, "import sqlite3; print(sqlite3.sqlite_version_info < (3, 35))") == "True"
    return cli


def test_an_older_sqlite_is_refused_by_name_and_no_file_is_made(cli):
    on_start(cli, TOO_OLD)
    cause = "needs SQLite 3.31 or later, and this Python has 3.30.1"
    assert cause in cli.refused("queue", "create", "q")
    assert cause in cli.refused("tick")
    assert list(cli.directory.glob("state.db*")) == []


def test_an_ordinary_day_works(old):
    old.env["RPATRIG_NOW"] = MORNING
    old("queue", "create", "bulk", "--unique", "--keep", "1d")
    rows = "number\n" + "".join(f"{n}\n" for n in range(2_200))
    bulk_add = ("queue", "bulk-add", "bulk", "-", "--reference-field", "number", "--skip-duplicates")
    assert old.json(*bulk_add, stdin=rows)["added"] == 2_200
    assert old.json(*bulk_add, stdin=f"{rows}new\n")["added"] == 1
    worker = """
import rpatrig
def handle(item):
    if item.id % 2 == 0:
        raise ValueError("even")
print(rpatrig.connect().queue("bulk").work(handle, batch=1000, failure_limit=None))"""
    assert python(old, worker) == "2201"
    old("item", "retry", "--queue", "bulk", "--state", "failed", "--yes")
    old("trigger", "add", "pay", "--queue", "q", "--each-item", "--shell", "echo item >> ran")
    old("trigger", "add", "report", "--cron", "1 8 4 3 *", "--shell", "echo report >> ran; exit 1")
    old("queue", "add", "q", "{}")
    old.env["RPATRIG_NOW"] = "2030-03-04T08:01Z"
    assert "faulted: exit status 1" in old("tick", "--wait").stderr
    assert (old.states(), sorted(old.lines("ran"))) == (["successful", "faulted"], ["item", "report"])

    old("backup", "backup.db")
    for _ in range(2):  # Each prunes a thousand items.
        old("tick", "--no-start", now=NEXT_EVENING)

    def counts(name):
        with rpatrig.connect(old.directory / name) as connection:
            return {state: count for state, count in connection.queue("bulk").counts().items() if count}

    assert counts("state.db") == {"new": 1_100}
    old("restore", "backup.db", "--yes")
    old("copy-to", "moved.db")
    assert counts("moved.db") == {"new": 1_100, "successful": 1_101}


def test_a_file_of_format_1_is_upgraded(old):
    with closing(sqlite3.connect(old.location, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        for statement in schema.statements(schema.migrations()[0], SQLite(MEMORY).dialect):
            connection.execute(statement)
        connection.executescript("""
            INSERT INTO installation VALUES (1, 'token', FALSE, FALSE, 0, NULL, 0, NULL);
            INSERT INTO settings VALUES ('UTC', 'per-trigger', TRUE, 1800, 300, 10, 86400, 300, 86400, NULL, '/', '');
            INSERT INTO folders (name) VALUES ('default');
            INSERT INTO queues VALUES ('q', FALSE, 2, 0, 3600, NULL, '["default"]');""")
    assert old.json("queue", "show", "q")["retries"] == 2
    for path, version in ((old.location, schema.VERSION), (f"{old.location}.format-1", 1)):
        with closing(sqlite3.connect(path)) as connection:
            assert connection.execute("SELECT version FROM installation").fetchall() == [(version,)]
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
