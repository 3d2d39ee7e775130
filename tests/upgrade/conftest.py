"""`new` is today's program and `old` the release with format 1, on one database, of each kind in turn."""

import pytest

from tests.upgrade import frozen, released


@pytest.fixture(scope="session")
def released_package(tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    if not released.unpack(directory):
        pytest.skip(f"git, or its commit {released.COMMIT}, is missing")
    return directory


@pytest.fixture
def new(shared_cli):
    return shared_cli


@pytest.fixture
def old(new, released_package):
    shell = released.Released(new.directory, new.location, released_package)
    yield shell
    shell.close()


@pytest.fixture
def format_1(new):
    """Today's program, on the frozen installation, which it has not yet opened."""
    frozen.load(new)
    return new
