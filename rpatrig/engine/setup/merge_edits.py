"""Turning the options of an `edit` into the values to save."""

from typing import Any

from rpatrig.engine.transaction import Txn
from rpatrig.model import options, values
from rpatrig.model.definitions import Named, Process, Trigger
from rpatrig.model.errors import UsageError
from rpatrig.model.options import Given
from rpatrig.store import catalog


def merge(given: Given, unset: list[str], current: Given) -> Given:
    """Return the options that an edit changes, with None for those that it unsets.

    A given input or variable joins those that are there, and `--unset env.KEY` drops one.
    """
    if not given and not unset:
        raise UsageError("there is nothing to change.", "Give an option, or --unset OPTION.")
    changed: dict[str, Any] = dict.fromkeys(name for name in unset if "." not in name) | dict(given)
    for name in ("input", "env"):
        dropped = [each.partition(".")[2] for each in unset if each.startswith(f"{name}.")]
        if (name in given or dropped) and name not in unset:
            kept = {key: value for key, value in current.get(name, {}).items() if key not in dropped}
            changed[name] = kept | values.pairs(given.get(name, []))
    return changed


def current_options(tx: Txn, record: Named) -> Given:
    """Return what an edit is merged into: a definition's options and, for a trigger, its process's variables."""
    inherited = {}
    if isinstance(record, Trigger):
        inherited["env"] = options.written(catalog.get(tx.db, Process, record.process), tx.zone).get("env", {})
    return {**inherited, **options.written(record, tx.zone)}
