"""Time and queue triggers that run real commands.

import rpatrig

with rpatrig.connect() as db:
    invoices = db.queue("invoices")
    invoices.add({"number": "A-17"}, reference="A-17")
    invoices.work(pay)
"""

from typing import TYPE_CHECKING

from rpatrig.model.errors import (
    BusinessError,
    ConflictError,
    DuplicateError,
    FailureLimitError,
    InvalidError,
    NotFoundError,
    OutageError,
    RpatrigError,
    StorageError,
)

if TYPE_CHECKING:
    from rpatrig.api.connection import Connection, Item, Queue, connect

__all__ = [
    "BusinessError",
    "ConflictError",
    "Connection",
    "DuplicateError",
    "FailureLimitError",
    "InvalidError",
    "Item",
    "NotFoundError",
    "OutageError",
    "Queue",
    "RpatrigError",
    "StorageError",
    "connect",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Every command imports this package, and few need the API.
        if name not in __all__:
            raise AttributeError(f"module 'rpatrig' has no attribute {name!r}")
        from rpatrig.api import connection

        return getattr(connection, name)
