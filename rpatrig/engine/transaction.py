"""An open installation, and the transaction that every use case is handed."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

from rpatrig.model import times
from rpatrig.model.caller import Caller
from rpatrig.model.definitions import Calendar, Host, Settings
from rpatrig.model.events import EventKind, Level
from rpatrig.model.incidents import Incident, Topic
from rpatrig.store import catalog, events
from rpatrig.store.backends.database import Database, Mode

if TYPE_CHECKING:
    from rpatrig.model.calendars import WorkCalendar

Clock = Callable[[], float]
T = TypeVar("T")


class Txn:
    """One transaction, at one instant, for one caller."""

    def __init__(self, db: Database, now: float, caller: Caller) -> None:
        self.db = db
        self.now = now
        self.caller = caller
        self.notes: list[str] = []  # for the person who asked, once it has committed
        self.jobs_created: list[int] = []
        self.calendars: dict[str, WorkCalendar] = {}
        self.is_pass = False
        self.uses_savepoints = False  # see isolation.py
        self._answers: dict[Hashable, Any] = {}
        self._settings: Settings | None = None
        self._deferred: dict[Hashable, Callable[[], object]] | None = None

    @property
    def settings(self) -> Settings:
        if self._settings is None:
            self._settings = catalog.settings(self.db)
        return self._settings

    def save_settings(self, settings: Settings) -> None:
        catalog.save_settings(self.db, settings)
        self._settings = settings

    @property
    def zone(self) -> ZoneInfo:
        return times.zone(self.settings.timezone)

    @property
    def enclosing_job(self) -> int | None:
        """The id of the job that the caller runs in, if that is one of this installation's."""
        if not (job := self.caller.job):
            return None
        # A URL has many spellings.
        same = job.installation == self.db.token if self.db.spans_computers else job.database == self.db.location
        return job.id if same else None

    def calendar(self, name: str) -> "WorkCalendar":
        if name not in self.calendars:
            from rpatrig.store import calendars

            self.calendars[name] = calendars.load(self.db, catalog.get(self.db, Calendar, name))
        return self.calendars[name]

    def cached(self, question: Hashable, answer: Callable[[], T]) -> T:
        """Work something out once in this transaction, since thousands of triggers may ask the same."""
        answers: dict[Hashable, T] = self._answers
        if question not in answers:
            answers[question] = answer()
        return answers[question]

    def clear_cache(self) -> None:
        self._answers.clear()

    @contextmanager
    def deferring(self) -> Iterator[None]:
        """Hold back what a block gives to `defer`, and do it when the block has ended."""
        self._deferred = deferred = dict[Hashable, Callable[[], object]]()
        try:
            yield
        finally:
            self._deferred = None
        for action in deferred.values():
            action()

    def defer(self, key: Hashable, action: Callable[[], object]) -> None:
        """Do something that must see the whole of a change: at the end of `deferring`, once for each key, or now."""
        if self._deferred is None:
            action()
        else:
            self._deferred[key] = action

    def warn(self, text: str) -> None:
        if (note := f"Warning: {text}") not in self.notes[-100:]:
            self.notes.append(note)

    def record(
        self,
        level: Level,
        kind: EventKind,
        message: str,
        *,
        detail: str | None = None,
        trigger: str | None = None,
        job_id: int | None = None,
        span: tuple[float | None, float | None] = (None, None),
        subject: str | None = None,
        changed: str | None = None,
        repeats: bool = False,
        about: Topic | None = None,
        alone: bool = False,
    ) -> None:
        """Write an event. With `repeats`, one that says the same as the one before is only counted.

        An alert is merged with others of its kind `about` the same thing, by default its trigger, unless it is `alone`.
        """
        is_sent = level == Level.ERROR or kind == EventKind.RECOVERED
        subject, computer = str(about) if about else subject, self.caller.computer if is_sent else None
        event = events.NewEvent(
            Level(level), EventKind(kind), message, detail, trigger, job_id, *span, subject, changed, computer
        )
        if repeats and events.count_again(self.db, event, self.now):
            return
        if not is_sent:
            events.insert(self.db, event, self.now)
            return
        event_id = events.insert_for_id(self.db, event, self.now)
        topic = about or (Topic("trigger", trigger) if trigger else None)
        if topic and not alone and not self._is_alert_commands_doing:
            self._merge(Incident(*topic, event.kind, trigger, self.now, self.now), event_id)
        else:
            self.send(event_id)

    @property
    def _is_alert_commands_doing(self) -> bool:
        """Whether the alert command would set itself off with what happens here. What a pass finds is not its doing."""
        return self.caller.in_alert_command and not self.is_pass

    def _merge(self, new: Incident, event_id: int) -> None:
        from rpatrig.rules import alert_pacing
        from rpatrig.store import incidents

        incident = alert_pacing.with_alert(incidents.find(self.db, new.topic, new.kind), new, event_id)
        if incident.step == 0:  # Later ones are sent by a pass, with the others of their trigger.
            self.send(event_id, [incident])
            incident = incidents.in_step_with_others(self.db, alert_pacing.after_message(incident, self.now))
        incidents.save(self.db, incident)
        self.db.announce()

    def send(self, event_id: int, standing_for: Sequence[Incident] = ()) -> None:
        """Have an event printed by the next tick and given to the alert command, for all that these incidents hold."""
        deliver_at = self.now if self.settings.alert_command and not self._is_alert_commands_doing else None
        merged = events.Merged()
        if (count := sum(each.held for each in standing_for)) > 1:
            kinds = ", ".join(f"{each.held:,} {each.kind}" for each in standing_for)
            merged = events.Merged(count, min(each.held_since or self.now for each in standing_for), kinds)
        events.send(self.db, event_id, deliver_at, merged)
        self.db.announce()


class Engine:
    """A database, a clock and a caller. With no clock, time is the database's."""

    def __init__(self, db: Database, clock: Clock | None, caller: Caller) -> None:
        self.db = db
        self.clock = clock
        self.caller = caller

    @contextmanager
    def transaction(self, mode: Mode, *, dry_run: bool = False) -> Iterator[Txn]:
        """Run a block as one transaction. With `dry_run`, it is rolled back."""
        while True:
            with self.db.transaction(mode, dry_run=dry_run) as now:
                if not self.db.is_copy:
                    yield Txn(self.db, self.clock() if self.clock else now, self.caller)
                    return
            with self.db.transaction("write") as now:
                if self.db.is_copy:
                    _pause_restored_copy(Txn(self.db, self.clock() if self.clock else now, self.caller))

    def close(self) -> None:
        self.db.close()


def separate_from_original(db: Database, token: str, *, paused: bool) -> None:
    """Give a copy of an installation its own files on each computer, and let its hosts bind anew."""
    catalog.update_installation(
        db, token=token, origin=db.origin(), all_paused=paused, paused_until=None, successor=None
    )
    for host in catalog.having(db, Host):
        catalog.update(db, host, bound_to=None, connected=False)


def _pause_restored_copy(tx: Txn) -> None:
    separate_from_original(tx.db, tx.db.token, paused=True)
    tx.record(Level.INFO, EventKind.PAUSED, "Paused everything")
    detail = "What it shows as still to do may have been done. Check its jobs and items, then run `rpatrig unpause`."
    tx.record(
        Level.ERROR, EventKind.DATABASE, f"{tx.db.label} is a restored copy, so everything is paused", detail=detail
    )
