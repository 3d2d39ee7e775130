"""A computer's own files outrank a database that has lost commits, and a copy of a database has files of its own."""

import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import psutil
import pytest

from rpatrig.engine.jobs import job_control
from tests.support import postgres
from tests.support.shell import Shell, eventually, is_alive
from tests.support.world import World

NEVER = "0 0 1 1 *"

# For what does not depend on the kind of database.
on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


@pytest.fixture
def cli(world, shared_cli):
    """A shell on the world's database, with the world on the real clock."""
    world.engine.clock = time.time
    return shared_cli


def add_trigger(world, cli, name="t", before="", then="exit 3", **options):
    script = cli.gated(f"{name}.sh", before=f"echo {name} began; {before}", then=f"echo {name} ended; {then}")
    world.add_trigger(name, command=[script], cwd=str(cli.directory), path=cli.env["PATH"], **options)


def pending_job(world, cli, name="t", **options):
    add_trigger(world, cli, name, cron=NEVER, **options)
    return world.do(job_control.start_now, name, {})[0]


def remember(world):
    """Returns what puts the database back to this moment, in place, as a failover to a lagging standby does."""
    if not world.db.spans_computers:
        saved = sqlite3.connect(":memory:")
        with closing(sqlite3.connect(world.location)) as live:
            live.backup(saved)

        def put_file_back():
            with closing(saved), closing(sqlite3.connect(world.location)) as live:
                saved.backup(live)

        return put_file_back
    with world.engine.transaction("write") as tx:
        tables = tx.db.tables()
        last_ids = {table: tx.db.last_id(table) for table in ("jobs", "items", "events")}
        tx.db.run("CREATE SCHEMA standby;" + "".join(f"CREATE TABLE standby.{t} AS TABLE {t};" for t in tables))

    def put_rows_back():
        with world.engine.transaction("write") as tx:
            tx.db.run("SET LOCAL session_replication_role = replica")  # The tables come in any order.
            tx.db.run("".join(f"DELETE FROM {t}; INSERT INTO {t} TABLE standby.{t};" for t in tables))
            for table, last in last_ids.items():
                tx.db.run(f"ALTER SEQUENCE {table}_id_seq RESTART WITH {last + 1}")

    return put_rows_back


def wait_until_idle(cli):
    eventually(lambda: not cli.processes())


def results(world):
    return [(job.state, job.exit_code) for job in world.jobs()]


def test_a_live_job_is_not_started_again_after_a_real_failover(needs_postgres, tmp_path):
    server = postgres.Server()
    world, data, standby = World(server.new_database()), f"{server.directory}/data", f"{server.directory}/standby"
    cli, world.engine.clock = Shell(tmp_path, world.location), time.time
    try:
        pending_job(world, cli)
        server.stop()
        subprocess.run(["cp", "-a", data, standby], check=True)
        server.start()
        cli("tick")
        cli.started(1)
        server.stop("immediate")
        os.rename(data, f"{server.directory}/failed")
        os.rename(standby, data)
        server.start()
        world.restart()
        assert world.states() == ["pending"]
        assert "not started again" in cli("tick").stderr
        cli.release()
        wait_until_idle(cli)
        assert (results(world), len(cli.lines("started"))) == ([("faulted", 3)], 1)
    finally:
        cli.close()
        world.engine.close()
        server.remove()


@pytest.mark.parametrize("moment", ["is alive", "ends before the next pass", "had ended", "lost its supervisor"])
def test_a_job_that_the_database_shows_as_pending_is_not_started_again(world, cli, moment):
    pending_job(world, cli)
    go_back = remember(world)
    cli("tick")
    command = psutil.Process(cli.started(1)[1])
    if moment == "had ended":
        cli.release()
        wait_until_idle(cli)
    if moment == "lost its supervisor":
        (supervisor := command.parent()).kill()
        eventually(lambda: not is_alive(supervisor.pid))
    go_back()
    if moment == "ends before the next pass":
        cli.release()
        wait_until_idle(cli)
    cli("tick")
    if moment in ("is alive", "lost its supervisor"):
        assert world.states() == ["running"]
    cli.release()
    wait_until_idle(cli)
    if moment == "lost its supervisor":
        cli("tick")
    assert (results(world), len(cli.lines("started"))) == ([("faulted", None if "lost" in moment else 3)], 1)
    assert "database" in [event.kind for event in world.alerts()]


def test_a_job_whose_end_the_database_has_lost_gets_its_true_result_again(world, cli):
    pending_job(world, cli, then='echo 7 > "$RPATRIG_OUTPUT"')
    cli("tick")
    cli.started(1)
    go_back = remember(world)
    cli.release()
    wait_until_idle(cli)
    go_back()
    cli("tick")
    assert (results(world), world.job(1).output) == ([("successful", 0)], "7")


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_time_whose_firing_was_lost_too_does_not_run_twice(world, cli, has_ended):
    add_trigger(world, cli, at="now", jobs=2)
    go_back = remember(world)
    cli("tick")
    cli.started(2)
    if has_ended:
        cli.release()
        wait_until_idle(cli)
    go_back()
    cli("tick")
    cli.release()
    wait_until_idle(cli)
    assert len(cli.lines("started")) == 2
    assert [(job.state, "already ran here" in job.reason) for job in world.jobs()] == [("faulted", True)] * 2


def test_a_new_job_that_gets_the_id_of_a_lost_live_one_has_its_own_result_and_log(world, cli):
    go_back = remember(world)
    pending_job(world, cli, "lost")
    cli("tick")
    cli.started(1)
    go_back()
    assert pending_job(world, cli, "new", then="exit 0") == 1
    cli("tick")
    cli.started(2)
    cli.release()
    wait_until_idle(cli)
    assert (results(world), cli("job", "logs", 1).stdout) == ([("successful", 0)], "new began\nnew ended\n")


def test_an_approval_that_the_database_has_lost_does_not_run_the_job_once_more(world, cli):
    pending_job(world, cli, then='[ "$RPATRIG_RESUMED" ] || rpatrig job suspend')
    cli.release()
    cli("tick", "--wait")
    world.do(job_control.resume, world.job(1), "ada")
    go_back = remember(world)
    cli("tick", "--wait")
    wait_until_idle(cli)
    go_back()
    cli("tick", "--wait")
    assert (results(world), len(cli.lines("started"))) == ([("successful", 0)], 2)


def test_a_job_whose_suspension_the_database_has_lost_is_not_called_successful(world, cli):
    pending_job(world, cli, then="rpatrig job suspend")
    go_back = remember(world)
    cli.release()
    cli("tick", "--wait")
    wait_until_idle(cli)
    go_back()
    cli("tick", "--wait")
    assert (world.states(), len(cli.lines("started"))) == (["suspended"], 1)


@pytest.mark.parametrize(("kill", "result"), [(True, ("stopped", 137)), (False, ("faulted", 7))])
def test_a_second_run_is_found_when_the_database_has_lost_the_suspension_before_it(world, cli, kill, result):
    second_run = "echo >> resumed; until [ -e go-on ]; do sleep 0.02; done; exit 7"
    pending_job(world, cli, then=f'if [ "$RPATRIG_RESUMED" ]; then {second_run}; fi; rpatrig job suspend')
    cli("tick")
    cli.started(1)
    go_back = remember(world)
    cli.release()
    wait_until_idle(cli)
    cli("job", "resume", 1)
    cli("tick")
    eventually(lambda: cli.lines("resumed"))
    go_back()
    cli("job", "kill", 1) if kill else cli.write("go-on", "")
    wait_until_idle(cli)
    assert results(world) == [result]


@pytest.mark.parametrize("how", ["pg_dump", "template"])
def test_a_restored_copy_opens_paused_and_shares_no_file_with_its_original(server, tmp_path, how):
    import psycopg

    world = World(server.new_database())
    cli, world.engine.clock = Shell(tmp_path, world.location), time.time
    pending_job(world, cli)
    world.engine.close()
    if how == "template":
        name = world.location.partition("?")[0].rpartition("/")[2]
        with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE copy_of_{name} TEMPLATE {name}")
        copy = Shell(tmp_path, server.url(f"copy_of_{name}"))
    else:
        copy = Shell(tmp_path, server.new_database())
        dump = subprocess.check_output([postgres.programs() / "pg_dump", "--schema", "rpatrig", world.location])
        subprocess.run([postgres.programs() / "psql", copy.location], input=dump, check=True, capture_output=True)
    try:
        cli("tick")
        original = cli.started(1)[1]
        copy("tick")
        assert copy.states() == ["pending"]
        cli.gated("t.new", before="echo in the copy")
        os.replace(tmp_path / "t.new", tmp_path / "t.sh")
        copy("unpause")
        copy("tick")
        in_copy = copy.started(2)[1]
        copy("job", "kill", 1)
        wait_until_idle(copy)
        assert (is_alive(original), is_alive(in_copy)) == (True, False)
        cli.release()
        wait_until_idle(cli)
        logs = sorted(path.read_text() for path in tmp_path.glob(".local/share/rpatrig/*/logs/1.log"))
        assert (results(world), logs) == ([("faulted", 3)], ["in the copy\n", "t began\nt ended\n"])
    finally:
        copy.close()
        cli.close()
        world.engine.close()


def test_a_job_whose_work_directory_is_removed_stays_running_and_ends_with_its_true_result(world, cli):
    pending_job(world, cli)
    cli("tick")
    supervisor = psutil.Process(cli.started(1)[1]).parent()
    eventually(lambda: supervisor.status() == psutil.STATUS_SLEEPING)
    supervisor.suspend()  # So that the pass comes before it has made its files again.
    shutil.rmtree(world.db.workdir)
    cli("tick")
    assert world.states() == ["running"]
    supervisor.resume()
    cli.release()
    wait_until_idle(cli)
    assert (results(world), cli("job", "logs", 1).stdout) == ([("faulted", 3)], "t began\nt ended\n")


@on_sqlite
def test_a_job_with_no_work_directory_and_no_supervisor_is_still_found_and_can_be_killed(world, cli):
    pending_job(world, cli)
    cli("tick")
    command = psutil.Process(cli.started(1)[1])
    (supervisor := command.parent()).kill()
    eventually(lambda: not is_alive(supervisor.pid))
    shutil.rmtree(world.db.workdir)
    cli("tick")
    assert world.states() == ["running"]
    cli("job", "kill", 1)
    eventually(lambda: not is_alive(command.pid), 5)
    cli("tick")
    assert world.states() == ["stopped"]
