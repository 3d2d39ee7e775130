"""Accounts, machines, hosts and folders: where jobs run, and what may not be taken away."""

import pytest

from rpatrig.engine.jobs import job_control
from rpatrig.engine.scheduler import heartbeats, pause
from rpatrig.engine.setup import calendars, fleet, processes, queues, triggers
from rpatrig.model.definitions import Account, Host, Machine, Queue
from rpatrig.model.errors import RpatrigError, UnconfirmedError
from rpatrig.store import catalog


@pytest.fixture(autouse=True)
def bank(world):
    world.do(fleet.add, Account, "payroll", {})
    world.do(fleet.add, Machine, "bank", {"runtimes": 2})
    for name in ("bank-1", "bank-2"):
        world.do(fleet.add_host, name, {"machine": "bank"})


def start(world, name, **options):
    world.add_trigger(name, cron="0 0 1 1 *", **options)
    return world.do(job_control.start_now, name, {})


def places(world):
    return [(job.account, job.host) for job in world.jobs()]


def status(world, name):
    return catalog.get(world.db, Host, name).status(world.now, 600)


def test_each_kind_of_target(world):
    start(world, "host", machine="bank", host="bank-2")
    start(world, "pair", machine="bank", account="payroll")
    start(world, "machine", machine="bank")
    start(world, "account", account="payroll")
    for host in ("local", "bank-1", "bank-2"):
        world.tick(host=host)
    assert places(world) == [("default", "bank-2"), ("payroll", "bank-1"), ("default", "bank-1"), ("payroll", "local")]


def test_each_mapped_pair_gets_its_own_jobs(world):
    start(world, "t", map=["payroll:bank:bank-1", "default:default"], jobs=2)
    world.tick()
    world.tick(host="bank-1")
    assert places(world) == [("payroll", "bank-1")] * 2 + [("default", "local")] * 2


def test_dynamic_jobs_go_to_the_least_busy_account(world):
    start(world, "t", jobs=4)
    world.tick()
    assert [account for account, _ in places(world)] == ["default", "payroll", "default", "payroll"]


def test_priority_comes_before_age_and_a_job_that_cannot_be_placed_blocks_none(world):
    world.do(fleet.edit, Machine, "default", {"runtimes": 2})
    start(world, "elsewhere", machine="bank", priority="high", jobs=5)
    for name, priority in (("low", "low"), ("older", "normal"), ("newer", "normal"), ("high", "high")):
        start(world, name, priority=priority)
    world.tick()
    assert [job.trigger for job in world.jobs(state="running")] == ["older", "high"]


def test_a_hosts_status_follows_its_passes(world):
    assert status(world, "bank-1") == "disconnected"
    world.tick(host="bank-1")
    assert status(world, "bank-1") == "connected"
    world.tick("11m")
    world.tick("1m")
    assert status(world, "bank-1") == "unresponsive"
    assert [alert.kind for alert in world.alerts()] == ["host"]
    world.tick(host="bank-1")
    world.do(heartbeats.check_out, "bank-1")
    assert status(world, "bank-1") == "disconnected"


def test_nothing_starts_after_a_clean_stop(world):
    start(world, "t", machine="bank", jobs=3)
    world.tick(host="bank-1")
    world.do(heartbeats.check_out, "bank-1")
    world.end(1)
    assert world.states() == ["successful", "running", "pending"]


def test_pausing_one_host_leaves_the_others(world):
    world.do(pause.set_paused, "bank-1", paused=True)
    start(world, "t", machine="bank")
    world.tick(host="bank-1")
    world.tick(host="bank-2")
    assert world.job(1).host == "bank-2"


def test_targeting_a_host_that_is_not_connected_needs_a_yes(world):
    options = {"every": "1h", "command": ["true"], "machine": "bank", "host": "bank-1"}
    with pytest.raises(UnconfirmedError, match="disconnected"):
        world.do(triggers.add, "t", options)
    world.tick(host="bank-1")
    assert world.do(triggers.add, "t", options).host == "bank-1"


def test_a_host_needs_its_machine_and_an_unknown_one_makes_no_pass(world):
    with pytest.raises(RpatrigError, match="--machine bank"):
        start(world, "t", host="bank-1")
    with pytest.raises(RpatrigError, match='Did you mean "bank-1"'):
        world.tick(host="bank1")


@pytest.mark.parametrize(
    "removal",
    [
        lambda tx: fleet.delete(tx, Account, "payroll"),
        lambda tx: fleet.delete(tx, Machine, "bank"),
        lambda tx: fleet.delete(tx, Host, "bank-1"),
        lambda tx: fleet.assign(tx, "default", Account, "payroll", assigned=False),
        lambda tx: fleet.assign(tx, "default", Machine, "bank", assigned=False),
        lambda tx: fleet.assign(tx, "default", Queue, "q", assigned=False),
        lambda tx: queues.delete(tx, "q", confirmed=True),
        lambda tx: calendars.delete(tx, "BankHoliday"),
        lambda tx: processes.delete(tx, "pay"),
    ],
)
def test_nothing_in_use_is_removed_and_the_refusal_names_its_user(world, removal):
    world.add_trigger("pay", queue="q", account="payroll", machine="bank", host="bank-1", calendar="BankHoliday")
    with pytest.raises(RpatrigError, match='used by trigger "pay"'):
        world.do(removal)


def test_an_unfinished_job_keeps_its_account_in_use(world):
    start(world, "t", account="payroll")
    world.edit_trigger("t", account=None)
    with pytest.raises(RpatrigError, match="used by job 1"):
        world.do(fleet.delete, Account, "payroll")


def test_a_folder_uses_only_what_is_assigned_to_it(world):
    world.do(fleet.add_folder, "finance")
    world.do(queues.create, "q", {})
    options = {"queue": "q", "folder": "finance", "account": "payroll"}
    for kind, name in ((Queue, "q"), (Account, "payroll")):
        with pytest.raises(RpatrigError, match=f"folder assign finance --{kind.__name__.lower()} {name}"):
            world.add_trigger("t", **options)
        world.do(fleet.assign, "finance", kind, name, assigned=True)
    world.do(fleet.assign, "finance", Machine, "bank", assigned=True)
    world.add_trigger("t", **options)
    world.add_item("q")
    world.tick()
    assert world.states() == ["pending"]
    world.tick(host="bank-1")
    assert places(world) == [("payroll", "bank-1")]
    with pytest.raises(RpatrigError, match="already has trigger"):
        world.add_trigger("second", queue="q")


def test_deleting_a_trigger_stops_its_pending_jobs_and_spares_the_running_one(world):
    start(world, "t", machine="bank", jobs=3)
    world.tick(host="bank-1")
    world.do(triggers.delete, "t")
    world.end(1)
    assert world.states() == ["successful", "running", "stopped"]
    assert world.job(3).reason == "its trigger was deleted"
    assert world.add_trigger("t", every="1h", command=["false"])


def test_a_job_that_was_declared_lost_but_ran_on_raises_an_alert(world):
    start(world, "t", machine="bank")
    world.tick(host="bank-1")
    if not world.db.spans_computers:
        assert world.do(job_control.declare_lost, 1).state == "terminating"  # On one computer it is simply killed.
        return
    world.do(lambda tx: catalog.update(tx.db, catalog.get(tx.db, Host, "bank-1"), bound_to="another"))
    world.move("11m")
    world.do(job_control.declare_lost, 1)
    world.end(1)
    world.end(1)
    assert (world.job(1).state, world.job(1).exit_code) == ("faulted", 0)
    assert ["ran on" in alert.message for alert in world.alerts()] == [False, True]
