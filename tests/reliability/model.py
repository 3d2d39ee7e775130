"""What rpatrig should do, written from its manual with lists and loops. It imports nothing of rpatrig."""

from dataclasses import dataclass

GRACE = 15 * 60
CLAIM_TIMEOUT = 3600
HOLDING_A_RUNTIME = ("running", "stopping")


@dataclass
class Item:
    id: int
    priority: int
    deadline: float | None
    postpone: float | None
    state: str = "new"
    attempts: int = 0
    retries_used: int = 0
    job: int | None = None
    expires: float = 0


class Model:
    def __init__(self, now, period, runtimes):
        self.now = self.clock_seen = self.scheduled_since = now
        self.settled = None
        self.period, self.runtimes, self.retries, self.paused = period, runtimes, 0, False
        self.retries_abandoned = False
        self.next_time = self._time_after_now()
        self.items, self.jobs = {}, {}
        self.fired, self.missed, self.given_up = [], 0, 0

    def _time_after_now(self):
        return (int(self.now) // self.period + 1) * self.period

    def _due_times(self):
        """After the clock has gone back and come forward again, the times in between are not owed twice."""
        marks = () if self.settled is None else (self.settled, self.scheduled_since - 1)
        settled = max((mark for mark in marks if mark <= self.now), default=0)
        times = range(self.next_time, int(self.now) + 1, self.period) if self.next_time else ()
        return [time for time in times if time > settled]

    def reschedule(self, period, enabled):
        due = self._due_times()
        kept = [time for time in due[-1:] if enabled and time == int(self.now) // period * period]
        self.missed += len(due) - len(kept)
        if period != self.period:
            self.settled, self.scheduled_since = None, due[0] if due else self.now
        self.period, self.clock_seen = period, max(self.clock_seen, self.now)
        self.next_time = kept[0] if kept else self._time_after_now() if enabled else None

    def make_pass(self):
        if self.now < self.clock_seen and self.next_time and self.next_time > self.now:
            self.settled = max(self.settled or 0, min(self.clock_seen, self.next_time - 1))
            self.next_time = self._time_after_now()
        self.clock_seen = self.now
        for item in self.items.values():
            if item.state == "in-progress" and item.job is None and item.expires <= self.now:
                self._retry_or(item, "abandoned")
        if due := self._due_times():
            self.missed += sum(time < self.now - GRACE and time not in self.fired for time in due)
            if due[-1] >= self.now - GRACE and due[-1] not in self.fired:
                self.fired.append(due[-1])
        if self.next_time and self.next_time <= self.now:
            self.next_time = self._time_after_now()
            self.settled = self.settled if (self.settled or 0) > self.now else None

    def jobs_in(self, *states):
        return [job for job, state in sorted(self.jobs.items()) if state in states]

    def start_jobs(self):
        free = 0 if self.paused else max(0, self.runtimes - len(self.jobs_in(*HOLDING_A_RUNTIME)))
        self.jobs.update(dict.fromkeys(self.jobs_in("pending")[:free], "running"))

    def end_job(self, job, state):
        self.jobs[job] = state
        for item in self.items.values():
            if item.state == "in-progress" and item.job == job:
                self._retry_or(item, "abandoned")

    def ready(self):
        waiting = [item for item in self.items.values() if item.state == "new" and (item.postpone or 0) <= self.now]
        return sorted(waiting, key=lambda item: (item.deadline is None, item.priority, item.deadline or 0, item.id))

    def claim(self, job):
        if self.paused or (job and self.jobs[job] != "running") or not self.ready():
            return None
        item = self.ready()[0]
        item.state, item.job, item.expires = "in-progress", job, self.now + CLAIM_TIMEOUT
        item.attempts += 1
        return item.id

    def finish(self, item_id, attempt, failure):
        item = self.items[item_id]
        if item.attempts != attempt or item.state not in ("in-progress", "abandoned"):
            return False
        if failure == "application":
            self._retry_or(item, "failed")
        else:
            item.state = "failed" if failure else "successful"
        return True

    def _retry_or(self, item, state):
        if item.retries_used < self.retries and (state == "failed" or self.retries_abandoned):
            item.state, item.postpone = "new", None
            item.retries_used += 1
        else:
            item.state = state
            self.given_up += 1
