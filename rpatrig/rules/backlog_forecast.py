"""When a queue's backlog will be done, and how many of its items will be late."""

from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from math import ceil, floor, inf
from typing import NamedTuple
from zoneinfo import ZoneInfo

from rpatrig.model import times
from rpatrig.model.calendars import WorkCalendar
from rpatrig.rules.opening_hours import blackout_end, closure, next_change
from rpatrig.rules.scaling import Limits, Load, scale

_HORIZON = 366 * times.DAY


class Waiting(NamedTuple):
    """Items that are alike. These sort in claim order, as far as that bears on deadlines."""

    rank: int  # the priority or, without a deadline, more than any
    deadline: float
    size: int
    ready_at: float


class Crew(NamedTuple):
    """Who works on a queue, and when."""

    working: int  # jobs and other workers that are there already
    most: int  # that there can be at once
    limits: Limits = Limits()
    too_few_until: float = inf  # when --max-wait ends for the items that are ready now
    max_wait: float = inf
    hours: Callable[[float], tuple[float, float]] = lambda at: (at, inf)


class Forecast(NamedTuple):
    done_at: float | None = None
    late: int | None = None
    workers: int | None = None  # the most at once
    reason: str | None = None  # why there is no `done_at`


def open_stretch(
    at: float, zone: ZoneInfo, window: str | None, calendar: WorkCalendar | None, blackout: str | None = None
) -> tuple[float, float]:
    """Return when a trigger is next open, and until when at least."""
    give_up = at + _HORIZON
    while at <= give_up:
        closed = closure(at, zone, window, calendar)
        if not (opens := closed.until if closed else blackout and blackout_end(blackout, at, zone)):
            break
        at = opens
    changes = (next_change(hours, at, zone) for hours in (window, blackout) if hours)
    return at, min((times.next_midnight(at, zone), *changes))


def forecast(waiting: Iterable[Waiting], start: float, handling: float, crew: Crew) -> Forecast:
    """Work through the items in rounds, in each of which every worker does one.

    All the rounds up to the next release or closing time are one step, so a million items cost no more than ten.
    """
    coming = sorted(waiting, key=lambda each: each.ready_at, reverse=True)
    line: list[Waiting] = []
    now = done_at = start
    ready = late = most = 0
    workers, closes, patience, handling = crew.working, -inf, crew.too_few_until, max(handling, 0.001)
    while line or coming:
        if now >= closes:
            opens, closes = crew.hours(now)
            now, workers = opens, workers if opens == now else 0
        if now > start + _HORIZON:
            return Forecast(reason="it would take over a year")
        while coming and coming[-1].ready_at <= now:
            heappush(line, released := coming.pop())
            ready, patience = ready + released.size, min(patience, max(start, released.ready_at) + crew.max_wait)
        release = coming[-1].ready_at if coming else inf
        # A job goes on until the queue is empty, so their number only grows until then.
        wanted = scale(Load(ready, waited_too_long=patience <= now), crew.limits, running_covers=True).to_create
        if not (workers := min(crew.most, max(workers, wanted)) if ready else 0):
            if (now := min(release, patience)) == inf:
                return Forecast(reason=f"too few items are waiting for --min-items {crew.limits.min_items}")
            now = min(now, start + _HORIZON + 1)
            continue
        until = min(release, closes, start + _HORIZON + 1)
        taken = min(ready, workers * max(1, ceil((until - now) / handling)))
        late += _take(line, taken, now, handling, workers)
        now = done_at = now + ceil(taken / workers) * handling
        ready, most = ready - taken, max(most, workers)
        if not ready and release > now:
            workers, patience = 0, inf
    return Forecast(done_at, late, most)


def _take(line: list[Waiting], count: int, now: float, handling: float, workers: int) -> int:
    """Take the first items out of the line, and return how many of them end after their deadline."""
    place = late = 0
    while place < count:
        first = heappop(line)
        if (size := min(first.size, count - place)) < first.size:
            heappush(line, first._replace(size=first.size - size))
        place += size
        if first.deadline < inf:
            in_time = workers * floor((first.deadline - now) / handling + 1e-9)
            late += min(size, max(0, place - in_time))
    return late
