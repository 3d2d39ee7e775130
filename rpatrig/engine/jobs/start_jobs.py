"""Giving waiting jobs the free runtimes of a host."""

import shlex
from collections import Counter
from functools import partial

from rpatrig.engine.jobs import end_jobs, reconcile, retries
from rpatrig.engine.jobs.host_loads import host_loads
from rpatrig.engine.jobs.launching import Launcher
from rpatrig.engine.jobs.locks import Locks
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import backlog, targets
from rpatrig.engine.triggers.chains import progress, runs
from rpatrig.model import times
from rpatrig.model.definitions import DEFAULT, LOCAL_HOST, Folder, Host, Process, Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.findings import Finding
from rpatrig.model.jobs import Ending, Job, Launch
from rpatrig.model.states import WAITING_STATES, Approval, EndKind, HostStatus, JobState, Progress
from rpatrig.model.wording import counted, listed, quoted
from rpatrig.rules.placement import Fleet
from rpatrig.store import catalog, jobs
from rpatrig.store.jobs import Line

# While a host is short of processes, it waits half as long as that has lasted, within these seconds.
_SHORTAGE_PAUSE = (0.2, 60.0)


def is_paused(tx: Txn, host: Host) -> bool:
    return host.paused or catalog.installation(tx.db).all_paused


def must_wait(tx: Txn, job: Job) -> bool:
    """Return whether as many of its trigger's jobs are running as may."""
    return job.max_running is not None and jobs.count_rivals(tx.db, job) >= job.max_running


def hindrance(tx: Txn, job: Job) -> Finding | None:
    """Say what keeps a waiting job from starting on any host, if something does."""
    trigger = catalog.find(tx.db, Trigger, job.trigger)
    if job.not_before and job.not_before > tx.now:
        kind, what = ("retry-delay", f"try {job.attempt} starts") if job.retry_of else ("jitter", "its --jitter ends")
        return Finding(kind, f"{what} at {times.readable(job.not_before, tx.zone)}")
    if trigger and (until := backlog.blackout_end(tx, trigger)):
        return Finding("blackout", f"its blackout lasts until {times.readable(until, times.zone(trigger.timezone))}")
    if (folder := catalog.find(tx.db, Folder, job.folder)) and folder.paused:
        hint = f"To go on: rpatrig unpause --folder {shlex.quote(folder.name)}"
        return Finding("paused", f"folder {quoted(folder.name)} is paused", hint=hint)
    if must_wait(tx, job):
        hint = f"For more at once: rpatrig trigger edit {shlex.quote(job.trigger)} --max-running N"
        message = f"its trigger runs at most {counted(job.max_running or 0, 'job')} at once"
        return Finding("overlap", message, hint="" if job.queue else hint)
    if job.lock_names and (lacking := (locks := Locks(tx)).lacking(job)):
        holders = (
            f"job {each.id} of {quoted(each.trigger)}" for each in locks.holders if lacking[0] in each.lock_names
        )
        return Finding(
            "lock", f"lock {quoted(lacking[0])} is held by {listed(holders, 3)}", hint="See `rpatrig lock list`."
        )
    return None


def _held_back(tx: Txn, job: Job, trigger: Trigger | None) -> bool:
    """Take a job out of line that must not start after all, and return whether it was."""
    if job.is_waiting_retry and retries.is_called_off(job, trigger):
        end_jobs.call_off_retry(tx, job, "its trigger was disabled")
    elif job.approval == Approval.OUTDATED:
        from rpatrig.engine.jobs import approvals

        approvals.ask_again(tx, job, "its command was edited")
    elif trigger and (until := backlog.blackout_end(tx, trigger)):
        jobs.start_blackout(tx.db, trigger.name, until)
    else:
        return False
    return True


def _next_jobs(tx: Txn, lines: list[Line], count: int, locks: Locks) -> list[Job]:
    found = [job for line in lines for job in jobs.first_in_line(tx.db, line, count, tx.now, locks.full)]
    return sorted(found, key=_place)[:count]


def _place(job: Job) -> tuple[int, int]:
    return job.priority, job.id


def _older_elsewhere(tx: Txn, fleet: Fleet, lines: list[Line], ours: list[Job], locks: Locks) -> list[Job]:
    """Return the jobs that are ahead of ours for a lock, and that another host is ready to start."""
    ready = [
        each.host
        for each in host_loads(tx)
        if each.status == HostStatus.CONNECTED and not each.host.paused and each.busy < each.runtimes
    ]
    served = [line for line in lines if any(fleet.fits(host, *line) for host in ready)]
    return [
        theirs
        for theirs in _next_jobs(tx, served, len(served), locks)
        if (rivals := [job for job in ours if set(job.lock_names) & set(theirs.lock_names)])
        and _place(theirs) < _place(rivals[0])
    ]


def _survey(tx: Txn, host: Host, most: int) -> tuple[list[Job], list[tuple[Job, str]]]:
    """Return the jobs that this host can start now, and those that no host ever could, each with the reason."""
    if not (lines := list(jobs.lines(tx.db))) or is_paused(tx, host):
        return [], []
    fleet, paused = targets.fleet(tx), {folder.name for folder in catalog.having(tx.db, Folder, paused=True)}
    taken = jobs.count_active(tx.db, "host")[host.name]
    free = min(most, max(0, fleet.machines[host.machine].runtimes - taken))
    ours, others, hopeless = list[Line](), list[Line](), list[tuple[Job, str]]()
    for line in (line for line in lines if line[0] not in paused):
        folder, machine, _ = line
        if reason := fleet.why_unservable(folder, machine):
            hopeless += [(job, reason) for job in jobs.first_in_line(tx.db, line, 10_000, tx.now)]
        else:
            (ours if fleet.fits(host, *line) else others).append(line)
    if not (free and ours):
        return [], hopeless
    startable = _next_jobs(tx, ours, free, locks := Locks(tx))
    # Or a host that always has a next job would keep a lock to itself.
    if others and any(job.lock_names for job in startable):
        for theirs in _older_elsewhere(tx, fleet, others, startable, locks):
            locks.take(theirs)
        startable = _next_jobs(tx, ours, free, locks)
    return startable, hopeless


def has_work(tx: Txn, host: Host) -> bool:
    """Return whether a pass would start a job, and it is time to try."""
    if host.short_since is not None and host.seen_at is not None:
        shortest, longest = _SHORTAGE_PAUSE
        if 0 <= tx.now - host.seen_at < min(longest, max(shortest, (tx.now - host.short_since) / 2)):
            return False
    return any(_survey(tx, host, 1))


def dispatch(tx: Txn, host: Host, launcher: Launcher) -> int:
    """Mark as running, by priority and then age, as many jobs as have a runtime. Return how many."""
    started: list[Job] = []
    while True:
        startable, hopeless = _survey(tx, host, launcher.batch - len(started))
        for job, reason in hopeless:
            _fail_launch(tx, job, reason)
        if not startable:
            break
        fleet, busy, expected = targets.fleet(tx), jobs.count_active(tx.db, "account"), len(started) + len(startable)
        for job in startable:
            if not must_wait(tx, job) and not (job.lock_names and Locks(tx).lacking(job)):
                end_jobs.guard_job(tx, job, partial(_start, tx, job, host, fleet, busy, launcher, started))
        if len(started) == expected:
            break  # Otherwise a runtime is still free, for a job further down the line.
    if host.short_since is not None and not started:
        catalog.update(tx.db, host, short_since=None)
    return len(started)


def can_start(tx: Txn, host: Host, job: Job) -> bool:
    """Return whether this host could start this job now, whatever else is in line."""
    fleet = targets.fleet(tx)
    if job.state not in WAITING_STATES or is_paused(tx, host) or hindrance(tx, job):
        return False
    is_free = jobs.count_active(tx.db, "host")[host.name] < fleet.machines[host.machine].runtimes
    fits = is_free and fleet.fits(host, job.folder, job.target_machine, job.target_host)
    return fits or fleet.why_unservable(job.folder, job.target_machine) is not None


def start_alone(tx: Txn, host: Host, job: Job, launcher: Launcher) -> None:
    """Mark one job as running, if it can start, and leave all others waiting."""
    if not can_start(tx, host, job):
        return
    if reason := (fleet := targets.fleet(tx)).why_unservable(job.folder, job.target_machine):
        _fail_launch(tx, job, reason)
    else:
        _start(tx, job, host, fleet, jobs.count_active(tx.db, "account"), launcher, [])


def _fail_launch(tx: Txn, job: Job, reason: str) -> None:
    reconcile.record_status(tx, job, Ending(EndKind.UNLAUNCHABLE, reason=f"could not start: {reason}"))


def _start(
    tx: Txn, job: Job, host: Host, fleet: Fleet, busy: Counter[str], launcher: Launcher, started: list[Job]
) -> None:
    trace = launcher.trace(job)
    if reconcile.restore_lost_run(tx, job, trace, host, launcher):
        return
    trigger = catalog.find(tx.db, Trigger, job.trigger)
    if _held_back(tx, job, trigger):
        return
    # A resumed job keeps the identity that it began under, while that is still open to it.
    kept = job.account if job.account in fleet.open_accounts(job.folder) else None
    account = job.target_account or kept or fleet.least_busy_account(job.folder, busy)
    busy[account] += 1
    process = catalog.get(tx.db, Process, job.process)
    job = jobs.move(
        tx.db,
        job,
        JobState.RUNNING,
        runs=trace.run + 1,
        account=account,
        machine=host.machine,
        host=host.name,
        **reconcile.clocks_of_run(tx, job, trigger),
        exit_code=None,
        headway=Progress.NONE,
        failures_in_a_row=0,
    )
    message = f"Job {job.id} of {quoted(job.process)} started"
    message += f" on host {quoted(host.name)}" if host.name != LOCAL_HOST else ""
    message += f" as account {quoted(account)}" if account != DEFAULT else ""
    tx.record(Level.INFO, EventKind.JOB_STARTED, message, trigger=job.trigger, job_id=job.id)
    zone = (runs.root_of(tx, trigger) if trigger else tx.settings).timezone
    launcher.reserve(Launch(job, process, fleet.accounts[account], zone, progress.upstream_outputs(tx, job, trigger)))
    started.append(job)
