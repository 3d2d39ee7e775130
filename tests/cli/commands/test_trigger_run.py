"""`trigger run`."""

import signal
import subprocess


def test_it_runs_one_job_without_a_daemon_and_exits_with_its_status(shared_cli):
    cli = shared_cli
    cli("trigger", "add", "due", "--at", "now", "--", "true")
    cli("trigger", "add", "t", "--every", "1d", "--jobs", 3, "--shell", 'echo "$RPATRIG_INPUT_WORD"; exit 7')
    cli("trigger", "start-now", "due")
    result = cli("trigger", "run", "t", "--input", "word=hello", status=7)
    assert (result.stdout, result.stderr) == ("hello\n", "Job 2 is faulted: exit status 7\n")
    assert cli.states() == ["pending", "faulted"]
    assert "no-passes" in cli("status", "--check", status=1).stdout


def test_it_says_what_it_waits_for_and_ctrl_c_stops_the_job(cli):
    cli("trigger", "add", "t", "--every", "1d", "--max-running", 1, "--", cli.gated())
    first = cli.start("trigger", "run", "t", stderr=subprocess.DEVNULL)
    cli.started(1)
    second = cli.start("trigger", "run", "t", stderr=subprocess.PIPE)
    assert "at most 1 job at once" in second.stderr.readline()
    first.send_signal(signal.SIGINT)
    assert first.wait(30) == 143
    cli.release()
    assert (second.wait(30), cli.states(), cli.json("events", "--level", "error")) == (0, ["stopped", "successful"], [])
