"""The installed package: noticing an upgrade, and running one of its modules in a new interpreter."""

import os
import sys

_INIT = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "__init__.py")


def _stamp() -> tuple[int, int] | None:
    try:
        status = os.stat(_INIT)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


_AS_LOADED = _stamp()


def was_replaced() -> bool:
    """Return whether the files on disk are no longer those that this process began with."""
    return _stamp() != _AS_LOADED


def interpreter_for(module: str) -> tuple[list[str], dict[str, str]]:
    """Return the command that runs a module, and the variable that lets it import what we can from any directory."""
    paths = os.pathsep.join(filter(os.path.isabs, sys.path))
    return [sys.executable, "-P", "-m", module], {"PYTHONPATH": paths}
