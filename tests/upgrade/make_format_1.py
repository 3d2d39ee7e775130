"""Made `format_1/`, by using the release as an operator would, under a pinned clock.

    python -m tests.upgrade.make_format_1     # needs git, python-dotenv and PostgreSQL's server programs

The fixture is frozen: this is the record of how it came about. Run it again only to add a kind of row.

    home/                 the user's files, with `setup.toml` as `export` printed it
    KIND/dump.sql         the database
    KIND/work/            its logs and journals
    KIND/printed.json     what the list and show commands printed

Words such as @HOME@ stand for what belongs to a computer. `frozen.py` fills them in.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from tests.support import postgres
from tests.support.shell import eventually, is_alive
from tests.upgrade import databases, frozen, released

HOME = {
    "erp.env": "ERP_PASSWORD=not-a-real-password\n",
    "pay.sh": """\
echo "pay $RPATRIG_ITEM_REFERENCE" >> ran
case "$RPATRIG_DATA_FATE" in
    business) echo "Lieferant unbekannt: Müller & Söhne"; exit 65 ;;
    application) echo "the bank's site is down"; exit 1 ;;
esac
echo '{"receipt": "Quittung №1"}' > "$RPATRIG_OUTPUT"
""",
    "approval.sh": """\
echo "$RPATRIG_TRIGGER" >> ran
if [ "$RPATRIG_RESUMED" ]; then echo "went on with $(cat "$RPATRIG_OUTPUT")"; exit; fi
echo "asked for an approval"
echo '{"ticket": 7}' > "$RPATRIG_OUTPUT"
rpatrig job suspend "$@"
""",
    "slow.sh": """\
trap '' TERM
echo "$RPATRIG_TRIGGER" >> ran
echo "Übertragung läuft…"
echo "$RPATRIG_JOB_ID $$" >> started
until [ -e "go-$RPATRIG_JOB_ID" ]; do sleep 0.02; done
echo '{"rows": 12, "city": "Zürich"}' > "$RPATRIG_OUTPUT"
echo "gave up at row 12"
exit 7
""",
    "package/rpatrig.toml": """\
[processes.item-log]
shell = 'echo "logged $RPATRIG_ITEM_ID"'

[queues.inbox]

[triggers.log-new-items]
queue = "inbox"
""",
}
NEVER = ("--at", "2030-01-01T00:00")
NOTE = ("--shell", 'echo "$RPATRIG_TRIGGER" >> ran; echo "Grüße, $RPATRIG_INPUT_TO"')


def set_up(cli):
    for key, value in {
        "timezone": "Europe/Berlin",
        "jobs-count-strategy": "no-limit",
        "pending-jobs-strategy": "true",
        "queue-recheck": "45m",
        "misfire-grace": "20m",
        "disable-after-failures": "2",
        "disable-after-failing-for": "1h",
        "host-timeout": "15m",
        "keep-history": "400d",
    }.items():
        cli("settings", "set", key, value)
    cli("folder", "add", "finance")
    cli("account", "add", "erp", "--env-file", "erp.env", "--folder", "finance", "--folder", "default")
    cli("account", "add", "payroll", "--os-user", "nobody", "--folder", "finance")
    cli("machine", "edit", "default", "--runtimes", 12)
    cli("machine", "add", "bank", "--runtimes", 2, "--folder", "finance")
    cli("folder", "assign", "finance", "--machine", "default")
    cli("host", "add", "bank-1", "--machine", "bank")
    cli("host", "add", "bank-2", "--machine", "bank")
    cli("tick", "--host", "bank-1")
    cli("pause", "--host", "bank-2")

    cli("calendar", "add", "büro", "--timezone", "Europe/Berlin", "--weekend", "sat,sun")
    cli("calendar", "add-days", "büro", "2027-03-02", "--name", "Betriebsausflug nach Köln")
    cli("calendar", "add-days", "büro", "2027-12-24..2027-12-26", "--name", "Noël")
    cli("calendar", "add-days", "büro", "2027-03-06", "--working", "--name", "补班")

    retrying = ("--retries", 2, "--retry-delay", "5m", "--claim-timeout", "2h", "--keep", "30d")
    cli("queue", "create", "invoices", "--unique", *retrying, "--folder", "finance")
    cli("queue", "create", "by-hand", "--claim-timeout", "1d")
    cli("queue", "create", "transfers", "--retries", 1)

    cli("process", "add", "note", "--input", "to=Zoë", "--env", "REGION=EU", "--priority", "low", *NOTE)
    timers = ("--stop-after", "1h", "--kill-after", "2h")
    paying = ("--each-item", "--folder", "finance", "--env-file", "erp.env", *timers)
    cli("process", "add", "pay", *paying, "--", "sh", "pay.sh")
    cli("process", "add", "slow", "--", "sh", "slow.sh")
    cli("process", "add", "item-log", "--package", "package")
    cli("process", "requirements", "item-log", "--install")

    def trigger(name, *options):
        cli("trigger", "add", name, "--yes", *options)

    note = ("--process", "note")
    trigger("report", *note, "--cron", "0 9 * * *", "--calendar", "büro", "--input", "to=José", "--alert-running", "3h")
    trigger("month-end", *note, "--cron", "0 0 18 * * ?", "--calendar", "büro", "--working-day", -1)
    trigger("moved", *note, "--cron", "30 9 2 * *", "--calendar", "büro", "--on-holiday", "next", "--misfire", "once")
    trigger("sync", *note, "--every", "12h", "--start-at", "2027-03-01T09:00", "--strategy", "per-trigger", "--jobs", 2)
    trigger("once-東京", *note, "--at", "2027-03-01T17:00", "--timezone", "Asia/Tokyo", "--priority", "high")
    trigger("off-by-hand", *note, "--every", "1h")
    cli("trigger", "disable", "off-by-hand")
    trigger("added-off", *note, "--every", "1h", "--disabled")
    trigger("expired", *note, "--every", "1d", "--disable-at", "2027-03-01T12:00")
    trigger("expiring", *note, "--cron", "0 0 1 * *", "--disable-at", "2028-01-01T00:00")
    trigger("faulty", "--cron", "0 9 * * *", "--disable-after-faults", 1, "--shell", "echo 'Fehler: ß' >&2; exit 3")
    cli.script("gone.sh", "true")
    trigger("unlaunchable", "--cron", "0 9 * * *", "--jobs", 2, "--", "./gone.sh")
    (cli.directory / "gone.sh").unlink()
    trigger("mapped", *NEVER, "--folder", "finance", "--map", "erp:bank:bank-1", "--map", "payroll:bank", *NOTE)
    trigger("at-the-bank", *NEVER, "--folder", "finance", "--machine", "bank", "--host", "bank-2", *NOTE)
    scaling = ("--max-jobs", 3, "--items-per-job", 10, "--max-wait", "10m", "--window", "06:00-22:00")
    trigger("pay", "--process", "pay", "--queue", "invoices", "--account", "erp", *scaling)
    trigger("transfer", "--queue", "transfers", "--no-pending-jobs-strategy", "--each-item", "--", "sh", "slow.sh")
    for name in ("suspended", "resumed"):
        trigger(name, *NEVER, "--", "sh", "approval.sh")
    trigger("suspended-until", *NEVER, "--", "sh", "approval.sh", "--until", "2027-03-03T11:05")
    for name in ("ended", "marked", "stopping", "terminating"):
        trigger(name, *NEVER, "--process", "slow")
    for name in ("unstarted", "pending", "cancelled"):
        trigger(name, *NEVER, *note)


def at(cli, now):
    cli.env["RPATRIG_NOW"] = now


def work_off(cli):
    cli("tick", "--host", "local", "--wait")
    eventually(lambda: not cli.processes())


def start(cli, trigger):
    return int(cli("trigger", "start-now", trigger).stdout)


def add(cli, queue, reference, *options, **data):
    return int(cli("queue", "add", queue, json.dumps(data), "--reference", reference, *options).stdout)


def make_history(cli):
    """Two days of firings, finished jobs and finished items."""
    at(cli, "2027-03-01T08:00:00Z")
    add(cli, "invoices", "Ä-1", "--priority", "high", amount=19.9, to="Müller & Söhne", note="it's\non two lines 🧾")
    removed = add(cli, "invoices", "A-2", "--deadline", "2027-03-02T12:00")
    add(cli, "invoices", "A-3", fate="business")
    add(cli, "invoices", "A-4", fate="application")
    add(cli, "inbox", "letter")
    work_off(cli)
    cli("item", "delete", removed)
    cli("queue", "bulk-add", "invoices", "-", "--reference-field", "n", "--skip-duplicates", stdin='{"n": "A-3"}\n')
    for now in ("2027-03-01T08:06:00Z", "2027-03-01T08:12:00Z"):
        at(cli, now)
        work_off(cli)

    for reference, verb in (
        ("postponed", ("postpone", "--until", "2027-06-01T09:00")),
        ("retried", ("fail", "--reason", "délai dépassé")),
        ("abandoned", ()),
    ):
        item = add(cli, "by-hand", reference)
        claim = cli.json("item", "claim", "by-hand")["claim"]
        if verb:
            cli("item", verb[0], claim, *verb[1:])
        if reference == "retried":
            cli("item", "retry", item)
            cli("item", "complete", cli.json("item", "claim", "by-hand")["claim"], "--output", '{"ok": true}')
    cli("job", "stop", start(cli, "cancelled"))
    start(cli, "at-the-bank")
    cli("pause")
    cli("unpause")
    for now in ("2027-03-02T08:00:00Z", "2027-03-03T08:00:00Z"):
        at(cli, now)
        work_off(cli)


def leave_work_unfinished(cli):
    """A job in each state that is not final. Each is named after what the upgrade finds."""
    at(cli, frozen.FROZEN_AT)
    ids = {name: start(cli, name) for name in ("suspended", "suspended-until", "resumed")}
    work_off(cli)
    add(cli, "by-hand", "claimed")
    cli("item", "claim", "by-hand")
    add(cli, "by-hand", "new", "--priority", "low")

    add(cli, "transfers", "in-hand")
    ids |= {name: start(cli, name) for name in ("ended", "marked", "stopping", "terminating")}
    cli("settings", "set", "alert-command", "test -e mail-is-up && cat >> alerts.jsonl")
    start(cli, "faulty")
    cli("tick", "--host", "local")
    commands = {job: psutil.Process(pid) for job, pid in cli.started(5).items()}
    supervisors = {job: command.parent() for job, command in commands.items()}
    eventually(lambda: cli.json("events", "--kind", "alert-command"))
    cli("job", "stop", ids["stopping"])
    supervisors[ids["terminating"]].suspend()
    cli("job", "kill", ids["terminating"])

    # A pass that dies between its commit and its fork.
    start(cli, "unstarted")
    dying = "import os; os.fork = lambda: os._exit(0); from rpatrig.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", dying, "tick", "--host", "local"], cwd=cli.directory, env=cli.env, check=True)
    cli("job", "resume", ids["resumed"])
    start(cli, "pending")
    add(cli, "invoices", "A-5")

    # A supervisor that finds a newer format leaves the end in its journal.
    databases.run(cli.location, "UPDATE installation SET version = 2")
    ending = [ids[name] for name in ("ended", "stopping", "terminating")]
    cli.release(ids["ended"])
    cli.release(ids["stopping"])
    supervisors[ids["terminating"]].resume()
    eventually(lambda: not any(is_alive(supervisors[job].pid) for job in ending))
    for job in commands.keys() - ending:
        supervisors[job].kill()
        os.killpg(commands[job].pid, signal.SIGKILL)
    eventually(lambda: not cli.processes())
    databases.run(cli.location, "UPDATE installation SET version = 1")


def listings(cli):
    nouns = ("settings", "folder", "account", "machine", "host", "calendar", "queue", "process", "trigger", "job")
    commands = [f"{noun} list" for noun in nouns] + ["events", "calendar show büro"]
    commands += [f"item list {queue['name']}" for queue in cli.json("queue", "list")]
    tried_again = databases.rows(cli.location, "SELECT DISTINCT item_id FROM attempts ORDER BY item_id")
    commands += [f"item show {item}" for (item,) in tried_again]
    commands += ["trigger show report", "process requirements item-log"]
    return {command: cli.json(*command.split()) for command in commands}


def as_lines(printed):
    """JSON with a line for each row."""

    def lines(value):
        if not isinstance(value, list):
            return json.dumps(value, ensure_ascii=False)
        return "[\n" + ",\n".join(json.dumps(row, ensure_ascii=False) for row in value) + "\n]"

    return "{\n" + ",\n".join(f'"{command}": {lines(value)}' for command, value in printed.items()) + "\n}\n"


def freeze(cli):
    [(token,)] = databases.rows(cli.location, "SELECT token FROM installation")
    here = frozen.placeholders(cli)
    work = Path(here["@WORK@"].replace(frozen.TOKEN, token))

    def keep(name, text):
        text = text.replace(token, frozen.TOKEN).replace(here["@WORK@"], "@WORK@").replace(here["@HOME@"], "@HOME@")
        text = text.replace(f"{here['@COMPUTER@']}:@WORK@", "@COMPUTER@:@WORK@")
        text = re.sub(rf"\b{re.escape(here['@USER@'])}\b", "@USER@", text)
        if name.endswith(".journal"):
            for key, word in {"session": "PID", "owner": "UID", "started": "UPTIME", "ended_at": "TIME"}.items():
                text = re.sub(rf'"{key}": [0-9.]+', f'"{key}": @{word}@', text)
            text = re.sub(r'"boot": "[^"]*"', '"boot": "@BOOT@"', text)
        path = frozen.FIXTURE / name
        assert not path.exists() or path.read_text(encoding="utf-8") == text, f"{name} depends on the database"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    kind = frozen.kind(cli.location)
    for name, text in (HOME | {"setup.toml": cli("export").stdout}).items():
        keep(f"home/{name}", text)
    keep(f"{kind}/printed.json", as_lines(listings(cli)))
    keep(f"{kind}/dump.sql", databases.dump(cli.location))
    for path in (*work.glob("logs/*"), *work.glob("run/*")):
        if path.is_file():
            keep(f"{kind}/work/{path.relative_to(work)}", path.read_text(encoding="utf-8"))


def make(home, location, package):
    cli = released.Released(home, location, package)
    for name, text in HOME.items():
        cli.write(name, text).chmod(0o600)
    try:
        at(cli, "2027-03-01T07:30:00Z")
        set_up(cli)
        make_history(cli)
        leave_work_unfinished(cli)
        freeze(cli)
    finally:
        cli.close()


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        if not released.unpack(scratch / "released"):
            sys.exit(f"git cannot give commit {released.COMMIT}.")
        shutil.rmtree(frozen.FIXTURE, ignore_errors=True)
        make(scratch / "sqlite", scratch / "sqlite/state.db", scratch / "released")
        server = postgres.Server()
        try:
            make(scratch / "postgres", server.new_database(), scratch / "released")
        finally:
            server.remove()


if __name__ == "__main__":
    main()
