"""`rpatrig completion`."""

from typing import Annotated

import typer

from rpatrig.cli.completion.scripts import SCRIPTS
from rpatrig.cli.parsing import Commands, argument
from rpatrig.model import values

commands = Commands()


@commands.add(
    "completion",
    "source <(rpatrig completion bash)\nrpatrig completion fish > ~/.config/fish/completions/rpatrig.fish",
)
def completion(
    shell: Annotated[str, argument("bash|zsh|fish")],
    line: Annotated[str | None, typer.Option(hidden=True)] = None,
    word: Annotated[str, typer.Option(hidden=True)] = "",
) -> None:
    """Print a shell's completion script.

    It completes commands, options and choices, and the names that are in the state file.
    """
    shell = values.one_of(shell, tuple(SCRIPTS))
    if line is None:
        print(SCRIPTS[shell], end="")
    else:
        from rpatrig.cli.completion.answers import print_answer

        print_answer(shell, line, word)
