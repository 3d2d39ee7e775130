"""A scenario is data: what is set up, what happens when, and how long pretend work takes.

Moments are seconds from the scenario's start. Options are given as on the command line.
"""

from collections.abc import Iterator, Mapping
from datetime import date
from fractions import Fraction
from math import ceil, floor
from typing import Literal, NamedTuple

from rpatrig.model.options import Given

PROCESS = "work"
QUEUE = "invoices"
CALENDAR = "holidays"
MONDAY = "2027-03-01"


class Arrivals(NamedTuple):
    """Items that come all at once or, with a `rate`, in a bulk add each second from the next second on."""

    items: int
    rate: Fraction | int | None = None
    at: float = 0.0
    one_by_one: bool = False

    def batches(self) -> Iterator[tuple[float, int]]:
        """Yield when each add happens, and how many items it brings. Fractions of an item are carried forward."""
        added = 0
        while added < self.items:
            second = ceil(Fraction(added + 1) / self.rate) if self.rate else 0
            total = min(self.items, floor(second * self.rate)) if self.rate else self.items
            yield self.at + second, total - added
            added = total


class Edit(NamedTuple):
    at: float
    trigger: str
    options: Given


class ByHand(NamedTuple):
    """What an operator does to a trigger's latest job."""

    at: float
    verb: Literal["rerun", "approve"]
    trigger: str


class Place(NamedTuple):
    """An account and a machine for triggers to target, and a host of that machine that never connects."""

    account: str
    machine: str
    host: str


class Scenario(NamedTuple):
    triggers: Mapping[str, Given]  # by name; they all run the one process, unless `own_processes`
    label: str = ""  # what sets it apart from those shown beside it
    start: str = f"{MONDAY}T09:00"
    zone: str = "UTC"
    until: float | None = None  # None runs until no item can be worked off any more
    runtimes: int = 8
    own_processes: bool = False
    holidays: Mapping[date, str] = {}
    place: Place | None = None
    arrivals: tuple[Arrivals, ...] = ()
    edits: tuple[Edit, ...] = ()
    by_hand: tuple[ByHand, ...] = ()

    job_time: float = 60.0  # of a time trigger's job
    startup: float = 0.0  # before a queue trigger's job takes its first item
    item_time: float = 1.0
    quits_after: Mapping[int, int] = {}  # by job: how many items it does before it ends early
    failures: Mapping[str, int] = {}  # by time trigger or step: how many of its first jobs fail
    launch_error: str | None = None  # why no job can be started

    @property
    def has_queue(self) -> bool:
        return any("queue" in options for options in self.triggers.values())

    @property
    def has_chain(self) -> bool:
        return any("after" in options for options in self.triggers.values())
