"""Chains through the installed command, with real jobs."""

import json

from tests.support.shell import eventually

SETUP = """
[locks.erp]
limit = 2

[triggers.last]
after = ["first"]
after-queue = ["q"]
approval = true
blackout = ["sat 03:00-03:01"]
lock = ["erp"]
shell = 'echo "$RPATRIG_APPROVED_BY $RPATRIG_SCHEDULED_FOR ${RPATRIG_UPSTREAM:-no} $(wc -c < $RPATRIG_UPSTREAM_FILE)"'

[triggers.first]
cron = "30 0 1 1 *"
timezone = "Asia/Tokyo"
retries = 1
retry-delay = "0"
retry-backoff = 1.5
shell = '[ $RPATRIG_ATTEMPT = 2 ] && cp result $RPATRIG_OUTPUT'

[triggers.work]
queue = "q"
each-item = true
command = ["true"]
"""


def test_a_file_in_any_order_gives_a_chain_that_runs_and_survives_export(shared_cli):
    cli = shared_cli
    cli.env |= {"RPATRIG_NOW": "2027-01-04T12:00Z", "SUDO_USER": "maria"}
    cli("apply", "-", stdin=SETUP)
    assert cli.json("apply", "-", "--prune", stdin=cli("export").stdout)["changes"] == []
    cli("queue", "add", "q", "{}")
    for year, result in (("2026", "7"), ("2027", json.dumps("x" * 200_000))):
        cli.write("result", result)
        cli("trigger", "start-now", "first", "--for", f"{year}-01-01")
        cli("tick", "--wait")
        cli("job", "approve", cli.json("job", "list", "--state", "suspended")[0]["id"])
        cli("tick", "--wait")
    first, second = (cli("job", "logs", job["id"]).stdout for job in cli.json("job", "list", "--trigger", "last"))
    assert first == 'maria 2026-01-01T00:30:00+09:00 {"first": 7} 12\n'
    assert second == "maria 2027-01-01T00:30:00+09:00 no 200013\n"


def test_the_daemon_notices_that_a_queue_is_worked_off_from_outside(cli):
    cli("queue", "create", "q")
    cli("queue", "add", "q", "{}")
    cli("trigger", "add", "report", "--at", "now", "--after-queue", "q", "--", "true")
    cli.daemon()
    cli("item", "complete", cli.json("item", "claim", "q")["claim"])
    eventually(lambda: cli.states() == ["successful"])


def test_a_file_can_turn_a_chain_around_but_not_close_it(cli):
    tables = {name: f'[triggers.{name}]\ncommand = ["true"]\n' for name in "ab"}
    cli("apply", "-", stdin=f'{tables["a"]}manual = true\n{tables["b"]}after = "a"')
    cli("apply", "-", stdin=f'{tables["a"]}after = "b"\n{tables["b"]}manual = true')
    assert "in a loop" in cli.refused("apply", "-", stdin=f'{tables["a"]}after = "b"\n{tables["b"]}after = "a"')
    assert "others wait for it" in cli.refused("apply", "-", "--prune", stdin=f'{tables["a"]}after = "b"')
    cli("apply", "-", "--prune", stdin="[settings]")
    assert cli.json("trigger", "list") == []


def test_lists_say_what_holds_a_job(shared_cli):
    cli = shared_cli
    cli("trigger", "add", "pay", "--manual", "--approval", "--", "true")
    cli("trigger", "add", "erp", "--manual", "--jobs", 2, "--lock", "erp", "--", cli.gated())
    for name in ("erp", "pay"):
        cli("trigger", "start-now", name)
    cli("tick")
    _, _, second, third = cli("job", "list").stdout.splitlines()
    assert second.endswith('lock "erp" is held by job 1 of "erp"')
    assert third.endswith("it waits for an approval")
    assert cli("lock", "list").stdout.splitlines()[1].split() == ["erp", "1", "1", "(erp)", "2", "(erp)"]
