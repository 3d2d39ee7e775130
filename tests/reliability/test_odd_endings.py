"""No job, however it ends, can keep passes from working."""

import pytest


@pytest.mark.parametrize("key", [r"\ud800", r"\u0000"])
def test_output_that_no_database_could_quote_is_kept_as_text(shared_cli, key):
    written = f'{{"{key}": 1, "{key}": 2}}'
    shared_cli.write("result", written)
    shared_cli("trigger", "add", "t", "--every", "1d", "--shell", 'cp result "$RPATRIG_OUTPUT"')
    shared_cli("trigger", "start-now", "t")
    shared_cli("tick", "--wait", timeout=30)
    job = shared_cli.job(1)
    assert (job["state"], job["output"]) == ("successful", written)


def test_an_item_whose_output_no_database_could_quote_is_still_done(shared_cli):
    shared_cli.write("result", r'{"\u0000\ud800": 1, "\u0000\ud800": 2}')
    shared_cli("trigger", "add", "t", "--queue", "q", "--each-item", "--shell", 'cp result "$RPATRIG_OUTPUT"')
    shared_cli("queue", "add", "q", "{}")
    shared_cli("tick", "--wait", timeout=30)
    assert shared_cli.json("item", "show", 1)["state"] == "successful"


def test_an_item_is_not_retried_while_the_child_of_its_killed_command_is_at_work(cli):
    body = """
        if [ -e steps ]; then echo retried >> steps; exit; fi
        (echo began >> steps; kill -9 $$; sleep 0.5; echo ended >> steps) &
        wait"""
    cli("queue", "create", "q", "--retries", "1", "--retry-abandoned")
    cli("trigger", "add", "t", "--queue", "q", "--each-item", "--shell", body)
    cli("queue", "add", "q", "{}")
    cli("tick", "--wait")
    assert cli.lines("steps") == ["began", "ended", "retried"]
