"""Damaged crontabs, Orchestrator replies and set-up files are taken or refused, and never crash."""

import json
import random
import re
from collections import Counter

import pytest

from rpatrig.engine.setup import apply, import_triggers
from rpatrig.formats.schedulers.crontab import Owner, read_crontab
from rpatrig.formats.schedulers.uipath import read_uipath
from rpatrig.formats.setup.setup_file import read_setup
from rpatrig.model.errors import RpatrigError
from tests.support.world import World

CRONTAB = 'A = "x y"\nHOME=/tmp\nCRON_TZ=Asia/Tokyo\nSHELL=/bin/sh\n*/5 9-17 * * mon cat > "$A" %a\\%b\n@daily true\n'
ROW = {
    "Name": "a",
    "ReleaseName": "p",
    "StartProcessCron": "0 0 9 ? * 6L",
    "TimeZoneId": "UTC",
    "CalendarName": "BankHoliday",
    "StartStrategy": 2,
    "InputArguments": '{"a": 1.5}',
    "JobPriority": "Low",
    "SpecificPriorityValue": 25,
    "StopProcessDate": "2099-01-01T00:00:00Z",
    "StopStrategy": "SoftStop",
    "StopProcessExpression": "60",
    "MachineRobots": [],
}
QUEUE_ROW = ROW | {"Name": "b", "QueueDefinitionId": 1, "QueueDefinitionName": "q", "ActivateOnJobComplete": True}
UIPATH = json.dumps({"@odata.count": 2, "value": [ROW, QUEUE_ROW]})
TOML = """
settings = { timezone = "UTC", queue-recheck = "1h" }
folders.f = {}
machines.m = { runtimes = 2, folder = ["f", "default"] }
hosts.local = { machine = "m" }
calendars.c = { weekend = "sun", timezone = "UTC", days = [2027-12-24], working-days = { 2027-12-26 = "x" } }
queues.q = { unique = true, retries = 1 }
processes.p = { command = ["true"], env = { A = "b" }, input = { a = 1 }, cwd = "." }
triggers.a = { process = "p", cron = "@daily", calendar = "c", map = ["default:m"], start-at = 2027-05-01T09:00:00 }
triggers.b = { queue = "q", shell = "true", window = "08:00-18:00", input = '{"a": null}', disabled = false }
"""
VALUES = ["[]", "{}", "[[1]]", "[{}]", "true", "null", "-1", "1e999", "nan", '""', '" "', '"\\u0000"', '"\\ud800"']
VALUES += [
    "9" * 5000,
    "0x" + "f" * 5000,
    "0001-01-01",
    "9999-12-31T23:59:59Z",
    "09:00:00",
    '"~nobody-at-all"',
    "[" * 3000,
]
SCRAPS = [*"%\\\"'=*@#\n\r\t ,.[]{}\x1b\u2028\xa0é", "\\u0000", *VALUES]
VALUE = re.compile(r"""(?<=[=:] )("(?:\\.|[^"])*"|'[^']*'|\[[^][]*]|\{[^{}]*}|[\w:-]+)""")


def damaged(text, chance):
    for _ in range(chance.randint(1, 2)):
        if (found := list(VALUE.finditer(text))) and chance.random() < 0.7:
            (start, end), scrap = chance.choice(found).span(), chance.choice(VALUES)
        else:
            start, scrap = chance.randrange(len(text)), chance.choice(SCRAPS)
            end = start + chance.randint(0, 4)
        text = text[:start] + scrap + text[end:]
    return text


READERS = {
    "crontab": (CRONTAB, lambda tx, text: import_triggers.take_over(tx, read_crontab(text, Owner("me", "/", "UTC")))),
    "uipath": (UIPATH, lambda tx, text: import_triggers.take_over(tx, read_uipath(text))),
    "toml": (TOML, lambda tx, text: apply.apply(tx, apply.Request(read_setup(text), "/", prune=True))),
}


@pytest.mark.parametrize("name", READERS)
def test_damaged_files_raise_only_our_own_errors(name):
    sample, take = READERS[name]
    world, chance, outcomes = World(":memory:"), random.Random(7), Counter()
    world.add_trigger("p", every="1h")
    for text in [sample, *(damaged(sample, chance) for _ in range(1200))]:
        try:
            with world.engine.transaction("write", dry_run=True) as tx:
                outcomes["partly" if getattr(take(tx, text), "left_out", None) else "taken"] += 1
        except RpatrigError:
            assert text != sample
            outcomes["refused"] += 1
    assert outcomes["taken"] and len(outcomes) > 1
