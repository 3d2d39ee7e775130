"""`rpatrig trigger import`."""

from typing import TYPE_CHECKING, Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.commands.trigger import commands
from rpatrig.cli.parsing import DryRun, Encoding, Json, argument, text_option
from rpatrig.engine.reports import result_shapes
from rpatrig.model import limits, values
from rpatrig.model.errors import InvalidError, RpatrigError, UsageError
from rpatrig.model.wording import counted
from rpatrig.system import surroundings

if TYPE_CHECKING:
    from rpatrig.engine.setup.import_triggers import Report
    from rpatrig.formats.schedulers.foreign_triggers import ForeignTriggers

_SOURCES = {"crontab": "cron", "uipath": "Orchestrator"}
_EXAMPLE = """\
crontab -l | rpatrig trigger import - --from crontab --dry-run
rpatrig trigger import schedules.json --from uipath"""


def _read(file: str, source: str, encoding: str | None, *, system: bool) -> "ForeignTriggers":
    from rpatrig.formats.schedulers.crontab import Owner, read_crontab
    from rpatrig.formats.schedulers.uipath import read_uipath
    from rpatrig.formats.text import read_text
    from rpatrig.system import users

    with invocation.opened(file) as stream:
        text = read_text(stream, encoding, limits.SETUP_BYTES)
    if source == "uipath":
        return read_uipath(text)
    return read_crontab(
        text, Owner(users.current().name, users.current().home, surroundings.local_zone_name()), system=system
    )


def _tell(report: "Report", scheduler: str, *, dry_run: bool) -> None:
    rows = ({**each._asdict(), "name": each.trigger.name, "timezone": each.trigger.timezone} for each in report.taken)
    output.table(rows, ("name", "schedule", "timezone", *(["source"] if scheduler == "cron" else [])))
    for each in report.taken:
        for remark in each.remarks:
            output.say(f"Note on {each.source}: {remark}.")
    for left_out in report.left_out:
        output.say(f"Left out {left_out.name}: {left_out.reason}")
    new = sum(each.new for each in report.taken)
    there = len(report.taken) - new
    summary = f"{'Would import' if dry_run else 'Imported'} {counted(new, 'trigger')}"
    output.say(summary + (f"; {there:,} already there" if there else "") + f"; {len(report.left_out):,} left out.")
    if new:
        output.say(f"They arrive disabled. Switch each off in {scheduler}, then run `rpatrig trigger enable NAME`.")


@commands.add("import", _EXAMPLE)
def import_triggers(
    file: Annotated[str, argument("FILE|-")],
    source: Annotated[str, text_option("crontab|uipath", "A crontab, or a saved /odata/ProcessSchedules.", "--from")],
    system: Annotated[bool, typer.Option("--system", help="The crontab names users, as /etc/crontab does.")] = False,
    dry_run: DryRun = False,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Take over the triggers of cron or UiPath Orchestrator. They arrive disabled.

    It reports what it left out or changed, and exits 1 if it could take nothing.
    """
    from rpatrig.engine.setup.import_triggers import NothingTakenError, take_over

    try:
        source = values.one_of(source, tuple(_SOURCES))
    except RpatrigError as error:
        raise UsageError(f"--from: {error.message}", error.hint) from None
    if system and source != "crontab":
        raise UsageError("--system is for --from crontab.")
    found = _read(file, source, encoding, system=system)
    if not found.triggers and not found.left_out:
        raise InvalidError("the file holds no trigger.")
    try:
        report = invocation.write(lambda tx: take_over(tx, found), create=True, dry_run=dry_run)
    except NothingTakenError as refusal:
        report = refusal.report
    if as_json:
        output.emit(result_shapes.imported_triggers(report, dry_run=dry_run))
    else:
        _tell(report, _SOURCES[source], dry_run=dry_run)
    if not report.taken:
        raise typer.Exit(1)
