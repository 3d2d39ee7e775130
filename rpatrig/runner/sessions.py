"""Finding a job's processes. Its supervisor leads a session, and they are the session's other members.

The system gives out no process id that a session still bears, so the id cannot come to mean a stranger
while any of them lives.
"""

import os
import signal
from contextlib import suppress

import psutil


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def members(session: int, group: int | None = None) -> list[int]:
    """The living members of a session, or of one process group in it, but not the leader's own group."""
    found = []
    for pid in psutil.pids():
        with suppress(OSError):
            if pid and os.getsid(pid) == session:
                its_group = os.getpgid(pid)
                if its_group != session and group in (None, its_group) and _is_alive(pid):
                    found.append(pid)
    return found


def orphans(session: int) -> list[int]:
    """The processes that a dead supervisor left. If its id is in use again, they had all gone."""
    return [] if _is_alive(session) and not _is_dying(session) else members(session)


def _is_dying(pid: int) -> bool:
    """A killed process closes its files a moment before it turns into a zombie, and has no memory by then."""
    try:
        return bool(psutil.Process(pid).memory_info().rss == 0)
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


def send(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def kill(session: int) -> None:
    """Kill them all, also those that are being forked meanwhile."""
    killed: set[int] = set()
    while fresh := [pid for pid in members(session) if pid not in killed]:
        send(fresh, signal.SIGKILL)
        killed.update(fresh)
