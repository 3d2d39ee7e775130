"""Several computers on one PostgreSQL server. Each has a home of its own, which is what tells them apart."""

import os
import signal
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest

from tests.support import postgres
from tests.support.shell import Shell, eventually


@pytest.fixture
def fleet(tmp_path, server):
    shell = Shell(tmp_path, server.new_database())
    yield shell
    shell.close()


@pytest.fixture
def own_server(needs_postgres):
    running = postgres.Server()
    yield running
    running.remove()


def computer(cli, host):
    return {"HOME": str(cli.directory / host)}


def join(cli, *hosts, runtimes=2):
    cli("machine", "add", "worker", "--runtimes", runtimes)
    for host in hosts:
        cli("host", "add", host, "--machine", "worker")
    return [cli.daemon(host, env=computer(cli, host)) for host in hosts]


def most_at_once(jobs):
    changes = sorted([(job["ended_at"], -1) for job in jobs] + [(job["started_at"], 1) for job in jobs])
    level = peak = 0
    for _, change in changes:
        level += change
        peak = max(peak, level)
    return peak


def test_three_daemons_fire_each_time_once_and_do_each_item_once(fleet):
    """FULL_SIZE=1 runs it with 1,000 firings and 20,000 items."""
    cli = fleet
    firings, items = (1000, 20_000) if os.environ.get("FULL_SIZE") else (60, 600)
    join(cli, "a", "b", "c")
    note = "echo $RPATRIG_TRIGGER >> fired"
    soon = [(datetime.now(UTC) + timedelta(seconds=seconds)).isoformat() for seconds in (8, 9, 10)]
    tables = [f'[triggers.t{n}]\nat = "{soon[n % 3]}"\nshell = "{note}"\n' for n in range(firings)]
    cli("apply", cli.write("setup.toml", "\n".join(tables)))
    limits = ["--max-jobs", 4, "--items-per-job", 10, "--each-item"]
    cli("trigger", "add", "pay", "--queue", "q", *limits, "--shell", "echo $RPATRIG_DATA_N >> done")
    cli("queue", "bulk-add", "q", "-", stdin="n\n" + "".join(f"{n}\n" for n in range(items)))
    eventually(lambda: len(cli.lines("fired")) >= firings and len(cli.lines("done")) >= items, timeout=300)
    eventually(lambda: set(cli.states()) == {"successful"})
    assert Counter(cli.lines("fired")) == Counter(f"t{n}" for n in range(firings))
    assert sorted(map(int, cli.lines("done"))) == list(range(items))
    jobs = cli.json("job", "list")
    assert most_at_once([job for job in jobs if job["trigger"] == "pay"]) <= 4
    assert all(1 <= most_at_once([job for job in jobs if job["host"] == host]) <= 2 for host in "abc")


def test_stop_and_logs_work_from_another_computer(fleet):
    cli = fleet
    join(cli, "a")
    cli("trigger", "add", "t", "--at", "now", "--", cli.gated(before="echo from a"))
    cli.started(1)
    assert 'running on host "a"' in cli("job", "logs", 1).stderr
    assert "is connected" in cli.refused("job", "kill", 1, "--lost")
    cli("job", "stop", 1)
    cli("job", "wait", 1, status=1)
    assert cli.states() == ["stopped"]
    assert cli("job", "logs", 1).stdout.startswith("from a\n")


def test_a_host_name_is_bound_to_one_computer(fleet):
    cli = fleet
    cli("queue", "create", "q")
    cli("tick")
    assert os.uname().nodename in [host["name"] for host in cli.json("host", "list")]
    assert "is bound to" in cli.refused("tick", env=computer(cli, "other"))
    cli("host", "unbind", os.uname().nodename)
    cli("tick", env=computer(cli, "other"))


def test_a_dead_hosts_item_waits_until_its_job_is_declared_lost(fleet):
    cli = fleet
    cli("settings", "set", "host-timeout", "4s")
    cli("queue", "create", "q", "--retries", 1, "--retry-abandoned")
    [daemon] = join(cli, "a")
    cli("trigger", "add", "t", "--queue", "q", "--each-item", "--", cli.gated())
    cli("queue", "add", "q", "{}")
    pid = cli.started(1)[1]
    for victim in (daemon.pid, psutil.Process(pid).ppid(), pid):
        os.kill(victim, signal.SIGKILL)
    join(cli, "b")
    cli("trigger", "add", "other", "--at", "now", "--", "true")
    eventually(lambda: 'Host "a" is unresponsive' in cli("events", "--level", "error").stdout)
    eventually(lambda: cli.states() == ["running", "successful"])
    assert cli.json("item", "show", 1)["attempts"] == 1
    cli.release()
    cli("job", "kill", 1, "--lost")
    eventually(lambda: cli.json("item", "show", 1)["state"] == "successful")
    assert (cli.job(1)["state"], cli.job(3)["host"]) == ("faulted", "b")


def test_everything_carries_on_after_the_server_restarts(tmp_path, own_server):
    cli = Shell(tmp_path, own_server.new_database())
    try:
        cli("settings", "set", "misfire-grace", "1s")
        [daemon] = join(cli, "a", runtimes=4)
        cli("trigger", "add", "long", "--at", "now", "--", cli.gated(then="exit 42"))
        pay = cli.gated("item.sh", then="echo $RPATRIG_ITEM_ID >> done")
        cli("trigger", "add", "pay", "--queue", "q", "--each-item", "--", pay)
        cli("queue", "bulk-add", "q", "-", stdin="n\n1\n2\n3\n")
        cli.started(2)
        cli("trigger", "add", "often", "--every", "1s", "--", "true")
        own_server.stop("immediate")
        cli.release()
        assert "cannot use postgresql://" in cli.refused("job", "list")
        away_since = os.times().elapsed
        eventually(lambda: os.times().elapsed > away_since + 3)  # Longer than the grace.
        own_server.start()
        eventually(lambda: cli.json("queue", "show", "q")["counts"]["successful"] == 3)
        eventually(lambda: cli.job(1)["exit_code"] == 42)
        eventually(lambda: cli.json("events", "--kind", "missed", "--trigger", "often"))
        assert (cli.lines("done"), daemon.poll()) == (["1", "2", "3"], None)
    finally:
        cli.close()


@pytest.mark.parametrize(
    "url", ["{url}&password=hunter2", "postgresql://me:hunter2@/none?host=/nowhere", "postgresql://me:hun@ter2@/x"]
)
def test_no_password_is_shown(fleet, url):
    cli = fleet
    cli.env["RPATRIG_DB"] = url.format(url=cli.location)
    said = [
        cli(*command, status=None)
        for command in (
            ["trigger", "add", "t", "--at", "now", "--shell", "env; exit 1"],
            ["tick", "--wait"],
            ["copy-to", "copy.db"],
            ["events", "--json"],
            ["status", "--json"],
            ["doctor"],
            ["service", "cron"],
            ["backup", "backup.db"],
        )
    ]
    assert not [result for result in said if "ter2" in result.stdout + result.stderr]


def test_a_job_reaches_a_server_that_asks_for_a_password(tmp_path, own_server):
    import psycopg

    url = own_server.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("ALTER ROLE rpatrig PASSWORD 'hun:ter\\2'")
    own_server.stop()
    Path(own_server.directory, "data/pg_hba.conf").write_text("local all all scram-sha-256\n")
    own_server.start()
    cli = Shell(tmp_path, f"{url}&password=hun%3Ater%5C2")
    cli(
        "trigger",
        "add",
        "t",
        "--at",
        "now",
        "--shell",
        'env; rpatrig job list && rpatrig job suspend --db "$(cat url)"',
    )
    cli.write("url", cli.location)
    cli("tick", "--wait")
    assert cli.states() == ["suspended"]
    assert "hun" not in cli("job", "logs", 1).stdout


def test_an_installation_moves_to_postgresql_and_back_whole(cli, server):
    cli("calendar", "add-days", "BankHoliday", "2090-01-01", "--name", "元旦")
    cli("queue", "create", "q", "--unique", "--retries", 1)
    cli("trigger", "add", "t", "--queue", "q", "--each-item", "--shell", "echo hello; test $RPATRIG_ITEM_ID = 1")
    cli("trigger", "add", "daily", "--cron", "0 9 * * *", "--calendar", "BankHoliday", "--", "true")
    for reference in "abc":
        cli("queue", "add", "q", '{"amount": 1.10}', "--reference", reference)
    cli("tick", "--wait")
    cli("item", "delete", 3)

    def everything(database):
        commands = (["export"], ["job", "list", "--json"], ["item", "show", 2, "--json"], ["job", "logs", 1])
        return [cli("--db", database, *command).stdout for command in (*commands, ["trigger", "list", "--json"])]

    url, before = server.new_database(), everything(cli.location)
    cli("copy-to", url)
    assert everything(url) == before
    assert "not empty" in cli.refused("copy-to", url)
    cli("--db", url, "copy-to", "back.db")
    assert everything("back.db") == before
    assert "has moved" in cli.refused("--db", url, "queue", "add", "q", "--reference", "d")
    assert "paused" in cli("--db", url, "status", "--check", status=1).stdout
    cli("--db", url, "unpause", "--yes")
    for database in (url, "back.db"):
        assert cli("--db", database, "queue", "add", "q", "--reference", "d").stdout == "4\n"
        cli.refused("--db", database, "queue", "add", "q", "--reference", "a")
        cli("--db", database, "item", "claim", "q")


def test_an_installation_with_a_running_job_is_not_moved(cli):
    cli("trigger", "add", "t", "--at", "now", "--", cli.gated())
    cli("tick")
    assert "pause --wait" in cli.refused("copy-to", "copy.db")
    assert not (cli.directory / "copy.db").exists()
