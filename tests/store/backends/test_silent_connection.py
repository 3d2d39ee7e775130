"""A PostgreSQL connection that goes silent is given up, one that is only waiting is not, and hostnames may change."""

import os
import select
import shutil
import socket
import tempfile
import threading
import time
from contextlib import closing, suppress

import pytest

from rpatrig.engine.installation import open_engine
from rpatrig.model.errors import OutageError
from tests.support.shell import Shell, eventually

IMPATIENT = "from rpatrig.store import postgres_connection; postgres_connection.ASK_AFTER = 0.2"
RENAMEABLE = """
import os
def uname(real=os.uname()):
    with open(os.path.expanduser("~/hostname")) as file:
        return os.uname_result((real[0], file.read(), *real[2:]))
os.uname = uname
"""


class Proxy:
    """Passes connections on to the server, and can swallow what they carry while it keeps them open."""

    def __init__(self, server):
        self.directory = tempfile.mkdtemp(prefix="rpatrig-proxy-", dir="/tmp")
        self.url = server.new_database().replace(server.directory, self.directory)
        self.swallows_new = self._closed = False
        self._upstream, self._peers, self._swallowed = f"{server.directory}/.s.PGSQL.5432", {}, set()
        self._door = socket.create_server(f"{self.directory}/.s.PGSQL.5432", family=socket.AF_UNIX)
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def swallow_open_connections(self):
        self._swallowed |= set(self._peers.copy())

    def _serve(self):
        while not self._closed:
            for ready in select.select([self._door, *self._peers], [], [], 0.02)[0]:
                if ready is self._door:
                    client, server = self._door.accept()[0], socket.socket(socket.AF_UNIX)
                    server.connect(self._upstream)
                    self._peers |= {client: server, server: client}
                    self._swallowed |= {client, server} if self.swallows_new else set()
                elif ready in self._peers:
                    self._carry(ready)

    def _carry(self, source):
        with suppress(OSError):
            if data := source.recv(1 << 16):
                if source not in self._swallowed:
                    self._peers[source].sendall(data)
                return
        for end in (source, self._peers[source]):
            del self._peers[end]
            end.close()

    def close(self):
        self._closed = True
        self._thread.join()
        for each in (self._door, *self._peers):
            each.close()
        shutil.rmtree(self.directory)


@pytest.fixture
def proxy(server):
    with closing(Proxy(server)) as running:
        yield running


@pytest.fixture
def engine(proxy, monkeypatch):
    monkeypatch.setattr("rpatrig.store.backends.postgres_connection.ASK_AFTER", 0.2)
    with closing(open_engine(f"{proxy.url}&connect_timeout=2", create=True)) as opened:
        yield opened


@pytest.fixture
def shell(tmp_path, proxy):
    with closing(Shell(tmp_path, proxy.url)) as made:
        yield made


def on_start(cli, code):
    cli.env["PYTHONPATH"] = str(cli.write("site/sitecustomize.py", code).parent)


def add_folder(engine, meanwhile=lambda: None):
    with engine.transaction("write") as tx:
        tx.db.run("INSERT INTO folders (name) VALUES ('added')")
        meanwhile()


def folders(engine):
    return engine.db.column("SELECT name FROM folders ORDER BY name")


def test_the_waits_add_up_to_less_than_a_minute(needs_postgres):
    from rpatrig.store.backends import postgres_connection

    question = int(postgres_connection._DEFAULTS["connect_timeout"]) + postgres_connection.ASK_AFTER / 2
    assert postgres_connection._GIVE_UP_AFTER + postgres_connection.ASK_AFTER + question < 60


def test_a_connection_that_was_swallowed_while_idle_is_replaced_unnoticed(engine, proxy):
    proxy.swallow_open_connections()
    add_folder(engine)
    assert folders(engine) == ["added", "default"]


def test_a_commit_that_is_swallowed_is_given_up_as_an_outage_that_may_have_landed(engine, proxy):
    with pytest.raises(OutageError, match=r"went silent, and was given up\n.*may have been made"):
        add_folder(engine, proxy.swallow_open_connections)
    assert folders(engine) == ["default"]


def test_a_stream_of_rows_that_is_swallowed_is_given_up(engine, proxy):
    proxy.swallow_open_connections()
    with pytest.raises(OutageError, match="went silent"):
        list(engine.db.stream("SELECT name FROM folders"))


def test_a_connection_is_given_up_when_new_ones_get_no_answer_either(engine, proxy, monkeypatch):
    monkeypatch.setattr("rpatrig.store.backends.postgres_connection._GIVE_UP_AFTER", 0.5)
    proxy.swallows_new = True
    proxy.swallow_open_connections()
    with pytest.raises(OutageError, match="went silent"):
        folders(engine)


def test_a_long_wait_for_the_lock_is_not_given_up(engine, proxy, monkeypatch):
    monkeypatch.setattr("rpatrig.store.backends.postgres_connection._GIVE_UP_AFTER", 0.3)
    session, held = engine.db.value("SELECT pg_backend_pid()"), threading.Event()

    def hold():
        with closing(open_engine(proxy.url)) as other, other.transaction("write") as tx:
            held.set()
            tx.db.run("SELECT pg_sleep(1.2)")

    holder, began = threading.Thread(target=hold), time.monotonic()
    holder.start()
    assert held.wait(20)
    add_folder(engine)
    holder.join()
    assert time.monotonic() - began >= 1.2
    assert (folders(engine), engine.db.value("SELECT pg_backend_pid()")) == (["added", "default"], session)


def test_a_daemon_goes_on_firing_after_its_connections_are_swallowed(shell, proxy):
    on_start(shell, IMPATIENT)
    shell("trigger", "add", "first", "--at", "now", "--shell", "echo first >> ran")
    daemon = shell.start("daemon")
    eventually(lambda: shell.lines("ran"))
    proxy.swallow_open_connections()
    shell("trigger", "add", "second", "--at", "now", "--shell", "echo second >> ran")
    eventually(lambda: len(shell.lines("ran")) == 2)
    assert (shell.lines("ran"), daemon.poll()) == (["first", "second"], None)


@pytest.mark.parametrize("host", [[], ["--host", "local"]], ids=["its own name", "a given name"])
def test_a_changed_hostname_stops_neither_a_daemon_nor_the_next_pass_and_loses_no_job(shell, host):
    on_start(shell, RENAMEABLE)
    shell.write("hostname", "before")
    shell("trigger", "add", "t", "--at", "now", "--", shell.gated())
    daemon = shell.start("daemon", *host)
    shell.started(1)
    os.replace(shell.write("next", "after"), shell.directory / "hostname")
    shell("trigger", "start-now", "t", "--force")
    shell.started(2)
    assert daemon.poll() is None
    daemon.terminate()
    assert daemon.wait(20) == 0
    shell.release()
    assert shell("tick", "--wait", *host).stderr == ""
    name = "local" if host else "before"
    assert [(job["state"], job["host"]) for job in shell.json("job", "list")] == [("successful", name)] * 2
