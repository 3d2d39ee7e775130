"""`rpatrig doctor`."""

import sys

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, Json

commands = Commands()


def _print(check: str, level: str, message: str, hint: str) -> None:
    words = output.safe(f"{check:12} {message.removesuffix('.')}.") + (f"\n{'':22}{output.safe(hint)}" if hint else "")
    if sys.stdout.isatty():
        from rich.text import Text

        output.console().print(Text.assemble((f"{level:9}", output.STYLES.get(level, "green")), words), soft_wrap=True)
    else:
        print(f"{level:9}{words}")


@commands.add("doctor", "rpatrig doctor")
def run_doctor(as_json: Json = False) -> None:
    """Check the database, the commands and directories, the calendars, and whether passes run.

    It changes nothing, and exits 1 if it finds an error.
    """
    from rpatrig.engine.reports import doctor

    found = doctor.open_and_examine(lambda: invocation.engine(upgrade=False))
    if as_json:
        output.emit_array(doctor.as_json(*each) for each in found)
    else:
        for check, diagnosis in found:
            _print(check, *diagnosis)
    if any(diagnosis.level == doctor.Severity.ERROR for _, diagnosis in found):
        raise typer.Exit(1)
