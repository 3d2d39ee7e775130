"""The commands that answers to "why?" suggest."""

import shlex

from rpatrig.engine.triggers.schedules import make_up_command
from rpatrig.model.definitions import Trigger


def command(verb: str, trigger: Trigger, *options: str) -> str:
    """Write the `rpatrig trigger` command for a hint, quoted for a shell."""
    return shlex.join(["rpatrig", "trigger", verb, trigger.name, *options])


def make_up_hint(trigger: Trigger, at: float, *options: str) -> str:
    return f"To run it: {make_up_command(trigger, at, *options)}"
