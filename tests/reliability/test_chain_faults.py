"""The shortest histories that show each fault found in chains and their launches."""

from datetime import date

from rpatrig.engine.jobs import job_control
from rpatrig.engine.jobs.backfill import backfill
from rpatrig.engine.jobs.launching import NoLauncher, Trace
from rpatrig.engine.scheduler import passes
from rpatrig.engine.triggers.chains import by_hand
from tests.support.world import at

NINE = at("2027-03-01T09:00Z")


def test_a_rerun_with_downstream_leaves_no_step_waiting_behind_a_waiver(world):
    world.add_trigger("extract", cron="0 9 * * *")
    world.add_trigger("ledger", after="extract")
    world.add_trigger("pay", after="ledger")
    world.tick("1h")
    world.run("extract")
    world.run("ledger", 1)
    world.do(by_hand.waive, "ledger", NINE, "booked by hand")
    world.tick()
    world.run("pay")
    world.do(job_control.rerun, 1, downstream=True)
    world.tick()
    world.run("extract")
    assert world.steps("pay") == {"extract": "successful", "ledger": "waived", "pay": "successful"}


def test_a_rerun_with_downstream_blocks_a_forced_step_whose_upstream_stays_blocked(world):
    world.add_trigger("extract", cron="0 9 * * *")
    for name in ("ledger", "assets"):
        world.add_trigger(name, after="extract")
    world.add_trigger("pay", after=["ledger", "assets"])
    world.add_trigger("archive", after="pay")
    world.tick("1h")
    world.run("extract")
    ledger = world.run("ledger")
    world.run("assets", 1)
    world.do(job_control.start_now, "archive", {}, NINE, force=True)
    world.tick()
    world.run("archive")
    world.do(job_control.rerun, ledger.id, downstream=True)
    world.tick()
    world.run("ledger")
    assert world.steps("pay")["archive"] == "blocked"


def test_a_backfill_takes_a_midnight_from_before_the_trigger_was_added(world):
    world.add_trigger("extract", cron="0 0,9 * * *")
    world.tick("1h")
    found = world.do(backfill, "extract", date(2027, 3, 1), date(2027, 3, 1))
    assert [each.is_backfilled for each in found] == [True, False]


class DyingPass(NoLauncher):
    """A pass that was killed before its commit: it holds the job's pipe at the first look, and not at the second."""

    def __init__(self):
        self._traces = [Trace(1, held=True)]

    def trace(self, job):
        return self._traces.pop() if self._traces else super().trace(job)

    def inspect(self, job):
        return "unstarted"


def test_a_job_that_a_dying_pass_had_reserved_waits_again(world):
    world.add_trigger("extract", manual=True)
    world.do(job_control.start_now, "extract", {})
    passes.make_pass(world.engine, "local", DyingPass())
    assert [event.job_id for event in world.events(kind="job-requeued")] == [1]
