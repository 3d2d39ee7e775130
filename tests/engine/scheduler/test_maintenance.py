"""Overdue jobs, suspended jobs, pruning and the outbox."""

import pytest

from rpatrig.engine.jobs import job_control
from rpatrig.engine.scheduler import maintenance
from rpatrig.engine.setup import queues
from rpatrig.model.errors import DuplicateError
from rpatrig.store import events


def report_alerts(world):
    world.do(lambda tx: events.mark_reported(tx.db, [alert.id for alert in world.alerts()]))


def test_stuck_jobs_raise_one_alert_for_each_trigger(world):
    world.add_trigger("t", at="now", jobs=20, alert_running="2h")
    for _ in range(5):
        world.tick()
        world.move("1h")
    messages = [alert.message for alert in world.alerts()]
    assert [message.partition(" (")[0] for message in messages] == ["12 jobs", "8 jobs"]
    assert [message.partition(") ")[2] for message in messages] == [
        "have been pending for over 1h",
        "have been running for over 2h",
    ]


def test_a_suspended_job_holds_no_runtime_and_resumes_at_its_time(world):
    world.add_trigger("t", at="now", jobs=9)
    world.tick()
    world.do(job_control.suspend, 1, world.now + 600)
    world.end(1, output='{"step": 1}')
    assert (world.job(1).state, world.job(9).state) == ("suspended", "running")
    world.tick("10m")
    assert world.job(1).state == "resumed"
    world.end(2)
    assert (world.job(1).state, world.job(1).output) == ("running", '{"step": 1}')


def test_an_answer_that_comes_before_the_job_has_exited_is_not_lost(world):
    world.add_trigger("t", at="now")
    world.tick()
    world.do(job_control.suspend, 1, None)
    world.do(job_control.resume, world.job(1), "approved")
    world.end(1)
    world.tick()
    assert (world.job(1).state, world.job(1).runs) == ("running", 2)


def test_history_is_pruned_a_day_after_a_large_jump_and_audit_entries_stay(world):
    world.add_trigger("t", at="now", jobs=2, alert_running="100d")
    world.tick()
    world.end(1)
    audit = world.events(kind="audit")
    world.tick("91d")
    assert world.states() == ["successful", "running"]
    world.tick("1d")
    assert world.states() == ["running"]
    assert world.events() == audit


def test_an_alert_that_nobody_has_seen_is_not_pruned(world):
    world.set(keep_history="1h")
    world.add_trigger("t", at="now")
    world.tick()
    world.end(1, 1)
    world.tick("2h")
    assert len(world.alerts()) == 1
    report_alerts(world)
    world.tick("1m")
    assert not world.alerts()


def test_items_are_kept_unless_the_queue_says_and_references_stay_taken(world, monkeypatch):
    monkeypatch.setattr(maintenance, "PRUNE_STEP", 2)
    world.do(queues.create, "kept", {})
    world.do(queues.create, "q", {"keep": "1h", "unique": True})
    for queue in ("kept", "q"):
        for reference in "abcd":
            world.add_item(queue, reference=reference)
        for _ in range(3):
            world.finish(world.claim(queue))
    world.tick("2h")
    assert world.counts("q") == {"new": 1, "successful": 1}
    world.tick()
    assert (world.counts("q"), world.counts("kept")) == ({"new": 1}, {"new": 1, "successful": 3})
    with pytest.raises(DuplicateError):
        world.add_item("q", reference="a")
