"""Printing an item's own part of the logs of --each-item jobs."""

import os
import sys

from rpatrig.cli import invocation, output
from rpatrig.cli.logs.of_job import has_stopped_writing
from rpatrig.cli.logs.options import View
from rpatrig.cli.logs.printer import Printer
from rpatrig.engine.items import claims
from rpatrig.engine.jobs import job_control
from rpatrig.engine.reports import log_queries, queries
from rpatrig.engine.transaction import Txn
from rpatrig.model.errors import NotFoundError
from rpatrig.model.items import Attempt, Item
from rpatrig.model.states import ItemState
from rpatrig.model.wording import quoted
from rpatrig.runner.job_log import LogReader
from rpatrig.runner.log_index import Index
from rpatrig.runner.posix import run_files


class _Part:
    """What one attempt wrote."""

    def __init__(self, item: Item, attempt: Attempt, view: View) -> None:
        self._item, self._job_id, self.number = item, attempt.job_id, attempt.number
        self._label = f"attempt {attempt.number} at item {item.id}"
        self._printer = Printer(view, {"id": attempt.job_id, "item": item.id, "attempt": attempt.number})
        self._remark: str | None = None
        self.is_known = False

    def copy(self, tx: Txn, tail: int | None) -> None:
        self.is_known = False
        if why := self._copy(tx, tail):
            self._remark = f"The output of {self._label} is not known: {why}."

    def _copy(self, tx: Txn, tail: int | None) -> str | None:
        """Print what is new, or return why that cannot be done."""
        if self._job_id is None:
            return "it was not claimed by a job"
        if not (job := log_queries.find_job(tx, self._job_id)):
            return f"job {self._job_id} has been removed, with its log (keep-history)"
        workdir = queries.work_directory(tx)
        log = LogReader(path := run_files.log_path(workdir, job.id), job.max_log)
        end, cut_out = log.extent()
        index = Index(run_files.index_path(workdir, job.id))
        part, holes = index.part_of(self._item.id, self.number), index.holes(end)
        whole = f"`rpatrig job logs {job.id}`"
        if part and part.start in cut_out and part.stop <= cut_out.stop:
            return f"it was cut out of the log of job {job.id} by --max-log"
        if not part and job_control.ran_elsewhere(tx, job):
            return f"job {job.id} ran on host {quoted(job.host)}, which has its log"
        if not os.path.exists(path):
            return f"job {job.id} has no log on this computer"
        if job.queue != self._item.queue or (index.spans and not any(span.item for span in index.spans)):
            return f"job {job.id} did not run it with --each-item. See {whole}"
        if not part and log_queries.may_have_moved(tx, job):
            return f"if there was any, it is on another host on which job {job.id} has run"
        if not part and any(hole.start not in cut_out or hole.stop > cut_out.stop for hole in holes):
            return f"no record was kept of where it is in the log. See {whole}"
        if not part and holes:
            return f"if there was any, it was cut out of the log of job {job.id} by --max-log"
        self.is_known, self._remark = True, None if part else f"There is no output of {self._label}."
        if part:
            self._printer.copy(log, range(part.start, min(part.stop, end)), index, tail)
            if any(hole.start == part.stop or hole.stop == part.start for hole in holes):
                self._remark = f"The output of {self._label} may be incomplete. See {whole}."
        return None

    def finish(self, *, more_follows: bool) -> None:
        self._printer.finish(more_follows=more_follows)
        if self._remark:
            output.say(self._remark)


def show(item_id: int, view: View, job_id: int | None = None) -> bool:
    """Print what each attempt at an item wrote, or each in one job. Return False if none of that is known."""
    parts: list[_Part] = []

    def attempts(tx: Txn) -> tuple[Item, list[Attempt]]:
        item = queries.item(tx, item_id)
        return item, [each for each in claims.history(tx, item) if job_id in (None, each.job_id)]

    def has_ended(tx: Txn) -> bool:
        is_open = queries.item(tx, item_id).state in (ItemState.NEW, ItemState.IN_PROGRESS)
        return not is_open or (job_id is not None and has_stopped_writing(tx, job_id))

    def copy(tail: int | None = None) -> None:
        (item, found), tx = invocation.read(attempts), invocation.view()
        if parts:
            parts[-1].copy(tx, tail)
        for attempt in found:
            if parts and attempt.number <= parts[-1].number:
                continue
            if parts:
                parts[-1].finish(more_follows=True)
            if not view.as_json and (len(found) > 1 or sys.stderr.isatty()):
                output.say(f"Attempt {attempt.number}" + (f", in job {attempt.job_id}:" if attempt.job_id else ":"))
            parts.append(_Part(item, attempt, view))
            parts[-1].copy(tx, tail)

    copy(view.tail)
    if view.follow:
        invocation.wait_until(has_ended, copy)
    if parts:
        parts[-1].finish(more_follows=False)
    elif job_id is not None:
        raise NotFoundError(
            f"job {job_id} has made no attempt at item {item_id}.", f"See `rpatrig item show {item_id}`."
        )
    else:
        output.say(f"Item {item_id} has no output, since no attempt has been made at it.")
    return not parts or any(part.is_known for part in parts)
