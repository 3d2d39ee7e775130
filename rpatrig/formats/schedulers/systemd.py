"""The systemd unit that keeps a daemon running."""

import re

from rpatrig.model.errors import InvalidError

_UNIT = """\
[Unit]
Description=rpatrig triggers
After=network.target time-sync.target
StartLimitIntervalSec=0

[Service]
{settings}
# Jobs outlive a restart of the daemon.
KillMode=process
# One job that runs out of memory must not stop the rest.
OOMPolicy=continue
Restart=always
RestartSec=5

[Install]
WantedBy={target}"""


def _quote(text: str) -> str:
    if re.search("[\0-\x1f\x7f-\x9f]", text):
        raise InvalidError("a unit cannot hold a line break or a control character.", "Use another path.")
    text = text.replace("%", "%%")
    if re.fullmatch(r"[\w/.=:@-]+", text):
        return text
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unit(variables: dict[str, str], argv: list[str], user: str | None) -> str:
    """Write a unit for the system that runs as `user` or, with None, one for a user's own systemd."""
    if re.search(r"""['"\\$*?[]""", argv[0]):  # systemd refuses these in a program's path, but not in an argument.
        argv = ["/bin/sh", "-c", 'exec "$0" "$@"', *argv]
    settings = [f"User={_quote(user)}"] if user else []
    settings += [f"Environment={_quote(f'{name}={value}')}" for name, value in variables.items()]
    settings.append("ExecStart=" + " ".join(_quote(word.replace("$", "$$")) for word in argv))
    return _UNIT.format(settings="\n".join(settings), target="multi-user.target" if user else "default.target")
