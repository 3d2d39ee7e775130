"""The whole answer for one trigger at one time."""

from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice, takewhile
from typing import NamedTuple

from rpatrig.engine.jobs.waits import Waits
from rpatrig.engine.reports.chains import find_runs
from rpatrig.engine.reports.why import forecast, in_runs
from rpatrig.engine.reports.why.hints import command
from rpatrig.engine.reports.why.past import Past
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import kinds, schedules
from rpatrig.engine.triggers.chains import runs
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.findings import Finding
from rpatrig.model.jobs import Step
from rpatrig.model.states import TriggerKind
from rpatrig.model.wording import quoted
from rpatrig.store import catalog, steps
from rpatrig.store.triggers import firing_after, last_firing


class Explanation(NamedTuple):
    trigger: Trigger
    schedule: str
    at: float
    verdict: Finding
    earlier: Finding | None
    later: list[Finding]  # the next scheduled time and, if that is a day off, the next firing
    waits: list[Finding]  # its unfinished jobs, as they are now
    standstill: list[Finding]  # what holds up every trigger
    late: Finding | None  # the verdict's time has missed its --due


_Answer = tuple[Finding, Finding | None, list[Finding]]  # the verdict, with what came earlier and comes later


class _Timeline:
    """A time trigger's scheduled times, each with what became or will become of it."""

    def __init__(self, tx: Txn, trigger: Trigger, past: Past) -> None:
        self._tx, self._trigger, self._past = tx, trigger, past
        self._plan = schedules.schedule(tx, trigger)
        # Without its calendar, whose days may have been different then.
        self._bare = trigger if trigger.working_day is not None else trigger._replace(calendar=None)
        self._since = max([trigger.created_at, *past.rescheduled])  # from when today's schedule has held

    def fate(self, at: float) -> Finding:
        """Say what became, or will become, of one scheduled time."""
        tx, trigger = self._tx, self._trigger
        occurrence = next(takewhile(lambda each: each.at == at, self._plan.occurrences(at - 1)), None)
        if fired := self._past.firing_at(at, occurrence.stands_for if occurrence else ()):
            return fired
        if occurrence and (at > tx.now or (trigger.next_at is not None and trigger.next_at <= at)):
            return forecast.scheduled_time(tx, trigger, occurrence)
        return self._past.not_fired(at)

    def last_fired(self, until: float) -> Finding | None:
        firing = last_firing(self._tx.db, self._trigger.name, until)
        return self._past.fired(firing, firing.scheduled_for) if firing else None

    def latest(self, until: float) -> Finding | None:
        """Explain the latest time that was scheduled, had a firing moved to it, or is on record as fired."""
        found = []
        if until >= self._since:
            if (first := schedules.first_due(Txn(self._tx.db, self._since, self._tx.caller), self._bare)) is not None:
                found.append(schedules.schedule(self._tx, self._bare).last_firing(first - 1, until))
            if self._trigger.on_holiday != "skip":
                found.append(self._plan.last_firing(self._since, until))
        instants = [each.at for each in found if each]
        if firing := last_firing(self._tx.db, self._trigger.name, until):
            instants.append(firing.scheduled_for)
        return self.fate(max(instants)) if instants else None

    def following(self, after: float) -> list[Finding]:
        if after < self._since or not (first := next(self._plan.occurrences(after), None)):
            return []
        firing = None if first.action == "fire" else next(self._plan.firings(first.at), None)
        return [self.fate(each.at) for each in (first, firing) if each]

    def now(self) -> _Answer:
        now = self._tx.now
        if off := forecast.switched_off(self._trigger, now):
            return off, self.last_fired(now), []
        latest, later = self.latest(now), self.following(now)
        verdict = latest or Finding("not-due", "No scheduled time has come yet" if later else "It has no time to come")
        return verdict, self.last_fired(now) if verdict.kind not in ("fired", "skipped") else None, later

    def _first_of_day(self, at: float) -> float | None:
        """Return the day's first scheduled time, if this is the midnight that a bare date stands for."""
        zone = times.zone(self._trigger.timezone)
        if (local := datetime.fromtimestamp(at, zone)).time() != time():
            return None
        found = [each.at for each in islice(self._plan.occurrences(max(at, self._since)), 1)]
        if firing := firing_after(self._tx.db, self._trigger.name, at):
            found.append(firing.scheduled_for)
        return min((each for each in found if times.local_date(each, zone) == local.date()), default=None)

    def around(self, at: float) -> _Answer:
        """Explain the scheduled time that a question most likely means.

        A question about a few minutes after a scheduled time is about that time, and a bare date about its day.
        """
        latest, later = self.latest(at), self.following(at)
        if latest and latest.at == at:
            return latest, None, later
        if (first := self._first_of_day(at)) is not None:
            return self.fate(first), None, self.following(first)
        if latest and latest.at is not None and at - latest.at <= self._tx.settings.misfire_grace:
            return latest, None, later
        if at < self._since:
            return self._past.not_fired(at), latest, later
        return Finding("not-scheduled", "Its schedule does not have this time", at), latest, later


def _as_step(trigger: Trigger, root: Trigger, of_root: Finding) -> Finding:
    """Say what one of its root's times means for a step that has no part in a run for it."""
    if of_root.kind in ("will-fire", "due"):
        message = f"It takes part in the run that {quoted(root.name)} begins for this time"
        off = forecast.switched_off(trigger, of_root.at or 0.0)
        return off._replace(at=of_root.at) if off else Finding("will-wait", message, of_root.at)
    kind = "no-run" if of_root.kind in ("fired", "waived") else of_root.kind
    return Finding(kind, f"It follows {quoted(root.name)}. {of_root.message}", of_root.at, hint=of_root.hint)


def _unscheduled(tx: Txn, trigger: Trigger, root: Trigger, at: float | None) -> tuple[_Answer, Step | None]:
    """Answer for a step or a manual trigger, from the run that the question means."""
    head = find_runs.latest(tx, root) if at is None else find_runs.at_time(tx, root, at)
    step = head and steps.in_run(tx.db, head, trigger.name)
    verdict = Finding("no-run", "It has had no run" + " for this time" * (at is not None))
    verdict = verdict._replace(hint=f"To start one: {command('start-now', root)}")
    later: list[Finding] = []
    if root.kind == TriggerKind.TIME:
        timeline = _Timeline(tx, root, Past(tx, root))
        of_root, _, coming = timeline.now() if at is None else timeline.around(at)
        verdict, later = _as_step(trigger, root, of_root), [_as_step(trigger, root, each) for each in coming]
    found = step and in_runs.finding(tx, step)
    if at is None and (off := forecast.switched_off(trigger, tx.now)):
        return (off, found, []), None
    if (
        at is None
        and (lacking := find_runs.time_without_run(tx, root, tx.now))
        and lacking > ((found and found.at) or 0)
    ):
        return (verdict, found, later), None
    if head and not step:
        message = f"It is not part of this run of {quoted(root.name)}. A new step joins only later runs"
        verdict = Finding("no-run", message if head.trigger == root.name else "It is not part of this run")
        verdict = verdict._replace(at=in_runs.time_of(head))
    older = [each for each in steps.waiting(tx.db, trigger.name, 1) if at is None and each != step]
    return (found or verdict, in_runs.finding(tx, older[0]) if older else None, later), step


def explain(tx: Txn, trigger: Trigger, at: float | None, waits: Waits) -> Explanation:
    """Explain what a trigger did or will do at a time.

    With no time, the question is about now: a time trigger then answers for its latest scheduled time.
    """
    past, instant = Past(tx, trigger), tx.now if at is None else at
    later: list[Finding] = []
    root, step = runs.root_of(tx, trigger), None
    if trigger.kind == TriggerKind.TIME:
        timeline = _Timeline(tx, trigger, past)
        verdict, earlier, later = timeline.now() if at is None else timeline.around(at)
        if trigger.due and verdict.at is not None and verdict.kind != "not-scheduled":
            step = runs.find_run(tx, trigger, verdict.at)[1]
    elif trigger.kind != TriggerKind.QUEUE:
        (verdict, earlier, later), step = _unscheduled(tx, trigger, root, at)
    elif instant < tx.now:
        verdict, earlier = past.evaluation(instant), None
    else:
        verdict, earlier = forecast.evaluation(tx, trigger, instant), past.latest_jobs_created()
    if earlier and earlier.at == verdict.at:
        earlier = None
    standstill = past.pause(instant) if instant < tx.now else waits.standstill
    unfinished = waits.of(trigger) if instant == tx.now or _has_unfinished(verdict) else []
    words = kinds.of(trigger).describe(tx, trigger)
    is_owed = step or verdict.kind in ("missed", "due")
    late = in_runs.lateness(tx, trigger, verdict.at, step) if is_owed and verdict.at is not None else None
    shown = trigger._replace(timezone=root.timezone)  # A step has its root's times.
    return Explanation(shown, words, instant, verdict, earlier, later, unfinished, standstill, late)


def _explain_as_typed(tx: Txn, trigger: Trigger, at: str | None, waits: Waits) -> Explanation:
    zone = times.zone(runs.root_of(tx, trigger).timezone)
    return explain(tx, trigger, None if at is None else times.parse_time(at, zone, tx.now, look_back=True), waits)


def explain_one(tx: Txn, name: str, at: str | None) -> Explanation:
    """Explain the trigger of this name, at a time as a user types it. The time is read in the trigger's zone."""
    return _explain_as_typed(tx, catalog.get(tx.db, Trigger, name), at, Waits(tx))


def explain_all(tx: Txn, at: str | None, limit: int | None = None) -> Iterator[Explanation]:
    """Explain every trigger, in order of name."""
    waits = Waits(tx)
    if at is not None:
        times.parse_time(at, tx.zone, tx.now, look_back=True)  # A bad one is refused even with no trigger.
    return (_explain_as_typed(tx, trigger, at, waits) for trigger in catalog.each(tx.db, Trigger, limit))


def _has_unfinished(finding: Finding) -> bool:
    return any(job.ended_at is None for job in finding.jobs.first)
