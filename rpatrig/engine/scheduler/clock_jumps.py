"""Going on after the clock went back. Which of the two clocks was wrong cannot be known, so both are allowed for."""

from contextlib import suppress
from functools import partial

from rpatrig.engine.items import claims
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import auto_disable, kinds, lateness, schedules
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import RpatrigError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.wording import listed, quoted
from rpatrig.store import catalog, incidents, items, jobs, triggers

_MOST_NAMED = 100


def go_back(tx: Txn, seen: float) -> None:
    behind = times.format_duration(int(seen - tx.now))
    tx.record(Level.WARNING, EventKind.CLOCK, f"The clock is {behind} behind the last pass; schedules go on from now")
    _report_early_runs(tx, behind)
    for trigger in triggers.not_yet_due(tx.db, tx.now):
        auto_disable.guard_trigger(tx, trigger, partial(kinds.of(trigger).clock_went_back, tx, trigger, seen))
    for trigger in triggers.with_due(tx.db):
        afresh = catalog.update(tx.db, trigger, judged_until=None, judge_at=None)
        auto_disable.guard_trigger(tx, afresh, partial(lateness.plan, tx, afresh))
    incidents.start_afresh(tx.db)
    jobs.shift_delays(tx.db, tx.now - seen)
    for trigger in triggers.expired_early(tx.db, tx.now):
        auto_disable.guard_trigger(tx, trigger, partial(_undo_expiry, tx, trigger, seen))


def _undo_expiry(tx: Txn, trigger: Trigger, seen: float) -> None:
    trigger = catalog.update(
        tx.db, trigger, disabled=False, auto_disabled=False, disabled_by=None, disabled_reason=None
    )
    message = f"Trigger {quoted(trigger.name)} is enabled again: its --disable-at time has not come"
    tx.record(Level.WARNING, EventKind.CLOCK, message, trigger=trigger.name)
    kinds.of(trigger).clock_went_back(tx, trigger, seen)
    # Not in this very pass: if its clock is the wrong one, the next pass disables the trigger again.
    if (trigger := catalog.get(tx.db, Trigger, trigger.name)).next_at == tx.now:
        catalog.update(tx.db, trigger, next_at=tx.now + 1)


def _report_early_runs(tx: Txn, behind: str) -> None:
    names, lines = [], []
    for name, at in triggers.fired_early(tx.db, tx.now, _MOST_NAMED):
        trigger = catalog.find(tx.db, Trigger, name) or Trigger(name, timezone=tx.settings.timezone)
        names.append(quoted(name))
        with suppress(RpatrigError):  # Its zone is unknown here, and it is about to be disabled for that.
            lines.append(f"To run it again when its time has come: {schedules.make_up_command(trigger, at, '--force')}")
    for job in jobs.resumed_after(tx.db, tx.now, _MOST_NAMED):
        names.append(f"job {job.id}")
        lines.append(f"Job {job.id} of {quoted(job.trigger)} was resumed before its time")
    for item in items.taken_early(tx.db, tx.now, _MOST_NAMED):
        names.append(f"item {item.id}")
        lines.append(f"{claims.label(item)} was postponed, and taken before its time")
    if names:
        message = f"The clock went back by {behind}. If it was ahead, these ran early and will not run at their time"
        tx.record(Level.ERROR, EventKind.CLOCK, f"{message}: {listed(dict.fromkeys(names))}", detail="\n".join(lines))
