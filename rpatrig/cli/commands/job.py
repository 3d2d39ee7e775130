"""`rpatrig job`."""

import sys
from typing import Annotated

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.logs.options import Follow, Grep, JsonPieces, Tail, Timestamps, View, pattern_of
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import LARGEST_ID, Commands, Json, argument, choices, filter_option, id_argument, text_option
from rpatrig.engine.jobs import approvals, job_control, waits
from rpatrig.engine.jobs.suspend_self import suspend_self
from rpatrig.engine.reports import log_queries, queries, shapes
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.jobs import Job
from rpatrig.model.json_output import Document
from rpatrig.model.states import FINAL_STATES, WAITING_STATES, JobState
from rpatrig.model.wording import quoted
from rpatrig.runner import stop_jobs
from rpatrig.runner.posix.recovery import note_suspension

commands = Commands("Inspect and control the runs of processes.", "rpatrig job list --state faulted --since 1d")
Id = Annotated[int, id_argument()]
Ids = Annotated[list[int], id_argument("ID...")]
_COLUMNS = ("id", "state", "trigger", "account", "host", "created_at", "duration", "reason")


def _for_people(tx: Txn, job: Job, hindrances: dict[int, str]) -> Document:
    document, remark = shapes.job(job, tx.zone, tx.now), hindrances.get(job.id)
    if job.superseded:
        remark = "a later job has taken its place"
    elif job.awaits_approval:
        remark = "it waits for an approval" + (
            f", for {output.cell(document['scheduled_for'])}" * bool(job.scheduled_for)
        )
    shown = {"state": job.result or job.state, "reason": "; ".join(filter(None, (job.reason, remark)))}
    return {**document, **shown, "result": None, "superseded": None, "attempt": job.retry_of and job.attempt}


@commands.add("list", "rpatrig job list --trigger report --limit 10")
def list_jobs(
    listing: Listing,
    state: Annotated[list[str] | None, filter_option("STATE", f"Only this state: {', '.join(JobState)}.")] = None,
    trigger: Annotated[list[str] | None, filter_option("TRIGGER", "Only this trigger's.")] = None,
    process: Annotated[list[str] | None, filter_option("PROCESS", "Only this process's.")] = None,
    since: Annotated[str | None, text_option("TIME", "Only those created since; 12h looks back.")] = None,
) -> None:
    """List jobs, oldest first. --limit keeps the latest."""
    tx = invocation.view()
    queries.check_names_of_jobs(tx, trigger, process)
    zone = tx.zone
    found = queries.search_jobs(
        tx,
        states=choices(state, tuple(JobState)),
        triggers=trigger,
        processes=process,
        since=times.parse_time(since, zone, tx.now, look_back=True) if since else None,
        limit=listing.limit,
    )
    if listing.json or listing.csv:
        rows = (shapes.job(job, zone, tx.now) for job in found)
    else:
        hindrances = waits.hindrances(tx)  # No other query can run while the jobs are read.
        rows = (_for_people(tx, job, hindrances) for job in found)
    output.show_list(rows, _COLUMNS, listing, "No jobs.")


def _documents(ids: list[int]) -> list[Document]:
    return invocation.read(lambda tx: [shapes.job(queries.job(tx, job_id), tx.zone, tx.now) for job_id in ids])


@commands.add("show", "rpatrig job show 12")
def show(job_id: Id, as_json: Json = False) -> None:
    """Show a job."""
    shown = (
        _documents([job_id])[0]
        if as_json
        else invocation.read(lambda tx: _for_people(tx, queries.job(tx, job_id), waits.hindrances(tx, job_id)))
    )
    output.show(shown, as_json=as_json)


@commands.add("logs", "rpatrig job logs 12 --follow\nrpatrig job logs report --grep ERROR --tail 20 --timestamps")
def logs(
    which: Annotated[str, argument("ID|TRIGGER", "A job, or a trigger for its latest job.")],
    follow: Follow = False,
    tail: Tail = None,
    grep: Grep = None,
    timestamps: Timestamps = False,
    item: Annotated[
        int | None, typer.Option(metavar="ITEM_ID", min=0, max=LARGEST_ID, help="Only this item's part (--each-item).")
    ] = None,
    as_json: JsonPieces = False,
) -> None:
    """Print what a job wrote to its standard output and error."""
    from rpatrig.cli.logs import of_item, of_job

    view = View(follow, tail, pattern_of(grep), timestamps, as_json)
    job = invocation.read(lambda tx: log_queries.job_named(tx, which))
    if which.lstrip("0") != str(job.id) and sys.stderr.isatty():
        output.say(f"Job {job.id} of trigger {quoted(job.trigger)} ({job.result or job.state}):")
    if item is None:
        of_job.show(job.id, view)
    elif not of_item.show(item, view, job.id):
        raise typer.Exit(1)


@commands.add("wait", "rpatrig job wait $(rpatrig trigger start-now report)")
def wait(ids: Ids, as_json: Json = False) -> None:
    """Wait until these jobs have ended. Exits 1 unless all were successful."""
    if any(document["state"] in WAITING_STATES for document in _documents(ids)):
        invocation.explain_how_jobs_start()
    invocation.wait_until(lambda tx: all(queries.job(tx, each).state in FINAL_STATES for each in ids))
    ended = _documents(ids)
    if as_json:
        output.emit_array(ended)
    if failed := [job for job in ended if job["state"] != JobState.SUCCESSFUL]:
        for job in failed:
            output.say(f"Job {job['id']} is {job['state']}: {job['reason']}")
        raise typer.Exit(1)


def _stop(ids: list[int], *, kill: bool = False, lost: bool = False, as_json: bool) -> None:
    stopped = stop_jobs.stop(
        invocation.location(),
        invocation.engine,
        ids,
        kill=kill,
        lost=lost,
        on_commit=invocation.say_notes,
        on_delay=lambda: output.say("The signal is sent. The database is busy; waiting for it."),
    )
    if error := stopped.unrecorded:
        output.say(f"The signal is sent, and the end is recorded once the database works. Warning: {error.message}")
    if as_json:
        output.emit_array(stopped.jobs)
    else:
        output.say(" ".join(f"Job {job['id']} is {job['state']}." for job in stopped.jobs))


@commands.add("stop", "rpatrig job stop 12")
def stop(ids: Ids, as_json: Json = False) -> None:
    """Cancel pending jobs, and ask running ones to end: with SIGTERM or, under --each-item, after this item."""
    _stop(ids, as_json=as_json)


@commands.add("kill", "rpatrig job kill 12")
def kill(
    ids: Ids,
    lost: Annotated[bool, typer.Option("--lost", help="Give up on jobs whose host has gone silent.")] = False,
    as_json: Json = False,
) -> None:
    """End jobs at once, with everything that they started."""
    _stop(ids, kill=True, lost=lost, as_json=as_json)


@commands.add("rerun", "rpatrig job rerun 12")
def rerun(
    job_id: Id,
    downstream: Annotated[bool, typer.Option("--downstream", help="Repeat the steps after it too.")] = False,
    as_json: Json = False,
) -> None:
    """Create a job with the inputs and scheduled time of one that has ended, and print its id."""
    new_id = invocation.write(lambda tx: job_control.rerun(tx, job_id, downstream=downstream))
    output.emit(_documents([new_id])[0] if as_json else new_id)


@commands.add("approve", 'rpatrig job approve 12 --comment "totals checked"')
def approve(
    job_id: Id,
    comment: Annotated[str | None, text_option("TEXT", "A note for the audit.")] = None,
    as_json: Json = False,
) -> None:
    """Let a job start that waits for an approval."""
    invocation.write(lambda tx: approvals.approve(tx, job_id, comment))
    output.done(_documents([job_id])[0], f"Job {job_id} is approved.", as_json=as_json)


@commands.add("reject", 'rpatrig job reject 12 --reason "the totals differ"')
def reject(
    job_id: Id, reason: Annotated[str, text_option("TEXT", "Why, for the audit.")], as_json: Json = False
) -> None:
    """Stop a job that waits for an approval. The steps after it are blocked."""
    invocation.write(lambda tx: approvals.reject(tx, job_id, reason))
    output.done(_documents([job_id])[0], f"Job {job_id} is rejected.", as_json=as_json)


@commands.add("suspend", "rpatrig job suspend --until +1d && exit 0")
def suspend(
    until: Annotated[str | None, text_option("TIME", "Resume by itself at this time.")] = None,
    as_json: Json = False,
) -> None:
    """From inside a job: when it exits 0, it is suspended and not finished, and gives up its runtime."""
    job = invocation.persisting(lambda: invocation.write(lambda tx: suspend_self(tx, until)))
    note_suspension(invocation.engine(), job)
    if as_json:
        output.emit(_documents([job.id])[0])


@commands.add("resume", "rpatrig job resume 12")
def resume(job_id: Id, as_json: Json = False) -> None:
    """Run a suspended job's command again, as the same job, with its earlier output in RPATRIG_OUTPUT."""
    invocation.write(lambda tx: job_control.resume_by_hand(tx, job_id))
    output.done(_documents([job_id])[0], f"Job {job_id} is resumed.", as_json=as_json)
    invocation.explain_how_jobs_start()
