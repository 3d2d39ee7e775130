"""`doctor`."""

import sys

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.declaring import Commands, Json
from rpatrig.model.errors import OlderFormatError, RpatrigError

commands = Commands()


def _print(check: str, level: str, message: str, hint: str) -> None:
    words = output.safe(f"{check:12} {message.removesuffix('.')}.") + (f"\n{'':22}{output.safe(hint)}" if hint else "")
    if sys.stdout.isatty():
        from rich.text import Text

        output.console().print(Text.assemble((f"{level:9}", output.STYLES.get(level, "green")), words), soft_wrap=True)
    else:
        print(f"{level:9}{words}")


@commands.add("doctor", "rpatrig doctor")
def doctor(as_json: Json = False) -> None:
    """Check the database, the commands and directories, the calendars, and whether passes run.

    It changes nothing, and exits 1 if it finds an error.
    """
    from rpatrig.engine.reports.doctor import Finding, examine

    try:
        with invocation.engine(upgrade=False).transaction("read") as tx:
            findings = list(examine(tx))
    except OlderFormatError as error:
        findings = [("database", Finding("warning", error.message, error.hint))]
    except RpatrigError as error:
        findings = [("database", Finding("error", error.message, error.hint))]
    if as_json:
        output.emit_array({"check": check, **finding._asdict()} for check, finding in findings)
    else:
        for check, finding in findings:
            _print(check, *finding)
    if any(finding.level == "error" for _, finding in findings):
        raise typer.Exit(1)
