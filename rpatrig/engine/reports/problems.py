"""Everything that needs an operator: the reasons for which `status --check` fails."""

from collections.abc import Iterator

from rpatrig.engine.jobs import waits
from rpatrig.engine.jobs.host_loads import HostLoad, blocking_all, host_loads, names_hosts
from rpatrig.engine.scheduler import late_times
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import backlog, calendar_checks
from rpatrig.engine.triggers.chains import explain
from rpatrig.model import times
from rpatrig.model.definitions import Folder, Trigger
from rpatrig.model.events import EventKind
from rpatrig.model.findings import Problem
from rpatrig.model.states import ItemState
from rpatrig.model.wording import command_line, counted, quoted
from rpatrig.store import catalog, events, jobs, overview, steps, trouble

KINDS = (
    *("no-passes", "paused", "alert-undelivered", "host-silent", "auto-disabled", "queue-held"),
    *(EventKind.JOB_FAULTED, EventKind.JOB_TIMED_OUT, EventKind.JOB_OUTPUT, EventKind.LATE, EventKind.JOB_OVERDUE),
    *(EventKind.BACKOFF, EventKind.BLOCKED, EventKind.APPROVAL_TIMED_OUT),
    *(EventKind.ITEM_ABANDONED, EventKind.ITEM_FAILED, EventKind.ITEM_OVERDUE, EventKind.CALENDAR),
)


def _undelivered(tx: Txn) -> Iterator[Problem]:
    count, failure = events.undelivered(tx.db)
    if count:
        message = f"{counted(count, 'alert')} cannot be delivered: {' '.join((failure or '').split())}"
        yield Problem("alert-undelivered", message, "Mend the alert command, and try it with `rpatrig alert test`.")


def _paused_folders(tx: Txn) -> Iterator[Problem]:
    for folder in catalog.having(tx.db, Folder, paused=True):
        until = f" until {times.readable(folder.paused_until, tx.zone)}" if folder.paused_until else ""
        hint = f"Run {command_line('unpause', '--folder', folder.name)}."
        yield Problem("paused", f"Folder {quoted(folder.name)} is paused{until}, so none of its jobs starts", hint)


def _silent_hosts(tx: Txn, hosts: list[HostLoad]) -> Iterator[Problem]:
    for host, *_ in hosts if names_hosts(hosts) else ():
        is_silent = host.seen_at is not None and tx.now - host.seen_at > tx.settings.host_timeout
        if is_silent and (count := trouble.count_jobs_on_host(tx.db, host.name)):
            since = times.readable(host.seen_at or 0.0, tx.zone)
            message = f"Host {quoted(host.name)} has been silent since {since}, and has {counted(count, 'job')}"
            yield Problem("host-silent", message, "Start its daemon. If it is gone, use `rpatrig job kill --lost ID`.")


def of_triggers(tx: Txn) -> Iterator[Problem]:
    """Yield the problems that belong to one trigger each."""
    for trigger in overview.auto_disabled(tx.db):
        message = f"Trigger {quoted(trigger.name)} was disabled automatically: {trigger.disabled_reason}"
        hint = "Use `rpatrig trigger enable` once it is mended, or `rpatrig trigger disable` to leave it off."
        yield Problem("auto-disabled", message, hint, trigger.name)
    for trigger in trouble.failing_triggers(tx.db):
        if trigger.held and backlog.backing_off(tx, trigger):
            until = times.readable(trigger.backoff_until or 0.0, tx.zone)
            message = f"Queue {quoted(trigger.queue)} is held until {until}, as its items kept failing"
            hint = f"Once the cause is mended, {command_line('trigger', 'enable', trigger.name)} ends the wait."
            yield Problem("queue-held", message, hint, trigger.name)
        if trigger.trouble:
            has_log = trigger.trouble.startswith("job-") and jobs.find(tx.db, trigger.last_job or 0)
            look = ("job", "logs", trigger.last_job) if has_log else ("trigger", "why", trigger.name)
            hint = f"See {command_line(*look)}. A later success clears this, or {command_line('ack', trigger.name)}."
            words = (
                late_times.as_it_stands(tx, trigger) if trigger.trouble == EventKind.LATE else trigger.trouble_message
            )
            message = f"Trigger {quoted(trigger.name)}: {words}"
            yield Problem(trigger.trouble, message, hint, trigger.name)
    for job, count in trouble.overdue_jobs(tx.db, tx.now):
        message = f"Trigger {quoted(job.trigger)}: Job {job.id} has {waits.overdue_words(job)}"
        message += f", now {times.span(int(tx.now - (job.run_started_at or job.created_at)))} in all" * bool(
            job.overdue
        )
        message += f", and {count - 1:,} more overdue" if count > 1 else ""
        yield Problem(
            EventKind.JOB_OVERDUE, message, f"See {command_line('trigger', 'why', job.trigger)}.", job.trigger
        )


def _of_items(tx: Txn) -> Iterator[Problem]:
    for state in (ItemState.ABANDONED, ItemState.FAILED):
        for queue, count, _ in trouble.to_review(tx.db, state):
            message = f"Queue {quoted(queue)} has {counted(count, f'{state} item')} that nobody has looked at"
            look, seen = command_line("item", "list", queue, "--state", state), command_line("ack", "--queue", queue)
            yield Problem(f"item-{state}", message, f"See {look}. Retry or delete them, or use {seen}.", queue=queue)
    for queue, count, first_id in trouble.overdue_claims(tx.db, tx.now):
        message = f"Queue {quoted(queue)} has {counted(count, 'item')} overdue: in progress past the claim timeout"
        yield Problem(EventKind.ITEM_OVERDUE, message, f"See `rpatrig item show {first_id}`.", queue=queue)
    for queue, count, _ in trouble.late_items(tx.db, tx.now):
        message = f"Queue {quoted(queue)} has {counted(count, 'item')} overdue: unfinished after the deadline"
        yield Problem(EventKind.ITEM_OVERDUE, message, f"See {command_line('queue', 'show', queue)}.", queue=queue)


def _of_calendars(tx: Txn) -> Iterator[Problem]:
    for calendar, words in calendar_checks.running_out(tx):
        yield Problem(
            EventKind.CALENDAR, f"The {words}", calendar_checks.how_to_extend(calendar.name), calendar=calendar.name
        )


def problems(tx: Txn) -> list[Problem]:
    """Return every reason for which `status --check` fails, those that affect the most first."""
    hosts = host_loads(tx)
    general = [*blocking_all(tx, hosts), *_paused_folders(tx), *_undelivered(tx), *_silent_hosts(tx, hosts)]
    own = (each for each in of_triggers(tx) if each.kind != EventKind.MISSED)
    return [*general, *own, *_of_items(tx), *_of_calendars(tx)]


def _unmended_runs(tx: Txn) -> Iterator[Problem]:
    """Yield the runs by hand that a failure has left blocked. No later run does their work."""
    for step in steps.failed_by_hand(tx.db):
        trigger = catalog.find(tx.db, Trigger, step.trigger)
        is_reported = trigger is None or (trigger.trouble and not trigger.trouble_seen)
        if not is_reported and (blocked := steps.blocked_in(tx.db, step.run_id)):
            message = f"A run of {quoted(step.root)} is unfinished: {quoted(step.trigger)} failed ({step.reason})"
            yield Problem(
                EventKind.BLOCKED, message + explain.blocking(blocked), explain.way_out(tx, step), step.trigger
            )


def notices(tx: Txn) -> list[Problem]:
    """Return what a person should see although `status --check` passes: approvals, missed times, unfinished runs."""
    found = [
        Problem(
            EventKind.APPROVAL_NEEDED,
            f"Job {job.id} of {quoted(job.trigger)} waits for an approval",
            f"Run `rpatrig job approve {job.id}`, or `rpatrig job reject {job.id} --reason TEXT`.",
            job.trigger,
        )
        for job in jobs.awaiting_approval(tx.db)
    ]
    return found + list(_unmended_runs(tx)) + [each for each in of_triggers(tx) if each.kind == EventKind.MISSED]
