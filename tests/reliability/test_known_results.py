"""A result that a worker knows gets recorded, through a restart of the database, Ctrl-C and SIGTERM."""

import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from rpatrig.engine.setup import queues
from rpatrig.store import opening
from tests.support import postgres
from tests.support.shell import Shell, eventually
from tests.support.world import World

WORKER = """
import os, signal, sys, time
import rpatrig

def note(name, text=""):
    with open(name, "a") as file:
        print(text, file=file)

def pay(item):
    note("begun", item.id)
    while not os.path.exists("go-all"):
        time.sleep(0.01)
    note("paid", item.id)
    return {"receipt": item.id}

signal.signal(signal.SIGINT, signal.default_int_handler)
queue = rpatrig.connect().queue("q")
"""

# For what does not depend on the kind of database.
on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


@pytest.fixture
def start():
    """Start a Python worker, and wait until it has begun on its first item."""
    started = []

    def start(cli, program):
        command = [sys.executable, "-c", WORKER + program]
        with open(cli.directory / "said", "w") as said:
            started.append(subprocess.Popen(command, cwd=cli.directory, env=cli.env, stderr=said))
        eventually(lambda: cli.lines("begun"))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def fill(world, count):
    world.engine.clock = time.time
    world.do(queues.create, "q", {"retries": 1})
    world.add_items("q", count)


@pytest.fixture
def three(world):
    fill(world, 3)


@pytest.fixture
def own_server(needs_postgres):
    server = postgres.Server()
    yield server
    server.remove()


def test_every_kind_of_worker_keeps_its_result_through_a_restart_of_the_database(own_server, tmp_path, start):
    world = World(own_server.new_database())
    cli = Shell(tmp_path, world.location)
    try:
        fill(world, 4)
        world.claim("q"), world.claim("q")
        worker = start(cli, "queue.work(pay)")
        own_server.stop("immediate")
        cli.release()
        commands = [
            cli.start("item", "complete", "1.1", "--output", "7", stderr=subprocess.PIPE),
            cli.start("item", "fail", "2.1", "--business", "--reason", "no IBAN", stderr=subprocess.PIPE),
        ]
        for command in commands:
            assert "Trying again" in command.stderr.readline()
        eventually(lambda: "keeps trying" in "".join(cli.lines("said")))
        worker.send_signal(signal.SIGINT)
        own_server.start()
        assert [process.wait(20) for process in (*commands, worker)] == [0, 0, -signal.SIGINT]
        world.restart()
        assert [(item.state, item.attempts, item.output, item.reason) for item in map(world.item, (1, 2, 3, 4))] == [
            ("successful", 1, "7", None),
            ("failed", 1, None, "no IBAN"),
            ("successful", 1, '{"receipt":3}', None),
            ("new", 0, None, None),
        ]
        assert (cli.lines("paid"), world.alerts()) == (["3"], [])
    finally:
        cli.close()
        world.engine.close()


def test_commands_that_wait_or_follow_outlast_a_restart_of_the_database(own_server, tmp_path):
    cli = Shell(tmp_path, own_server.new_database())
    try:
        cli("trigger", "add", "t", "--at", "now", "--", cli.gated())
        tick = cli.start("tick", "--wait")
        cli.started(1)
        waiting = cli.start("job", "wait", 1, stderr=subprocess.PIPE)
        with open(tmp_path / "followed", "w") as file:
            cli.start("events", "--follow", stdout=file)
        eventually(lambda: cli.lines("followed"))
        with closing(opening.backend(cli.location)) as db:
            others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle'"
            eventually(lambda: db.value(others) >= 6)  # Each listens on a second connection.
        own_server.stop("immediate")
        assert "Trying again" in waiting.stderr.readline()
        own_server.start()
        cli.release()
        assert (waiting.wait(30), tick.wait(30), cli.states()) == (0, 0, ["successful"])
        eventually(lambda: any("is successful" in line for line in cli.lines("followed")))
    finally:
        cli.close()


def test_work_goes_on_when_its_connection_is_cut_during_every_item(server, tmp_path, start):
    world = World(server.new_database())
    fill(world, 5)
    world.engine.close()
    cli = Shell(tmp_path, world.location)
    cli.release()
    program = """
import psycopg
other = psycopg.connect(os.environ["RPATRIG_DB"], autocommit=True)
cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid != %s"
queue.work(lambda item: other.execute(cut, [other.info.backend_pid]) and pay(item))"""
    assert start(cli, program).wait(20) == 0
    assert (cli.lines("paid"), world.counts("q")) == (list("12345"), {"successful": 5})
    world.engine.close()


@pytest.mark.parametrize(
    ("number", "prelude", "status"),
    [
        (signal.SIGINT, "", -signal.SIGINT),
        (signal.SIGTERM, "signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))", 7),
    ],
    ids=["Ctrl-C", "a handler that exits"],
)
def test_a_signal_while_the_result_waits_for_the_lock_loses_nothing(
    world, three, shared_cli, start, number, prelude, status
):
    # The note comes from the output's own encoding, which is after the handler has returned.
    program = """
class Receipt(dict):
    def items(self):
        note("returned")
        return super().items()
queue.work(lambda item: Receipt(pay(item)))"""
    worker = start(shared_cli, prelude + program)
    with world.engine.transaction("write"):
        shared_cli.release()
        eventually(lambda: shared_cli.lines("returned"))
        worker.send_signal(number)
        worker.send_signal(number)
    assert worker.wait(20) == status
    assert (shared_cli.lines("paid"), world.counts("q")) == (["1"], {"successful": 1, "new": 2})


@on_sqlite
def test_ctrl_c_inside_the_handler_abandons_only_its_item(world, three, shared_cli, start):
    worker = start(shared_cli, "queue.work(lambda item: item.id == 1 or pay(item), batch=3)")
    worker.send_signal(signal.SIGINT)
    assert worker.wait(20) == -signal.SIGINT
    assert [world.item(number).state for number in (1, 2, 3)] == ["successful", "abandoned", "new"]


def test_after_sigterm_work_finishes_its_item_and_returns_and_a_second_call_ends_the_program(
    world, three, shared_cli, start
):
    worker = start(shared_cli, "note('returned', queue.work(pay, batch=3)); queue.work(pay); note('returned', 'again')")
    worker.terminate()
    shared_cli.release()
    assert worker.wait(20) == -signal.SIGTERM
    assert (shared_cli.lines("returned"), world.counts("q")) == (["1"], {"successful": 1, "new": 2})
    assert world.item(2).attempts == 0


@on_sqlite
def test_an_exception_after_sigterm_abandons_the_item(world, three, shared_cli, start):
    worker = start(shared_cli, "queue.work(lambda item: pay(item) and 1 / 0)")
    worker.terminate()
    shared_cli.release()
    assert worker.wait(20) == 0
    assert world.counts("q") == {"abandoned": 1, "new": 2}


@on_sqlite
def test_sigterm_lets_workers_in_a_thread_pool_finish_their_items(world, three, shared_cli, start):
    program = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor() as pool:
    for _ in range(2):
        pool.submit(queue.work, pay)"""
    worker = start(shared_cli, program)
    eventually(lambda: len(shared_cli.lines("begun")) == 2)
    worker.terminate()
    shared_cli.release()
    worker.wait(20)
    assert world.counts("q") == {"successful": 2, "new": 1}


@on_sqlite
def test_job_stop_lets_a_python_worker_finish_its_item(world, three, shared_cli):
    cli = shared_cli
    command = [sys.executable, str(cli.write("worker.py", WORKER + "queue.work(pay)"))]
    world.add_trigger("t", queue="q", cwd=str(cli.directory), command=command)
    cli("tick")
    eventually(lambda: cli.lines("begun"))
    cli("job", "stop", 1)
    cli.release()
    eventually(lambda: world.job(1).ended_at)
    assert (world.counts("q"), world.alerts()) == ({"successful": 1, "new": 2}, [])


@on_sqlite
def test_a_programs_own_sigterm_handler_that_raises_abandons_the_item(world, three, shared_cli, start):
    program = """
def leave(number, frame):
    raise RuntimeError("told to stop")
signal.signal(signal.SIGTERM, leave)
queue.work(lambda item: item.id > 1 or pay(item))"""
    worker = start(shared_cli, program)
    worker.terminate()
    worker.wait(20)
    assert (world.item(1).state, world.item(1).attempts) == ("abandoned", 1)
