"""Adding, editing, switching and deleting triggers. Every route to a trigger ends in `_save`."""

from contextlib import suppress
from math import inf
from typing import Any

from rpatrig.engine import audit
from rpatrig.engine.jobs import approvals, end_jobs, locks
from rpatrig.engine.setup import editing, processes, queues
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import (
    auto_disable,
    backlog,
    calendar_checks,
    create_jobs,
    kinds,
    results,
    schedules,
    targets,
    time_trigger,
)
from rpatrig.engine.triggers.chains import explain, links, progress
from rpatrig.engine.triggers.results import Trouble
from rpatrig.model import options, times, values
from rpatrig.model.definitions import Calendar, Process, Queue, Trigger
from rpatrig.model.errors import ConflictError, InvalidError, RpatrigError, UsageError
from rpatrig.model.events import EventKind
from rpatrig.model.incidents import topic
from rpatrig.model.options import OWN_PROCESS, TRIGGER, Given
from rpatrig.model.states import UNFIRED_STATES, WAITING_STATES, DisabledBy, JobState, StepState, TriggerKind
from rpatrig.model.wording import counted, quoted
from rpatrig.store import catalog, incidents, jobs, steps

# A trigger has one of these, or else it is a step.
_KIND_BY_SOURCE = dict.fromkeys(("cron", "every", "at"), TriggerKind.TIME)
_KIND_BY_SOURCE |= {"queue": TriggerKind.QUEUE, "manual": TriggerKind.MANUAL}
_ANY_OPTION = TRIGGER | OWN_PROCESS
_UNSET = {option.column: Trigger._field_defaults[option.column] for option in TRIGGER.values()}
_NOT_FOR = {
    kind: [(option, option.column) for option in TRIGGER.values() if not option.fits(kind)] for kind in TriggerKind
}


def _split(given: Given) -> tuple[Given, Given]:
    """Return the trigger's own options, and those of the process that it brings with it."""
    for name in given:
        options.lookup(_ANY_OPTION, name)
    return (
        {name: raw for name, raw in given.items() if name in TRIGGER},
        {name: raw for name, raw in given.items() if name in OWN_PROCESS},
    )


def _draft(tx: Txn, base: Trigger, given: Given, directory: str, usual_zone: str = "") -> Trigger:
    values.name(base.name)
    columns: dict[str, Any] = {"timezone": base.timezone, "calendar": base.calendar}
    if any(given.get(source) not in (None, False) for source in _KIND_BY_SOURCE):
        columns |= {source: _UNSET[source] for source in _KIND_BY_SOURCE}
    # The zone comes first, because the times among the other options are read in it.
    if place := {name: given[name] for name in ("timezone", "calendar") if name in given}:
        columns |= editing.read(tx, Trigger, place, directory)
    if not columns["timezone"]:
        calendar = catalog.get(tx.db, Calendar, columns["calendar"]) if columns["calendar"] else Calendar("")
        columns["timezone"] = usual_zone or _zone_of_upstream(tx, given) or calendar_checks.zone_of(tx, calendar)
    rest = {name: raw for name, raw in given.items() if name not in place}
    trigger = base._replace(**columns | editing.read(tx, Trigger, rest, directory, times.zone(columns["timezone"])))
    trigger = trigger._replace(kind=_kind_of(trigger))
    for option, column in _NOT_FOR[trigger.kind]:
        if getattr(trigger, column) == _UNSET[column] and (given.get(option.name) is None or option.name == "manual"):
            continue
        if given.get(option.name) is not None:
            takers = " and ".join(option.only) if len(option.only) < 3 else "time, step and manual"
            hint = "To retry its items, give the queue --retries." if trigger.queue and "retr" in option.name else ""
            raise UsageError(f"--{option.name} is for {takers} triggers; this is a {trigger.kind} trigger.", hint)
        cause = f"--{option.name} is set, but a {trigger.kind} trigger does not take it."
        raise InvalidError(cause, f"Add --unset {option.name}.")
    return trigger


def _kind_of(trigger: Trigger) -> TriggerKind:
    sources = [source for source in _KIND_BY_SOURCE if getattr(trigger, source) != _UNSET[source]]
    if not sources and trigger.has_upstreams:
        return TriggerKind.STEP
    if len(sources) != 1:
        cause = "a trigger takes exactly one of --cron, --every, --at, --queue and --manual, or else --after."
        raise UsageError(cause, "--after-queue alone does not say when to run." if trigger.has_conditions else "")
    return _KIND_BY_SOURCE[sources[0]]


def upstreams_named(given: Given) -> list[str]:
    """Return the triggers that these options, not yet checked, wait for."""
    lists = (given.get(option) or [] for option in ("after", "after-failure"))
    return [str(name) for names in lists for name in (names if isinstance(names, list) else [names])]


def _zone_of_upstream(tx: Txn, given: Given) -> str | None:
    """Return the zone that a new step takes, so that its --due and --blackout are read as its chain's times are."""
    if any(given.get(source) for source in _KIND_BY_SOURCE):
        return None
    upstreams = (catalog.find(tx.db, Trigger, name) for name in upstreams_named(given))
    return next((each.timezone for each in upstreams if each), None)


def check(tx: Txn, trigger: Trigger, process: Process) -> None:
    if process.inputs != "{}":
        values.inputs(create_jobs.merged_inputs(process, trigger))
    kinds.of(trigger).check(tx, trigger, process)
    calendar_checks.check_trigger(tx, trigger)
    targets.check(tx, trigger, process.folder)


def _refuse_if_required(trigger: Trigger, directory: str) -> None:
    from rpatrig.formats.setup.package import read_package

    required = {}
    with suppress(RpatrigError):  # `doctor` reports a package that cannot be read.
        required = read_package(directory).triggers
    if trigger.name in required or any(table["queue"] == trigger.queue for table in required.values()):
        cause = f"the package of process {quoted(trigger.process)} declares that trigger, so it cannot be made by hand."
        raise ConflictError(cause, f"Run: {processes.install_command(trigger.process)}")


def _schedule(tx: Txn, old: Trigger | None, new: Trigger, *, strict: bool) -> Trigger:
    """Work out when the trigger is next due. An edit that leaves the schedule alone leaves that alone too."""
    if old and {each.name for each in options.differing(old, new)}.isdisjoint((*time_trigger.SCHEDULE, "disabled")):
        return new
    tx.cached("clock", lambda: catalog.see_clock(tx.db, tx.now))
    new = kinds.of(new).plan(tx, old, new, strict=strict)
    if old and new.next_at not in (old.next_at, schedules.due_since(tx, old) or old.next_at):
        kept_from = new.next_at if new.kind == old.kind and (new.next_at or inf) <= tx.now else None
        kinds.of(old).drop_due(tx, old, "disabled" if new.disabled else "edited", kept_from)
    return new


def _switched(tx: Txn, old: Trigger | None, new: Trigger) -> Trigger:
    if new.disabled and not (old and old.disabled):
        by = new.disabled_by or (DisabledBy.OPERATOR if old else DisabledBy.SETUP)
        by_setup = "disabled by a file" if old else "added as disabled"
        reason = "disabled by an operator" if by == DisabledBy.OPERATOR else by_setup
        return new._replace(disabled_by=by, disabled_reason=reason)
    if old and old.disabled and not new.disabled:
        new = new._replace(disabled_by=None, disabled_reason=None, auto_disabled=False, acknowledged=False)
        new = new._replace(launch_failures=0, faults=0)
        if new.expired(tx.now):
            tx.notes.append(f"The --disable-at time of {quoted(new.name)} has passed, so it was cleared.")
            return new._replace(disable_at=None)
    return new


def _apply_to_waiting_jobs(tx: Txn, old: Trigger, new: Trigger) -> None:
    """Let the safeguards that an edit changes hold for the jobs that have not started, too."""
    before, after = (kinds.of(each).most_running(tx, each) for each in (old, new))
    if before != after:
        jobs.limit_waiting(tx.db, new.name, before, after)
    if old.locks != new.locks:
        locks.apply_to_waiting(tx, jobs.unfinished_of(tx.db, new.name))
    if (old.blackout, old.timezone) != (new.blackout, new.timezone) and (old.blackout or new.blackout):
        jobs.end_blackouts(tx.db, new.name)
        for job in jobs.unfinished_of(tx.db, new.name):
            if job.state in WAITING_STATES and not job.overdue:
                jobs.update(tx.db, job, due_at=create_jobs.overdue_at(tx, job, new))
    if new.disabled and not old.disabled:
        for job in jobs.unfinished_of(tx.db, new.name):
            if job.is_waiting_retry:
                end_jobs.call_off_retry(tx, job, "its trigger was disabled")
                tx.notes.append(f"Stopped job {job.id}, a retry that was waiting.")
    if new.approval and not old.approval:
        for job in jobs.unfinished_of(tx.db, new.name):
            if job.state == JobState.PENDING and job.approval is None:
                approvals.ask_again(tx, job, "its trigger now asks for one")


def _save(tx: Txn, old: Trigger | None, new: Trigger, *, confirmed: bool, strict: bool) -> Trigger:
    process = catalog.get(tx.db, Process, new.process)
    if new.queue and not catalog.find(tx.db, Queue, new.queue):
        queues.create(tx, new.queue, {"folder": [process.folder]})
        tx.notes.append(f"Created queue {quoted(new.queue)}.")
    check(tx, new, process)
    if process.package and not new.packaged and not (old and (old.queue, old.process) == (new.queue, new.process)):
        _refuse_if_required(new, process.package)
    if strict and new.expired(tx.now) and not (old and old.disable_at == new.disable_at):
        raise InvalidError("--disable-at is in the past.", "Give a later time, or use --disabled in its place.")
    new = _schedule(tx, old, _switched(tx, old, new), strict=strict)
    targets.caution(tx, old, new, process.folder, confirmed=confirmed)
    if new.calendar and not (old and old.calendar == new.calendar):
        calendar_checks.warn_if_useless(tx, new.calendar)
    new = audit.save(tx, old, new._replace(backoff=0.0, backoff_until=None, held=False) if old else new)
    if old:
        _apply_to_waiting_jobs(tx, old, new)
    if new.has_conditions or (old and (old.has_conditions or old.awaited or old.kind != new.kind)):
        links.saved(tx, old, new)
        new = catalog.get(tx.db, Trigger, new.name)
    if old and old.disabled and not new.disabled:
        incidents.start_afresh(tx.db, [topic(new)])
    if old and new.process != old.process:
        _drop_owned_process(tx, old)
    return kinds.of(new).saved(tx, old, new)


def _owned_process(tx: Txn, trigger: Trigger) -> Process | None:
    """Return the process that came with this trigger, as long as no other trigger uses it."""
    process = catalog.find(tx.db, Process, trigger.name)
    if process and process.implicit:
        users = catalog.having(tx.db, Trigger, process=process.name)
        if all(user.name == trigger.name for user in users):
            return process
    return None


def _drop_owned_process(tx: Txn, trigger: Trigger) -> None:
    if trigger.process == trigger.name and _owned_process(tx, trigger):
        if jobs.unfinished(tx.db, process=trigger.name):
            tx.notes.append(f"Kept process {quoted(trigger.name)}: an unfinished job still needs it.")
        else:
            processes.delete(tx, trigger.name)


def add(
    tx: Txn,
    name: str,
    given: Given,
    directory: str = "",
    *,
    confirmed: bool = False,
    strict: bool = True,
    packaged: bool = False,
    quiet: bool = False,
) -> Trigger:
    """Add a trigger. Without `strict`, one whose times have all passed is taken with a warning."""
    own, of_process = _split(given)
    existing = catalog.find(tx.db, Trigger, name)
    blank = Trigger(name, packaged=packaged, created_at=tx.now, anchor=float(int(tx.now)), scheduled_since=tx.now)
    trigger = _draft(tx, blank, own, directory, existing.timezone if existing else "")
    if trigger.process and of_process:
        cause = f"--process names a process that exists, so {next(iter(of_process))} cannot be given here."
        raise UsageError(cause, "Change the process with `rpatrig process edit`.")
    if not trigger.process:
        if "command" not in of_process and "shell" not in of_process:
            raise UsageError("the trigger has nothing to run.", "Give a command after `--`, --shell or --process.")
        trigger = trigger._replace(process=name)
        processes.add(tx, name, of_process, directory, implicit=True)
        if not existing and not quiet:
            tx.notes.append(f"Created process {quoted(name)}.")
    if existing:
        # Switching it on or off since, or its reaching --disable-at, does not make a repeated add differ.
        return editing.same_as(existing, trigger._replace(disabled=existing.disabled))
    return _save(tx, None, trigger, confirmed=confirmed, strict=strict)


def _refuse_if_packaged(trigger: Trigger) -> None:
    if trigger.packaged:
        cause = f"trigger {quoted(trigger.name)} follows the package of process {quoted(trigger.process)}."
        hint = f"Edit the package's rpatrig.toml, and run: {processes.install_command(trigger.process)}"
        raise ConflictError(cause, hint)


def _as_a_pass_would_leave(tx: Txn, trigger: Trigger) -> Trigger:
    """Let a --disable-at that has come take effect now, or the next pass would undo the enabling that follows."""
    return auto_disable.expire(tx, trigger) if trigger.expired(tx.now) and not trigger.disabled else trigger


def edit(
    tx: Txn,
    name: str,
    given: Given,
    directory: str = "",
    *,
    confirmed: bool = False,
    strict: bool = True,
    packaged: bool = False,
) -> Trigger:
    """Change the options given. Only its package, saying so with `packaged`, may edit a package's trigger."""
    old = catalog.get(tx.db, Trigger, name)
    if not packaged:
        _refuse_if_packaged(old)
    own, of_process = _split(given)
    if "disabled" in own and not editing.read(tx, Trigger, {"disabled": own["disabled"]}, directory)["disabled"]:
        old = _as_a_pass_would_leave(tx, old)
    new = _draft(tx, old, own, directory)
    if not new.process:
        raise UsageError("a trigger needs a process, so it cannot be unset.")
    if of_process:
        if new.process != name or not _owned_process(tx, old):
            cause = f"process {quoted(new.process)} is not this trigger's alone, so it is not edited through it."
            raise ConflictError(cause, "Use `rpatrig process edit`.")
        process_before = catalog.get(tx.db, Process, name)
        if processes.edit(tx, name, of_process, directory, check_users=False) == process_before and new == old:
            return old
    elif new == old:
        return old
    return _save(tx, old, new, confirmed=confirmed, strict=strict)


def restated(tx: Txn, old: Trigger, given: Given, directory: str) -> Trigger:
    """Return the trigger with these as its only options. Left out, its zone is its calendar's or else stays."""
    usual_zone = "" if given.get("calendar") else old.timezone
    new = _draft(tx, old._replace(**_UNSET), given, directory, usual_zone)
    if not old.disabled:
        return new._replace(disabled_by=DisabledBy.SETUP) if new.disabled else new
    # Switching these on would undo a safeguard or a person's decision, or clear the time that ended them.
    stays_off = (
        old.auto_disabled or new.expired(tx.now) or (old.disabled_by == DisabledBy.OPERATOR and "disabled" not in given)
    )
    return new._replace(disabled=True) if stays_off else new


def restate(tx: Txn, old: Trigger, given: Given, directory: str, *, confirmed: bool, packaged: bool = False) -> Trigger:
    if not packaged:
        _refuse_if_packaged(old)
    if (new := restated(tx, old, given, directory)) == old:
        return old
    return _save(tx, old, new, confirmed=confirmed, strict=False)


def enable(tx: Txn, name: str) -> Trigger:
    """Switch it on. For one that is on, this still ends a back-off, and has a backlog looked at."""
    old = _as_a_pass_would_leave(tx, catalog.get(tx.db, Trigger, name))
    if not old.disabled and (old.backoff_until or old.launch_failures or old.faults):
        audit.record(tx, f"the failure counts and back-off of {audit.label(old)} were reset", about=old)
    if not old.disabled and old.backoff_until is None:
        old = catalog.update(tx.db, old, launch_failures=0, faults=0)
        return backlog.evaluate(tx, old, "the trigger was enabled") if old.kind == TriggerKind.QUEUE else old
    return _save(tx, old, old._replace(disabled=False), confirmed=True, strict=False)


def disable(tx: Txn, name: str) -> Trigger:
    """Switch it off. This also says that someone has seen its last failure, or that it was disabled automatically."""
    old = catalog.get(tx.db, Trigger, name)
    if old.disabled and (old.disabled_by != DisabledBy.OPERATOR or (old.trouble and not old.trouble_seen)):
        audit.record(tx, f"{audit.label(old)} was left disabled", about=old)
    old = catalog.update(tx.db, old, trouble_seen=True)
    if old.disabled:
        return catalog.update(tx.db, old, acknowledged=bool(old.auto_disabled), disabled_by=DisabledBy.OPERATOR)
    return _save(tx, old, old._replace(disabled=True), confirmed=True, strict=False)


def delete(tx: Txn, name: str, *, keep_process: bool = False) -> None:
    trigger = catalog.get(tx.db, Trigger, name)
    kinds.of(trigger).drop_due(tx, trigger, "deleted")
    editing.remove(tx, trigger)
    links.deleted(tx, trigger)
    for step in steps.of_trigger_in(tx.db, name, UNFIRED_STATES):
        progress.conclude(tx, step, StepState.STOPPED, "its trigger was deleted")
        for _, waiter in steps.waiting_on(tx.db, step):
            if waiter.state == StepState.BLOCKED:
                message = f"Blocked{explain.for_time(tx, waiter)}: its upstream {quoted(name)} was deleted"
                results.note(tx, waiter.trigger, Trouble(EventKind.BLOCKED, message, waiter.scheduled_for))
                tx.warn(f"{quoted(waiter.trigger)}: {message}. {explain.way_out(tx, waiter)}")
    if pending := [job for job in jobs.unfinished_of(tx.db, name) if job.started_at is None]:
        for job in pending:
            end_jobs.cancel(tx, job, "its trigger was deleted")
        tx.notes.append(f"Stopped {counted(len(pending), 'pending job')}.")
    if not keep_process:
        _drop_owned_process(tx, trigger)
