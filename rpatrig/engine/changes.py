"""What adding, editing and deleting have in common, whatever the kind of thing: checks and the audit trail."""

import json
import os
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from rpatrig.engine.session import Txn
from rpatrig.model import options, values
from rpatrig.model.activity import Job
from rpatrig.model.errors import RpatrigError, listed, quoted
from rpatrig.model.options import Given
from rpatrig.model.records import Account, Machine, Named, Settings, Trigger, noun
from rpatrig.store import catalog
from rpatrig.store.catalog import R
from rpatrig.system import users

User = Named | Job
T = TypeVar("T")

# Audit entries are kept for ever and travel to log collectors, and these often hold a token.
_NOT_AUDITED = ("env", "alert-command")
_encode = json.JSONEncoder(ensure_ascii=False).encode


class InUseError(RpatrigError):
    """Something cannot go, or change like that, while other things use it."""


def label(record: User) -> str:
    if isinstance(record, Job):
        return f"job {record.id}"
    return f"{noun(type(record))} {quoted(record.name)}"


def asked_once(tx: Txn, question: Hashable, answer: Callable[[], T]) -> T:
    """For what each of thousands of triggers asks alike. A change of accounts or machines has it asked again."""
    answers: dict[Hashable, T] = tx.answers
    if question not in answers:
        answers[question] = answer()
    return answers[question]


def _forget_answers(tx: Txn, changed: Named) -> None:
    if isinstance(changed, Account | Machine):
        tx.answers.clear()


def current_directory() -> str:
    """The current directory by the name that the shell came by, so that a link such as `current` is followed."""
    with suppress(OSError):
        if os.path.isabs(named := os.environ.get("PWD", "")) and os.path.samefile(os.path.normpath(named), "."):
            return os.path.normpath(named)
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise RpatrigError("the current directory no longer exists.", "Change to one that does.") from None


def current_path() -> str:
    return os.environ.get("PATH") or os.defpath


def read(tx: Txn, kind: type, given: Given, directory: str = "", zone: ZoneInfo | None = None) -> dict[str, Any]:
    return options.read(kind, given, values.Origin(zone or tx.zone, tx.now, directory or current_directory()))


def draft(tx: Txn, base: R, given: Given, directory: str = "") -> R:
    """`base` with these options laid over it."""
    values.name(base.name)
    return base._replace(**read(tx, type(base), given, directory))  # type: ignore[return-value]


def audit(
    tx: Txn,
    message: str,
    detail: str | None = None,
    trigger: str | None = None,
    *,
    about: Named | None = None,
    changed: Iterable[str] = (),
) -> None:
    tx.record(
        "info",
        "audit",
        f"{message} by {users.operator()}",
        detail=detail or None,
        trigger=about.name if isinstance(about, Trigger) else trigger,
        subject=label(about) if about else None,
        changed=" ".join(changed) or None,
    )


def shown(name: str, value: object) -> str:
    """An option's value, unless it may hold a secret."""
    return "(set)" if name in _NOT_AUDITED and value else _encode(value)


def without_secrets(written: Given) -> Given:
    return {name: "(set)" if name in _NOT_AUDITED and value else value for name, value in written.items()}


def described(tx: Txn, old: Named | Settings, new: Named | Settings) -> str:
    """What changed, an option to a line."""
    before, after = (options.written(record, tx.zone, defaults=True) for record in (old, new))
    names = [option.name for option in options.differing(old, new)]
    return "\n".join(f"{name}: {shown(name, before[name])} -> {shown(name, after[name])}" for name in names)


def save(tx: Txn, old: R | None, new: R) -> R:
    """Store a new or edited record, and audit it if any option changed."""
    if old is None:
        catalog.insert(tx.db, new)
        given = options.written(new, tx.zone)
        detail = "\n".join([f"{name}: {shown(name, value)}" for name, value in given.items() if name != "path"])
        audit(tx, f"{label(new)} was added", detail, about=new, changed=["disabled"] if "disabled" in given else [])
    else:
        catalog.update(tx.db, old, **new._asdict())
        if changed := [option.name for option in options.differing(old, new)]:
            if isinstance(new, Trigger) and "disabled" in changed and not new.disabled:
                changed[changed.index("disabled")] = "enabled"
            audit(tx, f"{label(new)} was edited", described(tx, old, new), about=new, changed=changed)
    _forget_answers(tx, new)
    tx.db.announce()
    return new


def remove(tx: Txn, record: Named, used_by: Iterable[User] = ()) -> None:
    refuse_if_used(f"{label(record)} cannot be deleted", used_by)
    catalog.delete(tx.db, record)
    _forget_answers(tx, record)
    audit(tx, f"{label(record)} was deleted", about=record)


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
        raise RpatrigError(f"{label(existing)} already exists, and differs in: {names}.", hint)
    return existing
