"""`rpatrig trigger`."""

import shlex
import sys
from collections.abc import Callable
from datetime import datetime
from itertools import islice
from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.common_verbs import CommonVerbs
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import NOTHING_TO_DO, Commands, Json, Yes, argument, text_option
from rpatrig.engine.jobs import job_control
from rpatrig.engine.reports import definition_shapes, queries, shapes
from rpatrig.engine.setup import triggers
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import create_jobs, kinds, schedules
from rpatrig.model import times, values
from rpatrig.model.definitions import Trigger
from rpatrig.model.errors import InvalidError, UsageError
from rpatrig.model.json_output import Document
from rpatrig.model.options import OWN_PROCESS, TRIGGER, Given
from rpatrig.model.states import TriggerKind
from rpatrig.model.wording import command_line, quoted

commands = Commands(
    "Create jobs on a schedule, or from a queue's backlog.",
    'rpatrig trigger add report --cron "0 9 * * *" -- ./report.sh',
)
Name = Annotated[str, argument("TRIGGER")]
Names = Annotated[list[str], argument("TRIGGER...")]
Inputs = Annotated[list[str] | None, text_option("KEY=VALUE", "Override an input.", "--input")]
_OPTIONS = TRIGGER | OWN_PROCESS
_ADD_EXAMPLE = """\
rpatrig trigger add report --cron "0 9 * * *" --calendar holidays -- ./report.sh
rpatrig trigger add pay --queue invoices --max-jobs 3 --items-per-job 10 --each-item -- ./pay.sh"""


def _for_people(document: Document) -> Document:
    state = "enabled" if document["enabled"] else "disabled"
    first = {
        "name": document["name"],
        "kind": document["kind"],
        "state": state,
        "schedule": document["schedule"],
        "command": None,
        "shell": None,
    }
    # Its state would show a timed-out job as stopped.
    hidden = dict.fromkeys(("enabled", "disabled", "last_state"))
    hidden |= {key: None for key in ("manual", "approval", "retries", "retry_abandoned") if not document[key]}
    hidden |= {} if document["retries"] else dict.fromkeys(("retry_delay", "retry_backoff"))
    typed = shlex.join(document.get("command") or ())
    return {**first, **document, **hidden, "command": typed, "packaged": document["packaged"] or None}


_verbs = CommonVerbs(Trigger, ("name", "state", "schedule", "timezone", "next_fire_at", "last_result"), _for_people)


def _tell_schedule(document: Document) -> None:
    if not sys.stderr.isatty():
        return
    if document["kind"] == TriggerKind.STEP:
        output.say(f"It fires {document['schedule']}, once in each run of {quoted(document['root'])}.")
    elif document["kind"] == TriggerKind.MANUAL:
        output.say(f"It fires {document['schedule']}: {command_line('trigger', 'start-now', document['name'])}.")
    elif document["next_fire_at"]:
        when = output.cell(document["next_fire_at"])
        output.say(f"It fires {document['schedule']}; next at {when} {document['timezone']}.")


@commands.add("add", _ADD_EXAMPLE, _OPTIONS)
def add(name: Annotated[str, argument("NAME")], given: Given, yes: Yes = False, as_json: Json = False) -> None:
    """Add a trigger, with one of --cron, --every, --at, --queue and --manual, or as a step with --after.

    It runs --process, or the command after `--`, which becomes a process of the same name.
    """

    def attempt(confirmed: bool) -> Document:
        return _verbs.add(name, lambda tx: triggers.add(tx, name, given, confirmed=confirmed), as_json=as_json)

    _tell_schedule(invocation.confirming(attempt, yes=yes))


@commands.add("list", "rpatrig trigger list")
def list_triggers(listing: Listing) -> None:
    """List the triggers, each with its next firing in its own zone, and its last result."""
    _verbs.list(listing)


@commands.add("show", "rpatrig trigger show report")
def show(name: Name, as_json: Json = False) -> None:
    """Show a trigger, with its command and its last result."""
    _verbs.show(name, as_json=as_json)


@commands.add("edit", 'rpatrig trigger edit report --cron "30 8 * * *" --unset calendar', _OPTIONS)
def edit(name: Name, given: Given, unset: list[str], yes: Yes = False, as_json: Json = False) -> None:
    """Change the options given. A command after `--` changes the trigger's own process."""

    def attempt(confirmed: bool) -> Document:
        def action(tx: Txn, changed: Given) -> Trigger:
            return triggers.edit(tx, name, changed, confirmed=confirmed)

        return _verbs.edit(name, given, unset, action, as_json=as_json)

    _tell_schedule(invocation.confirming(attempt, yes=yes))


@commands.add("delete", "rpatrig trigger delete report")
def delete(name: Name, as_json: Json = False) -> None:
    """Delete a trigger, and the process that came with it. Its pending jobs are stopped; running ones go on."""
    _verbs.delete(name, lambda tx: triggers.delete(tx, name), as_json=as_json)


def _switch(names: list[str], action: Callable[[Txn, str], Trigger], verb: str, *, as_json: bool) -> None:
    switched = invocation.write(lambda tx: [definition_shapes.definition(tx, action(tx, name)) for name in names])
    output.done(switched, f"{verb} {', '.join(map(quoted, names))}.", as_json=as_json)


@commands.add("enable", "rpatrig trigger enable report pay")
def enable(names: Names, as_json: Json = False) -> None:
    """Enable triggers, from now on. This also resets their failure counts and ends a back-off."""
    _switch(names, triggers.enable, "Enabled", as_json=as_json)


@commands.add("disable", "rpatrig trigger disable report")
def disable(names: Names, as_json: Json = False) -> None:
    """Disable triggers. Time spent disabled is not missed time."""
    _switch(names, triggers.disable, "Disabled", as_json=as_json)


@commands.add("start-now", "rpatrig trigger start-now report --for 2027-03-01T09:00")
def start_now(
    name: Name,
    inputs: Inputs = None,
    scheduled_for: Annotated[str | None, text_option("TIME", "The missed time to make up for.", "--for")] = None,
    force: Annotated[bool, typer.Option("--force", help="Ignore the strategy, limits and conditions.")] = False,
    alone: Annotated[bool, typer.Option("--alone", help="Start none of the steps after it.")] = False,
    as_json: Json = False,
) -> None:
    """Create a trigger's jobs now, even if it is disabled, and go on with its chain.

    It prints their ids, or exits 3 if there are none.
    """

    def start(tx: Txn) -> list[Document]:
        at = queries.time_of_run(tx, name, scheduled_for)
        ids = job_control.start_now(tx, name, values.pairs(inputs or []), at, force=force, alone=alone)
        if ids and sys.stderr.isatty():
            tx.notes.append(f"Created {create_jobs.named(ids)}.")
        return [shapes.job(queries.job(tx, job_id), tx.zone, tx.now) for job_id in ids]

    created = invocation.write(start)
    if as_json:
        output.emit_array(created)
    elif not sys.stdout.isatty():
        sys.stdout.writelines(f"{job['id']}\n" for job in created)
    if not created:
        raise typer.Exit(NOTHING_TO_DO)


@commands.add("next", 'rpatrig trigger next report\nrpatrig trigger next --cron "0 0 9 ? * 6L" --count 3')
def next_times(
    listing: Listing,
    name: Annotated[str | None, argument("[TRIGGER]")] = None,
    cron: Annotated[str | None, text_option("EXPRESSION", "Try an expression, in place of a trigger.")] = None,
    timezone: Annotated[str | None, text_option("ZONE", "The zone for --cron.")] = None,
    after: Annotated[str | None, text_option("TIME", "Start after this time, and not now.")] = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, max=1_000_000, help="How many.")] = 5,
) -> None:
    """Show the coming firings of a trigger, or of an expression."""
    if (name is None) == (cron is None) or (name and timezone):
        raise UsageError("give either a trigger's name, or --cron with an optional --timezone.")

    def show_times(tx: Txn) -> None:
        if name:
            trigger = queries.definition(tx, Trigger, name)
        else:
            trigger = Trigger("", cron=cron, timezone=times.zone_name(timezone or tx.settings.timezone))
        if trigger.kind != TriggerKind.TIME:
            cause = f"trigger {quoted(name)} has no schedule."
            raise InvalidError(cause, "See what it would do with `rpatrig trigger why`.")
        zone = times.zone(trigger.timezone)
        start = times.parse_time(after, zone, tx.now) if after else tx.now
        firings = [firing.at for firing in islice(schedules.coming(tx, trigger, start), listing.limit or count)]
        if cron and not firings:
            raise InvalidError(f"{quoted(cron)} has no time after {times.readable(start, zone)}.")
        if listing.json:
            output.emit_array(times.iso(at, zone) for at in firings)
        elif listing.csv:
            output.show_list(({"at": times.iso(at, zone)} for at in firings), ["at"], listing, "")
        else:
            if sys.stdout.isatty():
                output.say(f"{kinds.of(trigger).describe(tx, trigger)} ({trigger.timezone})")
            for at in firings:
                print(times.iso(at, zone) + (f"  {datetime.fromtimestamp(at, zone):%a}" if sys.stdout.isatty() else ""))
        if trigger.disabled or not firings:
            output.say(
                "It is disabled: these are the times if it is enabled." if firings else "It has no time to come."
            )

    show_times(invocation.view(optional=cron is not None, needed=not timezone))
