"""Whether a trigger may use the accounts, machines, hosts and queue that it names."""

import shlex

from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Account, Host, Machine, Queue, Trigger, folders_of, label, noun
from rpatrig.model.errors import InvalidError, UnconfirmedError, UsageError
from rpatrig.model.states import HostStatus
from rpatrig.model.wording import quoted
from rpatrig.rules.placement import Fleet
from rpatrig.store import catalog


def fleet(tx: Txn) -> Fleet:
    return Fleet(
        {account.name: account for account in catalog.having(tx.db, Account)},
        {machine.name: machine for machine in catalog.having(tx.db, Machine)},
    )


def why_unservable(tx: Txn, folder: str, machine: str) -> str | None:
    return tx.cached(("servable", folder, machine), lambda: fleet(tx).why_unservable(folder, machine))


def _check_assigned(record: Account | Machine | Queue, folder: str) -> None:
    if folder not in folders_of(record):
        command = shlex.join(["rpatrig", "folder", "assign", folder, f"--{noun(type(record))}", record.name])
        raise InvalidError(f"{label(record)} is not assigned to folder {quoted(folder)}.", f"Run: {command}")


def check(tx: Txn, trigger: Trigger, folder: str) -> None:
    if trigger.maps != "[]" and (trigger.account or trigger.machine or trigger.host):
        raise UsageError("--map cannot be combined with --account, --machine or --host.")
    if trigger.queue:
        _check_assigned(catalog.get(tx.db, Queue, trigger.queue), folder)
    for target in trigger.targets:
        if target.account:
            _check_assigned(catalog.get(tx.db, Account, target.account), folder)
        if target.machine:
            _check_assigned(catalog.get(tx.db, Machine, target.machine), folder)
        if target.host and (host := catalog.get(tx.db, Host, target.host)).machine != target.machine:
            cause = f"{label(host)} belongs to machine {quoted(host.machine)}, which must be named too."
            raise InvalidError(cause, f"Use --machine {shlex.quote(host.machine)}.")


def caution(tx: Txn, old: Trigger | None, new: Trigger, folder: str, *, confirmed: bool) -> None:
    """Say what would keep a newly named target's jobs from running."""
    for target in new.targets:
        if old and target in old.targets and old.process == new.process:
            continue
        if reason := why_unservable(tx, folder, target.machine):
            tx.warn(f"{reason}, so jobs of {quoted(new.name)} will fail to launch.")
        elif target.machine and not catalog.having(tx.db, Host, machine=target.machine):
            tx.warn(f"machine {quoted(target.machine)} has no host yet. Add one with `rpatrig host add`.")
        if target.host:
            status = catalog.get(tx.db, Host, target.host).status(tx.now, tx.settings.host_timeout)
            if status != HostStatus.CONNECTED:
                warning = f"host {quoted(target.host)} is {status}. Its jobs stay pending until it connects."
                if not confirmed:
                    raise UnconfirmedError(warning, "Use --yes to target it anyway.")
                tx.warn(warning)
