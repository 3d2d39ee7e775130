"""The lines that join a chain's steps, with a row to each step, as `git log --graph` joins commits."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rpatrig.model.states import Condition

KNOT = "●"
_MOST_RAILS = 8
_MOST_JOINED = 4  # lines into one step


class Row(NamedTuple):
    beside: str  # with a KNOT for the step
    below: str
    joined: frozenset[str]  # the upstreams that a line leads to


def _junction(rail: int, knot: int, ends: list[int], *, goes_on: bool) -> str:
    if rail not in (min(ends), max(ends)):
        return "┼" if goes_on else "┴"
    return ("├╰" if rail < knot else "┤╯")[not goes_on]


def rows(upstreams: Mapping[str, Mapping[str, Condition]]) -> Iterator[Row]:
    """Yield a row for each step, given in order. A line that would make the drawing too wide is left out."""
    place = {name: number for number, name in enumerate(upstreams)}
    wanted, last_waiter = dict[str, list[str]](), dict[str, str]()
    for name, its in upstreams.items():
        earlier = sorted((each for each in its if place.get(each, len(place)) < place[name]), key=place.__getitem__)
        wanted[name] = earlier if len(earlier) <= _MOST_JOINED else earlier[-1:]
        last_waiter |= dict.fromkeys(wanted[name], name)
    rails: dict[int, str] = {}  # each carries one step down to those that wait for it
    for name, its in upstreams.items():
        joined = {rail: each for rail, each in rails.items() if each in wanted[name]}
        ending = {rail for rail, each in joined.items() if last_waiter[each] == name}
        failures = {rail for rail, each in joined.items() if its[each] == Condition.FAILURE}
        knot = min(ending - failures or set(range(_MOST_RAILS + 1)) - rails.keys())
        ends, beside = [knot, *joined], ""
        for rail in range(max([knot, *rails]) + 1):
            # The stretch to the right of this rail is dashed if only failures come along it.
            along = {each for each in joined if min(each, knot) <= rail < max(each, knot)}
            stretch = " " if not along else "┄" if along <= failures else "─"
            if rail in ends:
                beside += KNOT if rail == knot else _junction(rail, knot, ends, goes_on=rail not in ending)
            else:
                beside += "│" if rail in rails else stretch
            beside += stretch
        rails = {rail: each for rail, each in rails.items() if rail not in ending}
        if name in last_waiter and knot < _MOST_RAILS:
            rails[knot] = name
        below = " ".join("│" if rail in rails else " " for rail in range(max(rails, default=-1) + 1))
        yield Row(beside.rstrip(), below, frozenset(joined.values()))
