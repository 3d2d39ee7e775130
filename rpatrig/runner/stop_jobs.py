"""Stopping and killing jobs by hand, whatever state the database is in."""

import os
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

from rpatrig.model.errors import RpatrigError, StorageError
from rpatrig.runner.posix import recovery
from rpatrig.runner.posix.run_files import KILL, STOP
from rpatrig.store import opening
from rpatrig.system import users

T = TypeVar("T")
_DATABASE_GETS = 0.5  # seconds; recording first lets the job's claims come back empty before it hears


class Request:
    """A request that is put on record first, and sent straight to the jobs if that fails or takes long."""

    def __init__(self, location: str, job_ids: list[int], *, kill: bool) -> None:
        self._location, self._job_ids, self._request = location, job_ids, KILL if kill else STOP
        self.reached: set[int] = set()  # the jobs that had it sent straight to them

    def _send(self) -> None:
        with suppress(RpatrigError, OSError), closing(opening.backend(self._location)) as db:
            for workdir in db.known_workdirs():
                users.refuse_unless_owner(workdir, os.stat(workdir).st_uid)
                self.reached |= recovery.ask(workdir, self._request, self._job_ids)

    def make(self, record: Callable[[], T], on_delay: Callable[[], None]) -> T:
        def send_early() -> None:
            self._send()
            if self.reached:
                on_delay()

        timer = threading.Timer(_DATABASE_GETS, send_early)
        timer.daemon = True
        try:
            timer.start()
        except RuntimeError:  # The job may have used up every process.
            self._send()
        try:
            return record()
        except StorageError:
            self._send()
            raise
        finally:
            timer.cancel()
