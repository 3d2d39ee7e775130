"""How many jobs a firing creates, and in which order they run."""

import pytest

from rpatrig.engine.jobs import job_control
from rpatrig.engine.setup import fleet, processes
from rpatrig.engine.triggers.create_jobs import ALREADY_PENDING
from rpatrig.model.definitions import Account, Machine


@pytest.fixture(autouse=True)
def one_process(world):
    world.do(processes.add, "p", {"command": ["true"]})


def runtimes(world, count):
    world.do(fleet.edit, Machine, "default", {"runtimes": count})


def pending(world):
    return world.states().count("pending")


def leave_pending(world, count):
    for job in world.jobs(state="pending")[count:]:
        world.do(job_control.stop, job.id)


def test_overlapping_triggers_on_one_runtime_run_oldest_first(world):
    runtimes(world, 1)
    for name, minute in (("c", 2), ("a", 0), ("b", 1)):
        world.add_trigger(name, cron=f"{minute} 9 * * *")
    for minute in range(3):
        world.tick(f"2027-03-01T09:0{minute}Z")
    order = []
    while running := world.jobs(state="running"):
        order += [job.trigger for job in running]
        world.end(running[0].id)
    assert order == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("first_ends", "states"), [(False, ["running", "pending"]), (True, ["successful", "running", "pending"])]
)
def test_third_firing_is_skipped_only_while_the_second_is_pending(world, first_ends, states):
    runtimes(world, 1)
    world.add_trigger("t", process="p", cron="20,21,25 11 * * *")
    world.tick("2027-03-01T11:20Z")
    world.tick("2027-03-01T11:21Z")
    if first_ends:
        world.end(1)
    world.tick("2027-03-01T11:25Z")
    assert world.states() == states
    skips = [(event.level, event.message) for event in world.events(kind="skipped")]
    assert skips == ([] if first_ends else [("warning", ALREADY_PENDING)])
    assert "--max-running 1" in world.events(kind="overlap")[0].message


def test_each_freed_runtime_takes_the_next_job(world):
    runtimes(world, 4)
    world.add_trigger("t", process="p", every="1h", jobs=7)
    world.tick("1h")
    assert world.states() == ["running"] * 4 + ["pending"] * 3
    world.end(2)
    assert world.states() == ["running", "successful", "running", "running", "running", "pending", "pending"]


@pytest.mark.parametrize(("first", "left", "second", "created"), [(20, 11, 13, 2), (20, 15, 13, 0), (13, 7, 20, 13)])
def test_second_trigger_tops_up_to_its_own_count(world, first, left, second, created):
    world.add_trigger("first", process="p", cron="0 9 * * *", jobs=first)
    world.add_trigger("second", process="p", cron="30 9 * * *", jobs=second)
    world.tick("2027-03-01T09:00Z", start=False)
    leave_pending(world, left)
    world.tick("2027-03-01T09:30Z", start=False)
    assert len(world.jobs(trigger="second")) == created
    assert bool(world.events(kind="skipped")) == (created == 0)


@pytest.mark.parametrize(("counts", "created"), [((13, 20), [13, 7]), ((3, 5), [3, 2])])
def test_triggers_that_fire_together_share_the_larger_count(world, counts, created):
    for name, count in zip("ba", counts, strict=True):
        world.add_trigger(name, process="p", cron="0 9 * * *", jobs=count)
    world.tick("2027-03-01T09:00Z")
    assert [len(world.jobs(trigger=name)) for name in "ba"] == created


def test_pending_jobs_never_pass_the_count(world):
    world.add_trigger("t", process="p", every="30m", jobs=10)
    world.tick("30m", start=False)
    leave_pending(world, 6)
    world.tick("30m", start=False)
    assert (len(world.jobs()), pending(world)) == (14, 10)


def test_per_trigger_counts_running_jobs_too(world):
    world.add_trigger("t", process="p", every="30m", jobs=9, strategy="per-trigger")
    world.tick("30m")
    world.end(1)
    world.end(2)
    world.tick("30m")
    assert len(world.jobs()) == 11


def test_no_limit_setting_creates_the_full_count_each_time(world):
    world.set(jobs_count_strategy="NoLimit")
    world.add_trigger("t", process="p", every="30m", jobs=5)
    for _ in range(3):
        world.tick("30m", start=False)
    assert pending(world) == 15


def test_adding_a_host_to_the_target_creates_a_full_set_again(world):
    world.do(fleet.add, Account, "A1", {})
    world.do(fleet.add, Machine, "MT1", {})
    world.do(fleet.add_host, "H1", {"machine": "MT1"})
    world.add_trigger("t", process="p", every="30m", jobs=10, account="A1", machine="MT1")
    world.tick("30m")
    world.edit_trigger("t", host="H1")
    world.tick("30m")
    assert pending(world) == 20


def test_other_inputs_are_not_swallowed(world):
    for region in ("EU", "US"):
        world.add_trigger(region, process="p", every="30m", input=[f"region={region}"])
    world.tick("30m", start=False)
    assert [job.inputs for job in world.jobs()] == ['{"region": "EU"}', '{"region": "US"}']


def test_a_repeated_skip_is_counted(world):
    world.add_trigger("t", process="p", every="1m")
    for _ in range(4):
        world.tick("1m", start=False)
    assert [event.times for event in world.events(kind="skipped")] == [3]


@pytest.mark.parametrize(("options", "running"), [({}, 2), ({"jobs": 2}, 4), ({"max_running": 1}, 1)])
def test_a_trigger_that_hangs_leaves_runtimes_for_the_others(world, options, running):
    world.add_trigger("hangs", every="1m", **options)
    for _ in range(10):
        world.tick("1m")
    assert world.states() == ["running"] * running + ["pending"] * options.get("jobs", 1)
    world.edit_trigger("hangs", max_running=running + 1)
    world.tick()
    assert world.states().count("running") == running + 1
