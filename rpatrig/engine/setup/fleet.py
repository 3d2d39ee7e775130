"""Folders, hosts, and the things that are assigned to folders: accounts, machines and queues."""

from typing import TypeVar

from rpatrig.engine import audit
from rpatrig.engine.setup import editing
from rpatrig.engine.transaction import Txn
from rpatrig.model import values
from rpatrig.model.definitions import (
    DEFAULT,
    LOCAL_HOST,
    Account,
    Folder,
    Host,
    Machine,
    Process,
    Queue,
    Trigger,
    folders_of,
    noun,
)
from rpatrig.model.errors import ConflictError
from rpatrig.model.options import Given
from rpatrig.model.states import JobState
from rpatrig.model.wording import quoted
from rpatrig.store import catalog, jobs, triggers
from rpatrig.system import env_files, users

A = TypeVar("A", bound=Account | Machine | Queue)
ASSIGNABLE = (Account, Machine, Queue)


def _uses(trigger: Trigger, record: Account | Machine | Queue | Host) -> bool:
    if isinstance(record, Queue):
        return trigger.queue == record.name
    return any(getattr(target, noun(type(record))) == record.name for target in trigger.targets)


def _users(tx: Txn, record: Account | Machine | Queue | Host, folder: str | None = None) -> list[audit.User]:
    """Return the triggers and unfinished jobs that name it, in one folder or in any."""
    candidates = triggers.with_targets(tx.db) if folder is None else triggers.in_folder(tx.db, folder)
    kind = noun(type(record))
    columns = [kind] if kind == "queue" else [kind, f"target_{kind}"]
    bound = {job for column in columns for job in jobs.unfinished(tx.db, **{column: record.name})}
    return [
        *(trigger for trigger in candidates if _uses(trigger, record)),
        *sorted(job for job in bound if folder in (None, job.folder)),
    ]


def problems(account: Account) -> list[str]:
    """Return what would make a launch under this account fail on this computer."""
    found = env_files.problems(account.env_file)
    if account.os_user and not users.find(account.os_user):
        found.append(f"this computer has no user {quoted(account.os_user)}")
    return found


def _naming_no_account(tx: Txn, folder: str) -> list[Trigger]:
    return [trigger for trigger in triggers.in_folder(tx.db, folder) if not trigger.targets[0].account]


def _keeps_secrets_apart(tx: Txn, account: Account, folder: str) -> bool:
    """Return whether, without this account, the folder's jobs that name none would get someone else's secrets."""
    others = [catalog.get(tx.db, Account, name) for name in members(tx, folder, Account) if name != account.name]
    return account.is_shared and bool(others) and not any(other.is_shared for other in others)


def _save(tx: Txn, old: A | None, new: A) -> A:
    if new == old:
        return new
    for folder in folders_of(new):
        catalog.get(tx.db, Folder, folder)
    for folder in sorted(set(folders_of(old)) - set(folders_of(new))) if old else []:
        refusal = f"{audit.label(new)} cannot be unassigned from folder {quoted(folder)}"
        editing.refuse_if_used(refusal, _users(tx, new, folder))
        if isinstance(old, Account) and _keeps_secrets_apart(tx, old, folder):
            editing.refuse_if_used(refusal, _naming_no_account(tx, folder))
    if isinstance(new, Account):
        for problem in problems(new):
            tx.warn(f"{problem}, so jobs under {audit.label(new)} will fail to launch.")
    return audit.save(tx, old, new)


def add(tx: Txn, kind: type[A], name: str, given: Given, directory: str = "") -> A:
    record = editing.draft(tx, kind(name), given, directory)
    if not (existing := catalog.find(tx.db, kind, name)):
        return _save(tx, None, record)
    # A script that goes on to assign it to other folders, or to move it, must be able to run twice.
    if given.get("folder") is None or set(folders_of(record)) <= set(folders_of(existing)):
        record = editing.draft(tx, record, {"folder": folders_of(existing)})
    return editing.same_as(existing, record)


def edit(tx: Txn, kind: type[A], name: str, given: Given, directory: str = "") -> A:
    old = catalog.get(tx.db, kind, name)
    return _save(tx, old, editing.draft(tx, old, given, directory))


def assign(tx: Txn, folder: str, kind: type[A], name: str, *, assigned: bool) -> None:
    catalog.get(tx.db, Folder, folder)
    folders: set[str] = set(folders_of(catalog.get(tx.db, kind, name)))
    edit(tx, kind, name, {"folder": sorted(folders | {folder} if assigned else folders - {folder})})


def delete(tx: Txn, kind: type[Account | Machine | Host], name: str) -> None:
    record = catalog.get(tx.db, kind, name)
    used_by = _users(tx, record)
    if isinstance(record, Machine):
        used_by += catalog.having(tx.db, Host, machine=name)
    elif isinstance(record, Account):
        for folder in folders_of(record):
            if members(tx, folder, Account) == [name] or _keeps_secrets_apart(tx, record, folder):
                used_by += [user for user in _naming_no_account(tx, folder) if user not in used_by]
    editing.remove(tx, record, used_by)
    if kind is Host and name == LOCAL_HOST and not tx.db.spans_computers:
        tx.warn("`tick` and `daemon` now need --host.")


def add_folder(tx: Txn, name: str) -> Folder:
    return catalog.find(tx.db, Folder, name) or audit.save(tx, None, Folder(values.name(name)))


def delete_folder(tx: Txn, name: str) -> None:
    folder = catalog.get(tx.db, Folder, name)
    if name == DEFAULT:
        raise ConflictError("the default folder cannot be deleted: it is where things go when none is named.")
    stranded = [queue for queue in catalog.having(tx.db, Queue) if folders_of(queue) == [name]]
    used_by = catalog.having(tx.db, Process, folder=name)
    editing.refuse_if_used(f"{audit.label(folder)} cannot be deleted", [*used_by, *stranded])
    for kind in ASSIGNABLE:
        for member in members(tx, name, kind):
            assign(tx, name, kind, member, assigned=False)
    editing.remove(tx, folder)


def members(tx: Txn, folder: str, kind: type[Account | Machine | Queue]) -> list[str]:
    return [record.name for record in catalog.having(tx.db, kind) if folder in folders_of(record)]


def add_host(tx: Txn, name: str, given: Given) -> Host:
    host = editing.draft(tx, Host(name), given)
    catalog.get(tx.db, Machine, host.machine)
    if existing := catalog.find(tx.db, Host, name):
        return editing.same_as(existing, host)
    return audit.save(tx, None, host)


def edit_host(tx: Txn, name: str, given: Given) -> Host:
    old = catalog.get(tx.db, Host, name)
    if (new := editing.draft(tx, old, given)) == old:
        return old
    catalog.get(tx.db, Machine, new.machine)
    editing.refuse_if_used(f"{audit.label(old)} cannot move to another machine", _users(tx, old))
    return audit.save(tx, old, new)


def unbind_host(tx: Txn, name: str) -> Host:
    host = catalog.get(tx.db, Host, name)
    running = [job for job in jobs.unfinished(tx.db, host=name) if job.state != JobState.SUSPENDED]
    editing.refuse_if_used(f"{audit.label(host)} cannot be unbound", running)
    audit.record(tx, f"{audit.label(host)} was unbound from its computer")
    return catalog.update(tx.db, host, bound_to=None, connected=False)
