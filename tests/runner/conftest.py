"""Tests here run twice: with forked supervisors, and with the new interpreters that macOS gets."""

import os
from pathlib import Path

import pytest

from rpatrig.system.boot import AS_ON_MACOS


@pytest.fixture(autouse=True, params=["forked", "spawned"])
def _each_way_to_detach(request, monkeypatch):
    if request.param == "spawned":
        monkeypatch.setenv(AS_ON_MACOS, "1")


def _is_left_to_the_soak(item):
    """Spawning is slow, so without FULL_SIZE only the tests of supervisors themselves try it."""
    is_ours = item.path.is_relative_to(Path(__file__).parent)
    is_spawned = is_ours and item.callspec.params["_each_way_to_detach"] == "spawned"
    return is_spawned and item.path.name not in ("test_supervisor.py", "test_alerts.py")


def pytest_collection_modifyitems(items):
    if not os.environ.get("FULL_SIZE"):
        items[:] = [item for item in items if not _is_left_to_the_soak(item)]
