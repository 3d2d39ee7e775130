"""Named pipes. They carry requests to supervisors, and wake daemons: each listens on one, and writers send a byte."""

import errno
import os
import select
from contextlib import suppress


def open_pipe(path: str) -> int:
    """Make a named pipe and hold it open. For as long as it is held, `send` reaches it."""
    with suppress(FileExistsError):
        os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)


def send(path: str, message: bytes = b"") -> bool:
    """Write to a pipe, and return whether anyone holds it. The kernel knows, so no process id is involved."""
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno in (errno.ENXIO, errno.ENOENT):
            return False
        raise
    try:
        with suppress(BlockingIOError, BrokenPipeError):
            os.write(pipe, message)
    finally:
        os.close(pipe)
    return True


def is_full(path: str) -> bool:
    """Return whether a write to this pipe would have to wait."""
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError:  # Nobody holds it, or it is another user's.
        return False
    try:
        return not select.select([], [pipe], [], 0)[1]
    finally:
        os.close(pipe)


def receive(pipe: int) -> bytes:
    try:
        return os.read(pipe, 1 << 16)
    except BlockingIOError:
        return b""


def ring(directory: str) -> bool:
    """Wake every listener, and say whether there was one."""
    heard = False
    # The commit has happened, so nothing here may fail it. Daemons also look once a second.
    with suppress(OSError):
        for name in os.listdir(directory):
            path = os.path.join(directory, name)
            if name.startswith("."):
                continue
            if send(path, b"!"):
                heard = True
            else:
                with suppress(FileNotFoundError):  # Another writer was quicker, and the rest still need waking.
                    os.unlink(path)
    return heard


class Doorbell:
    def __init__(self, directory: str) -> None:
        os.makedirs(directory, 0o700, exist_ok=True)
        name = os.urandom(8).hex()
        self._path = os.path.join(directory, name)
        # Hidden until it is open, or `ring` would take it for a dead daemon's and remove it.
        hidden = os.path.join(directory, f".{name}")
        self._pipe = open_pipe(hidden)
        os.rename(hidden, self._path)

    def fileno(self) -> int:
        return self._pipe

    def drain(self) -> None:
        receive(self._pipe)

    def close(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path)
        os.close(self._pipe)
