"""A disk that fills up gives a clear error and changes nothing, and all goes on once there is room."""

import os
import resource
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest

from tests.support.shell import Shell, eventually, is_alive

KB = 1024
NOON, LATER = "2027-03-01T12:00Z", "2027-03-01T12:01Z"


class Disk:
    def __init__(self, path):
        self.path, self._ballast = path, path / "ballast"

    def fill(self, leaving=0):
        with open(self._ballast, "ab", buffering=0) as ballast:
            with suppress(OSError):
                while ballast.write(bytes(256 * KB)):
                    pass
            ballast.truncate(ballast.tell() - leaving)

    def free(self):
        self._ballast.unlink()


@pytest.fixture
def disk(tmp_path):
    path = tmp_path / "disk"
    path.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", path], capture_output=True).returncode:
        pytest.skip("filling a disk needs a tmpfs, which this user cannot mount")
    yield Disk(path)
    subprocess.run(["umount", "--lazy", path], check=True)


@pytest.fixture
def on_disk(tmp_path, disk):
    shell = Shell(tmp_path, disk.path / "state.db")
    yield shell
    shell.close()
    with closing(sqlite3.connect(shell.location)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def says_full(message):
    return "Nothing was" in message and ("full" in message or "space" in message)


def files_up_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def prepare_bulk_add(cli, rows):
    cli("trigger", "add", "pay", "--queue", "q", "--", "true")
    cli.write("rows.csv", "n,text\n" + "".join(f"{n},{n:0500}\n" for n in range(rows)))
    return "queue", "bulk-add", "q", "rows.csv"


@pytest.mark.parametrize("rows", [2_000, 10_000], ids=["while writing", "while reading"])
def test_a_bulk_add_that_fills_the_disk_adds_nothing(on_disk, disk, rows):
    bulk_add = prepare_bulk_add(on_disk, rows)
    disk.fill(leaving=300 * KB)
    assert says_full(on_disk.refused(*bulk_add))
    disk.free()
    assert on_disk.json("item", "list", "q") == on_disk.json("job", "list") == []
    assert on_disk.json(*bulk_add)["added"] == rows


def test_a_bulk_add_past_the_file_size_limit_adds_nothing(cli):
    bulk_add = prepare_bulk_add(cli, 2_000)
    assert says_full(cli.refused(*bulk_add, preexec_fn=files_up_to(400 * KB)))
    assert cli.json("item", "list", "q") == []
    assert cli.json(*bulk_add)["added"] == 2_000


@pytest.mark.parametrize("room", [0, 32 * KB, 48 * KB, 96 * KB], ids=["opening", "reserving", "half", "committing"])
def test_a_pass_that_fills_the_disk_starts_nothing_and_the_next_fires_once(on_disk, disk, room):
    record = 'echo "$RPATRIG_JOB_ID" >> ran'
    on_disk("trigger", "add", "t", "--cron", "1 12 * * *", "--jobs", "10", "--shell", record, now=NOON)
    disk.fill(leaving=room)
    assert says_full(on_disk.refused("tick", now=LATER))
    assert on_disk.lines("ran") == []
    disk.free()
    on_disk("tick", "--wait", now=LATER)
    assert on_disk.states() == ["successful"] * 10
    assert sorted(map(int, on_disk.lines("ran"))) == list(range(1, 11))


@pytest.mark.parametrize("supervisor_dies", [False, True])
def test_a_job_that_ends_on_a_full_disk_is_recorded_once_there_is_room(on_disk, disk, supervisor_dies):
    body = "echo $PPID >> ran; until [ -e go ]; do sleep 0.02; done; exit 7"
    on_disk("trigger", "add", "t", "--every", "1d", "--shell", body)
    on_disk("trigger", "start-now", "t")
    on_disk("tick")
    [supervisor] = map(int, eventually(lambda: on_disk.lines("ran")))
    disk.fill()
    on_disk.write("go", "")
    eventually(lambda: '"end"' in (disk.path / "state.db-work/run/1.1.journal").read_text())
    if supervisor_dies:
        os.kill(supervisor, 9)
        eventually(lambda: not is_alive(supervisor))
    assert says_full(on_disk.refused("tick"))
    disk.free()
    if supervisor_dies:
        on_disk("tick")
    eventually(lambda: on_disk.job(1)["exit_code"] == 7)
    assert len(on_disk.lines("ran")) == 1


def test_an_item_that_ends_on_a_full_disk_is_done_once(on_disk, disk):
    body = "echo $RPATRIG_ITEM_ID >> ran; until [ -e go ]; do sleep 0.02; done; echo >> ended"
    on_disk("trigger", "add", "t", "--queue", "q", "--each-item", "--shell", body)
    on_disk("queue", "bulk-add", "q", "-", stdin="{}\n{}\n")
    on_disk("tick")
    eventually(lambda: on_disk.lines("ran"))
    disk.fill()
    on_disk.write("go", "")
    eventually(lambda: on_disk.lines("ended"))
    assert says_full(on_disk.refused("queue", "add", "q", "{}"))
    assert on_disk.lines("ran") == ["1"]
    disk.free()
    eventually(lambda: on_disk.states() == ["successful"])
    assert on_disk.lines("ran") == ["1", "2"]
    assert on_disk.json("queue", "show", "q")["counts"]["successful"] == 2


def test_the_daemon_waits_for_room(on_disk, disk):
    on_disk("trigger", "add", "t", "--every", "1s", "--shell", "echo >> ran")
    disk.fill()
    with open(on_disk.directory / "said", "w") as said:
        on_disk.start("daemon", stderr=said)
    eventually(lambda: "The daemon keeps trying." in on_disk.lines("said"))
    disk.free()
    eventually(lambda: on_disk.lines("ran") and "The database works again." in on_disk.lines("said"))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this system has no /dev/full")
def test_a_daemon_whose_own_log_is_full_goes_on_firing(cli):
    cli("trigger", "add", "t", "--every", "1s", "--shell", "echo >> ran; exit 1")
    with open("/dev/full", "w") as full:
        daemon = cli.start("daemon", stdout=full, stderr=full)
    eventually(lambda: len(cli.lines("ran")) >= 2 or daemon.poll() is not None)
    assert daemon.poll() is None
