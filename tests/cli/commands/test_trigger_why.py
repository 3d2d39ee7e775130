"""`trigger why`."""

from tests.support.two_triggers import fire_two


def test_why_answers_in_words_and_in_json(cli):
    fire_two(cli)
    later = "2027-03-02T12:00Z"
    cli("tick", "--no-start", now=later)
    shown = cli("trigger", "why", "report", now=later).stdout
    assert "✗ missed" in shown
    assert "rpatrig trigger start-now report --for 2027-03-02T09:00:00+00:00" in shown
    answer = cli.json("trigger", "why", "report", "--at", "2027-03-01", now=later)
    assert (answer["verdict"], answer["time"], answer["job_count"]) == ("fired", "2027-03-01T09:00:00+00:00", 1)
    assert [each["verdict"] for each in cli.json("trigger", "why", "--at", "3h", now=later)] == ["missed", "missed"]
