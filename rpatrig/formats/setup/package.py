"""A package: a directory whose rpatrig.toml declares one process and the queue triggers that it requires."""

import os
from typing import NamedTuple

from rpatrig.formats.setup.setup_file import SetUp, Table, located, read_setup
from rpatrig.formats.text import read_text
from rpatrig.model import limits
from rpatrig.model.definitions import Process, Queue, Trigger, plural
from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.model.wording import quoted

MANIFEST = "rpatrig.toml"


class Package(NamedTuple):
    """The tables that a package's manifest declares."""

    process: Table
    triggers: dict[str, Table]
    queues: dict[str, Table]


def read_package(directory: str) -> Package:
    """Read and check the manifest in a package's directory."""
    path = os.path.join(directory, MANIFEST)
    try:
        with open(path, "rb") as file:
            return _package(read_setup(read_text(file, None, limits.SETUP_BYTES)))
    except OSError as error:
        cause = f"{path} cannot be read: {(error.strerror or str(error)).lower()}."
        raise InvalidError(cause, f"A package is a directory with a {MANIFEST} in it.") from None
    except RpatrigError as error:
        raise InvalidError(f"{path}: {error.message}", error.hint) from None


def _package(setup: SetUp) -> Package:
    foreign = [plural(kind) for kind, named in setup.tables.items() if named and kind not in (Process, Trigger, Queue)]
    if foreign or setup.settings is not None:
        cause = f"a package cannot declare {(foreign or ['settings'])[0]}."
        raise InvalidError(cause, "It takes one process, its queue triggers and their queues.")
    if len(setup.tables[Process]) != 1:
        raise InvalidError("a package declares exactly one process.", "Give it one [processes.NAME] table.")
    [(process_name, process)] = setup.tables[Process].items()
    if "package" in process:
        raise located(Process, process_name, InvalidError("a package cannot name another package."))
    for name, trigger in setup.tables[Trigger].items():
        if not isinstance(trigger.get("queue"), str):
            raise located(Trigger, name, InvalidError("a package's triggers are queue triggers.", "Name its queue."))
        if trigger.pop("process", process_name) != process_name:
            raise located(
                Trigger, name, InvalidError(f"it can only run the package's process, {quoted(process_name)}.")
            )
    return Package(process, setup.tables[Trigger], setup.tables[Queue])
