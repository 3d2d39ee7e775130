"""The recipes in docs/alerts.md, each against a stand-in for its service."""

import json
import re
import socket
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from tests.support.shell import ROOT, eventually


def recipe(heading):
    page = (ROOT / "docs/alerts.md").read_text()
    return re.search(rf"### {heading}\n.*?```\w+\n(.*?)```", page, re.DOTALL)[1]


def follow(cli, script):
    script = script.replace("~/", f"{cli.directory}/")
    subprocess.run(["sh", "-c", script], cwd=cli.directory, env=cli.env, timeout=60, check=True)


def fail_a_job(cli):
    cli("trigger", "add", "backup", "--at", "now", "--shell", """echo 'no "space" left'; exit 1""")
    cli("tick", "--wait")


@pytest.fixture
def service(cli):
    """A web service that keeps what it is sent. Its address is where the recipes look for one."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.02]).start()
        for name in ("alert-webhook", "heartbeat-url"):
            cli.write(f".config/{name}", f"http://127.0.0.1:{server.server_port}/hook\n")
        yield received
        server.shutdown()


def test_mail(cli):
    cli.script("bin/mail", '{ echo "$2"; cat; } > mail.tmp; mv mail.tmp mailed')
    cli.env["PATH"] = f"{cli.directory}/bin:{cli.env['PATH']}"
    follow(cli, recipe("Mail"))
    fail_a_job(cli)
    subject = f'{socket.gethostname()}: backup: Job 1 of "backup" faulted: exit status 1'
    assert eventually(lambda: cli.lines("mailed")) == [subject, 'no "space" left']


def test_slack(cli, service):
    follow(cli, recipe("Slack"))
    cli("alert", "test")
    assert "This is a test" in json.loads(service[0][1])["text"]


def test_teams(cli, service):
    follow(cli, recipe("Teams"))
    fail_a_job(cli)
    [card] = json.loads(eventually(lambda: service)[0][1])["attachments"]
    assert card["content"]["body"][1]["text"] == 'no "space" left'


def test_dead_mans_switch(cli, service):
    command = recipe("A dead man's switch").split(maxsplit=5)[5]
    cli("queue", "create", "q")
    follow(cli, command)
    cli("tick")
    follow(cli, command)
    assert [(path, body[:9]) for path, body in service] == [("/hook/1", b"no-passes"), ("/hook/0", b"")]


def test_a_test_alert_says_why_it_cannot_be_sent(cli):
    cli("queue", "create", "q")
    assert "no alert command" in cli.refused("alert", "test")
    cli("settings", "set", "alert-command", "echo no route to host >&2; exit 6")
    assert "exit status 6: no route to host" in cli.refused("alert", "test")
