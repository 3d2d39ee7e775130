"""`status`."""

import os
import pty
import select
import signal

from tests.support.shell import eventually
from tests.support.two_triggers import NINE, fire_two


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
