"""Triggers that switch themselves off."""

from rpatrig.engine.setup import fleet, triggers
from rpatrig.model.definitions import Machine
from tests.support.world import at


def run_once(world, exit_code=None, how="unlaunchable", after="1m"):
    world.tick(after)
    world.end(world.jobs()[-1].id, exit_code, how=how, reason="no such program")


def test_ten_failed_launches_disable_the_trigger_with_an_alert(world):
    world.add_trigger("t", every="1m")
    for _ in range(10):
        assert not world.trigger("t").disabled
        run_once(world)
    assert "no such program" in world.trigger("t").disabled_reason
    assert [event.level for event in world.events(kind="disabled")] == ["error"]


def test_a_launch_that_worked_within_the_day_keeps_it_enabled(world):
    world.set(disable_after_failures=2)
    world.add_trigger("t", every="1m")
    run_once(world, 1, "exited")
    for _ in range(3):
        run_once(world)
    assert not world.trigger("t").disabled
    run_once(world, after="1d")
    assert world.trigger("t").disabled


def test_a_launch_that_works_and_enabling_both_reset_the_count(world):
    world.set(disable_after_failures=2, disable_after_failing_for="0")
    world.add_trigger("t", every="1m")
    run_once(world)
    run_once(world, 0, "exited")
    run_once(world)
    assert not world.trigger("t").disabled
    run_once(world)
    world.do(triggers.enable, "t")
    run_once(world)
    assert (world.trigger("t").disabled, world.trigger("t").launch_failures) == (False, 1)


def test_skips_are_not_failures(world):
    world.set(disable_after_failures=2)
    world.add_trigger("t", every="1m")
    for _ in range(5):
        world.tick("1m", start=False)
    assert not world.trigger("t").disabled


def test_a_target_that_nothing_could_serve_is_a_failed_launch(world):
    world.set(disable_after_failures=2)
    world.do(fleet.add, Machine, "empty", {"runtimes": 0})
    world.add_trigger("t", every="1m", machine="empty")
    assert "no runtimes" in world.notes[-1]
    world.tick("1m")
    world.tick("1m")
    assert world.states() == ["faulted", "faulted"]
    assert "no runtimes" in world.job(1).reason
    assert world.trigger("t").disabled


def test_faults_disable_only_when_they_come_in_a_row(world):
    world.add_trigger("t", every="1m", disable_after_faults=2)
    for exit_code in (1, 0, 1):
        run_once(world, exit_code, "exited")
    assert not world.trigger("t").disabled
    run_once(world, 1, "exited")
    assert world.trigger("t").disabled_reason == "2 jobs faulted in a row"


def test_disable_at_is_read_in_the_triggers_zone_and_spares_an_earlier_time(world):
    world.add_trigger("t", every="1m", timezone="Asia/Tokyo", disable_at="2027-03-01T17:02")
    world.tick("5m")
    assert [job.scheduled_for for job in world.jobs()] == [at("2027-03-01T08:01Z")]
    assert world.trigger("t").disabled


def test_a_queue_trigger_stops_at_its_time_before_any_pass(world):
    world.add_trigger("t", queue="q", disable_at="+1h")
    world.move("1h")
    world.add_item("q")
    assert not world.jobs()
    world.tick()
    world.do(triggers.enable, "t")
    assert (world.trigger("t").disable_at, world.states()) == (None, ["pending"])


def test_a_due_time_that_automatic_disabling_drops_is_on_record(world):
    world.add_trigger("t", every="1m", disable_after_faults=1)
    world.tick("1m")
    world.move("1m")
    world.end(1, 1)
    assert "disabled before a pass came" in world.events(kind="missed")[0].message


def test_a_set_up_file_does_not_undo_a_disabling_that_was_acknowledged(world):
    options = {"process": "t", "every": "1m", "disable-after-faults": 1}
    world.add_trigger("t", every="1m", disable_after_faults=1)
    run_once(world, 1, "exited")
    assert world.do(triggers.restate, world.do(triggers.disable, "t"), options, "/", confirmed=True).disabled
