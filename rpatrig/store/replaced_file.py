"""What a state file that is being replaced can still tell. It may be of any format, or damaged, or missing."""

from contextlib import suppress
from typing import NamedTuple

from rpatrig.model.errors import RpatrigError
from rpatrig.model.items import Item
from rpatrig.model.jobs import Ending, Job
from rpatrig.model.states import JobState
from rpatrig.store.backends.database import Params, Row
from rpatrig.store.backends.sqlite import MEMORY, SQLite
from rpatrig.store.triggers import Firing


class LaterItem(NamedTuple):
    id: int
    queue: str
    reference: str | None
    state: str


class LaterJobs(NamedTuple):
    trigger: str
    state: str
    total: int


class ReplacedFile:
    def __init__(self, path: str | None) -> None:
        self._db = SQLite(path or MEMORY)

    def _rows(self, sql: str, params: Params = ()) -> list[Row]:
        with suppress(RpatrigError):
            return self._db.rows(sql, params)
        return []

    def _row(self, sql: str, params: Params = ()) -> Row | None:
        return next(iter(self._rows(sql, params)), None)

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

    def ending_of(self, job: Job) -> Ending | None:
        """Return how this run of a job ended, if its command's exit status is on record."""
        sql = """
            SELECT exit_code, reason, state, output, log_tail FROM jobs
            WHERE id = ? AND created_at = ? AND runs = ? AND ended_at IS NOT NULL AND exit_code IS NOT NULL"""
        if not (row := self._row(sql, (job.id, job.created_at, job.runs))):
            return None
        exit_code, reason, state, output, tail = row
        if state == JobState.FAULTED and exit_code == 0:  # Its status alone would pass it for a success.
            return None
        return Ending(
            exit_code=exit_code, reason=reason, stopped=state == JobState.STOPPED, output=output, log_tail=tail
        )

    def state_of_item(self, item: Item) -> str | None:
        row = self._row("SELECT state FROM items WHERE id = ? AND added_at = ?", (item.id, item.added_at))
        return str(row[0]) if row else None

    def items_after(self, item_id: int) -> list[LaterItem]:
        sql = "SELECT id, queue, reference, state FROM items WHERE id > ? ORDER BY id"
        return [LaterItem._make(row) for row in self._rows(sql, (item_id,))]

    def jobs_after(self, job_id: int) -> list[LaterJobs]:
        sql = "SELECT trigger, state, count(*) FROM jobs WHERE id > ? GROUP BY trigger, state ORDER BY trigger, state"
        return [LaterJobs._make(row) for row in self._rows(sql, (job_id,))]

    def firings_that_ran(self, after_job: int) -> list[tuple[str, Firing]]:
        """Return the firings whose jobs are later than this one and were started, each with its trigger."""
        sql = f"""
            SELECT trigger, {", ".join(Firing._fields)} FROM firings WHERE (trigger, fired_for) IN (
                SELECT trigger, scheduled_for FROM jobs WHERE id > ? AND started_at IS NOT NULL)"""
        return [(trigger, Firing._make(row)) for trigger, *row in self._rows(sql, (after_job,))]

    def disabled_triggers(self) -> set[str]:
        return {name for (name,) in self._rows("SELECT name FROM triggers WHERE disabled")}

    def close(self) -> None:
        self._db.close()
