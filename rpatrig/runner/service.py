"""The command and variables with which cron or systemd runs rpatrig."""

import os
import sys
from collections.abc import Callable

from rpatrig.model import values
from rpatrig.runner import environment
from rpatrig.store import opening


def variables(location: str, warn: Callable[[str], None]) -> dict[str, str]:
    """Return the variables that name the database, without any password.

    It goes in a variable, as a `tick` without arguments starts fastest.
    """
    db = opening.backend(location)
    if not db.spans_computers:
        if not os.path.exists(db.location):
            warn(f"Warning: there is no state file at {db.label} yet. Passes fail until something is set up.")
        return {"RPATRIG_DB": os.path.abspath(location)}
    from rpatrig.store.backends.postgres_address import Address

    address = Address(location)
    if address.secrets:
        warn("The password is left out. Put it in ~/.pgpass, with mode 600, and others in ~/.pg_service.conf.")
    return {"RPATRIG_DB": address.without_secrets(), **address.variables()}


def argv(verb: str, host: str | None) -> list[str]:
    """Return the command that runs `tick` or `daemon`, by its absolute path."""
    script = os.path.join(environment.scripts_directory(), "rpatrig")
    program = [script] if os.access(script, os.X_OK) else [sys.executable, "-m", "rpatrig"]
    return [*program, verb, *([] if host is None else ["--host", values.name(host)])]
