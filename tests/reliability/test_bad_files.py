"""A state file that cannot be used gives one clear error, whatever the command, and is left as it was."""

import ctypes
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

import rpatrig
from rpatrig.model.errors import RpatrigError
from tests.support.shell import Shell, eventually

WRITING = [
    ["tick"],
    ["queue", "create", "other"],
    ["queue", "add", "q", "{}"],
    ["queue", "bulk-add", "q", "rows.csv"],
    ["item", "claim", "q"],
    ["trigger", "start-now", "t"],
    ["pause"],
]
READING = [["trigger", "list"], ["job", "show", "1"], ["events"], ["status"], ["export"]]


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def foreign(path):
    path.unlink()
    run_sql(path, "CREATE TABLE customers (name)")


def text(path):
    path.write_text("number,amount\n" * 100)


def newer(path):
    run_sql(path, "UPDATE installation SET version = version + 1")


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def overwritten(path):
    content = path.read_bytes()
    path.write_bytes(content[:4096] + b"\xa5" * (len(content) - 4096))


def garbled_schema(path):
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE queues", b"CREATE \xff\xfeBLE queues"))


def emptied(path):
    run_sql(path, "DELETE FROM installation")


SPOILT = {
    foreign: "not a rpatrig state file",
    text: "not a rpatrig state file",
    newer: "newer rpatrig",
    cut_short: "damaged",
    overwritten: "damaged",
    garbled_schema: "damaged",
    emptied: "damaged",
}


@pytest.fixture(scope="module")
def sound_file(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sound")
    shell = Shell(directory, directory / "state.db")
    shell("trigger", "add", "t", "--every", "1d", "--", "true")
    shell("trigger", "start-now", "t")
    shell("queue", "create", "q")
    shell("queue", "add", "q", "{}")
    return shell.location


@pytest.fixture
def state(cli, sound_file):
    cli.write("rows.csv", "n\n1\n")
    return Path(shutil.copy(sound_file, cli.location))


def bound_by_permissions():
    """Run in the child. Root loses the capability that lets it write to any file."""
    if os.geteuid() == 0:
        drop_from_bounding_set, override_permissions = 24, 1
        assert ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0) == 0


@pytest.mark.parametrize("spoil", SPOILT)
def test_commands_refuse_a_spoilt_file_and_leave_it_alone(cli, state, spoil):
    spoil(state)
    before = state.read_bytes()
    # Every command opens the file in one way, so one kind of each fault is tried with all of them.
    for command in WRITING + READING if spoil in (foreign, newer, overwritten) else [WRITING[1], READING[0]]:
        message = cli.refused(*command)
        assert SPOILT[spoil] in message and str(state) in message, command
        assert len(message.splitlines()) == 2
    assert state.read_bytes() == before


@pytest.mark.skipif(os.geteuid() == 0 and sys.platform != "linux", reason="root may write to any file")
@pytest.mark.parametrize("locked", ["file", "directory"])
def test_a_read_only_file_is_refused_and_works_again_once_it_is_writable(cli, state, locked):
    path, before = state if locked == "file" else state.parent, state.read_bytes()
    mode = path.stat().st_mode
    path.chmod(mode & ~0o222)
    for command in WRITING:
        message = cli.refused(*command, preexec_fn=bound_by_permissions)
        assert "Nothing was changed" in message and "permissions" in message, command
    assert state.read_bytes() == before
    path.chmod(mode)
    assert cli("queue", "add", "q", "{}", preexec_fn=bound_by_permissions).stdout == "2\n"


def test_the_daemon_waits_until_a_damaged_file_is_restored(cli, state, sound_file):
    overwritten(state)
    with open(cli.directory / "said", "w") as said:
        cli.start("daemon", stderr=said)
    eventually(lambda: "The daemon keeps trying." in cli.lines("said"))
    os.replace(shutil.copy(sound_file, cli.directory / "restored"), state)
    eventually(lambda: "The database works again." in cli.lines("said"))


@pytest.mark.parametrize("replaced", [False, True])
def test_an_add_to_a_file_that_has_lost_its_name_is_not_acknowledged(state, sound_file, replaced):
    with rpatrig.connect(state) as db:
        queue = db.queue("q")
        state.unlink()
        if replaced:
            shutil.copy(sound_file, state)
        with pytest.raises(RpatrigError, match="removed or replaced"):
            queue.add({})


def test_a_job_that_outlives_an_upgrade_leaves_its_end_to_the_newer_version(cli, state):
    cli("trigger", "edit", "t", "--shell", "until [ -e go ]; do sleep 0.02; done; exit 7", "--cwd", cli.directory)
    cli("tick")
    newer(state)
    cli.write("go", "")
    eventually(lambda: not cli.processes())
    run_sql(state, "UPDATE installation SET version = version - 1")
    assert cli.states() == ["running"]
    cli("tick")
    assert cli.job(1)["exit_code"] == 7
