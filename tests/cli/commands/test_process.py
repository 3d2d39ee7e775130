"""`process`, with packages."""

import json
import shutil

import pytest

from tests.support.shell import ROOT


@pytest.fixture
def manifest(cli):
    shutil.copytree(ROOT / "examples/package", cli.directory / "package")
    cli("process", "add", "log", "--package", "package")
    return cli.directory / "package/rpatrig.toml"


def statuses(cli, *options):
    return {each["name"]: each["status"] for each in cli.json("process", "requirements", "log", *options)}


def test_the_example_package_logs_each_new_item(cli, manifest):
    assert statuses(cli) == {"log-new-items": "missing"}
    assert cli.json("trigger", "list") == []
    assert statuses(cli, "--install") == {"log-new-items": "installed"}
    cli("process", "add", "log", "--package", "package")
    cli("queue", "add", "inbox", '{"amount": 5}', "--reference", "A-17")
    cli("tick", "--wait")
    logged = json.loads(cli("job", "logs", 1).stdout)
    assert logged == {"queue": "inbox", "id": 1, "reference": "A-17", "fields": ["amount"]}


def test_a_packages_trigger_is_neither_made_nor_edited_by_hand(cli, manifest):
    assert "--install" in cli.refused("trigger", "add", "mine", "--process", "log", "--queue", "inbox")
    statuses(cli, "--install")
    assert "--install" in cli.refused("trigger", "edit", "log-new-items", "--min-items", 2)
    assert "--install" in cli.refused("apply", "-", stdin='[triggers.log-new-items]\nprocess = "log"\nqueue = "other"')
    assert "log-new-items" in cli.refused("process", "edit", "log", "--unset", "package")
    cli("trigger", "delete", "log-new-items")
    assert statuses(cli) == {"log-new-items": "missing"}


def test_triggers_follow_their_package_and_keep_their_switch(cli, manifest):
    statuses(cli, "--install")
    cli("trigger", "disable", "log-new-items")
    manifest.write_text(manifest.read_text() + "min-items = 5\n")
    assert statuses(cli) == {"log-new-items": "outdated"}
    statuses(cli, "--install")
    trigger = cli.json("trigger", "show", "log-new-items")
    assert (trigger["min_items"], trigger["enabled"]) == (5, False)
    manifest.write_text(manifest.read_text().replace("log-new-items", "renamed"))
    assert statuses(cli) == {"renamed": "missing", "log-new-items": "obsolete"}
    assert statuses(cli, "--install") == {"renamed": "installed"}


def test_prune_takes_a_packages_triggers_only_with_their_process(cli, manifest):
    statuses(cli, "--install")
    for text in (cli("export").stdout, '[processes.log]\npackage = "package"'):
        assert cli.json("apply", "-", "--prune", stdin=text)["changes"] == []
    cli("apply", "-", "--prune", stdin="[queues.inbox]")
    assert cli.json("trigger", "list") == cli.json("process", "list") == []


def test_a_package_with_a_time_trigger_is_refused(cli):
    cli.write("p/rpatrig.toml", '[processes.p]\nshell = "true"\n[triggers.t]\nevery = "1h"')
    assert "queue triggers" in cli.refused("process", "add", "p", "--package", "p")
    assert "rpatrig.toml cannot be read" in cli.refused("process", "add", "p", "--package", "missing")
