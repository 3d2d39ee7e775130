"""`job logs` and `item logs` pick lines, times and items out of a log, and say what is not known."""

import json
import os
import sqlite3
import sys
import time
from contextlib import closing
from datetime import datetime
from itertools import count

import psutil

from rpatrig.runner.job_log import ERROR, LogReader, LogWriter
from rpatrig.runner.log_index import Index
from rpatrig.runner.log_lines import start_of_last
from rpatrig.runner.posix.run_files import files_kept_for
from rpatrig.system.secrets import Secrets
from tests.support.shell import eventually


def each_item(cli, items, *options):
    cli("trigger", "add", "t", "--queue", "q", "--each-item", *options)
    cli("queue", "bulk-add", "q", "-", stdin="{}\n" * items)


def documents(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_options_combine_and_a_log_without_times_says_so(cli):
    cli("settings", "set", "timezone", "Asia/Tokyo")
    cli("trigger", "add", "77", "--at", "now", "--max-log", "200KB", "--shell", "seq 100000; printf 'last 7'")
    began = int(time.time())
    cli("tick", "--wait")
    cli("trigger", "start-now", "77")  # It stays pending.
    assert cli("job", "logs", "77", "--tail", 2).stdout == "100000\nlast 7"
    lines = documents(cli("job", "logs", 1, "--grep", r"^[5-7]$|st", "--tail", 3, "--timestamps", "--json", "-f"))
    assert [line["text"] for line in lines] == ["6\n", "7\n", "last 7"]
    assert all(began <= datetime.fromisoformat(line["at"]).timestamp() <= time.time() for line in lines)
    assert lines[0]["at"].endswith("+09:00")
    assert "is not a regular expression" in cli.refused("job", "logs", 1, "--grep", "(", status=2)
    logs = cli.directory / "state.db-work/logs"
    assert set(map(str, logs.iterdir())) <= set(files_kept_for(str(logs.parent), 1))
    with closing(sqlite3.connect(cli.location)) as db, db:
        db.execute("UPDATE jobs SET log_tail = 'stored\nlast 7' WHERE id = 1")  # As PostgreSQL keeps it.
    for lost in ("1.index", "1.log"):
        (logs / lost).unlink()
        result = cli("job", "logs", 1, "--tail", 1, "--timestamps")
        assert result.stdout.split() == ["(time", "not", "known)", "last", "7"]
        assert "are not known" in result.stderr


def test_each_attempt_has_its_part_and_its_reason_from_standard_error(cli):
    cli("queue", "create", "q", "--retries", 1)
    program = "import os; n = os.environ['RPATRIG_ITEM_ID']; print('paying', n); assert n != '2', 'no funds'"
    each_item(cli, 2, "--", sys.executable, "-c", program)
    cli("tick", "--wait")
    assert cli.json("item", "show", 2)["reason"] == "exit status 1: AssertionError: no funds"
    assert cli("job", "logs", "t", "--item", 1).stdout == "paying 1\n"
    lines = documents(cli("item", "logs", 2, "--grep", "^paying", "--json"))
    assert [(line["attempt"], line["text"]) for line in lines] == [(1, "paying 2\n"), (2, "paying 2\n")]


def test_a_part_that_is_cut_out_or_was_never_kept_apart_is_not_known(cli):
    each_item(cli, 3, "--max-log", "2KB", "--shell", '[ "$RPATRIG_ITEM_ID" = 2 ] && echo two || seq 1000')
    cli("tick", "--wait")
    assert "cut out of the log of job 1 by --max-log" in cli("item", "logs", 2, status=1).stderr
    assert cli("item", "logs", 3).stdout.startswith("[rpatrig: ")
    cli("trigger", "add", "own", "--queue", "other", "--shell", "rpatrig item claim && rpatrig item complete 4")
    cli("queue", "add", "other", "{}")
    cli("tick", "--wait")
    assert "did not run it with --each-item" in cli("item", "logs", 4, status=1).stderr


def test_the_stand_by_keeps_both_streams_with_their_item_and_times(cli):
    then = "seq 50000 > /dev/stderr; echo out; echo end >&2"  # More than a pipe holds.
    each_item(cli, 1, "--", cli.gated(before="echo begin", then=then))
    cli("tick")
    supervisor = psutil.Process(cli.started(1)[1]).parent()
    follower = cli.start("item", "logs", 1, "--follow", "--timestamps", "--grep", "[a-z]", stdout=-1)
    assert follower.stdout.readline().endswith("+00:00 begin\n")
    supervisor.kill()
    cli.release()
    assert follower.wait(30) == 0
    eventually(lambda: not cli.processes())
    lines = documents(cli("item", "logs", 1, "--timestamps", "--grep", "out|end", "--json"))
    assert [bool(line["at"]) for line in lines] == [True, True]


def test_a_secret_is_masked_though_the_other_stream_comes_between_its_halves(tmp_path):
    writer = LogWriter(str(tmp_path / "log"), 1000, Secrets({"TOKEN": "s3cret"}))
    writer.write(b"s3c")
    writer.write(b"oh\ns3", stream=ERROR)
    writer.write(b"ret\n")
    writer.write(b"cret\n", stream=ERROR)
    writer.close()
    assert (tmp_path / "log").read_text() == "oh\n***\n***\n"


def test_the_index_stays_small_and_never_gives_a_wrong_time_or_part(tmp_path, monkeypatch):
    path, index_path, limit = str(tmp_path / "log"), str(tmp_path / "index"), 20_000
    seconds = count(1)
    for _ in range(3):  # Three runs of one job.
        writer = LogWriter(path, limit, Secrets(), index_path)
        for _ in range(2000):
            now = next(seconds)
            monkeypatch.setattr(time, "time", lambda now=now: now)
            writer.begin_item(now, 1)
            writer.write(b"%05d\n" % now)
        writer.close()
    assert os.path.getsize(index_path) <= 32_000
    index, log = Index(index_path), LogReader(path, limit)
    for n in range(1, 6001):
        known = (index.time_of(6 * n - 6), index.part_of(n, 1))
        assert known == (n, range(6 * n - 6, 6 * n)) or (300 < n < 5700 and known == (None, range(0)))
    assert start_of_last(2, log, range(log.extent()[0]), None) == 6 * 5998
