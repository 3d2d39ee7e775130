"""What adding, editing and deleting have in common, whatever the kind of thing: checks and the audit trail."""

import json
from collections.abc import Iterable
from typing import TypeVar

from rpatrig.engine.transaction import Txn
from rpatrig.model import definitions, options
from rpatrig.model.definitions import Account, Machine, Named, Process, Settings, Trigger
from rpatrig.model.events import EventKind, Level
from rpatrig.model.jobs import Job
from rpatrig.model.options import Given
from rpatrig.store import catalog
from rpatrig.store.catalog import R

User = Named | Job
T = TypeVar("T")

# Audit entries are kept for ever and travel to log collectors, and these often hold a token.
_NOT_AUDITED = ("env", "alert-command")
_encode = json.JSONEncoder(ensure_ascii=False).encode


def label(record: User) -> str:
    if isinstance(record, Job):
        return f"job {record.id}"
    return definitions.label(record)


def record(
    tx: Txn,
    message: str,
    detail: str | None = None,
    trigger: str | None = None,
    *,
    about: Named | None = None,
    changed: Iterable[str] = (),
    job_id: int | None = None,
) -> None:
    tx.record(
        Level.INFO,
        EventKind.AUDIT,
        f"{message} by {tx.caller.who}",
        detail=detail or None,
        trigger=about.name if isinstance(about, Trigger) else trigger,
        job_id=job_id,
        subject=label(about) if about else None,
        changed=" ".join(changed) or None,
    )


def shown(name: str, value: object) -> str:
    """Return an option's value, unless it may hold a secret."""
    return "(set)" if name in _NOT_AUDITED and value else _encode(value)


def without_secrets(written: Given) -> Given:
    return {name: "(set)" if name in _NOT_AUDITED and value else value for name, value in written.items()}


def described(tx: Txn, old: Named | Settings, new: Named | Settings) -> str:
    """Return what changed, an option to a line."""
    before, after = (options.written(record, tx.zone, defaults=True) for record in (old, new))
    names = [option.name for option in options.differing(old, new)]
    return "\n".join(f"{name}: {shown(name, before[name])} -> {shown(name, after[name])}" for name in names)


def save(tx: Txn, old: R | None, new: R) -> R:
    """Store a new or edited record, and audit it if any option changed."""
    if old is None:
        catalog.insert(tx.db, new)
        given = options.written(new, tx.zone)
        detail = "\n".join([f"{name}: {shown(name, value)}" for name, value in given.items() if name != "path"])
        record(tx, f"{label(new)} was added", detail, about=new, changed=["disabled"] if "disabled" in given else [])
    else:
        catalog.update(tx.db, old, **new._asdict())
        if changed := [option.name for option in options.differing(old, new)]:
            if isinstance(new, Trigger) and "disabled" in changed and not new.disabled:
                changed[changed.index("disabled")] = "enabled"
            owner = new.name if isinstance(new, Process) and new.implicit else None
            record(tx, f"{label(new)} was edited", described(tx, old, new), owner, about=new, changed=changed)
    if isinstance(new, Account | Machine):  # Where jobs can run is cached.
        tx.clear_cache()
    tx.db.announce()
    return new
