"""Working out what became of a job from its files, and standing in for a supervisor that is dead or suspended."""

import os
import signal
import time
from typing import NamedTuple

from rpatrig.engine.jobs.launching import RunStatus, Trace
from rpatrig.engine.transaction import Engine
from rpatrig.model import times
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import EndKind, JobState
from rpatrig.runner.posix import journal, run_files
from rpatrig.runner.posix.journal import MISSING, Journal
from rpatrig.runner.posix.run_files import KILL, SHUT_DOWN, STOP, RunFiles, RunId
from rpatrig.system import boot, fifo
from rpatrig.system.background_log import logged

_REQUESTS = {JobState.STOPPING: STOP, JobState.TERMINATING: KILL}


class _Request(NamedTuple):
    what: bytes  # empty if nothing is asked
    timer: str | None = None  # the timer's words, if it is not an operator's


def stopped_by_timer(job: Job) -> str:
    return f"told to stop after {times.format_duration(job.stop_after or 0)} (--stop-after)"


def killed_by_timer(job: Job) -> str:
    return f"killed after {times.format_duration(job.kill_after or 0)} (--kill-after)"


def _why_gone(known: Journal) -> str | None:
    """Say why the processes that a journal names cannot be among ours, if they cannot."""
    if known.session is None:
        return "this computer has no trace of it, so how it ended is not known"
    if not boot.is_current(known.boot):
        return "the computer restarted while it ran"
    if known.pid_namespace not in (None, boot.pid_namespace()):
        return "the container that it ran in has gone"
    return None


def _due(job: Job, known: Journal) -> _Request:
    """Return what an operator or a timer asks of a run by now."""
    elapsed = 0.0 if known.started is None else time.monotonic() - known.started
    if job.state != JobState.TERMINATING and job.kill_after and elapsed >= job.kill_after:
        return _Request(KILL, killed_by_timer(job))
    if job.state == JobState.RUNNING and job.stop_after and elapsed >= job.stop_after:
        return _Request(STOP, stopped_by_timer(job))
    return _Request(_REQUESTS.get(job.state, b""))


def inspect(job: Job, files: RunFiles, installation: str) -> RunStatus:
    """Find out what has become of a job's run. One that is alive is also stopped or killed, if that is due."""
    has_pipe = os.path.exists(files.pipe)
    if fifo.send(files.pipe, _REQUESTS.get(job.state, b"")):
        is_blocked = any(map(fifo.is_full, files.log_pipes))
        if is_blocked or job.state != JobState.RUNNING or job.stop_after or job.kill_after:
            known = files.read()
            if (request := _due(job, known).what) or is_blocked:
                _continue_supervisor(known, request)
        return "alive"
    known = (found := journal.read(files.journal)) or MISSING
    if not has_pipe and not known.end:
        if found == MISSING and (ended := files.read_ended(job, installation)):
            return files.completed(_ending_of(ended), ended)
        if _lives_without_files(job, files, known):
            return "alive"
    if found is None:
        return "unstarted"
    if not known.end and not _why_gone(known) and _tend_orphans(files, known, _due(job, known)):
        return "alive"
    return files.completed(_ending_of(known), known)


def _ending_of(known: Journal) -> Ending:
    if known.end:
        return known.end
    if known.killed:
        return Ending(reason=known.killed, stopped=True, killed=True, by_operator=known.by_operator)
    reason = _why_gone(known) or "its supervisor was killed, so its exit status is not known"
    return Ending(EndKind.LOST, reason=f"lost: {reason}")


def _continue_supervisor(known: Journal, request: bytes) -> None:
    """Continue a supervisor that is suspended, since it is needed. A kill does not wait for it."""
    from rpatrig.runner.posix import process_tree

    if known.session and not _why_gone(known) and process_tree.is_suspended(known.session):
        if request == KILL:
            process_tree.kill(known.session)
        process_tree.send([known.session], signal.SIGCONT)


def _lives_without_files(job: Job, files: RunFiles, known: Journal) -> bool:
    """Return whether a run whose pipe was removed is alive. Its supervisor, if any, soon makes the files again."""
    from rpatrig.runner.posix import process_tree

    session, removed_pipe = process_tree.find(files.pipe, files.output)
    if session is None:
        return False
    started = time.monotonic() - max(0.0, time.time() - (job.started_at or time.time()))
    known = Journal(session=session, started=started).plus(known)
    request = _due(job, known)
    if not process_tree.is_alive(session):
        return _tend_orphans(files, known, request)
    if removed_pipe:
        fifo.send(removed_pipe, _REQUESTS.get(job.state, b""))
    elif job.state == JobState.TERMINATING:
        process_tree.kill(session)
    _continue_supervisor(known, request.what)
    return True


def _tend_orphans(files: RunFiles, known: Journal, request: _Request) -> bool:
    """Do a dead supervisor's work for the processes that it left, and return whether there are any."""
    from rpatrig.runner.posix import log_pipe, process_tree
    from rpatrig.system.secrets import Secrets

    if not known.session or not (orphans := process_tree.orphans(known.session)):
        return False
    if request.what == KILL:
        with logged(files.workdir, "note a kill", OSError):  # A full disk is no reason to let it run on.
            files.note(Journal(killed=request.timer or "killed by an operator", by_operator=not request.timer))
        process_tree.kill(known.session)
    elif known.item_timeout and process_tree.seconds_on_latest_item(orphans) >= known.item_timeout:
        process_tree.kill(known.session)
    elif request.what and not known.told_to_stop and not known.each_item:
        with logged(files.workdir, "note a stop", OSError):
            files.note(Journal(told_to_stop=True))
        process_tree.send(orphans, signal.SIGTERM)
        process_tree.send(orphans, signal.SIGCONT)
    if known.max_log:
        given, _ = Secrets.from_variables(process_tree.variables_of(orphans[0])).as_arguments()
        log_pipe.revive(files, known.max_log, Secrets(given, known.env_files))
    return True


def ask(workdir: str, request: bytes = b"", job_ids: list[int] | None = None) -> set[int]:
    """Put a request to some or all runs here, with no word from the database. Return the jobs that are alive."""
    alive = set()
    for run in run_files.runs_with_files(workdir):
        files = RunFiles(workdir, run)
        known = files.read()
        is_elsewhere = known.session is not None and _why_gone(known)
        if (job_ids is not None and run.id not in job_ids) or (request == SHUT_DOWN and is_elsewhere):
            continue
        if fifo.send(files.pipe, request):
            if request:
                _continue_supervisor(known, request)
            alive.add(run.id)
        elif not known.end and not is_elsewhere and _tend_orphans(files, known, _Request(request)):
            alive.add(run.id)
    return alive


def trace(job: Job, workdir: str, installation: str, runs: list[int]) -> Trace:
    """Return what the files here say of a waiting job. `runs` are the numbers that have files under its id."""
    later = sorted((run for run in runs if run > job.runs), reverse=True)
    for run in later:
        files = RunFiles(workdir, RunId(job.id, run))
        held, known = fifo.send(files.pipe), files.read()
        if (known.installation is None or known.is_of(job, installation)) and (held or known.may_have_started):
            return Trace(run, held, known.may_have_started, known.account)
    files = RunFiles(workdir, job)
    if (ended := files.read_ended(job, installation)) and ended.run > job.runs:
        return Trace(ended.run, started=True, account=ended.account)
    return Trace(max(later, default=job.runs), twin=files.twin_of(job, installation))


def note_suspension(engine: Engine, job: Job) -> None:
    """Keep a job's wish to be suspended in its journal too, or a failover could pass its exit 0 for a success."""
    workdir = engine.db.workdir
    with logged(workdir, f"note the suspension of job {job.id}", OSError):
        RunFiles(workdir, job).note(Journal(suspending=True, resume_at=job.resume_at))
