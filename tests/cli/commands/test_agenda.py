"""`agenda`."""

from tests.support.two_triggers import MORNING


def test_the_agenda_folds_a_busy_day_for_people_only(cli):
    cli("trigger", "add", "busy", "--every", "1s", "--", "true", now=MORNING)
    assert "86,400 times, until 23:59:59" in cli("agenda", now=MORNING).stdout
    assert len(cli("agenda", "--all", "--limit", 200, now=MORNING).stdout.splitlines()) == 201
    listed = cli.json("agenda", "--limit", 2, now=MORNING)
    assert [each["at"] for each in listed] == ["2027-03-01T08:00:01+00:00", "2027-03-01T08:00:02+00:00"]


def test_a_trigger_named_twice_is_listed_once_and_a_disabled_one_is_counted(cli):
    for name, *options in (["a"], ["b", "--disabled"], ["c", "--disabled"]):
        cli("trigger", "add", name, "--cron", "0 9 * * *", *options, "--", "true", now=MORNING)
    shown = cli("agenda", "--days", 1, "--trigger", "a", "--trigger", "a", "--trigger", "b", now=MORNING)
    assert shown.stdout.count("fires") == 1
    assert "Left out: 1 disabled trigger." in shown.stderr
