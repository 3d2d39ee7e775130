"""Starting a job's command, and saying plainly why it could not be."""

import errno
import os
import signal
import subprocess
from typing import Any

from rpatrig.model.definitions import Process
from rpatrig.model.errors import UnsuitableError
from rpatrig.model.wording import quoted
from rpatrig.system import shortage
from rpatrig.system.users import User

_PIPE_HOLDS = 4096  # bytes that fit any system's pipe without a reader


class Command:
    def __init__(self, process: Process, user: User, variables: dict[str, str], pipes: list[int]) -> None:
        self._argv, self._cwd, self._variables, self._pipes = process.argv, process.cwd, variables, pipes
        self._umask = process.umask
        self._executable = _found_on(variables["PATH"], self._argv[0])
        self._identity: dict[str, Any] = {}
        if user.uid != os.geteuid():
            groups = os.getgrouplist(user.name, user.gid)
            self._identity = {"user": user.uid, "group": user.gid, "extra_groups": groups}

    def start(self, variables: dict[str, str] | None = None, stdin: bytes = b"") -> "subprocess.Popen[bytes]":
        """Start it in a process group of its own, with both of its outputs going to the log."""
        source = None
        try:
            source = _readable(stdin)
            return subprocess.Popen(
                self._argv,
                executable=self._executable,
                stdin=source,
                stdout=self._pipes[0],
                stderr=self._pipes[-1],
                cwd=self._cwd,
                env=self._variables | variables if variables else self._variables,
                process_group=0,
                umask=self._umask,
                **self._identity,
            )
        except OSError as error:
            if shortage.is_shortage(error):
                raise
            raise UnsuitableError(self._explained(error)) from None
        except (ValueError, subprocess.SubprocessError) as error:
            raise UnsuitableError(f"its environment cannot be used: {error}") from None
        finally:
            if source is not None:
                os.close(source)

    def _explained(self, error: OSError) -> str:
        program = quoted(self._argv[0])
        if not os.path.isdir(self._cwd):
            return f"the directory {self._cwd} does not exist"
        if error.errno == errno.ENOENT and os.path.isfile(os.path.join(self._cwd, self._argv[0])):
            return f"the interpreter on the #! line of {program} was not found (has it Windows line endings?)"
        if error.errno == errno.ENOENT:
            return f"the program {program} was not found"
        if error.errno == errno.ENOEXEC:
            return f"{program} is not a program (a script needs a first line such as #!/bin/sh)"
        return f"{program} cannot be run: {(error.strerror or str(error)).lower()}"


def _found_on(path: str, program: str) -> str | None:
    """Look a program up on a PATH. Trying each directory again for each item costs as much as a short command."""
    directories = path.split(os.pathsep)
    if "/" in program or not all(map(os.path.isabs, directories)):
        return None  # These depend on the working directory.
    candidates = (os.path.join(directory, program) for directory in directories)
    return next((each for each in candidates if os.path.isfile(each) and os.access(each, os.X_OK)), None)


def _readable(content: bytes) -> int:
    """Return a descriptor to read this content from. A command that never reads it cannot block us."""
    if not content:
        return os.open(os.devnull, os.O_RDONLY)
    if len(content) <= _PIPE_HOLDS:
        reader, writer = os.pipe()
        os.write(writer, content)
        os.close(writer)
        return reader
    import tempfile

    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        return os.dup(file.fileno())


def was_cut_off(status: int) -> bool:
    """Return whether an exit status is that of a command that a signal ended, or of the shell that ran one."""
    return 128 < status < 128 + signal.NSIG


def exit_status(returncode: int) -> tuple[int, str | None]:
    """Return the status as a shell gives it, and its words unless it is 0."""
    if returncode >= 0:
        return returncode, f"exit status {returncode}" if returncode else None
    name = next((known.name for known in signal.Signals if known == -returncode), f"signal {-returncode}")
    return 128 - returncode, f"ended by {name}"
