"""The add, edit, delete, list and show that every named thing has."""

from collections.abc import Callable, Sequence
from typing import Any, Generic

from rpatrig.cli import declaring, invocation, output
from rpatrig.cli.output import Document, Listing
from rpatrig.engine.audit import label
from rpatrig.engine.reports import shapes
from rpatrig.engine.transaction import Txn
from rpatrig.model import options
from rpatrig.model.definitions import noun, plural
from rpatrig.model.options import Given
from rpatrig.store import catalog
from rpatrig.store.catalog import R


class Named(Generic[R]):
    def __init__(
        self,
        kind: type[R],
        columns: Sequence[str],
        extras: Callable[[Txn, R], Document] = lambda tx, record: {},
        for_people: Callable[[Document], Document] = lambda document: document,
    ) -> None:
        self._kind, self._columns, self._extras, self._for_people = kind, columns, extras, for_people

    def document(self, tx: Txn, record: R) -> dict[str, Any]:
        return {**shapes.settable(record, tx.zone), **self._extras(tx, record)}

    def add(self, name: str, action: Callable[[Txn], R], *, as_json: bool) -> Document:
        def add(tx: Txn) -> tuple[Document, str]:
            existed = catalog.find(tx.db, self._kind, name)
            record = action(tx)
            message = (
                f"Nothing to do: {label(record)} is already there." if existed == record else f"Added {label(record)}."
            )
            return self.document(tx, record), message

        document, message = invocation.write(add, create=True)
        output.done(document, message, as_json=as_json)
        return document

    def edit(
        self,
        name: str,
        given: Given,
        unset: list[str],
        action: Callable[[Txn, Given], R],
        *,
        as_json: bool,
        inherited: Callable[[Txn, R], Given] = lambda tx, record: {},
    ) -> Document:
        def edit(tx: Txn) -> tuple[Document, str]:
            old = catalog.get(tx.db, self._kind, name)
            current = {**inherited(tx, old), **options.written(old, tx.zone)}
            return self.document(tx, action(tx, declaring.edits(given, unset, current))), f"Saved {label(old)}."

        document, message = invocation.write(edit, create=True)  # A new file has its built-in things to edit.
        output.done(document, message, as_json=as_json)
        return document

    def delete(self, name: str, action: Callable[[Txn], None], *, as_json: bool) -> None:
        def delete(tx: Txn) -> str:
            record = catalog.get(tx.db, self._kind, name)
            action(tx)
            return f"Deleted {label(record)}."

        output.done({"name": name, "deleted": True}, invocation.write(delete), as_json=as_json)

    def show(self, name: str, *, as_json: bool) -> None:
        document = invocation.read(lambda tx: self.document(tx, catalog.get(tx.db, self._kind, name)))
        output.show(document if as_json else self._for_people(document), as_json=as_json)

    def list(self, listing: Listing, keep: Callable[[Txn, R], bool] | None = None) -> None:
        tx = invocation.moment()
        records = catalog.each(tx.db, self._kind, None if keep else listing.limit)
        rows = (self.document(tx, record) for record in records if not keep or keep(tx, record))
        nothing = f"No {plural(self._kind)}. See `rpatrig {noun(self._kind)} --help`."
        shown = rows if listing.json or listing.csv else map(self._for_people, rows)
        output.show_list(shown, self._columns, listing, nothing)
