"""Cost follows the work that is due. SQLite counts its own steps, which is exact where a clock is not."""

import pytest

from rpatrig.engine.items import add_items
from rpatrig.engine.jobs import job_control
from rpatrig.engine.setup import fleet, triggers
from rpatrig.model.definitions import Machine
from rpatrig.model.items import NORMAL
from rpatrig.store import events, items, jobs
from tests.support.world import World


def grown(directory, size):
    world = World(str(directory / f"{size}.db"))
    world.add_trigger("pay", queue="q")
    world.do(fleet.add, Machine, "elsewhere", {})
    world.add_trigger("stuck", every="1d", jobs=size, machine="elsewhere", alert_pending="1w")
    world.do(job_control.start_now, "stuck", {})
    options = {"process": "stuck", "cron": "0 9 * * *"}
    world.do(lambda tx: [triggers.add(tx, f"t{n}", options) for n in range(size)])
    for postpone in (None, None, world.now + 86400):
        add_items.add_many(world.engine, "q", ((n, "{}", f"r{n}", NORMAL, None, postpone) for n in range(size)))
    with world.engine.transaction("write") as tx:
        for item in items.claim(tx.db, "q", None, tx.now, tx.now, size):
            items.finish(tx.db, item, "successful", (None, None, None), tx.now)
    world.tick()
    return world


@pytest.fixture(scope="module")
def small_and_large(tmp_path_factory):
    directory = tmp_path_factory.mktemp("grown")
    return grown(directory, 300), grown(directory, 3000)


def steps(world, action):
    counted = []
    world.db.value("SELECT 1")
    world.db._connection.set_progress_handler(lambda: counted.append(1), 1)
    action(world)
    world.db._connection.set_progress_handler(None, 1)
    return len(counted)


def end_the_running_job(world):
    world.end(world.jobs(state="running")[0].id)


ACTIONS = {
    "idle pass": lambda world: world.tick("2m"),
    "status --check": lambda world: world.problems(),
    "add": lambda world: world.add_item("q"),
    "claim and finish": lambda world: world.finish(world.claim("q")),
    "job end": end_the_running_job,
    "start-now": lambda world: world.do(job_control.start_now, "t7", {}),
    "some items": lambda world: list(items.search(world.db, "q", None, None, 10)),
    "some new items": lambda world: list(items.search(world.db, "q", "new", None, 10)),
    "an item by reference": lambda world: list(items.search(world.db, "q", None, "r7", 10)),
    "some jobs": lambda world: list(jobs.search(world.db, limit=10)),
    "a trigger's jobs": lambda world: list(jobs.search(world.db, trigger="stuck", limit=10)),
    "recent jobs": lambda world: list(jobs.search(world.db, since=world.now + 1, limit=10)),
    "faulted jobs": lambda world: list(jobs.search(world.db, state="faulted", limit=10)),
    "alerts": lambda world: list(events.search(world.db, events.Filter(level="error"), 10)),
}


@pytest.mark.parametrize("name", ACTIONS)
def test_ten_times_the_rows_take_no_more_steps(small_and_large, name):
    small, large = (steps(world, ACTIONS[name]) for world in small_and_large)
    assert 0 < large <= small * 1.05
