"""What became of a time that has passed. Where nothing is on record, that is the answer."""

from functools import cached_property

from rpatrig.engine import audit
from rpatrig.engine.reports.why import in_runs
from rpatrig.engine.reports.why.hints import make_up_hint
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, schedules
from rpatrig.engine.triggers.time_trigger import TIMES
from rpatrig.model import times
from rpatrig.model.definitions import Calendar, Trigger
from rpatrig.model.events import Event, EventKind
from rpatrig.model.findings import Finding
from rpatrig.model.wording import counted
from rpatrig.store import history, steps, triggers
from rpatrig.store.triggers import Firing

_EVALUATIONS = (
    EventKind.SCALED,
    EventKind.AT_CAPACITY,
    EventKind.COVERED,
    EventKind.TOO_FEW,
    EventKind.EMPTY,
    EventKind.WINDOW,
    EventKind.HOLIDAY,
    EventKind.BACKOFF,
)


def _changed(event: Event) -> set[str]:
    return set((event.changed or "").split())


class Past:
    """One trigger's past, as its firings and events record it."""

    def __init__(self, tx: Txn, trigger: Trigger) -> None:
        self._tx, self._trigger = tx, trigger

    def _shown(self, at: float) -> str:
        return schedules.shown(self._trigger, at)

    @cached_property
    def _changes(self) -> list[Event]:
        return history.events_from(
            self._tx.db, self._trigger.name, (EventKind.AUDIT, EventKind.DISABLED), self._trigger.created_at
        )

    @cached_property
    def rescheduled(self) -> list[float]:
        """List when its schedule was edited. Today's says nothing about a time before the last of these."""
        trigger, options, edits = self._trigger, set(TIMES), []
        if trigger.working_day is not None and trigger.calendar:
            options.add("calendar")
            edits = history.audits_of(self._tx.db, audit.label(Calendar(trigger.calendar)), trigger.created_at)
        edits = [event for event in edits if event.changed]
        edits += [event for event in self._changes if options & _changed(event)]
        return sorted(event.at for event in edits)

    def absence(self, at: float) -> Finding | None:
        """Explain that the trigger did not exist or was disabled at this time, or return None."""
        if at < self._trigger.created_at:
            return Finding("not-added", f"It was not added until {self._shown(self._trigger.created_at)}", at)
        if self._trigger.disable_at is not None and self._trigger.expired(at):
            return Finding("disabled", f"Its --disable-at time was {self._shown(self._trigger.disable_at)}", at)
        found = None
        for event in self._changes:
            since = event.span_from or event.at  # A pass notices --disable-at some time after it took effect.
            if (event.kind == EventKind.DISABLED or "disabled" in _changed(event)) and since <= at:
                found = Finding("disabled", f"It was disabled from {self._shown(since)}", at, (event.message,))
            elif "enabled" in _changed(event) and since < at:
                found = None
        return found

    def fired(self, firing: Firing, at: float) -> Finding:
        """Describe the firing that stands for this scheduled time."""
        step = steps.run_for(self._tx.db, self._trigger.name, firing.fired_for)
        if step and in_runs.overrules_firing(step):
            return in_runs.finding(self._tx, step)._replace(at=at)
        jobs = history.jobs_for(self._tx.db, self._trigger.name, firing.fired_for)
        if not (working := tuple(firing.working.splitlines())):
            return Finding("fired", f"Started by hand, at {self._shown(firing.fired_at)}", at, jobs=jobs)
        if not firing.jobs:
            hint = "" if jobs.total else make_up_hint(self._trigger, firing.fired_for, "--force")
            return Finding("skipped", create_jobs.ALREADY_PENDING, at, working, hint, jobs)
        kind, occasion = "fired", "Fired"
        if firing.fired_for != at:
            kind, occasion = "moved", f"Moved, and fired for {self._shown(firing.fired_for)}"
        elif firing.scheduled_for != at:
            occasion += f", moved from {self._shown(firing.scheduled_for)}"
        if firing.merged:
            occasion += f", also for {counted(firing.merged, 'earlier time')}"
        if (late := int(firing.fired_at - firing.fired_for)) >= times.MINUTE:
            occasion += f", {times.format_duration(late)} late"
        return Finding(kind, f"{occasion}: created {counted(firing.jobs, 'job')}", at, working, jobs=jobs)

    def firing_at(self, at: float, stands_for: tuple[float, ...] = ()) -> Finding | None:
        for scheduled_for in (at, *stands_for):
            firing = triggers.firing(self._tx.db, self._trigger.name, scheduled_for)
            if firing and (scheduled_for == at or firing.fired_for == at):
                return self.fired(firing, at)
        return None

    def _passed_over(self, at: float) -> Finding | None:
        # An outage's alert spans the days off within it, but their own events come before it.
        for event in history.events_from(
            self._tx.db,
            self._trigger.name,
            (EventKind.MISSED, EventKind.HOLIDAY, EventKind.MOVED, EventKind.SKIPPED),
            at,
        ):
            if event.span_from is None or event.span_to is None or not event.span_from <= at <= event.span_to:
                continue
            inside = event.span_from < at < event.span_to
            if event.kind == EventKind.MISSED and inside and any(edit > at for edit in self.rescheduled):
                message = "Its schedule has changed since, so this may or may not be among the missed times"
                return Finding("unknown", message, at, (event.message,))
            hint = "" if event.kind in (EventKind.MOVED, EventKind.SKIPPED) else make_up_hint(self._trigger, at)
            return Finding(event.kind, event.message.removeprefix("Skipped: "), at, hint=hint)
        return None

    def _merged(self, at: float) -> Finding | None:
        later = triggers.firing_after(self._tx.db, self._trigger.name, at)
        if not later or not schedules.was_merged_into(self._tx, self._trigger, at, later):
            return None
        message = f"One pass found several times due, and fired once, for {self._shown(later.scheduled_for)}"
        return self.fired(later, later.scheduled_for)._replace(kind="merged", message=message, at=at)

    def _nothing(self, at: float, message: str) -> Finding:
        keep = self._tx.settings.keep_history
        if at < self._tx.now - keep:
            message = f"Nothing is on record: history is kept for {times.format_duration(keep)}"
        calendar, day = self._trigger.calendar, times.local_date(at, times.zone(self._trigger.timezone))
        if calendar and (reason := self._tx.calendar(calendar).why_closed(day)):
            return Finding("unknown", f"{message}. As its calendar stands today, {day} is a day off ({reason})", at)
        return Finding("unknown", message, at)

    def not_fired(self, at: float) -> Finding:
        """Explain why a time has no firing of its own."""
        step = steps.run_for(self._tx.db, self._trigger.name, at)
        if step and (step.backfilled or in_runs.overrules_firing(step)):
            return in_runs.finding(self._tx, step)
        if found := self._passed_over(at) or self.absence(at):
            return found
        if edits := [edit for edit in self.rescheduled if edit > at]:
            message = f"Nothing is on record for this time, and its schedule was changed at {self._shown(edits[0])}"
            return self._nothing(at, message)
        return self._merged(at) or self._nothing(at, "Nothing is on record for this time")

    def evaluation(self, at: float) -> Finding:
        """Describe a queue trigger's latest decision up to this time, with the jobs that it then had."""
        jobs = history.jobs_unfinished_at(self._tx.db, self._trigger.name, at)
        if found := self.absence(at):
            return found._replace(jobs=jobs)
        if not (event := history.latest_event(self._tx.db, self._trigger.name, _EVALUATIONS, at)):
            return self._nothing(at, "No evaluation is on record up to this time")
        working = tuple((event.detail or "").splitlines())
        if event.times > 1:
            first, last = self._shown(event.first_at), self._shown(event.at)
            working = (f"decided {event.times:,} times from {first} to {last}; the last time:", *working)
        return Finding(event.kind, event.message, event.at if event.at <= at else None, working, jobs=jobs)

    def latest_jobs_created(self) -> Finding | None:
        if not (event := history.latest_event(self._tx.db, self._trigger.name, (EventKind.SCALED,), self._tx.now)):
            return None
        jobs = history.jobs_created(self._tx.db, self._trigger.name, event.at)
        return Finding(event.kind, event.message, event.at, tuple((event.detail or "").splitlines()), jobs=jobs)

    def pause(self, at: float) -> list[Finding]:
        """Describe the pause that was in force at this time, if there was one."""
        if not (event := history.pause_in_force(self._tx.db, at)):
            return []
        return [Finding("paused", f"Everything was paused from {self._shown(event.at)}, so no job started")]
