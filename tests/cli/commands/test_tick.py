"""`tick`."""


def test_tick_dry_run_and_no_start(cli):
    cli("trigger", "add", "t", "--at", "now", "--", "true")
    assert "created job 1" in cli("tick", "--dry-run").stdout
    assert cli.states() == []
    assert [event["kind"] for event in cli.json("tick", "--no-start")] == ["fired"]
    assert cli.states() == ["pending"]
