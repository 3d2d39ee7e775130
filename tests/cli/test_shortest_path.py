"""The README's set-up, and the examples, with real files and scripts."""

import subprocess
import sys

import pytest

from tests.support.shell import ROOT, eventually

INVOICES = ROOT / "examples/invoices/invoices.csv"


def test_racing_ticks_run_a_daily_script_once_on_a_working_day_and_not_on_a_holiday(shared_cli):
    cli = shared_cli
    cli.env["RPATRIG_NOW"] = "2027-03-25T00:00Z"
    calendar = ROOT / "sample_calendars/germany.ics"
    cli("calendar", "import", "holidays", calendar, "--weekend", "sat,sun", "--timezone", "Europe/Berlin")
    script = cli.script("report.sh", "echo $RPATRIG_SCHEDULED_FOR >> ran")
    cli("trigger", "add", "report", "--cron", "0 9 * * *", "--calendar", "holidays", "--", script)
    for day in ("25", "26"):  # The second is Good Friday.
        ticks = [cli.start("tick", "--wait", env={"RPATRIG_NOW": f"2027-03-{day}T09:00:30+01:00"}) for _ in range(6)]
        assert [tick.wait(60) for tick in ticks] == [0] * 6
    assert cli.lines("ran") == ["2027-03-25T09:00:00+01:00"]
    assert len(cli.json("events", "--kind", "holiday")) == 1


@pytest.mark.parametrize("runner", ["tick", "daemon"])
def test_the_same_file_dropped_twice_is_paid_once(cli, runner):
    cli("queue", "create", "invoices", "--unique")
    scaling = ["--max-jobs", 3, "--items-per-job", 10, "--each-item", "--input", "ledger=ledger"]
    cli("trigger", "add", "pay", "--queue", "invoices", *scaling, "--", ROOT / "examples/invoices/pay.sh")
    if runner == "daemon":
        cli.daemon()
    for added in (12, 0):
        result = cli.json("queue", "bulk-add", "invoices", INVOICES, "--reference-field", "number", "--skip-duplicates")
        assert (result["added"], result["skipped"]) == (added, 12 - added)
        if runner == "tick":
            cli("tick")
        eventually(lambda: set(cli.states()) == {"successful"})
    assert len(cli.lines("ledger")) == len(set(cli.lines("ledger"))) == 11


def test_the_invoice_example_runs(cli):
    result = subprocess.run(
        [ROOT / "examples/invoices/run.sh"], env=cli.env, capture_output=True, text=True, check=True
    )
    assert "Paid 11 invoices, 4938.20 in all" in result.stdout


@pytest.mark.parametrize("command", [["examples/workers/worker.sh"], [sys.executable, "examples/workers/worker.py"]])
def test_the_example_workers_empty_the_queue(cli, command):
    cli("trigger", "add", "pay", "--queue", "invoices", "--cwd", ROOT, "--", *command)
    cli("queue", "bulk-add", "invoices", "-", stdin="".join(INVOICES.read_text().splitlines(True)[:5]))
    cli("tick", "--wait")
    assert [item["failure"] for item in cli.json("item", "list", "invoices")] == [None, None, None, "business"]
    assert cli.states() == ["successful"]
    assert "paying 119.00 to Paper and Ink" in cli("job", "logs", 1).stdout
