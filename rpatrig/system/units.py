"""Whether passes run under a systemd unit that kills their jobs. A pass takes note, and `doctor` asks systemd."""

import os
import re
from contextlib import suppress
from typing import NamedTuple


class Doubt(NamedTuple):
    certain: bool
    message: str


def note_unit(workdir: str, command: str | None) -> None:
    """Keep the control group of a `tick` or `daemon` that systemd started, or forget it if cron did.

    A pass that outlasts its jobs, as `tick --wait` does, gives no command.
    """
    if os.isatty(0):  # A pass by hand says nothing about the scheduled ones.
        return
    with suppress(OSError):
        if command is None or "INVOCATION_ID" not in os.environ:
            os.unlink(f"{workdir}/unit")
            return
        with open("/proc/self/cgroup", "rb") as groups:
            noted = command.encode() + b"\n" + groups.read()
        with open(os.open(f"{workdir}/unit", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(noted)


def _kill_mode(unit: str, *, of_user: bool) -> str:
    import subprocess

    command = ["systemctl", *(["--user"] if of_user else []), "show", "--property=KillMode", "--", unit]
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.run(command, capture_output=True, text=True, timeout=5, check=True).stdout
        return said.strip().removeprefix("KillMode=")
    return ""


def doubt_about(workdir: str) -> Doubt | None:
    """Return what is wrong, or may be, with the unit under which the last pass ran."""
    try:
        with open(f"{workdir}/unit", encoding="utf-8", errors="replace") as file:
            command, _, groups = file.read().partition("\n")
    except OSError:
        return None
    found = re.search(r"/([^/\n]+\.service)$", groups, re.MULTILINE)
    mode = _kill_mode(found[1], of_user="/user@" in groups) if found else ""
    if mode in ("process", "none"):
        return None
    unit = f"the systemd unit {found[1]}" if found else "a systemd unit"
    effect = f"has KillMode={mode}, and so kills" if mode else "by default kills"
    return Doubt(bool(mode), f"`{command}` runs under {unit}, which {effect} the jobs when `{command}` ends")
