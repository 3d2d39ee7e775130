"""What the tests with live processes share."""

import subprocess
import sys
from contextlib import contextmanager

from tests.support.shell import eventually
from tests.upgrade import databases


def set_up_payments(shell, references, *queue_options):
    """A queue with these items, and a trigger whose job notes each in `paid` and then waits for `release`."""
    note, receipt = 'echo "$RPATRIG_ITEM_REFERENCE" >> paid', 'echo \'{"receipt": 7}\' > "$RPATRIG_OUTPUT"'
    if queue_options:
        shell("queue", "create", "q", *queue_options)
    shell("trigger", "add", "pay", "--queue", "q", "--each-item", "--", shell.gated(before=note, then=receipt))
    rows = "".join(f'{{"n": "{reference}"}}\n' for reference in references)
    shell("queue", "bulk-add", "q", "-", "--reference-field", "n", stdin=rows)


def items(shell):
    """Each item's state and attempts, straight from the database."""
    return databases.rows(shell.location, "SELECT state, attempts FROM items ORDER BY id")


def wait_for_all_to_end(shell):
    eventually(lambda: not shell.processes())


def start_daemon(shell, **options):
    """Start a daemon that writes to `daemon.log`, and wait for its first pass."""
    with open(shell.directory / "daemon.log", "w") as log:
        daemon = shell.start("daemon", stdout=log, stderr=log, **options)
    eventually(lambda: databases.rows(shell.location, "SELECT name FROM hosts WHERE connected"))
    return daemon


def daemon_log(shell):
    return "\n".join(shell.lines("daemon.log"))


_PRELUDE = """
import rpatrig

def wait():
    print("waiting", flush=True)
    input()

def report(call):
    try:
        print("returned", call())
    except rpatrig.RpatrigError as error:
        print("refused:", error.message)

queue = rpatrig.connect().queue("q")
"""


@contextmanager
def python_waiting(shell, code):
    """Run Python up to its `wait()`, and on from there after the block. The list then holds what it printed."""
    command, pipes = [sys.executable, "-c", _PRELUDE + code], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=shell.directory, env=shell.env, text=True, **pipes) as program:
        try:
            assert program.stdout.readline() == "waiting\n"
            yield (lines := [])
            lines += program.communicate("\n", timeout=30)[0].splitlines()
            assert program.returncode == 0
        finally:
            program.kill()
