from rpatrig.engine.jobs import job_control
from rpatrig.engine.reports import status as health
from rpatrig.engine.scheduler import heartbeats, pause
from rpatrig.engine.setup import queues, triggers


def test_passes_must_be_running(world):
    assert world.problems() == ["no-passes"]
    world.tick()
    world.move("10m")
    assert world.problems() == []
    world.move("1s")
    assert world.problems() == ["no-passes"]
    world.tick()
    world.do(heartbeats.check_out, "local")
    assert world.problems() == ["no-passes"]


def test_pausing_everything_or_the_only_host_is_a_problem(world):
    world.tick()
    for name in (None, "local"):
        world.do(pause.set_paused, name, paused=True)
        assert world.problems() == ["paused"]
        world.do(pause.set_paused, name, paused=False)
    assert world.problems() == []


def test_automatic_disabling_is_a_problem_until_someone_has_seen_it(world):
    world.add_trigger("report", every="1h", disable_after_faults=1)
    world.tick("1h")
    world.end(1, exit_code=1)
    assert world.problems() == ["auto-disabled", "job-faulted"]
    world.do(triggers.disable, "report")
    assert world.problems() == []


def test_a_job_is_overdue_before_and_after_a_pass_notices(world):
    world.add_trigger("report", every="1d", alert_pending="1m")
    world.tick("1d", start=False)
    world.move("2m")
    assert world.problems() == ["job-overdue"]
    world.tick(start=False)
    assert world.problems() == ["job-overdue"]
    world.do(job_control.stop, 1)
    assert world.problems() == []


def test_an_item_is_overdue_past_its_deadline_or_its_claim_timeout(world):
    world.do(queues.create, "invoices", {"claim-timeout": "1m"})
    world.add_item("invoices", deadline=world.now + 60)
    world.tick("2m")
    assert world.problems() == ["item-overdue"]
    world.finish(world.claim("invoices"))
    assert world.problems() == []
    world.add_item("invoices")
    world.claim("invoices")
    world.move("2m")
    assert world.problems() == ["item-overdue"]


def test_what_needs_attention_comes_first_in_a_short_list(world):
    for name in ("a", "b", "c"):
        world.do(queues.create, name, {})
        world.add_trigger(name, every="1h", disable_at="+1m" if name == "c" else None)
    world.add_item("c")
    world.tick("2m")
    status = world.do(health.status, 2)
    assert [line.trigger.name for line in status.triggers] == ["c", "a"]
    assert [name for name, _ in status.queues] == ["c", "a"]
    assert (status.trigger_counts, status.queue_count) == ((2, 0, 1), 3)
