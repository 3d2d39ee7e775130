"""`queue`."""

import subprocess

import pytest

from tests.support.shell import eventually


@pytest.fixture(autouse=True)
def queue(cli):
    cli("queue", "create", "q", "--retries", 1)


def test_deleting_a_queue_with_items_needs_a_yes(cli):
    cli("queue", "add", "q", "{}")
    assert "--yes" in cli.refused("queue", "delete", "q")
    cli("queue", "delete", "q", "--yes")
    assert cli.json("queue", "create", "q")["counts"]["new"] == 0


def test_a_bad_last_row_and_a_dry_run_add_nothing(cli):
    rows = "n,m\n" + "1,2\n" * 5000
    assert "line 5002" in cli.refused("queue", "bulk-add", "q", "-", stdin=rows + "1,2,3\n")
    assert cli.json("queue", "bulk-add", "q", "-", "--dry-run", stdin=rows)["added"] == 5000
    assert cli.json("item", "list", "q") == []


def test_a_slow_pipe_blocks_no_other_writer(cli):
    slow = cli.start("queue", "bulk-add", "q", "-", stdin=subprocess.PIPE)
    slow.stdin.write("n\n" + "1234567890\n" * 100_000)  # More than a pipe holds, so it is being read.
    assert cli("queue", "add", "q", "{}").stdout == "1\n"
    slow.communicate()
    assert eventually(lambda: cli.json("queue", "show", "q")["counts"]["new"]) == 100_001


def test_orchestrators_columns_become_the_items_own(cli):
    cli("settings", "set", "timezone", "Europe/Berlin")
    text = "Reference;priority;Deadline;Konto\r\nA-1;High;24.12.2090;007\r\n"
    cli("queue", "bulk-add", "q", "-", stdin=text)
    [item] = cli.json("item", "list", "q", "--reference", "A-1")
    assert (item["priority"], item["deadline"], item["data"]) == ("high", "2090-12-24T23:59:59+01:00", {"Konto": "007"})


def test_a_duplicate_with_other_data_is_named(cli):
    cli("queue", "edit", "q", "--unique")
    add = ["queue", "bulk-add", "q", "-", "--reference-field", "number", "--skip-duplicates"]
    cli(*add, stdin="number,amount\nA-1,100\nA-2,5\n")
    said = cli(*add, stdin="amount,number\n999,A-1\n5,A-2\n").stderr
    assert 'line 2: "A-1" has other data than item 1' in said
    assert "A-2" not in said
    assert "A-1" in cli.json("events", "--level", "warning")[0]["detail"]


@pytest.mark.parametrize("rows", ["supplier,amount\nAcme,15\nTotal,15\n", "no,supplier,amount\nx,Acme,15\n,,15\n"])
def test_a_closing_sum_is_not_an_item(cli, rows):
    assert "looks like a sum" in cli.refused("queue", "bulk-add", "q", "-", stdin=rows)


def test_a_row_of_units_is_not_an_item(cli):
    assert "looks like a unit" in cli.refused("queue", "bulk-add", "q", "-", stdin="no,amount\n,(EUR)\nA-1,15.00\n")
    assert cli.json("queue", "bulk-add", "q", "-", stdin="no,amount\nA-0,unknown\nA-1,15.00\n")["added"] == 2
