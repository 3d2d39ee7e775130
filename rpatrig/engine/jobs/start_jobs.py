"""Giving waiting jobs the free runtimes of a host."""

from collections import Counter
from functools import partial

from rpatrig.engine.jobs import end_jobs, reconcile
from rpatrig.engine.jobs.launching import Launcher
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import targets
from rpatrig.model.definitions import DEFAULT, LOCAL_HOST, Host, Process, Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Ending, Job, Launch
from rpatrig.model.states import WAITING_STATES, EndKind, JobState, Progress
from rpatrig.model.wording import quoted
from rpatrig.rules.placement import Fleet
from rpatrig.store import catalog, jobs

# While a host is short of processes, it waits half as long as that has lasted, within these seconds.
_SHORTAGE_PAUSE = (0.2, 60.0)


def is_paused(tx: Txn, host: Host) -> bool:
    return host.paused or catalog.installation(tx.db).all_paused


def must_wait(tx: Txn, job: Job) -> bool:
    """Return whether as many of its trigger's jobs are running as may."""
    return job.max_running is not None and jobs.count_rivals(tx.db, job) >= job.max_running


def _survey(tx: Txn, host: Host, most: int) -> tuple[list[Job], list[tuple[Job, str]]]:
    """Return the jobs that this host can start now, and those that no host ever could, each with the reason."""
    if not (lines := list(jobs.lines(tx.db))) or is_paused(tx, host):
        return [], []
    fleet = targets.fleet(tx)
    taken = jobs.count_active(tx.db, "host")[host.name]
    free = min(most, max(0, fleet.machines[host.machine].runtimes - taken))
    startable: list[Job] = []
    hopeless: list[tuple[Job, str]] = []
    for line in lines:
        folder, machine, _ = line
        if reason := fleet.why_unservable(folder, machine):
            hopeless += [(job, reason) for job in jobs.first_in_line(tx.db, line, 10_000)]
        elif free and fleet.fits(host, *line):
            startable += jobs.first_in_line(tx.db, line, free)
    return sorted(startable, key=lambda job: (job.priority, job.id))[:free], hopeless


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
            if not must_wait(tx, job):
                end_jobs.guard_job(tx, job, partial(_start, tx, job, host, fleet, busy, launcher, started))
        if len(started) == expected:
            break  # Otherwise a runtime is still free, for a job further down the line.
    if host.short_since is not None and not started:
        catalog.update(tx.db, host, short_since=None)
    return len(started)


def can_start(tx: Txn, host: Host, job: Job) -> bool:
    """Return whether this host could start this job now, whatever else is in line."""
    fleet = targets.fleet(tx)
    if job.state not in WAITING_STATES or is_paused(tx, host) or must_wait(tx, job):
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
    # A resumed job keeps the identity that it began under, while that is still open to it.
    kept = job.account if job.account in fleet.open_accounts(job.folder) else None
    account = job.target_account or kept or fleet.least_busy_account(job.folder, busy)
    busy[account] += 1
    process, trigger = catalog.get(tx.db, Process, job.process), catalog.find(tx.db, Trigger, job.trigger)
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
    launcher.reserve(Launch(job, process, fleet.accounts[account], (trigger or tx.settings).timezone))
    started.append(job)
