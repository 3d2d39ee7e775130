"""The triggers that a process's package requires."""

from typing import NamedTuple

from rpatrig.engine import audit
from rpatrig.engine.setup import editing, processes, queues, triggers
from rpatrig.engine.transaction import Txn
from rpatrig.formats.setup.package import Package, read_package
from rpatrig.formats.setup.setup_file import InTable
from rpatrig.model import options
from rpatrig.model.definitions import Process, Queue, Trigger
from rpatrig.model.errors import ConflictError, InvalidError
from rpatrig.model.options import Given
from rpatrig.model.wording import quoted
from rpatrig.store import catalog


class Requirement(NamedTuple):
    name: str
    queue: str | None
    status: str  # installed, missing, outdated, or obsolete when the package no longer requires it


class _Source(NamedTuple):
    process: Process
    directory: str
    package: Package
    installed: dict[str, Trigger]

    def given(self, name: str) -> Given:
        """Return a trigger's options. Once it is installed, switching it on and off is the operator's business."""
        switch = {"disabled": self.installed[name].disabled} if name in self.installed else {}
        return self.package.triggers[name] | {"process": self.process.name} | switch


def _source(tx: Txn, name: str) -> _Source:
    process = catalog.get(tx.db, Process, name)
    if not process.package:
        cause = f"{audit.label(process)} has no package, so it has no requirements."
        raise InvalidError(cause, "A process gets one from `rpatrig process add NAME --package DIR`.")
    installed = {each.name: each for each in catalog.having(tx.db, Trigger, process=name, packaged=True)}
    return _Source(process, process.package, read_package(process.package), installed)


def _status(tx: Txn, source: _Source, name: str) -> str:
    if not (old := source.installed.get(name)):
        return "missing"
    with InTable(Trigger, name):
        return "installed" if triggers.restated(tx, old, source.given(name), source.directory) == old else "outdated"


def requirements(tx: Txn, name: str) -> list[Requirement]:
    source = _source(tx, name)
    required = source.package.triggers
    return [
        *(Requirement(each, table["queue"], _status(tx, source, each)) for each, table in required.items()),
        *(
            Requirement(old.name, old.queue, "obsolete")
            for old in source.installed.values()
            if old.name not in required
        ),
    ]


def _provide_queue(tx: Txn, name: str, given: Given, folder: str) -> None:
    """Create a package's queue if it is missing. One that exists may serve others, so it is never changed."""
    if not (existing := catalog.find(tx.db, Queue, name)):
        queues.create(tx, name, {"folder": [folder], **given})
        tx.notes.append(f"Created queue {quoted(name)}.")
    elif differing := options.differing(existing, editing.draft(tx, existing, given)):
        names = ", ".join(option.name for option in differing)
        tx.warn(f"{audit.label(existing)} differs from the package's in: {names}. See `rpatrig queue edit`.")


def install(tx: Txn, name: str, *, confirmed: bool = False) -> None:
    """Make the process's packaged triggers those that its package declares today."""
    source = _source(tx, name)
    for queue, given in source.package.queues.items():
        with InTable(Queue, queue):
            _provide_queue(tx, queue, given, source.process.folder)
    for obsolete in sorted(source.installed.keys() - source.package.triggers.keys()):
        triggers.delete(tx, obsolete)
        tx.notes.append(f"Deleted trigger {quoted(obsolete)}, which the package no longer requires.")
    for required in source.package.triggers:
        with InTable(Trigger, required):
            _install_trigger(tx, source, required, confirmed=confirmed)
    if processes.from_package(tx, source.process, source.directory).argv != source.process.argv:
        tx.warn("the package's command is not the process's. `rpatrig process edit NAME --package DIR` takes it.")


def _install_trigger(tx: Txn, source: _Source, name: str, *, confirmed: bool) -> None:
    given, directory = source.given(name), source.directory
    if old := source.installed.get(name):
        if triggers.restate(tx, old, given, directory, confirmed=confirmed, packaged=True) != old:
            tx.notes.append(f"Updated trigger {quoted(name)}.")
    elif catalog.find(tx.db, Trigger, name):
        raise ConflictError("another trigger has this name.", "Delete that one, or rename the package's.")
    else:
        triggers.add(tx, name, given, directory, confirmed=confirmed, strict=False, packaged=True)
        tx.notes.append(f"Installed trigger {quoted(name)}.")
