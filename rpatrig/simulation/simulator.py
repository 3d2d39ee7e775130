"""Runs a scenario on the real engine, with a database in memory, a clock that jumps and jobs that only pretend.

Nothing here decides anything: it does what users, the daemon and supervisors would, at the right moments.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import count, repeat
from math import inf

from rpatrig.engine.installation import open_engine
from rpatrig.engine.items import add_items
from rpatrig.engine.items.worker import Done, Worker
from rpatrig.engine.jobs import approvals, job_control
from rpatrig.engine.jobs.launching import NoLauncher
from rpatrig.engine.scheduler import passes
from rpatrig.engine.setup import calendars, fleet, processes, queues, settings, triggers
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import backlog
from rpatrig.model import times
from rpatrig.model.caller import Caller
from rpatrig.model.definitions import DEFAULT, LOCAL_HOST, Account, Machine, Trigger
from rpatrig.model.events import EventKind
from rpatrig.model.items import NORMAL, NewItem, Outcome
from rpatrig.model.jobs import Ending, Job, Launch
from rpatrig.model.states import EndKind
from rpatrig.simulation.scenario import CALENDAR, PROCESS, QUEUE, Arrivals, ByHand, Edit, Scenario
from rpatrig.simulation.simulated_run import JobSpan, Series, SimulatedRun
from rpatrig.store import events, jobs
from rpatrig.store.backends.sqlite import MEMORY
from rpatrig.store.triggers import next_due, of_queue

LONGEST = 366 * times.DAY
# Within one instant, users act first, then jobs, and then the daemon.
_USER, _JOB, _DAEMON = range(3)
_ITEM: NewItem = (1, "{}", None, NORMAL, None, None)
_SUCCESS = Outcome()


def install(tx: Txn, scenario: Scenario) -> dict[str, Trigger]:
    """Set a scenario up as the commands would, so that it meets the same checks."""
    settings.change(tx, {"timezone": scenario.zone, "keep-history": times.format_duration(2 * LONGEST)}, "/")
    fleet.edit(tx, Machine, DEFAULT, {"runtimes": scenario.runtimes}, "/")
    processes.add(tx, PROCESS, {"shell": "true"}, "/")
    if scenario.holidays:
        calendars.add(tx, CALENDAR, {"weekend": "sat,sun"})
        calendars.add_days(tx, CALENDAR, scenario.holidays, {})
    if any("after-queue" in options for options in scenario.triggers.values()):
        queues.create(tx, QUEUE, {})
    if place := scenario.place:
        fleet.add(tx, Account, place.account, {})
        fleet.add(tx, Machine, place.machine, {})
        fleet.add_host(tx, place.host, {"machine": place.machine})
    runs = {"shell": "true"} if scenario.own_processes else {"process": PROCESS}
    return {
        name: triggers.add(tx, name, {**runs, **options}, "/", confirmed=True)
        for name, options in scenario.triggers.items()
    }


class _PretendLauncher(NoLauncher):
    def __init__(self, start: Callable[[Job], None]) -> None:
        self._start = start
        self._reserved: list[Job] = []

    def reserve(self, launch: Launch) -> None:
        self._reserved.append(launch.job)

    def start_reserved(self) -> list[tuple[Job, Ending]]:
        while self._reserved:
            self._start(self._reserved.pop(0))
        return []

    def release(self) -> None:
        self._reserved.clear()


class _Simulator:
    def __init__(self, scenario: Scenario, on_item: Callable[[], None]) -> None:
        self._scenario, self._on_item = scenario, on_item
        self._origin = times.parse_time(scenario.start, times.zone(scenario.zone), 0.0)
        self._now = 0.0
        self._engine = open_engine(MEMORY, lambda: self._origin + self._now, Caller(user="you"), create=True)
        self._launcher = _PretendLauncher(self._start)
        self._agenda: list[tuple[float, int, int, Callable[[], None]]] = []
        self._order = count()
        self._free_runtimes = list(range(scenario.runtimes))
        self._runtime_of: dict[int, int] = {}
        self._items_of = Counter[int]()
        self._failures_left = Counter(scenario.failures)
        self._backlog = Series([], [])
        self._waits: list[float] = []
        self._last_item_done: float | None = None

    def close(self) -> None:
        self._engine.close()

    def run(self) -> SimulatedRun:
        with self._engine.transaction("write") as tx:
            added = install(tx, self._scenario)
        for arrivals in self._scenario.arrivals:
            self._plan_add(arrivals, arrivals.batches())
        for edit in self._scenario.edits:
            self._plan(edit.at, _USER, partial(self._edit, edit))
        for action in self._scenario.by_hand:
            self._plan(action.at, _USER, partial(self._act, action))
        self._play()
        db = self._engine.db
        return SimulatedRun(
            self._scenario,
            self._origin,
            self._scenario.until or self._now,
            tx.settings,
            added,
            [self._span(job) for job in jobs.search(db)],
            [event for event in events.search(db, events.Filter()) if event.kind != EventKind.AUDIT or event.job_id],
            self._backlog,
            sorted(self._waits),
            self._last_item_done,
        )

    def _plan(self, moment: float, actor: int, action: Callable[[], None]) -> None:
        # Rounded, so that ten steps of a tenth meet the whole second.
        heapq.heappush(self._agenda, (round(moment, 6), actor, next(self._order), action))

    def _play(self) -> None:
        until = self._scenario.until
        while self._agenda or until or self._more_can_happen():
            planned = self._agenda[0][0] if self._agenda else inf
            due = max(self._now, (next_due(self._engine.db, self._origin + self._now) or inf) - self._origin)
            if min(planned, due) > (until or LONGEST):
                return
            self._now = min(planned, due)
            if planned <= due:
                heapq.heappop(self._agenda)[-1]()
            else:
                self._pass()

    def _more_can_happen(self) -> bool:
        """Return whether time alone may get the rest done, when no job is running and no item is to come."""
        with self._engine.transaction("read") as tx:
            if not self._backlog.last or not (trigger := of_queue(tx.db, QUEUE)):
                return False
            return trigger.max_wait is not None or backlog.assess(tx, trigger).kind != EventKind.TOO_FEW

    def _pass(self) -> None:
        passes.make_pass(self._engine, LOCAL_HOST, self._launcher)

    def _edit(self, edit: Edit) -> None:
        with self._engine.transaction("write") as tx:
            triggers.edit(tx, edit.trigger, edit.options, "/", confirmed=True)
        self._plan(self._now, _DAEMON, self._pass)

    def _act(self, action: ByHand) -> None:
        with self._engine.transaction("write") as tx:
            (job,) = jobs.search(tx.db, trigger=action.trigger, limit=1)
            (job_control.rerun if action.verb == "rerun" else approvals.approve)(tx, job.id)
        self._plan(self._now, _DAEMON, self._pass)

    def _plan_add(self, arrivals: Arrivals, batches: Iterator[tuple[float, int]]) -> None:
        if batch := next(batches, None):
            self._plan(batch[0], _USER, partial(self._add, arrivals, batches, batch[1]))

    def _add(self, arrivals: Arrivals, batches: Iterator[tuple[float, int]], items: int) -> None:
        if arrivals.one_by_one or items == 1:
            with self._engine.transaction("write") as tx:
                for item in repeat(_ITEM, items):
                    add_items.add(tx, QUEUE, item)
            created = tx.jobs_created
        else:
            created = add_items.add_many(self._engine, QUEUE, repeat(_ITEM, items)).jobs
        self._backlog.change(self._now, items)
        if created and self._free_runtimes:
            self._plan(self._now, _DAEMON, self._pass)
        self._plan_add(arrivals, batches)

    def _start(self, job: Job) -> None:
        scenario = self._scenario
        self._runtime_of[job.id] = heapq.heappop(self._free_runtimes)
        if scenario.launch_error:
            failed = Ending(EndKind.UNLAUNCHABLE, reason=f"could not start: {scenario.launch_error}")
            self._plan(self._now, _JOB, partial(self._end, job, failed))
        elif job.queue is None:
            ending = Ending(exit_code=1 if self._failures_left[job.trigger] > 0 else 0)
            self._failures_left[job.trigger] -= 1
            self._plan(self._now + scenario.job_time, _JOB, partial(self._end, job, ending))
        else:
            worker = Worker(self._engine, job.queue, job.id)
            self._plan(self._now + scenario.startup, _JOB, partial(self._work, job, worker, []))

    def _work(self, job: Job, worker: Worker, done: Done) -> None:
        if done:
            self._items_of[job.id] += 1
            self._last_item_done = self._now
            self._on_item()
        quits = self._scenario.quits_after.get(job.id) == self._items_of[job.id]
        if not (claimed := worker.step(done, last=quits)):
            self._end(job, Ending(exit_code=0))
            return
        (item,) = claimed
        self._backlog.change(self._now, -1)
        self._waits.append(round(self._origin + self._now - item.added_at, 6))
        self._plan(self._now + self._scenario.item_time, _JOB, partial(self._work, job, worker, [(item, _SUCCESS)]))

    def _end(self, job: Job, ending: Ending) -> None:
        heapq.heappush(self._free_runtimes, self._runtime_of[job.id])
        passes.hand_over(self._engine, job, ending, self._launcher)

    def _span(self, job: Job) -> JobSpan:
        started, ended = (None if at is None else round(at - self._origin, 6) for at in (job.started_at, job.ended_at))
        created, runtime = round(job.created_at - self._origin, 6), self._runtime_of.get(job.id)
        return JobSpan(job.id, job.trigger, job.state, created, started, ended, runtime, self._items_of[job.id])


def simulate(scenario: Scenario, on_item: Callable[[], None] = lambda: None) -> SimulatedRun:
    """Play a scenario to its end. `on_item` is called whenever an item is done."""
    with closing(_Simulator(scenario, on_item)) as simulator:
        return simulator.run()
