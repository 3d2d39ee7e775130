"""Set-ups that would lose commits or run jobs as the wrong user are refused, with the cause."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import rpatrig
from rpatrig.model.errors import RpatrigError
from tests.support.shell import Shell, eventually

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files to another user")


def hand_over(directory):
    for path in directory.rglob("*"):
        shutil.chown(path, "nobody")


def not_handed_over(directory):
    return [path for path in directory.rglob("*") if path.lstat().st_uid != pwd.getpwnam("nobody").pw_uid]


def test_a_state_file_with_another_hard_link_is_refused_under_both_names_until_one_goes(cli):
    cli("trigger", "add", "t", "--at", "now", "--shell", "echo >> ran")
    os.link(cli.location, other := cli.directory / "other.db")
    assert "another hard link" in cli.refused("tick")
    assert "another hard link" in cli.refused("queue", "create", "q", "--db", other)
    assert "another hard link" in cli("doctor", status=1).stdout
    assert list(cli.directory.glob("other.db*")) == [other]
    other.unlink()
    cli("tick", "--wait")
    assert cli.lines("ran") == [""]


def test_a_hard_link_made_while_the_file_is_open_stops_the_next_write(cli):
    cli("queue", "create", "q")
    with rpatrig.connect(cli.location) as connection:
        queue = connection.queue("q")
        queue.add({})
        os.link(cli.location, cli.directory / "other.db")
        with pytest.raises(RpatrigError, match="another hard link"):
            queue.add({})
        (cli.directory / "other.db").unlink()
        assert (queue.add({}), queue.counts()["new"]) == (2, 2)


def test_a_symbolic_link_to_the_state_file_is_the_same_installation(cli):
    cli("queue", "create", "q")
    (cli.directory / "link.db").symlink_to(cli.location)
    assert cli("queue", "add", "q", "{}", "--db", "link.db").stdout == "1\n"
    assert [path.name for path in cli.directory.glob("link.db*")] == ["link.db"]


@needs_root
def test_another_users_file_can_be_read_but_takes_no_pass_or_write(cli):
    cli("trigger", "add", "t", "--at", "now", "--shell", "echo >> ran")
    cli("queue", "create", "q")
    cli("backup", "backup.db")
    hand_over(cli.directory)
    for command in ("tick", "daemon", "queue add q {}", "item claim q", "restore backup.db --yes"):
        assert "belongs to nobody, and you are root" in cli.refused(*command.split(), timeout=20), command
    with rpatrig.connect(cli.location) as connection, pytest.raises(RpatrigError, match="belongs to nobody"):
        connection.queue("q").add({})
    assert cli.states() == []
    assert not_handed_over(cli.directory) == []


@needs_root
def test_a_refused_move_of_another_users_file_leaves_no_new_file(cli):
    cli("queue", "create", "q")
    cli("pause")
    hand_over(cli.directory)
    assert "belongs to nobody" in cli.refused("copy-to", "new.db")
    assert not_handed_over(cli.directory) == []


@needs_root
def test_a_pass_is_refused_in_another_users_work_directory_for_a_shared_database(tmp_path, server):
    cli = Shell(tmp_path, server.new_database())
    cli("trigger", "add", "t", "--at", "now", "--shell", "echo >> ran")
    cli("tick", "--no-start")
    hand_over(tmp_path)
    assert "belongs to nobody, and you are root" in cli.refused("tick")
    assert (cli.states(), not_handed_over(tmp_path)) == (["pending"], [])


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_is_not_utf8_is_refused_and_left_empty(cli, server, encoding):
    import psycopg

    with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE in_{encoding} ENCODING '{encoding}' TEMPLATE template0")
    url = server.url(f"in_{encoding.lower()}")
    message = cli.refused("queue", "create", "q", "--db", url)
    assert f"has the encoding {encoding}" in message
    assert "needs UTF8" in message
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT count(*) FROM pg_namespace WHERE nspname = 'rpatrig'").fetchone() == (0,)


@pytest.fixture
def pooler(server):
    """Starts PgBouncer before a new database, and gives the URL through it."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("PgBouncer is not installed")
    directory, started = Path(tempfile.mkdtemp(prefix="rpatrig-pool-", dir="/tmp")), []
    user = "nobody" if os.geteuid() == 0 else None

    def start(*settings):
        lines = [
            f"[databases]\n* = host={server.directory} user=rpatrig",
            f"[pgbouncer]\nunix_socket_dir = {directory}\nlisten_port = 5432\nauth_type = any",
            *settings,
        ]
        (directory / "pool.ini").write_text("\n".join(lines) + "\n")
        if user:
            shutil.chown(directory, user)
            hand_over(directory)
        started.append(subprocess.Popen([program, "--quiet", directory / "pool.ini"], user=user, cwd="/"))
        eventually((directory / ".s.PGSQL.5432").exists)
        return server.new_database().replace(server.directory, str(directory))

    yield start
    for process in started:
        process.kill()
        process.wait()
    shutil.rmtree(directory)


@pytest.mark.parametrize(
    "settings",
    [
        "pool_mode = transaction",
        "pool_mode = transaction\ndefault_pool_size = 1",
        "pool_mode = transaction\nserver_round_robin = 1",
        "pool_mode = statement",
    ],
    ids=["transaction", "one session", "round robin", "statement"],
)
def test_a_pooler_that_keeps_no_session_is_refused_and_its_sessions_are_left_as_they_were(pooler, settings):
    import psycopg

    url = pooler(settings)
    for _ in range(3):
        with pytest.raises(RpatrigError, match="pooler in transaction mode"):
            rpatrig.connect(url)
    with psycopg.connect(url, autocommit=True) as connection:
        assert connection.execute("SHOW enable_seqscan").fetchone() == ("on",)


def test_a_pooler_in_session_mode_works(tmp_path, pooler):
    cli = Shell(tmp_path, pooler("pool_mode = session"))
    try:
        cli("trigger", "add", "t", "--queue", "q", "--each-item", "--shell", 'echo "$RPATRIG_ITEM_ID" >> ran')
        cli.start("daemon")
        with rpatrig.connect(cli.location) as connection:
            queue = connection.queue("q")
            queue.add_many([{}] * 3)
            eventually(lambda: queue.counts()["successful"] == 3)
        assert cli.lines("ran") == ["1", "2", "3"]
    finally:
        cli.close()
