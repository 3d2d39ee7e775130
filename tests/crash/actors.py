"""The installation that the harness attacks, and the programs that use it.

Each writes what it does to the file `effects`, which rpatrig knows nothing of.
"""

import multiprocessing
import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import rpatrig
from rpatrig.cli import main
from rpatrig.model.errors import OutageError
from tests.crash.sabotage import log

JOBS_PER_FIRING = 2
TIME_TRIGGERS = ("every", "cron")
RETRIES = {"once": 0, "retried": 2, "outside": 0}
JOB_QUEUES = ("once", "retried")

_JOB = """
echo "job-began $RPATRIG_JOB_ID" >> effects
sleep 0.0$((RPATRIG_JOB_ID % 7))
echo "job-ended $RPATRIG_JOB_ID $((RPATRIG_JOB_ID % 4))" >> effects
exit $((RPATRIG_JOB_ID % 4))
"""
_ITEM = """
echo "item-began $RPATRIG_DATA_KEY $$" >> effects
sleep 0.0$((RPATRIG_ITEM_ID % 3))
echo "item-ended $RPATRIG_DATA_KEY $$" >> effects
"""
_FIRING = ["--jobs", str(JOBS_PER_FIRING), "--strategy", "no-limit", "--shell", _JOB]
_SCALING = ["--max-jobs", "3", "--items-per-job", "2", "--each-item", "--shell", _ITEM]
_CLAIMS = ["--retry-abandoned", "--claim-timeout", "3s"]
# No queue is unique, so nothing hides an item that went in twice.
SET_UP = [
    *(["queue", "create", name, "--retries", str(count), *_CLAIMS] for name, count in RETRIES.items()),
    *(["trigger", "add", name, "--queue", name, *_SCALING] for name in JOB_QUEUES),
    ["trigger", "add", "by-hand", "--every", "52w", *_FIRING],
    ["trigger", "add", "every", "--every", "1s", *_FIRING],
    ["trigger", "add", "cron", "--cron", "* * * * * ?", *_FIRING],
]


def command(*arguments):
    """The command line, through its real entry point."""
    sys.argv = ["rpatrig", *arguments]
    main.main()


def _announce(count):
    """Data for items that are added together, and the name under which that add is acknowledged."""
    batch = f"{random.getrandbits(64):x}"
    log("effects", "adding", batch, count)
    return batch, [{"key": f"{batch}/{number}"} for number in range(count)]


def add_by_command():
    count, queue = random.choice((1, 5)), random.choice(list(RETRIES))
    batch, rows = _announce(count)
    leave = os._exit

    def acknowledge(status):
        if status == 0:
            log("effects", "added", batch)
        leave(status)

    os._exit = acknowledge
    if count == 1:
        command("queue", "add", queue, "--set", f"key={rows[0]['key']}")
    with open(f"{batch}.csv", "w") as file:
        file.writelines(["key\n", *(f"{row['key']}\n" for row in rows)])
    command("queue", "bulk-add", queue, file.name)


def _add(db, queues=tuple(RETRIES), adds=4):
    for _ in range(adds):
        queue = db.queue(random.choice(queues))
        batch, rows = _announce(random.choice((1, 1, 3)))
        queue.add(rows[0]) if len(rows) == 1 else queue.add_many(rows)
        log("effects", "added", batch)


def _work(db):
    def handle(item):
        log("effects", "item-began", item.data["key"], os.getpid())
        time.sleep(0.005)
        log("effects", "item-ended", item.data["key"], os.getpid())

    db.queue("outside").work(handle, batch=random.choice((1, 1, 3)))


def add_from_python(queues=tuple(RETRIES), adds=4):
    with rpatrig.connect() as db:
        _add(db, queues, adds)


def work():
    with rpatrig.connect() as db:
        _work(db)


def share_among_threads():
    log("shared", "among-threads")
    with rpatrig.connect() as db, ThreadPoolExecutor() as pool:
        for task in [pool.submit(use, db) for use in (_add, _work, _add)]:
            task.result()


def share_across_forks():
    """Fork while another thread is writing, and close the connection while the children use it."""
    log("shared", "across-forks")
    with rpatrig.connect() as db, ThreadPoolExecutor() as pool:
        adding = pool.submit(_add, db)
        children = [
            multiprocessing.get_context("fork").Process(target=_in_child, args=(use, db)) for use in (_add, _work)
        ]
        for child in children:
            child.start()
        adding.result()
    for child in children:
        child.join()


def _in_child(use, db):
    try:
        use(db)
    except OutageError as outage:
        print(f"Error: {outage.message}", flush=True)


def write_in_a_crowd(gate, opener):
    os.close(opener)
    os.read(gate, 1)  # It returns once the whole crowd is there.
    add_from_python(["outside"], adds=15)
    work()
