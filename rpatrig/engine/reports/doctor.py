"""What `doctor` looks at. It changes nothing."""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from rpatrig.engine import audit
from rpatrig.engine.jobs.host_loads import blocking_all, host_loads, names_hosts
from rpatrig.engine.setup import fleet, packages, processes
from rpatrig.engine.transaction import Engine, Txn
from rpatrig.engine.triggers import calendar_checks, targets
from rpatrig.model import times
from rpatrig.model.definitions import Account, Process, Trigger
from rpatrig.model.errors import OlderFormatError, RpatrigError
from rpatrig.model.json_output import Document
from rpatrig.model.states import HostStatus
from rpatrig.model.wording import counted, quoted
from rpatrig.store import catalog, state_file
from rpatrig.system import units, users


class Severity(StrEnum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


class Diagnosis(NamedTuple):
    level: Severity
    message: str
    hint: str = ""


def _database(tx: Txn) -> Iterator[Diagnosis]:
    if not tx.db.spans_computers:
        for problem in state_file.damage(tx.db) or state_file.departures(tx.db):
            yield Diagnosis(Severity.ERROR, f"{tx.db.label} is damaged: {problem}", "Restore it from a backup.")
    crashes = f"{tx.db.workdir}/crashes.log"
    if os.path.isfile(crashes) and os.path.getsize(crashes):
        yield Diagnosis(
            Severity.WARNING, f"rpatrig itself has crashed: see {crashes}", "Report it, and then delete that file."
        )
    yield Diagnosis(Severity.OK, f"{tx.db.label} {'answers' if tx.db.spans_computers else 'is whole'}")


def _foreign_files(workdir: str, reference: str) -> Iterator[Diagnosis]:
    """Find a file of another user's. A pass under `sudo` may have left some that shut the owner out."""
    with suppress(OSError):
        owner = os.stat(reference).st_uid
        if foreign := next((entry.path for entry in os.scandir(workdir) if entry.stat().st_uid != owner), None):
            hint = f"Run: sudo chown -R {shlex.quote(users.name_of(owner))} {shlex.quote(workdir)}"
            yield Diagnosis(Severity.ERROR, f"{foreign} belongs to another user", hint)


def _permissions(tx: Txn) -> Iterator[Diagnosis]:
    paths = [tx.db.workdir] if tx.db.spans_computers else state_file.with_companions(tx.db.location)
    for path in filter(os.path.exists, paths):
        if os.stat(path).st_mode & 0o077:
            yield Diagnosis(Severity.ERROR, f"other users have access to {path}", f"Run: chmod go= {shlex.quote(path)}")
        if not os.access(path, os.R_OK | os.W_OK):
            yield Diagnosis(Severity.ERROR, f"you cannot write to {path}", "Check its owner and mode.")
    yield from _foreign_files(tx.db.workdir, tx.db.workdir if tx.db.spans_computers else tx.db.location)
    secrets = {process.env_file for process in catalog.having(tx.db, Process)}
    secrets |= {account.env_file for account in catalog.having(tx.db, Account)}
    for path in sorted(path for path in secrets if path and os.path.isfile(path)):
        if os.stat(path).st_mode & 0o006:
            message = f"every user has access to the environment file {path}"
            yield Diagnosis(Severity.WARNING, message, f"Run: chmod o= {shlex.quote(path)}")
    yield Diagnosis(Severity.OK, "its files are private")


def _commands(tx: Txn) -> Iterator[Diagnosis]:
    known = catalog.having(tx.db, Process)
    for process in known:
        for problem in processes.problems(process):
            yield Diagnosis(
                Severity.ERROR, f"{audit.label(process)}: {problem}", "Mend it, or use `rpatrig process edit`."
            )
        if process.package:
            yield from _package(tx, process)
    for account in catalog.having(tx.db, Account):
        for problem in fleet.problems(account):
            yield Diagnosis(
                Severity.ERROR, f"{audit.label(account)}: {problem}", "Mend it, or use `rpatrig account edit`."
            )
    yield Diagnosis(Severity.OK, f"{counted(len(known), 'command')} can be started")


def _package(tx: Txn, process: Process) -> Iterator[Diagnosis]:
    try:
        unmet = [each for each in packages.requirements(tx, process.name) if each.status != "installed"]
    except RpatrigError as error:
        yield Diagnosis(Severity.WARNING, f"{audit.label(process)}: {error.message}", error.hint)
        return
    for each in unmet:
        message = f"{audit.label(process)}: its package's trigger {quoted(each.name)} is {each.status}"
        yield Diagnosis(Severity.WARNING, message, f"Run: {processes.install_command(process.name)}")


def _triggers(tx: Txn) -> Iterator[Diagnosis]:
    everyone = catalog.having(tx.db, Trigger)
    folders = {process.name: process.folder for process in catalog.having(tx.db, Process)}
    for trigger in everyone:
        label = audit.label(trigger)
        if trigger.auto_disabled and not trigger.acknowledged and not trigger.expired(tx.now):
            hint = "Mend the cause, and run `rpatrig trigger enable`."
            yield Diagnosis(Severity.WARNING, f"{label} was disabled automatically: {trigger.disabled_reason}", hint)
        for machine in () if trigger.disabled else {target.machine for target in trigger.targets}:
            if reason := targets.why_unservable(tx, folders[trigger.process], machine):
                yield Diagnosis(Severity.ERROR, f"{label} cannot launch: {reason}")
    yield Diagnosis(Severity.OK, f"{sum(not each.disabled for each in everyone):,} of {len(everyone):,} enabled")


def _calendars(tx: Txn) -> Iterator[Diagnosis]:
    used = sorted({trigger.calendar for trigger in catalog.having(tx.db, Trigger) if trigger.calendar})
    for name in used:
        if problem := calendar_checks.problem(tx, name):
            yield Diagnosis(Severity.WARNING, problem, calendar_checks.how_to_extend(name))
    yield Diagnosis(Severity.OK, f"{counted(len(used), 'calendar')} in use")


def _passes(tx: Txn) -> Iterator[Diagnosis]:
    hosts, last = host_loads(tx), catalog.installation(tx.db).last_pass_at or 0.0
    for problem in blocking_all(tx, hosts):
        # A pause is someone's choice, and with no trigger enabled no pass is missed.
        missed = problem.kind == "no-passes" and catalog.having(tx.db, Trigger, disabled=False)
        yield Diagnosis(
            Severity.ERROR if missed else Severity.WARNING,
            problem.message[0].lower() + problem.message[1:],
            problem.hint,
        )
    if doubt := units.doubt_about(tx.db.workdir):
        hint = "Put KillMode=process in its [Service] section, or use the unit from `rpatrig service systemd`."
        yield Diagnosis(Severity.ERROR if doubt.certain else Severity.WARNING, doubt.message, hint)
    if last > tx.now + tx.settings.host_timeout:
        yield Diagnosis(Severity.WARNING, f"the last pass, at {times.readable(last, tx.zone)}, is ahead of the clock")
    for each in hosts if names_hosts(hosts) else ():
        if each.host.paused or each.status == HostStatus.UNRESPONSIVE:
            yield Diagnosis(
                Severity.WARNING, f"{audit.label(each.host)} is {'paused' if each.host.paused else each.status}"
            )
    yield Diagnosis(Severity.OK, f"the last was {times.format_duration(max(0, int(tx.now - last)))} ago")


# Each ends with what to say if it found nothing else.
_CHECKS: dict[str, Callable[[Txn], Iterator[Diagnosis]]] = {
    "database": _database,
    "permissions": _permissions,
    "commands": _commands,
    "triggers": _triggers,
    "calendars": _calendars,
    "passes": _passes,
}


def examine(tx: Txn) -> Iterator[tuple[str, Diagnosis]]:
    """Run each check, and yield its name with what it found. One that fails does not stop the others."""
    for name, check in _CHECKS.items():
        try:
            diagnoses = list(check(tx))
        except RpatrigError as error:
            diagnoses = [Diagnosis(Severity.ERROR, error.message, error.hint)]
        for diagnosis in [each for each in diagnoses if each.level != Severity.OK] or diagnoses:
            yield name, diagnosis


def open_and_examine(connect: Callable[[], Engine]) -> list[tuple[str, Diagnosis]]:
    """Run every check. A database that cannot be opened is reported as a result, and not raised."""
    try:
        with connect().transaction("read") as tx:
            return list(examine(tx))
    except OlderFormatError as error:
        return [("database", Diagnosis(Severity.WARNING, error.message, error.hint))]
    except RpatrigError as error:
        return [("database", Diagnosis(Severity.ERROR, error.message, error.hint))]


def as_json(check: str, diagnosis: Diagnosis) -> Document:
    return {"check": check, **diagnosis._asdict()}
