"""Giving waiting jobs the free runtimes of a host."""

from collections import Counter
from functools import partial
from typing import Literal, NamedTuple, Protocol

from rpatrig.engine import endings, targets
from rpatrig.engine.session import Txn
from rpatrig.model.activity import Ending, Job, Launch
from rpatrig.model.errors import quoted
from rpatrig.model.records import DEFAULT, LOCAL_HOST, Host, Process, Trigger
from rpatrig.rules.placement import Fleet
from rpatrig.store import catalog, jobs

Sighting = Ending | Literal["alive", "unstarted"]
# While a host is short of processes, it waits half as long as that has lasted, within these seconds.
_SHORTAGE_PAUSE = (0.2, 60.0)


class Trace(NamedTuple):
    """What a computer's own files say of a job that the database shows as waiting. They outrank the database."""

    run: int  # the highest run number that is taken
    held: bool = False  # a process holds that run's pipe
    started: bool = False  # that run was this job's, and its command may have started
    account: str | None = None
    twin: int | None = None  # a job that ran for the same scheduled time, from a firing that the database has lost


class Launcher(Protocol):
    """How the engine reaches whatever runs jobs."""

    batch: int  # the most jobs that one transaction may reserve

    def inspect(self, job: Job) -> Sighting:
        """What has become of a job that holds a runtime here. Also passes on a request to stop it."""

    def jobs_with_files(self) -> set[int]:
        """The ids of the jobs that have a run here that has not been tidied away."""

    def trace(self, job: Job) -> Trace: ...

    def reserve(self, launch: Launch) -> None:
        """Get ready to run a job, inside the transaction that marks it as running."""

    def discard_logs(self, job_ids: list[int]) -> None: ...

    def committed(self) -> list[tuple[Job, Ending]]:
        """Start what was reserved, and forget what `inspect` found ended. Returns what could not be started."""

    def rolled_back(self) -> None:
        """Start nothing."""


class NoLauncher:
    """For a rehearsal: it sees nothing and starts nothing."""

    batch = 1_000_000

    def inspect(self, job: Job) -> Sighting:
        return "alive"

    def jobs_with_files(self) -> set[int]:
        return set()

    def trace(self, job: Job) -> Trace:
        return Trace(job.runs)

    def committed(self) -> list[tuple[Job, Ending]]:
        return []

    def reserve(self, launch: Launch) -> None: ...
    def discard_logs(self, job_ids: list[int]) -> None: ...
    def rolled_back(self) -> None: ...


def is_paused(tx: Txn, host: Host) -> bool:
    return host.paused or catalog.installation(tx.db).all_paused


def must_wait(tx: Txn, job: Job) -> bool:
    """Whether as many of its trigger's jobs are running as may."""
    return job.max_running is not None and jobs.count_active_on(tx.db, job.trigger, job.target) >= job.max_running


def _survey(tx: Txn, host: Host, most: int) -> tuple[list[Job], list[tuple[Job, str]]]:
    """The jobs that this host can start now, and those that no host ever could, each with the reason."""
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
    """Whether a pass would start a job, and it is time to try."""
    if host.short_since is not None and host.seen_at is not None:
        shortest, longest = _SHORTAGE_PAUSE
        if 0 <= tx.now - host.seen_at < min(longest, max(shortest, (tx.now - host.short_since) / 2)):
            return False
    return any(_survey(tx, host, 1))


def dispatch(tx: Txn, host: Host, launcher: Launcher) -> int:
    """Mark as running, by priority and then age, as many jobs as have a runtime. Returns how many."""
    started: list[Job] = []
    while True:
        startable, hopeless = _survey(tx, host, launcher.batch - len(started))
        for job, reason in hopeless:
            endings.settle(tx, job, Ending("unlaunchable", reason=f"could not start: {reason}"))
        if not startable:
            break
        fleet, busy, expected = targets.fleet(tx), jobs.count_active(tx.db, "account"), len(started) + len(startable)
        for job in startable:
            if not must_wait(tx, job):
                endings.guard_job(tx, job, partial(_start, tx, job, host, fleet, busy, launcher, started))
        if len(started) == expected:
            break  # Otherwise a runtime is still free, for a job further down the line.
    if host.short_since is not None and not started:
        catalog.update(tx.db, host, short_since=None)
    return len(started)


def take_back(tx: Txn, job: Job, trace: Trace, host: Host, launcher: Launcher) -> None:
    """Put a run that this computer knows of on record, with its end if it has one."""
    job = endings.take_back(tx, job, trace.run, host.name, trace.account or job.account, alert=trace.started)
    if isinstance(sighting := launcher.inspect(job), Ending):
        endings.settle(tx, job, sighting)


def _start(
    tx: Txn, job: Job, host: Host, fleet: Fleet, busy: Counter[str], launcher: Launcher, started: list[Job]
) -> None:
    trace = launcher.trace(job)
    if trace.started or trace.held:
        take_back(tx, job, trace, host, launcher)
        return
    if trace.twin is not None:
        reason = f"not started: job {trace.twin}, which the database has lost, already ran here for this time"
        endings.end(tx, job, Ending("lost", reason=reason))
        return
    # A resumed job keeps the identity that it began under.
    kept = job.account if job.account in fleet.accounts_in(job.folder) else None
    account = job.target_account or kept or fleet.least_busy_account(job.folder, busy)
    busy[account] += 1
    job = jobs.update(
        tx.db,
        job,
        state="running",
        runs=trace.run + 1,
        account=account,
        machine=host.machine,
        host=host.name,
        started_at=job.started_at or tx.now,
        due_at=tx.now + job.alert_running if job.alert_running else None,
        overdue=False,
        exit_code=None,
        headway="none",
        failures_in_a_row=0,
    )
    message = f"Job {job.id} of {quoted(job.process)} started"
    message += f" on host {quoted(host.name)}" if host.name != LOCAL_HOST else ""
    message += f" as account {quoted(account)}" if account != DEFAULT else ""
    tx.record("info", "job-started", message, trigger=job.trigger, job_id=job.id)
    process, trigger = catalog.get(tx.db, Process, job.process), catalog.find(tx.db, Trigger, job.trigger)
    launcher.reserve(Launch(job, process, fleet.accounts[account], (trigger or tx.settings).timezone))
    started.append(job)
