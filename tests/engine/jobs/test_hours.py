"""Blackouts, windows, pauses that end, and jitter."""

import pytest

from rpatrig.engine.jobs import job_control
from rpatrig.engine.scheduler import pause
from rpatrig.engine.setup import fleet
from rpatrig.model import weekly_hours
from rpatrig.model.errors import InvalidError


def test_a_blackout_holds_jobs_and_does_not_count_as_waiting(world):
    world.add_trigger("t", cron="0 9 * * *", blackout=["mon 08:30-12:00", "mon 12:00-14:00"])
    world.tick("1h")
    world.do(job_control.start_now, "t", {}, force=True)
    world.tick("4h59m")
    assert (world.states(), world.problems()) == (["pending"] * 2, [])
    world.tick("1m")
    assert (world.states(), world.alerts()) == (["running"] * 2, [])


def test_taking_a_blackout_off_frees_its_jobs(world):
    world.add_trigger("t", manual=True, blackout="mon")
    world.start("t")
    world.edit_trigger("t", blackout=None)
    world.tick()
    assert world.running() == ["t"]


def test_claims_come_back_empty_in_a_blackout(world):
    world.add_trigger("pay", queue="q", blackout="09:00-10:00")
    world.add_items("q", 2)
    world.tick()
    world.finish(world.claim("q", 1))
    world.move("1h")
    assert world.claim("q", 1) is None
    world.run("pay")
    world.tick("1h")
    assert world.claim("q", 2)


def test_a_window_takes_weekdays_and_belongs_to_the_day_on_which_it_opens(world):
    world.add_trigger("pay", queue="q", window=["tue-fri 08:00-18:00", "Sunday 22:00-7:00"])
    world.add_item("q")
    world.tick("23h59m")
    assert world.jobs() == []
    world.tick("1m")
    assert world.running() == ["pay"]
    assert weekly_hours.cover(world.trigger("pay").window, 6 * 60)


@pytest.mark.parametrize("text", ["funday 02:00-06:00", "sun 02:00", "02:00-02:00", "mon-sun", "", "mon--tue"])
def test_hours_that_make_no_sense_are_refused(world, text):
    with pytest.raises(InvalidError, match="--blackout"):
        world.add_trigger("t", manual=True, blackout=text)


@pytest.mark.parametrize(("host", "folder", "running"), [(None, None, []), ("local", None, []), (None, "hr", ["b"])])
def test_a_pause_ends_at_its_time(world, host, folder, running):
    world.do(fleet.add_folder, "hr")
    for kind in fleet.ASSIGNABLE[:2]:
        world.do(fleet.assign, "hr", kind, "default", assigned=True)
    world.do(pause.set_paused, host, paused=True, folder=folder, until=world.now + 600)
    for name, its_folder in (("a", "hr"), ("b", "default")):
        world.add_trigger(name, manual=True, folder=its_folder)
        world.start(name)
    assert (world.running(), world.problems()) == (running, ["paused"])
    world.tick("10m")
    assert (world.running(), world.problems()) == (["a", "b"], [])


def test_jitter_is_steady_for_each_trigger_and_differs_between_them(world):
    for name in "abc":
        world.add_trigger(name, cron="0 9 * * *", jitter="10h", strategy="no-limit")
    for when in ("1h", "1d"):
        world.tick(when, start=False)
    delays = {(job.trigger, job.not_before - job.scheduled_for) for job in world.jobs()}
    assert len(delays) == len({delay for _, delay in delays}) == 3
    assert all(0 <= delay < 36000 for _, delay in delays)
    assert all(job.due_at == job.not_before + 3600 for job in world.jobs()[3:])
