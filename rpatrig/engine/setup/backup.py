"""Backing up a state file."""

import os

from rpatrig.engine.transaction import Engine
from rpatrig.model import locations
from rpatrig.model.errors import InvalidError, UsageError
from rpatrig.store import state_file


def check_files(verb: str, location: str, file: str, instead: str) -> None:
    """Refuse to back up or restore unless the database and the backup are both files."""
    if locations.is_address(location):
        raise InvalidError(f"{verb} is for a SQLite state file, and this database is PostgreSQL.", instead)
    if file in ("", "-") or locations.is_address(file):
        raise UsageError("a backup is a file.", "Give its path.")


def back_up(engine: Engine, file: str) -> tuple[str, int]:
    """Write a checked, paused copy of the state file, and return its path and its size in bytes."""
    path = state_file.back_up(engine.db, file)
    return path, os.path.getsize(path)
