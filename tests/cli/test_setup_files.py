"""`apply`, `export` and packages, as users run them."""

import json
import os
import shutil

import pytest

from tests.support.shell import ROOT

SETUP = """
[calendars.holidays]
file = "days.csv"
weekend = "sat,sun"
days = { 2099-12-31 = "Stocktaking" }

[triggers.report]
cron = "0 9 * * *"
calendar = "holidays"
command = ["./report.sh"]
env.TOKEN = "hunter2"
"""


@pytest.fixture
def project(cli):
    cli.write("project/days.csv", "date,name\n2099-12-25,Christmas\n")
    cli.script("project/report.sh", "echo $TOKEN > ran")
    return cli.write("project/setup.toml", SETUP)


def test_paths_start_from_the_file_and_its_jobs_run(cli, project):
    shown = cli("apply", project).stdout
    assert '+ trigger "report"' in shown
    assert "hunter2" not in shown
    assert [day["name"] for day in cli.json("calendar", "show", "holidays")["days"]] == ["Christmas", "Stocktaking"]
    cli("trigger", "start-now", "report")
    cli("tick", "--wait")
    assert cli.lines("project/ran") == ["hunter2"]
    assert os.stat(cli.location).st_mode & 0o777 == 0o600
    assert cli("doctor").returncode == 0


def test_a_dry_run_shows_the_diff_and_changes_nothing(cli, project):
    assert "hunter2" not in cli("apply", project, "--dry-run", "--json").stdout
    assert not os.path.exists(cli.location)
    cli("apply", project)
    project.write_text(SETUP.replace("0 9", "0 8").replace("12-31", "12-30"))
    assert cli("apply", project, "--dry-run").stdout.splitlines() == [
        '~ calendar "holidays"',
        '    days.2099-12-30: (none) -> "Stocktaking"',
        '    days.2099-12-31: "Stocktaking" -> (none)',
        '~ trigger "report"',
        '    cron: "0 9 * * *" -> "0 8 * * *"',
    ]
    assert cli.json("trigger", "show", "report")["cron"] == "0 9 * * *"


def test_an_export_makes_the_same_set_up_elsewhere(shared_cli, tmp_path):
    shared_cli("trigger", "add", "pay", "--queue", "invoices", "--each-item", "--", "true")
    text = shared_cli("export").stdout
    assert "[processes" not in text
    shared_cli("--db", tmp_path / "new.db", "apply", "-", stdin=text, cwd="/")
    assert shared_cli("--db", tmp_path / "new.db", "export").stdout == text
    assert shared_cli.json("apply", "-", "--prune", stdin=text)["changes"] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[queues.q]\n[triggers.t]\ncorn = "@daily"', '[triggers.t]: unknown key "corn".\nDid you mean "cron"?'),
        ("[trigger.t]", 'Did you mean "triggers"?'),
        ("[[triggers]]", "single brackets"),
        ("[queues.q]\nretries = ", "not valid TOML"),
        ('[triggers.t]\nat = "+2h"\nshell = "true"', "another time whenever"),
        ('[triggers.t]\nevery = "1h"', "nothing to run"),
        ('[calendars.c]\nfile = "gone.ics"', "gone.ics cannot be read"),
        ("", "nothing came"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_state_file(cli, text, message):
    assert message in cli.refused("apply", "-", stdin=text)
    assert os.listdir(cli.directory) == []


@pytest.fixture
def manifest(cli):
    shutil.copytree(ROOT / "examples/package", cli.directory / "package")
    cli("process", "add", "log", "--package", "package")
    return cli.directory / "package/rpatrig.toml"


def statuses(cli, *options):
    return {each["name"]: each["status"] for each in cli.json("process", "requirements", "log", *options)}


def test_the_example_package_logs_each_new_item(cli, manifest):
    assert statuses(cli) == {"log-new-items": "missing"}
    assert cli.json("trigger", "list") == []
    assert statuses(cli, "--install") == {"log-new-items": "installed"}
    cli("process", "add", "log", "--package", "package")
    cli("queue", "add", "inbox", '{"amount": 5}', "--reference", "A-17")
    cli("tick", "--wait")
    logged = json.loads(cli("job", "logs", 1).stdout)
    assert logged == {"queue": "inbox", "id": 1, "reference": "A-17", "fields": ["amount"]}


def test_a_packages_trigger_is_neither_made_nor_edited_by_hand(cli, manifest):
    assert "--install" in cli.refused("trigger", "add", "mine", "--process", "log", "--queue", "inbox")
    statuses(cli, "--install")
    assert "--install" in cli.refused("trigger", "edit", "log-new-items", "--min-items", 2)
    assert "--install" in cli.refused("apply", "-", stdin='[triggers.log-new-items]\nprocess = "log"\nqueue = "other"')
    assert "log-new-items" in cli.refused("process", "edit", "log", "--unset", "package")
    cli("trigger", "delete", "log-new-items")
    assert statuses(cli) == {"log-new-items": "missing"}


def test_triggers_follow_their_package_and_keep_their_switch(cli, manifest):
    statuses(cli, "--install")
    cli("trigger", "disable", "log-new-items")
    manifest.write_text(manifest.read_text() + "min-items = 5\n")
    assert statuses(cli) == {"log-new-items": "outdated"}
    statuses(cli, "--install")
    trigger = cli.json("trigger", "show", "log-new-items")
    assert (trigger["min_items"], trigger["enabled"]) == (5, False)
    manifest.write_text(manifest.read_text().replace("log-new-items", "renamed"))
    assert statuses(cli) == {"renamed": "missing", "log-new-items": "obsolete"}
    assert statuses(cli, "--install") == {"renamed": "installed"}


def test_prune_takes_a_packages_triggers_only_with_their_process(cli, manifest):
    statuses(cli, "--install")
    for text in (cli("export").stdout, '[processes.log]\npackage = "package"'):
        assert cli.json("apply", "-", "--prune", stdin=text)["changes"] == []
    cli("apply", "-", "--prune", stdin="[queues.inbox]")
    assert cli.json("trigger", "list") == cli.json("process", "list") == []


def test_a_package_with_a_time_trigger_is_refused(cli):
    cli.write("p/rpatrig.toml", '[processes.p]\nshell = "true"\n[triggers.t]\nevery = "1h"')
    assert "queue triggers" in cli.refused("process", "add", "p", "--package", "p")
    assert "rpatrig.toml cannot be read" in cli.refused("process", "add", "p", "--package", "missing")
