"""Opening a connection to PostgreSQL that is fit for our use, and giving it up when it goes silent."""

import os
import select
import socket
import time
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any

import psycopg

from rpatrig.model.errors import UnsuitableError

_DEFAULTS = {
    "connect_timeout": "10",
    "application_name": "rpatrig",
    "client_encoding": "UTF8",
    "keepalives_idle": "20",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}
_SESSION = """
    SET search_path = rpatrig;
    -- A host that freezes while it holds the lock must not stop the others.
    SET idle_in_transaction_session_timeout = '30s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    -- A queue's statistics are always out of date, and every hot statement has an index in its order.
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off
"""
_IDENTITY = "SELECT pg_backend_pid(), oid FROM pg_database WHERE datname = current_database()"
_IS_WORKING = """
    SELECT 1 FROM pg_stat_activity
    WHERE pid = %s AND state IN ('active', 'disabled') AND wait_event_type IS DISTINCT FROM 'Client'"""

# A statement may rightly wait for minutes, behind a bulk add. So a silence is not a time-out: it is asked about.
ASK_AFTER = 10.0
_GIVE_UP_AFTER = 25.0  # when the question gets no answer either


class Connection(psycopg.Connection[Any]):
    parameters: dict[str, Any]
    server_pid = 0  # A pooler reports a number of its own as `info.backend_pid`.
    database_oid = 0
    patience: float | None = None  # with it, a silence is not asked about
    went_silent = False

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._watching(gen), *arguments, **options)

    def _watching(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass an exchange with the server through. The driver sends nothing for each moment that is quiet."""
        quiet_since = ask_at = 0.0
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    quiet_since = 0.0
                elif not quiet_since:
                    quiet_since = time.monotonic()
                    ask_at = quiet_since + (self.patience or ASK_AFTER)
                elif time.monotonic() >= ask_at:
                    self._cut_if_lost(quiet_since)
                    ask_at = time.monotonic() + ASK_AFTER
                wanted = exchange.send(ready)
        except StopIteration as finished:
            return finished.value

    def _cut_if_lost(self, quiet_since: float) -> None:
        if self.patience is None:
            try:
                with closing(_open(self.parameters, ASK_AFTER / 2)) as other:
                    if other.execute(_IS_WORKING, (self.server_pid,)).fetchone():
                        return
            except psycopg.Error:
                if time.monotonic() < quiet_since + _GIVE_UP_AFTER:
                    return
        if not select.select([self], [], [], 0.2)[0]:  # The answer may have come meanwhile.
            self.went_silent = True
            with suppress(OSError), socket.socket(fileno=os.dup(self.fileno())) as line:
                line.shutdown(socket.SHUT_RDWR)


def _open(parameters: dict[str, Any], patience: float) -> Connection:
    connection = Connection.connect(autocommit=True, **parameters)
    connection.parameters, connection.patience = parameters, patience
    return connection


def _identify(connection: Connection) -> tuple[int, int]:
    pid, oid = connection.execute(_IDENTITY, prepare=False).fetchall()[0]
    return pid, oid


def _shares_its_session(connection: Connection) -> bool:
    """Return whether a pooler moves us to another session between statements, or lends ours to someone else."""
    if _identify(connection)[0] != connection.server_pid:
        return True
    # If the pool has no session for a second client, then ours has not gone back to it.
    with suppress(psycopg.OperationalError), closing(_open(connection.parameters, 1.0)) as other:
        if _identify(other)[0] == connection.server_pid:
            return True
    return _identify(connection)[0] != connection.server_pid


def connect(parameters: dict[str, str], label: str) -> Connection:
    """Connect and set the session up, unless the database or a pooler before it is of a kind that we cannot use."""
    connection = _open(_DEFAULTS | parameters, _GIVE_UP_AFTER)
    try:
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            cause = f"{label} has the encoding {encoding}, so it cannot hold all text. rpatrig needs UTF8."
            raise UnsuitableError(cause, "Create one with `createdb --encoding UTF8 --template template0`.")
        connection.server_pid, connection.database_oid = _identify(connection)
        # Before any setting is made, since it would reach the pool's other clients.
        if connection.server_pid != connection.info.backend_pid and _shares_its_session(connection):
            cause = f"{label} is behind a pooler in transaction mode, which keeps no session for rpatrig."
            raise UnsuitableError(cause, "Connect to the server itself, or use the pooler's session mode.")
        connection.execute(_SESSION)
    except BaseException:
        connection.close()
        raise
    connection.patience = None
    return connection
