"""Processes of the release with format 1 that are alive during the upgrade. It checks the format only on opening."""

from tests.support.shell import eventually
from tests.upgrade import databases, live


def upgrade(new):
    new("queue", "list")
    assert databases.version(new.location) > 1


def wait_for_another_try(old):
    """Wait until an old daemon that has failed once has failed on a new connection too."""
    if databases.is_postgres(old.location):
        # It fails in the same way each time, and reports that once.
        rollbacks = "SELECT xact_rollback FROM pg_stat_database WHERE datname = current_database()"
        so_far = databases.rows(old.location, rollbacks)
        eventually(lambda: databases.rows(old.location, rollbacks) > so_far)
    else:
        eventually(lambda: "newer rpatrig" in live.daemon_log(old))


def test_an_old_daemon_fires_and_starts_nothing_more(old, new):
    def activity():
        started = databases.rows(new.location, "SELECT id FROM jobs WHERE runs > 0 ORDER BY id")
        return started, databases.rows(new.location, "SELECT count(*) FROM firings")

    old("trigger", "add", "often", "--every", "1s", "--shell", 'echo "$RPATRIG_JOB_ID" >> ran')
    daemon = live.start_daemon(old)
    eventually(lambda: old.lines("ran"))
    upgrade(new)
    before = activity()
    waiting = int(new("trigger", "start-now", "often", "--force").stdout)
    eventually(lambda: "Error" in live.daemon_log(old))
    wait_for_another_try(old)
    daemon.terminate()
    live.wait_for_all_to_end(old)
    assert activity() == before
    assert str(waiting) not in old.lines("ran")

    new("tick", "--wait")
    assert new.lines("ran").count(str(waiting)) == 1


def test_an_old_supervisor_records_the_item_in_hand_and_leaves_the_rest_to_the_new_version(old, new):
    live.set_up_payments(old, "abc")
    old("tick")
    old.started(1)
    upgrade(new)
    old.release()
    live.wait_for_all_to_end(old)
    assert live.items(new) == [("successful", 1), ("new", 0), ("new", 0)]
    assert old.lines("paid") == ["a"]

    new("tick", "--wait")
    assert new.states() == ["successful", "successful"]
    done = [(item["state"], item["job"], item["output"]) for item in new.json("item", "list", "q")]
    assert done == [("successful", job, {"receipt": 7}) for job in (1, 2, 2)]
    assert new.lines("paid") == ["a", "b", "c"]


def test_an_old_supervisor_that_is_killed_abandons_its_item_although_the_queue_has_retries(old, new):
    live.set_up_payments(old, "a", "--retries", 1)
    old("tick")
    old.started(1)
    new("job", "kill", 1)
    live.wait_for_all_to_end(old)
    new.release()
    new("tick", "--wait")
    assert live.items(new) == [("abandoned", 1)]
    assert new.states() == ["stopped"]
    assert new.lines("paid") == ["a"]


def test_an_old_job_ends_with_its_true_exit_status_and_starts_no_next_job(old, new):
    script = old.gated(then='echo "last words"; exit 7')
    old("machine", "edit", "default", "--runtimes", 1)
    old("trigger", "add", "two", "--at", "now", "--jobs", 2, "--", script)
    old("tick")
    old.started(1)
    upgrade(new)
    old.release()
    live.wait_for_all_to_end(old)
    assert len(old.lines("started")) == 1

    new("tick", "--no-start")
    assert [(job["state"], job["exit_code"]) for job in new.json("job", "list")] == [("faulted", 7), ("pending", None)]
    assert new("job", "logs", 1).stdout == "last words\n"


def test_an_old_python_worker_claims_nothing_more_and_cannot_add(old, new):
    old("queue", "create", "q")
    code = """
queue.add_many([{}, {}, {}])
report(lambda: queue.work(lambda item: wait()))
report(lambda: queue.add({}))
report(lambda: queue.add_many([{}, {}]))
"""
    with live.python_waiting(old, code) as printed:
        upgrade(new)
    assert printed[0] == "returned 1"
    assert [line.split()[0] for line in printed[1:]] == ["refused:", "refused:"]
    assert live.items(new) == [("successful", 1), ("new", 0), ("new", 0)]
