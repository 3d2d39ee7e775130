"""What adding, editing and deleting have in common, whatever the kind of thing."""

import os
from collections.abc import Iterable
from typing import Any
from zoneinfo import ZoneInfo

from rpatrig.engine import audit
from rpatrig.engine.audit import User, label
from rpatrig.engine.transaction import Txn
from rpatrig.model import options, values
from rpatrig.model.definitions import Account, Machine, Named, noun
from rpatrig.model.errors import ConflictError, InUseError
from rpatrig.model.incidents import topic
from rpatrig.model.options import Given
from rpatrig.model.wording import listed
from rpatrig.store import catalog, incidents
from rpatrig.store.catalog import R


def read(tx: Txn, kind: type, given: Given, directory: str = "", zone: ZoneInfo | None = None) -> dict[str, Any]:
    return options.read(
        kind, given, values.Origin(zone or tx.zone, tx.now, directory or tx.caller.existing_directory(), tx.caller.home)
    )


def draft(tx: Txn, base: R, given: Given, directory: str = "") -> R:
    """Return `base` with these options laid over it."""
    values.name(base.name)
    return base._replace(**read(tx, type(base), given, directory))  # type: ignore[return-value]


def remove(tx: Txn, record: Named, used_by: Iterable[User] = ()) -> None:
    refuse_if_used(f"{label(record)} cannot be deleted", used_by)
    catalog.delete(tx.db, record)
    incidents.forget(tx.db, topic(record))
    if isinstance(record, Account | Machine):
        tx.clear_cache()
    audit.record(tx, f"{label(record)} was deleted", about=record)


def refuse_if_used(refusal: str, used_by: Iterable[User]) -> None:
    if found := [label(user) for user in used_by]:
        hint = "Edit or delete what uses it first; a job can be ended with `rpatrig job stop`."
        raise InUseError(f"{refusal}: it is used by {listed(found)}.", hint)


def _same_file(option: options.Option, *records: Named) -> bool:
    paths = [getattr(record, option.column) for record in records]
    return option.type is values.PATH and all(paths) and len(set(map(os.path.realpath, paths))) == 1


def same_as(existing: R, wanted: R, edit_with: str = "") -> R:
    """Let an `add` be repeated, so that a set-up script can run twice; refuse one that differs."""
    if differing := [each for each in options.differing(existing, wanted) if not _same_file(each, existing, wanted)]:
        names = ", ".join(option.name for option in differing)
        edit_with = edit_with or f"{noun(type(existing))} edit"
        hint = f"Change it with `rpatrig {edit_with}`, or choose another name."
        raise ConflictError(f"{label(existing)} already exists, and differs in: {names}.", hint)
    return existing
