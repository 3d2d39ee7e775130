"""`rpatrig trigger waive` and `rpatrig trigger backfill`."""

from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.commands.trigger import Name, commands
from rpatrig.cli.parsing import DryRun, Json, text_option
from rpatrig.engine.jobs.backfill import backfill
from rpatrig.engine.reports import queries, result_shapes
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers.chains import by_hand
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.json_output import Document
from rpatrig.model.wording import counted, quoted


@commands.add("waive", 'rpatrig trigger waive assets --for 2027-03-01 --reason "booked by hand"')
def waive(
    name: Name,
    reason: Annotated[str, text_option("TEXT", "Why, for the audit.")],
    scheduled_for: Annotated[str | None, text_option("TIME", "The run's time, if it has one.", "--for")] = None,
    as_json: Json = False,
) -> None:
    """Let the steps that wait for a trigger go on in one run, as if it had succeeded."""

    def release(tx: Txn) -> Document:
        zone = times.zone(queries.definition(tx, Trigger, name).timezone)
        at = queries.time_of_run(tx, name, scheduled_for)
        before, step = queries.latest_job_id(tx), by_hand.waive(tx, name, at, reason)
        return result_shapes.waived(step, queries.ids_of_jobs_after(tx, before), zone)

    waived = invocation.write(release)
    output.done(
        waived, f"Waived {quoted(name)}, which released {counted(len(waived['jobs']), 'job')}.", as_json=as_json
    )


@commands.add("backfill", "rpatrig trigger backfill extract --from 2027-02-01 --to 2027-02-28 --dry-run")
def backfill_runs(
    name: Name,
    first: Annotated[str, text_option("DATE", "The first day.", "--from")],
    last: Annotated[str, text_option("DATE", "The last day.", "--to")],
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Make a run for each past time that never had a job. They go in order, one at a time."""
    from rpatrig.formats.dates import parse_date

    def queue_runs(tx: Txn) -> list[Document]:
        zone = times.zone(queries.definition(tx, Trigger, name).timezone)
        return [result_shapes.past_time(each, zone) for each in backfill(tx, name, parse_date(first), parse_date(last))]

    found = invocation.write(queue_runs, dry_run=dry_run)
    if as_json:
        output.emit_array(found)
        return
    output.table(found, ("scheduled_for", "action", "reason", "hint"))
    count = counted(sum(each["action"] == "backfill" for each in found), "run")
    output.say(f"{'Would make' if dry_run else 'Made'} {count}." if found else "These dates have no past time.")
