"""Today's processes, alive when a later version takes over the database or replaces the package."""

import shutil

from tests.support.shell import ROOT
from tests.upgrade import databases, live


def move_the_format(shell, step):
    """Returns what the database then holds."""
    databases.run(shell.location, f"UPDATE installation SET version = version + {step}")
    return databases.contents(shell.location)


def test_an_open_python_connection_writes_nothing_to_a_newer_format(new):
    new("queue", "create", "q")
    code = """
queue.add({"n": 1})
wait()
report(lambda: queue.add({"n": 2}))
report(lambda: queue.add_many([{"n": 3}]))
report(lambda: queue.work(print))
"""
    with live.python_waiting(new, code) as printed:
        before = move_the_format(new, 1)
    assert [line.startswith("refused:") and "newer rpatrig" in line for line in printed] == [True] * 3
    assert databases.contents(new.location) == before


def test_a_daemon_exits_with_the_cause_when_the_format_is_newer(new):
    new("queue", "create", "q")
    daemon = live.start_daemon(new)
    before = move_the_format(new, 1)
    assert daemon.wait(30) > 0
    assert "newer rpatrig" in live.daemon_log(new)
    assert "Traceback" not in live.daemon_log(new)
    assert databases.contents(new.location) == before


def test_a_supervisor_leaves_the_result_of_its_item_in_the_journal_when_the_format_is_newer(new):
    live.set_up_payments(new, "ab")
    new("tick")
    new.started(1)
    before = move_the_format(new, 1)
    new.release()
    live.wait_for_all_to_end(new)
    assert databases.contents(new.location) == before
    assert new.lines("paid") == ["a"]

    move_the_format(new, -1)
    new("tick", "--no-start")
    items = [(item["state"], item["output"]) for item in new.json("item", "list", "q")]
    assert items == [("successful", {"receipt": 7}), ("new", None)]


def test_a_daemon_whose_package_was_replaced_exits_cleanly(new):
    package = shutil.copytree(ROOT / "rpatrig", new.directory / "site" / "rpatrig")
    new("queue", "create", "q")
    daemon = live.start_daemon(new, env={"PYTHONPATH": str(package.parent)})
    assert daemon.poll() is None
    new.write("replacement", (package / "__init__.py").read_text()).replace(package / "__init__.py")
    assert daemon.wait(30) == 0
