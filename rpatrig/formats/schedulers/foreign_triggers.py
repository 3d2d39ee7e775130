"""Triggers as the files of other schedulers give them."""

from typing import Any, NamedTuple

from rpatrig.model.calendars import LeftOut


class ForeignTrigger(NamedTuple):
    name: str
    source: str  # where the file has it
    given: dict[str, Any]  # the options of `trigger add`
    remarks: tuple[str, ...] = ()  # what will not be as it was


class ForeignTriggers(NamedTuple):
    triggers: list[ForeignTrigger]
    left_out: list[LeftOut]
