"""Adding, editing and deleting processes."""

import json
import os

from rpatrig.engine import changes, targets
from rpatrig.engine.session import Txn
from rpatrig.model.errors import RpatrigError, UsageError, listed, quoted
from rpatrig.model.options import Given
from rpatrig.model.records import Folder, Process, Trigger
from rpatrig.store import catalog, jobs


def _draft(tx: Txn, base: Process, given: Given, directory: str) -> Process:
    if given.get("command") is not None and given.get("shell") is not None:
        raise UsageError("a process takes a command after `--` or --shell, not both.")
    if given.get("command") is not None or given.get("shell") is not None:
        base = base._replace(command=None, shell=None)
    process = changes.draft(tx, base, given, directory)
    if process.command is None and process.shell is None:
        raise UsageError(f"{quoted(process.name)} has no command.", "Give one after `--`, or use --shell.")
    return process._replace(
        cwd=process.cwd or directory or changes.current_directory(),
        path=process.path or changes.current_path(),
    )


def problems(process: Process) -> list[str]:
    """What would make its launch fail on this computer."""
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
    if process.env_file and not os.path.isfile(process.env_file):
        found.append(f"the environment file {process.env_file} does not exist")
    return found


def _save(tx: Txn, old: Process | None, new: Process, *, check_users: bool = True) -> Process:
    if new == old:
        return new
    catalog.get(tx.db, Folder, new.folder)
    if old:
        users = catalog.having(tx.db, Trigger, process=new.name) if check_users else []
        if new.each_item and (timed := [quoted(user.name) for user in users if user.queue is None]):
            raise RpatrigError(f"--each-item needs a queue, but time triggers run this process: {listed(timed)}.")
        if new.folder != old.folder:
            changes.refuse_if_used(f"{changes.label(old)} cannot move", jobs.unfinished(tx.db, process=old.name))
            for user in users:
                targets.check(tx, user, new.folder)
    for problem in problems(new):
        tx.warn(f"{problem}, so jobs of {quoted(new.name)} will fail to launch.")
    return changes.save(tx, old, new)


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
    return changes.same_as(tx, existing, process, "trigger edit" if implicit and existing.implicit else "")


def edit(tx: Txn, name: str, given: Given, directory: str = "", *, check_users: bool = True) -> Process:
    """Change the options given. Without `check_users`, the caller checks its triggers afterwards."""
    old = catalog.get(tx.db, Process, name)
    return _save(tx, old, _draft(tx, old, given, directory), check_users=check_users)


def delete(tx: Txn, name: str) -> None:
    users = catalog.having(tx.db, Trigger, process=name)
    changes.remove(tx, catalog.get(tx.db, Process, name), [*users, *jobs.unfinished(tx.db, process=name)])
