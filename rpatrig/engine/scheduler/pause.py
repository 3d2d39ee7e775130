"""`pause` and `unpause`, of everything, a host or a folder."""

from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.definitions import Folder, Host, label, noun
from rpatrig.model.errors import ConflictError, InvalidError, UnconfirmedError, UsageError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.wording import command_line
from rpatrig.store import catalog

Part = Host | Folder | None  # None is everything
_PARTS: tuple[type[Host | Folder], ...] = (Host, Folder)


def part_named(tx: Txn, host: str | None, folder: str | None) -> Part:
    if host is not None and folder is not None:
        raise UsageError("--host and --folder cannot be combined.")
    if folder is not None:
        return catalog.get(tx.db, Folder, folder)
    return None if host is None else catalog.get(tx.db, Host, host)


def _save(tx: Txn, part: Part, until: float | None, *, paused: bool) -> str | None:
    """Store a pause or its end. Return what it is of and until when, if that has changed anything."""
    if part:
        changed = catalog.update(tx.db, part, paused=paused, paused_until=until) is not part
    else:
        before = catalog.installation(tx.db)
        changed = (before.all_paused, before.paused_until) != (paused, until)
        catalog.update_installation(
            tx.db, all_paused=paused, paused_until=until, successor=before.successor if paused else None
        )
    if not changed:
        return None
    what = label(part) if part else "everything"
    ending = f" until {times.readable(until, tx.zone)}" if until else ""
    kind = EventKind.PAUSED if paused else EventKind.UNPAUSED
    tx.record(Level.INFO, kind, f"{kind.capitalize()} {what}{ending}", subject=part.name if part else None)
    tx.db.announce()
    return f"{what} was {kind}{ending}"


def set_paused(
    tx: Txn,
    host: str | None,
    *,
    paused: bool,
    folder: str | None = None,
    until: float | None = None,
    confirmed: bool = False,
) -> None:
    """Pause or unpause one host or folder or, with no name, everything."""
    part = part_named(tx, host, folder)
    if until is not None and until <= tx.now:
        raise InvalidError(f"--until {times.readable(until, tx.zone)} is not in the future.")
    if part is None and (successor := catalog.successor(tx.db)):
        cause = f"this installation was moved to {successor}. If both run, work is done twice."
        if until:
            raise ConflictError(cause, "So its pause has no end.")
        if not paused and not confirmed:
            raise UnconfirmedError(cause, "Check --db or RPATRIG_DB. To go back to this one, use --yes.")
    if done := _save(tx, part, until, paused=paused):
        from rpatrig.engine import audit  # A pass needs none of the options that it loads.

        audit.record(tx, done)
    if not paused and part is None:
        for each in (each for kind in _PARTS for each in catalog.having(tx.db, kind, paused=True)):
            tx.warn(
                f"{label(each)} is still paused. Use {command_line('unpause', f'--{noun(type(each))}', each.name)}."
            )


def end_those_over(tx: Txn) -> bool:
    """End the pauses whose --until has come, and return whether there were any."""
    over: list[Part] = [part for kind in _PARTS for part in catalog.paused_until(tx.db, kind, tx.now)]
    if (until := catalog.installation(tx.db).paused_until) is not None and until <= tx.now:
        over.append(None)
    for part in over:
        _save(tx, part, None, paused=False)
    return bool(over)
