"""Each test here runs twice: with forked supervisors, and with the new interpreters that macOS gets."""

import pytest

from rpatrig.system.boot import AS_ON_MACOS


@pytest.fixture(autouse=True, params=["forked", "spawned"])
def _each_way_to_detach(request, monkeypatch):
    if request.param == "spawned":
        monkeypatch.setenv(AS_ON_MACOS, "1")
