"""Alerts reach a person."""

import json

from rpatrig.engine.scheduler import alerts
from rpatrig.runner import alert_command
from tests.support.shell import eventually


def fail_once(cli, name="t"):
    cli("trigger", "add", name, "--at", "now", "--shell", "echo the bank said no; exit 1")


def test_tick_prints_each_alert_once_on_standard_error(shared_cli):
    cli = shared_cli
    fail_once(cli)
    result = cli("tick", "--wait")
    assert result.stdout == ""
    assert "faulted: exit status 1\n    the bank said no\n" in result.stderr
    assert cli("tick").stderr == ""


def test_the_alert_command_gets_json_with_no_further_tick(shared_cli):
    cli = shared_cli
    cli("settings", "set", "alert-command", "cat >> alerts")
    fail_once(cli)
    cli("tick")
    alert = json.loads(eventually(lambda: cli.lines("alerts"))[0])
    assert (alert["level"], alert["trigger"], alert["detail"]) == ("error", "t", "the bank said no")


def test_a_hung_alert_command_delays_no_job_and_loses_no_alert(cli):
    cli("settings", "set", "alert-command", "touch hung; until [ -e go ]; do sleep 0.02; done; cat >> alerts")
    fail_once(cli, "first")
    cli("tick", "--wait")
    eventually((cli.directory / "hung").exists)
    fail_once(cli, "second")
    cli("tick", "--wait")
    assert (cli.states(), cli.lines("alerts")) == (["faulted"] * 2, [])
    cli.write("go", "")
    eventually(lambda: len(cli.lines("alerts")) == 2)
    assert [json.loads(line)["trigger"] for line in cli.lines("alerts")] == ["first", "second"]


def test_a_failing_alert_command_is_tried_again_by_a_later_tick(cli):
    cli.env["RPATRIG_NOW"] = "2030-01-01T00:00Z"
    cli("settings", "set", "alert-command", "test -e up && cat >> alerts")
    fail_once(cli)
    cli("tick", "--wait")
    eventually(lambda: cli.json("events", "--kind", "alert-command") and not cli.processes())
    cli.write("up", "")
    cli("tick", now="2030-01-01T00:01Z")
    assert len(eventually(lambda: cli.lines("alerts"))) == 1


def test_the_alert_command_cannot_set_itself_off(cli):
    cli("queue", "create", "q")
    causes_an_alert = (
        'rpatrig queue add q {} && eval "$(rpatrig item claim q --shell)" && rpatrig item fail $RPATRIG_CLAIM'
    )
    cli("settings", "set", "alert-command", f"{causes_an_alert}; echo >> runs")
    fail_once(cli)
    cli("tick", "--wait")
    eventually(lambda: cli.lines("runs") and not cli.processes())
    assert (len(cli.json("events", "--level", "error")), len(cli.lines("runs"))) == (2, 1)


def test_an_alert_command_is_killed_at_its_time_limit(world, monkeypatch):
    monkeypatch.setattr(alerts, "TIME_LIMIT", 0.2)
    world.set(alert_command="sleep 600")
    world.do(lambda tx: tx.record("error", "missed", "something"))
    event, settings = world.do(lambda tx: (alerts.take(tx), tx.settings))
    assert alert_command._deliver(world.engine, event, settings) == "it was killed after 0.2s"
