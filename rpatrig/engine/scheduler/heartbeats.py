"""Hosts as passes see them: who is connected, who has gone silent, and what their clocks say."""

from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.definitions import DEFAULT, LOCAL_HOST, Host, Installation, Machine
from rpatrig.model.errors import ConflictError, NotFoundError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.incidents import topic
from rpatrig.model.states import HostStatus
from rpatrig.model.wording import quoted
from rpatrig.store import catalog
from rpatrig.store.backends.database import Database
from rpatrig.system import computers

_LARGE_JUMP = 2 * times.DAY
_JITTER = 2.0


def default_name(db: Database) -> str:
    """Return the host that passes here run as.

    After a change of hostname it is the old one, unless the new was added.
    """
    if not db.spans_computers:
        return LOCAL_HOST
    known_as, hostname = db.computer.partition(":")[0], computers.hostname()
    return hostname if known_as != hostname and catalog.find(db, Host, hostname) else known_as


def _was_renamed(tx: Txn, host: Host) -> bool:
    """Return whether the host's computer is this one under an earlier hostname, and not one that shares our home."""
    silent = host.status(tx.now, tx.settings.host_timeout) != HostStatus.CONNECTED
    return silent and computers.shares_directory(host.bound_to or "", tx.db.computer)


def own_hosts(tx: Txn) -> list[Host]:
    """Return the hosts as which this computer may start a job between passes.

    A computer that has never made a pass has none while another is connected: it may be someone's laptop.
    """
    hosts = catalog.having(tx.db, Host)
    connected = [host for host in hosts if host.status(tx.now, tx.settings.host_timeout) == HostStatus.CONNECTED]
    if ours := [host for host in (*connected, *hosts) if host.bound_to == tx.db.computer]:
        return ours
    name = default_name(tx.db)
    return [] if connected else [catalog.find(tx.db, Host, name) or Host(name)]


def bind(tx: Txn, name: str) -> Host:
    """Give this computer the host of this name, unless that is another's."""
    if computer := tx.db.computer:
        tx.db.check_owner()
        tx.db.remember_computer()
    host = catalog.find(tx.db, Host, name)
    # With a shared database, a computer joins just by running a pass under its own name.
    if not host and computer and name == default_name(tx.db):
        from rpatrig.engine import audit

        host = audit.save(tx, None, Host(name, catalog.get(tx.db, Machine, DEFAULT).name))
    if not host and name == LOCAL_HOST:
        raise NotFoundError(f"the host {quoted(name)} has been deleted.", "Use --host, or run: rpatrig host add local")
    host = host or catalog.get(tx.db, Host, name)
    if host.bound_to not in (None, computer) and not _was_renamed(tx, host):
        raise ConflictError(
            f"host {quoted(name)} is bound to {host.bound_to}, and this is {computer}.",
            "Use another --host. If that computer is gone for good, run `rpatrig host unbind`.",
        )
    return catalog.update(tx.db, host, bound_to=computer)


def check_in(tx: Txn, name: str) -> Host:
    """Note that a pass is running under this name, on this computer."""
    if (host := bind(tx, name)).silence_reported:
        tx.record(Level.INFO, EventKind.HOST, f"Host {quoted(name)} is connected again")
    return catalog.update(tx.db, host, connected=True, seen_at=tx.now, silence_reported=False)


def check_out(tx: Txn, name: str) -> None:
    """Mark a host as disconnected, its daemon having stopped. Nothing starts there until the next pass."""
    if host := catalog.find(tx.db, Host, name):
        catalog.update(tx.db, host, connected=False)


def report_silent(tx: Txn) -> None:
    timeout = tx.settings.host_timeout
    for host in catalog.having(tx.db, Host, connected=True, silence_reported=False):
        if host.status(tx.now, timeout) != HostStatus.UNRESPONSIVE:
            continue
        message = f"Host {quoted(host.name)} is unresponsive: no pass for over {times.format_duration(timeout)}"
        detail = "Its jobs may be alive. If it is gone, release them with `rpatrig job kill --lost ID`."
        tx.record(
            Level.ERROR, EventKind.HOST, message, detail=detail if tx.db.spans_computers else None, about=topic(host)
        )
        catalog.update(tx.db, host, silence_reported=True)


def watch_clock(tx: Txn) -> Installation:
    """Deal with a jump since the last pass, and note this one. Return the installation as it was."""
    before = catalog.installation(tx.db)
    prune_at = before.prune_at
    if tx.now < before.clock_seen - _JITTER:
        from rpatrig.engine.scheduler import clock_jumps

        clock_jumps.go_back(tx, before.clock_seen)
        prune_at = tx.now + times.DAY
    elif before.last_pass_at and tx.now > before.last_pass_at + _LARGE_JUMP:
        prune_at = tx.now + times.DAY  # If the jump is wrong, all history would look old.
    catalog.update_installation(tx.db, clock_seen=tx.now, last_pass_at=tx.now, prune_at=prune_at)
    return before._replace(prune_at=prune_at)
