"""Opening an installation, and creating a new one."""

import os
import time

from rpatrig.engine.transaction import Clock, Engine
from rpatrig.model import locations, times
from rpatrig.model.caller import Caller
from rpatrig.model.definitions import (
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
from rpatrig.model.errors import InvalidError, RpatrigError, UnsuitableError
from rpatrig.store import catalog, opening
from rpatrig.store.backends.database import Database
from rpatrig.store.backends.sqlite import MEMORY

DEFAULT_LOCATION = "~/.local/share/rpatrig/rpatrig.db"
BUILT_IN = (Folder(DEFAULT), Account(DEFAULT), Machine(DEFAULT, 8), Host(LOCAL_HOST), Calendar("BankHoliday"))
_NOBODY = Caller()


def locate(named: str | None, caller: Caller) -> str:
    """Return the path or address to use: the one named, else the caller's usual one, else the default."""
    if named == "":
        raise InvalidError("the database's name is empty.", "Give --db a path or a URL.")
    location = locations.expand_home(named or caller.database or DEFAULT_LOCATION, caller.home)
    # What a user names is a file, even under SQLite's name for a database that vanishes.
    return os.path.join(caller.existing_directory(), location) if location == MEMORY else location


def is_missing(location: str) -> bool:
    """Return whether this names a state file that does not exist yet."""
    return not locations.is_address(location) and not os.path.exists(location)


def open_engine(
    location: str, clock: Clock | None = None, caller: Caller = _NOBODY, *, create: bool = False, upgrade: bool = True
) -> Engine:
    """Open the installation at a path or address. Only one that was created with a clock takes one."""

    def populate(db: Database) -> None:
        new = Installation(token=os.urandom(8).hex(), rehearsal=clock is not None, origin=db.origin())
        catalog.create_installation(db, new, Settings(timezone=caller.timezone()))
        for record in BUILT_IN:
            catalog.insert(db, record)

    db = opening.open_database(location, populate if create else None, upgrade=upgrade)
    if clock:
        try:
            _check_takes_pinned_time(db)
        except RpatrigError:
            db.close()
            raise
    return Engine(db, clock, caller)


def connect(location: str, caller: Caller, *, create: bool = False, upgrade: bool = True) -> Engine:
    """Open the installation under the caller's pinned time, if it has one, and otherwise under the real clock."""
    if _read_pinned_time(caller, "UTC") is None:
        return open_engine(location, None, caller, create=create, upgrade=upgrade)
    engine = open_engine(location, time.time, caller, create=create, upgrade=upgrade)
    pinned = pinned_time(engine.db, caller) or 0.0
    engine.clock = lambda: pinned
    return engine


def stand_in(caller: Caller) -> Engine:
    """Create an installation in memory, to try something on before any file exists."""
    return connect(MEMORY, caller, create=True)


def pinned_time(db: Database, caller: Caller) -> float | None:
    """Return the caller's pinned time as this database reads it, provided that the database takes one."""
    if (pinned := _read_pinned_time(caller, catalog.settings(db).timezone)) is not None:
        _check_takes_pinned_time(db)
    return pinned


def _read_pinned_time(caller: Caller, zone_name: str) -> float | None:
    if caller.pinned_time is None:
        return None
    try:
        return times.parse_time(caller.pinned_time, times.zone(zone_name), time.time())
    except RpatrigError as error:
        raise InvalidError(f"RPATRIG_NOW: {error.message}", error.hint) from None


def _check_takes_pinned_time(db: Database) -> None:
    if not catalog.installation(db).rehearsal:
        raise UnsuitableError(
            f"RPATRIG_NOW pins the clock, but {db.label} was created under the real one.",
            "Unset RPATRIG_NOW, or rehearse on a new file with --db.",
        )
