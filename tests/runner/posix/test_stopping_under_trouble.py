"""Signals get through whatever state the database or the supervisor is in, and a shortage loses no job."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import psutil
import pytest

from rpatrig.engine.installation import open_engine
from rpatrig.store import jobs
from tests.support.shell import Shell, eventually, is_alive

SOON = 5  # seconds, for a signal that should take less than one
EXIT_CODES = {"stop": 143, "kill": 137}
# Root is exempt from the limit on processes, so the refusal is put in as Python starts.
NO_PROCESS = """
import errno, os, subprocess
def refuse(*arguments, **options):
    raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))
{} = refuse
"""


def start(cli, *options):
    """Start a job that waits, and return its process."""
    cli("trigger", "add", "t", "--at", "now", *options, "--", cli.gated(before="echo first", then="echo last"))
    cli("tick")
    return psutil.Process(cli.started(1)[1])


def recorded(cli):
    with closing(open_engine(cli.location)) as engine:
        return list(jobs.search(engine.db))


def ending(cli):
    job = eventually(lambda: (job := recorded(cli)[0]).ended_at and job, SOON)
    return job.state, job.exit_code


def assert_ends(*processes):
    eventually(lambda: not any(is_alive(process.pid) for process in processes), SOON)


@contextmanager
def locked(cli):
    with closing(open_engine(cli.location)) as engine, engine.transaction("write"):
        yield


@contextmanager
def locked_by_another_program(cli):
    if "://" in cli.location:
        import psycopg

        with psycopg.connect(cli.location) as connection:
            connection.execute("LOCK TABLE rpatrig.installation, rpatrig.jobs")
            yield
    else:
        with closing(sqlite3.connect(cli.location, isolation_level=None)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield


@pytest.mark.parametrize(("verb", "lock"), [("stop", locked), ("kill", locked), ("kill", locked_by_another_program)])
def test_a_request_by_hand_reaches_the_job_while_the_database_is_locked(shared_cli, verb, lock):
    cli = shared_cli
    job = start(cli)
    with lock(cli):
        request = cli.start("job", verb, 1, stderr=subprocess.PIPE)
        assert_ends(job)
    assert request.wait(20) == 0
    assert ending(cli) == ("stopped", EXIT_CODES[verb])
    assert recorded(cli)[0].reason.endswith("by an operator")


def test_timers_reach_their_jobs_while_the_database_is_locked(shared_cli):
    cli = shared_cli
    for verb in EXIT_CODES:
        cli("trigger", "add", verb, "--at", "now", f"--{verb}-after", "1s", "--", cli.gated())
    cli("tick")
    with locked(cli):
        pids = cli.started(2).values()
        eventually(lambda: not any(map(is_alive, pids)), SOON)
    eventually(lambda: all(job.ended_at for job in recorded(cli)))
    assert {job.trigger: (job.state, job.exit_code) for job in recorded(cli)} == {
        verb: ("stopped", code) for verb, code in EXIT_CODES.items()
    }


@pytest.mark.parametrize("verb", EXIT_CODES)
def test_a_request_by_hand_reaches_the_job_while_the_state_file_cannot_grow(cli, verb):
    job = start(cli)
    result = cli("job", verb, 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert "The signal is sent" in result.stderr
    assert_ends(job)
    assert ending(cli) == ("stopped", EXIT_CODES[verb])


def test_a_kill_reaches_the_job_while_the_server_takes_no_connection(tmp_path, server):
    import psycopg

    with closing(Shell(tmp_path, server.new_database())) as cli:
        job = start(cli)
        name = psycopg.conninfo.conninfo_to_dict(cli.location)["dbname"]
        with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
            connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            assert "The signal is sent" in cli("job", "kill", 1, status=None).stderr
            assert_ends(job)
            connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert ending(cli) == ("stopped", 137)


@pytest.mark.parametrize("verb", EXIT_CODES)
def test_a_request_by_hand_reaches_a_job_that_is_suspended_with_its_supervisor(cli, verb):
    job = start(cli)
    for process in (job.parent(), job):
        process.suspend()
    cli("job", verb, 1)
    assert_ends(job)
    assert ending(cli) == ("stopped", EXIT_CODES[verb])


def test_the_daemon_keeps_the_timers_of_suspended_supervisors(cli):
    for verb in EXIT_CODES:
        body = cli.gated(before="kill -STOP $PPID")
        cli("trigger", "add", verb, "--at", "now", f"--{verb}-after", "1s", "--", body)
    cli.start("daemon")
    cli.started(2)
    eventually(lambda: all(job.ended_at for job in recorded(cli)), SOON)
    assert {job.trigger: job.exit_code for job in recorded(cli)} == EXIT_CODES


def test_a_kill_reaches_a_job_without_a_supervisor_while_the_database_is_locked(cli):
    job = start(cli)
    os.kill(job.ppid(), signal.SIGKILL)
    with locked(cli):
        request = cli.start("job", "kill", 1)
        assert_ends(job)
    assert request.wait(20) == 0
    assert ending(cli)[0] == "stopped"


@pytest.mark.parametrize(
    "call",
    ["os.fork = subprocess.Popen.__init__", "os.posix_spawn", "subprocess.Popen.__init__"],
    ids=["the supervisor", "the stand-by shell", "the command"],
)
def test_a_job_stays_pending_while_no_process_is_free_and_then_runs_once(cli, call):
    cli("trigger", "add", "t", "--queue", "q", "--each-item", "--shell", "echo >> ran")
    cli("queue", "add", "q", "{}")
    cli("tick", env={"PYTHONPATH": str(cli.write("site/sitecustomize.py", NO_PROCESS.format(call)).parent)})
    eventually(lambda: not cli.processes(), SOON)
    assert ([job.state for job in recorded(cli)], cli.lines("ran")) == (["pending"], [])
    assert cli("tick", "--wait").stderr == ""
    assert ([job.state for job in recorded(cli)], cli.lines("ran")) == (["successful"], [""])


def test_a_job_stays_pending_however_few_descriptors_are_free_and_then_runs_once(shared_cli):
    cli = shared_cli
    cli("trigger", "add", "t", "--at", "now", "--shell", "echo >> ran")
    cli("tick", "--no-start")
    for most in range(8, 40):
        cli("tick", status=None, preexec_fn=lambda most=most: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most)))
        eventually(lambda: not cli.processes(), SOON)
        if cli.lines("ran"):
            break
        assert recorded(cli)[0].state in ("pending", "running"), recorded(cli)[0].reason
    assert most > 8
    assert cli("tick", "--wait").stderr == ""
    assert ([job.state for job in recorded(cli)], cli.lines("ran")) == (["successful"], [""])


def test_a_removed_work_directory_is_made_again_with_the_running_jobs_log(shared_cli):
    cli = shared_cli
    start(cli)
    [log] = cli.directory.rglob("logs/1.log")
    shutil.rmtree(log.parents[1])
    cli("trigger", "start-now", "t", "--force")
    assert cli("tick").stderr == ""
    cli.started(2)
    cli.release()
    eventually(lambda: all(job.ended_at for job in recorded(cli)))
    assert [job.state for job in recorded(cli)] == ["successful"] * 2
    assert [log.with_stem(stem).read_text() for stem in "12"] == ["first\nlast\n"] * 2


def test_a_stop_reaches_a_job_whose_work_directory_was_just_removed(cli):
    job = start(cli)
    shutil.rmtree(f"{cli.location}-work")
    cli("job", "stop", 1)
    assert_ends(job)
    assert ending(cli) == ("stopped", 143)
