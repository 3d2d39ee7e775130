"""The name under which a computer is known to a shared database.

It is the hostname, but it does not change with it: the work directory keeps each name that it was used under,
with the boot. Passes that share a directory and a kernel see each other's jobs, even from two containers.
"""

import os
from contextlib import suppress

from rpatrig.system import boot


def hostname() -> str:
    return os.uname().nodename


def _boot_of(workdir: str, name: str) -> str:
    with suppress(OSError), open(f"{workdir}/computers/{name}", encoding="ascii", errors="replace") as file:
        return file.read()
    return ""


def name_in(workdir: str) -> str:
    """The hostname under which this directory has been used since the last boot, or else today's."""
    names = [hostname()]
    with suppress(OSError):
        names += sorted(os.listdir(f"{workdir}/computers"))
    return next((name for name in names if (noted := _boot_of(workdir, name)) and boot.is_current(noted)), names[0])


def remember(computer: str) -> None:
    """Note in the work directory that passes run as this computer, given as `NAME:WORKDIR`."""
    name, _, workdir = computer.partition(":")
    if _boot_of(workdir, name) != boot.identity():
        with suppress(OSError):  # On a full disk, the hostname alone has to do.
            for directory in (workdir, f"{workdir}/computers"):
                os.makedirs(directory, 0o700, exist_ok=True)
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
            with open(os.open(f"{workdir}/computers/{name}", flags, 0o600), "w") as file:
                file.write(boot.identity())


def shares_directory(other: str, own: str) -> bool:
    """Whether another computer has used this very work directory, and not just one at the same path."""
    name, _, workdir = other.partition(":")
    return workdir == own.partition(":")[2] and bool(_boot_of(workdir, name))
