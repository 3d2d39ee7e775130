"""What only a person at a terminal is shown or asked."""

import os
import pty
from contextlib import suppress


def on_a_terminal(cli, *arguments, typed=""):
    """The exit status, and all that the screen showed."""
    screen, line = pty.openpty()
    process = cli.start(*arguments, stdin=line, stdout=line, stderr=line, env={"TERM": "xterm", "COLUMNS": "80"})
    os.close(line)
    os.write(screen, typed.encode())
    shown = b""
    with suppress(OSError):  # Linux's way of saying that the other end has closed.
        while chunk := os.read(screen, 1 << 16):
            shown += chunk
    os.close(screen)
    return process.wait(30), shown.decode()


def test_a_new_job_comes_with_how_it_will_start_unless_a_daemon_runs(cli):
    cli("trigger", "add", "t", "--every", "1d", "--strategy", "no-limit", "--", "true")
    assert "No daemon is running" in on_a_terminal(cli, "trigger", "start-now", "t")[1]
    assert cli("trigger", "start-now", "t").stderr == ""
    cli.daemon()
    assert "No daemon" not in on_a_terminal(cli, "trigger", "start-now", "t")[1]


def test_targeting_a_host_that_is_not_connected_asks(cli):
    cli("host", "add", "away")
    add = ["trigger", "add", "t", "--every", "1d", "--machine", "default", "--host", "away", "--", "true"]
    for answer, status, triggers in (("n\n", 1, 0), ("y\n", 0, 1)):
        exited, shown = on_a_terminal(cli, *add, typed=answer)
        assert "Go on? [y/N]" in shown
        assert (exited, len(cli.json("trigger", "list"))) == (status, triggers)


def test_a_calendar_is_drawn_as_months(cli):
    cli("calendar", "add-days", "BankHoliday", "2090-12-24")
    _, shown = on_a_terminal(cli, "calendar", "show", "BankHoliday", "--from", "2090-11-01", "--to", "2090-12-31")
    assert all(text in shown for text in ("November 2090", "December 2090", "24*"))


def test_a_bulk_add_shows_its_progress(cli):
    cli("queue", "create", "q")
    _, shown = on_a_terminal(cli, "queue", "bulk-add", "q", cli.write("rows.csv", "n\n" + "7\n" * 2000))
    assert "2000/2000" in shown
