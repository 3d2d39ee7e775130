"""A job waits until it can take all its locks."""

from rpatrig.engine.jobs import job_control
from rpatrig.engine.reports import lock_usage
from rpatrig.engine.setup import fleet, locks, processes
from rpatrig.model.definitions import Machine


def add_and_start(world, **triggers):
    for name, names in triggers.items():
        world.add_trigger(name, manual=True, lock=names)
        world.do(job_control.start_now, name, {}, force=True)
    world.tick()


def test_waiters_go_oldest_first_and_hold_up_no_other_job(world):
    world.do(fleet.edit, Machine, "default", {"runtimes": 3})
    add_and_start(world, a=["erp"], b=["erp", "bank"], c=["erp"], d=["bank"], e=[])
    assert world.running() == ["a", "d", "e"]
    assert world.do(lock_usage.locks)[1] == {"name": "erp", "limit": 1, "holders": [1], "waiters": [2, 3]}
    world.run("d")
    world.run("a")
    assert world.running() == ["b", "e"]


def test_a_counted_lock_takes_so_many_and_an_edit_binds_those_that_wait(world):
    world.do(locks.set_limit, "sap", {"limit": 2})
    add_and_start(world, a=["sap"], b=["sap"], c=["sap"], d=["other"])
    world.do(processes.edit, "c", {"lock": ["other"]})
    world.run("a")
    assert world.running() == ["b", "d"]


def test_it_is_held_while_stopping_and_free_while_suspended(world):
    add_and_start(world, a=["erp"], b=["erp"])
    world.do(job_control.suspend, 1, None)
    world.run("a")
    world.do(job_control.resume_by_hand, 1)
    world.do(job_control.stop, 2)
    world.tick()
    assert world.states() == ["resumed", "stopping"]
    world.end(2)
    assert world.running() == ["a"]


def test_a_busy_host_does_not_keep_a_lock_from_an_older_job_on_another(world):
    world.do(fleet.add_host, "far", {})
    world.tick(host="far")
    for name, host in (("a", "local"), ("b", "far"), ("c", "local")):
        world.add_trigger(name, manual=True, lock="erp", machine="default", host=host)
        world.start(name)
    world.run("a")
    world.tick(host="far")
    assert world.running() == ["b"]
