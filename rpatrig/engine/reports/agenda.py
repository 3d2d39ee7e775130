"""Every trigger's coming times, in order."""

import heapq
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import inf
from typing import NamedTuple

from rpatrig.engine.reports import shapes
from rpatrig.engine.reports.chains import members
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import schedules
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import InvalidError
from rpatrig.model.json_output import Document
from rpatrig.model.states import TriggerKind
from rpatrig.model.wording import quoted
from rpatrig.rules.schedule.occurrences import Occurrence, Schedule
from rpatrig.store import catalog, overview

# A schedule holds its day's times, so only so many are kept however many triggers there are.
_SCHEDULES_KEPT = 2000


class AgendaLine(NamedTuple):
    trigger: Trigger
    occurrence: Occurrence
    times: int  # above 1, it stands for the rest of its day
    last: float
    step: Trigger | None = None  # the line is about this step, in the trigger's run for that time

    @property
    def subject(self) -> Trigger:
        return self.step or self.trigger

    @property
    def action(self) -> str:
        return "follow" if self.step and self.occurrence.action == "fire" else self.occurrence.action

    @property
    def waits_for(self) -> str | None:
        if not self.subject.has_conditions or self.occurrence.action != "fire":
            return None
        from rpatrig.engine.triggers.chains import explain

        return explain.conditions_in_words(self.subject)


def _rest_of_day(tx: Txn, trigger: Trigger, plan: Schedule, first: Occurrence, until: float) -> AgendaLine:
    """Fold the rest of a day's times into one line.

    A day is open or closed as a whole, so all its times share the fate of the first.
    """
    midnight = times.next_midnight(first.at, times.zone(trigger.timezone))
    until = min(until, midnight - 1, (trigger.disable_at or inf) - 1)
    if first.action != "fire":
        plan = schedules.schedule(tx, trigger._replace(calendar=None))
    last = plan.last_firing(first.at - 1, until) or first
    return AgendaLine(trigger, first, plan.count_firings(first.at - 1, until), last.at)


def _times(tx: Txn, until: float, roots: list[str], fold_above: int | None) -> Iterator[AgendaLine]:
    """Yield the enabled triggers' times from now to `until`, as they are worked out; or those of `roots`.

    A trigger with more than `fold_above` times left in a day gets one entry for them, counted and not walked.
    """

    @lru_cache(_SCHEDULES_KEPT)
    def planned(name: str) -> tuple[Trigger, Schedule] | None:
        trigger = catalog.find(tx.db, Trigger, name)  # It may be deleted or edited while the list is read.
        return (trigger, schedules.schedule(tx, trigger)) if trigger and trigger.kind == TriggerKind.TIME else None

    # Each trigger has no time before its place in the heap, so it is not even loaded until then.
    names: list[str | None] = [*roots]
    due = [each for name in names or [None] for each in overview.schedules_due(tx.db, until, name)]
    heap = [(max(at, int(tx.now) + 1), name) for at, name in due]
    heapq.heapify(heap)
    while heap:
        earliest, name = heapq.heappop(heap)
        if not (found := planned(name)):
            continue
        trigger, plan = found
        coming = schedules.until_disabled(trigger, plan.occurrences(earliest - 1))
        if (occurrence := next(coming, None)) and occurrence.at == earliest <= until:
            if trigger.counts_working_days and occurrence.stands_for and schedules.has_fired(tx, trigger, occurrence):
                occurrence = Occurrence(occurrence.at, "skip", (), "it has already fired")
            entry = AgendaLine(trigger, occurrence, 1, occurrence.at)
            if fold_above and (day := _rest_of_day(tx, trigger, plan, occurrence, until)).times > fold_above:
                entry, coming = day, plan.occurrences(day.last)
            yield entry
            occurrence = next(coming, None)
        if occurrence and occurrence.at <= until:
            heapq.heappush(heap, (occurrence.at, name))


def entries(tx: Txn, until: float, only: Sequence[Trigger] = (), fold_above: int | None = None) -> Iterator[AgendaLine]:
    """Yield the coming times, each followed by its steps; or only the lines of these triggers."""
    wanted = {trigger.name for trigger in only}

    @lru_cache(_SCHEDULES_KEPT)
    def steps_of(root: Trigger) -> list[Trigger]:
        steps = (each for each in members.following(tx, root) if each.root and not each.disabled)
        return [step for step in steps if not wanted or step.name in wanted]

    for entry in _times(tx, until, list({each.root or each.name for each in only}), fold_above):
        if is_listed := not wanted or entry.trigger.name in wanted:
            yield entry
        # A day off is told once: by the root or, without it, by the steps.
        if entry.trigger.awaited and (entry.occurrence.action == "fire" or not is_listed):
            at = entry.occurrence.at
            yield from (entry._replace(step=step) for step in steps_of(entry.trigger) if not step.expired(at))


def with_times(tx: Txn, name: str) -> Trigger:
    """Return the trigger of this name, and refuse one that has no schedule and follows none."""
    trigger = catalog.get(tx.db, Trigger, name)
    root = catalog.get(tx.db, Trigger, trigger.root) if trigger.root else trigger
    if root.kind != TriggerKind.TIME:
        how = "follows its queue" if trigger.queue else f"runs only when {quoted(root.name)} is started by hand"
        cause = f"trigger {quoted(name)} {how}, so it is on no agenda."
        raise InvalidError(cause, "Ask `rpatrig trigger why` about it.")
    return trigger


def longest_names(tx: Txn, until: float, only: Sequence[Trigger] = ()) -> list[str]:
    """Return the longest names on the agenda, so that a column can be sized before any line is worked out."""
    return [trigger.name for trigger in only] or overview.widest_trigger_names(tx.db, until)


def count_disabled(tx: Txn, only: Sequence[Trigger] = ()) -> int:
    """Count the triggers that the agenda leaves out because they are disabled."""
    _, disabled, automatically = overview.trigger_counts(tx.db)
    return sum(trigger.disabled for trigger in only) if only else disabled + automatically


def as_json(entry: AgendaLine) -> Document:
    occurrence, zone = entry.occurrence, times.zone(entry.trigger.timezone)
    return {
        "at": shapes.time(occurrence.at, zone),
        "trigger": entry.subject.name,
        "action": entry.action,
        "reason": occurrence.reason or None,
        "calendar": entry.trigger.calendar,
        "moved_to": shapes.time(occurrence.moved_to, zone),
        "moved_from": [times.iso(at, zone) for at in occurrence.stands_for if at != occurrence.at],
        "root": entry.subject.root,
        "waits_for": entry.waits_for,
    }
