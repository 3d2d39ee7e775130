"""Judges a history of chains by its jobs and by what people asked for. It imports nothing of rpatrig.

A run is known by its scheduled time or, if it has none, by the input that its start was given.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field

HOUR = 3600
PERIOD, GRACE, RETRY_DELAY, APPROVAL_TIMEOUT, RUNTIMES = 6 * HOUR, 900, 60, 2 * HOUR, 2
HOSTS = ("local", "second", "third")
ACTIVE = ("running", "stopping", "terminating")


@dataclass(frozen=True)
class Plan:
    offset: int | None = None  # of its own times within the period, if it has a schedule
    after: tuple = ()
    after_failure: tuple = ()
    after_queue: bool = False
    jobs: int = 1
    retries: int = 0
    retry_abandoned: bool = False
    locks: tuple = ()
    approval: bool = False
    blackout: range = range(0)  # hours of the day
    host: str | None = None


PLANS = {
    "extract": Plan(offset=900, retries=1),
    "ledger": Plan(after=("extract",), retries=2, retry_abandoned=True, locks=("erp",)),
    "assets": Plan(after=("extract",), jobs=2, locks=("erp", "bank"), blackout=range(12, 13)),
    "pay": Plan(after=("ledger", "assets"), retries=1, locks=("bank",), approval=True, host="third"),
    "archive": Plan(after=("pay",)),
    "notify": Plan(after_failure=("extract",)),
    "report": Plan(offset=2700, after=("ledger",), after_queue=True, locks=("erp",)),
}
STEPS = [name for name, plan in PLANS.items() if plan.offset is None]


def latest_time(name, now):
    return now - (now - PLANS["extract" if name in STEPS else name].offset) % PERIOD


def run_of(record):
    """Of several starts whose inputs it has, the first began the run."""
    return record.scheduled_for or min(json.loads(record.inputs))


@dataclass
class Part:
    """One trigger's part in one run."""

    counted: set = field(default_factory=set)  # the last try of each of its jobs
    spent: bool = False  # it gets no more jobs unasked
    due: bool = False  # of a trigger with a schedule: a pass came in time
    excused: bool = False  # it was disabled when its turn came
    waived: bool = False
    alone: bool = False


class Oracle:
    """Tell it of each request that succeeded, and then let it `observe` the jobs."""

    def __init__(self, now):
        self.now = self.latest_now = now
        self.jobs, self.parts = {}, defaultdict(Part)
        self.limits, self.queue_is_busy = {"erp": 2, "bank": 1}, False
        self.enabled_since = dict.fromkeys(PLANS, now)
        self.origin, self.asked_at = {}, {}  # by job: its first try, and since when it needs an approval
        self.approved, self.stopped, self.active, self.lone_runs, self.backfilled = set(), set(), set(), set(), set()

    def result(self, name, run):
        part = self.parts[name, run]
        tries = [self.jobs[each] for each in part.counted]
        if part.waived:
            return "success"
        if not (part.spent and tries) or any(job.ended_at is None for job in tries):
            return None
        if any(job.state == "faulted" or job.timed_out for job in tries):
            return "failure"
        return "success" if all(job.state == "successful" for job in tries) else "stopped"

    def upstreams_allow(self, name, run):
        plan = PLANS[name]
        if name not in STEPS:
            run = latest_time("extract", self.now if isinstance(run, str) else run)
        wanted = dict.fromkeys(plan.after, "success") | dict.fromkeys(plan.after_failure, "failure")
        return all(
            self.result(upstream, run) == result and not (name in STEPS and self.parts[upstream, run].alone)
            for upstream, result in wanted.items()
        )

    def _may_fire(self, name, run):
        return self.upstreams_allow(name, run) and not (PLANS[name].after_queue and self.queue_is_busy)

    def _give(self, job, origin=None):
        part = self.parts[job.trigger, run_of(job)]
        self.jobs[job.id], self.origin[job.id] = job, origin or job.id
        part.counted.add(job.id)
        part.spent, part.waived = True, False

    def _fire(self, jobs):
        name, run = jobs[0].trigger, run_of(jobs[0])
        assert len(jobs) == PLANS[name].jobs, f"twice, or in part: {name} got {len(jobs)} jobs in run {run}"
        part = self.parts[name, run]
        part.counted = {each for each in part.counted if self.jobs[each].ended_at is None}
        for job in jobs:
            self._give(job)

    def started_by_hand(self, jobs, tag, *, force, alone):
        name, run = jobs[0].trigger, run_of(jobs[0])
        part = self.parts[name, run]
        assert force or not (part.spent and part.counted), f"twice: {name} in run {run}, with no --force"
        assert force or self._may_fire(name, run), f"before its upstreams: {name} in run {run}, with no --force"
        self._fire(jobs)
        part.alone = alone
        if alone and run == tag:
            self.lone_runs.add(run)

    def withdrawn(self, name, run):
        """A forced start has said that the step will not also run there. None is the latest run that has no time."""
        run = run or max(each for _, each in self.parts if isinstance(each, str) and each.startswith("chain"))
        self.parts[name, run].spent = True

    def rerun(self, old, new, *, downstream):
        name, run = old.trigger, run_of(old)
        part = self.parts[name, run]
        for job in [self.jobs[each] for each in part.counted if self.origin[each] == self.origin[old.id]]:
            if job.ended_at is not None or (job.retry_of and job.started_at is None):
                part.counted.remove(job.id)
        self._give(new, self.origin[old.id])
        if downstream:
            part.alone = False
            self._repeat_after(name, run)

    def _repeat_after(self, upstream, run):
        """A waiver stands, so nothing is repeated on account of a step that has one."""
        for name in STEPS:
            part = self.parts[name, run]
            if upstream in (*PLANS[name].after, *PLANS[name].after_failure) and not part.waived:
                part.spent = part.alone = False
                self._repeat_after(name, run)

    def waive(self, name, run):
        part = self.parts[name, run]
        part.waived, part.spent, part.alone = True, True, False

    def backfill(self, day, queued):
        """A time that has only just come may be left to the next pass."""
        past = range(int(day) + PLANS["extract"].offset, int(min(day + 24 * HOUR - 1, self.now)) + 1, PERIOD)
        never_ran = {at for at in past if not self.parts["extract", at].spent} - self.backfilled
        assert set(queued) <= never_ran, f"twice: the backfill takes {queued}"
        assert all(at in queued for at in never_ran if at <= self.now - GRACE), f"forgotten: some of {never_ran}"
        self.backfilled.update(queued)

    def approve(self, job_id):
        assert self.now < self.asked_at[job_id] + APPROVAL_TIMEOUT, f"unapproved: job {job_id} had timed out"
        self.approved.add(job_id)

    def switch(self, name, *, enabled):
        self.enabled_since[name] = (self.enabled_since[name] or self.latest_now) if enabled else None
        for (its_name, _), part in self.parts.items() if not enabled else ():
            for job in [self.jobs[each] for each in part.counted if its_name == name]:
                if job.retry_of and job.state in ("pending", "suspended"):
                    part.counted ^= {job.id, job.retry_of}  # The try before it was the last after all.

    def passed(self):
        for name in PLANS.keys() - STEPS:
            at, since = latest_time(name, self.now), self.enabled_since[name]
            if since and since < at and self.now - at <= GRACE and self.now == self.latest_now:
                self.parts[name, at].due = True

    def observe(self, jobs, *, after_pass):
        """Check every promise against the jobs as one transaction has left them."""
        before, self.jobs = self.jobs, {job.id: job for job in jobs}
        assert before.keys() <= self.jobs.keys(), "forgotten: a job is gone"
        new = [job for job in jobs if job.id not in before]
        ended = [self.jobs[job.id] for job in before.values() if job.ended_at is None and self.jobs[job.id].ended_at]
        self._check_retries(ended, [job for job in new if job.retry_of])
        self._check_firings([job for job in new if not job.retry_of])
        self._check_starts(jobs)
        self._check_approvals(jobs, after_pass)
        self._check_none_is_forgotten(after_pass)

    def _check_retries(self, ended, retries):
        tried_again = Counter(job.retry_of for job in retries)
        for job in ended:
            plan, abandoned = PLANS[job.trigger], job.timed_out or job.exit_code is None
            failed = (job.state == "faulted" or job.timed_out) and job.id not in self.stopped and job.exit_code != 65
            deserved = failed and job.attempt <= plan.retries and (plan.retry_abandoned or not abandoned)
            # What a person has started goes on while its trigger is disabled.
            deserved = deserved and bool(self.enabled_since[job.trigger] or job.manual)
            assert tried_again.pop(job.id, 0) == deserved, f"twice, or forgotten: the retry of job {job.id}"
        assert not tried_again, f"twice: jobs {list(tried_again)} were retried, but have not just ended"
        for job in retries:
            failed = self.jobs[job.retry_of]
            assert (job.trigger, run_of(job), job.attempt) == (failed.trigger, run_of(failed), failed.attempt + 1)
            self.parts[job.trigger, run_of(job)].counted.remove(failed.id)
            self._give(job, self.origin[failed.id])
            if failed.id in self.approved:
                self.approved.add(job.id)

    def _check_firings(self, unasked):
        firings = defaultdict(list)
        for job in unasked:
            firings[job.trigger, run_of(job)].append(job)
        for (name, run), jobs in firings.items():
            part, backfilled = self.parts[name, run], name == "extract" and run in self.backfilled
            # To waive a time that is due lets its steps go on, and does not unschedule it.
            assert not part.spent or (name not in STEPS and not part.counted), f"twice: {name} in run {run}"
            assert self._may_fire(name, run), f"before its upstreams: {name} in run {run}"
            assert self.enabled_since[name] or backfilled, f"while disabled: {name} in run {run}"
            assert name in STEPS or latest_time(name, run) == run <= self.latest_now, f"not its time: {name} at {run}"
            self._fire(jobs)

    def _held(self):
        return Counter(lock for each in self.active for lock in PLANS[self.jobs[each].trigger].locks)

    def _must_wait(self, job):
        delay = RETRY_DELAY * 2 ** (job.attempt - 2) if job.retry_of else None
        return (delay and self.now < job.created_at + delay) or self.now // HOUR % 24 in PLANS[job.trigger].blackout

    def _check_starts(self, jobs):
        before, self.active = self.active, {job.id for job in jobs if job.state in ACTIVE}
        held = self._held()
        for job in (self.jobs[each] for each in self.active - before):
            plan = PLANS[job.trigger]
            assert all(held[lock] <= self.limits[lock] for lock in plan.locks), f"over a limit: {held}"
            assert not plan.approval or (job.id in self.approved and job.approved_by), f"unapproved: job {job.id}"
            assert not self._must_wait(job), f"in its blackout or retry delay: job {job.id}"

    def _check_approvals(self, jobs, after_pass):
        self.asked_at = {job.id: self.asked_at.get(job.id, self.now) for job in jobs if job.state == "suspended"}
        for job_id, since in self.asked_at.items():
            assert PLANS[self.jobs[job_id].trigger].approval, f"forgotten: job {job_id} needs no approval"
            assert job_id not in self.approved, f"forgotten: job {job_id} has its approval"
            assert not after_pass or self.now < since + APPROVAL_TIMEOUT, f"forgotten: job {job_id} has timed out"

    def _check_none_is_forgotten(self, after_pass):
        runs = {run for (name, run), part in self.parts.items() if part.spent and name != "report"} - self.lone_runs
        owed = [*((name, run) for run in runs for name in STEPS), *(key for key, p in self.parts.items() if p.due)]
        for name, run in owed:
            if (part := self.parts[name, run]).spent:
                continue
            allowed = self.upstreams_allow(name, run)
            part.excused = allowed and (part.excused or not self.enabled_since[name])
            in_line = name == "extract" and run in self.backfilled
            waits = in_line or (PLANS[name].after_queue and (self.queue_is_busy or not after_pass))
            assert not allowed or part.excused or waits, f"forgotten: {name} in run {run}"
        left = [at for at in self.backfilled if not self.parts["extract", at].spent]
        is_idle = all(job.ended_at is not None for job in self.jobs.values())
        assert not (left and is_idle), f"forgotten: the backfill of {left}"

    def check_nothing_waits_in_vain(self):
        """Once every host has had its passes, each job that still waits has a reason to."""
        held, busy = self._held(), Counter(self.jobs[each].host for each in self.active)
        for job in self.jobs.values() if self.now == self.latest_now else ():
            plan = PLANS[job.trigger]
            has_room = any(busy[host] < RUNTIMES for host in HOSTS if plan.host in (None, host))
            is_free = all(held[lock] < self.limits[lock] for lock in plan.locks)
            # Steps keep the default strategy, under which two firings may overlap.
            rivals = sum(self.jobs[each].trigger == job.trigger for each in self.active)
            may_overlap = job.trigger not in STEPS or rivals < 2 * plan.jobs
            can_start = job.state == "pending" and has_room and is_free and may_overlap and not self._must_wait(job)
            assert not can_start, f"left held, or forgotten: job {job.id} could start"
