"""The installed command, run as a user would run it."""

import json
import os
import subprocess
import sysconfig
import time
from contextlib import suppress
from pathlib import Path

import psutil

from rpatrig.system.boot import AS_ON_MACOS

ROOT = Path(__file__).parents[2]
SCRIPTS = sysconfig.get_path("scripts")


def eventually(condition, timeout=30):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Shell:
    """A user's shell: a directory, a home, and RPATRIG_DB."""

    def __init__(self, directory, location):
        self.directory, self.location = Path(directory), str(location)
        self.env = {
            "PATH": f"{SCRIPTS}:/usr/bin:/bin",
            "HOME": str(directory),
            "TZ": "UTC",
            "RPATRIG_DB": self.location,
        } | {name: os.environ[name] for name in [AS_ON_MACOS] if name in os.environ}
        self._started = []

    def __call__(self, *arguments, status=0, stdin=None, now=None, env=None, **options):
        """Run rpatrig, and insist on its exit status unless that is None."""
        variables = self.env | (env or {}) | ({"RPATRIG_NOW": now} if now else {})
        command = [f"{SCRIPTS}/rpatrig", *map(str, arguments)]
        options = {"cwd": self.directory, "timeout": 120, **options}
        result = subprocess.run(command, input=stdin or "", env=variables, capture_output=True, text=True, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert status in (None, result.returncode), f"exit {result.returncode}: {result.stderr}"
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def refused(self, *arguments, status=1, **options):
        """The message of a command that must fail."""
        result = self(*arguments, status=status, **options)
        assert result.stdout == ""
        assert "Error: " in result.stderr
        return result.stderr

    def start(self, *arguments, env=None, **options):
        """Start rpatrig in the background. It is ended with the test."""
        command = [f"{SCRIPTS}/rpatrig", *map(str, arguments)]
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "text": True, **options}
        process = subprocess.Popen(command, cwd=self.directory, env=self.env | (env or {}), **options)
        self._started.append(process)
        return process

    def daemon(self, host="local", *arguments, **options):
        """Start a daemon, and wait for its first pass."""

        def seen():
            return [each["seen_at"] for each in self.json("host", "list") if each["name"] == host]

        before = seen()
        process = self.start("daemon", "--host", host, *arguments, **options)
        eventually(lambda: seen() != before)
        return process

    def write(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def script(self, name, body):
        self.write(name, f"#!/bin/sh\n{body}\n").chmod(0o755)
        return f"./{name}"

    def lines(self, name):
        path = self.directory / name
        return path.read_text().splitlines() if path.exists() else []

    def gated(self, name="gated.sh", then="", before=""):
        """A script that notes its start and its process id, and waits until `release` lets its job go on."""
        wait = 'until [ -e "go-$RPATRIG_JOB_ID" ] || [ -e go-all ]; do sleep 0.02; done'
        return self.script(name, f'{before}\necho "$RPATRIG_JOB_ID $$" >> started\n{wait}\n{then}')

    def release(self, job_id="all"):
        self.write(f"go-{job_id}", "")

    def started(self, count):
        """Wait until this many gated scripts have started, and return each job's process id."""
        lines = eventually(lambda: len(found := self.lines("started")) >= count and found)
        return {int(line.split()[0]): int(line.split()[1]) for line in lines}

    def job(self, job_id):
        return self.json("job", "show", job_id)

    def states(self):
        return [job["state"] for job in self.json("job", "list")]

    def processes(self):
        """What this shell started and is still alive: supervisors and jobs too, which carry its RPATRIG_DB."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("RPATRIG_DB") == self.location and process.pid != os.getpid():
                    found.append(process)
        return [process for process in found if is_alive(process.pid)]

    def close(self):
        for process in self._started:
            process.kill()
            process.communicate()
        while left := self.processes():
            for process in left:
                with suppress(psutil.Error):
                    process.kill()
        crashes = [path.read_text() for path in self.directory.rglob("crashes.log")]
        assert not crashes, crashes[0]
