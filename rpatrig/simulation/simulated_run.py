"""What happened in a simulation, and the figures that follow from it. Moments are seconds from its start."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise
from math import ceil
from typing import NamedTuple

from rpatrig.model.definitions import Settings, Trigger
from rpatrig.model.events import Event, EventKind, Level
from rpatrig.model.states import JobState
from rpatrig.simulation.scenario import Scenario

CREATING = (EventKind.FIRED, EventKind.SCALED)
_DECIDING = (
    *CREATING,
    *(
        EventKind.SKIPPED,
        EventKind.MISSED,
        EventKind.HOLIDAY,
        EventKind.MOVED,
        EventKind.DISABLED,
        EventKind.JOB_FAULTED,
    ),
    *(
        EventKind.AT_CAPACITY,
        EventKind.COVERED,
        EventKind.TOO_FEW,
        EventKind.EMPTY,
        EventKind.WINDOW,
        EventKind.BACKOFF,
    ),
    *(EventKind.WAITING, EventKind.BLOCKED, EventKind.NOT_NEEDED, EventKind.JOB_RETRIED, EventKind.APPROVAL_NEEDED),
    EventKind.AUDIT,  # only those about a job are kept: what an operator decided
)


class Series(NamedTuple):
    """A count that steps to `values[n]` at `moments[n]`, and is zero before the first."""

    moments: list[float]
    values: list[int]

    @classmethod
    def of_spans(cls, spans: Iterable[tuple[float, float | None]]) -> "Series":
        """Count how many of these spans are open at each moment."""
        changes = Counter[float]()
        for opened, closed in spans:
            changes[opened] += 1
            if closed is not None:
                changes[closed] -= 1
        moments = sorted(changes)
        return cls(moments, list(accumulate(changes[moment] for moment in moments)))

    @property
    def last(self) -> int:
        return self.values[-1] if self.values else 0

    @property
    def peak(self) -> int:
        return max(self.values, default=0)

    def change(self, moment: float, by: int) -> None:
        self.values.append(self.last + by)
        self.moments.append(moment)

    def peak_between(self, start: float, end: float) -> int:
        first, last = bisect_left(self.moments, start), bisect_left(self.moments, end)
        steps_at_start = first < last and self.moments[first] == start
        return max(self.values[first if steps_at_start else max(0, first - 1) : last], default=0)

    def mean_between(self, start: float, end: float) -> float:
        first, last = bisect_right(self.moments, start), bisect_left(self.moments, end)
        levels = [self.values[first - 1] if first else 0, *self.values[first:last]]
        stretches = pairwise([start, *self.moments[first:last], end])
        return sum(level * (b - a) for level, (a, b) in zip(levels, stretches, strict=True)) / (end - start)


class JobSpan(NamedTuple):
    id: int
    trigger: str
    state: JobState
    created: float
    started: float | None
    ended: float | None
    runtime: int | None  # which of them it held, from 0
    items: int


class Decision(NamedTuple):
    """One of the engine's events, or several in a row that said the same."""

    first: float
    last: float
    times: int
    level: Level
    kind: EventKind
    trigger: str
    message: str
    working: list[str]  # of the last of them


class SimulatedRun(NamedTuple):
    scenario: Scenario
    origin: float  # the instant of its start
    length: float
    settings: Settings
    triggers: Mapping[str, Trigger]  # as they were added
    jobs: list[JobSpan]
    events: list[Event]
    backlog: Series
    waits: list[float]  # of each item, from its arrival to its claim, shortest first
    last_item_done: float | None

    @property
    def job_starts(self) -> list[float]:
        return sorted(job.started for job in self.jobs if job.started is not None)

    @property
    def items_done(self) -> int:
        return sum(job.items for job in self.jobs)

    @property
    def items_left(self) -> int:
        return sum(arrivals.items for arrivals in self.scenario.arrivals) - self.items_done

    @property
    def finished_at(self) -> float | None:
        """Return when the last item was done, or None if some are left."""
        return None if self.items_left else self.last_item_done

    @property
    def idle_jobs(self) -> int:
        """Count the jobs that ended without having found an item."""
        return sum(job.ended is not None and not job.items for job in self.jobs)

    @property
    def runtime_used(self) -> float:
        held = ((job.started, self.length if job.ended is None else job.ended) for job in self.jobs)
        return round(sum(end - start for start, end in held if start is not None), 6)

    @property
    def mean_wait(self) -> float | None:
        return round(sum(self.waits) / len(self.waits), 6) if self.waits else None

    def wait_within(self, share: float) -> float | None:
        """Return the longest wait among this share of the items, counting from the shortest."""
        return self.waits[ceil(share * len(self.waits)) - 1] if self.waits else None

    def pending(self) -> Series:
        return Series.of_spans((job.created, job.ended if job.started is None else job.started) for job in self.jobs)

    def running(self) -> Series:
        return Series.of_spans((job.started, job.ended) for job in self.jobs if job.started is not None)

    def decisions(self) -> list[Decision]:
        """List the triggers' decisions in order, with repeats folded into one."""
        found: list[Decision] = []
        for event in self.events:
            if event.kind not in _DECIDING:
                continue
            first, times, trigger = round(event.first_at - self.origin, 6), event.times, event.trigger or ""
            if found and (found[-1].trigger, found[-1].message) == (trigger, event.message):
                earlier = found.pop()
                first, times = earlier.first, earlier.times + times
            last, working = round(event.at - self.origin, 6), (event.detail or "").splitlines()
            found.append(Decision(first, last, times, event.level, event.kind, trigger, event.message, working))
        return found
