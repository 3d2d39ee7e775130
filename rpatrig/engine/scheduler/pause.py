"""`pause` and `unpause`."""

from rpatrig.engine import audit
from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Host
from rpatrig.model.errors import UnconfirmedError
from rpatrig.model.events import EventKind, Level
from rpatrig.model.wording import quoted
from rpatrig.store import catalog


def set_paused(tx: Txn, name: str | None, *, paused: bool, confirmed: bool = False) -> None:
    """Pause or unpause one host or, with no name, everything."""
    if name is None:
        before = catalog.installation(tx.db)
        if before.successor and not paused and not confirmed:
            cause = f"this installation was moved to {before.successor}. If both run, work is done twice."
            raise UnconfirmedError(cause, "Check --db or RPATRIG_DB. To go back to this one, use --yes.")
        changed = before.all_paused != paused
        catalog.update_installation(tx.db, all_paused=paused, **({} if paused else {"successor": None}))
    else:
        host = catalog.get(tx.db, Host, name)
        changed = catalog.update(tx.db, host, paused=paused) is not host
    if changed:
        what = "everything" if name is None else f"host {quoted(name)}"
        tx.record(
            Level.INFO,
            EventKind.PAUSED if paused else EventKind.UNPAUSED,
            f"{'Paused' if paused else 'Unpaused'} {what}",
            subject=name,
        )
        audit.record(tx, f"{what} was {'paused' if paused else 'unpaused'}")
        tx.db.announce()
    if not paused and name is None:
        for host in catalog.having(tx.db, Host, paused=True):
            tx.warn(f"host {quoted(host.name)} is still paused. Use `rpatrig unpause --host`.")
