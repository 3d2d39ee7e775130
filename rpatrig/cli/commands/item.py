"""`rpatrig item`."""

import shlex
import sys
from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.logs.options import Follow, Grep, JsonPieces, Tail, Timestamps, View, pattern_of
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import (
    NOTHING_TO_DO,
    Commands,
    Json,
    Yes,
    argument,
    choices,
    filter_option,
    id_argument,
    text_option,
)
from rpatrig.engine.items import claims, end_claims, item_control
from rpatrig.engine.items.claim_next import claim_next
from rpatrig.engine.reports import queries, shapes
from rpatrig.engine.transaction import Txn
from rpatrig.model import json_text, limits
from rpatrig.model.definitions import Queue
from rpatrig.model.errors import UsageError
from rpatrig.model.items import Item
from rpatrig.model.json_output import Document
from rpatrig.model.states import ITEM_STATES, ItemState
from rpatrig.model.wording import counted
from rpatrig.system.secrets import Secrets

commands = Commands("Claim, finish and inspect the items of queues.", "rpatrig item list invoices --state failed")
Claim = Annotated[str, argument("CLAIM", 'The "claim" value from `item claim`, or a bare id.')]
_WORKER_EXAMPLE = """\
while item=$(rpatrig item claim invoices --shell); do
  eval "$item"
  if ./pay.sh "$RPATRIG_DATA_NUMBER"; then end=complete; else end=fail; fi
  rpatrig item $end "$RPATRIG_CLAIM"
done"""


@commands.add("claim", _WORKER_EXAMPLE)
def claim(
    queue: Annotated[str | None, argument("[QUEUE]", "Inside a job, the default is its trigger's.")] = None,
    shell: Annotated[bool, typer.Option("--shell", help="Print quoted assignments for a shell to eval.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, which is the default.")] = False,
    failure_limit: Annotated[
        int, typer.Option(metavar="N", min=0, help="In a job, refuse after this many failures in a row; 0 for never.")
    ] = limits.FAILURES_IN_A_ROW,
) -> None:
    """Take the next item and print it as JSON. Exits 3 if there is none."""
    queue = queue or invocation.caller().default_queue()
    if not (claimed := claim_next(invocation.engine(), queue, failure_limit)):
        raise typer.Exit(NOTHING_TO_DO)
    item, zone = claimed
    if shell:
        print(_assignments(item))
    else:
        output.emit(shapes.claimed_item(item, zone))


def _assignments(item: Item) -> str:
    """Write an item as quoted shell assignments."""
    from rpatrig.runner.environment import for_item

    fields = {name: value for name, value in for_item(item).items() if name.isascii()}
    variables = {"RPATRIG_CLAIM": item.claim, "RPATRIG_ITEM_DATA": item.data, **fields}
    # Without the unset, a field that this item lacks would keep the previous item's value.
    lines = ["unset ${RPATRIG_FIELDS-}", f"RPATRIG_FIELDS='{' '.join(fields)}'"]
    return "\n".join([*lines, *(f"{name}={shlex.quote(value)}" for name, value in variables.items())])


def _end_claim(request: end_claims.Request, *, as_json: bool, yes: bool = False) -> None:
    def end(tx: Txn, confirmed: bool) -> Document:
        return shapes.item(request.apply(tx, confirmed=confirmed), tx.zone)

    def attempt(confirmed: bool) -> Document:
        return invocation.persisting(lambda: invocation.write(lambda tx: end(tx, confirmed)))

    ended = invocation.confirming(attempt, yes=yes)
    if as_json:
        output.emit(ended)


@commands.add("complete", """rpatrig item complete 17.1 --output '{"receipt": "R-9"}'""")
def complete(
    claim: Claim,
    result: Annotated[str | None, text_option("JSON", "The item's result.", "--output")] = None,
    as_json: Json = False,
) -> None:
    """Record that a claimed item is done."""
    if result is not None:
        json_text.parse(result, "--output")
    _end_claim(end_claims.to_complete(claim, Secrets.from_variables().mask_json(result)), as_json=as_json)


@commands.add("fail", 'rpatrig item fail 17.1 --business --reason "no such supplier"')
def fail(
    claim: Claim,
    business: Annotated[bool, typer.Option("--business", help="The item itself is wrong: never retry it.")] = False,
    reason: Annotated[str | None, text_option("TEXT", "Why it failed.")] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Record that a claimed item failed. Without --business, it is retried if its queue has retries left."""
    masked = reason and Secrets.from_variables().mask(reason)
    _end_claim(end_claims.to_fail(claim, masked, business=business), as_json=as_json, yes=yes)


@commands.add("postpone", "rpatrig item postpone 17.1 --until +2h")
def postpone(
    claim: Claim,
    until: Annotated[str, text_option("TIME", "When it can be claimed again.")],
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Put a claimed item back for later. This uses up no retry."""
    _end_claim(end_claims.to_postpone(claim, until), as_json=as_json, yes=yes)


@commands.add("list", "rpatrig item list invoices --state failed --csv")
def list_items(
    queue: Annotated[str, argument("QUEUE")],
    listing: Listing,
    state: Annotated[list[str] | None, filter_option("STATE", f"Only this state: {', '.join(ITEM_STATES)}.")] = None,
    reference: Annotated[list[str] | None, filter_option("TEXT", "Only this reference.")] = None,
) -> None:
    """List a queue's items as they were added; with --state new, in claim order, with postponed ones last."""
    engine, zone = invocation.engine(), invocation.zone()
    queries.definition(engine, Queue, queue)
    found = queries.search_items(engine, queue, choices(state, ITEM_STATES), reference, listing.limit)
    columns = ("id", "state", "reference", "priority", "data", "reason")
    rows = (shapes.item(item, zone) for item in found)
    if sys.stdout.isatty() and not (listing.json or listing.csv):
        rows = (row | {"data": _in_words(row["data"])} for row in rows)
    output.show_list(rows, columns, listing, "No items.")


def _in_words(data: str) -> str:
    """Format an item's fields, with spaces at which a narrow column can wrap."""
    return "  ".join(f"{key}={output.cell(value)}" for key, value in json_text.DECODER.decode(data).items())


@commands.add("show", "rpatrig item show 17")
def show(item_id: Annotated[int, id_argument()], as_json: Json = False) -> None:
    """Show an item, with each attempt at it."""

    def load(tx: Txn) -> Document:
        item = queries.item(tx, item_id)
        return shapes.item_with_history(item, claims.history(tx, item), tx.zone)

    document = invocation.read(load)
    if as_json:
        output.emit(document)
        return
    history = document.pop("history")
    output.show(document, as_json=False)
    if len(history) > (document["state"] != ItemState.NEW):
        print()
        output.table(history, ("attempt", "state", "job", "claimed_at", "failure", "reason"))


@commands.add("logs", "rpatrig item logs 17 --tail 20")
def logs(
    item_id: Annotated[int, id_argument()],
    follow: Follow = False,
    tail: Tail = None,
    grep: Grep = None,
    timestamps: Timestamps = False,
    as_json: JsonPieces = False,
) -> None:
    """Print what each attempt at an item wrote, under --each-item. Exits 1 if none of that is known."""
    from rpatrig.cli.logs import of_item

    if not of_item.show(item_id, View(follow, tail, pattern_of(grep), timestamps, as_json)):
        raise typer.Exit(1)


@commands.add("retry", "rpatrig item retry 17 18\nrpatrig item retry --queue invoices --state failed")
def retry(
    ids: Annotated[list[int] | None, id_argument("[ID...]")] = None,
    queue: Annotated[str | None, text_option("QUEUE", "Every item of this queue in --state.")] = None,
    state: Annotated[list[str] | None, filter_option("failed|abandoned", "The state, with --queue.")] = None,
    business: Annotated[bool, typer.Option("--business", help="With --queue, take business failures too.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Put failed or abandoned items back. An abandoned one may have been done, so that asks first."""
    if (queue or state) if ids else not (queue and state):
        raise UsageError("give either the items' ids, or --queue with --state.")

    def put_back(tx: Txn, confirmed: bool) -> list[int]:
        chosen = item_control.by_ids(tx, ids or [])
        if queue:
            chosen = item_control.in_states(
                tx, queue, choices(state, (ItemState.FAILED, ItemState.ABANDONED)), business=business
            )
        return item_control.retry(tx, chosen, confirmed=confirmed)

    retried = invocation.confirming(lambda confirmed: invocation.write(lambda tx: put_back(tx, confirmed)), yes=yes)
    output.done(
        shapes.retried_items(retried),
        f"Put {counted(len(retried), 'item')} back.",
        as_json=as_json,
    )


@commands.add("delete", "rpatrig item delete 17")
def delete(
    ids: Annotated[list[int], id_argument("ID...")],
    keep_reference: Annotated[bool, typer.Option("--keep-reference", help="Keep it taken in any case.")] = False,
    as_json: Json = False,
) -> None:
    """Delete items that are not in progress. The unique reference of one that may have been done stays taken."""
    deleted = invocation.write(
        lambda tx: item_control.delete(tx, item_control.by_ids(tx, ids), keep_references=keep_reference)
    )
    output.done(
        shapes.deleted_items(deleted),
        f"Deleted {counted(len(deleted), 'item')}.",
        as_json=as_json,
    )
