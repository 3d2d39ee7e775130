"""`world` and `shared_cli` run each test on SQLite and on PostgreSQL; `cli` runs it on SQLite."""

import importlib.util
import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import postgres
from tests.support.shell import Shell
from tests.support.world import World

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Without FULL_SIZE, PostgreSQL gets one case of each test. SQLite gets them all."""
    seen = set()

    def is_further_case(item):
        if getattr(item, "callspec", None) is None or item.callspec.params.get("location") != "postgres":
            return False
        test = item.nodeid.partition("[")[0]
        was_seen = test in seen
        seen.add(test)
        return was_seen

    if not os.environ.get("FULL_SIZE"):
        items[:] = [item for item in items if not is_further_case(item)]


@pytest.fixture(autouse=True)
def _away_from_the_users_files(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.startswith("RPATRIG_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def needs_postgres():
    if not postgres.programs() or not importlib.util.find_spec("psycopg"):
        reason = "PostgreSQL's server programs or psycopg are not installed"
        pytest.fail(reason) if os.environ.get("REQUIRE_POSTGRES") else pytest.skip(reason)


@pytest.fixture(scope="session")
def server(needs_postgres):
    running = postgres.Server()
    yield running
    running.remove()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    if request.param == "sqlite":
        yield str(tmp_path / "state.db")
        return
    server = request.getfixturevalue("server")
    yield (url := server.new_database())
    server.drop(url)  # Removing them all at the end, once they have reached the disk, takes far longer.


@pytest.fixture
def world(location):
    made = World(location)
    yield made
    made.engine.close()


@pytest.fixture
def watched(world):
    """A world with an alert command, whose part `sent` plays."""
    world.set(alert_command="true")
    world.tick()
    return world


@pytest.fixture
def cli(tmp_path):
    shell = Shell(tmp_path, tmp_path / "state.db")
    yield shell
    shell.close()


@pytest.fixture
def shared_cli(tmp_path, location):
    shell = Shell(tmp_path, location)
    yield shell
    shell.close()
