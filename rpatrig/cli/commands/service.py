"""`rpatrig service`."""

import sys
from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import AsHost, Commands, Json
from rpatrig.runner import service
from rpatrig.system import users

commands = Commands("Print what keeps passes running. It installs nothing.", "rpatrig service cron")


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

    line = crontab_line("* * * * *", service.variables(invocation.location(), output.say), service.argv("tick", host))
    _print("line", line, "Add this line with `crontab -e`.", as_json=as_json)


@commands.add("systemd", "rpatrig service systemd > ~/.config/systemd/user/rpatrig.service")
def systemd(
    system: Annotated[bool, typer.Option("--system", help="For /etc/systemd/system; it runs as you.")] = False,
    host: AsHost = None,
    as_json: Json = False,
) -> None:
    """Print a systemd unit that runs the daemon."""
    from rpatrig.formats.schedulers.systemd import unit

    text = unit(
        service.variables(invocation.location(), output.say),
        service.argv("daemon", host),
        users.current().name if system else None,
    )
    if system:
        steps = "/etc/systemd/system/rpatrig.service, then run `systemctl enable --now rpatrig`."
    else:
        steps = (
            "~/.config/systemd/user/rpatrig.service, then run `systemctl --user enable --now rpatrig` "
            "and `loginctl enable-linger`."
        )
    _print("unit", text, f"Save this as {steps}", as_json=as_json)
