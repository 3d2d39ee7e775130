"""`job`."""

import codecs
import re
import sys
from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.declaring import Commands, Json, choices, filter_option, id_argument, text_option
from rpatrig.cli.output import Document, Listing
from rpatrig.engine.jobs import job_control
from rpatrig.engine.reports import shapes
from rpatrig.engine.scheduler import passes
from rpatrig.engine.transaction import Txn
from rpatrig.model import json_output, times
from rpatrig.model.definitions import Process, Trigger
from rpatrig.model.errors import (
    InvalidError,
    StorageError,
)
from rpatrig.model.jobs import Job
from rpatrig.model.states import (
    ACTIVE_STATES,
    FINAL_STATES,
    WAITING_STATES,
    JobState,
)
from rpatrig.model.wording import quoted
from rpatrig.runner import stop_jobs, waiting
from rpatrig.runner.job_log import LogReader
from rpatrig.runner.posix import run_files
from rpatrig.runner.posix.launcher import ProcessLauncher
from rpatrig.store import catalog, jobs

commands = Commands("Inspect and control the runs of processes.", "rpatrig job list --state faulted --since 1d")
Id = Annotated[int, id_argument()]
Ids = Annotated[list[int], id_argument("ID...")]
_COLUMNS = ("id", "state", "trigger", "account", "host", "created_at", "ended_at", "reason")


@commands.add("list", "rpatrig job list --trigger report --limit 10")
def list_jobs(
    listing: Listing,
    state: Annotated[list[str] | None, filter_option("STATE", f"Only this state: {', '.join(JobState)}.")] = None,
    trigger: Annotated[list[str] | None, filter_option("TRIGGER", "Only this trigger's.")] = None,
    process: Annotated[list[str] | None, filter_option("PROCESS", "Only this process's.")] = None,
    since: Annotated[str | None, text_option("TIME", "Only those created since; 12h looks back.")] = None,
) -> None:
    """List jobs, oldest first. --limit keeps the latest."""
    tx = invocation.moment()
    # What was deleted still has its jobs, so a name is only wrong if it has none.
    for name in trigger or []:
        if not list(jobs.search(tx.db, trigger=name, limit=1)):
            catalog.get(tx.db, Trigger, name)
    for name in process or []:
        if not list(jobs.search(tx.db, process=name, limit=1)):
            catalog.get(tx.db, Process, name)
    zone = tx.zone
    found = jobs.search(
        tx.db,
        state=choices(state, tuple(JobState)),
        trigger=trigger,
        process=process,
        since=times.parse_time(since, zone, tx.now, look_back=True) if since else None,
        limit=listing.limit,
    )
    output.show_list((shapes.job(job, zone) for job in found), _COLUMNS, listing, "No jobs.")


def _documents(ids: list[int]) -> list[Document]:
    return invocation.read(lambda tx: [shapes.job(jobs.get(tx.db, job_id), tx.zone) for job_id in ids])


@commands.add("show", "rpatrig job show 12")
def show(job_id: Id, as_json: Json = False) -> None:
    """Show a job."""
    output.show(_documents([job_id])[0], as_json=as_json)


class _LogCopier:
    """Copies what is new in a job's log. Off a terminal the bytes go out untouched."""

    def __init__(self, job_id: int, *, as_json: bool) -> None:
        self._job_id, self._as_json = job_id, as_json
        path, job = invocation.read(lambda tx: (run_files.log_path(tx.db.workdir, job_id), jobs.get(tx.db, job_id)))
        self._reader = LogReader(path, job.max_log)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.copied = 0

    def copy(self) -> None:
        if jobs.get(invocation.engine().db, self._job_id).started_at is None:
            return  # A file of that name would be from before a restore.
        for chunk in self._reader.read():
            self.copied += len(chunk)
            self.write(chunk)

    def write(self, chunk: bytes) -> None:
        if self._as_json:
            chunk = f"{json_output.to_json({'id': self._job_id, 'text': self._decoder.decode(chunk)})}\n".encode()
        elif sys.stdout.isatty():
            parts = re.split(r"(\r?\n|\t)", self._decoder.decode(chunk))
            chunk = "".join(part if at % 2 else output.safe(part) for at, part in enumerate(parts)).encode()
        sys.stdout.buffer.write(chunk)
        sys.stdout.flush()


@commands.add("logs", "rpatrig job logs 12 --follow")
def logs(
    job_id: Id,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the job ends.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help='Print a line of JSON for each piece, with its "text".')
    ] = False,
) -> None:
    """Print what a job wrote to its standard output and error."""
    copier = _LogCopier(job_id, as_json=as_json)

    def has_stopped_writing(tx: Txn) -> bool:
        return jobs.get(tx.db, job_id).state in (*FINAL_STATES, JobState.SUSPENDED)

    if follow:
        waiting.until(invocation.engine(), has_stopped_writing, copier.copy)
    else:
        copier.copy()
    tx = invocation.moment()
    job = jobs.get(tx.db, job_id)
    if job.log_tail and not copier.copied:
        copier.write(job.log_tail.encode())
    elif job.state in ACTIVE_STATES and job_control.ran_elsewhere(tx, job):
        output.say(f"Job {job.id} is running on host {quoted(job.host)}. The end of its log is stored when it ends.")
    elif not copier.copied and (job.state in WAITING_STATES or job.reason):
        output.say(f"Job {job.id} has no output. It is {job.state}" + (f": {job.reason}" if job.reason else "."))


@commands.add("wait", "rpatrig job wait $(rpatrig trigger start-now report)")
def wait(ids: Ids, as_json: Json = False) -> None:
    """Wait until these jobs have ended. Exits 1 unless all were successful."""
    if any(document["state"] in WAITING_STATES for document in _documents(ids)):
        invocation.explain_how_jobs_start()
    waiting.until(invocation.engine(), lambda tx: all(jobs.get(tx.db, each).state in FINAL_STATES for each in ids))
    ended = _documents(ids)
    if as_json:
        output.emit_array(ended)
    if failed := [job for job in ended if job["state"] != "successful"]:
        for job in failed:
            output.say(f"Job {job['id']} is {job['state']}: {job['reason']}")
        raise typer.Exit(1)


def _end(ids: list[int], *, kill: bool = False, lost: bool = False, as_json: bool) -> None:
    request = stop_jobs.Request(invocation.location(), ids, kill=kill)

    def end(tx: Txn, job_id: int) -> Job:
        if lost:
            return job_control.declare_lost(tx, job_id)
        return job_control.stop(tx, job_id, kill=kill, signalled=job_id in request.reached)

    def record() -> list[Document]:
        passes.settle_jobs(invocation.engine(), ProcessLauncher(invocation.engine()))  # One may have ended already.
        return invocation.write(lambda tx: [shapes.job(end(tx, job_id), tx.zone) for job_id in ids])

    try:
        changed = request.make(record, lambda: output.say("The signal is sent. The database is busy; waiting for it."))
    except StorageError as error:
        if request.reached != set(ids):
            raise
        output.say(f"The signal is sent, and the end is recorded once the database works. Warning: {error.message}")
        changed = [{"id": job_id, "state": "terminating" if kill else "stopping"} for job_id in ids]
    else:
        passes.settle_jobs(invocation.engine(), ProcessLauncher(invocation.engine()))  # This sends the signals.
    if as_json:
        output.emit_array(changed)
    else:
        output.say(" ".join(f"Job {job['id']} is {job['state']}." for job in changed))


@commands.add("stop", "rpatrig job stop 12")
def stop(ids: Ids, as_json: Json = False) -> None:
    """Cancel pending jobs, and ask running ones to end: with SIGTERM or, under --each-item, after this item."""
    _end(ids, as_json=as_json)


@commands.add("kill", "rpatrig job kill 12")
def kill(
    ids: Ids,
    lost: Annotated[bool, typer.Option("--lost", help="Give up on jobs whose host has gone silent.")] = False,
    as_json: Json = False,
) -> None:
    """End jobs at once, with everything that they started."""
    _end(ids, kill=True, lost=lost, as_json=as_json)


@commands.add("rerun", "rpatrig job rerun 12")
def rerun(job_id: Id, as_json: Json = False) -> None:
    """Create a job with the inputs and scheduled time of one that has ended, and print its id."""
    new_id = invocation.write(lambda tx: job_control.rerun(tx, job_id))
    output.emit(_documents([new_id])[0] if as_json else new_id)


@commands.add("suspend", "rpatrig job suspend --until +1d && exit 0")
def suspend(
    until: Annotated[str | None, text_option("TIME", "Resume by itself at this time.")] = None,
    as_json: Json = False,
) -> None:
    """From inside a job: when it exits 0, it is suspended and not finished, and gives up its runtime."""

    def mark(tx: Txn) -> int:
        if (job_id := tx.enclosing_job) is None:
            raise InvalidError("only a running job can suspend itself.", "Call this from the job's own command.")
        trigger = catalog.find(tx.db, Trigger, jobs.get(tx.db, job_id).trigger)
        zone = times.zone((trigger or tx.settings).timezone)
        return job_control.suspend(tx, job_id, times.parse_time(until, zone, tx.now) if until else None).id

    job_id = invocation.persisting(lambda: invocation.write(mark))
    if as_json:
        output.emit(_documents([job_id])[0])


@commands.add("resume", "rpatrig job resume 12")
def resume(job_id: Id, as_json: Json = False) -> None:
    """Run a suspended job's command again, as the same job, with its earlier output in RPATRIG_OUTPUT."""
    invocation.write(lambda tx: job_control.resume(tx, jobs.get(tx.db, job_id), tx.caller.user))
    output.done(_documents([job_id])[0], f"Job {job_id} is resumed.", as_json=as_json)
    invocation.explain_how_jobs_start()
