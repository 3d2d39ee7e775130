"""Jobs."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from operator import attrgetter
from typing import Any, Literal, TypedDict, Unpack

from rpatrig.model.definitions import Target
from rpatrig.model.errors import NotFoundError
from rpatrig.model.jobs import Job
from rpatrig.model.states import (
    ACTIVE_STATES,
    JOB_TRANSITIONS,
    UNFINISHED_STATES,
    WAITING_STATES,
    Approval,
    JobState,
    Progress,
    check_transition,
)
from rpatrig.store.backends.database import (
    Database,
    Params,
    assignments,
    conditions,
    insertion,
    integers,
    latest,
    literals,
    marks,
    quoted_columns,
)
from rpatrig.store.rows import reader

# Waiting jobs with the same folder, machine and host can all be placed, or none can.
Line = tuple[str, str, str]

read_job = reader(Job)
_SELECT = f"SELECT {quoted_columns(Job._fields)} FROM jobs"
_ACTIVE = f"state IN {literals(ACTIVE_STATES)}"
_WAITING = f"state IN {literals(WAITING_STATES)}"
_UNFINISHED = f"state IN {literals(UNFINISHED_STATES)}"
_UNAPPROVED = "approval = 'needed' AND ended_at IS NULL"
_SAME_TARGET = "target_account = ? AND target_machine = ? AND target_host = ?"
# With --map, each target has its own limit. Without, a job from before an edit of the target counts too.
_RIVALS = f"""
    SELECT count(*) FROM jobs AS rival
    WHERE rival.trigger = jobs.trigger AND rival.ended_at IS NULL AND rival.{_ACTIVE} AND (
        (rival.target_account, rival.target_machine, rival.target_host)
            = (jobs.target_account, jobs.target_machine, jobs.target_host)
        OR EXISTS (SELECT 1 FROM triggers WHERE name = jobs.trigger AND maps = '[]'))"""
_GIVEN = (
    *("process", "trigger", "queue", "folder", "priority", "inputs", "target_account", "target_machine", "target_host"),
    *("manual", "scheduled_for", "created_at", "due_at", "stop_after", "kill_after", "alert_pending", "alert_running"),
    *("max_log", "max_running", "alert_on", "ok_exit", "state", "step_id", "attempt", "retry_of", "first_try"),
    *("not_before", "locks", "approval", "approved_by"),
)
_given = attrgetter(*_GIVEN)


def _where(db: Database, clause: str, params: Params = ()) -> list[Job]:
    return [read_job(row) for row in db.rows(f"{_SELECT} WHERE {clause}", params)]


def _checksum(target: Target, inputs: str) -> int:
    return zlib.crc32("\0".join((target.account, target.machine, target.host, inputs)).encode())


def insert(db: Database, job: Job, count: int) -> list[int]:
    """Create `count` jobs like this one, and return their ids."""
    sql, params = insertion("jobs", (*_GIVEN, "likeness"), (*_given(job), _checksum(job.target, job.inputs)))
    return [db.insert(sql, params) or 0 for _ in range(count)]


def find(db: Database, job_id: int) -> Job | None:
    found = _where(db, "id = ?", (job_id,))
    return found[0] if found else None


def get(db: Database, job_id: int) -> Job:
    if job := find(db, job_id):
        return job
    raise NotFoundError(f"there is no job {job_id}.", "See `rpatrig job list`.")


class Changes(TypedDict, total=False):
    """What may change in a job once it exists, apart from its state."""

    runs: int
    account: str | None
    machine: str | None
    host: str | None
    started_at: float | None
    ended_at: float | None
    due_at: float | None
    exit_code: int | None
    reason: str | None
    output: str | None
    log_tail: str | None
    superseded: bool
    blackout_until: float | None
    locks: str
    approval: Approval | None
    approved_by: str | None
    timed_out: bool
    run_started_at: float | None
    seconds_run: float | None
    hung_after: float | None
    overdue: bool
    overdue_seen: bool
    operator_stopped: bool
    suspending: bool
    resume_at: float | None
    resumed_by: str | None
    headway: Progress
    failures_in_a_row: int


def _write(db: Database, job: Job, changes: dict[str, Any]) -> Job:
    db.run(f"UPDATE jobs SET {assignments(tuple(changes))} WHERE id = ?", (*changes.values(), job.id))
    return job._replace(**changes)


def update(db: Database, job: Job, **changes: Unpack[Changes]) -> Job:
    return _write(db, job, {**changes})


def move(db: Database, job: Job, state: JobState, **changes: Unpack[Changes]) -> Job:
    """Put a job into another state, which must be one that may follow its own."""
    check_transition(f"job {job.id}", JOB_TRANSITIONS, job.state, state)
    return _write(db, job, {"state": state, **changes})


def replace_progress(
    db: Database, job_id: int, progress: Progress, replaced: tuple[Progress, ...], ended_item: float | None
) -> None:
    """Store a job's progress if it has one of these. For a queue job, the end of an item restarts `hung_after`."""
    replaces = f"headway IN {literals(replaced)}"
    if ended_item is None:
        db.run(f"UPDATE jobs SET headway = ? WHERE id = ? AND {replaces}", (progress, job_id))
        return
    # The clock moves in steps, so that a job with thousands of quick items does not write its row for each.
    restarts = f"(queue IS NOT NULL AND {_ACTIVE} AND coalesce(due_at, 0) < ? + hung_after * 0.999)"
    sql = f"""
        UPDATE jobs SET headway = CASE WHEN {replaces} THEN ? ELSE headway END,
            due_at = CASE WHEN {restarts} THEN ? + hung_after ELSE due_at END, overdue = overdue AND NOT {restarts}
        WHERE id = ? AND ({replaces} OR {restarts})"""
    db.run(sql, (progress, ended_item, ended_item, ended_item, job_id, ended_item))


def limit_waiting(db: Database, trigger: str, before: int | None, after: int | None) -> None:
    """Give a trigger's unfinished jobs its new limit. One that was forced past the old limit stays so."""
    forced = "" if before is None else "AND max_running IS NOT NULL"
    db.run(f"UPDATE jobs SET max_running = ? WHERE trigger = ? AND ended_at IS NULL {forced}", (after, trigger))


def count_failure(db: Database, job_id: int, *, failed: bool) -> None:
    """Add one to a job's failures in a row, or start the count again."""
    change, only = ("failures_in_a_row + 1", "") if failed else ("0", " AND failures_in_a_row > 0")
    db.run(f"UPDATE jobs SET failures_in_a_row = {change} WHERE id = ?{only}", (job_id,))


def resumed_after(db: Database, at: float, limit: int) -> list[Job]:
    """Return the jobs that time resumed later than this instant."""
    clause = "id IN (SELECT job_id FROM events WHERE kind = 'job-resumed' AND at > ?) AND resumed_by IS NULL"
    return _where(db, f"{clause} ORDER BY id LIMIT ?", (at, limit))


def search(
    db: Database,
    *,
    state: str | list[str] | None = None,
    trigger: str | list[str] | None = None,
    process: str | list[str] | None = None,
    since: float | None = None,
    limit: int | None = None,
) -> Iterator[Job]:
    tests = {"state = ?": state, "trigger = ?": trigger, "process = ?": process, "created_at >= ?": since}
    clause, params = conditions({**tests, "id >= ?": None if since is None else _lowest_id_since(db, since)})
    return map(read_job, db.stream(latest(f"{_SELECT} WHERE {clause}", limit), params))


def _lowest_id_since(db: Database, since: float, few: int = 10_000) -> int | None:
    """Return the lowest id of the jobs created since then, if they are few. A search by id can then start there."""
    sql = """
        SELECT count(*), min(id)
        FROM (SELECT id FROM jobs WHERE created_at >= ? ORDER BY created_at LIMIT ?) AS recent"""
    count, lowest = db.rows(sql, (since, few))[0]
    return None if count == few else lowest or db.last_id("jobs") + 1


def count_pending_alike(db: Database, process: str, target: Target, inputs: str, up_to: int) -> int:
    """Count such jobs that are pending or wait for an approval."""
    alike, params = (
        f"process = ? AND likeness = ? AND {_SAME_TARGET} AND inputs = ?",
        (process, _checksum(target, inputs), *target, inputs),
    )
    sql = f"""
        SELECT count(*) FROM (
            SELECT 1 FROM jobs WHERE state = 'pending' AND {alike}
            UNION ALL SELECT 1 FROM jobs WHERE {_UNAPPROVED} AND {alike} LIMIT ?) AS alike"""
    return int(db.value(sql, (*params, *params, up_to)))


def ids_after(db: Database, job_id: int) -> list[int]:
    return db.column("SELECT id FROM jobs WHERE id > ? ORDER BY id", (job_id,))


def awaiting_approval(db: Database) -> list[Job]:
    return sorted(_where(db, _UNAPPROVED))


def count_unfinished_on(db: Database, trigger: str, target: Target) -> int:
    sql = f"SELECT count(*) FROM jobs WHERE trigger = ? AND ended_at IS NULL AND {_SAME_TARGET}"
    return int(db.value(sql, (trigger, *target)))


def count_rivals(db: Database, job: Job) -> int:
    """Count the running jobs that a waiting job's `max_running` is held against."""
    return int(db.value(f"SELECT ({_RIVALS}) FROM jobs WHERE id = ?", (job.id,)) or 0)


def unfinished_by_state(db: Database, trigger: str) -> Counter[str]:
    sql = "SELECT state, count(*) FROM jobs WHERE trigger = ? AND ended_at IS NULL GROUP BY state"
    return Counter(dict(db.rows(sql, (trigger,))))


def has_active(db: Database, trigger: str, since: float = 0.0) -> bool:
    """Return whether one of the trigger's jobs holds a runtime, and started no earlier than `since`."""
    sql = f"SELECT 1 FROM jobs WHERE trigger = ? AND ended_at IS NULL AND {_ACTIVE} AND started_at >= ? LIMIT 1"
    return db.row(sql, (trigger, since)) is not None


def unfinished_of(db: Database, trigger: str) -> list[Job]:
    return sorted(_where(db, "trigger = ? AND ended_at IS NULL", (trigger,)))


def unfinished(db: Database, **columns: str) -> list[Job]:
    clause, params = conditions({f"{column} = ?": value for column, value in columns.items()})
    return sorted(_where(db, f"{_UNFINISHED} AND {clause}", params))


def active_on_computer(db: Database, computer: str) -> list[Job]:
    return _where(db, f"{_ACTIVE} AND host IN (SELECT name FROM hosts WHERE bound_to = ?)", (computer,))


def count_holders(db: Database, hosts: list[str]) -> Counter[str]:
    """Return how many runtimes of these hosts each trigger's jobs hold."""
    sql = f"SELECT trigger, count(*) FROM jobs WHERE {_ACTIVE} AND host IN ({marks(len(hosts))}) GROUP BY trigger"
    return Counter(dict(db.rows(f"{sql} ORDER BY trigger", hosts)))


def of_step(db: Database, step_id: int) -> list[Job]:
    """Return the jobs whose results count for a step: the last try of each."""
    return sorted(_where(db, "step_id = ? AND NOT superseded", (step_id,)))


def step_is_running(db: Database, step_id: int) -> bool:
    return db.row("SELECT 1 FROM jobs WHERE step_id = ? AND ended_at IS NULL LIMIT 1", (step_id,)) is not None


def supersede_step(db: Database, step_id: int) -> None:
    db.run("UPDATE jobs SET superseded = TRUE WHERE step_id = ? AND ended_at IS NOT NULL", (step_id,))


def latest_tries(db: Database, job: Job) -> list[Job]:
    """Return this job, or those that have taken its place."""
    first = job.first_try or job.id
    return sorted(
        _where(db, "trigger = ? AND id >= ? AND ? IN (id, first_try) AND NOT superseded", (job.trigger, first, first))
    )


def with_locks(db: Database, *, waiting: bool) -> list[Job]:
    """Return the jobs that have locks and wait for a runtime, or else those that hold one."""
    return sorted(_where(db, f"{_WAITING if waiting else _ACTIVE} AND locks <> '[]'"))


def end_blackouts(db: Database, trigger: str) -> None:
    db.run("UPDATE jobs SET blackout_until = NULL WHERE trigger = ? AND ended_at IS NULL", (trigger,))


def shift_delays(db: Database, seconds: float) -> None:
    """Move the ends of the waiting jobs' delays, and have their blackouts worked out again."""
    sql = f"UPDATE jobs SET blackout_until = NULL, not_before = not_before + ? WHERE {_UNFINISHED}"
    db.run(f"{sql} AND coalesce(blackout_until, not_before) IS NOT NULL", (seconds,))


def start_blackout(db: Database, trigger: str, until: float) -> None:
    db.run("UPDATE jobs SET blackout_until = ? WHERE trigger = ? AND ended_at IS NULL", (until, trigger))


def is_paused(db: Database, job: Job) -> bool:
    """Return whether the job's host or folder is paused."""
    sql = "SELECT 1 FROM hosts WHERE name = ? AND paused UNION ALL SELECT 1 FROM folders WHERE name = ? AND paused"
    return db.row(sql, (job.host, job.folder)) is not None


def count_active(db: Database, by: Literal["host", "account", "folder"]) -> Counter[str]:
    """Return how many jobs hold a runtime."""
    return Counter(dict(db.rows(f"SELECT {by}, count(*) FROM jobs WHERE {_ACTIVE} GROUP BY {by}")))


def due(db: Database, now: float) -> list[Job]:
    return _where(db, "due_at <= ? ORDER BY due_at, id", (now,))


def lines(db: Database) -> Iterator[Line]:
    """Yield each line that has a waiting job. It seeks from one to the next, so their length costs nothing."""
    columns = "folder, target_machine, target_host"
    first = f"SELECT {columns} FROM jobs {db.indexed_by('jobs_in_line')} WHERE {_WAITING}"
    order = f"ORDER BY {columns} LIMIT 1"
    line = db.row(f"{first} {order}")
    while line:
        yield line
        # The priority, past any real one, makes this a seek to the end of the line and not a walk along it.
        line = db.row(f"{first} AND ({columns}, priority) > (?, ?, ?, 9) {order}", line)


def first_in_line(db: Database, line: Line, count: int, now: float, full_locks: Collection[str] = ()) -> list[Job]:
    """Return the next jobs of a line, passing over those that wait for a time, a lock or their trigger's others."""
    free = " AND replace(locks, ?, '') = locks" * len(full_locks)
    sql = f"""
        {_SELECT} {db.indexed_by("jobs_in_line")}
        WHERE {_WAITING} AND folder = ? AND target_machine = ? AND target_host = ?
        AND coalesce(not_before, 0) <= ? AND coalesce(blackout_until, 0) <= ? {free}
        AND (max_running IS NULL OR max_running > ({_RIVALS}))
        ORDER BY priority, id LIMIT ?"""
    return [read_job(row) for row in db.rows(sql, (*line, now, now, *(f'"{name}"' for name in full_locks), count))]


def prune(db: Database, before: float, computer: str, limit: int) -> list[int]:
    """Delete old jobs, but leave another computer's to it: only it can remove their logs."""
    sql = """
        SELECT id FROM jobs WHERE created_at < ? AND ended_at < ?
        AND coalesce(host, '') NOT IN (SELECT name FROM hosts WHERE bound_to <> ? AND seen_at > ?)
        ORDER BY created_at LIMIT ?"""
    if ids := db.column(sql, (before, before, computer, before, limit)):
        db.run(f"DELETE FROM jobs WHERE id IN {integers(ids)}")
    return ids


def last_created_with(db: Database, job: Job) -> int:
    """Return the highest id among the jobs that the same firing or evaluation created."""
    sql = (
        f"SELECT max(id) FROM jobs {db.indexed_by('jobs_by_trigger')} WHERE trigger = ? AND id >= ? AND created_at = ?"
    )
    return int(db.value(sql, (job.trigger, job.id, job.created_at)))
