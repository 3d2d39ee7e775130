"""Seeing to it that one job starts, whether or not anything is making passes."""

from rpatrig.engine.jobs.waits import Waits
from rpatrig.engine.scheduler import passes
from rpatrig.engine.transaction import Engine
from rpatrig.model.states import WAITING_STATES
from rpatrig.runner import alert_command
from rpatrig.runner.posix import detach
from rpatrig.runner.posix.launcher import ProcessLauncher
from rpatrig.store import jobs


def start_or_explain(engine: Engine, job_id: int) -> str | None:
    """Start a waiting job here if that can be done, and otherwise say what it waits for."""
    detach.reap()
    passes.start_alone(engine, job_id, ProcessLauncher(engine))
    alert_command.send_due(engine)
    with engine.transaction("read") as tx:
        job = jobs.get(tx.db, job_id)
        if job.awaits_approval:
            return f"it needs `rpatrig job approve {job.id}`"
        return Waits(tx, starts_here=True).obstacle(job).message if job.state in WAITING_STATES else None
