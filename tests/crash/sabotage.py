"""What the harness does to rpatrig from outside: kills at exact boundaries, a wrong clock, and broken builds.

It wraps the product's functions in the harness's own processes. Supervisors are forked, so they inherit it.
"""

import os
import random
import signal
from contextlib import contextmanager
from functools import wraps
from pathlib import Path

from rpatrig.engine.jobs.locks import Locks
from rpatrig.engine.triggers import create_jobs
from rpatrig.engine.triggers.chains import progress
from rpatrig.model.states import Standing
from rpatrig.runner.posix import detach, launcher
from rpatrig.runner.posix.command import Command
from rpatrig.runner.posix.run_files import RunFiles
from rpatrig.runner.posix.supervisor import Supervisor
from rpatrig.store import jobs, schema, steps
from rpatrig.store.backends.database import Database
from rpatrig.store.backends.postgres import Postgres
from rpatrig.store.backends.sqlite import SQLite


def _always(*arguments, **options):
    return True


def _launching(launcher):
    return bool(launcher._reserved)


def _writing(db, **options):
    return db.harness_mode != "read"


# Where a process may die: the function, which of its calls count, and the names for just before and just after it.
_STEPS = [
    (SQLite, "_commit", _writing, "before-commit", "after-commit"),
    (Postgres, "_commit", _writing, "before-commit", "after-commit"),
    (RunFiles, "reserve", _always, None, "after-reserve"),
    (launcher.ProcessLauncher, "start_reserved", _launching, "before-fork", None),
    (detach, "detach", _always, None, "after-fork"),
    (RunFiles, "note", lambda files, entry: entry.session, "before-mark", "after-mark"),
    (Command, "start", _always, None, "after-spawn"),
    (RunFiles, "note", lambda files, entry: entry.end, "before-end-note", "after-end-note"),
    (RunFiles, "remove", _always, "before-tidying", None),
]
BOUNDARIES = sorted({name for step in _STEPS for name in step[3:] if name})


def log(path, *words):
    """Append a line in one write, so that lines from many processes stay whole."""
    with open(path, "ab", buffering=0) as file:
        file.write(" ".join(map(str, words)).encode() + b"\n")


def take_role(role):
    """Name this process, so that the harness can choose its victims by kind."""
    Path("/proc/self/comm").write_text(role)


def _wrap(owner, name, before=_always, after=_always):
    original = getattr(owner, name)

    @wraps(original)
    def wrapped(*arguments, **options):
        before(*arguments, **options)
        result = original(*arguments, **options)
        after(*arguments, **options)
        return result

    setattr(owner, name, wrapped)


def arm(directory, chance, clock_error=0.0, favoured=()):
    """Make this process, and those that it forks, die at each boundary with this chance, or a higher if favoured."""

    def reaching(boundary, counts):
        def perhaps_die(*arguments, **options):
            # Commits are many times more frequent than the other steps.
            odds = chance / 3 if boundary and boundary.endswith("commit") else chance
            odds *= 4 if boundary in favoured else 1
            if boundary and counts(*arguments, **options) and random.random() < odds:
                log(directory / "kills", os.getpid(), boundary)
                os.kill(os.getpid(), signal.SIGKILL)

        return perhaps_die

    for owner, name, counts, before, after in _STEPS:
        _wrap(owner, name, reaching(before, counts), reaching(after, counts))

    def supervising(supervisor, engine, assignment):
        take_role("supervisor")
        log(directory / "supervisors", assignment.launch.job.id, os.getpid())

    _wrap(Supervisor, "__init__", supervising)
    transaction = Database.transaction

    @contextmanager
    def by_a_wrong_clock(db, mode, **options):
        db.harness_mode = mode
        with transaction(db, mode, **options) as now:
            yield now + clock_error

    Database.transaction = by_a_wrong_clock


def _remove_firing_constraint():
    constraint = "CREATE UNIQUE INDEX one_firing_per_time"
    weakened = [each.replace(constraint, constraint.replace(" UNIQUE", "")) for each in schema.migrations()]
    schema.migrations = lambda: weakened


def _remove_launch_mark():
    note = RunFiles.note
    RunFiles.note = lambda files, entry: None if entry.session else note(files, entry)


def _remove_lock_limits():
    Locks.limit = lambda locks, name: 1000


def _remove_lock_release():
    """Count a lost job as a holder for good, as a counter that its supervisor had to lower would."""
    with_locks = jobs.with_locks

    def leaking(db, *, waiting):
        lost = [job for job in jobs.search(db, state="faulted") if job.exit_code is None and not waiting]
        return with_locks(db, waiting=waiting) + lost

    jobs.with_locks = leaking


def _remove_approvals():
    store = create_jobs._store
    create_jobs._store = lambda tx, trigger, job, count: store(tx, trigger, job._replace(approval=None), count)


def _remove_fan_in():
    """Let one upstream that has succeeded do for all."""
    deciding_wait = steps.deciding_wait

    def any_one(db, step):
        met = [wait for wait in steps.waits_of(db, step) if wait.standing == Standing.MET]
        return met[0] if met else deciding_wait(db, step)

    steps.deciding_wait = any_one


def _remove_step_once():
    """Start a step whenever an upstream ends as it should, though it has had its jobs."""
    _remove_fan_in()
    progress.UNFIRED_STATES = (*progress.UNFIRED_STATES, "started", "successful")


def _remove_step_release():
    """Pass on no result of a retry."""
    job_ended = progress.job_ended
    progress.job_ended = lambda tx, job: None if job.attempt > 1 else job_ended(tx, job)


REMOVALS = {
    "firing-constraint": _remove_firing_constraint,
    "launch-mark": _remove_launch_mark,
    "step-once": _remove_step_once,
    "fan-in": _remove_fan_in,
    "step-release": _remove_step_release,
    "lock-limits": _remove_lock_limits,
    "lock-release": _remove_lock_release,
    "approvals": _remove_approvals,
}
