"""How many jobs a queue trigger creates."""

from typing import NamedTuple


class Limits(NamedTuple):
    """A queue trigger's three scaling options."""

    min_items: int = 1
    max_jobs: int = 1
    items_per_job: int = 1


class Load(NamedTuple):
    """The items that wait in a queue, and the jobs that its trigger already has."""

    new: int
    pending: int = 0
    running: int = 0
    arrivals: int = 0  # items added since the last job was created, if they count
    waited_too_long: bool = False
    more: bool = False  # counting stopped at `new`, because more would change nothing


class Scaling(NamedTuple):
    """How many jobs to create, with each step of the arithmetic."""

    load: Load
    limits: Limits
    running_covers: bool
    covering: int
    capacity: int
    desired: int
    by_arrivals: int
    to_create: int

    @property
    def at_capacity(self) -> bool:
        """Return whether more jobs are wanted, but `max_jobs` allows none."""
        return self.capacity <= 0 and (self.desired > self.covering or self.by_arrivals > 0)

    def working(self) -> list[str]:
        """Write out the arithmetic, a step to a line."""
        load, (min_items, max_jobs, per_job) = self.load, self.limits
        new, at_least = (f"{load.new}+", "+") if load.more else (str(load.new), "")
        if load.new >= min_items:
            desired = f"1 + ({new} new - {min_items}) // {per_job} = {self.desired}{at_least}"
        else:
            desired = f"{self.desired}, as {new} new < {min_items}" + (" but waited too long" if self.desired else "")
        running = f" + {load.running} running" if self.running_covers else ""
        wanted = f"{self.desired} - {self.covering}"
        steps = [
            f"desired = {desired}",
            f"covering = {load.pending} pending{running} = {self.covering}",
            f"capacity = {max_jobs} - {self.covering} = {self.capacity}",
        ]
        if load.arrivals and self.covering:
            steps.append(f"by arrivals = {load.arrivals} added // {per_job} = {self.by_arrivals}")
            wanted = f"max({wanted}, {self.by_arrivals})"
        return [*steps, f"to create = max(0, min({wanted}, {self.capacity})) = {self.to_create}"]


def scale(load: Load, limits: Limits, *, running_covers: bool) -> Scaling:
    """Work out how many jobs a queue trigger should create now."""
    covering = load.pending + (load.running if running_covers else 0)
    capacity = limits.max_jobs - covering
    surplus = load.new - limits.min_items
    desired = int(load.waited_too_long) if surplus < 0 else 1 + surplus // limits.items_per_job
    by_arrivals = load.arrivals // limits.items_per_job if covering else 0
    to_create = max(0, min(max(desired - covering, by_arrivals), capacity))
    return Scaling(load, limits, running_covers, covering, capacity, desired, by_arrivals, to_create)


def enough_to_count(limits: Limits, jobs: int) -> int:
    """Return the backlog past which more items change no decision, with this many jobs pending or running."""
    return limits.min_items + limits.items_per_job * max(limits.max_jobs, jobs)


def next_backoff(previous: float, recheck: float) -> float:
    """Double the previous wait, to at least a second and at most `recheck`."""
    return min(max(1.0, previous * 2), recheck)
