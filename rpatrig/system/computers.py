"""The name under which a computer is known to a shared database.

It is the hostname, but it does not change with it: the work directory keeps each name that it was used under,
with the boot. Passes that share a directory and a kernel see each other's jobs, even from two containers.
"""

import os
from contextlib import suppress

from rpatrig.system import boot
from rpatrig.system.background_log import logged


def hostname() -> str:
    return os.uname().nodename


def _read(path: str) -> str:
    with suppress(OSError), open(path, encoding="ascii", errors="replace") as file:
        return file.read()
    return ""


def _boot_of(workdir: str, name: str) -> str:
    return _read(f"{workdir}/computers/{name}")


def name_in(workdir: str) -> str:
    """Return the hostname under which this directory has been used since the last boot, or else today's."""
    names = [hostname()]
    with suppress(OSError):
        names += sorted(os.listdir(f"{workdir}/computers"))
    return next((name for name in names if (noted := _boot_of(workdir, name)) and boot.is_current(noted)), names[0])


def remember(computer: str, database: str) -> None:
    """Note in the work directory that passes run as this computer, given as `NAME:WORKDIR`, and on which database."""
    name, _, workdir = computer.partition(":")
    for path, text in {f"{workdir}/computers/{name}": boot.identity(), f"{workdir}/database": database}.items():
        if _read(path) != text:
            with logged(workdir, f"write {path}", OSError):  # On a full disk, the hostname alone has to do.
                for directory in (workdir, f"{workdir}/computers"):
                    os.makedirs(directory, 0o700, exist_ok=True)
                with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
                    file.write(text)


def workdirs_for(parent: str, database: str) -> list[str]:
    """Return the work directories in which `remember` last noted this database."""
    with suppress(OSError):
        return [f"{parent}/{name}" for name in os.listdir(parent) if _read(f"{parent}/{name}/database") == database]
    return []


def shares_directory(other: str, own: str) -> bool:
    """Return whether another computer has used this very work directory, and not just one at the same path."""
    name, _, workdir = other.partition(":")
    return workdir == own.partition(":")[2] and bool(_boot_of(workdir, name))
