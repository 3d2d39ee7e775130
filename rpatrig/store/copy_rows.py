"""Copying every row from one database to another, whichever kind each is."""

from itertools import chain, islice

from rpatrig.store.backends.database import Database, Row, marks, quoted_columns
from rpatrig.store.state_file import fresh_tables

_ROWS_AT_ONCE = 100


def _layout() -> dict[str, dict[str, str]]:
    """Return each table's columns and their types, in an order in which references can be filled."""
    with fresh_tables() as tables:
        return {table.name: {column.name: column.type for column in table.columns} for table in tables}


def copy_rows(source: Database, target: Database) -> dict[str, int]:
    """Fill a database that has the schema and no rows. Return how many rows each table got."""
    copied = {}
    for table, types in _layout().items():
        columns = quoted_columns(list(types))
        rows = source.stream(f"SELECT {columns} FROM {table}")
        flags = [kind == "BOOLEAN" for kind in types.values()]
        copied[table], at_once = 0, min(_ROWS_AT_ONCE, target.most_parameters // len(types))
        while some := [_typed(row, flags) for row in islice(rows, at_once)]:
            values = ", ".join([f"({marks(len(types))})"] * len(some))
            copied[table] += target.run(f"INSERT INTO {table} ({columns}) VALUES {values}", [*chain(*some)])
        if "id" in types and (last := source.last_id(table)):
            target.continue_ids(table, last)
    return copied


def _typed(row: Row, flags: list[bool]) -> Row:
    """Turn SQLite's numbers into booleans where a column is one, since PostgreSQL takes nothing else."""
    return tuple(bool(value) if flag and value is not None else value for value, flag in zip(row, flags, strict=True))
