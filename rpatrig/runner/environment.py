"""What a job sees. It is built from the records alone, so it is the same whatever started the pass."""

import json
import os
import re
import sys
from collections import Counter
from functools import cache
from typing import Any

from rpatrig.engine.transaction import Engine
from rpatrig.model import json_text, times
from rpatrig.model.items import Item
from rpatrig.model.jobs import Launch
from rpatrig.runner.posix.run_files import upstream_path
from rpatrig.system import env_files
from rpatrig.system.secrets import Secrets
from rpatrig.system.users import User

_LANG = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
# An environment is limited as a whole, so a wide or wordy item passes the rest on standard input only.
_SHORT_FIELD = 4096
_ALL_FIELDS = 64 * 1024
_LONGEST_VARIABLE = 100_000  # Linux takes 128 KB.


@cache
def scripts_directory() -> str:
    """Return where the `rpatrig` command is."""
    if os.path.basename(sys.argv[0]) == "rpatrig":
        return os.path.dirname(os.path.realpath(sys.argv[0]))
    import sysconfig

    return sysconfig.get_path("scripts")


def basic(user: User) -> dict[str, str]:
    return {"HOME": user.home, "USER": user.name, "LOGNAME": user.name, "LANG": _LANG}


def with_rpatrig(path: str) -> str:
    return path if scripts_directory() in path.split(os.pathsep) else f"{path}{os.pathsep}{scripts_directory()}"


def database(engine: Engine) -> dict[str, str]:
    """Return what lets a command's own `rpatrig` calls reach this installation, under the same clock."""
    pinned = {"RPATRIG_NOW": times.iso(engine.clock(), times.zone("UTC"))} if engine.clock else {}
    shared = {"RPATRIG_INSTALLATION": engine.db.token} if engine.db.spans_computers else {}
    return {**engine.db.variables_for_jobs(), "RPATRIG_DB": engine.db.location_for_jobs(), **shared, **pinned}


def _fields(prefix: str, values: dict[str, Any], longest: int) -> dict[str, str]:
    """Return a variable for each scalar. Keys that would share a name get none, rather than each other's value."""
    names = {key: prefix + re.sub(r"\W", "_", key.upper()) for key in values}
    uses = Counter(names.values())
    variables, room = {}, _ALL_FIELDS + longest
    for key, value in values.items():
        if uses[names[key]] == 1 and not isinstance(value, dict | list):
            text = value if isinstance(value, str) else "" if value is None else json.dumps(value)
            size = len(names[key]) + len(text.encode(errors="replace"))
            if size <= min(longest, room) and not re.search("[\0\ud800-\udfff]", text):
                variables[names[key]] = str(text)
                room -= size + 16
    return variables


def own_variables(launch: Launch) -> tuple[dict[str, str], Secrets]:
    """Return the variables that the process and the account set, and the secrets among them."""
    paths = (launch.process.env_file, launch.account.env_file)
    of_process, of_account = map(env_files.read, paths)
    stated = json.loads(launch.process.env)
    from_files = {name: value for name, value in of_process.items() if name not in stated} | of_account
    return stated | from_files, Secrets(from_files, filter(None, paths))


def for_job(access: dict[str, str], own: dict[str, str], launch: Launch, user: User, output: str) -> dict[str, str]:
    """Return a job's whole environment. `access` is what `database` gave, and `own` what `own_variables` did."""
    job, account = launch.job, launch.account
    access = access if account.os_user is None else {}
    ours = {name: value for name, value in access.items() if name.startswith("RPATRIG_")}
    variables = basic(user) | {"PATH": launch.process.path} | access | own | ours
    variables["PATH"] = with_rpatrig(variables["PATH"])
    scheduled_for = "" if job.scheduled_for is None else times.iso(job.scheduled_for, times.zone(launch.timezone))
    variables |= {
        "RPATRIG_JOB_ID": str(job.id),
        "RPATRIG_TRIGGER": job.trigger,
        "RPATRIG_SCHEDULED_FOR": scheduled_for,
        "RPATRIG_QUEUE": job.queue or "",
        "RPATRIG_ACCOUNT": account.name,
        "RPATRIG_HOST": job.host or "",
        "RPATRIG_INPUT": job.inputs,
        "RPATRIG_OUTPUT": output,
        "RPATRIG_ATTEMPT": str(job.attempt),
    }
    if job.approved_by:
        variables["RPATRIG_APPROVED_BY"] = job.approved_by
    if launch.upstream is not None:
        variables["RPATRIG_UPSTREAM_FILE"] = upstream_path(output)
        if len(launch.upstream.encode()) <= _LONGEST_VARIABLE:
            variables["RPATRIG_UPSTREAM"] = launch.upstream
    if job.resume_at is not None:
        variables |= {"RPATRIG_RESUMED": "1", "RPATRIG_RESUMED_BY": job.resumed_by or ""}
    return variables | _fields("RPATRIG_INPUT_", json.loads(job.inputs), _ALL_FIELDS)


def for_item(item: Item) -> dict[str, str]:
    variables = {"RPATRIG_ITEM_ID": str(item.id), "RPATRIG_ITEM_REFERENCE": item.reference or ""}
    return variables | _fields("RPATRIG_DATA_", json_text.DECODER.decode(item.data), _SHORT_FIELD)
