"""Real commands under real supervisors."""

import json
import os
import pwd
import shutil
import stat
import tempfile
from pathlib import Path

import pytest

from rpatrig.system.boot import AS_ON_MACOS
from tests.support.shell import Shell, eventually, is_alive


def now(cli, name, *arguments):
    cli("trigger", "add", name, "--at", "now", *arguments)


def test_a_job_outlives_its_tick_and_its_log_and_status_are_kept(shared_cli):
    cli = shared_cli
    now(cli, "t", "--", cli.gated(then="echo out; echo err >&2; exit 7"))
    assert cli("tick").stdout == ""
    cli.started(1)
    assert cli.states() == ["running"]
    cli.release()
    assert "exit status 7" in cli("job", "wait", 1, status=1).stderr
    assert (cli.job(1)["state"], cli.job(1)["exit_code"]) == ("faulted", 7)
    assert cli("job", "logs", 1).stdout == cli.json("job", "logs", 1)["text"] == "out\nerr\n"


def test_a_job_gets_the_documented_environment_and_nothing_of_the_callers(cli):
    cli.write("process.env", '\ufeff# made on Windows\r\nexport FROM_FILE="two words"\r\nBOTH=process\r\n')
    cli.write("account.env", "BOTH=account\n")
    cli("account", "edit", "default", "--env-file", "account.env")
    process = ["--env", "OWN=$HOME", "--env-file", "process.env", "--input", "a=1", "--input", "b=1", "--input", "c=1"]
    cli(
        "process",
        "add",
        "p",
        *process,
        "--",
        "sh",
        "-c",
        "env -u PWD -u SHLVL -u _ > seen",
        env={"PATH": "/usr/bin:/bin"},
    )
    cli("trigger", "add", "t", "--process", "p", "--every", "1d", "--timezone", "Asia/Tokyo", "--input", "b=2")
    cli("trigger", "start-now", "t", "--input", "c=3", "--for", "2020-01-01T09:00")
    cli("tick", "--wait", env={"SECRET": "x", "LANG": "de_DE", "PATH": "/nowhere"}, cwd="/")
    seen = dict(line.split("=", 1) for line in cli.lines("seen"))
    user = pwd.getpwuid(os.geteuid())
    assert seen.pop("PATH").startswith("/usr/bin:/bin:")
    assert seen.pop("RPATRIG_ATTEMPT") == "1"
    assert seen.pop("LANG").endswith("UTF-8")
    assert seen.pop("RPATRIG_OUTPUT").startswith(cli.location)
    assert json.loads(seen.pop("RPATRIG_INPUT")) == {"a": "1", "b": "2", "c": "3"}
    assert json.loads(seen.pop("RPATRIG_SECRETS"))["names"] == ["FROM_FILE"]
    assert seen == {
        "HOME": user.pw_dir,
        "USER": user.pw_name,
        "LOGNAME": user.pw_name,
        "OWN": "$HOME",
        "FROM_FILE": "two words",
        "BOTH": "account",
        "RPATRIG_DB": cli.location,
        "RPATRIG_JOB_ID": "1",
        "RPATRIG_TRIGGER": "t",
        "RPATRIG_SCHEDULED_FOR": "2020-01-01T09:00:00+09:00",
        "RPATRIG_QUEUE": "",
        "RPATRIG_ACCOUNT": "default",
        "RPATRIG_HOST": "local",
        "RPATRIG_INPUT_A": "1",
        "RPATRIG_INPUT_B": "2",
        "RPATRIG_INPUT_C": "3",
    }


def test_a_job_can_call_rpatrig_whatever_path_it_was_added_with(cli):
    now(cli, "t", "--path", "/usr/bin:/bin", "--shell", 'rpatrig job show "$RPATRIG_JOB_ID" --json > "$RPATRIG_OUTPUT"')
    cli("tick", "--wait")
    assert cli.job(1)["output"]["state"] == "running"


def test_output_that_is_not_json_is_kept_as_text(cli):
    now(cli, "t", "--shell", 'echo "all done" > "$RPATRIG_OUTPUT"')
    cli("tick", "--wait")
    assert (cli.job(1)["state"], cli.job(1)["output"]) == ("successful", "all done")


def test_values_from_environment_files_reach_neither_the_database_nor_an_alert(cli):
    cli.write("secret.env", "TOKEN=hunter2-hunter2\n")
    now(cli, "t", "--env-file", "secret.env", "--shell", 'echo "sent $TOKEN"; exit 1')
    assert "sent ***" in cli("tick", "--wait").stderr
    eventually(lambda: not cli.processes())
    assert not any(b"hunter2" in path.read_bytes() for path in cli.directory.glob("state.db*") if path.is_file())


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--", "./missing.sh"], "was not found"),
        (["--", "./plain.txt"], "permission denied"),
        (["--", "./crlf.sh"], "Windows line endings"),
        (["--cwd", "gone", "--", "true"], "does not exist"),
        (["--env-file", "plain.txt", "--", "true"], "line 1 of the environment file"),
    ],
)
def test_a_launch_that_fails_says_why(cli, options, reason):
    cli.write("plain.txt", "some words\n")
    cli.write("crlf.sh", "#!/bin/sh\r\ntrue\r\n").chmod(0o755)
    now(cli, "t", *options)
    assert reason in cli("tick", "--wait").stderr
    assert (cli.job(1)["state"], cli.job(1)["exit_code"]) == ("faulted", None)


def test_exit_127_is_a_fault_and_not_a_failed_launch(cli):
    cli("settings", "set", "disable-after-failures", 1)
    now(cli, "ran", "--shell", "exit 127")
    assert "cannot be found" in cli("trigger", "add", "never", "--at", "now", "--", "./missing").stderr
    cli("tick", "--wait")
    assert {each["name"]: each["enabled"] for each in cli.json("trigger", "list")} == {"ran": True, "never": False}


def test_seven_jobs_on_four_runtimes_need_one_tick(shared_cli):
    cli = shared_cli

    now(cli, "t", "--jobs", 7, "--", cli.gated())
    cli("machine", "edit", "default", "--runtimes", 4)
    cli("tick")
    assert sorted(cli.started(4)) == [1, 2, 3, 4]
    cli.release(2)
    assert sorted(cli.started(5)) == [1, 2, 3, 4, 5]
    assert cli.states().count("running") == 4
    cli.release()
    cli("job", "wait", *range(1, 8))


def test_overlapping_firings_on_one_runtime_queue_up_and_the_third_is_skipped(cli):
    day = "2027-03-01T"
    cli("trigger", "add", "t", "--cron", "20,21,25 11 * * *", "--", cli.gated(), now=f"{day}11:00Z")
    cli("trigger", "add", "other", "--cron", "22 11 * * *", "--", "./gated.sh", now=f"{day}11:00Z")
    cli("machine", "edit", "default", "--runtimes", 1, now=f"{day}11:00Z")
    for minute in (20, 21, 22, 25):
        cli("tick", now=f"{day}11:{minute}Z")
    assert cli.states() == ["running", "pending", "pending"]
    assert "already have pending jobs" in cli("events", "--kind", "skipped").stdout
    cli.release()
    assert list(cli.started(3)) == [1, 2, 3]


def test_a_long_chain_of_jobs_runs_from_one_tick(cli):
    length = 30 if AS_ON_MACOS in cli.env else 300  # Only forks inherit the depth of their parent's stack.
    now(cli, "t", "--jobs", length, "--", "true")
    cli("machine", "edit", "default", "--runtimes", 1)
    cli("tick")
    cli("job", "wait", length)
    assert set(cli.states()) == {"successful"}


def test_stop_sends_sigterm_and_the_exit_status_decides(cli):
    now(cli, "graceful", "--", cli.gated("graceful.sh", before="trap 'exit 0' TERM"))
    now(cli, "abrupt", "--", cli.gated())
    cli("tick")
    cli.started(2)
    cli("trigger", "start-now", "abrupt")
    cli("job", "stop", 1, 2, 3)
    cli("job", "wait", 1, 2, 3, status=1)
    assert cli.states() == ["successful", "stopped", "stopped"]
    assert cli.job(3)["started_at"] is None


STUBBORN = "trap '' TERM; (timeout 600 sleep 600 & echo $! > grandchild; wait) & until [ -s grandchild ]; do :; done"


def test_kill_ends_everything_that_the_job_started(cli):
    now(cli, "t", "--", cli.gated(before=STUBBORN))
    cli("tick")
    cli.started(1)
    cli("job", "stop", 1)
    assert cli.states() == ["stopping"]
    cli("job", "kill", 1)
    cli("job", "wait", 1, status=1)
    assert cli.states() == ["stopped"]
    eventually(lambda: not cli.processes())


def test_the_kill_timer_ends_grandchildren_with_no_daemon(cli):
    now(cli, "t", "--stop-after", "2s", "--kill-after", "3s", "--", cli.gated(before=STUBBORN))
    cli("tick")
    cli.started(1)
    eventually(lambda: not is_alive(int(cli.lines("grandchild")[0])))
    eventually(lambda: cli.states() == ["stopped"])
    assert "--kill-after" in cli.job(1)["reason"]


def test_the_stop_timer_runs_on_real_time_under_a_pinned_clock(cli):
    cli.env["RPATRIG_NOW"] = "2030-01-01T00:00Z"
    now(cli, "t", "--stop-after", "2s", "--", "sleep", 600)
    cli("tick", "--wait")
    assert (cli.job(1)["state"], cli.job(1)["exit_code"]) == ("stopped", 143)
    assert "--stop-after" in cli.job(1)["reason"]


def test_a_suspended_job_runs_again_with_its_earlier_output(shared_cli):
    cli = shared_cli
    body = """
        if [ "$RPATRIG_RESUMED" ]; then cat "$RPATRIG_OUTPUT"; exit; fi
        echo asking; echo '{"ticket": 7}' > "$RPATRIG_OUTPUT"; rpatrig job suspend"""
    now(cli, "t", "--", cli.script("approve.sh", body))
    cli("tick", "--wait")
    assert cli.states() == ["suspended"]
    cli("job", "resume", 1)
    assert cli.states() == ["resumed"]
    cli("tick", "--wait")
    assert (cli.states(), cli("job", "logs", 1).stdout) == (["successful"], 'asking\n{"ticket": 7}')


def test_logs_follow_until_the_job_ends(cli):
    now(cli, "t", "--", cli.gated(before="echo first", then="echo last"))
    cli("tick")
    follower = cli.start("job", "logs", 1, "--follow", stdout=-1)
    assert follower.stdout.readline() == "first\n"
    cli.release()
    assert (follower.stdout.read(), follower.wait()) == ("last\n", 0)


def test_pause_wait_returns_once_the_running_jobs_have_ended(cli):
    now(cli, "t", "--jobs", 2, "--", cli.gated())
    cli("machine", "edit", "default", "--runtimes", 1)
    cli("tick")
    pausing = cli.start("pause", "--wait")
    eventually(lambda: cli.json("events", "--kind", "paused"))
    assert pausing.poll() is None
    cli.release()
    assert (pausing.wait(30), cli.states()) == (0, ["successful", "pending"])


def test_the_state_file_its_companions_and_the_logs_are_private(cli):
    cli("trigger", "add", "t", "--at", "now", "--", cli.gated(), umask=0)
    cli.daemon(umask=0)
    cli.started(1)
    paths = [*cli.directory.glob("state.db*"), *cli.directory.glob("state.db-work/**/*")]
    assert {"state.db", "state.db-wal", "1.log"} <= {path.name for path in paths}
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


@pytest.fixture
def open_cli():
    """A shell in a directory that other users can enter."""
    directory = Path(tempfile.mkdtemp())
    directory.chmod(0o755)
    shell = Shell(directory, directory / "state.db")
    yield shell
    shell.close()
    shutil.rmtree(directory)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can switch users")
def test_a_job_under_another_user_gets_its_item_but_not_the_state_file(open_cli):
    cli = open_cli
    cli("account", "add", "guest", "--os-user", "nobody")
    body = 'id -un; id -G; cat; echo "[$RPATRIG_DB]"; head -c1 state.db 2>/dev/null || echo denied'
    script = cli.script("job.sh", f'{body}; echo 1 > "$RPATRIG_OUTPUT"')
    cli("trigger", "add", "t", "--queue", "q", "--account", "guest", "--each-item", "--", script)
    cli("queue", "add", "q", '{"n": 1}')
    cli("tick", "--wait")
    group = str(pwd.getpwnam("nobody").pw_gid)
    assert cli("job", "logs", 1).stdout.splitlines() == ["nobody", group, '{"n": 1}', "[]", "denied"]
    assert cli.json("item", "show", 1)["output"] == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can switch users")
def test_a_job_under_another_user_cannot_have_a_private_file_read_as_its_output(open_cli):
    cli = open_cli
    cli.write("private.json", '"secret"').chmod(0o600)
    cli("account", "add", "guest", "--os-user", "nobody")
    now(cli, "t", "--account", "guest", "--shell", 'ln -s "$PWD/private.json" "$RPATRIG_OUTPUT" && echo linked')
    cli("tick", "--wait")
    assert (cli("job", "logs", 1).stdout, cli.job(1)["exit_code"], cli.job(1)["output"]) == ("linked\n", 0, None)


def test_a_user_that_cannot_be_switched_to_fails_the_launch(cli):
    cli("account", "add", "other", "--os-user", "no-such-user" if os.geteuid() == 0 else "root")
    now(cli, "t", "--account", "other", "--", "touch", "ran")
    assert "could not start" in cli("tick", "--wait").stderr
    assert not (cli.directory / "ran").exists()
