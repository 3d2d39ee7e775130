"""What holds for every command."""

import csv
import importlib.util
import io
import subprocess
import sys

import pytest
import typer

from rpatrig.cli import app


def every_command(group=None, path=()):
    group = group or typer.main.get_command(app.build())
    for name, command in group.commands.items():
        yield (*path, name), command
        if hasattr(command, "commands"):
            yield from every_command(command, (*path, name))


def test_each_help_has_an_example_and_each_command_takes_db():
    for path, command in every_command():
        if not command.hidden:
            assert f"rpatrig {path[0]}" in command.help.partition("Example:")[2], path
            assert any("--db" in parameter.opts for parameter in command.params), path


def test_each_list_takes_json_csv_and_limit():
    lists = [command for path, command in every_command() if path[-1] in ("list", "events", "agenda", "next")]
    assert len(lists) > 10
    for command in lists:
        assert {"--json", "--csv", "--limit"} <= {name for parameter in command.params for name in parameter.opts}


@pytest.mark.parametrize(
    "command",
    [["tick"], ["tick", "--wait"], ["queue", "add", "q", "{}"], ["item", "claim", "q"], ["job", "list"], ["events"]],
)
def test_an_everyday_command_loads_no_heavy_library(cli, command):
    cli("trigger", "add", "daily", "--cron", "0 9 1 1 1-5", "--calendar", "BankHoliday", "--", "true")
    cli("queue", "create", "q")
    cli("queue", "add", "q", "{}")
    lines = cli(*command, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    heavy = {"rich", "sqlite_utils", "croniter", "icalendar", "dateutil", "psycopg", "psutil"}
    unwanted = (
        heavy
        | {"rpatrig.cli.commands.trigger", "rpatrig.engine.setup.triggers"}
        | ({"typer"} if command == ["tick"] else set())
    )
    # A module that has moved would never be loaded under its old name. Only psycopg is optional.
    assert [name for name in unwanted - {"psycopg"} if not importlib.util.find_spec(name)] == []
    assert "rpatrig.engine.transaction" in loaded
    assert not loaded & unwanted


def test_python_dash_m_is_the_same_command(cli):
    result = subprocess.run([sys.executable, "-m", "rpatrig", "--version"], capture_output=True, text=True, check=True)
    assert result.stdout == cli("--version").stdout
    assert result.stdout.startswith("rpatrig 0.")


@pytest.mark.parametrize("position", [0, 1, 3])
def test_db_goes_anywhere_before_the_double_dash(cli, position):
    words = ["process", "add", "p", "--", "echo", "--db", "other.db", "--", "--json"]
    cli(*words[:position], "--db", "here.db", *words[position:])
    assert cli.json("process", "show", "p", "--db=here.db")["command"] == words[4:]
    assert sorted(path.name for path in cli.directory.glob("*.db")) == ["here.db"]


def test_the_default_file_is_in_the_home_directory(cli):
    del cli.env["RPATRIG_DB"]
    cli("queue", "create", "q")
    assert (cli.directory / ".local/share/rpatrig/rpatrig.db").exists()


def test_only_a_set_up_that_works_creates_the_file(cli):
    for command in (["tick"], ["queue", "add", "q", "{}"], ["job", "list"]):
        assert "no state file" in cli.refused(*command)
    cli.refused("trigger", "add", "t", "--cron", "61 * * * *", "--", "true")
    cli.refused("calendar", "import", "c", "missing.ics")
    cli("calendar", "import", "c", "-", "--dry-run", stdin="2030-01-01\n")
    assert len(cli.json("trigger", "next", "--cron", "0 9 * * *", "--count", 3)) == 3
    assert list(cli.directory.iterdir()) == []


ADD = ["trigger", "add", "new"]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (["trigger", "show", "reprot"], 1, 'Did you mean "report"?'),
        (["queue", "add", "invoice", "{}"], 1, 'Did you mean "invoices"?'),
        (["queue", "add", "invoices", "[1]"], 1, "must be a JSON object"),
        (["queue", "add", "invoices", '{"a": 1}', "--set", "a=2"], 1, "both in the JSON and in --set"),
        (["queue", "bulk-add", "invoices", "missing.csv"], 1, "missing.csv: no such file"),
        (["settings", "set", "timezone", "Berlin"], 1, 'Did you mean "Europe/Berlin"?'),
        (["settings", "set", "queue-recheck", "5m"], 1, "at least 10m"),
        (["settings", "get", "time-zone"], 2, 'Did you mean "timezone"?'),
        ([*ADD, "--cron", "0 25 * * *", "--", "true"], 1, "hour"),
        ([*ADD, "--every", "1M", "--", "true"], 1, "minutes or months"),
        ([*ADD, "--every", "15", "--", "true"], 1, "--every: "),
        ([*ADD, "--every", "1h", "--calendar", "nope", "--", "true"], 1, 'no calendar "nope"'),
        ([*ADD, "--every", "1h", "--each-item", "--", "true"], 1, "needs --queue"),
        ([*ADD, "--every", "1h", "--max-jobs", "1", "--", "true"], 2, "is for queue triggers"),
        ([*ADD, "--every", "1h", "--queue", "q", "--", "true"], 2, "exactly one of"),
        ([*ADD, "--every", "1h", "./report.sh"], 2, "goes after `--`"),
        ([*ADD, "--every", "1h"], 2, "nothing to run"),
        ([*ADD, "--evry", "1h", "--", "true"], 2, "--every"),
        (["trigger", "edit", "report"], 2, "nothing to change"),
        (["trigger", "enable", "report", "nope"], 1, 'no trigger "nope"'),
        (["job", "show", "99"], 1, "no job 99"),
        (["job", "list", "--state", "runing"], 1, 'Did you mean "running"?'),
        (["item", "complete", "x"], 1, "is not a claim"),
        (["trigge", "list"], 2, "Did you mean 'trigger'?"),
    ],
)
def test_a_mistake_gets_two_lines_and_changes_nothing(cli, command, status, message):
    cli("trigger", "add", "report", "--every", "1d", "--disabled", "--", "true")
    cli("queue", "create", "invoices")
    before = (cli.directory / "state.db").read_bytes()
    said = cli.refused(*command, status=status)
    assert message in said
    assert len(said.splitlines()) <= 2
    assert (cli.directory / "state.db").read_bytes() == before


def test_a_set_up_script_can_run_twice_but_a_differing_add_names_edit(cli):
    script = [
        ["folder", "add", "finance"],
        ["account", "add", "payroll"],
        ["folder", "assign", "finance", "--account", "payroll"],
        ["machine", "add", "bank", "--runtimes", "2"],
        ["host", "add", "bank-1", "--machine", "bank"],
        ["calendar", "add", "office"],
        ["calendar", "edit", "office", "--weekend", "Sat,Sun"],
        ["calendar", "add-days", "office", "2090-12-24..2090-12-26"],
        ["queue", "create", "q", "--retries", "1"],
        ["process", "add", "p", "--", "true"],
        ["trigger", "add", "t", "--every", "1h", "--priority", "HIGH", "--", "true"],
    ]
    for command in script:
        cli(*command)
    events = cli.json("events")
    for command in script:
        cli(*command, env={"PATH": "/bin"})
    assert cli.json("events") == events
    assert "queue edit" in cli.refused("queue", "create", "q")
    assert "trigger edit" in cli.refused("trigger", "add", "t", "--every", "2h", "--priority", "high", "--", "true")
    assert "trigger edit" in cli.refused("trigger", "add", "t", "--every", "1h", "--priority", "high", "--", "false")


def test_json_has_the_documented_keys(shared_cli):
    cli = shared_cli
    cli.env["RPATRIG_NOW"] = "2027-03-01T08:00Z"
    cli("settings", "set", "timezone", "Europe/Berlin")
    trigger = cli.json("trigger", "add", "t", "--cron", "30 9 * * *", "--shell", "true")
    assert {
        "name": "t",
        "kind": "time",
        "process": "t",
        "enabled": True,
        "disabled_reason": None,
    }.items() <= trigger.items()
    assert (trigger["timezone"], trigger["next_fire_at"]) == ("Europe/Berlin", "2027-03-01T09:30:00+01:00")
    assert cli.json("trigger", "next", "t", "--count", 1) == ["2027-03-01T09:30:00+01:00"]
    assert cli.json("queue", "create", "q")["counts"]["in-progress"] == 0
    cli("queue", "add", "q", "{}", "--deadline", "2027-03-02")
    cli("calendar", "add-days", "BankHoliday", "2027-03-06", "--working", "--name", "Stocktaking")
    for document, keys in [
        (cli.json("trigger", "start-now", "t")[0], "id state process trigger scheduled_for created_at started_at"),
        (cli.job(1), "ended_at exit_code reason account machine host inputs output"),
        (cli.json("item", "claim", "q"), "id state data reference priority deadline postpone attempts output claim"),
        (cli.json("host", "list")[0], "name machine status"),
        (cli.json("events")[0], "at level kind message trigger count"),
    ]:
        assert set(keys.split()) <= document.keys()
    assert cli.json("item", "show", 1)["deadline"] == "2027-03-02T23:59:59+01:00"
    calendar = cli.json("calendar", "show", "BankHoliday")
    assert (calendar["days"], calendar["working_days"]) == ([], [{"date": "2027-03-06", "name": "Stocktaking"}])


def test_lists_stream_as_json_and_csv_and_numbers_keep_their_digits(cli):
    cli("queue", "create", "q")
    assert cli.json("item", "list", "q") == []
    cli("queue", "bulk-add", "q", "-", stdin='{"amount": 0.12345678901234567890}\n' * 1200)
    assert len(cli.json("item", "list", "q")) == len(cli("item", "list", "q").stdout.splitlines()) - 1 == 1200
    rows = list(csv.DictReader(io.StringIO(cli("item", "list", "q", "--csv", "--limit", 2).stdout)))
    assert [row["id"] for row in rows] == ["1", "2"]
    assert "0.12345678901234567890" in cli("item", "claim", "q").stdout


def test_only_a_file_made_under_a_pinned_clock_accepts_one(cli):
    cli("queue", "create", "q")
    assert "RPATRIG_NOW" in cli.refused("tick", now="2090-01-01T00:00Z")
    assert "RPATRIG_NOW" in cli.refused("tick", now="soon")


def test_someone_who_never_mentions_a_target_never_meets_one(cli):
    said = [cli("trigger", "add", "t", "--at", "now", "--", "true"), cli("tick", "--wait")]
    commands = ["job list", "job show 1", "trigger list", "trigger show t", "process list", "process show t", "events"]
    said += [cli(*command.split()) for command in [*commands, "status", "trigger why", "agenda", "export"]]
    text = "".join(result.stdout + result.stderr for result in said).lower().replace(str(cli.directory).lower(), "")
    assert [word for word in ("account", "machine", "host", "folder") if word in text] == []
