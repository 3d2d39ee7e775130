"""Locks on open files. One is held until it is released, or until every copy of its descriptor is closed."""

import fcntl


def acquire(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_EX)


def try_acquire(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def release(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_UN)
