"""Names and data that look like code, markup or terminal commands stay plain text on every way out."""

import csv
import io
import json
import os
import pty
import re
import subprocess
import tomllib
from contextlib import suppress

import pytest

from tests.support.shell import Shell, eventually

TEXT = "=1+1'\";$(touch ran)`touch ran`\nFORGED [bold]b[/] [/x] %s{0}\\\x1b[2J\x1b]0;t\x07\x9b\u202eé"
ACTIVE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]")
COLOURS = re.compile(r"\x1b\[[0-9;]*m")
NOW = "2027-03-01T12:00Z"
_SEEN = """
printf '%s\\0' "$RPATRIG_TRIGGER" "$RPATRIG_QUEUE" "$RPATRIG_ITEM_REFERENCE" "$RPATRIG_DATA_V" \\
    "$RPATRIG_INPUT_V" "$V" "$1" > seen
cat > stdin
printf %s "$1" | tr '\\n' ' '
exit 1
"""
LISTS = [
    *([noun, "list"] for noun in ("trigger", "process", "queue", "job", "calendar", "account", "machine", "folder")),
    ["item", "list", TEXT],
    ["events"],
    ["agenda"],
]
SHOWN = [
    *([noun, "show", TEXT] for noun in ("trigger", "process", "queue", "calendar")),
    ["item", "show", "1"],
    ["job", "show", "1"],
    ["status"],
    ["trigger", "why", TEXT],
]


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """An installation where everything bears the text, and a job has failed on an item."""
    directory = tmp_path_factory.mktemp("odd")
    cli = Shell(directory, directory / "state.db")
    cli.env |= {"RPATRIG_NOW": NOW}
    cli("settings", "set", "alert-command", 'cat >> alerts; printf %s "$RPATRIG_ALERT" >> messages')
    for noun in ("folder", "account", "machine"):
        cli(noun, "add", TEXT)
    cli("calendar", "add", TEXT, "--weekend", "sat,sun")
    cli("calendar", "add-days", TEXT, "2027-03-02", "--name", TEXT)
    command = ["--input", f"v={TEXT}", "--env", f"V={TEXT}", "--", cli.script("see", _SEEN), TEXT]
    cli("trigger", "add", TEXT, "--queue", TEXT, "--each-item", *command)
    cli("trigger", "add", f"{TEXT}2", "--cron", "0 9 * * *", "--calendar", TEXT, "--", "true")
    cli("queue", "add", TEXT, json.dumps({"v": TEXT, TEXT: 1}), "--reference", TEXT)
    cli.alerts = cli("tick", "--wait").stderr
    yield cli
    cli.close()
    assert not (directory / "ran").exists()


def assert_harmless(shown):
    assert not ACTIVE.search(shown), shown
    assert not re.search("^FORGED", shown, re.MULTILINE), shown


def on_a_terminal(cli, *arguments):
    ours, theirs = pty.openpty()
    process = cli.start(*arguments, stdout=theirs, stderr=theirs, env={"TERM": "xterm", "COLUMNS": "2000"})
    os.close(theirs)
    drawn = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while more := terminal.read(65536):
            drawn += more
    assert process.wait() == 0, drawn
    return COLOURS.sub("", drawn.decode().replace("\r\n", "\n"))


def strings_in(value):
    if isinstance(value, dict | list):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in strings_in(each)]
    return [value] if isinstance(value, str) else []


def label(command):
    return " ".join(word for word in command if word != TEXT)


@pytest.mark.parametrize("command", LISTS + SHOWN, ids=label)
def test_a_report_spells_the_text_out_and_its_json_keeps_it(odd, command):
    for shown in (odd(*command).stdout, on_a_terminal(odd, *command)):
        assert_harmless(shown)
        assert "[bold]b[/] [/x]" in shown
    as_json = odd(*command, "--json").stdout
    assert_harmless(as_json)
    assert any(TEXT in text for text in strings_in(json.loads(as_json)))


@pytest.mark.parametrize("command", LISTS, ids=label)
def test_csv_holds_no_formula(odd, command):
    written = odd(*command, "--csv").stdout
    rows = list(csv.reader(io.StringIO(written)))
    assert not ACTIVE.search(written) and "$(touch ran)" in written
    assert len({len(row) for row in rows}) == 1
    assert not [cell for row in rows for cell in row if cell.startswith("=")]


def test_errors_alerts_logs_and_metrics_spell_it_out(odd):
    for shown in (
        odd.refused("trigger", "show", f"{TEXT}3"),
        odd.refused("queue", "delete", TEXT),
        odd.refused("queue", "create", "q", "--retries", TEXT),
        odd.refused("queue", "list", TEXT, status=2),
        odd.refused("queue", "bulk-add", TEXT, TEXT),
        odd.alerts,
        on_a_terminal(odd, "job", "logs", "1"),
        odd("status", "--prometheus").stdout,
    ):
        assert_harmless(shown)
        assert "$(touch ran)" in shown


def test_a_job_gets_it_unchanged(odd):
    assert (odd.directory / "seen").read_text().split("\0") == [TEXT] * 7 + [""]
    assert json.loads((odd.directory / "stdin").read_text()) == {"v": TEXT, TEXT: 1}


def test_the_alert_command_gets_it_as_data(odd):
    eventually(lambda: odd.lines("messages") and not odd.processes())
    [alert] = map(json.loads, odd.lines("alerts"))
    assert alert["trigger"] == TEXT and TEXT in alert["message"]
    assert (odd.directory / "messages").read_text() == alert["message"]


def test_an_export_reads_back_the_same(odd):
    exported = odd("export").stdout
    assert tomllib.loads(exported)["triggers"][TEXT]["queue"] == TEXT
    odd("--db", "second.db", "apply", odd.write("setup.toml", exported))
    assert odd("--db", "second.db", "export").stdout == exported


def test_a_claim_can_be_evaluated_by_a_shell(cli):
    cli("queue", "create", "q")
    cli("queue", "add", "q", json.dumps({"v": TEXT, TEXT: TEXT, "a;touch ran;b": 1}), "--reference", TEXT)
    script = 'eval "$(rpatrig item claim q --shell)"; printf "%s\\0" "$RPATRIG_DATA_V" "$RPATRIG_ITEM_REFERENCE"'
    result = subprocess.run(["sh", "-ec", script], cwd=cli.directory, env=cli.env, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == (f"{TEXT}\0{TEXT}\0", "")
    assert not (cli.directory / "ran").exists()


def test_a_crontab_line_reaches_a_file_with_an_odd_name(cli):
    path = cli.directory / "a'b\" $(touch ran) 5% #?.db"
    cli("--db", path, "queue", "create", "q")
    line = cli("--db", path, "service", "cron").stdout.splitlines()[-1].split(maxsplit=5)[5]
    assert not re.search(r"(?<!\\)%", line)  # Cron would end the command there.
    subprocess.run(["sh", "-c", line.replace("\\%", "%")], cwd=cli.directory, env={}, check=True)
    assert cli.json("--db", path, "host", "list")[0]["status"] == "connected"
    assert not (cli.directory / "ran").exists()


@pytest.mark.parametrize("kind", ["cron", "systemd"])
def test_a_line_break_in_a_path_adds_no_line_to_a_service(cli, kind):
    path = cli.directory / "a\nFORGED.db"
    cli("--db", path, "queue", "create", "q")
    result = cli("--db", path, "service", kind, status=None)
    assert_harmless(result.stdout + result.stderr)
    assert "FORGED" in result.stdout or "Error: " in result.stderr
