"""`item`."""

import subprocess

import pytest


@pytest.fixture(autouse=True)
def queue(cli):
    cli("queue", "create", "q", "--retries", 1)


def test_an_item_from_claim_to_retry(cli):
    assert cli("item", "claim", "q", status=3).stdout == ""
    assert cli("queue", "add", "q", '{"a": 1}', "--set", "b=007").stdout == "1\n"
    first = cli.json("item", "claim", "q")
    assert first["data"] == {"a": 1, "b": "007"}
    cli("item", "fail", first["claim"], "--reason", "timeout")
    second = cli.json("item", "claim", "q")
    assert "superseded" in cli.refused("item", "complete", first["claim"])
    cli("item", "postpone", second["claim"], "--until", "now")
    cli("item", "fail", cli.json("item", "claim", "q")["claim"], "--business")
    assert cli.json("item", "retry", "--queue", "q", "--state", "failed", "--business")["ids"] == [1]
    cli("item", "claim", "q")
    assert cli.json("item", "complete", 1, "--output", '{"receipt": 9}')["output"] == {"receipt": 9}
    history = cli.json("item", "show", 1)["history"]
    assert [attempt["state"] for attempt in history] == ["failed", "postponed", "failed", "successful"]
    assert "is successful" in cli.refused("item", "complete", 1)


def test_claim_for_a_shell_leaves_no_field_of_the_previous_item(cli):
    cli("queue", "add", "q", "--set", "iban=it's $(touch oops)")
    cli("queue", "add", "q", "{}")
    loop = 'while item=$(rpatrig item claim q --shell); do eval "$item"; echo "[${RPATRIG_DATA_IBAN-}]"; done'
    result = subprocess.run(["sh", "-uc", loop], env=cli.env, cwd=cli.directory, capture_output=True, text=True)
    assert result.stdout == "[it's $(touch oops)]\n[]\n"
