"""How busy each host is, and what holds up every trigger alike."""

import shlex
from typing import NamedTuple

from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.definitions import LOCAL_HOST, Host, Machine
from rpatrig.model.findings import Problem
from rpatrig.model.states import HostStatus
from rpatrig.store import catalog, jobs


class HostLoad(NamedTuple):
    host: Host
    status: HostStatus
    busy: int
    runtimes: int


def host_loads(tx: Txn) -> list[HostLoad]:
    """Return each host with its status, and how many of its runtimes are in use."""
    runtimes = {machine.name: machine.runtimes for machine in catalog.having(tx.db, Machine)}
    busy = jobs.count_active(tx.db, "host")
    return [
        HostLoad(host, host.status(tx.now, tx.settings.host_timeout), busy[host.name], runtimes[host.machine])
        for host in catalog.having(tx.db, Host)
    ]


def names_hosts(hosts: list[HostLoad]) -> bool:
    """Return whether output should mention hosts. Someone who never added one is not told about them."""
    return any(each.host.name != LOCAL_HOST for each in hosts)


def blocking_all(tx: Txn, hosts: list[HostLoad]) -> list[Problem]:
    """Return the problems that hold up every trigger alike: no passes, or a pause."""
    installation, found = catalog.installation(tx.db), []
    connected = [each.host for each in hosts if each.status == HostStatus.CONNECTED]
    if not connected:
        message = "No pass has ever run"
        if installation.last_pass_at is not None:
            message = f"Passes have stopped: the last was at {times.readable(installation.last_pass_at, tx.zone)}"
        found.append(Problem("no-passes", message, "Run `rpatrig daemon`, or `rpatrig tick` from cron each minute."))
    if installation.successor:
        hint = "Point --db or RPATRIG_DB there. Unpausing this one too would run everything twice."
        found.append(Problem("paused", f"This installation has moved to {installation.successor}", hint))
    elif installation.all_paused:
        until = f" until {times.readable(installation.paused_until, tx.zone)}" if installation.paused_until else ""
        found.append(Problem("paused", f"Everything is paused{until}, so no job starts", "Run `rpatrig unpause`."))
    elif connected and all(host.paused for host in connected):
        hint = f"Run `rpatrig unpause --host {shlex.quote(connected[0].name)}`."
        found.append(Problem("paused", "Every connected host is paused, so no job starts", hint))
    return found
