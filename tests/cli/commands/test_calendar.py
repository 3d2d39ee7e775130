"""`calendar`."""

import pytest


@pytest.fixture(autouse=True)
def queue(cli):
    cli("queue", "create", "q", "--retries", 1)


def days(cli):
    return [day["date"] for day in cli.json("calendar", "show", "c")["days"]]


def test_calendar_import_adds_filters_replaces_and_reports(cli):
    text = "date,name\n2090-01-01,New Year\n2090-02-14,Carnival\n"
    said = cli("calendar", "import", "c", "-", "--exclude", "carnival", stdin=text).stderr
    assert "Carnival" in said
    assert "last date covered is 2090-01-01" in said
    cli("calendar", "import", "c", "-", stdin="ExcludedDate\n2090-05-01\n")
    assert days(cli) == ["2090-01-01", "2090-05-01"]
    cli("calendar", "import", "c", "-", "--replace", stdin=text)
    assert days(cli) == ["2090-01-01", "2090-02-14"]
    cli("calendar", "remove-days", "c", "2090-02-01..2090-02-28")
    assert days(cli) == ["2090-01-01"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("2090-05-01\n03/04/2090\n", [], "--date-order"),
        (
            "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Broken day\nDTSTART:nonsense\nEND:VEVENT\nEND:VCALENDAR\n",
            [],
            "Broken day",
        ),
        ("2090-05-01\n", ["--replace", "--include", "nothing"], "would empty"),
    ],
)
def test_a_refused_import_leaves_the_calendar_as_it_was(cli, text, options, message):
    cli("calendar", "import", "c", "-", stdin="2090-01-01\n")
    assert message in cli.refused("calendar", "import", "c", "-", *options, stdin=text)
    assert days(cli) == ["2090-01-01"]
