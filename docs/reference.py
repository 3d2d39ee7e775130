"""Prints docs/commands.md from the commands' own help. `make generated` runs it."""

from collections.abc import Iterator
from typing import Any

import typer

from rpatrig.cli import app

INTRODUCTION = """\
# Command reference

This page is generated from `--help`. [Scripting](scripting.md) has the conventions that all commands share.
Every command also takes `--db PATH|URL`.
"""


def leaves(group: Any, path: str) -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaves(command, f"{path} {name}")
        elif not command.hidden:
            yield f"{path} {name}", command


def cell(text: str) -> str:
    return text.replace("|", "\\|")


def section(path: str, command: Any) -> str:
    summary, _, example = command.help.partition("\b\nExample:\n")
    arguments = [each.metavar for each in command.params if each.param_type_name == "argument"]
    lines = [f"## {path}", "", f"`{' '.join([path, *arguments])}`", "", summary.strip(), ""]
    options = [each for each in command.params if each.param_type_name == "option" and each.name != "db"]
    if options:
        lines += ["| Option | Meaning |", "|---|---|"]
        for option in options:
            names = ", ".join([*option.opts, *option.secondary_opts])
            lines.append(f"| `{cell(f'{names} {option.metavar or str()}'.strip())}` | {cell(option.help or '')} |")
        lines.append("")
    return "\n".join([*lines, "```text", *(line[2:] for line in example.splitlines()), "```", ""])


def page() -> str:
    commands = sorted(leaves(typer.main.get_command(app.build()), "rpatrig"), key=lambda leaf: leaf[0].split()[1])
    return "\n".join([INTRODUCTION, *(section(path, command) for path, command in commands)])


if __name__ == "__main__":
    print(page(), end="")
