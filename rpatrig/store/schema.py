"""The schema, as the numbered files in `migrations/`. A database's format is the number of them that it has had.

In a file, `{serial}`, `{name}` and `{utc[column]}` come from the database's dialect; other braces are plain text.
A line `-- only: sqlite` or `-- only: postgres` keeps the next statement to that database.
"""

import os
import re
import sqlite3
from collections.abc import Iterator

# Not counted from the files, which most commands never read. A test holds the two together.
VERSION = 2
_DIRECTORY = os.path.join(os.path.dirname(__file__), "migrations")


def migrations() -> list[str]:
    """Return the text of each migration, oldest first."""
    texts = []
    for name in sorted(name for name in os.listdir(_DIRECTORY) if name.endswith(".sql")):
        with open(os.path.join(_DIRECTORY, name), encoding="utf-8") as file:
            texts.append(file.read())
    return texts


def statements(migration: str, dialect: dict[str, str]) -> Iterator[str]:
    """Yield the statements of one migration, as this database takes them."""
    text = re.sub(r"\{(serial|name)\}", lambda match: dialect[match[1]], migration)
    text = re.sub(r"\{utc\[(\w+)\]\}", lambda match: dialect["utc"].format(match[1]), text)
    statement = ""
    for piece in text.split(";")[:-1]:
        statement += f"{piece};"
        if sqlite3.complete_statement(statement):
            only = re.search(r"^-- only: (\w+)$", statement, re.MULTILINE)
            if not only or only[1] == dialect["database"]:
                yield statement
            statement = ""
