"""What a state file that is being replaced can still tell. It may be of any format, or damaged, or missing."""

from contextlib import suppress

from rpatrig.model.errors import RpatrigError
from rpatrig.model.items import Item
from rpatrig.model.jobs import Job
from rpatrig.store.backends.database import Params, Row
from rpatrig.store.backends.sqlite import MEMORY, SQLite


class ReplacedFile:
    def __init__(self, path: str | None) -> None:
        self._db = SQLite(path or MEMORY)

    def _row(self, sql: str, params: Params = ()) -> Row | None:
        with suppress(RpatrigError):
            return self._db.row(sql, params)
        return None

    def token(self) -> str | None:
        row = self._row("SELECT token FROM installation")
        return str(row[0]) if row else None

    def last_id(self, table: str) -> int:
        with suppress(RpatrigError):
            return self._db.last_id(table)
        return 0

    def state_of_job(self, job: Job) -> str | None:
        sql = "SELECT state FROM jobs WHERE trigger = ? AND (id = ? AND created_at = ? OR scheduled_for = ?)"
        row = self._row(f"{sql} ORDER BY id DESC LIMIT 1", (job.trigger, job.id, job.created_at, job.scheduled_for))
        return str(row[0]) if row else None

    def state_of_item(self, item: Item) -> str | None:
        row = self._row("SELECT state FROM items WHERE id = ? AND added_at = ?", (item.id, item.added_at))
        return str(row[0]) if row else None

    def items_after(self, item_id: int) -> list[Row]:
        """Return the queue, state and number of the items with a higher id."""
        with suppress(RpatrigError):
            sql = "SELECT queue, state, count(*) FROM items WHERE id > ? GROUP BY queue, state ORDER BY queue, state"
            return self._db.rows(sql, (item_id,))
        return []

    def close(self) -> None:
        self._db.close()
