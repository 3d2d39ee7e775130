"""Printing a job's whole log."""

from collections.abc import Callable

from rpatrig.cli import invocation, output
from rpatrig.cli.logs.options import View
from rpatrig.cli.logs.printer import Printer
from rpatrig.engine.jobs import job_control
from rpatrig.engine.reports import queries
from rpatrig.engine.transaction import Txn
from rpatrig.model.jobs import Job
from rpatrig.model.states import ACTIVE_STATES, FINAL_STATES, WAITING_STATES, JobState
from rpatrig.model.wording import quoted
from rpatrig.runner.job_log import LogReader
from rpatrig.runner.log_index import Index
from rpatrig.runner.log_lines import StoredTail
from rpatrig.runner.posix import run_files


def has_stopped_writing(tx: Txn, job_id: int) -> bool:
    job = queries.job(tx, job_id)
    return job.state in (*FINAL_STATES, JobState.SUSPENDED) and not job.awaits_approval


def show(job_id: int, view: View, meanwhile: Callable[[], None] | None = None) -> Job:
    """Print a job's log, or its stored end if the file is not here, and return the job.

    `meanwhile` is called again and again while the log is followed. Its caller says how the job ended.
    """
    workdir, job = invocation.read(lambda tx: (queries.work_directory(tx), queries.job(tx, job_id)))
    log, printer = LogReader(run_files.log_path(workdir, job_id), job.max_log), Printer(view, {"id": job_id})
    seen = 0

    def copy(tail: int | None = None) -> None:
        nonlocal seen
        if queries.job(invocation.engine(), job_id).started_at is None:
            return  # A file of that name would be from before a restore.
        if (end := log.extent()[0]) > seen:
            seen = end
            index = Index(run_files.index_path(workdir, job_id) if view.timestamps else None)
            printer.copy(log, range(end), index, tail)

    def go_on() -> None:
        if meanwhile:
            meanwhile()
        copy()

    copy(view.tail)
    if view.follow:
        invocation.wait_until(lambda tx: has_stopped_writing(tx, job_id), go_on)
    tx = invocation.view()
    job = queries.job(tx, job_id)
    why_no_times = "none were kept"
    if job.log_tail and not seen:
        printer, stored = Printer(view, {"id": job_id}), StoredTail(job.log_tail)
        printer.copy(stored, range(stored.extent()[0]), Index(), view.tail)
        why_no_times = "its log is not on this computer, and the database has only the end of its text"
    printer.finish()
    if printer.lacked_times:
        output.say(f"The times at which job {job.id} wrote the marked lines are not known: {why_no_times}.")
    if job.state in ACTIVE_STATES and job_control.ran_elsewhere(tx, job):
        output.say(f"Job {job.id} is running on host {quoted(job.host)}. The end of its log is stored when it ends.")
    elif not (seen or job.log_tail or meanwhile) and (job.state in WAITING_STATES or job.reason):
        output.say(f"Job {job.id} has no output. It is {job.state}" + (f": {job.reason}" if job.reason else "."))
    return job
