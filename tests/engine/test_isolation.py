"""One bad trigger, job or item is set aside with an alert, and errors that will not pass are not waited out."""

import subprocess

import pytest

from rpatrig.engine.installation import open_engine
from rpatrig.engine.jobs import job_control
from rpatrig.engine.jobs.launching import NoLauncher
from rpatrig.engine.scheduler import passes
from rpatrig.model.errors import OutageError, RejectedValueError, StatementError
from tests.support.shell import eventually

SPOILED = [
    "timezone = 'Mars/Olympus'",
    "cron = 'nonsense'",
    "maps = '{'",
    "calendar = 'gone'",
    "process = 'gone'",
]


def run(engine, *statements):
    with engine.transaction("write") as tx:
        for statement in statements:
            tx.db.run(statement)


def reject(world, table, condition):
    """Have the database refuse any change that makes a row meet this condition."""
    if world.db.spans_computers:
        run(world.engine, f"ALTER TABLE {table} ADD CHECK (NOT ({condition.replace('NEW.', '')})) NOT VALID")
    else:
        refusal = "BEGIN SELECT RAISE(ABORT, 'no'); END"
        run(world.engine, f"CREATE TRIGGER refusal BEFORE UPDATE ON {table} WHEN {condition} {refusal}")


def add_three(world):
    for name in ("before", "bad", "later"):
        world.add_trigger(name, cron="1 * * * *")


def test_a_trigger_that_cannot_fire_is_disabled_with_one_alert_and_the_others_fire_once(world):
    names = [f"bad-{number}" for number in range(len(SPOILED))]
    for name in ("a-good", *names, "z-good"):
        world.add_trigger(name, cron="1 * * * *")
    for name, change in zip(names, SPOILED, strict=True):
        run(world.engine, f"UPDATE triggers SET {change} WHERE name = '{name}'")
    world.tick("1m")
    world.tick("1m")
    assert [(job.trigger, job.state) for job in world.jobs()] == [("a-good", "running"), ("z-good", "running")]
    assert [(alert.kind, alert.trigger) for alert in world.alerts()] == [("disabled", name) for name in names]
    assert world.db.column("SELECT trigger FROM firings ORDER BY trigger") == ["a-good", "z-good"]
    assert "Mars/Olympus" in world.trigger("bad-0").disabled_reason


def test_a_bad_trigger_fails_neither_a_rehearsal_nor_the_pass_at_which_it_expires(world):
    add_three(world)
    world.edit_trigger("bad", disable_at="2027-03-01T08:01Z")
    run(world.engine, f"UPDATE triggers SET {SPOILED[0]} WHERE name = 'bad'")
    world.move("1m")
    assert [event.trigger for event in passes.dry_run_pass(world.engine, "local") if event.level == "error"] == ["bad"]
    assert not world.trigger("bad").disabled
    world.tick()
    assert [job.trigger for job in world.jobs()] == ["before", "later"]


def test_a_bad_trigger_does_not_fail_the_pass_after_the_clock_went_back(world):
    add_three(world)
    world.tick("2027-03-05T08:01Z", start=False)
    run(world.engine, f"UPDATE triggers SET {SPOILED[0]} WHERE name = 'bad'")
    world.tick("2027-03-01T08:30Z")
    assert world.trigger("later").next_at == world.now + 31 * 60


def test_a_job_keeps_its_result_when_its_trigger_has_gone_bad(world):
    world.add_trigger("bad", queue="q")
    world.add_items("q", 2)
    world.tick()
    world.finish(world.claim("q", 1))
    run(world.engine, "UPDATE triggers SET process = 'gone'")
    world.end(1)
    assert world.states() == ["successful"]
    assert [(alert.kind, alert.trigger) for alert in world.alerts()] == [("disabled", "bad")]


def test_a_queue_whose_trigger_has_gone_bad_still_takes_items(world):
    world.add_trigger("bad", queue="q")
    run(world.engine, "UPDATE triggers SET process = 'gone'")
    world.add_item("q")
    world.tick("1h")
    assert world.counts("q") == {"new": 1}
    assert [(alert.kind, alert.trigger) for alert in world.alerts()] == [("disabled", "bad")]


@pytest.mark.parametrize("change", ["process = 'gone'", "folder = 'gone'", "target_account = 'gone'"])
def test_a_job_that_cannot_be_started_faults_with_an_alert_and_the_others_start(world, change):
    add_three(world)
    world.tick("1m", start=False)
    run(world.engine, f"UPDATE jobs SET {change} WHERE trigger = 'bad'")
    world.tick()
    assert {job.trigger: job.state for job in world.jobs()} == {
        "before": "running",
        "bad": "faulted",
        "later": "running",
    }
    [alert] = world.alerts()
    assert (alert.trigger, "gone" in alert.message) == ("bad", True)
    assert sorted(event.trigger for event in world.events(kind="job-started")) == ["before", "later"]


def test_a_job_whose_result_the_database_rejects_faults_with_an_alert(world):
    world.add_trigger("bad", cron="1 * * * *")
    world.tick("1m")
    reject(world, "jobs", "NEW.state = 'successful'")
    world.end(1)
    assert (world.states(), [alert.job_id for alert in world.alerts()]) == (["faulted"], [1])


def test_a_job_that_cannot_be_resumed_does_not_fail_the_pass(world):
    world.add_trigger("bad", cron="1 8 * * *")
    world.add_trigger("good", cron="2 8 * * *")
    world.tick("1m")
    world.do(job_control.suspend, 1, world.now + 60)
    world.end(1)
    reject(world, "jobs", "NEW.state = 'resumed'")
    world.tick("1m")
    assert (world.job(2).state, [alert.job_id for alert in world.alerts()]) == ("running", [1])


def test_history_that_cannot_be_pruned_is_put_off_with_an_alert(world, monkeypatch):
    monkeypatch.setattr(NoLauncher, "discard_logs", lambda *_: 1 / 0)
    world.add_trigger("good", cron="1 8 * * *")
    world.tick("1m")
    world.tick("2m")
    assert world.states() == ["running"]
    assert ["could not be removed" in alert.message for alert in world.alerts()] == [True]


def test_an_outage_is_blamed_on_no_trigger_or_job(world, monkeypatch):
    def reserve(*_):
        raise OutageError("the disk is full")

    add_three(world)
    with monkeypatch.context() as patch:
        patch.setattr(NoLauncher, "reserve", reserve)
        with pytest.raises(OutageError):
            world.tick("1m")
    world.tick()
    assert (world.states(), world.alerts()) == (["running"] * 3, [])


def test_errors_that_cannot_pass_are_not_called_outages(world):
    for statement, kind in [
        ("SELEC 1", StatementError),
        ("UPDATE jobs SET missing = 1", StatementError),
        ("INSERT INTO folders (name) VALUES ('default')", RejectedValueError),
    ]:
        with pytest.raises(StatementError) as refusal:
            run(world.engine, statement)
        assert refusal.type is kind


def test_a_statement_that_always_fails_ends_the_daemon_and_is_alerted_once(shared_cli):
    cli = shared_cli
    cli("settings", "set", "alert-command", "cat >> alerts")
    engine = open_engine(cli.location)
    run(engine, "ALTER TABLE triggers RENAME COLUMN disable_at TO misspelt")
    engine.close()
    daemon = cli.start("daemon", stderr=subprocess.PIPE)
    assert (daemon.wait(20), "Error: " in daemon.stderr.read()) == (1, True)
    assert "cannot use" in cli.refused("tick")
    eventually(lambda: cli.lines("alerts") and not cli.processes())
    assert ["Passes fail" in line for line in cli.lines("alerts")] == [True]


def test_a_supervisor_does_not_retry_a_failing_statement_and_the_result_is_recorded_once_it_is_mended(shared_cli):
    cli = shared_cli
    cli("trigger", "add", "t", "--at", "now", "--", cli.gated(then="exit 7"))
    cli("tick")
    cli.started(1)
    engine = open_engine(cli.location)
    run(engine, "ALTER TABLE jobs RENAME COLUMN log_tail TO misspelt")
    cli.release()
    eventually(lambda: not cli.processes())
    run(engine, "ALTER TABLE jobs RENAME COLUMN misspelt TO log_tail")
    engine.close()
    said = cli("tick").stderr
    assert "ends cannot be recorded" in said
    assert "faulted: exit status 7" in said
