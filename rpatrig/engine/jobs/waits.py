"""What a trigger's unfinished jobs are doing, or waiting for."""

import shlex
from functools import cached_property

from rpatrig.engine.jobs import start_jobs
from rpatrig.engine.jobs.host_loads import HostLoad, blocking_all, host_loads, names_hosts
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import targets
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.findings import Finding
from rpatrig.model.jobs import Job
from rpatrig.model.states import ACTIVE_STATES, WAITING_STATES, HostStatus, JobState
from rpatrig.model.wording import counted, listed, quoted
from rpatrig.rules.placement import Fleet
from rpatrig.store import history, jobs
from rpatrig.store.jobs import Line

_MOST_AHEAD = 1000
_MOST_EXPLAINED = 100


def overdue_words(job: Job) -> str:
    """Return what is wrong with an overdue job, as the words after "has"."""
    if job.state in WAITING_STATES:
        return f"been pending for over {times.format_duration(job.alert_pending)}"
    limit = times.format_duration(job.hung_after or 0)
    return f"been running without ending an item for over {limit}" if job.queue else f"been running for over {limit}"


def hindrances(tx: Txn, only: int | None = None) -> dict[int, str]:
    """Say, by id, what keeps one job or the latest waiting jobs from starting, where that is more than a runtime."""
    found = (
        [jobs.get(tx.db, only)] if only else list(jobs.search(tx.db, state=list(WAITING_STATES), limit=_MOST_EXPLAINED))
    )
    explained = ((job.id, start_jobs.hindrance(tx, job)) for job in found if job.state in WAITING_STATES)
    return {job_id: hindrance.message for job_id, hindrance in explained if hindrance}


class Waits:
    """Explains what jobs wait for. It reads the hosts once, for any number of triggers.

    With `starts_here`, the caller is trying to start the job itself, so it needs no pass.
    """

    def __init__(self, tx: Txn, *, starts_here: bool = False) -> None:
        self._tx, self._starts_here = tx, starts_here
        self._hosts = host_loads(tx)
        self.standstill = [Finding(each.kind, each.message, hint=each.hint) for each in blocking_all(tx, self._hosts)]

    @cached_property
    def _fleet(self) -> Fleet:
        return targets.fleet(self._tx)

    @cached_property
    def _lines(self) -> list[Line]:
        return list(jobs.lines(self._tx.db))

    def of(self, trigger: Trigger) -> list[Finding]:
        """Describe a trigger's running, waiting and suspended jobs."""
        db, found = self._tx.db, []
        if not jobs.unfinished_by_state(db, trigger.name):
            return []
        if (running := history.jobs_in(db, trigger.name, ACTIVE_STATES)).total:
            found.append(Finding("running", f"{counted(running.total, 'job')} running", jobs=running))
        for waiting in history.waiting_jobs(db, trigger.name).values():
            obstacle = self.obstacle(waiting.first[0])
            message = f"{counted(waiting.total, 'job')} waiting: {obstacle.message}"
            found.append(obstacle._replace(message=message, jobs=waiting))
        if (suspended := history.jobs_in(db, trigger.name, (JobState.SUSPENDED,))).total:
            first, count = suspended.first[0], counted(suspended.total, "job")
            finding = Finding("suspended", f"{count} suspended", hint=f"To go on now: rpatrig job resume {first.id}")
            if first.awaits_approval:
                hint = f"To let it start: rpatrig job approve {first.id}"
                finding = Finding("approval", f"{count} waiting for an approval", hint=hint)
            found.append(finding._replace(jobs=suspended))
        return found

    def obstacle(self, job: Job) -> Finding:
        """Say what a waiting job waits for."""
        folder, machine, _ = line = (job.folder, job.target_machine, job.target_host)
        if reason := self._fleet.why_unservable(folder, machine):
            return Finding("no-host", f"{reason}, so the launch will fail")
        if hindrance := start_jobs.hindrance(self._tx, job):
            return hindrance
        if not (fitting := [each for each in self._hosts if self._fleet.fits(each.host, *line)]):
            machines = listed(map(quoted, self._fleet.machines_for(folder, machine)))
            return Finding("no-host", f"machine {machines} has no host", hint="Add one with `rpatrig host add`.")
        connected = [each for each in fitting if each.status == HostStatus.CONNECTED]
        candidates = connected or fitting
        if all(start_jobs.is_paused(self._tx, each.host) for each in candidates):
            if not (host := candidates[0].host).paused:
                return Finding("paused", "everything is paused")
            hint = f"To go on: rpatrig unpause --host {shlex.quote(host.name)}"
            return Finding("paused", f"host {quoted(host.name)} is paused", hint=hint)
        if not connected and not names_hosts(self._hosts):
            return self._runtimes(fitting, job) if self._starts_here else Finding("no-passes", "no pass is running")
        if not connected:
            hint = f"To connect it: rpatrig daemon --host {shlex.quote(fitting[0].host.name)}"
            return Finding("no-host", listed(f"host {quoted(h.host.name)} is {h.status}" for h in fitting), hint=hint)
        return self._runtimes([each for each in connected if not each.host.paused], job)

    def _runtimes(self, hosts: list[HostLoad], job: Job) -> Finding:
        rivals = (line for line in self._lines if any(self._fleet.fits(each.host, *line) for each in hosts))
        ahead = sum(history.count_ahead(self._tx.db, line, job, _MOST_AHEAD) for line in rivals)
        runtimes = sum(each.runtimes for each in hosts)
        busy = sum(min(each.busy, each.runtimes) for each in hosts)
        where = f" on {listed(quoted(each.host.name) for each in hosts)}" if names_hosts(self._hosts) else ""
        working = [f"free = {runtimes} runtimes{where} - {busy} in use = {runtimes - busy}"]
        holders = jobs.count_holders(self._tx.db, [each.host.name for each in hosts]).most_common()
        held_by = listed((f"{quoted(name)} has {count:,}" for name, count in holders), 5)
        if ahead:
            working.append(f"ahead in line = {ahead}{('+' if ahead >= _MOST_AHEAD else '')}")
        if runtimes - busy > ahead:
            return Finding("next-pass", "a runtime is free for the next pass", None, tuple(working))
        hint = f"For more at once: rpatrig machine edit {shlex.quote(hosts[0].host.machine)} --runtimes N"
        return Finding("no-runtime", "no runtime is free" + (held_by and f" ({held_by})"), None, tuple(working), hint)
