"""Finding a job's processes. Its supervisor leads a session, and they are the session's other members.

The system gives out no process id that a session still bears, so the id cannot come to mean a stranger
while any of them lives.
"""

import os
import signal
import time
from contextlib import suppress

import psutil


def is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def members(session: int, group: int | None = None) -> list[int]:
    """Return the living members of a session, or of one process group in it, but not the leader's own group."""
    found = []
    for pid in psutil.pids():
        with suppress(OSError):
            if pid and os.getsid(pid) == session:
                its_group = os.getpgid(pid)
                if its_group != session and group in (None, its_group) and is_alive(pid):
                    found.append(pid)
    return found


def orphans(session: int) -> list[int]:
    """Return the processes that a dead supervisor left. If its id is in use again, they had all gone."""
    return [] if is_alive(session) and not _is_dying(session) else members(session)


def _is_dying(pid: int) -> bool:
    """Return whether a process is between closing its files and turning into a zombie. It has no memory by then."""
    try:
        return bool(psutil.Process(pid).memory_info().rss == 0)
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


def is_suspended(pid: int) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
    return False


def variables_of(pid: int) -> dict[str, str]:
    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ()
    return {}


def seconds_on_latest_item(pids: list[int]) -> float:
    """Return how long the processes of the item that began last have been running."""
    began: dict[str | None, float] = {}
    for pid in pids:
        with suppress(psutil.Error):
            item, created = variables_of(pid).get("RPATRIG_ITEM_ID"), psutil.Process(pid).create_time()
            began[item] = min(created, began.get(item, created))
    return time.time() - max(began.values(), default=time.time())


def find(pipe: str, output: str) -> tuple[int | None, str | None]:
    """Find a run whose files were removed, by who holds its pipe or was given its output's path.

    Returns its session, and a path that still leads to its pipe, where the system has one.
    """
    removed, session = f"{os.path.realpath(pipe)} (deleted)", None
    for pid in psutil.pids():
        with suppress(OSError):
            if variables_of(pid).get("RPATRIG_OUTPUT") == output:
                session = os.getsid(pid)
            if way_in := _open_paths(pid).get(removed):
                return os.getsid(pid), way_in
    return session, None


def _open_paths(pid: int) -> dict[str, str]:
    paths = {}
    for descriptor in os.listdir(f"/proc/{pid}/fd"):
        with suppress(OSError):
            paths[os.readlink(f"/proc/{pid}/fd/{descriptor}")] = f"/proc/{pid}/fd/{descriptor}"
    return paths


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
