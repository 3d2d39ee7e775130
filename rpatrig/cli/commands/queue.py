"""`rpatrig queue`."""

import json
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.common_verbs import CommonVerbs
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import Commands, DateOrder, DryRun, Encoding, Json, SkipRows, Yes, argument, text_option
from rpatrig.engine.items import add_items
from rpatrig.engine.reports import queries, shapes
from rpatrig.engine.transaction import Txn
from rpatrig.model import json_text, limits, times, values
from rpatrig.model.definitions import Queue
from rpatrig.model.errors import InvalidError, UsageError
from rpatrig.model.items import NewItem, checked_reference, parse_priority
from rpatrig.model.json_output import Document
from rpatrig.model.options import QUEUE, Given
from rpatrig.model.states import ITEM_STATES
from rpatrig.model.wording import counted, listed, quoted

commands = Commands("Durable lists of work.", "rpatrig queue add invoices --set number=A-17")
Name = Annotated[str, argument("QUEUE")]


def _for_people(document: Document) -> Document:
    counts = document["counts"]
    # The counts take their own place, so that an estimate comes after them.
    keys = list(document)
    return {**dict.fromkeys(keys[: keys.index("counts")]), **counts, **document, "counts": None}


_verbs = CommonVerbs(Queue, ("name", *ITEM_STATES, "trigger"), _for_people)


@commands.add("create", "rpatrig queue create invoices --unique --retries 2 --retry-delay 5m", QUEUE)
def create(name: Annotated[str, argument("NAME")], given: Given, as_json: Json = False) -> None:
    """Create a queue. Nothing in it is tried twice unless you give --retries."""
    from rpatrig.engine.setup import queues

    _verbs.add(name, lambda tx: queues.create(tx, name, given), as_json=as_json)


def _item_data(text: str | None, fields: list[str]) -> str:
    """Join the JSON argument and the --set fields into one line of JSON."""
    what = "the item's data"
    if text == "-":
        from rpatrig.formats.text import read_text

        text = read_text(sys.stdin.buffer, None, limits.ITEM_BYTES + 4)
    text = "{}" if text is None else text.strip()
    data = json_text.parse_object(text, what)
    if added := values.pairs(fields):
        if clash := added.keys() & data.keys():
            raise InvalidError(f"{quoted(min(clash))} is both in the JSON and in --set.")
        text = text[:-1] + (", " if data else "") + json.dumps(added, ensure_ascii=False)[1:]
        json_text.check_size(text, what)
    return text.replace("\r", "").replace("\n", " ")


@commands.add("add", """rpatrig queue add invoices '{"number": "A-17", "amount": 19.90}' --reference A-17""")
def add(
    name: Name,
    data: Annotated[str | None, argument("[JSON|-]", "An object, or - to read one from standard input.")] = None,
    fields: Annotated[list[str] | None, text_option("KEY=VALUE", "A field, as text. Repeatable.", "--set")] = None,
    reference: Annotated[str, text_option("TEXT", "Your own name for the item.")] = "",
    priority: Annotated[str, text_option("high|normal|low", "Higher is claimed first.")] = "normal",
    deadline: Annotated[str | None, text_option("TIME", "When it must be done; a date means its end.")] = None,
    postpone: Annotated[str | None, text_option("TIME", "It is not claimed before this time.")] = None,
    as_json: Json = False,
) -> None:
    """Add an item, and print its id."""
    if data is None and not fields and not reference.strip():
        hint = (
            f"Give JSON, --set or --reference. To make a queue, use: {shlex.join(['rpatrig', 'queue', 'create', name])}"
        )
        raise UsageError("`queue add` adds an item, and this one would be empty.", hint)
    text = _item_data(data, fields or [])

    def add_item(tx: Txn) -> Document:
        due = None if deadline is None else times.parse_deadline(deadline, tx.zone, tx.now)
        held = None if postpone is None else times.parse_time(postpone, tx.zone, tx.now)
        item_id = add_items.add(tx, name, (1, text, checked_reference(reference), parse_priority(priority), due, held))
        return shapes.item(queries.item(tx, item_id), tx.zone)

    added = invocation.write(add_item)
    output.emit(added if as_json else added["id"])


@contextmanager
def _progress(source: Iterable[NewItem]) -> Iterator[tuple[Iterable[NewItem], Callable[[int, int], None]]]:
    """Show a bar, on a terminal, that follows the reading and then the adding."""
    if not sys.stderr.isatty():
        yield source, lambda done, total: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn())
    with Progress(*columns, console=output.console(sys.stderr), transient=True) as bar:
        task = bar.add_task("Reading", total=None)

        def watched() -> Iterator[NewItem]:
            for count, item in enumerate(source, 1):
                if not count & 0x3FF:
                    bar.update(task, completed=count)
                yield item

        yield (
            watched(),
            lambda done, total: bar.update(task, description="Adding", completed=done, total=total),
        )


@commands.add("bulk-add", "rpatrig queue bulk-add invoices invoices.csv --reference-field number --skip-duplicates")
def bulk_add(
    name: Name,
    file: Annotated[str, argument("FILE|-")],
    file_format: Annotated[
        str | None, text_option("csv|jsonl|json", "Default: what it looks like.", "--format")
    ] = None,
    reference_field: Annotated[str | None, text_option("KEY", "The column or key with the reference.")] = None,
    skip_duplicates: Annotated[
        bool, typer.Option("--skip-duplicates", help="Pass over references that a unique queue has.")
    ] = False,
    dry_run: DryRun = False,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    skip_rows: SkipRows = 0,
    as_json: Json = False,
) -> None:
    """Add an item for each row of CSV, JSON Lines or a JSON array: all of them, or none."""
    from rpatrig.engine.reports import result_shapes
    from rpatrig.formats.items.item_file import read_items

    tx = invocation.view()
    with invocation.opened(file) as stream:
        source = read_items(
            stream,
            invocation.reading(encoding, date_order, skip_rows),
            name=file,
            format=file_format and values.one_of(file_format, ("csv", "jsonl", "json")),
            reference_field=reference_field,
            timezone=tx.settings.timezone,
            now=tx.now,
        )
        with _progress(source) as (watched, on_progress):
            result = add_items.add_many(
                invocation.engine(),
                name,
                watched,
                skip_duplicates=skip_duplicates,
                dry_run=dry_run,
                on_progress=on_progress,
            )
    message = f"{'Would add' if dry_run else 'Added'} {counted(result.added, 'item')} to {quoted(name)}"
    message += f", passing over {counted(result.skipped, 'duplicate')}" if result.skipped else ""
    message += f", which calls for {counted(len(result.jobs), 'job')}" if result.jobs else ""
    output.done(result_shapes.bulk_added(name, result, dry_run=dry_run), f"{message}.", as_json=as_json)
    if result.differing:
        output.say(f"Warning: passed over, though they differ: {listed(result.differing, 5)}.")
    if result.jobs and not dry_run:
        invocation.explain_how_jobs_start()


@commands.add("list", "rpatrig queue list")
def list_queues(listing: Listing) -> None:
    """List the queues, with their items counted by state."""
    _verbs.list(listing)


@commands.add("show", "rpatrig queue show invoices")
def show(name: Name, as_json: Json = False) -> None:
    """Show a queue, with an estimate of when its backlog will be done and how many items will be late."""
    _verbs.show(name, as_json=as_json)


@commands.add("edit", "rpatrig queue edit invoices --keep 400d", QUEUE)
def edit(name: Name, given: Given, unset: list[str], as_json: Json = False) -> None:
    """Change the options given."""
    from rpatrig.engine.setup import queues

    _verbs.edit(name, given, unset, lambda tx, changed: queues.edit(tx, name, changed), as_json=as_json)


@commands.add("delete", "rpatrig queue delete invoices --yes")
def delete(name: Name, yes: Yes = False, as_json: Json = False) -> None:
    """Delete a queue that no trigger uses and, after asking, its items."""
    from rpatrig.engine.setup import queues

    def attempt(confirmed: bool) -> None:
        _verbs.delete(name, lambda tx: queues.delete(tx, name, confirmed=confirmed), as_json=as_json)

    invocation.confirming(attempt, yes=yes)
