"""`trigger import`."""

import json
import os

# What each line writes is what Debian's cron 3.0pl1-162 wrote for it.
CRONTAB = r"""
WHO = "  two  words "
PLAIN=$HOME/x # not a comment
* * * * * echo "$WHO|$PLAIN|$PATH|$SHELL" | tr w W > vars 2>&1
* * * * * printf '[\%s]' 'a\\b' 'c\d' 'e\\\%f' > escapes # a comment
* * * * * cat > stdin %one%it's\%x\\y\z\\%w
WHO='later'
SHELL=/bin/bash
@daily echo "$WHO" ${BASH_VERSION:+bash} > order
"""
WRITTEN = {
    "vars": "  tWo  Words|$HOME/x # not a comment|/usr/bin:/bin",
    "escapes": r"[a\b][c\d][e\%f]",
    "stdin": "one\nit's%x\\\\y\\z\\%w\n",
    "order": "later bash\n",
}
TIMED = {
    "Name": "Month end",
    "ReleaseName": "pay",
    "StartProcessCron": "0 0 9 ? * 6L",
    "TimeZoneId": "W. Europe Standard Time",
    "TimeZoneIana": None,
    "CalendarName": "",
    "StartStrategy": 3,
    "InputArguments": '{"region":"EU","limit":null}',
    "JobPriority": "High",
    "StopProcessDate": "2099-01-01T00:00:00.0000000Z",
    "StopStrategy": "SoftStop",
    "StopProcessExpression": "600",
    "KillProcessExpression": "300",
    "QueueDefinitionId": None,
    "ItemsActivationThreshold": 1,
    "MaxJobsForActivation": 1,
}
QUEUED = TIMED | {
    "Name": "Invoices",
    "QueueDefinitionId": 7,
    "QueueDefinitionName": "invoices",
    "ItemsActivationThreshold": 31,
    "MaxJobsForActivation": 3,
    "ItemsPerJobActivationTarget": 10,
    "ActivateOnJobComplete": False,
    "StopStrategy": "Kill",
}


def take(cli, source, text, *options, **more):
    return cli.json("trigger", "import", "-", "--from", source, *options, stdin=text, **more)


def picked(document, *keys):
    return tuple(document[key] for key in keys)


def test_imported_lines_do_what_they_do_under_cron(cli):
    for trigger in take(cli, "crontab", f"HOME={cli.directory}{CRONTAB}")["triggers"]:
        assert not trigger["enabled"]
        cli("trigger", "start-now", trigger["name"])
    cli("tick", "--wait")
    written = {name: (cli.directory / name).read_text() for name in WRITTEN}
    assert written["vars"].startswith(WRITTEN["vars"])  # rpatrig's own directory follows on the PATH
    assert written["vars"].endswith("|/bin/sh\n")
    assert written | {"vars": WRITTEN["vars"]} == WRITTEN


def test_what_is_left_out_is_reported_and_leaves_nothing_behind(shared_cli):
    text = """MAILTO=me@example.org
        @reboot ./start.sh
        * * * * * RPATRIG_DB='/a b/x.db' '/opt/a b/rpatrig' tick
        0 25 * * * ./never.sh
        17 * * * * root run-parts /etc/cron.hourly
        nonsense
        CRON_TZ=Asia/Tokyo
        0 9 * * * cd /srv && python3 report.py"""
    report = take(shared_cli, "crontab", text)
    assert sorted(each["source"][:6] for each in report["left_out"]) == [f"line {n}" for n in range(1, 7)]
    [trigger] = report["triggers"]
    assert (trigger["name"][:7], trigger["timezone"]) == ("report-", "Asia/Tokyo")
    assert [process["name"] for process in shared_cli.json("process", "list")] == [trigger["name"]]


def test_importing_again_adds_only_new_lines_and_switches_nothing_off(cli):
    first, twin = take(cli, "crontab", "@daily ./a.sh\n@daily ./a.sh\n")["triggers"]
    cli("trigger", "enable", first["name"])
    again = take(cli, "crontab", "@hourly ./b.sh\r\n@daily  ./a.sh\r\n@daily ./a.sh")["triggers"]
    assert [picked(each, "new", "enabled") for each in again] == [(True, False), (False, True), (False, False)]
    assert [each["name"] for each in again[1:]] == [first["name"], twin["name"]]


def test_a_dry_run_makes_no_state_file(cli):
    assert len(take(cli, "crontab", "@daily true", "--dry-run")["triggers"]) == 1
    assert not os.path.exists(cli.location)


def test_orchestrators_triggers_keep_their_settings(cli):
    cli("process", "add", "pay", "--", "true")
    assert take(cli, "uipath", json.dumps({"value": [TIMED, QUEUED]}))["left_out"] == []
    timed, queued = (cli.json("trigger", "show", row["Name"]) for row in (TIMED, QUEUED))
    assert picked(timed, "cron", "timezone", "jobs", "enabled") == ("0 0 9 ? * 6L", "Europe/Berlin", 3, False)
    assert picked(timed, "stop_after", "kill_after", "priority") == ("10m", "15m", "high")
    assert picked(timed, "inputs", "disable_at") == ({"region": "EU", "limit": None}, "2099-01-01T01:00:00+01:00")
    assert picked(queued, "queue", "min_items", "max_jobs", "items_per_job") == ("invoices", 31, 3, 10)
    assert picked(queued, "cron", "reassess", "stop_after", "kill_after") == (None, False, None, "10m")


def test_what_orchestrator_has_and_we_lack_is_reported(cli):
    cli("process", "add", "pay", "--", "true")
    rows = [
        TIMED | {"StartStrategy": -1, "MachineRobots": [{"MachineName": "vm1"}]},
        TIMED | {"Name": "b", "ReleaseName": "pai"},
        TIMED | {"Name": "c", "CalendarName": "Bank"},
        TIMED | {"Name": "d", "InputArguments": '{"amount": 0.12345678901234567890}'},
    ]
    said = cli(
        "trigger", "import", "-", "--from", "uipath", stdin=json.dumps({"@odata.count": 9, "value": rows})
    ).stderr
    for words in ("all robots", "machines are not kept", 'Did you mean "pay"', 'no calendar "Bank"', "rounded", "page"):
        assert words in said
    assert [trigger["name"] for trigger in cli.json("trigger", "list")] == ["Month end"]


def test_taking_nothing_is_a_failure(cli):
    assert take(cli, "uipath", json.dumps({"value": [TIMED]}), status=1)["triggers"] == []
    assert not os.path.exists(cli.location)
    assert "not a reply" in cli.refused("trigger", "import", "-", "--from", "uipath", stdin='{"message": "denied"}')
