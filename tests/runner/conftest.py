"""Tests here run twice: with forked supervisors, and with the new interpreters that macOS gets."""

from pathlib import Path

import pytest

from rpatrig.system.boot import AS_ON_MACOS


@pytest.fixture(autouse=True, params=["forked", "spawned"])
def _each_way_to_detach(request, monkeypatch):
    if request.param == "spawned":
        monkeypatch.setenv(AS_ON_MACOS, "1")


def _adds_nothing(item):
    """Spawning is slow and has little to do with the database, so on PostgreSQL only one file tries it."""
    params = item.callspec.params if item.path.is_relative_to(Path(__file__).parent) else {}
    on_postgres = params.get("location") == "postgres" or "server" in item.fixturenames
    return params.get("_each_way_to_detach") == "spawned" and on_postgres and item.path.name != "test_supervisor.py"


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not _adds_nothing(item)]
