"""Taking over another scheduler's triggers."""

from typing import NamedTuple

from rpatrig.engine.setup import triggers
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import kinds
from rpatrig.formats.schedulers.foreign_triggers import ForeignTrigger, ForeignTriggers
from rpatrig.model import values
from rpatrig.model.calendars import LeftOut
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import InvalidError, RpatrigError, StorageError
from rpatrig.store import catalog, savepoints


class Taken(NamedTuple):
    trigger: Trigger
    source: str
    new: bool
    schedule: str
    remarks: list[str]


class Report(NamedTuple):
    taken: list[Taken]
    left_out: list[LeftOut]


class NothingTakenError(InvalidError):
    def __init__(self, report: Report) -> None:
        super().__init__("no trigger could be imported.")
        self.report = report


def _take(tx: Txn, foreign: ForeignTrigger) -> Taken:
    with savepoints.step(tx.db):
        existed = catalog.find(tx.db, Trigger, values.name(foreign.name))
        # Disabled, since the other scheduler still runs it.
        trigger = triggers.add(tx, foreign.name, foreign.given | {"disabled": True}, strict=False, quiet=True)
    remarks = list(foreign.remarks)
    if trigger.expired(tx.now):
        remarks.append("its stop date has passed, and enabling it will clear that")
    return Taken(trigger, foreign.source, not existed, kinds.of(trigger).describe(tx, trigger), remarks)


def take_over(tx: Txn, found: ForeignTriggers) -> Report:
    """Add each trigger that `trigger add` would take, and say why the others were left out."""
    report = Report([], list(found.left_out))
    for foreign in found.triggers:
        notes_before = len(tx.notes)
        try:
            report.taken.append(_take(tx, foreign))
        except StorageError:
            raise
        except RpatrigError as error:
            del tx.notes[notes_before:]
            report.left_out.append(LeftOut(foreign.source, f"{error.message} {error.hint}".strip()))
    if not report.taken:
        raise NothingTakenError(report)
    return report
