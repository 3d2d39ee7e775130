"""The add, edit, delete, list and show that triggers, queues and all other definitions share."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from rpatrig.cli import invocation, output
from rpatrig.cli.output import Listing
from rpatrig.engine.audit import label
from rpatrig.engine.reports import definition_shapes, queries, shapes
from rpatrig.engine.setup import by_name
from rpatrig.engine.transaction import Txn
from rpatrig.model.definitions import Named, noun, plural
from rpatrig.model.json_output import Document
from rpatrig.model.options import Given

R = TypeVar("R", bound=Named)


class CommonVerbs(Generic[R]):
    """The shared verbs for one kind of definition. `for_people` reshapes its JSON for a table or for `show`."""

    def __init__(
        self,
        kind: type[R],
        columns: Sequence[str],
        for_people: Callable[[Document], Document] = lambda document: document,
    ) -> None:
        self._kind, self._columns, self._for_people = kind, columns, for_people

    def add(self, name: str, action: Callable[[Txn], R], *, as_json: bool) -> Document:
        def add(tx: Txn) -> tuple[Document, str]:
            record, was_there = by_name.add(tx, self._kind, name, action)
            message = f"Nothing to do: {label(record)} is already there." if was_there else f"Added {label(record)}."
            return definition_shapes.definition(tx, record), message

        document, message = invocation.write(add, create=True)
        output.done(document, message, as_json=as_json)
        return document

    def edit(
        self, name: str, given: Given, unset: list[str], action: Callable[[Txn, Given], R], *, as_json: bool
    ) -> Document:
        def edit(tx: Txn) -> tuple[Document, str]:
            record = by_name.edit(tx, self._kind, name, given, unset, action)
            return definition_shapes.definition(tx, record), f"Saved {label(record)}."

        document, message = invocation.write(edit, create=True)  # A new file has its built-in things to edit.
        output.done(document, message, as_json=as_json)
        return document

    def delete(self, name: str, action: Callable[[Txn], None], *, as_json: bool) -> None:
        record = invocation.write(lambda tx: by_name.delete(tx, self._kind, name, action))
        output.done(shapes.deleted(name), f"Deleted {label(record)}.", as_json=as_json)

    def show(self, name: str, *, as_json: bool) -> None:
        document = invocation.read(lambda tx: definition_shapes.in_full(tx, queries.definition(tx, self._kind, name)))
        output.show(document if as_json else self._for_people(document), as_json=as_json)

    def list(self, listing: Listing, keep: Callable[[Txn, R], bool] | None = None) -> None:
        tx = invocation.view()
        records = queries.definitions(tx, self._kind, None if keep else listing.limit)
        rows = (definition_shapes.definition(tx, record) for record in records if not keep or keep(tx, record))
        nothing = f"No {plural(self._kind)}. See `rpatrig {noun(self._kind)} --help`."
        shown = rows if listing.json or listing.csv else map(self._for_people, rows)
        output.show_list(shown, self._columns, listing, nothing)
