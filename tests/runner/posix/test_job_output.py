"""A job's log keeps its start and its end within --max-log, and never holds the job up for good."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpatrig.runner.job_log import LogReader, LogWriter
from rpatrig.system.secrets import Secrets
from tests.support.shell import Shell, eventually, is_alive

NOTICE = re.compile(rb"\n\[rpatrig: ([0-9,]+) bytes left out here \([^)\n]+\)\]\n")


def numbers(last):
    return "".join(f"{n}\n" for n in range(1, last + 1)).encode()


def assert_accounts_for(log, written):
    """Each part of the log is the part of what was written that the notices' counts say it is."""
    at = 0
    for index, part in enumerate(NOTICE.split(log)):
        if index % 2:
            at += int(part.replace(b",", b""))
        else:
            assert part == written[at : at + len(part)]
            at += len(part)
    assert at == len(written)


def assert_keeps_both_ends(log, written, limit):
    assert len(log) <= limit
    assert_accounts_for(log, written)
    if len(written) <= limit:
        assert log == written
    else:
        assert len(NOTICE.findall(log)) == 1
        assert log.startswith(written[: limit // 4])
        assert log.endswith(written[-(limit // 10) :])


def start(cli, *options):
    cli("trigger", "add", "t", "--at", "now", *options)
    cli("tick")


def log_of(cli):
    [path] = cli.directory.rglob("logs/1.log")
    return path.read_bytes()


def read(log, start):
    return b"".join(piece.data for piece in log.read(start, log.extent()[0]))


def kill(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, pids)))


@settings(max_examples=120)
@given(
    limit=st.integers(1_000, 5_000),
    line=st.sampled_from([1, 7, 80, 700, 100_000]),
    steps=st.lists(st.tuples(st.integers(0, 300) | st.integers(0, 8_000), st.booleans(), st.booleans()), max_size=15),
)
def test_any_writes_keep_the_start_and_the_end_within_the_limit_and_the_counts_add_up(limit, line, steps):
    digits = numbers(30_000).replace(b"\n", b",")
    source = b"\n".join(digits[at : at + line] for at in range(0, sum(size for size, _, _ in steps), line))
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "1.log")
        writers, follower = [LogWriter(str(path), limit, Secrets())], LogReader(str(path), limit)
        written, followed, seen = b"", b"", 0
        for size, another_takes_over, is_read in steps:
            if another_takes_over:
                writers.append(LogWriter(str(path), limit, Secrets()))
            chunk = source[len(written) : len(written) + size]
            writers[-1].write(chunk)
            written += chunk
            assert_keeps_both_ends(path.read_bytes(), written, limit)
            if is_read:
                followed, seen = followed + read(follower, seen), len(written)
        assert_accounts_for(followed + read(follower, seen), written)
        assert read(follower, 0) == path.read_bytes()
        for writer in writers:
            os.close(writer._file)


def test_opening_its_outputs_by_name_does_not_empty_the_log(cli):
    body = "echo one; echo two > /dev/stderr; echo three > /dev/stdout; echo four | tee /dev/stderr > /dev/null"
    cli("trigger", "add", "t", "--at", "now", "--shell", body)
    cli("tick", "--wait")
    assert cli("job", "logs", 1).stdout == "one\ntwo\nthree\nfour\n"


def test_a_log_is_kept_to_20_megabytes_by_default(cli):
    cli("trigger", "add", "t", "--at", "now", "--shell", "echo first; head -c 45000000 /dev/zero; echo last")
    cli("tick", "--wait")
    assert_keeps_both_ends(log_of(cli), b"first\n" + bytes(45_000_000) + b"last\n", 20_000_000)


def test_the_limit_holds_across_a_suspension(shared_cli):
    cli = shared_cli
    body = 'if [ "$RPATRIG_RESUMED" ]; then seq 20001 40000; else seq 20000; rpatrig job suspend --until +0s; fi'
    cli("trigger", "add", "t", "--at", "now", "--max-log", "20KB", "--shell", body)
    cli("tick", "--wait")
    cli("tick", "--wait")
    assert_keeps_both_ends(cli("job", "logs", 1).stdout.encode(), numbers(40_000), 20_000)


def test_a_job_whose_supervisor_is_killed_runs_on_with_its_log_kept_and_no_pass(cli):
    start(cli, "--max-log", "20KB", "--", cli.gated(before="seq 10", then="seq 11 100000 && touch done"))
    job = psutil.Process(cli.started(1)[1])
    eventually(lambda: log_of(cli) == numbers(10))
    kill(job.ppid())
    cli.release()
    eventually(lambda: (cli.directory / "done").exists() and log_of(cli).endswith(b"\n100000\n"))
    assert_keeps_both_ends(log_of(cli), numbers(100_000), 20_000)


def test_the_next_pass_unblocks_a_job_whose_supervisor_and_stand_by_shell_are_killed(shared_cli):
    cli = shared_cli
    cli.write("job.env", "PASSWORD=first-s3cret\n")
    script = cli.gated(then='echo "$PASSWORD"; touch writing; seq 100000 && touch done')
    start(cli, "--max-log", "20KB", "--env-file", "job.env", "--", script)
    supervisor = psutil.Process(cli.started(1)[1]).parent()
    [shell] = [child for child in supervisor.children() if "rpatrig-log" in child.cmdline()]
    kill(shell.pid, supervisor.pid)
    cli.write("job.env", "PASSWORD=second-s3cret\n")
    cli.release()
    eventually((cli.directory / "writing").exists)
    cli("tick")
    eventually(lambda: (cli.directory / "done").exists() and log_of(cli).endswith(b"\n100000\n"))
    assert_keeps_both_ends(log_of(cli), b"***\n" + numbers(100_000), 20_000)


def test_a_writer_that_outlives_its_job_holds_up_nothing_and_stays_within_the_limit(cli):
    writer = cli.gated(then="seq 2 100000 && touch done")
    cli("trigger", "add", "t", "--at", "now", "--max-log", "20KB", "--shell", f"echo 1; {writer} &")
    cli("tick", "--wait")
    assert cli.states() == ["successful"]
    cli.release()
    eventually(lambda: (cli.directory / "done").exists() and log_of(cli).endswith(b"\n100000\n"))
    assert_keeps_both_ends(log_of(cli), numbers(100_000), 20_000)


def test_a_job_that_writes_without_end_is_still_killed_on_time(cli):
    cli("trigger", "add", "t", "--at", "now", "--max-log", "20KB", "--kill-after", "1s", "--", "yes")
    cli("tick", "--wait")
    assert cli.states() == ["stopped"]
    assert 5_000 < len(log_of(cli)) <= 20_000


def test_a_log_pauses_while_the_disk_is_nearly_full_and_says_how_much_it_missed(tmp_path, monkeypatch):
    disk = SimpleNamespace(f_bavail=10, f_blocks=1_000_000, f_frsize=4096)
    monkeypatch.setattr(os, "fstatvfs", lambda _: disk)
    path, written = tmp_path / "1.log", numbers(300_000)
    writer = LogWriter(str(path), 20_000_000, Secrets())
    for at in range(0, len(written), 10_000):
        if at == 1_000_000:
            assert path.stat().st_size <= 30_000
            disk.f_bavail = 500_000
        writer.write(written[at : at + 10_000])
    writer.flush()
    assert path.read_bytes().count(b"(the disk is nearly full)") == 1
    assert path.read_bytes().endswith(written[1_300_000:])
    assert_accounts_for(path.read_bytes(), written)


@pytest.fixture
def on_small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("a small disk needs a tmpfs, which this user cannot mount")
    shell = Shell(tmp_path, disk / "state.db")
    yield shell
    try:
        shell.close()
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_chatty_jobs_leave_room_on_a_small_disk_for_other_triggers(on_small_disk):
    cli = on_small_disk
    body = "echo first; head -c 30000000 /dev/zero; echo last"
    cli("trigger", "add", "chatty", "--at", "now", "--jobs", 3, "--shell", body)
    cli("tick", "--wait")
    assert shutil.disk_usage(cli.directory / "disk").free > 1_000_000
    cli("trigger", "add", "quiet", "--at", "now", "--shell", "echo hello")
    cli("tick", "--wait")
    assert cli.states() == ["successful"] * 4
    assert cli("job", "logs", 4).stdout == "hello\n"
    log = log_of(cli)
    assert (log[:6], log[-5:]) == (b"first\n", b"last\n")
    assert_accounts_for(log, b"first\n" + bytes(30_000_000) + b"last\n")


def test_a_command_that_leaves_its_output_non_blocking_does_not_break_the_next_one(cli):
    program = "import os; print(os.get_blocking(1)); os.set_blocking(1, False)"
    cli("queue", "create", "q")
    cli("trigger", "add", "t", "--queue", "q", "--each-item", "--", sys.executable, "-c", program)
    for _ in range(2):
        cli("queue", "add", "q", "{}")
    cli("tick", "--wait")
    assert cli("job", "logs", 1).stdout.split() == ["True", "True"]
