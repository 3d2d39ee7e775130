"""Hosts as passes see them: who is connected, who has gone silent, and what is paused."""

import os

from rpatrig.engine import changes
from rpatrig.engine.session import Txn
from rpatrig.model import times
from rpatrig.model.errors import NotFoundError, RpatrigError, quoted
from rpatrig.model.records import DEFAULT, LOCAL_HOST, Host, Machine
from rpatrig.store import catalog, jobs
from rpatrig.store.database import Database


def default_name(db: Database) -> str:
    return os.uname().nodename if db.spans_computers else LOCAL_HOST


def check_in(tx: Txn, name: str) -> Host:
    """Note that a pass is running under this name, on this computer."""
    computer = tx.db.computer
    # With a shared database, a computer joins just by running a pass under its own name.
    if computer and name == default_name(tx.db) and not catalog.find(tx.db, Host, name):
        changes.save(tx, None, Host(name, catalog.get(tx.db, Machine, DEFAULT).name))
    if name == LOCAL_HOST and not catalog.find(tx.db, Host, name):
        raise NotFoundError(f"the host {quoted(name)} has been deleted.", "Use --host, or run: rpatrig host add local")
    host = catalog.get(tx.db, Host, name)
    if host.computer not in (None, computer):
        raise RpatrigError(
            f"host {quoted(name)} is bound to {host.computer}, and this is {computer}.",
            "Use another --host. If that computer is gone for good, run `rpatrig host unbind`.",
        )
    if host.silence_reported:
        tx.record("info", "host", f"Host {quoted(name)} is connected again")
    return catalog.update(tx.db, host, computer=computer, connected=True, seen_at=tx.now, silence_reported=False)


def check_out(tx: Txn, name: str) -> None:
    """A daemon has stopped cleanly: nothing starts on its host until the next pass."""
    if host := catalog.find(tx.db, Host, name):
        catalog.update(tx.db, host, connected=False)


def unbind(tx: Txn, name: str) -> Host:
    host = catalog.get(tx.db, Host, name)
    running = [job for job in jobs.unfinished(tx.db, host=name) if job.state != "suspended"]
    changes.refuse_if_used(f"{changes.label(host)} cannot be unbound", running)
    changes.audit(tx, f"{changes.label(host)} was unbound from its computer")
    return catalog.update(tx.db, host, computer=None, connected=False)


def report_silent(tx: Txn) -> None:
    timeout = tx.settings.host_timeout
    for host in catalog.having(tx.db, Host, connected=True, silence_reported=False):
        if host.status(tx.now, timeout) != "unresponsive":
            continue
        message = f"Host {quoted(host.name)} is unresponsive: no pass for over {times.format_duration(timeout)}"
        detail = "Its jobs may be alive. If it is gone, release them with `rpatrig job kill --lost ID`."
        tx.record("error", "host", message, detail=detail if tx.db.spans_computers else None)
        catalog.update(tx.db, host, silence_reported=True)


def set_paused(tx: Txn, name: str | None, *, paused: bool) -> None:
    """Pause or unpause one host or, with no name, everything."""
    if name is None:
        changed = catalog.installation(tx.db).paused != paused
        catalog.update_installation(tx.db, **({"paused": True} if paused else {"paused": False, "moved_to": None}))
    else:
        host = catalog.get(tx.db, Host, name)
        changed = catalog.update(tx.db, host, paused=paused) is not host
    if changed:
        what = "everything" if name is None else f"host {quoted(name)}"
        tx.record(
            "info",
            "paused" if paused else "unpaused",
            f"{'Paused' if paused else 'Unpaused'} {what}",
            subject=name,
        )
        tx.db.announce()
    if not paused and name is None:
        for host in catalog.having(tx.db, Host, paused=True):
            tx.warn(f"host {quoted(host.name)} is still paused. Use `rpatrig unpause --host`.")
