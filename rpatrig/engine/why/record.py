"""What became of a time that has passed. Where nothing is on record, that is the answer."""

import re
from datetime import datetime
from functools import cached_property

from rpatrig.engine import changes, job_creation, time_triggers
from rpatrig.engine.session import Txn
from rpatrig.engine.why.finding import Finding, make_up_hint
from rpatrig.model import times
from rpatrig.model.activity import Event
from rpatrig.model.errors import counted
from rpatrig.model.records import Calendar, Trigger
from rpatrig.store import history, triggers
from rpatrig.store.triggers import Firing

_EVALUATIONS = ("scaled", "at-capacity", "covered", "too-few", "empty", "window", "holiday", "backoff")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d")
_SWITCH = re.compile(r"^disabled: (?:\w+ -> )?(true|false)$", re.MULTILINE)
_MERGED = re.compile(r"and for ([\d,]+) earlier time")
# The options that say which times are scheduled. What a calendar did with each time has its own event.
_SCHEDULE_OPTIONS = "cron|every|at|queue|timezone|start-at|working-day"


def _times_in(text: str) -> list[float]:
    return [datetime.fromisoformat(found).timestamp() for found in _TIME.findall(text)]


class Record:
    def __init__(self, tx: Txn, trigger: Trigger) -> None:
        self._tx, self._trigger = tx, trigger

    def _shown(self, at: float) -> str:
        return time_triggers.shown(self._trigger, at)

    @cached_property
    def _changes(self) -> list[Event]:
        return history.events_from(self._tx.db, self._trigger.name, ("audit", "disabled"), self._trigger.created_at)

    @cached_property
    def rescheduled(self) -> list[float]:
        """When its schedule was edited. Today's says nothing about a time before the last of these."""
        trigger, options, edits = self._trigger, _SCHEDULE_OPTIONS, []
        if trigger.working_day is not None and trigger.calendar:
            options += "|calendar"
            edits = history.audits_of(self._tx.db, changes.label(Calendar(trigger.calendar)), trigger.created_at)
        edited = re.compile(f"^({options}): .* -> ", re.MULTILINE)
        edits += [event for event in self._changes if edited.search(event.detail or "")]
        return sorted(event.at for event in edits)

    def absence(self, at: float) -> Finding | None:
        """That the trigger was not there, or not switched on, at this time."""
        if at < self._trigger.created_at:
            return Finding("not-added", f"It was not added until {self._shown(self._trigger.created_at)}", at)
        if self._trigger.disable_at is not None and self._trigger.expired(at):
            return Finding("disabled", f"Its --disable-at time was {self._shown(self._trigger.disable_at)}", at)
        found = None
        for event in self._changes:
            switch = _SWITCH.search(event.detail or "")
            # A pass notices --disable-at some time after it has taken effect.
            expired = event.kind == "disabled" and event.level == "info"
            since = _times_in(event.message)[-1] if expired else event.at
            if (event.kind == "disabled" or (switch and switch[1] == "true")) and since <= at:
                found = Finding("disabled", f"It was disabled from {self._shown(since)}", at, (event.message,))
            elif switch and since < at:
                found = None
        return found

    def fired(self, firing: Firing, at: float) -> Finding:
        """The firing that stands for this scheduled time."""
        occasion, *working = firing.outcome.split("\n")
        fired_for = _times_in(occasion)[0]
        jobs = history.jobs_for(self._tx.db, self._trigger.name, fired_for)
        created = sum(int(step.rpartition(" = ")[2]) for step in working if re.search(r" = \d+$", step))
        if working and not created:
            hint = "" if jobs.total else make_up_hint(self._trigger, fired_for, "--force")
            return Finding("skipped", job_creation.ALREADY_PENDING, at, tuple(working), hint, jobs)
        if not working:
            return Finding("fired", f"Started by hand, at {self._shown(firing.fired_at)}", at, jobs=jobs)
        if fired_for == at:
            occasion = occasion.replace(f" for {_TIME.findall(occasion)[0]}", "", 1)
        message = f"{occasion}: created {counted(created, 'job')}"
        return Finding("fired" if fired_for == at else "moved", message, at, tuple(working), jobs=jobs)

    def firing_at(self, at: float, stands_for: tuple[float, ...] = ()) -> Finding | None:
        for scheduled_for in (at, *stands_for):
            firing = triggers.firing(self._tx.db, self._trigger.name, scheduled_for)
            if firing and (scheduled_for == at or _times_in(firing.outcome)[0] == at):
                return self.fired(firing, at)
        return None

    def _passed_over(self, at: float) -> Finding | None:
        day = times.local_date(at, times.zone(self._trigger.timezone))
        # An outage's alert spans the days off within it, but their own events come before it.
        for event in history.events_from(self._tx.db, self._trigger.name, ("missed", "holiday"), at):
            if event.kind == "holiday" and f": {day} is not a working day" in event.message:
                verb, _, reason = event.message.partition(": ")
                if verb == "Skipped":
                    return Finding("holiday", reason, at, hint=make_up_hint(self._trigger, at))
                return Finding("moved", event.message, at)
            if event.kind == "missed" and (span := _times_in(event.message)):
                # A warning is for the times that were dropped by an edit, up to that edit.
                last = event.at if event.level == "warning" else span[-1]
                if not span[0] <= at <= last:
                    continue
                if at not in span and any(edit > at for edit in self.rescheduled):
                    message = "Its schedule has changed since, so this may or may not be among the missed times"
                    return Finding("unknown", message, at, (event.message,))
                return Finding("missed", event.message, at, hint=make_up_hint(self._trigger, at))
        return None

    def _merged(self, at: float) -> Finding | None:
        later = history.firing_after(self._tx.db, self._trigger.name, at)
        if not later or not (merged := _MERGED.search(later.outcome)):
            return None
        plan = time_triggers.schedule(self._tx, self._trigger)
        if not 0 < plan.count_firings(at - 1, later.scheduled_for - 1) <= int(merged[1].replace(",", "")):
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
        """Why a time has no firing of its own."""
        if found := self._passed_over(at) or self.absence(at):
            return found
        if edits := [edit for edit in self.rescheduled if edit > at]:
            message = f"Nothing is on record for this time, and its schedule was changed at {self._shown(edits[0])}"
            return self._nothing(at, message)
        return self._merged(at) or self._nothing(at, "Nothing is on record for this time")

    def evaluation(self, at: float) -> Finding:
        """A queue trigger's latest decision up to this time, with the jobs that it then had."""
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
        if not (event := history.latest_event(self._tx.db, self._trigger.name, ("scaled",), self._tx.now)):
            return None
        jobs = history.jobs_created(self._tx.db, self._trigger.name, event.at)
        return Finding(event.kind, event.message, event.at, tuple((event.detail or "").splitlines()), jobs=jobs)

    def pause(self, at: float) -> list[Finding]:
        if not (event := history.pause_in_force(self._tx.db, at)):
            return []
        return [Finding("paused", f"Everything was paused from {self._shown(event.at)}, so no job started")]
