"""What `queue show` estimates: when the backlog will be done, and how many items will be late."""

from collections import defaultdict
from functools import partial
from math import inf

from rpatrig.engine.jobs.host_loads import blocking_all, host_loads
from rpatrig.engine.reports import shapes
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import backlog, targets
from rpatrig.model import times
from rpatrig.model.definitions import Process, Trigger
from rpatrig.model.json_output import Document
from rpatrig.model.states import ACTIVE_STATES, HostStatus
from rpatrig.rules.backlog_forecast import Crew, Forecast, Waiting, forecast, open_stretch
from rpatrig.store import catalog, items, jobs, overview, triggers

_SAMPLE = 100
_NO_DEADLINE = 3


def _handling_time(tx: Txn, queue: str) -> float | None:
    """Return the mean time that the latest finished items took. Those that a job claimed together share theirs."""
    finished = overview.latest_finished(tx.db, queue, _SAMPLE)
    spent: defaultdict[object, float] = defaultdict(float)
    for place, (job_id, claimed_at, ended_at) in enumerate(finished):
        claim = place if job_id is None else (job_id, claimed_at)
        spent[claim] = max(spent[claim], ended_at - claimed_at)
    return sum(spent.values()) / len(finished) if finished else None


def _runtimes(tx: Txn, trigger: Trigger) -> int:
    """Count the runtimes that a trigger's jobs can have. If other jobs hold them all, one will come free."""
    fleet, folder, target = targets.fleet(tx), catalog.get(tx.db, Process, trigger.process).folder, trigger.targets[0]
    hosts = [
        each
        for each in host_loads(tx)
        if each.status == HostStatus.CONNECTED
        and not each.host.paused
        and fleet.fits(each.host, folder, target.machine, target.host)
    ]
    states = jobs.unfinished_by_state(tx.db, trigger.name)
    running = sum(states[state] for state in ACTIVE_STATES)
    return max(bool(hosts), running + sum(max(0, each.runtimes - each.busy) for each in hosts))


def _obstacle(tx: Txn, trigger: Trigger) -> str | None:
    """Return what keeps a trigger's jobs from the queue, for nobody knows how long."""
    if trigger.disabled or trigger.expired(tx.now):
        return "its trigger is disabled"
    if trigger.held and backlog.backing_off(tx, trigger):
        return "its trigger is held, as its items kept failing"
    blocking, runtimes = blocking_all(tx, host_loads(tx)), _runtimes(tx, trigger)
    for problem in blocking:
        if problem.kind == "paused" or not runtimes:  # Running jobs need no pass.
            return problem.message[:1].lower() + problem.message[1:]
    return None if runtimes else "no connected host can run its trigger's jobs"


def _crew(tx: Txn, trigger: Trigger, others: int) -> tuple[Crew, float]:
    """Return the trigger's crew, and when it can start."""
    load, limits = backlog.measure(tx, trigger)
    its_own, max_wait = load.pending + load.running, trigger.max_wait or inf
    too_few = 0 < load.new < limits.min_items
    since = items.waiting_since(tx.db, trigger.its_queue, tx.now) if too_few else None
    crew = Crew(its_own + others, _runtimes(tx, trigger) + others, limits, (since or inf) + max_wait, max_wait)
    if trigger.window or trigger.calendar or trigger.blackout:
        calendar = tx.calendar(trigger.calendar) if trigger.calendar else None
        zone = times.zone(trigger.timezone)
        hours = partial(open_stretch, zone=zone, window=trigger.window, calendar=calendar, blackout=trigger.blackout)
        crew = crew._replace(hours=hours)
    return crew, tx.now if crew.working else max(tx.now, trigger.next_at or 0.0, trigger.backoff_until or 0.0)


def _forecast(tx: Txn, queue: str, handling: float | None) -> Forecast:
    waiting = [
        Waiting(_NO_DEADLINE if deadline is None else priority, inf if deadline is None else deadline, size, ready_at)
        for priority, deadline, size, ready_at in overview.waiting_items(tx.db, queue)
    ]
    in_hand = overview.items_in_hand(tx.db, queue)
    if not waiting and not in_hand:
        return Forecast(late=0, reason="no item is waiting")
    trigger = triggers.of_queue(tx.db, queue)
    obstacle = _obstacle(tx, trigger) if trigger else "it has no trigger, and nothing is working on it"
    # A job that was started by hand works on although its trigger cannot.
    others = overview.count_other_workers(tx.db, queue, trigger.name if trigger and not obstacle else None, tx.now)
    if catalog.installation(tx.db).all_paused:
        obstacle, others = "everything is paused", 0
    if waiting and obstacle and not others:
        return Forecast(reason=obstacle)
    if handling is None:
        return Forecast(reason="no item has been finished yet")
    if trigger and not obstacle:
        crew, start = _crew(tx, trigger, others)
    else:
        crew, start = Crew(others, others), tx.now
    ends = [(max(tx.now, claimed_at + handling), deadline) for claimed_at, deadline in in_hand]
    start += sum(end - tx.now for end, _ in ends) / max(1, len(ends), min(crew.working, crew.most))
    found = forecast(waiting, start, handling, crew)
    if found.done_at is None or found.late is None:
        return found
    if waiting and trigger and not obstacle and trigger.expired(found.done_at - handling):
        return Forecast(reason="its trigger's --disable-at comes first")
    late = found.late + sum(deadline is not None and end > deadline for end, deadline in ends)
    done_at = max([found.done_at if waiting else tx.now, *(end for end, _ in ends)])
    return Forecast(round(done_at), late, found.workers or None)


def as_json(tx: Txn, queue: str) -> Document:
    """Return the keys that `queue show` has and `queue list` lacks."""
    handling = _handling_time(tx, queue)
    found = _forecast(tx, queue, handling)
    return {
        "needs_review": overview.count_to_review(tx.db, queue),
        "handling_time": shapes.seconds(handling),
        "estimated_workers": found.workers,
        "estimated_done_at": shapes.time(found.done_at, tx.zone),
        "estimated_late": found.late,
        "no_estimate": found.reason,
    }
