"""`service`."""

import os
import sys
from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.declaring import Commands, Json, text_option
from rpatrig.model import values
from rpatrig.runner import environment
from rpatrig.store import opening
from rpatrig.system import users

commands = Commands("Print what keeps passes running. It installs nothing.", "rpatrig service cron")
AsHost = Annotated[str | None, text_option("HOST", "The host name to run under.")]


def _variables() -> dict[str, str]:
    """The database goes in a variable, as a `tick` without arguments starts fastest."""
    location = invocation.location()
    db = opening.backend(location)
    if not db.spans_computers:
        if not os.path.exists(db.location):
            output.say(f"Warning: there is no state file at {db.label} yet. Passes fail until something is set up.")
        return {"RPATRIG_DB": os.path.abspath(location)}
    from rpatrig.store.backends.postgres_address import Address

    address = Address(location)
    if address.secrets:
        output.say("The password is left out. Put it in ~/.pgpass, with mode 600, and others in ~/.pg_service.conf.")
    return {"RPATRIG_DB": address.without_secrets(), **address.variables()}


def _argv(verb: str, host: str | None) -> list[str]:
    script = os.path.join(environment.scripts_directory(), "rpatrig")
    program = [script] if os.access(script, os.X_OK) else [sys.executable, "-m", "rpatrig"]
    return [*program, verb, *([] if host is None else ["--host", values.name(host)])]


def _print(key: str, text: str, next_step: str, *, as_json: bool) -> None:
    if as_json:
        output.emit({key: text})
        return
    print(text, flush=True)
    if sys.stdout.isatty():
        output.say(next_step)


@commands.add("cron", "(crontab -l; rpatrig service cron) | crontab -")
def cron(host: AsHost = None, as_json: Json = False) -> None:
    """Print the crontab line that makes a pass each minute."""
    from rpatrig.formats.schedulers.crontab import crontab_line

    line = crontab_line("* * * * *", _variables(), _argv("tick", host))
    _print("line", line, "Add this line with `crontab -e`.", as_json=as_json)


@commands.add("systemd", "rpatrig service systemd > ~/.config/systemd/user/rpatrig.service")
def systemd(
    system: Annotated[bool, typer.Option("--system", help="For /etc/systemd/system; it runs as you.")] = False,
    host: AsHost = None,
    as_json: Json = False,
) -> None:
    """Print a systemd unit that runs the daemon."""
    from rpatrig.formats.schedulers.systemd import unit

    text = unit(_variables(), _argv("daemon", host), users.current().name if system else None)
    if system:
        steps = "/etc/systemd/system/rpatrig.service, then run `systemctl enable --now rpatrig`."
    else:
        steps = (
            "~/.config/systemd/user/rpatrig.service, then run `systemctl --user enable --now rpatrig` "
            "and `loginctl enable-linger`."
        )
    _print("unit", text, f"Save this as {steps}", as_json=as_json)
