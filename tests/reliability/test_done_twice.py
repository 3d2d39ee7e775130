"""Under default settings, nothing that may have been done is done again, and nothing is done that was refused."""

import os
import pwd
import sys
import time

import psutil
import pytest

from rpatrig.engine.items import claims
from rpatrig.engine.jobs import job_control
from rpatrig.engine.jobs.waits import Waits
from rpatrig.engine.reports.why.explanation import explain
from rpatrig.engine.setup import queues
from rpatrig.model.items import Outcome
from tests.support.shell import eventually

NEVER = "0 0 1 1 *"
PAY = "echo $RPATRIG_ITEM_ID >> paid"
SHELL_LOOP = """
    while item=$(rpatrig item claim --shell {}); do
        eval "$item"; rpatrig item fail "$RPATRIG_CLAIM"
    done"""

# For what does not depend on the kind of database.
on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


@pytest.fixture
def cli(world, shared_cli):
    """A shell on the world's database, with the world on the real clock."""
    world.engine.clock = time.time
    return shared_cli


def add_trigger(world, cli, **options):
    world.add_trigger("t", cwd=str(cli.directory), path=cli.env["PATH"], **options)


def fill(world, cli, count, queue=None, **options):
    world.do(queues.create, "q", queue or {})
    add_trigger(world, cli, queue="q", **options)
    world.add_items("q", count)


def alerts(world):
    return [event.kind for event in world.alerts()]


def abandoned_item(world, **queue):
    world.do(queues.create, "q", queue)
    world.add_item("q")
    world.do(claims.finish, world.claim("q"), Outcome("interrupted", "cut off"))


@on_sqlite
def test_an_item_cut_off_by_kill_after_is_not_retried_and_raises_an_alert(world, cli):
    body = f"{PAY}; [ $RPATRIG_ITEM_ID != 2 ] || sleep 30"
    fill(world, cli, 2, {"retries": 1}, each_item=True, kill_after="1s", shell=body)
    cli("tick", "--wait")
    assert (cli.lines("paid"), world.counts("q")) == (["1", "2"], {"successful": 1, "abandoned": 1})
    assert (world.states(), alerts(world)) == (["stopped"], ["item-abandoned", "job-timed-out"])


@pytest.mark.parametrize("retry_abandoned", [False, True])
def test_items_left_by_a_job_or_a_timeout_come_back_only_with_retry_abandoned(world, retry_abandoned):
    world.do(queues.create, "q", {"retries": 1, "retry-abandoned": retry_abandoned, "claim-timeout": "1m"})
    world.add_trigger("t", queue="q")
    world.add_items("q", 2)
    world.tick()
    world.claim("q", 1)
    world.claim("q")
    world.end(1, 1)
    world.tick("2m", start=False)
    assert world.counts("q") == {"new" if retry_abandoned else "abandoned": 2}
    assert alerts(world).count("item-abandoned") == (0 if retry_abandoned else 2)


@on_sqlite
def test_a_command_ended_from_outside_abandons_its_item_and_a_plain_failure_is_retried(world, cli):
    endings = ["kill -TERM $$", "kill -KILL $$", "kill -HUP $$", "exit 0", "kill -INT $$", "kill -QUIT $$", "exit 0"]
    endings += ["exit 143", "exit 137", "exit 0", "exit 1"]
    cases = " ".join(f"{number}) {ending};;" for number, ending in enumerate(endings, 1))
    body = f"ulimit -c 0; {PAY}; case $RPATRIG_ITEM_ID in {cases} esac"
    fill(world, cli, len(endings), {"retries": 1}, each_item=True, shell=body)
    cli("tick", "--wait")
    usual = {"exit 0": "successful", "exit 1": "failed"}
    assert [world.item(number).state for number in range(1, 12)] == [usual.get(each, "abandoned") for each in endings]
    assert cli.lines("paid") == [*map(str, range(1, 12)), "11"]


@on_sqlite
def test_a_shutdown_abandons_the_item_even_if_its_command_exits_1(world, cli):
    fill(world, cli, 2, {"retries": 1}, each_item=True, command=[cli.gated(before="trap 'exit 1' TERM")])
    cli("tick")
    command = psutil.Process(cli.started(1)[1])
    command.parent().terminate()
    command.terminate()
    eventually(lambda: world.job(1).ended_at)
    assert (world.counts("q"), len(cli.lines("started"))) == ({"abandoned": 1, "new": 1}, 1)
    assert "item-abandoned" in alerts(world)


@on_sqlite
def test_item_timeout_kills_all_of_one_command_goes_on_and_counts_towards_the_guard(world, cli):
    body = f"{PAY}; case $RPATRIG_ITEM_ID in 1) sleep 30 & echo $! > child; wait;; [2-5]) exit 1;; esac"
    fill(world, cli, 7, each_item=True, item_timeout="1s", shell=body)
    cli("tick", "--wait")
    assert (world.counts("q"), world.states()) == ({"abandoned": 1, "failed": 4, "new": 2}, ["faulted"])
    assert "--item-timeout" in world.item(1).reason
    assert int(cli.lines("child")[0]) not in [process.pid for process in cli.processes()]


@on_sqlite
def test_failing_an_abandoned_item_asks_first_if_that_would_retry_it(world, cli):
    abandoned_item(world, retries=1)
    assert "may have been done" in cli.refused("item", "fail", 1)
    assert world.counts("q") == {"abandoned": 1}
    cli("item", "fail", 1, "--yes")
    assert world.counts("q") == {"new": 1}


def test_work_gives_up_after_five_failures_and_its_job_is_faulted_even_if_it_exits_0(world, cli):
    program = "import rpatrig\ntry: rpatrig.connect().queue().work(lambda item: 1 / 0)\nexcept Exception: pass"
    fill(world, cli, 20, command=[sys.executable, "-c", program])
    cli("tick", "--wait")
    world.add_item("q")
    assert (world.counts("q"), world.states()) == ({"failed": 5, "new": 16}, ["faulted"])
    assert world.trigger("t").held


def test_a_shell_loop_in_a_job_has_the_guard_too(world, cli):
    fill(world, cli, 7, shell=SHELL_LOOP.format(""))
    cli("tick", "--wait")
    world.add_item("q")
    assert (world.counts("q"), world.states()) == ({"failed": 5, "new": 3}, ["faulted"])
    assert world.trigger("t").held


@on_sqlite
def test_failure_limit_0_lifts_a_shell_loops_guard(world, cli):
    fill(world, cli, 2)
    world.tick()
    with world.engine.transaction("write") as tx:
        tx.db.run("UPDATE jobs SET failures_in_a_row = 5")
    inside = {"RPATRIG_JOB_ID": "1", "RPATRIG_INSTALLATION": world.db.token}
    assert "5 attempts failed" in cli.refused("item", "claim", "q", env=inside)
    assert cli.json("item", "claim", "q", "--failure-limit", 0, env=inside)["claim"] == "1.1"


def test_a_business_failure_is_retried_only_with_business_or_by_its_id(world, cli):
    world.do(queues.create, "q", {})
    world.add_items("q", 3)
    for failure in ("business", "application", "business"):
        world.finish(world.claim("q"), failure)
    result = cli("item", "retry", "--queue", "q", "--state", "failed,abandoned", "--yes")
    assert "2 business failures" in result.stderr
    assert [world.item(number).state for number in (1, 2, 3)] == ["failed", "new", "failed"]
    assert cli.json("item", "retry", 1)["ids"] == [1]
    assert cli.json("item", "retry", "--queue", "q", "--state", "failed", "--business")["ids"] == [3]


@on_sqlite
def test_an_abandoned_item_that_was_failed_for_good_is_left_by_a_retry_of_its_queue(world, cli):
    abandoned_item(world, retries=1)
    cli("item", "fail", 1, "--business", "--reason", "suspected fraud")
    assert cli.json("item", "retry", "--queue", "q", "--state", "failed")["ids"] == []


def test_a_job_that_is_killed_between_short_items_is_stopped(world, cli):
    fill(world, cli, 5000, each_item=True, command=["true"])
    cli("tick")
    eventually(lambda: world.counts("q").get("successful"))
    cli("job", "kill", 1)
    eventually(lambda: world.job(1).ended_at)
    assert world.states() == ["stopped"]
    assert world.counts("q").keys() <= {"new", "successful", "abandoned"}


def test_a_killed_job_is_stopped_even_if_it_exits_0_before_the_signal_comes(world):
    world.add_trigger("t", at="now")
    world.tick()
    world.do(job_control.stop, 1, kill=True)
    world.end(1, 0)
    assert world.states() == ["stopped"]


def one_ended_and_one_running(world):
    world.add_trigger("t", cron=NEVER, strategy="per-trigger")
    for job_id in (1, 2):
        world.do(job_control.start_now, "t", {})
        world.tick()
        if job_id == 1:
            world.end(1, 1)


def test_reruns_wait_for_the_running_job_and_for_each_other(world):
    one_ended_and_one_running(world)
    world.do(job_control.rerun, 1)
    world.do(job_control.rerun, 1)
    world.tick()
    assert world.states() == ["faulted", "running", "pending", "pending"]
    with world.engine.transaction("read") as tx:
        assert "overlap" in [finding.kind for finding in explain(tx, world.trigger("t"), None, Waits(tx)).waits]
    world.end(2)
    world.tick()
    assert world.states() == ["faulted", "successful", "running", "pending"]


def test_a_waiting_rerun_holds_up_no_other_triggers_job(world):
    one_ended_and_one_running(world)
    for _ in range(10):
        world.do(job_control.rerun, 1)
    world.add_trigger("other", at="now")
    world.tick()
    assert [job.trigger for job in world.jobs(state="running")] == ["t", "other"]


def test_a_rerun_waits_for_a_job_that_is_still_stopping(world):
    one_ended_and_one_running(world)
    world.do(job_control.stop, 2)
    world.do(job_control.rerun, 1)
    world.tick()
    assert world.states() == ["faulted", "stopping", "pending"]


def test_a_rerun_keeps_to_a_queue_triggers_max_jobs(world):
    world.add_trigger("t", queue="q")
    world.add_items("q", 2)
    world.tick()
    world.finish(world.claim("q", 1))
    world.end(1)
    world.do(job_control.rerun, 1)
    world.tick()
    assert world.states() == ["successful", "running", "pending"]


def test_a_job_is_told_who_resumed_it_and_nobody_when_its_time_came(world, cli):
    body = """echo "[$RPATRIG_RESUMED] [$RPATRIG_RESUMED_BY]" >> ran
        case $(wc -l < ran) in *1) rpatrig job suspend --until +3d;; *2) rpatrig job suspend --until +3d;; esac"""
    add_trigger(world, cli, at="now", shell=body)
    cli("tick", "--wait", env={"RPATRIG_RESUMED_BY": "inherited"})
    cli("job", "resume", 1)
    cli("tick", "--wait")
    cli("tick", "--wait", now="+4d", env={"RPATRIG_RESUMED_BY": "inherited"})
    assert cli.lines("ran") == ["[] []", f"[1] [{pwd.getpwuid(os.getuid()).pw_name}]", "[1] []"]


@on_sqlite
def test_an_approval_covers_only_the_item_that_waited_for_it(world, cli):
    body = """echo "$RPATRIG_ITEM_ID [$RPATRIG_RESUMED_BY]" >> ran
        [ "$RPATRIG_ITEM_ID$RPATRIG_RESUMED" != 1 ] || rpatrig job suspend"""
    fill(world, cli, 2, each_item=True, reassess=False, shell=body)
    cli("tick", "--wait")
    world.do(job_control.resume, world.job(1), "ada")
    cli("tick", "--wait")
    assert cli.lines("ran") == ["1 []", "1 [ada]", "2 []"]


@on_sqlite
def test_a_command_that_crashes_abandons_its_item(world, cli):
    fill(world, cli, 1, {"retries": 1}, each_item=True, shell=f"ulimit -c 0; {PAY}; kill -SEGV $$")
    cli("tick", "--wait")
    assert (cli.lines("paid"), world.counts("q")) == (["1"], {"abandoned": 1})


@on_sqlite
def test_the_guard_counts_failures_that_an_each_item_command_reports_itself(world, cli):
    fill(world, cli, 7, each_item=True, shell='rpatrig item fail "$RPATRIG_ITEM_ID"')
    cli("tick", "--wait")
    assert (world.counts("q"), world.states()) == ({"failed": 5, "new": 2}, ["faulted"])


@on_sqlite
def test_a_retry_of_several_abandoned_items_names_them_all_before_it_is_confirmed(world, cli):
    abandoned_item(world)
    world.add_item("q")
    world.do(claims.finish, world.claim("q"), Outcome("interrupted", "cut off"))
    assert "2 items (1, 2)" in cli.refused("item", "retry", "--queue", "q", "--state", "abandoned")
    assert world.counts("q") == {"abandoned": 2}


def test_a_rerun_waits_for_a_job_that_runs_on_the_target_from_before_an_edit(world):
    one_ended_and_one_running(world)
    world.edit_trigger("t", machine="default")
    world.do(job_control.rerun, 1)
    world.tick()
    assert world.states()[1:] == ["running", "pending"]
