"""Triggers as the files of other schedulers give them."""

from typing import Any, NamedTuple

from rpatrig.model.calendars import LeftOut


class ForeignTrigger(NamedTuple):
    """One trigger from another scheduler, in the terms of `trigger add`."""

    name: str
    source: str  # where the file has it
    given: dict[str, Any]  # the options of `trigger add`
    remarks: tuple[str, ...] = ()  # what will not be as it was


class ForeignTriggers(NamedTuple):
    """The triggers in another scheduler's file, and the entries that could not become one."""

    triggers: list[ForeignTrigger]
    left_out: list[LeftOut]
