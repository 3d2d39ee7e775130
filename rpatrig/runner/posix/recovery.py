"""Working out what became of a job from its files, and standing in for a supervisor that is dead or suspended."""

import os
import signal
import time
from contextlib import suppress

from rpatrig.engine.jobs.launching import RunStatus, Trace
from rpatrig.model import times
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import EndKind, JobState
from rpatrig.runner.posix import run_files
from rpatrig.runner.posix.run_files import KILL, SHUT_DOWN, STOP, Facts, Run, RunFiles
from rpatrig.system import boot, fifo
from rpatrig.system.secrets import Secrets

_REQUESTS = {"stopping": STOP, "terminating": KILL}


def stopped_by_timer(job: Job) -> str:
    return f"told to stop after {times.format_duration(job.stop_after or 0)} (--stop-after)"


def killed_by_timer(job: Job) -> str:
    return f"killed after {times.format_duration(job.kill_after or 0)} (--kill-after)"


def _why_gone(facts: Facts) -> str | None:
    """Why the processes that a mark names cannot be among ours, if they cannot."""
    if "session" not in facts:
        return "this computer has no trace of it, so how it ended is not known"
    if not boot.is_current(facts["boot"]):
        return "the computer restarted while it ran"
    if facts.get("pids", boot.pid_namespace()) != boot.pid_namespace():
        return "the container that it ran in has gone"
    return None


def _due(job: Job, facts: Facts) -> tuple[bytes, str | None]:
    """What an operator or a timer asks of a run by now, and the timer's words if it is a timer."""
    elapsed = time.monotonic() - facts.get("started", time.monotonic())
    if job.state != JobState.TERMINATING and job.kill_after and elapsed >= job.kill_after:
        return KILL, killed_by_timer(job)
    if job.state == JobState.RUNNING and job.stop_after and elapsed >= job.stop_after:
        return STOP, stopped_by_timer(job)
    return _REQUESTS.get(job.state, b""), None


def inspect(job: Job, files: RunFiles, token: str) -> RunStatus:
    """What has become of a job's run. One that is alive is also stopped or killed, if that is due."""
    has_pipe = os.path.exists(files.pipe)
    if fifo.send(files.pipe, _REQUESTS.get(job.state, b"")):
        if job.state != JobState.RUNNING or job.stop_after or job.kill_after:
            facts = files.facts() or {}
            _rouse(facts, _due(job, facts)[0])
        return "alive"
    is_empty, facts = (found := files.facts()) is None, found or {}
    if not has_pipe and "end" not in facts:
        if found == {} and (ended := files.ended_facts(job, token)):
            return files.completed(_ending_of(ended), ended)
        if _lives_without_files(job, files, facts):
            return "alive"
    if is_empty:
        return "unstarted"
    if "end" not in facts and not _why_gone(facts) and _tend_orphans(files, facts, *_due(job, facts)):
        return "alive"
    return files.completed(_ending_of(facts), facts)


def _ending_of(facts: Facts) -> Ending:
    if ending := run_files.ending_in(facts):
        return ending
    if "killed" in facts:
        return Ending(reason=facts["killed"], stopped=True, killed=True, by_operator=facts.get("by_operator", False))
    reason = _why_gone(facts) or "its supervisor was killed, so its exit status is not known"
    return Ending(EndKind.LOST, reason=f"lost: {reason}")


def _rouse(facts: Facts, request: bytes) -> None:
    """Have a request met although the supervisor is suspended."""
    if not request or _why_gone(facts):
        return
    from rpatrig.runner.posix import process_tree

    if process_tree.is_suspended(facts["session"]):
        if request == KILL:
            process_tree.kill(facts["session"])
        process_tree.send([facts["session"]], signal.SIGCONT)


def _lives_without_files(job: Job, files: RunFiles, facts: Facts) -> bool:
    """Whether a run whose pipe was removed is alive. Its supervisor, if it has one, soon makes the files again."""
    from rpatrig.runner.posix import process_tree

    if (session := process_tree.find(files.pipe, files.output)) is None:
        return False
    started = time.monotonic() - max(0.0, time.time() - (job.started_at or time.time()))
    facts = {"session": session, "boot": "", "each_item": False, "started": started} | facts
    request, timer = _due(job, facts)
    if not process_tree.is_alive(session):
        return _tend_orphans(files, facts, request, timer)
    if job.state == JobState.TERMINATING and os.getsid(0) != session:
        process_tree.kill(session)
    _rouse(facts, request)
    return True


def _tend_orphans(files: RunFiles, facts: Facts, request: bytes, timer: str | None = None) -> bool:
    """Whether any of the job's processes live on. Requests still reach them, and their output its log."""
    from rpatrig.runner.posix import log_pipe, process_tree

    if not (orphans := process_tree.orphans(facts["session"])):
        return False
    if request == KILL:
        with suppress(OSError):  # A full disk is no reason to let it run on.
            files.note(killed=timer or "killed by an operator", by_operator=not timer)
        process_tree.kill(facts["session"])
    elif request and not facts.get("told_to_stop") and not facts["each_item"]:
        with suppress(OSError):
            files.note(told_to_stop=True)
        process_tree.send(orphans, signal.SIGTERM)
        process_tree.send(orphans, signal.SIGCONT)
    if "max_log" in facts:
        given, _ = Secrets.from_variables(process_tree.variables_of(orphans[0])).as_arguments()
        log_pipe.revive(files, facts["max_log"], Secrets(given, facts["env_files"]))
    return True


def ask(workdir: str, request: bytes = b"", job_ids: list[int] | None = None) -> set[int]:
    """Put a request to some or all runs here, with no word from the database. Returns the jobs that are alive."""
    alive = set()
    for run in run_files.runs_with_files(workdir):
        files = RunFiles(workdir, run)
        facts = files.facts() or {}
        if (job_ids is not None and run.id not in job_ids) or (request == SHUT_DOWN and facts and _why_gone(facts)):
            continue
        if fifo.send(files.pipe, request):
            _rouse(facts, request)
            alive.add(run.id)
        elif "end" not in facts and not _why_gone(facts) and _tend_orphans(files, facts, request):
            alive.add(run.id)
    return alive


def trace(job: Job, workdir: str, token: str, runs: list[int]) -> Trace:
    """What the files here say of a waiting job. `runs` are the numbers that have files under its id."""
    own, later = run_files.identity(job, token), sorted((run for run in runs if run > job.runs), reverse=True)
    for run in later:
        files = RunFiles(workdir, Run(job.id, run))
        held, facts = fifo.send(files.pipe), files.facts() or {}
        if facts.get("job", own) == own and (held or run_files.may_have_started(facts)):
            return Trace(run, held, run_files.may_have_started(facts), facts.get("account"))
    files = RunFiles(workdir, job)
    if (ended := files.ended_facts(job, token)).get("run", 0) > job.runs:
        return Trace(ended["run"], started=True, account=ended["account"])
    return Trace(max(later, default=job.runs), twin=files.twin_of(job, token))
