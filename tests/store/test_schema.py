"""The schema and its version."""

import hashlib

import pytest

from rpatrig.engine.installation import open_engine
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import RpatrigError, StorageError
from rpatrig.store import catalog, schema


def test_a_later_migration_is_applied_once_and_keeps_the_data(world, monkeypatch):
    world.add_trigger("t", every="1h")
    later = """
        CREATE TABLE later (name {name}, inputs TEXT DEFAULT '{}', asks TEXT DEFAULT 'a; b?');
        -- only: sqlite
        INSERT INTO later (name) VALUES ('sqlite');
        -- only: postgres
        INSERT INTO later (name) VALUES ('postgres');"""
    migrations = [*schema.migrations(), later.replace("        ", "")]
    monkeypatch.setattr(schema, "migrations", lambda: migrations)
    monkeypatch.setattr(schema, "VERSION", schema.VERSION + 1)
    world.restart()
    world.restart()
    assert world.db.rows("SELECT * FROM later") == [(world.db.dialect["database"], "{}", "a; b?")]
    assert world.trigger("t").every == 3600
    monkeypatch.undo()
    with pytest.raises(RpatrigError, match="newer rpatrig"):
        open_engine(world.location)


def test_the_format_is_the_number_of_migrations():
    assert len(schema.migrations()) == schema.VERSION


def test_the_released_migration_is_as_it_was():
    assert hashlib.sha256(schema.migrations()[0].encode()).hexdigest().startswith("5cd6baace6e52b83")


def test_the_database_itself_refuses_a_second_trigger_on_a_queue(world):
    world.add_trigger("t", queue="q")
    with pytest.raises(StorageError):
        world.do(lambda tx: catalog.insert(tx.db, Trigger("second", "t", queue="q")))


def test_the_views_show_readable_times(world):
    world.add_trigger("t", queue="q")
    world.add_item("q")
    world.tick()
    for view, column in (("job_history", "started_at"), ("item_history", "added_at"), ("event_history", "at")):
        assert str(world.db.value(f"SELECT {column} FROM {view}")).startswith("2027-03-01")


def test_commits_are_durable(world):
    if world.db.spans_computers:
        assert world.db.value("SHOW synchronous_commit") == "on"
    else:
        assert (world.db.value("PRAGMA journal_mode"), world.db.value("PRAGMA synchronous")) == ("wal", 2)


def test_racing_first_commands_make_one_installation(shared_cli):
    racers = [shared_cli.start("queue", "create", f"q{number}") for number in range(6)]
    assert [racer.wait(60) for racer in racers] == [0] * 6
    assert len(shared_cli.json("queue", "list")) == 6
