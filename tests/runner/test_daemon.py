"""The daemon, and recovery from whatever is killed."""

import fcntl
import json
import os
import signal
import subprocess

import psutil

from tests.support.shell import eventually, is_alive


def supervisor_of(pid):
    return psutil.Process(pid).ppid()


def end(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, pids)))


def rewrite_journal(cli, **facts):
    [journal] = cli.directory.glob("state.db-work/run/*.journal")
    with journal.open("a") as file:
        file.write(f"\n{json.dumps(facts)}")


def test_an_added_item_starts_its_job_and_each_event_is_a_line(shared_cli):
    cli = shared_cli
    cli("trigger", "add", "t", "--queue", "q", "--each-item", "--", "true")
    daemon = cli.daemon("local", "--json", stdout=subprocess.PIPE)
    cli("queue", "add", "q", "{}")
    kinds = [json.loads(daemon.stdout.readline())["kind"] for _ in range(3)]
    assert kinds == ["scaled", "job-started", "job-successful"]


def test_a_schedule_added_later_fires_under_the_daemon(cli):
    cli("queue", "create", "q")
    cli.daemon()
    cli("trigger", "add", "t", "--every", "1s", "--shell", "echo $RPATRIG_SCHEDULED_FOR >> fired")
    fired = eventually(lambda: len(lines := cli.lines("fired")) >= 2 and lines)
    assert len(set(fired)) == len(fired)


def test_sigterm_ends_the_daemon_and_running_jobs_finish_but_no_other_starts(shared_cli):
    cli = shared_cli
    cli("trigger", "add", "t", "--at", "now", "--jobs", 2, "--", cli.gated())
    cli("machine", "edit", "default", "--runtimes", 1)
    daemon = cli.daemon()
    cli.started(1)
    daemon.terminate()
    assert daemon.wait(30) == 0
    cli.release()
    cli("job", "wait", 1)
    assert cli.states() == ["successful", "pending"]
    assert cli.json("host", "list")[0]["status"] == "disconnected"


def test_the_daemon_stops_even_while_another_writer_holds_the_database(cli):
    cli("queue", "create", "q")
    daemon = cli.daemon()
    with open(f"{cli.location}-work/lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        daemon.send_signal(signal.SIGINT)
        assert daemon.wait(30) == 0
    eventually(lambda: cli.json("host", "list")[0]["status"] == "disconnected")


def test_a_job_that_exits_while_its_daemon_lies_killed_is_recorded_and_ran_once(cli):
    cli("trigger", "add", "t", "--at", "now", "--", cli.gated(then="exit 42"))
    daemon = cli.daemon()
    cli.started(1)
    end(daemon.pid)
    cli.release()
    eventually(lambda: cli.states() == ["faulted"])
    cli("tick", "--wait")
    assert (cli.job(1)["exit_code"], len(cli.lines("started"))) == (42, 1)


def test_ticks_and_a_daemon_on_one_host_never_exceed_its_runtimes(shared_cli):
    cli = shared_cli
    body = "mkdir slot-a 2>/dev/null && s=a || { mkdir slot-b && s=b; } || exit 1; sleep 0.05; rmdir slot-$s"
    cli("trigger", "add", "t", "--at", "now", "--jobs", 40, "--shell", body)
    cli("machine", "edit", "default", "--runtimes", 2)
    ticks = [cli.start("tick", "--host", "local", "--wait") for _ in range(4)]
    cli.daemon()
    assert [tick.wait(60) for tick in ticks] == [0] * 4
    assert cli.states() == ["successful"] * 40


def test_several_host_names_work_on_one_file_and_a_new_host_is_a_new_target(cli):
    cli("machine", "add", "bank", "--runtimes", 2)
    cli("account", "add", "payroll")
    cli("host", "add", "bank-1", "--machine", "bank")
    target = ["--account", "payroll", "--machine", "bank"]
    cli("trigger", "add", "t", "--every", "1d", "--jobs", 10, *target, "--shell", "echo $RPATRIG_HOST >> hosts")
    cli("trigger", "start-now", "t")
    cli("trigger", "start-now", "t", status=3)
    assert "--yes" in cli.refused("trigger", "edit", "t", "--host", "bank-1")
    cli("trigger", "edit", "t", "--host", "bank-1", "--yes")
    cli("trigger", "start-now", "t")
    cli("tick", "--wait")
    assert cli.states() == ["pending"] * 20
    cli("tick", "--wait", "--host", "bank-1")
    assert cli.lines("hosts") == ["bank-1"] * 20


def test_a_job_whose_supervisor_was_killed_keeps_its_item_until_it_has_gone(cli):
    cli("queue", "create", "q", "--retries", 1, "--retry-abandoned")
    cli("trigger", "add", "t", "--queue", "q", "--each-item", "--", cli.gated())
    cli("queue", "add", "q", "{}")
    cli("tick")
    pid = cli.started(1)[1]
    end(supervisor_of(pid))
    cli("tick")
    cli("item", "claim", "q", status=3)
    assert cli.states() == ["running"]
    cli.release()
    eventually(lambda: not is_alive(pid))
    assert "lost" in cli("tick", "--no-start").stderr
    assert (cli.job(1)["state"], cli.json("item", "show", 1)["state"]) == ("faulted", "new")


def test_kill_reaches_a_job_whose_supervisor_was_killed(cli):
    cli("trigger", "add", "t", "--at", "now", "--", cli.gated())
    cli("tick")
    pid = cli.started(1)[1]
    end(supervisor_of(pid))
    cli("job", "kill", 1)
    cli("job", "wait", 1, status=1)
    assert (cli.states(), is_alive(pid)) == (["stopped"], False)


def test_after_a_reboot_the_job_is_lost_and_not_run_again(cli):
    cli("trigger", "add", "t", "--at", "now", "--", cli.gated())
    cli("tick")
    pid = cli.started(1)[1]
    end(supervisor_of(pid), pid)
    rewrite_journal(cli, boot="an earlier boot")
    assert "restarted" in cli("tick", "--wait").stderr
    assert (cli.states(), len(cli.lines("started"))) == (["faulted"], 1)


def test_a_stranger_with_the_same_process_id_is_neither_waited_for_nor_killed(cli):
    cli("trigger", "add", "t", "--at", "now", "--", cli.gated())
    cli("tick")
    pid = cli.started(1)[1]
    end(supervisor_of(pid), pid)
    # Like a supervisor, it leads a session that has a process group of its own in it.
    stranger = subprocess.Popen(["bash", "-mc", "sleep 600 & wait"], start_new_session=True, env=cli.env)
    [child] = eventually(psutil.Process(stranger.pid).children)
    rewrite_journal(cli, session=stranger.pid)
    cli("job", "kill", 1)
    assert "lost" in cli.job(1)["reason"]
    assert is_alive(child.pid)
    stranger.kill()
    stranger.wait()


def test_a_daemon_under_an_unknown_host_or_without_a_file_ends_at_once(cli):
    assert "no state file" in cli.refused("daemon")
    cli("queue", "create", "q")
    assert 'no host "elsewhere"' in cli.refused("daemon", "--host", "elsewhere")
