"""An installation that the release with format 1 left, opened by today's program."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.shell import eventually
from tests.upgrade import frozen

LATER = "2027-03-03T10:06:00Z"


def missing(then, now, where):
    """Each value that was printed then, and is not now. New keys and new rows may have come."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from missing(value, now[key], f"{where}.{key}") if key in now else [f"{where}.{key} is gone"]
    elif isinstance(then, list) and isinstance(now, list) and then and isinstance(then[0], dict):
        key = next(key for key in ("id", "attempt", "date", "key", "name") if key in then[0])
        yield from missing({row[key]: row for row in then}, {row[key]: row for row in now}, where)
    elif then != now or isinstance(then, bool) != isinstance(now, bool):
        yield f"{where} was {then!r}, and is {now!r}"


def test_every_value_that_the_release_printed_is_still_printed(format_1):
    printed = frozen.printed(format_1)
    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(lambda command: format_1.json(*command.split()), printed)
    assert list(missing(printed, dict(zip(printed, answers, strict=True)), "")) == []


def test_old_logs_are_readable_and_the_old_set_up_file_changes_nothing(format_1):
    jobs = {job["trigger"]: job["id"] for job in frozen.printed(format_1)["job list"]}
    assert format_1("job", "logs", jobs["report"]).stdout == "Grüße, José\n"
    assert format_1("job", "logs", jobs["marked"]).stdout == "Übertragung läuft…\n"
    assert format_1.json("apply", "setup.toml", "--prune")["changes"] == []


def test_a_file_that_leaves_out_disabled_switches_on_only_the_trigger_that_was_added_as_disabled(format_1):
    text = (format_1.directory / "setup.toml").read_text(encoding="utf-8")
    format_1("apply", "-", stdin=text.replace("disabled = true\n", ""))
    disabled = [trigger["name"] for trigger in format_1.json("trigger", "list") if trigger["disabled"]]
    assert disabled == ["expired", "faulty", "off-by-hand", "unlaunchable"]


def test_unfinished_work_ends_with_its_true_result(format_1):
    cli, before = format_1, frozen.printed(format_1)
    ids = {job["trigger"]: job["id"] for job in before["job list"]}
    cli.write("mail-is-up", "")
    cli("job", "resume", ids["suspended"])
    cli("tick", "--host", "local", "--wait", now=LATER)

    after = cli.json("job", "list", now=LATER)
    assert len(after) == len(before["job list"])
    jobs = {job["trigger"]: job for job in after if job["id"] >= ids["suspended"] and job["trigger"] != "moved"}
    assert {name: (job["state"], job["exit_code"]) for name, job in jobs.items()} == {
        "pending": ("successful", 0),
        "pay": ("successful", 0),
        "suspended": ("successful", 0),
        "suspended-until": ("successful", 0),
        "resumed": ("successful", 0),
        "unstarted": ("successful", 0),
        "ended": ("faulted", 7),
        "faulty": ("faulted", 3),
        "stopping": ("stopped", 7),
        "terminating": ("stopped", 137),
        "marked": ("faulted", None),
        "transfer": ("faulted", None),
    }
    assert jobs["ended"]["output"] == {"rows": 12, "city": "Zürich"}
    assert jobs["marked"]["reason"].startswith("lost")
    assert sorted(cli.lines("ran")) == ["pay A-5", "pending", "resumed", "suspended", "suspended-until", "unstarted"]
    assert cli("job", "logs", ids["resumed"]).stdout == 'asked for an approval\nwent on with {"ticket": 7}\n'

    # Its queue has a retry left, but the item may have been done.
    assert [(item["state"], item["attempts"]) for item in cli.json("item", "list", "transfers")] == [("abandoned", 1)]

    eventually(lambda: not cli.processes())
    alerts = {alert["job"]: alert for alert in map(json.loads, cli.lines("alerts.jsonl"))}
    assert "exit status 3" in alerts[ids["faulty"]]["message"]
    assert "gave up at row 12" in alerts[ids["ended"]]["detail"]
    assert not list(frozen.workdir(cli).glob("run/*.journal"))


def test_schedules_claims_and_references_go_on_from_where_they_were(format_1):
    cli, before = format_1, frozen.printed(format_1)
    [claimed] = [item for item in before["item list by-hand"] if item["state"] == "in-progress"]
    assert cli.json("item", "complete", f"{claimed['id']}.1")["state"] == "successful"
    assert "A-2" in cli.refused("queue", "add", "invoices", "{}", "--reference", "A-2")  # A deleted item's.
    cli("trigger", "start-now", "report", "--for", "2027-03-03T09:00", status=3)
    events = cli.json("tick", "--host", "local", "--no-start", now="2027-03-04T08:00:00Z")
    assert sorted(event["trigger"] for event in events if event["kind"] == "fired") == ["report", "sync"]


def test_what_ended_before_the_upgrade_is_history_and_no_trouble(format_1):
    cli = format_1
    problems = {each["kind"] for each in cli.json("status")["problems"]}
    assert problems.isdisjoint({"job-faulted", "job-timed-out", "item-failed", "item-abandoned"})
    rows = {row["trigger"]: row for row in cli.json("history")}
    assert (rows["report"]["last_state"], rows["faulty"]["last_state"]) == ("successful", "faulted")
    assert rows["report"]["usual_duration"] is not None
    assert {item["trigger"] for item in cli.json("item", "list", "invoices", "--state", "successful")} == {"pay"}


def test_a_trigger_can_wait_for_a_run_from_before_the_upgrade(format_1):
    format_1("trigger", "add", "archive", "--at", "now", "--after", "report", "--", "true")
    format_1("tick", "--host", "local", "--no-start")
    assert len(format_1.json("job", "list", "--trigger", "archive")) == 1
