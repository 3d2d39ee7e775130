"""Deleting what a set-up file lacks, short of what would take work or a safeguard with it."""

from rpatrig.engine import audit
from rpatrig.engine.installation import BUILT_IN
from rpatrig.engine.setup import calendars, fleet, locks, processes, queues, triggers
from rpatrig.engine.transaction import Txn
from rpatrig.formats.setup.setup_file import SetUp
from rpatrig.model.definitions import KINDS, Calendar, Folder, Host, Lock, Named, Process, Queue, Trigger
from rpatrig.model.errors import InUseError
from rpatrig.model.states import HostStatus
from rpatrig.model.wording import quoted
from rpatrig.store import catalog, items
from rpatrig.store import triggers as stored_triggers

_BUILT_IN = {(type(record), record.name) for record in BUILT_IN}


def prune_triggers(tx: Txn, setup: SetUp) -> None:
    """Delete the triggers that the file lacks. They go first, so that the file's own can have their queues."""
    wanted = setup.tables[Trigger]
    staying = {*setup.tables[Process], *(str(table.get("process")) for table in wanted.values())}
    for trigger in catalog.having(tx.db, Trigger):
        if trigger.name not in wanted and not (trigger.packaged and trigger.process in staying):
            triggers.delete(tx, trigger.name, keep_process=True)


def prune_the_rest(tx: Txn, setup: SetUp) -> None:
    for kind in reversed(KINDS[:-1]):
        for record in catalog.having(tx.db, kind):
            if record.name in setup.tables[kind] or (kind, record.name) in _BUILT_IN:
                continue
            try:
                _delete(tx, setup, record)
            except InUseError as refusal:
                tx.notes.append(f"Kept: {refusal.message}")


def _delete(tx: Txn, setup: SetUp, record: Named) -> None:
    if isinstance(record, Queue):
        if stored_triggers.of_queue(tx.db, record.name):
            return  # A trigger's `queue` is all it takes to declare one.
        if items.has_any(tx.db, record.name):
            raise InUseError(f"{audit.label(record)} has items. `rpatrig queue delete` deletes them too.")
        queues.delete(tx, record.name, confirmed=False)
    elif isinstance(record, Process):
        processes.delete(tx, record.name)
    elif isinstance(record, Calendar):
        calendars.delete(tx, record.name)
    elif isinstance(record, Lock):
        locks.delete(tx, record.name)
    elif isinstance(record, Folder):
        members = (
            each
            for kind in fleet.ASSIGNABLE
            for each in fleet.members(tx, record.name, kind)
            if each in setup.tables[kind]
        )
        if member := next(members, None):
            raise InUseError(f"{audit.label(record)} has {quoted(member)} assigned to it.")
        fleet.delete_folder(tx, record.name)
    elif not isinstance(record, Trigger):
        if isinstance(record, Host) and record.status(tx.now, tx.settings.host_timeout) == HostStatus.CONNECTED:
            raise InUseError(f"{audit.label(record)} is connected.")
        fleet.delete(tx, type(record), record.name)
