"""Turning rows into records, with the enums that their fields are declared as."""

from collections.abc import Callable
from enum import EnumType
from functools import cache
from typing import Any, TypeVar, get_args

from rpatrig.store.backends.database import Row

R = TypeVar("R", bound=tuple[Any, ...])


@cache
def _members(kind: type) -> list[tuple[int, dict[str, Any]]]:
    found = []
    for position, declared in enumerate(kind.__annotations__.values()):
        for each in get_args(declared) or (declared,):
            if isinstance(each, EnumType):
                found.append((position, {member.value: member for member in each.__members__.values()}))  # type: ignore[var-annotated]
    return found


def reader(kind: type[R]) -> Callable[[Row], R]:
    """Return a function that makes a record of a row whose columns are the record's fields."""
    enums = _members(kind)

    def read(row: Row) -> R:
        values = list(row)
        for position, members in enums:
            values[position] = members.get(values[position])
        return tuple.__new__(kind, values)

    return read
