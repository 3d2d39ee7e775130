"""Giving waiting jobs the free runtimes of a host."""

from typing import Literal, Protocol

from rpatrig.engine import endings, targets
from rpatrig.engine.session import Txn
from rpatrig.model.activity import Ending, Job, Launch
from rpatrig.model.errors import quoted
from rpatrig.model.records import DEFAULT, LOCAL_HOST, Host, Process, Trigger
from rpatrig.store import catalog, jobs

Sighting = Ending | Literal["alive", "unstarted"]


class Launcher(Protocol):
    """How the engine reaches whatever runs jobs."""

    batch: int  # the most jobs that one transaction may reserve

    def inspect(self, job: Job) -> Sighting:
        """What has become of a job that holds a runtime here. Also passes on a request to stop it."""

    def reserve(self, launch: Launch) -> None:
        """Get ready to run a job, inside the transaction that marks it as running."""

    def discard_logs(self, job_ids: list[int]) -> None: ...

    def committed(self) -> None:
        """Start what was reserved, and forget what `inspect` found ended."""

    def rolled_back(self) -> None:
        """Start nothing."""


class NoLauncher:
    """For a rehearsal: it sees nothing and starts nothing."""

    batch = 1_000_000

    def inspect(self, job: Job) -> Sighting:
        return "alive"

    def reserve(self, launch: Launch) -> None: ...
    def discard_logs(self, job_ids: list[int]) -> None: ...
    def committed(self) -> None: ...
    def rolled_back(self) -> None: ...


def is_paused(tx: Txn, host: Host) -> bool:
    return host.paused or catalog.installation(tx.db).paused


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
    return any(_survey(tx, host, 1))


def dispatch(tx: Txn, host: Host, launcher: Launcher) -> int:
    """Mark as running, by priority and then age, as many jobs as have a runtime. Returns how many."""
    startable, hopeless = _survey(tx, host, launcher.batch)
    for job, reason in hopeless:
        endings.end(tx, job, Ending("unlaunchable", reason=f"could not start: {reason}"))
    if not startable:
        return 0
    fleet, busy = targets.fleet(tx), jobs.count_active(tx.db, "account")
    for job in startable:
        # A resumed job keeps the identity that it began under.
        kept = job.account if job.account in fleet.accounts_in(job.folder) else None
        account = job.target_account or kept or fleet.least_busy_account(job.folder, busy)
        busy[account] += 1
        job = jobs.update(
            tx.db,
            job,
            state="running",
            runs=job.runs + 1,
            account=account,
            machine=host.machine,
            host=host.name,
            started_at=job.started_at or tx.now,
            due_at=tx.now + job.alert_running if job.alert_running else None,
            overdue=False,
            exit_code=None,
            headway="none",
        )
        message = f"Job {job.id} of {quoted(job.process)} started"
        message += f" on host {quoted(host.name)}" if host.name != LOCAL_HOST else ""
        message += f" as account {quoted(account)}" if account != DEFAULT else ""
        tx.record("info", "job-started", message, trigger=job.trigger, job_id=job.id)
        process, trigger = catalog.get(tx.db, Process, job.process), catalog.find(tx.db, Trigger, job.trigger)
        launcher.reserve(Launch(job, process, fleet.accounts[account], (trigger or tx.settings).timezone))
    return len(startable)
