"""Who is asking the engine for something, and from where. The engine knows its surroundings only through this."""

import os
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from rpatrig.model.errors import UnsuitableError, UsageError


class Interface(StrEnum):
    COMMAND_LINE = "command line"
    PYTHON = "Python"


class EnclosingJob(NamedTuple):
    """The job that a caller says it runs in. It may be one of another installation."""

    id: int
    database: str
    installation: str  # the token, on a shared database


class Caller(NamedTuple):
    user: str = "rpatrig"
    sudo_user: str | None = None  # who became `user` with sudo, by the word of the environment
    computer: str = "localhost"
    directory: str | None = "/"  # None if it no longer exists
    home: str = "/"
    path: str = os.defpath
    timezone: Callable[[], str] = lambda: "UTC"  # a function, since few commands need it and it is slow to find
    interface: Interface = Interface.COMMAND_LINE
    database: str | None = None  # the one to use when none is named
    pinned_time: str | None = None
    job: EnclosingJob | None = None
    queue: str | None = None  # of the job that it runs in
    in_alert_command: bool = False  # its alerts are then not sent to that command again

    @property
    def person(self) -> str:
        return self.sudo_user or self.user

    @property
    def who(self) -> str:
        """The caller as the audit names them. The real user is always there, since a variable can be forged."""
        return self.user if self.person == self.user else f"{self.person} (as {self.user})"

    def existing_directory(self) -> str:
        if self.directory is None:
            raise UnsuitableError("the current directory no longer exists.", "Change to one that does.")
        return self.directory

    def default_queue(self) -> str:
        if not self.queue:
            raise UsageError("name the queue: only a queue trigger's job has a default.")
        return self.queue

    def spell(self, option: str) -> str:
        """Return an option's name as this caller writes it: `--skip-duplicates`, or `skip_duplicates=`."""
        return f"{option.replace('-', '_')}=" if self.interface == Interface.PYTHON else f"--{option}"
