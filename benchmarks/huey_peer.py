"""What huey's consumer runs, on the SQLite file in HUEY_DB, with every commit synced."""

import os
import subprocess

from huey import SqliteHuey

huey = SqliteHuey(filename=os.environ["HUEY_DB"], fsync=True)


@huey.task(name="command")
def command(*argv: str) -> None:
    subprocess.run(argv, check=True)
