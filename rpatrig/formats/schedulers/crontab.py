"""Crontabs, read and written as Debian's cron reads them."""

import hashlib
import os
import re
import shlex
from collections import Counter
from typing import Any, NamedTuple

from rpatrig.formats.schedulers.foreign_triggers import ForeignTrigger, ForeignTriggers
from rpatrig.model.calendars import LeftOut
from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.model.wording import quoted

_SHELL = "/bin/sh"
_PATH = "/usr/bin:/bin"
_LONGEST_COMMAND = 998

_VARIABLE = re.compile(r"""("[^"=]+"|'[^'=]+'|[^\s="']+)[ \t]*=[ \t]*(.*)""")
_ENTRY = re.compile(r"(@\S+|[0-9*]\S*(?:[ \t]+\S+){4})[ \t]+(.+)")
_UP_TO_PERCENT = re.compile(r"(?:\\.?|[^\\%])*+")
_CALLS_TICK = re.compile(r"""(?:^|[\s/'"])rpatrig['"]?\s(?:[^;&|]*\s)?tick(?![\w./-])""")
_PREAMBLE = re.compile(r"(?:cd\s[^;&]*(?:&&|;)\s*|\w+=\S*\s+)*")
_NO_MAIL = "what cron would mail becomes an alert, which goes to the alert-command setting"
_NOT_TAKEN = {
    "MAILTO": _NO_MAIL,
    "MAILFROM": _NO_MAIL,
    "LOGNAME": "cron does not let a crontab set it",
    "RANDOM_DELAY": "jobs start on time",
}


class Owner(NamedTuple):
    """Whose crontab it is, and the zone that their cron runs in."""

    name: str
    home: str
    timezone: str


def read_crontab(text: str, owner: Owner, *, system: bool = False) -> ForeignTriggers:
    """Read a trigger from each line of a crontab, and note the lines that are left out.

    A `system` crontab, such as /etc/crontab, names a user before each command.
    """
    found = ForeignTriggers([], [])
    variables: dict[str, str] = {}
    names: Counter[str] = Counter()
    for number, written in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        if not (line := written.lstrip(" \t")).strip() or line.startswith("#"):
            continue
        try:
            if variable := _VARIABLE.fullmatch(line):
                # Whatever its manual says, Debian's cron drops trailing blanks inside quotes too.
                _set(variables, _unquoted(variable[1]), _unquoted(variable[2].rstrip(" \t")).rstrip(" \t"))
                continue
            schedule, command = _entry(line, owner, system=system)
        except RpatrigError as error:
            # A variable's value may be a secret.
            shown = variable[1] if variable else quoted(line, 60)
            found.left_out.append(LeftOut(f"line {number}, {shown}", f"{error.message} {error.hint}".strip()))
            continue
        names[name := _name(schedule, command)] += 1
        name += f"-{names[name]}" if names[name] > 1 else ""
        given = {"cron": schedule, **_options(command, variables, owner)}
        found.triggers.append(ForeignTrigger(name, f"line {number}", given, _remarks(command, variables)))
    return found


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def _set(variables: dict[str, str], name: str, value: str) -> None:
    if name == "MAILTO":
        variables[name] = value
    if name in _NOT_TAKEN and variables.get(name) != "":
        raise InvalidError(f"{_NOT_TAKEN[name]}.")
    variables[name] = value


def _entry(line: str, owner: Owner, *, system: bool) -> tuple[str, str]:
    if not (entry := _ENTRY.fullmatch(line)) or not entry[2].strip():
        raise InvalidError("it is neither NAME=value nor five time fields and a command.")
    schedule, command = " ".join(entry[1].split()), entry[2].strip(" \t")
    user, *rest = command.split(maxsplit=1)
    if system:
        if user != owner.name or not rest:
            raise InvalidError(f"it is not a command for user {owner.name}.", "Import it as the user that it names.")
        command = rest[0]
    elif user in ("root", owner.name) and rest:
        raise InvalidError("it names a user before its command, as /etc/crontab does.", "Use --system.")
    elif re.fullmatch(r"[0-9*?][0-9*?,/#-]*", user):
        raise InvalidError("it has more than five time fields, which cron does not take.")
    if _CALLS_TICK.search(command):
        raise InvalidError("it calls `rpatrig tick`, which has to stay in cron.")
    return schedule, command


def _name(schedule: str, command: str) -> str:
    """Make a trigger's name from its line alone.

    It then stays the same when other lines come, go or move.
    """
    words = re.findall(r"[^\s;&|<>()%'\"]+", _PREAMBLE.sub("", command, count=1))
    scripts = [word for word in words[:4] if re.search(r"\.(sh|py|pl|rb|php|js)$", word)]
    program = os.path.splitext(os.path.basename([*scripts, *words, ""][0]))[0]
    digest = hashlib.sha256(f"{schedule} {command}".encode(errors="replace")).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', program).strip('-')[:40] or 'cron'}-{digest[:6]}"


def _split_at_percent(text: str) -> tuple[str, str]:
    """Split a line's command from its standard input.

    The input is what follows the first bare %, with a line break for each further one.
    """
    rest = _UP_TO_PERCENT.sub("", text, count=1)
    command = re.sub(r"\\([\\%])", r"\1", text.removesuffix(rest))
    stdin = re.sub(r"\\?%", lambda match: "\n" if match[0] == "%" else "%", rest[1:])
    return command, stdin + ("\n" if stdin[-1:] not in ("", "\n") else "")


def _options(text: str, variables: dict[str, str], owner: Owner) -> dict[str, Any]:
    env = {"SHELL": _SHELL} | variables
    is_mailed = env.pop("MAILTO", None) != ""
    command, stdin = _split_at_percent(text)
    argv = [env["SHELL"], "-c", command]
    if stdin:
        runs: dict[str, Any] = {"shell": f"printf %s {shlex.quote(stdin)} | {shlex.join(argv)}"}
    else:
        runs = {"shell": command} if env["SHELL"] == _SHELL else {"command": argv}
    return {
        "timezone": env.get("CRON_TZ") or owner.timezone,
        **runs,
        "alert-on": "output" if is_mailed else "never",
        "cwd": env.get("HOME") or owner.home,
        "path": env.pop("PATH", _PATH),
        "env": env,
    }


def _remarks(text: str, variables: dict[str, str]) -> tuple[str, ...]:
    remarks = []
    if zone := variables.get("CRON_TZ"):
        remarks.append(f"it follows CRON_TZ={zone}, which Debian's and Ubuntu's cron ignore")
    if _UP_TO_PERCENT.fullmatch(text) is None:
        remarks.append("as in cron, the command ends at its first bare %, and the rest is its standard input")
    return tuple(remarks)


def crontab_line(schedule: str, variables: dict[str, str], argv: list[str]) -> str:
    """Write a line that runs exactly these words with these variables."""
    assignments = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    command = " ".join([*assignments, *map(shlex.quote, argv)])
    command = command.replace("\\", "\\\\").replace("%", "\\%")
    if re.search("[\0-\x1f\x7f-\x9f]", command):
        raise InvalidError("a crontab line cannot hold a line break or a control character.", "Use another path.")
    if len(command.encode()) > _LONGEST_COMMAND:
        raise InvalidError(f"the command is over cron's limit of {_LONGEST_COMMAND} bytes.", "Use a shorter path.")
    return f"{schedule} {command}"
