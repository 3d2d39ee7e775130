"""Holds what the jobs of the chains wrote against the promises for steps, locks and approvals.

The order of lines in `effects` is the order in time. From the database it takes only the jobs and the times fired,
for what a job that was killed could not write.
"""

import json
from collections import Counter, defaultdict
from datetime import datetime
from math import inf
from typing import NamedTuple

from tests.crash.chain_actors import BLACKED_OUT, LIMITS, LOCKS_OF, TRIGGERS


class Start(NamedTuple):
    line: int
    job: int
    name: str
    run: str
    attempt: int
    approver: str
    host: str


def _run_of(job):
    return str(int(job.scheduled_for)) if job.scheduled_for else json.loads(job.inputs)["run"]


class Evidence:
    def __init__(self, lines, jobs, fired):
        self._jobs = {job.id: job for job in jobs}
        self._tries = defaultdict(list)
        for job in jobs:
            self._tries[job.trigger, _run_of(job)].append(job)
        self._fired = {(name, str(int(at))) for name, at in fired if name in TRIGGERS}
        self._starts, self._ends, self._said = [], {}, defaultdict(list)
        for line, (kind, *words) in enumerate(lines):
            if kind == "job-began" and len(words) > 1:
                job, name, run, attempt, approver, host = words
                run = run if run.startswith("run-") else str(int(datetime.fromisoformat(run).timestamp()))
                self._starts.append(Start(line, int(job), name, run, int(attempt), approver, host))
            elif kind == "job-ended":
                self._ends[int(words[0])] = line, int(words[1])
            else:
                self._said[kind, *words].append(line)

    def _first(self, *words):
        return min(self._said.get(words, [inf]))

    def _all(self, kind):
        return [tuple(words) for its_kind, *words in self._said if its_kind == kind]

    def _succeeded_at(self, name, run):
        ends = [self._ends.get(job.id, (inf, 1)) for job in self._tries[name, run]]
        return min([self._first("waiving", name, run), *(line for line, code in ends if code == 0)])

    def _check_once(self):
        for (name, run, attempt), count in Counter((s.name, s.run, s.attempt) for s in self._starts).items():
            if count > 1 + len(self._said.get(("rerunning", name, run), [])):
                yield f"step ran twice: try {attempt} of {name} in run {run} began {count} times"
        for start in self._starts:
            job = self._jobs[start.job]
            if (start.name, start.run, start.attempt) != (job.trigger, _run_of(job), job.attempt):
                yield f"told another run or try than is on record: job {job.id}"
        for tries in self._tries.values():
            for job, following in zip(tries, [*tries[1:], None], strict=True):
                options = TRIGGERS[job.trigger]
                may_retry = options.get("retry_abandoned") if job.exit_code is None else job.exit_code != 65
                deserved = job.state == "faulted" and job.attempt <= options.get("retries", 0) and may_retry
                if following and (job.state == "successful" or (following.attempt > 1 and not deserved)):
                    yield f"step ran twice: job {following.id} follows job {job.id}, which is {job.state}"
                if deserved and not (following and following.attempt == job.attempt + 1):
                    yield f"forgotten: the retry of job {job.id}"

    def _last_failures(self, name, run):
        tries = self._tries[name, run]
        return [job for job in tries if job.state == "faulted" and job.id not in {each.retry_of for each in tries}]

    def _check_order(self):
        invoices = self._all("invoice-added")
        for start in self._starts:
            options, what = TRIGGERS[start.name], f"job {start.job} of {start.name} in run {start.run}"
            met_at = max((self._succeeded_at(name, start.run) for name in options.get("after", [])), default=0)
            if met_at > start.line:
                yield f"before its upstreams: {what}"
            for name in options.get("after_failure", []):
                if not any(self._ends.get(job.id, [0])[0] < start.line for job in self._last_failures(name, start.run)):
                    yield f"before its upstream had failed: {what}"
            for (item,) in invoices if "after_queue" in options else ():
                if self._first("invoice-added", item) < met_at < start.line < self._first("invoice-done", item):
                    yield f"before its queue was worked off: {what}"
            if start.name == BLACKED_OUT and start.line < self._first("blackout-over"):
                yield f"in its blackout: {what}"

    def _went_well(self, name, run):
        tries = self._tries.get((name, run))
        return ("waived", name, run) in self._said or bool(tries and tries[-1].state == "successful")

    def _check_none_is_forgotten(self):
        begun = self._fired | set(self._all("started"))
        runs = {run for _, run in (*begun, *self._tries)}
        for name, options in TRIGGERS.items():
            for run in runs:
                is_owed = (
                    ("cron" not in options or (name, run) in begun)
                    and all(self._went_well(each, run) for each in options.get("after", []))
                    and all(self._last_failures(each, run) for each in options.get("after_failure", []))
                )
                if is_owed and not self._tries.get((name, run)):
                    yield f"forgotten: {name} in run {run}"
        for job in self._jobs.values():
            if job.state == "pending" and LOCKS_OF[job.trigger]:
                yield f"lock left held: job {job.id} of {job.trigger} never got {LOCKS_OF[job.trigger]}"

    def _most_inside(self, lock):
        """A job that was killed before its last line is known to have been inside only at its first."""
        starts = [start for start in self._starts if lock in LOCKS_OF[start.name]]
        leaving = [(self._ends.get(start.job, [start.line + 0.5])[0], -1) for start in starts]
        inside = most = 0
        for _, change in sorted([*((start.line, 1) for start in starts), *leaving]):
            inside += change
            most = max(most, inside)
        return most

    def _check_locks(self):
        for lock, limit in LIMITS.items():
            if (most := self._most_inside(lock)) > limit:
                yield f"lock over its limit: {most} jobs were inside {lock} at once"

    def _check_approvals(self):
        for start in (start for start in self._starts if TRIGGERS[start.name].get("approval")):
            job = self._jobs[start.job]
            while job.retry_of:
                job = self._jobs[job.retry_of]
            if self._first("approving", str(job.id), start.approver) > start.line:
                yield f"ran unapproved: job {start.job}, which names {start.approver}"

    def problems(self):
        checks = (
            self._check_once,
            self._check_order,
            self._check_none_is_forgotten,
            self._check_locks,
            self._check_approvals,
        )
        return [problem for check in checks for problem in check()]

    def figures(self):
        return {
            "runs": Counter(name for (name, _), tries in self._tries.items() if tries and name in ("extract", "daily")),
            "chain jobs begun": Counter(start.name for start in self._starts),
            "chain jobs begun, by host": Counter(start.host for start in self._starts),
            "retries": sum(job.attempt > 1 for job in self._jobs.values()),
            "reruns": sum(job.attempt == 1 for tries in self._tries.values() for job in tries[1:]),
            "waivers": len(self._all("waived")),
            "most inside a lock": ", ".join(f"{lock} {self._most_inside(lock)} of {n}" for lock, n in LIMITS.items()),
        }
