"""One connection, used from several threads or on both sides of a fork."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import rpatrig
from rpatrig.engine.setup import queues
from rpatrig.store import items
from tests.support.shell import eventually

PRELUDE = """
import multiprocessing, os, signal, sys, threading, time
import rpatrig

db = rpatrig.connect(sys.argv[1])
queue = db.queue("q")

def note(name, text=""):
    with open(name, "a") as file:
        print(text, file=file)

def add(who, count):
    for n in range(count):
        note("acknowledged", f"{queue.add({}, reference=f'{who}-{n}')} {who}-{n}")

def fork(work):
    if not (pid := os.fork()):
        status = 1
        try:
            work()
            status = 0
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(status)
    return pid

def wait(*pids):
    assert [os.waitpid(pid, 0)[1] for pid in pids] == [0] * len(pids)
"""


@pytest.fixture
def queue(world):
    world.do(queues.create, "q", {"unique": True})
    with rpatrig.connect(world.location) as db:
        yield db.queue("q")


@pytest.fixture
def start(world, queue, tmp_path):
    """Start a program in a process group that ends with the test."""
    started = []

    def start(program):
        command = [sys.executable, "-c", PRELUDE + program, world.location]
        started.append(subprocess.Popen(command, cwd=tmp_path, process_group=0))
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def stored(world):
    return list(items.search(world.db, "q", None, None, None))


def assert_all_kept(world, tmp_path, count):
    acknowledged = (tmp_path / "acknowledged").read_text().splitlines()
    assert len(acknowledged) == count
    assert sorted(f"{item.id} {item.reference}" for item in stored(world)) == sorted(acknowledged)


def test_threads_lose_no_item_though_others_are_refused_or_close_the_connection(world, queue):
    queue.add({}, reference="taken")
    with rpatrig.connect(world.location) as db:
        shared = db.queue("q")

        def add(n):
            with pytest.raises(rpatrig.DuplicateError):
                shared.add({}, reference="taken")
            if n % 25 == 0:
                db.close()
            return shared.add({}, reference=str(n))

        with ThreadPoolExecutor(6) as pool:
            ids = list(pool.map(add, range(100)))
    assert {item.id: item.reference for item in stored(world)[1:]} == dict(zip(ids, map(str, range(100)), strict=True))


def test_bulk_adds_from_threads_are_each_all_or_nothing(world, queue):
    def add(batch):
        rows = [{"n": f"{batch}-{n}"} for n in range(50)]
        with suppress(rpatrig.RpatrigError):
            return queue.add_many(iter(rows + rows[: batch % 2]), reference_field="n")
        return 0

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add, range(8))) == [50, 0] * 4
    assert {item.reference for item in stored(world)} == {f"{b}-{n}" for b in range(0, 8, 2) for n in range(50)}


def test_workers_in_threads_do_each_item_once_and_record_its_own_output(world, queue):
    queue.add_many(({"n": n} for n in range(100)), reference_field="n")
    done = []

    def pay(item):
        done.append(item.id)
        return {"id": item.id, "queue": sum(queue.counts().values())}

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: queue.work(pay), range(4))) == 100
    assert sorted(done) == list(range(1, 101))
    assert [json.loads(item.output) for item in stored(world)] == [{"id": n, "queue": 100} for n in range(1, 101)]


def test_parent_children_and_grandchildren_lose_no_item(world, start, tmp_path):
    program = """
add("before", 1)
def family(name):
    grandchild = fork(lambda: add(f"{name}'s", 10))
    add(name, 10)
    db.close()
    wait(grandchild)
children = [fork(lambda: family(name)) for name in "ab"]
add("parent", 10)
wait(*children)
add("after", 1)"""
    assert start(program).wait(30) == 0
    assert_all_kept(world, tmp_path, 52)


def test_a_child_goes_on_after_its_parent_has_closed_the_last_connection_and_gone(world, queue, start, tmp_path):
    program = """
add("before", 1)
parent = os.getpid()
def daemon():
    add("early", 5)
    note("ready")
    while os.getppid() == parent:
        time.sleep(0.01)
    add("late", 5)
    note("finished")
fork(daemon)
while not os.path.exists("ready"):
    time.sleep(0.01)
db.close()"""
    world.engine.close()
    queue._engine.close()
    assert start(program).wait(30) == 0
    eventually((tmp_path / "finished").exists, 10)
    assert_all_kept(world, tmp_path, 11)


def test_forks_while_other_threads_write_lose_no_item_and_do_not_hang(world, start, tmp_path):
    program = """
threads = [threading.Thread(target=add, args=(name, 40)) for name in "ab"]
for thread in threads:
    thread.start()
wait(*[fork(lambda: add(n, 2)) for n in range(6)])
for thread in threads:
    thread.join()"""
    assert start(program).wait(30) == 0
    assert_all_kept(world, tmp_path, 92)


def test_a_handler_and_a_bulk_adds_rows_may_use_a_pool_of_processes(world, start, tmp_path):
    program = """
def count(n):
    return {"n": n, "seen": sum(queue.counts().values())}
def rows():
    yield {"n": 0}
    with multiprocessing.get_context("fork").Pool(1) as pool:
        yield from pool.map(count, [1])
def pay(item):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.map(count, [item.id])[0]
assert queue.add_many(rows(), reference_field="n") == 2
assert queue.work(pay) == 2"""
    assert start(program).wait(30) == 0
    assert [json.loads(item.output) for item in stored(world)] == [{"n": 1, "seen": 2}, {"n": 2, "seen": 2}]


def test_a_child_does_not_keep_the_write_lock_of_a_parent_that_is_killed(world, start, tmp_path):
    program = """
add("before", 1)
with db._engine.transaction("write"):
    fork(lambda: (note("forked"), time.sleep(60)))
    time.sleep(60)"""
    parent = start(program)
    eventually((tmp_path / "forked").exists, 10)
    parent.kill()
    assert start('add("after", 1)').wait(10) == 0
    assert_all_kept(world, tmp_path, 2)
