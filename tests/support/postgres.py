"""A throwaway PostgreSQL server, on a socket in a directory of its own."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit


def programs():
    """The directory with the server's programs, or None. Debian keeps them off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), key=lambda path: float(path.parts[-3]))
    found = debian[-1] if debian else shutil.which("pg_ctl")
    return Path(found).parent if found else None


class Server:
    def __init__(self, durable=False):
        self.directory = tempfile.mkdtemp(prefix="rpatrig-pg-", dir="/tmp")  # A socket's path must be short.
        self._user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
        self._numbers = itertools.count()
        if self._user:
            shutil.chown(self.directory, self._user)
        self._run("initdb", "--username=rpatrig", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        with open(f"{self.directory}/data/postgresql.conf", "a") as settings:
            settings.write(f"listen_addresses = ''\nunix_socket_directories = '{self.directory}'\n")
            settings.write(f"max_connections = 200\nfsync = {'on' if durable else 'off'}\n")
        self.start()

    def _run(self, program, *arguments):
        command = [programs() / program, "--pgdata", f"{self.directory}/data", *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, capture_output=True)

    def start(self):
        self._run("pg_ctl", "--log", f"{self.directory}/log", "--wait", "start")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "--mode", mode, "--wait", "stop")

    def url(self, database):
        return f"postgresql://rpatrig@/{database}?host={self.directory}"

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        name = f"test{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop(self, url):
        self._execute(f"DROP DATABASE IF EXISTS {urlsplit(url).path[1:]} WITH (FORCE)")

    def remove(self):
        if os.path.exists(f"{self.directory}/data/postmaster.pid"):
            self.stop("immediate")
        shutil.rmtree(self.directory)
