"""`events`."""

import json
import subprocess


def test_events_filter_and_follow(cli):
    cli("trigger", "add", "t", "--every", "1d", "--", "true")
    follower = cli.start("events", "--follow", "--json", "--trigger", "t", stdout=subprocess.PIPE)
    assert json.loads(follower.stdout.readline())["kind"] == "audit"
    cli("trigger", "start-now", "t")
    cli("trigger", "start-now", "t", status=3)
    assert [json.loads(follower.stdout.readline())["kind"] for _ in range(3)] == ["fired", "audit", "skipped"]
    assert [event["kind"] for event in cli.json("events", "--level", "WARNING", "--since", "1h")] == ["skipped"]
    assert [event["kind"] for event in cli.json("events", "--limit", 2)] == ["audit", "skipped"]
