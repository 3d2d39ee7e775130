"""`service`."""

import re
import shutil
import subprocess

import pytest

from tests.support.shell import SCRIPTS, eventually

AWKWARD = ["my jobs", r"""50% of $HOME's "b\c\%" """]


def installed_in(cli, name):
    """Runs rpatrig from a directory of this name, on a state file that is there too."""
    directory = cli.directory / name
    directory.mkdir()
    shutil.copy(f"{SCRIPTS}/rpatrig", directory)
    cli.env["RPATRIG_DB"] = cli.location = str(directory / "state.db")
    cli("trigger", "add", "t", "--at", "now", "--shell", "echo ran > ran")

    def run(*arguments):
        return subprocess.check_output([directory / "rpatrig", *arguments], env=cli.env, text=True)

    return run


@pytest.mark.parametrize("name", AWKWARD)
def test_the_cron_line_works_in_crons_environment(cli, name):
    line = installed_in(cli, name)("service", "cron")
    command = re.fullmatch(r"\* \* \* \* \* ((?:\\.|[^\\%])* tick)\n", line)[1]
    env = {"HOME": str(cli.directory), "LOGNAME": "someone", "PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}
    as_cron_passes_it = re.sub(r"\\([\\%])", r"\1", command)
    done = subprocess.run(["/bin/sh", "-c", as_cron_passes_it], env=env, cwd="/", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    eventually(lambda: cli.lines("ran"))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("name", AWKWARD)
def test_systemd_accepts_the_unit(cli, name):
    run = installed_in(cli, name)
    for options in ([], ["--system"]):
        unit = cli.write("rpatrig.service", run("service", "systemd", *options))
        assert "\nKillMode=process\n" in unit.read_text()
        done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("verb", ["cron", "systemd"])
@pytest.mark.parametrize("url", ["postgresql://me:se:c?ret@db/jobs", "postgresql://me@db/jobs?pass%77ord=secret"])
def test_no_password_is_printed(cli, verb, url):
    pytest.importorskip("psycopg")
    result = cli("service", verb, "--db", url)
    assert re.search(r"=postgresql://me@db/jobs\s", result.stdout)
    assert ".pgpass" in result.stderr


def test_a_line_break_in_a_path_is_refused(cli):
    assert "line break" in cli.refused("service", "cron", "--db", "a\n* * * * * b")
