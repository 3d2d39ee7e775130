"""An open installation, and the transaction that every use case is handed."""

import os
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any
from zoneinfo import ZoneInfo

from rpatrig.model import times
from rpatrig.model.calendars import WorkCalendar
from rpatrig.model.errors import RpatrigError, UsageError
from rpatrig.model.records import (
    DEFAULT,
    LOCAL_HOST,
    Account,
    Calendar,
    Folder,
    Host,
    Installation,
    Machine,
    Settings,
)
from rpatrig.store import calendars, catalog, events, opening
from rpatrig.store.database import Database, Mode

Clock = Callable[[], float]

BUILT_IN = (Folder(DEFAULT), Account(DEFAULT), Machine(DEFAULT, 8), Host(LOCAL_HOST), Calendar("BankHoliday"))
# Set for the alert command, so that alerts which it causes do not run it again. A pass's alerts are not its doing.
IN_ALERT_COMMAND = "RPATRIG_IN_ALERT_COMMAND"


class Txn:
    """One transaction, at one instant."""

    def __init__(self, db: Database, now: float) -> None:
        self.db = db
        self.now = now
        self.notes: list[str] = []  # for the person who asked, once it has committed
        self.jobs_created: list[int] = []
        self.calendars: dict[str, WorkCalendar] = {}
        self.answers: dict[Hashable, Any] = {}  # see changes.asked_once
        self.careful = False  # see isolation.guarded
        self.is_pass = False
        self._settings: Settings | None = None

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

    def calendar(self, name: str) -> WorkCalendar:
        if name not in self.calendars:
            self.calendars[name] = calendars.load(self.db, catalog.get(self.db, Calendar, name))
        return self.calendars[name]

    def warn(self, text: str) -> None:
        if (note := f"Warning: {text}") not in self.notes[-100:]:
            self.notes.append(note)

    def record(
        self,
        level: str,
        kind: str,
        message: str,
        *,
        detail: str | None = None,
        trigger: str | None = None,
        job_id: int | None = None,
        span: tuple[float | None, float | None] = (None, None),
        subject: str | None = None,
        changed: str | None = None,
        repeats: bool = False,
    ) -> None:
        """Write an event. One that `repeats` is counted when it says the same as the one before."""
        entry = events.Entry(level, kind, message, detail, trigger, job_id, *span, subject, changed)
        if repeats and events.count_again(self.db, entry, self.now):
            return
        muted = level != "error" or (not self.is_pass and IN_ALERT_COMMAND in os.environ)
        deliver = not muted and self.settings.alert_command
        events.insert(self.db, entry, self.now, self.now if deliver else None)
        if level == "error":
            self.db.announce()


def start_afresh(db: Database, token: str, *, paused: bool) -> None:
    """Cut a copy loose from its original: it gets its own files on each computer, and its hosts bind anew."""
    catalog.update_installation(db, token=token, origin=db.origin(), all_paused=paused, successor=None)
    for host in catalog.having(db, Host):
        catalog.update(db, host, bound_to=None, connected=False)


def _take_in_copy(tx: Txn) -> None:
    start_afresh(tx.db, tx.db.token, paused=True)
    tx.record("info", "paused", "Paused everything")
    detail = "What it shows as still to do may have been done. Check its jobs and items, then run `rpatrig unpause`."
    tx.record("error", "database", f"{tx.db.label} is a restored copy, so everything is paused", detail=detail)


class Engine:
    """A database and a clock. With no clock, time is the database's."""

    def __init__(self, db: Database, clock: Clock | None = None) -> None:
        self.db = db
        self.clock = clock

    @contextmanager
    def transaction(self, mode: Mode, *, rehearse: bool = False) -> Iterator[Txn]:
        while True:
            with self.db.transaction(mode, rehearse=rehearse) as now:
                if not self.db.is_copy:
                    yield Txn(self.db, self.clock() if self.clock else now)
                    return
            with self.db.transaction("write") as now:
                if self.db.is_copy:
                    _take_in_copy(Txn(self.db, self.clock() if self.clock else now))

    def close(self) -> None:
        self.db.close()


def open_engine(location: str, clock: Clock | None = None, *, create: bool = False, upgrade: bool = True) -> Engine:
    """Open the installation at a path or URL. One created with a clock is a rehearsal for good."""

    def populate(db: Database) -> None:
        installation = Installation(os.urandom(8).hex(), clock is not None, db.origin())
        catalog.create_installation(db, installation, Settings(times.local_zone_name()))
        for record in BUILT_IN:
            catalog.insert(db, record)

    db = opening.open_database(location, populate if create else None, upgrade=upgrade)
    if clock:
        try:
            _check_rehearsal(db)
        except RpatrigError:
            db.close()
            raise
    return Engine(db, clock)


def _check_rehearsal(db: Database) -> None:
    if not catalog.installation(db).rehearsal:
        raise RpatrigError(
            f"RPATRIG_NOW pins the clock, but {db.label} was created under the real one.",
            "Unset RPATRIG_NOW, or rehearse on a new file with --db.",
        )


def rehearsed_time(db: Database) -> float | None:
    """The time in RPATRIG_NOW as this database reads it, provided that it takes a pinned clock."""
    if (pinned := pinned_time(catalog.settings(db).timezone)) is not None:
        _check_rehearsal(db)
    return pinned


def pinned_time(zone_name: str | None = None) -> float | None:
    """The time in RPATRIG_NOW. Without an offset it is read in this zone, or else the computer's."""
    if not (text := os.environ.get("RPATRIG_NOW")):
        return None
    try:
        return times.parse_time(text, times.zone(zone_name or times.local_zone_name()), time.time())
    except RpatrigError as error:
        raise RpatrigError(f"RPATRIG_NOW: {error.message}", error.hint) from None


def connect(location: str | None = None, *, create: bool = False, upgrade: bool = True) -> Engine:
    """Open the installation that the command line would, under RPATRIG_NOW if that is set."""
    if pinned_time("UTC") is None:
        return open_engine(opening.resolve(location), create=create, upgrade=upgrade)
    engine = open_engine(opening.resolve(location), time.time, create=create, upgrade=upgrade)
    pinned = rehearsed_time(engine.db) or 0.0
    engine.clock = lambda: pinned
    return engine


def enclosing_job(tx: Txn) -> int | None:
    """The job that this program is running in, if it is one of this installation's."""
    job_id = os.environ.get("RPATRIG_JOB_ID", "")
    if not job_id.isdecimal():
        return None
    if tx.db.spans_computers:  # A URL has many spellings.
        same = os.environ.get("RPATRIG_INSTALLATION") == tx.db.token
    else:
        same = os.environ.get("RPATRIG_DB") == tx.db.location
    return int(job_id) if same else None


def enclosing_queue() -> str:
    if not (queue := os.environ.get("RPATRIG_QUEUE")):
        raise UsageError("name the queue: only a queue trigger's job has a default.")
    return queue
