"""Builds the command line. Only the noun and verb that were named are loaded, so that it starts quickly."""

from collections.abc import Callable
from importlib import import_module
from typing import Annotated

import typer

from rpatrig.cli import invocation
from rpatrig.cli.parsing import Commands, DbOption, Group
from rpatrig.model import locations
from rpatrig.model.errors import UsageError

# In the order of `--help`. Each has the file of its name in commands/.
FIRST_WORDS = (
    "trigger",
    "process",
    "queue",
    "item",
    "job",
    "calendar",
    "lock",
    "tick",
    "daemon",
    "pause",
    "unpause",
    "status",
    "history",
    "ack",
    "alert",
    "agenda",
    "events",
    "demo",
    "simulate",
    "apply",
    "export",
    "service",
    "doctor",
    "backup",
    "restore",
    "copy-to",
    "completion",
    "settings",
    "account",
    "machine",
    "host",
    "folder",
)
# Modules that add verbs to a noun. They are loaded only when its own module lacks the verb.
_MORE_VERBS = {"trigger": ("trigger_run", "trigger_mend", "trigger_why", "trigger_graph", "trigger_import")}
_HELP = """Time and queue triggers that run real commands, on one SQLite file and with no server.

\b
Example:
  rpatrig trigger add report --cron "0 9 * * 1-5" -- ./report.sh
  rpatrig daemon
"""


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rpatrig {version('rpatrig')}")
        raise typer.Exit


def _root(
    db: DbOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    invocation.use_database(db)


def _noun(db: DbOption = None) -> None:
    invocation.use_database(db)


def _group(callback: Callable[..., None], help_text: str) -> typer.Typer:
    return typer.Typer(
        cls=Group,
        callback=callback,
        help=help_text,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
    )


def declared(word: str, verb: str = "") -> Commands:
    """Load a first word's file, and return the commands that it declares."""
    commands: Commands = import_module(f"rpatrig.cli.commands.{word.replace('-', '_')}").commands
    if verb not in commands.by_name:
        for name in _MORE_VERBS.get(word, ()):
            import_module(f"rpatrig.cli.commands.{name}")
    return commands


def build(noun: str = "", verb: str = "") -> typer.Typer:
    """Build the parser for one noun and verb or, where none is known, for all of them."""
    app = _group(_root, _HELP)
    for word in [noun] if noun in FIRST_WORDS else FIRST_WORDS:
        commands = declared(word, verb)
        if word in commands.by_name and not commands.help:
            commands.register(app, word)
            continue
        group = _group(_noun, commands.help)
        for name in [verb] if verb in commands.by_name else commands.by_name:
            commands.register(group, name)
        app.add_typer(group, name=word)
    return app


def _leading_words(arguments: list[str]) -> list[str]:
    words = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before != "--db" and not word.startswith("--db"):
            words.append(word)
    return [*words, "", ""][:2]


def run(arguments: list[str]) -> int:
    """Parse the arguments, run the command, and return its exit status."""
    noun, verb = _leading_words(arguments)
    if noun in ("trigger", "process") and verb in ("add", "edit") and "--" in arguments:
        split = arguments.index("--")
        arguments, invocation.command = arguments[:split], arguments[split + 1 :]
    try:
        status = typer.main.get_command(build(noun, verb)).main(arguments, "rpatrig", standalone_mode=False)
    except typer.Abort:
        return 1
    except typer.TyperException as error:
        message = error.format_message()
        if any(map(locations.may_hold_password, arguments)) and locations.may_hold_password(
            message.replace("'", " ").replace("(", " ")
        ):
            message = "An argument is out of place, and is not shown as it may hold a password."
        if message.startswith("Usage:"):  # A noun alone asks for its help.
            typer.echo(message, err=True)
            return 2
        hint = f"See `{getattr(getattr(error, 'ctx', None), 'command_path', 'rpatrig')} --help`."
        if "extra argument" in message and noun in ("trigger", "process"):
            hint = f"A command goes after `--`, and an expression with spaces goes in quotes. {hint}"
        raise UsageError(message[:1].lower() + message[1:], hint) from None
    return status if isinstance(status, int) else 0
