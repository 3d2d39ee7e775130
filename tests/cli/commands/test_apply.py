"""`apply` and `export`."""

import os

import pytest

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
