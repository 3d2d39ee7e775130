"""Jobs do not take after whoever made their pass, and a container or a systemd unit does not kill them unawares."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.shell import SCRIPTS, eventually

AS_ROOT = ["--map-root-user"] if os.geteuid() else []
CONTAINER = ["unshare", *AS_ROOT, "--pid", "--fork", "--mount-proc", "--kill-child"]
UNDER_SYSTEMD = {"INVOCATION_ID": "0123456789abcdef"}


def test_a_job_that_the_alert_commands_pass_started_sends_its_alerts(shared_cli):
    cli = shared_cli
    fails = 'eval "$(rpatrig item claim q --shell)"; rpatrig item fail "$RPATRIG_CLAIM" --reason second; exit 3'
    # With a shared database the work directory is under HOME, and the alert command gets the user's real one.
    command = "cat >> alerts; if mkdir once; then rpatrig queue add q {} && HOME=$PWD rpatrig tick; fi"
    cli("settings", "set", "alert-command", command)
    cli("trigger", "add", "clean-up", "--queue", "q", "--shell", fails)
    cli("trigger", "add", "first", "--at", "now", "--", "false")
    cli("tick")
    eventually(lambda: len(cli.lines("alerts")) >= 3)
    sent = [(alert["kind"], alert["job"]) for alert in map(json.loads, cli.lines("alerts"))]
    assert sent == [("job-faulted", 1), ("item-failed", 2), ("job-faulted", 2)]


@pytest.mark.parametrize("umask", [0o000, 0o077])
def test_a_jobs_umask_is_its_processs_whoever_made_the_pass(cli, umask):
    cli("trigger", "add", "usual", "--at", "now", "--shell", "umask > usual")
    cli("process", "add", "p", "--umask", "027", "--shell", "umask > chosen")
    cli("trigger", "add", "chosen", "--at", "now", "--process", "p")
    cli("tick", "--wait", umask=umask)
    assert cli.lines("usual") + cli.lines("chosen") == ["0022", "0027"]
    assert Path(f"{cli.location}-work/logs/1.log").stat().st_mode & 0o777 == 0o600


@pytest.fixture
def in_container():
    """Starts a daemon as the first process of a PID namespace, and gives the container and the daemon."""
    if not shutil.which("unshare") or subprocess.run([*CONTAINER, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make a PID namespace")
    started = []

    def start(cli):
        command = [*CONTAINER, f"{SCRIPTS}/rpatrig", "daemon", "--host", "local"]
        started.append(subprocess.Popen(command, cwd=cli.directory, env=cli.env, stdout=subprocess.DEVNULL))
        return started[-1], eventually(psutil.Process(started[-1].pid).children)[0]

    yield start
    for container in started:
        container.kill()
        container.wait()


def test_as_a_containers_first_process_the_daemon_passes_sigterm_on_and_waits(shared_cli, in_container):
    cli = shared_cli
    cli("trigger", "add", "tidy", "--at", "now", "--", cli.gated(before="trap 'echo >> told' TERM", then="exit 0"))
    cli("trigger", "add", "pay", "--queue", "q", "--each-item", "--", cli.gated("item.sh"))
    cli("queue", "bulk-add", "q", "-", stdin="{}\n{}\n")
    container, daemon = in_container(cli)
    cli.started(2)
    daemon.terminate()
    eventually(lambda: cli.lines("told"))
    assert cli.states() == ["running"] * 2
    assert container.poll() is None
    cli.release()
    assert container.wait(20) == 0
    assert (cli.states()[:2], cli.lines("told")) == (["successful"] * 2, [""])
    assert [item["state"] for item in cli.json("item", "list", "q")] == ["successful", "new"]


def test_a_job_that_dies_of_its_containers_stop_is_alerted_before_the_container_ends(cli, in_container):
    cli("settings", "set", "alert-command", "cat >> alerts")
    cli("trigger", "add", "t", "--at", "now", "--", cli.gated())
    container, daemon = in_container(cli)
    cli.started(1)
    daemon.terminate()
    assert container.wait(20) == 0
    [alert] = map(json.loads, cli.lines("alerts"))
    assert alert["message"].endswith("ended by SIGTERM, as its container was stopped")


@pytest.fixture
def under_unit(cli):
    """An installation whose last pass was a `tick` under pay.service. Its KillMode is in the file `mode`."""
    if sys.platform != "linux":
        pytest.skip("only Linux has systemd")
    cli.script("bin/systemctl", 'echo "$@" >> asked; echo "KillMode=$(cat mode)"')
    cli.write("mode", "control-group")
    cli.env["PATH"] = f"{cli.directory}/bin:{cli.env['PATH']}"
    cli("queue", "create", "q")
    cli("tick", env=UNDER_SYSTEMD)
    noted = Path(f"{cli.location}-work/unit")
    assert noted.read_text() == f"tick\n{Path('/proc/self/cgroup').read_text()}"
    noted.write_text("tick\n0::/user.slice/user-1000.slice/user@1000.service/app.slice/pay.service\n")
    return cli


def doubts(cli):
    found = cli.json("doctor", status=None)
    return [(each["level"], each["message"]) for each in found if "systemd unit" in each["message"]]


def test_doctor_says_so_while_the_unit_that_runs_tick_would_kill_its_jobs(under_unit):
    cli = under_unit
    [(level, message)] = doubts(cli)
    assert level == "error"
    assert "pay.service, which has KillMode=control-group, and so kills the jobs" in message
    assert cli.lines("asked") == ["--user show --property=KillMode -- pay.service"]
    cli.write("mode", "process")
    assert doubts(cli) == []
    cli.script("bin/systemctl", "exit 1")
    assert [level for level, _ in doubts(cli)] == ["warning"]


@pytest.mark.parametrize(("arguments", "env"), [([], {}), (["--wait"], UNDER_SYSTEMD)], ids=["cron", "tick --wait"])
def test_doctor_forgets_the_unit_once_passes_are_made_in_a_safe_way(under_unit, arguments, env):
    under_unit("tick", *arguments, env=env)
    assert doubts(under_unit) == []


def test_as_on_macos_supervisors_and_the_courier_are_new_interpreters(cli):
    cli.env["RPATRIG_AS_ON_MACOS"] = "1"
    cli("settings", "set", "alert-command", "echo $PPID > courier; until [ -e go-all ]; do sleep 0.02; done")
    cli("trigger", "add", "t", "--at", "now", "--", cli.gated(then="exit 1"))
    cli("tick")
    supervisor = psutil.Process(cli.started(1)[1]).parent()
    assert supervisor.cmdline()[-2:] == ["-m", "rpatrig.runner.posix.spawned"]
    [journal] = cli.directory.rglob("run/1.1.journal")
    assert abs(int(json.loads(journal.read_text())["boot"]) - psutil.boot_time()) < 5
    memory = Path(f"/proc/{supervisor.pid}/auxv")  # A fork has its parent's, and an exec makes another.
    of_supervisor = memory.read_bytes() if memory.exists() else None
    cli.release(1)
    courier = psutil.Process(int(eventually(lambda: cli.lines("courier"))[0]))
    assert courier.cmdline()[-2:] == ["-m", "rpatrig.runner.posix.spawned"]
    assert of_supervisor is None or Path(f"/proc/{courier.pid}/auxv").read_bytes() != of_supervisor
    cli.release()
