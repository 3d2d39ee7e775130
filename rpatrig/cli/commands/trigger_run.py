"""`rpatrig trigger run`."""

import signal
import sys

import typer

from rpatrig.cli import invocation, output
from rpatrig.cli.commands.trigger import Inputs, Name, commands
from rpatrig.cli.logs.options import View
from rpatrig.engine.jobs import job_control
from rpatrig.engine.transaction import Txn
from rpatrig.model import values
from rpatrig.model.jobs import Job
from rpatrig.model.states import JobState

_SUSPENDED = 75  # EX_TEMPFAIL


def _follow(job_id: int) -> Job:
    """Start the job and print its log. The first Ctrl-C asks it to stop."""
    from rpatrig.cli.logs import of_job
    from rpatrig.runner import run_now, stop_jobs

    explained = None

    def start() -> None:
        nonlocal explained
        obstacle = run_now.start_or_explain(invocation.engine(), job_id)
        if obstacle and obstacle != explained:
            output.say(f"Job {job_id} is waiting: {obstacle}.")
        explained = obstacle

    def start_or_stop() -> None:
        if interrupts:
            interrupts.clear()
            output.say(f"Asking job {job_id} to stop. Another Ctrl-C leaves it to itself.")
            stop_jobs.stop(invocation.location(), invocation.engine, [job_id])
        start()

    def interrupt(*_: object) -> None:
        interrupts.append(True)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    interrupts: list[bool] = []
    signal.signal(signal.SIGINT, interrupt)
    start()
    return of_job.show(job_id, View(follow=True), start_or_stop)


@commands.add("run", "rpatrig trigger run backup")
def run(name: Name, inputs: Inputs = None) -> None:
    """Start one job now, print its log, and exit with its status. It needs no daemon, and starts nothing else."""

    def create(tx: Txn) -> int:
        job_id = job_control.start_one(tx, name, values.pairs(inputs or []))
        tx.jobs_created.clear()  # It does not wait for a pass.
        return job_id

    job_id = invocation.write(create)
    if sys.stderr.isatty():
        output.say(f"Created job {job_id}.")
    if (job := _follow(job_id)).state == JobState.SUCCESSFUL:
        return
    output.say(f"Job {job.id} is {job.result or job.state}" + (f": {job.reason}" if job.reason else "."))
    raise typer.Exit(_SUSPENDED if job.state == JobState.SUSPENDED else job.exit_code or 1)
