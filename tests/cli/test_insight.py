"""`status`, `trigger why` and `agenda`, as users see them."""

import io
import os
import pty
import select
import signal

import pytest
from rich.cells import cell_len
from rich.console import Console

from rpatrig.cli import dashboard
from rpatrig.engine.reports import status as health
from tests.support.shell import eventually

MORNING, NINE = "2027-03-01T08:00Z", "2027-03-01T09:00Z"
ODD = '[bold]发票 "x"\\\x1b[31m'
ODD_SHOWN = '[bold]发票 "x"\\\\x1b[31m'


def fire_two(cli):
    for name in (ODD, "report"):
        cli("trigger", "add", name, "--cron", "0 9 * * *", "--", "true", now=MORNING)
    cli("tick", "--no-start", now=NINE)


def test_check_exits_1_and_names_the_problem(cli):
    cli("queue", "create", "invoices")
    assert cli("status", "--check", status=1).stdout.startswith("no-passes: No pass has ever run")
    assert cli.json("status", "--check", status=1)["healthy"] is False
    cli("tick")
    assert cli("status", "--check").stdout == ""


def test_json_and_metrics_give_the_same_counts(shared_cli):
    fire_two(shared_cli)
    shared_cli("queue", "create", "invoices", now=NINE)
    shared_cli("queue", "add", "invoices", "{}", now=NINE)
    status = shared_cli.json("status", now=NINE)
    assert (status["jobs"]["pending"], status["triggers"]["enabled"], status["queues"][0]["counts"]["new"]) == (2, 2, 1)
    shared_cli("tick", "--wait", now=NINE)
    assert {
        "rpatrig_healthy 1",
        'rpatrig_jobs{state="successful"} 2',
        'rpatrig_queue_items{queue="invoices",state="new"} 1',
        'rpatrig_trigger_last_success_timestamp_seconds{trigger="report"} 1803891600',
        r'rpatrig_trigger_enabled{trigger="[bold]发票 \"x\"\\\\\\x1b[31m"} 1',
    } <= set(shared_cli("status", "--prometheus", now=NINE).stdout.splitlines())


@pytest.mark.parametrize(
    ("command", "column"), [(["status"], "in 1d"), (["trigger", "why"], "✓ fired"), (["agenda"], "✓ fires")]
)
def test_names_stay_text_and_columns_line_up(cli, command, column):
    fire_two(cli)
    shown = cli(*command, now=NINE).stdout
    assert ODD_SHOWN in shown
    assert "\x1b" not in shown
    assert " \n" not in shown
    starts = [cell_len(line.partition(column)[0]) for line in shown.splitlines() if column in line]
    assert len(starts) >= 2
    assert len(set(starts)) == 1
    assert not {"host", "local", "machine", "account", "folder"} & set(shown.lower().split())


@pytest.mark.parametrize(("width", "height"), [(80, 24), (140, 50), (40, 12)])
def test_the_dashboard_fits_its_terminal(world, width, height):
    for number in range(12):
        world.add_trigger(f"{ODD}{number}" * 4, queue=f"队列{number}" * 20)
        world.add_item(f"队列{number}" * 20)
    world.tick("2h")
    console = Console(file=io.StringIO(), width=width)
    console.print(dashboard.draw(world.do(health.status, dashboard.ROWS), width, height))
    lines = console.file.getvalue().splitlines()
    assert len(lines) <= height
    assert max(map(cell_len, lines)) <= width
    assert any(line.startswith("Recent alerts") for line in lines)


def test_watch_follows_changes_and_leaves_on_ctrl_c(cli):
    cli("queue", "create", "invoices")
    screen, line = pty.openpty()
    watcher = cli.start("status", "--watch", stdout=line, env={"TERM": "xterm"})
    seen = bytearray()

    def shows(words):
        while select.select([screen], [], [], 0)[0]:
            seen.extend(os.read(screen, 65536))
        return words in seen

    eventually(lambda: shows(b"No pass has ever run"))
    cli("tick")
    eventually(lambda: shows(b"All is well"))
    watcher.send_signal(signal.SIGINT)
    eventually(lambda: shows(b"\x1b[?1049l"))
    assert watcher.wait(30) == 0
    os.close(screen)
    os.close(line)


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


def test_the_agenda_folds_a_busy_day_for_people_only(cli):
    cli("trigger", "add", "busy", "--every", "1s", "--", "true", now=MORNING)
    assert "86,400 times, until 23:59:59" in cli("agenda", now=MORNING).stdout
    assert len(cli("agenda", "--all", "--limit", 200, now=MORNING).stdout.splitlines()) == 201
    listed = cli.json("agenda", "--limit", 2, now=MORNING)
    assert [each["at"] for each in listed] == ["2027-03-01T08:00:01+00:00", "2027-03-01T08:00:02+00:00"]


def test_mistakes_are_refused(cli):
    assert "no state file" in cli.refused("status", "--check")
    assert list(cli.directory.iterdir()) == []
    cli("trigger", "add", "report", "--queue", "invoices", "--", "true")
    assert "needs a terminal" in cli.refused("status", "--watch", status=2)
    assert "cannot be combined" in cli.refused("status", "--prometheus", "--json", status=2)
    assert 'Did you mean "report"' in cli.refused("trigger", "why", "reprot")
    assert "is not a time" in cli.refused("trigger", "why", "--at", "teatime")
    assert "follows its queue" in cli.refused("agenda", "--trigger", "report")
