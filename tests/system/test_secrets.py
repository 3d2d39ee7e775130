"""The values of environment files are masked in whatever is stored or sent."""

import json
import os
import signal
import sys
from urllib.parse import quote

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpatrig.system.secrets import Secrets
from tests.support.shell import eventually, is_alive

OLD, NEW = "first-s3cret", "second-s3cret"


def add(cli, *options):
    cli.write("job.env", f"PASSWORD={OLD}\nREGION=EU\n")
    cli("trigger", "add", "t", "--env-file", "job.env", *options)


def rotate(cli):
    cli.write("next.env", f"PASSWORD={NEW}\nREGION=EU\n").replace(cli.directory / "job.env")


def everything_kept(cli):
    """The content of every file but the environment file, and of every table."""
    kept = [path.read_bytes() for path in cli.directory.rglob("*") if path.is_file() and path.suffix != ".env"]
    if "://" in cli.location:
        import psycopg

        with psycopg.connect(cli.location) as connection:
            for (table,) in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'rpatrig'"):
                kept.append(repr(connection.execute(f"SELECT * FROM rpatrig.{table}").fetchall()).encode())
    return b"\n".join(kept).decode(errors="replace")


def assert_nothing_leaked(cli):
    eventually(lambda: not cli.processes())
    kept = everything_kept(cli)
    assert [value for value in (OLD, NEW) if value in kept] == []


@settings(max_examples=300)
@given(st.lists(st.text("abé\n", min_size=3, max_size=7), min_size=1, max_size=3), st.data())
def test_a_stream_is_masked_alike_however_it_is_cut_into_chunks(values, data):
    variables = {f"TOKEN_{number}": value for number, value in enumerate(values)}
    text = "".join(data.draw(st.lists(st.sampled_from(values) | st.text("abé \n", max_size=4), max_size=8)))
    stream, secrets = text.encode(), Secrets(variables)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=12)))
    chunks = [stream[start:end] for start, end in zip([0, *cuts], [*cuts, len(stream)], strict=True)]
    masked = b"".join(map(secrets.mask_stream, chunks)) + secrets.mask_stream(b"", final=True)
    assert masked.decode() == Secrets(variables).mask(text)
    assert [value for value in values if "\n" not in value and value.encode() in masked] == []


def test_a_stream_holds_back_only_what_may_begin_a_secret():
    secrets = Secrets({"PASSWORD": OLD})
    assert secrets.mask_stream(b"working... ") == b"working... "
    assert secrets.mask_stream(b"the first") == b"the "
    assert secrets.mask_stream(b" one\n") == b"first one\n"


@pytest.mark.parametrize(
    ("name", "value"),
    [("REGION", "EU"), ("DEBUG", "1"), ("PORT", "8080"), ("STAGE", "production"), ("USE_TOKEN", "true"), ("EMPTY", "")],
)
def test_a_short_value_under_a_harmless_name_is_left_alone(name, value):
    assert Secrets({name: value}).mask(f"12 EUR in {value}") == f"12 EUR in {value}"


@pytest.mark.parametrize(
    ("name", "value"),
    [("PIN", "1234"), ("DB_PASS", "abc"), ("api_key", "k9z"), ("ERP", "hunter2"), ("REGION", "sk_live_0123456789abc")],
)
def test_a_secret_is_masked_however_short_it_is_or_however_harmless_its_name(name, value):
    assert Secrets({name: value}).mask(f"refused {value}!") == "refused ***!"


def test_a_secret_is_masked_as_programs_spell_it():
    value, key = 'pä"ss\\w/rd 1', "-----BEGIN KEY-----\nMIIEvQIBADANBg\n-----END KEY-----"
    secrets = Secrets({"PASSWORD": value, "KEY": key, "DSN": "amqp://robot:p%40ssword@broker/"})
    assert secrets.mask(f"{value} {json.dumps(value)} {value!r} {quote(value, safe='')}") == "*** \"***\" '***' ***"
    assert secrets.mask(key) == "***\n***\n***"
    assert secrets.mask("robot was refused with p@ssword") == "robot was refused with ***"


@given(st.text(min_size=6).filter(lambda value: value.strip() and "*" not in value))
def test_an_output_is_masked_by_name_and_unmasked_to_what_it_was(value):
    secrets, output = Secrets({"TOKEN": f"t0k{value}"}), {"list": [f"<t0k{value}>"], "n": 1.5}
    masked = secrets.mask_json(json.dumps(output))
    assert json.loads(masked) == {"list": ["<***TOKEN***>"], "n": 1.5}
    assert json.loads(secrets.unmask_json(masked)) == output


def test_a_secret_that_an_output_holds_as_a_number_is_masked():
    masked = Secrets({"CARD_PIN": "482913"}).mask_json('{"pin": 482913, "paid": 12}')
    assert "482913" not in masked
    assert json.loads(masked)["paid"] == 12


def test_the_log_and_the_alert_hold_neither_value_of_a_file_that_is_rotated_under_the_job(shared_cli):
    cli = shared_cli
    cli("settings", "set", "alert-command", "cat >> alerts")
    add(cli, "--at", "now", "--", cli.gated(then='echo "$PASSWORD in $REGION"; cat job.env >&2; exit 1'))
    cli("tick")
    cli.started(1)
    rotate(cli)
    cli.release()
    alert = json.loads(eventually(lambda: cli.lines("alerts"))[0])
    assert alert["detail"] == "*** in EU\nPASSWORD=***\nREGION=EU"
    assert cli("job", "logs", 1).stdout == "*** in EU\nPASSWORD=***\nREGION=EU\n"
    assert_nothing_leaked(cli)


PYTHON_WORKER = """
import os, rpatrig
def handle(item):
    if item.id == 1:
        raise rpatrig.BusinessError(f"{os.environ['PASSWORD']} in EU")
    return {"used": os.environ["PASSWORD"]}
rpatrig.connect().queue().work(handle)
"""
SHELL_WORKER = """
eval "$(rpatrig item claim --shell)"; rpatrig item fail "$RPATRIG_CLAIM" --business --reason "$PASSWORD in $REGION"
eval "$(rpatrig item claim --shell)"; rpatrig item complete "$RPATRIG_CLAIM" --output "{\\"used\\": \\"$PASSWORD\\"}"
"""
EACH_ITEM = """
[ "$RPATRIG_ITEM_ID" = 1 ] && echo "$PASSWORD in $REGION" && exit 65
echo "{\\"used\\": \\"$PASSWORD\\"}" > "$RPATRIG_OUTPUT"
"""


@pytest.mark.parametrize(
    ("options", "worker", "reason"),
    [
        ([], f"{sys.executable} worker.py", "*** in EU"),
        ([], SHELL_WORKER, "*** in EU"),
        (["--each-item"], EACH_ITEM, "exit status 65: *** in EU"),
    ],
    ids=["python", "shell", "each item"],
)
def test_items_reasons_and_outputs_are_masked_although_the_file_has_gone(shared_cli, options, worker, reason):
    cli = shared_cli
    cli.write("worker.py", PYTHON_WORKER)
    add(cli, "--queue", "q", *options, "--shell", f"rm -f job.env\n{worker}")
    cli("queue", "bulk-add", "q", "-", stdin="{}\n{}\n")
    cli("tick", "--wait")
    failed, done = cli.json("item", "list", "q")
    assert (failed["reason"], done["output"]) == (reason, {"used": "***PASSWORD***"})
    assert_nothing_leaked(cli)


def test_a_resumed_job_gets_its_output_back_unmasked_with_todays_value(shared_cli):
    cli = shared_cli
    body = """
        if [ "$RPATRIG_RESUMED" ]; then cp "$RPATRIG_OUTPUT" seen.env; exit; fi
        echo "{\\"login\\": \\"$REGION:$PASSWORD\\"}" > "$RPATRIG_OUTPUT"; rpatrig job suspend --until +0s"""
    add(cli, "--at", "now", "--shell", body)
    cli("tick", "--wait")
    assert cli.job(1)["output"] == {"login": "EU:***PASSWORD***"}
    rotate(cli)
    cli("tick", "--wait")
    assert json.loads(cli.lines("seen.env")[0]) == {"login": f"EU:{NEW}"}
    assert_nothing_leaked(cli)


def test_a_job_that_outlives_its_supervisor_and_its_password_leaks_it_in_neither_log_nor_output(shared_cli):
    cli = shared_cli
    script = cli.gated(then='echo "$PASSWORD"; echo "{\\"used\\": \\"$PASSWORD\\"}" > "$RPATRIG_OUTPUT"')
    add(cli, "--at", "now", "--", script)
    cli("tick")
    job = cli.started(1)[1]
    os.kill(psutil.Process(job).ppid(), signal.SIGKILL)
    rotate(cli)
    cli.release()
    [log] = cli.directory.rglob("logs/1.log")
    eventually(lambda: not is_alive(job) and log.read_text())
    cli("tick", "--wait")
    assert log.read_text() == "***\n"
    assert OLD not in json.dumps(cli.job(1)["output"])
    assert_nothing_leaked(cli)
