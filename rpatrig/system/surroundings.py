"""Reading this process's user, directory and variables into the `Caller` that the engine is handed."""

import os
from contextlib import suppress

from rpatrig.model import limits, times
from rpatrig.model.caller import Caller, EnclosingJob, Interface
from rpatrig.model.errors import RpatrigError
from rpatrig.system import users

IN_ALERT_COMMAND = "RPATRIG_IN_ALERT_COMMAND"


def caller(interface: Interface = Interface.COMMAND_LINE) -> Caller:
    variable = os.environ.get
    job = None
    if (job_id := variable("RPATRIG_JOB_ID", "")).isdecimal():
        job = EnclosingJob(int(job_id), variable("RPATRIG_DB", ""), variable("RPATRIG_INSTALLATION", ""))
    return Caller(
        user=users.name_of(os.getuid()),
        sudo_user=variable("SUDO_USER", "")[: limits.NAME_LENGTH].encode(errors="replace").decode() or None,
        computer=os.uname().nodename,
        directory=_current_directory(),
        home=os.path.expanduser("~"),
        path=variable("PATH") or os.defpath,
        timezone=local_zone_name,
        interface=interface,
        database=variable("RPATRIG_DB") or None,
        pinned_time=variable("RPATRIG_NOW") or None,
        job=job,
        queue=variable("RPATRIG_QUEUE") or None,
        in_alert_command=IN_ALERT_COMMAND in os.environ,
    )


def _current_directory() -> str | None:
    """Return the current directory by the name that the shell came by, so that a link such as `current` is kept."""
    with suppress(OSError):
        if os.path.isabs(named := os.environ.get("PWD", "")) and os.path.samefile(os.path.normpath(named), "."):
            return os.path.normpath(named)
    with suppress(FileNotFoundError):
        return os.getcwd()
    return None


def local_zone_name() -> str:
    """Return this computer's zone, or UTC where it has none with a name."""
    import tzlocal

    try:
        return times.zone_name(tzlocal.get_localzone_name() or "UTC")
    except (LookupError, ValueError, RpatrigError):
        return "UTC"
