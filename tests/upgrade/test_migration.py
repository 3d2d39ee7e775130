"""The step from format 1 to today's: made once, whole or not at all, and never by `doctor`."""

import stat
from pathlib import Path

import pytest

from tests.support.shell import Shell
from tests.upgrade import databases, frozen, released

# Setting the version is part of every migration.
FAIL_AT_THE_VERSION = {
    "sqlite": "CREATE TRIGGER fail AFTER UPDATE OF version ON installation BEGIN SELECT RAISE(ABORT, 'no way'); END",
    "postgres": """
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no way'; END $$;
        CREATE TRIGGER fail AFTER UPDATE OF version ON installation FOR EACH ROW EXECUTE FUNCTION fail()
    """,
}


def copy_of(shell):
    return Path(f"{shell.location}.format-1")


@pytest.fixture
def fresh(request, location, tmp_path):
    """Another database of the same kind, which today's program has just created."""
    other = request.getfixturevalue("server").new_database() if databases.is_postgres(location) else tmp_path / "new.db"
    Shell(tmp_path, other)("queue", "create", "q")
    return str(other)


def test_racing_first_commands_migrate_once_and_to_the_schema_of_a_fresh_database(format_1, fresh):
    racers = [format_1.start("queue", "create", f"racer-{number}") for number in range(4)]
    assert [racer.wait(60) for racer in racers] == [0] * 4
    assert len(databases.rows(format_1.location, "SELECT name FROM queues WHERE name LIKE 'racer-%'")) == 4
    assert databases.version(format_1.location) == databases.version(fresh) > 1
    assert databases.schema(format_1.location) == databases.schema(fresh)
    if not databases.is_postgres(fresh):
        assert databases.version(str(copy_of(format_1))) == 1


def test_a_migration_that_fails_midway_changes_nothing_and_can_be_made_later(format_1):
    location = format_1.location
    databases.run(location, FAIL_AT_THE_VERSION[frozen.kind(location)])
    before = databases.contents(location)
    assert "no way" in format_1.refused("queue", "list", timeout=30)
    assert databases.contents(location) == before
    databases.run(location, "DROP FUNCTION fail CASCADE" if databases.is_postgres(location) else "DROP TRIGGER fail")
    format_1("queue", "list")
    assert databases.version(location) > 1


def test_an_exact_and_private_copy_of_the_old_file_is_kept(cli, released_package):
    frozen.load(cli)
    before = databases.contents(cli.location)
    cli("queue", "create", "later", umask=0)
    assert stat.S_IMODE(copy_of(cli).stat().st_mode) == 0o600
    assert databases.contents(str(copy_of(cli))) == before
    way_back = released.Released(cli.directory, copy_of(cli), released_package)
    assert way_back.json("job", "list", now=frozen.FROZEN_AT) == frozen.printed(cli)["job list"]


def test_doctor_does_not_migrate_and_warns_that_the_next_command_will(format_1):
    before = databases.contents(format_1.location)
    findings = format_1.json("doctor")
    [warning] = [each for each in findings if "format 1" in each["message"]]
    assert warning["level"] == "warning"
    assert "next command" in f"{warning['message']} {warning['hint']}"
    assert databases.contents(format_1.location) == before
    assert not list(format_1.directory.glob("*.format-1"))


def test_an_installation_that_was_not_paused_is_not_paused_afterwards(format_1):
    assert format_1.json("status")["paused"] is False
    assert format_1.json("item", "claim", "by-hand")["reference"] == "new"


def test_a_paused_installation_stays_paused_until_it_is_unpaused(format_1):
    databases.run(format_1.location, "UPDATE installation SET paused = TRUE")
    assert format_1.json("status")["paused"] is True
    format_1("item", "claim", "by-hand", status=3)
    format_1("unpause")
    assert format_1.json("item", "claim", "by-hand")["reference"] == "new"


def test_a_queue_keeps_its_retries(format_1):
    claim = format_1.json("item", "claim", "invoices")["claim"]
    assert format_1.json("item", "fail", claim)["state"] == "new"
    assert format_1.json("queue", "show", "invoices")["retries"] == 2
