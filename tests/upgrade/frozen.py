"""Loading `format_1/`, an installation that the last release with format 1 made. See `make_format_1.py`."""

import json
import os
import pwd
import time
from contextlib import suppress
from pathlib import Path

from tests.upgrade import databases

FIXTURE = Path(__file__).with_name("format_1")
FROZEN_AT = "2027-03-03T10:00:00Z"
TOKEN = "0123456789abcdef"


def kind(location):
    return "postgres" if databases.is_postgres(location) else "sqlite"


def workdir(shell):
    if databases.is_postgres(shell.location):
        return shell.directory / ".local/share/rpatrig" / TOKEN
    return Path(f"{shell.location}-work")


def placeholders(shell):
    """What stands in the fixture for each thing that belongs to a computer, and its value on this one."""
    boot = ""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return {
        "@WORK@": str(workdir(shell)),
        "@HOME@": str(shell.directory),
        "@COMPUTER@": os.uname().nodename,
        "@USER@": pwd.getpwuid(os.geteuid()).pw_name,
        "@UID@": str(os.geteuid()),
        "@BOOT@": boot,
        "@PID@": str(2**22 + 1),  # Above any real one, so that no stranger is taken for a job.
        "@TIME@": str(time.time()),
        "@UPTIME@": str(time.monotonic()),
    }


def _filled(path, values):
    text = path.read_text(encoding="utf-8")
    for placeholder, value in values.items():
        text = text.replace(placeholder, value)
    return text


def _copy(source, target, values):
    target.mkdir(0o700, parents=True, exist_ok=True)
    for path in source.iterdir():
        if path.is_dir():
            _copy(path, target / path.name, values)
        else:
            (target / path.name).touch(0o600)
            (target / path.name).write_text(_filled(path, values), encoding="utf-8")


def load(shell):
    """Give a shell the frozen installation, with its files, and pin its clock to the time of the freezing."""
    source, values = FIXTURE / kind(shell.location), placeholders(shell)
    if not databases.is_postgres(shell.location):
        Path(shell.location).touch(0o600)
        databases.run(shell.location, "PRAGMA journal_mode = WAL")
    databases.run(shell.location, _filled(source / "dump.sql", values))
    _copy(FIXTURE / "home", shell.directory, values)
    _copy(source / "work", workdir(shell), values)
    for journal in workdir(shell).glob("run/*.journal"):
        os.mkfifo(journal.with_suffix(".pipe"), 0o600)  # Git cannot keep these.
    shell.env["RPATRIG_NOW"] = FROZEN_AT


def printed(shell):
    """What the release printed for the frozen installation with `--json`, by command."""
    return json.loads(_filled(FIXTURE / kind(shell.location) / "printed.json", placeholders(shell)))
