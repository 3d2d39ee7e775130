"""Looking into a state file or a PostgreSQL database without rpatrig, which would migrate it."""

import re
import sqlite3
import subprocess
from contextlib import closing

from tests.support import postgres


def is_postgres(location):
    return location.startswith("postgresql://")


def connect(location):
    if not is_postgres(location):
        return closing(sqlite3.connect(location, timeout=30, isolation_level=None))
    import psycopg

    return psycopg.connect(location, autocommit=True, options="-c search_path=rpatrig")


def run(location, script):
    with connect(location) as connection:
        connection.execute(script) if is_postgres(location) else connection.executescript(script)


def rows(location, query):
    with connect(location) as connection:
        return connection.execute(query).fetchall()


def version(location):
    return rows(location, "SELECT version FROM installation")[0][0]


def _pg_dump(location, *options):
    """Plain SQL, with no comments, psql commands or settings that another version of the server might lack."""
    command = [postgres.programs() / "pg_dump", "--no-owner", "--no-privileges", *options, location]
    text = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    text = re.sub(r"(?m)^(--( .*)?|\\(un)?restrict .*|SET .*;|SELECT pg_catalog\.set_config.*)\n", "", text)
    return re.sub(r";\n\n+", ";\n", text).lstrip()


def dump(location):
    """The schema and every row, as SQL that `run` takes."""
    if is_postgres(location):
        return _pg_dump(location, "--rows-per-insert=1000")
    with connect(location) as connection:
        return "".join(f"{statement}\n" for statement in connection.iterdump())


def schema(location):
    """Every table, column, index, view and trigger, as lines that are fit to compare."""
    if is_postgres(location):
        return _pg_dump(location, "--schema-only").splitlines()
    statements = rows(location, "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY name")
    return [" ".join(re.sub(r"--.*", "", statement).split()) for (statement,) in statements]


def contents(location):
    """The schema and every row, as lines that are fit to compare. A rollback does not take back a sequence."""
    return [line for line in dump(location).splitlines() if not line.startswith("SELECT pg_catalog.setval")]
