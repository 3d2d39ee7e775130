"""The chains that run under the kills, and the person who looks after them.

Jobs and person write to `effects`. The person notes a request before it commits, and some again once it has.
"""

import os
import random
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import rpatrig
from rpatrig.engine.installation import open_engine
from rpatrig.engine.jobs import approvals, job_control
from rpatrig.engine.jobs.backfill import backfill
from rpatrig.engine.setup import fleet, locks, queues, settings, triggers
from rpatrig.engine.triggers.chains import by_hand
from rpatrig.model.definitions import Machine
from rpatrig.model.errors import ConflictError
from rpatrig.store import jobs
from rpatrig.system import surroundings
from tests.crash.sabotage import log
from tests.support.world import given

HOSTS = ("north", "south", "west")
LIMITS = {"erp": 2, "bank": 1}
QUEUE, BLACKED_OUT = "invoices", "sweep"
_EACH_SECOND = {"cron": "* * * * * ?", "strategy": "no-limit"}
_AT_ONCE = {"retry_delay": "0s", "retry_abandoned": True}
TRIGGERS = {
    "extract": {**_EACH_SECOND, "retries": 1, "retry_delay": "1s"},
    "ledger": {"after": ["extract"], "lock": ["erp"], "retries": 2, **_AT_ONCE},
    "assets": {"after": ["extract"], "lock": ["erp", "bank"], "retries": 1, **_AT_ONCE},
    "pay": {
        "after": ["ledger", "assets"],
        "lock": ["bank"],
        "approval": True,
        "approval_timeout": "3s",
        "retries": 1,
        **_AT_ONCE,
    },
    "notify": {"after_failure": ["extract"]},
    BLACKED_OUT: {"after": ["extract"], "lock": ["erp"]},
    # It has the times of extract, so it waits for the run of its own time.
    "report": {**_EACH_SECOND, "after": ["ledger"], "after_queue": [QUEUE], "lock": ["erp"]},
    "daily": {"cron": "0 0 * * *", "strategy": "no-limit"},
    "post": {"after": ["daily"], "lock": ["erp"]},
}
LOCKS_OF = {name: options.get("lock", []) for name, options in TRIGGERS.items()}

_STEP = """
run=${RPATRIG_SCHEDULED_FOR:-$RPATRIG_INPUT_RUN} approver=${RPATRIG_APPROVED_BY:-nobody}
echo "job-began $RPATRIG_JOB_ID $RPATRIG_TRIGGER $run $RPATRIG_ATTEMPT $approver $RPATRIG_HOST" >> effects
sleep 0.0$((RPATRIG_JOB_ID % 4 + 1))
case $((RPATRIG_JOB_ID % 17)) in 0|5|11) code=1;; 8) code=65;; *) code=0;; esac
echo "job-ended $RPATRIG_JOB_ID $code" >> effects
exit $code
"""


def _open():
    """Under a name that no other process has, so that a job can tell which approval it ran on."""
    caller = surroundings.caller()._replace(sudo_user=f"person-{random.getrandbits(48):x}")
    return closing(open_engine(os.environ["RPATRIG_DB"], caller=caller))


def set_up():
    begins, ends = (datetime.now(UTC) + timedelta(hours=hours) for hours in (-1, 20))
    blackout = {"blackout": [f"{begins:%a %H:%M}-{ends:%H:%M}".lower()]}
    with _open() as engine, engine.transaction("write") as tx:
        settings.change(tx, {"timezone": "UTC"})
    with _open() as engine, engine.transaction("write") as tx:
        fleet.edit(tx, Machine, "default", {"runtimes": 3})
        for host in HOSTS:
            fleet.add_host(tx, host, {})
        locks.set_limit(tx, "erp", {"limit": LIMITS["erp"]})
        queues.create(tx, QUEUE, given(retries=100, retry_abandoned=True, claim_timeout="1s"))
        for name, options in TRIGGERS.items():
            options = given(shell=_STEP, **options, **(blackout if name == BLACKED_OUT else {}))
            triggers.add(tx, name, options, os.getcwd(), confirmed=True)
    with _open() as engine, engine.transaction("write") as tx:
        for _ in range(8):  # so that even a short soak gets to the last steps
            log("effects", *_start_with_no_time(tx))


def _answer(tx):
    """Some are left to time out."""
    for job in jobs.unfinished(tx.db):
        if job.awaits_approval and job.id % 7:
            if random.random() < 0.15:
                approvals.reject(tx, job.id, "not this one")
                continue
            with suppress(ConflictError):  # It has just timed out.
                approvals.approve(tx, job.id)
                log("effects", "approving", job.id, tx.caller.person)


def _mend(tx):
    """Rerun or waive a step of the diamond whose last try went wrong."""
    name = random.choice(("extract", "ledger", "assets", "pay"))
    last = {job.scheduled_for: job for job in jobs.search(tx.db, trigger=name, limit=20)}
    if not (failed := [job for at, job in last.items() if at and job.state in ("faulted", "stopped")]):
        return None
    if (job := random.choice(failed)).id % 3:
        log("effects", "rerunning", name, int(job.scheduled_for))
        job_control.rerun(tx, job.id)
        return None
    with suppress(ConflictError):  # It was waived before.
        by_hand.waive(tx, name, job.scheduled_for, "done by hand")
        log("effects", "waiving", name, int(job.scheduled_for))
        return "waived", name, int(job.scheduled_for)
    return None


def _start_with_no_time(tx):
    run = f"run-{random.getrandbits(48):x}"
    job_control.start_now(tx, "extract", {"run": run}, force=True)
    return "started", "extract", run


def _start_for_a_time(tx):
    """The times are few, so that most are asked for again."""
    at = int(tx.now // 86400 - 2) * 86400 + random.randint(1, 20)
    job_control.start_now(tx, "extract", {}, at)
    return "started", "extract", at


def _backfill(tx):
    day = int(tx.now // 86400) - random.randint(3, 40)
    backfill(tx, "daily", *(datetime.fromtimestamp(each * 86400, UTC).date() for each in (day - 1, day)))
    return "started", "daily", day * 86400


def _work_off_invoices(add):
    with rpatrig.connect() as db:
        db.queue(QUEUE).work(lambda item: log("effects", "invoice-done", item.id))
        if add:
            log("effects", "invoice-added", db.queue(QUEUE).add({}))


def look_after(*, more_runs):
    requests = [_answer, _mend]
    if more_runs and random.random() < 0.3:
        requests.append(random.choice((_start_with_no_time, _start_for_a_time, _backfill)))
    with _open() as engine:
        for request in requests:
            with engine.transaction("write") as tx:
                answer = request(tx)
            if answer:
                log("effects", *answer)
    _work_off_invoices(add=random.random() < 0.3)


def wind_down():
    """End the schedules and the blackout. To disable the triggers would excuse their waiting steps and retries."""
    log("effects", "blackout-over")
    with _open() as engine, engine.transaction("write") as tx:
        for name in ("report", "extract", "daily"):
            triggers.edit(tx, name, {"every": "52w"}, confirmed=True)
        triggers.edit(tx, BLACKED_OUT, {"blackout": []})


def clear_the_desk():
    _work_off_invoices(add=False)
