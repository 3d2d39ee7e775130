"""Adding, editing and deleting processes."""

import json
import os
import shlex

from rpatrig.engine import audit
from rpatrig.engine.jobs import approvals, locks
from rpatrig.engine.setup import editing
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, targets
from rpatrig.model import values
from rpatrig.model.definitions import DEFAULT, Folder, Process, Trigger
from rpatrig.model.errors import ConflictError, InvalidError, RpatrigError, UsageError
from rpatrig.model.options import Given
from rpatrig.model.states import TriggerKind
from rpatrig.model.wording import listed, quoted
from rpatrig.store import catalog, jobs
from rpatrig.system import env_files

_WHAT_IT_RUNS = ("command", "shell", "cwd", "path", "env", "env_file")


def install_command(name: str) -> str:
    return shlex.join(["rpatrig", "process", "requirements", name, "--install"])


def _has_command(given: Given) -> bool:
    return given.get("command") is not None or given.get("shell") is not None


def from_package(tx: Txn, base: Process, directory: str) -> Process:
    """Return `base` with all that the package in this directory declares for its process."""
    from rpatrig.formats.setup.package import MANIFEST, read_package

    package = read_package(directory)
    # A package's job is handed its item, and runs in the package, unless the package says otherwise.
    declared = {"each-item": bool(package.triggers), "cwd": directory, **package.process}
    try:
        return _draft(tx, base._replace(package=directory), declared, directory)
    except RpatrigError as error:
        raise InvalidError(f"{directory}/{MANIFEST}: {error.message}", error.hint) from None


def _draft(tx: Txn, base: Process, given: Given, directory: str) -> Process:
    if given.get("package") is not None and not _has_command(given):
        base = from_package(tx, base, editing.draft(tx, base, {"package": given["package"]}, directory).package or "")
        joined = {"env": base.env, "input": base.inputs}
        given = {
            name: json.loads(joined[name]) | values.pairs(raw) if name in joined and raw is not None else raw
            for name, raw in given.items()
        }
    if given.get("command") is not None and given.get("shell") is not None:
        raise UsageError("a process takes a command after `--` or --shell, not both.")
    if _has_command(given) and (base.command or base.shell):
        base = base._replace(command=None, shell=None)
    process = editing.draft(tx, base, given, directory)
    if process.command is None and process.shell is None:
        raise UsageError(f"{quoted(process.name)} has no command.", "Give one after `--`, or use --shell.")
    if process.item_timeout and not process.each_item:
        raise UsageError(
            "--item-timeout limits one item's command, so it needs --each-item.", "For a job, use --kill-after."
        )
    return process._replace(
        cwd=process.cwd or directory or tx.caller.existing_directory(),
        path=process.path or tx.caller.path,
    )


def problems(process: Process) -> list[str]:
    """Return what would make its launch fail on this computer."""
    if not os.path.isdir(process.cwd):
        return [f"the directory {process.cwd} does not exist"]
    found = []
    program = process.argv[0]
    search = [""] if "/" in program else json.loads(process.env).get("PATH", process.path).split(os.pathsep)
    files = [path for folder in search if os.path.isfile(path := os.path.join(process.cwd, folder, program))]
    if not files and program != "rpatrig":
        hint = " (for text with arguments, use --shell)" if " " in program else ""
        found.append(f"the program {quoted(program)} cannot be found{hint}")
    elif files and not any(os.access(path, os.X_OK) for path in files):
        found.append(f"the program {quoted(program)} is not executable (use chmod +x)")
    return found + env_files.problems(process.env_file)


def _save(tx: Txn, old: Process | None, new: Process, *, check_users: bool = True) -> Process:
    if new == old:
        return new
    if new.folder != DEFAULT:  # That one cannot be deleted.
        catalog.get(tx.db, Folder, new.folder)
    if old:
        if old.package and not new.package:
            installed = catalog.having(tx.db, Trigger, process=new.name, packaged=True)
            editing.refuse_if_used(f"the package of {audit.label(old)} cannot be unset", installed)
        users = catalog.having(tx.db, Trigger, process=new.name) if check_users else []
        if new.each_item and (timed := [quoted(user.name) for user in users if user.kind != TriggerKind.QUEUE]):
            raise ConflictError(f"--each-item needs a queue, but other triggers run this process: {listed(timed)}.")
        for user in users:
            values.inputs(create_jobs.merged_inputs(new, user))
        if new.folder != old.folder:
            editing.refuse_if_used(f"{audit.label(old)} cannot move", jobs.unfinished(tx.db, process=old.name))
            for user in users:
                targets.check(tx, user, new.folder)
    launch = ("launch", new.argv[0], new.cwd, new.path, new.env, new.env_file)
    for problem in tx.cached(launch, lambda: problems(new)):
        tx.warn(f"{problem}, so jobs of {quoted(new.name)} will fail to launch.")
    audit.save(tx, old, new)
    if old and old.locks != new.locks:
        locks.apply_to_waiting(tx, jobs.unfinished(tx.db, process=new.name))
    if old and any(getattr(old, column) != getattr(new, column) for column in _WHAT_IT_RUNS):
        approvals.void(tx, new.name)
    return new


def add(tx: Txn, name: str, given: Given, directory: str = "", *, implicit: bool = False) -> Process:
    process = _draft(tx, Process(name, implicit=implicit), given, directory)
    if not (existing := catalog.find(tx.db, Process, name)):
        return _save(tx, None, process)
    if existing.implicit and not catalog.having(tx.db, Trigger, process=name):
        return _save(tx, existing, process)  # It only outlived its trigger because a job still needed it.
    # What was merely inherited from the shell is no difference, unless it picks another program.
    if given.get("path") is None:
        process = process._replace(path=existing.path)
    if given.get("cwd") is None and not process.argv[0].startswith("."):
        process = process._replace(cwd=existing.cwd)
    return editing.same_as(existing, process, "trigger edit" if implicit and existing.implicit else "")


def edit(tx: Txn, name: str, given: Given, directory: str = "", *, check_users: bool = True) -> Process:
    """Change the options given. Without `check_users`, the caller checks its triggers afterwards."""
    old = catalog.get(tx.db, Process, name)
    return _save(tx, old, _draft(tx, old, given, directory), check_users=check_users)


def restate(tx: Txn, old: Process, given: Given, directory: str) -> Process:
    """Make these its only options. The caller checks its triggers afterwards."""
    recorded = Process(old.name, cwd=old.cwd, path=old.path, implicit=old.implicit)
    return _save(tx, old, _draft(tx, recorded, given, directory), check_users=False)


def delete(tx: Txn, name: str) -> None:
    users = catalog.having(tx.db, Trigger, process=name)
    editing.remove(tx, catalog.get(tx.db, Process, name), [*users, *jobs.unfinished(tx.db, process=name)])
