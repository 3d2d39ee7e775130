"""Input past a stated limit is refused, even with little memory, and changes nothing."""

import json
import resource
import subprocess
import sys

import pytest

MB = 1024 * 1024
MEMORY = 300 * MB


def little_memory():
    if sys.platform == "linux":  # Others do not enforce it.
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))


def nested(levels):
    return '{"a":' * levels + "1" + "}" * levels


def of_size(size):
    return '{"a":"' + "x" * (size - 8) + '"}'


@pytest.fixture
def limited(cli):
    cli("queue", "create", "q")
    before = cli.json("events")
    yield lambda *arguments, **options: cli.refused(*arguments, preexec_fn=little_memory, **options)
    assert cli.json("events") == before
    assert cli.json("item", "list", "q") == []


def test_what_is_exactly_at_a_limit_is_taken(cli):
    name = "n" * 100
    cli("queue", "create", name)
    cli("queue", "add", name, "-", "--reference", "r" * 128, stdin=of_size(MB), preexec_fn=little_memory)
    cli("queue", "add", name, nested(100))
    assert [item["data"] for item in cli.json("item", "list", name)] == [*map(json.loads, (of_size(MB), nested(100)))]
    cli("trigger", "add", "t", "--every", "1d", "--jobs", "10000", "--", "true")
    assert len(cli("trigger", "start-now", "t", preexec_fn=little_memory).stdout.split()) == 10_000


def test_item_data_is_limited_in_size_and_depth(limited):
    for command in ("add", "bulk-add"):
        assert "1 MB" in limited("queue", command, "q", "-", stdin=of_size(MB + 1))
        for levels in (101, 100_000):
            assert "100 levels" in limited("queue", command, "q", "-", stdin=nested(levels))


def test_names_references_inputs_and_job_counts_are_limited(limited):
    add = ("trigger", "add", "t", "--every", "1d", "--shell", "true")
    assert "100 characters" in limited("queue", "create", "n" * 101)
    assert "128 characters" in limited("queue", "add", "q", "--reference", "r" * 129)
    assert "128 characters" in limited("queue", "bulk-add", "q", "-", stdin="Reference,a\n" + "r" * 129 + ",1\n")
    assert "64 KB" in limited(*add, "--input", "a=" + "x" * 40_000, "--input", "b=" + "x" * 40_000)
    assert "10,000" in limited(*add, "--jobs", "10001")


def test_a_calendar_is_limited_in_days(limited):
    event = "BEGIN:VEVENT\nUID:1\nDTSTART;VALUE=DATE:19700101\nDTEND;VALUE=DATE:29990101\nEND:VEVENT"
    assert "100,000" in limited("calendar", "import", "c", "-", stdin=f"BEGIN:VCALENDAR\n{event}\nEND:VCALENDAR\n")


def test_inputs_are_limited_as_a_job_gets_them(cli):
    cli("process", "add", "p", "--input", "a=" + "x" * 60_000, "--", "true")
    cli("trigger", "add", "t", "--process", "p", "--every", "1d")
    assert "64 KB" in cli.refused("trigger", "start-now", "t", "--input", "b=" + "x" * 60_000)


@pytest.mark.parametrize(
    ("command", "start", "limit"),
    [
        ("queue add q -", '{"a": "', "1 MB"),
        ("queue bulk-add q -", '{"a": "', "1 MB"),
        ("queue bulk-add q -", '[{"a": "', "1 MB"),
        ("queue bulk-add q -", 'a,b\n1,"', "1 MB"),
        ("calendar import c -", "BEGIN:VCALENDAR\nX-A:", "20 MB"),
    ],
)
def test_endless_input_is_refused_without_being_read_to_its_end(cli, command, start, limit):
    cli("queue", "create", "q")
    pipeline = f"""{{ printf %s "$1"; yes | tr -d '\\n'; }} | rpatrig {command}"""
    options = {"env": cli.env, "preexec_fn": little_memory, "capture_output": True, "text": True, "timeout": 60}
    result = subprocess.run(["sh", "-c", pipeline, "sh", start], **options)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: ") and limit in result.stderr
