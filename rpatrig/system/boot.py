"""Telling this boot, and this container, from another. A process id means something only within both."""

import os
import sys
from contextlib import suppress
from functools import cache

# Makes Linux do what macOS has to, so that this way is tested too.
AS_ON_MACOS = "RPATRIG_AS_ON_MACOS"
# A boot time moves a little when the clock is set.
_SAME_BOOT_WITHIN = 30.0


def is_like_macos() -> bool:
    """Return whether there is no boot id, and a child that forks without `exec` may crash in the system's libraries."""
    return sys.platform == "darwin" or AS_ON_MACOS in os.environ


@cache
def identity() -> str:
    """Return the kernel's id for this boot or, where it has none, the time of the boot."""
    if not is_like_macos():
        with suppress(OSError), open("/proc/sys/kernel/random/boot_id", "rb") as file:
            return file.read().strip().decode()
    import psutil

    return f"{psutil.boot_time():.0f}"


def is_current(noted: str) -> bool:
    """Return whether what `identity` gave earlier was given since the last boot.

    With nothing noted, it may have been.
    """
    if noted.isdecimal():
        import psutil

        return abs(int(noted) - psutil.boot_time()) < _SAME_BOOT_WITHIN
    return noted in ("", identity())


def pid_namespace() -> str:
    """Return what tells this container's process ids from another's; empty where there are no containers."""
    with suppress(OSError):
        return os.readlink("/proc/self/ns/pid")
    return ""


def ends_container() -> bool:
    """Return whether this process's exit kills all others, as a container's first or its init's child."""
    with suppress(OSError), open("/proc/1/comm", "rb") as file:
        if os.getppid() == 1 and file.read().strip() in (b"tini", b"docker-init", b"dumb-init", b"catatonit"):
            return True
    return os.getpid() == 1
