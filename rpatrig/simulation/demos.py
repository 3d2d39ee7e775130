"""The demos. Every figure in a narration is a field of `Figures`, for the scenario in that position."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from rpatrig.model.options import Given
from rpatrig.model.times import DAY, HOUR, MINUTE
from rpatrig.simulation.narration import Figures
from rpatrig.simulation.scenario import CALENDAR, MONDAY, QUEUE, Arrivals, ByHand, Edit, Place, Scenario
from rpatrig.simulation.simulated_run import SimulatedRun


class Demo(NamedTuple):
    name: str
    title: str
    narration: str
    scenarios: tuple[Scenario, ...]

    def narrate(self, runs: Sequence[SimulatedRun]) -> str:
        return self.narration.format(*map(Figures, runs))


def _once(clock: str, jobs: int = 1) -> Given:
    return {"at": f"{MONDAY}T{clock}", "jobs": jobs}


def _queue(min_items: int, max_jobs: int, items_per_job: int, more: Given | None = None) -> dict[str, Given]:
    return {
        "pay": {
            "queue": QUEUE,
            "min-items": min_items,
            "max-jobs": max_jobs,
            "items-per-job": items_per_job,
            **(more or {}),
        }
    }


def _both_strategies(*arrivals: Arrivals) -> tuple[Scenario, ...]:
    busy = Scenario({}, runtimes=200, arrivals=arrivals, item_time=HOUR, until=40 * MINUTE)
    return (
        busy._replace(label="the default", triggers=_queue(1, 1000, 1)),
        busy._replace(label="--pending-jobs-strategy", triggers=_queue(1, 1000, 1, {"pending-jobs-strategy": True})),
    )


def _sharing(label: str, small_at: str, large_at: str) -> Scenario:
    triggers = {"small": _once(small_at, 13), "large": _once(large_at, 20)}
    return Scenario(triggers, label, runtimes=1, job_time=2 * MINUTE, until=19.5 * MINUTE)


def _nightly(label: str, start: str) -> Scenario:
    triggers = {"nightly": {"cron": "30 2 * * *"}, "hourly": {"cron": "15 * * * *", "strategy": "no-limit"}}
    return Scenario(triggers, label, start, "Europe/Berlin", until=3 * HOUR, job_time=20 * MINUTE)


def _easter(label: str, more: Given | None = None) -> Scenario:
    triggers = {"payroll": {"cron": "0 9 * * FRI", "calendar": CALENDAR, **(more or {})}}
    return Scenario(triggers, label, "2027-03-24T00:00", holidays=_EASTER, until=6.9 * DAY, job_time=8 * HOUR)


_EASTER = {date(2027, 3, 26): "Good Friday", date(2027, 3, 29): "Easter Monday"}
_STEADY = (Arrivals(60, rate=3),)
_BY_BACKLOG = Scenario(_queue(31, 3, 10), runtimes=3, arrivals=_STEADY)
_BY_ARRIVALS = _BY_BACKLOG._replace(triggers=_queue(31, 3, 10, {"scale-by": "arrivals"}))
_CLOSE_TOGETHER = Scenario(
    {"report": {"cron": "20,21,25 11 * * *"}}, start=f"{MONDAY}T11:19", runtimes=1, until=16 * MINUTE
)
_HALF_HOURLY = Scenario({}, start=f"{MONDAY}T08:55", runtimes=1, until=55 * MINUTE)
_CLOSE: dict[str, Given] = {
    "extract": {"cron": "0 6 * * *", "calendar": CALENDAR, "working-day": 1, "retries": 3, "retry-delay": "5m"},
    "ledger": {"after": ["extract"], "lock": ["erp"]},
    "assets": {"after": ["extract"], "lock": ["erp"]},
    "pay": {"after": ["ledger", "assets"], "approval": True, "due": "17:00"},
    "notify": {"after-failure": ["extract"]},
    "report": {"cron": "30 8 * * *", "after": ["ledger"], "after-queue": [QUEUE]},
    "refund": {"manual": True},
}

QUEUE_DEMOS = (
    Demo(
        "published-timeline",
        "Orchestrator's published timeline, read both ways",
        "{0.arrivals[0].items} items arrive, {0.arrivals[0].rate} a second, and each takes {0.item_time}. "
        "Orchestrator's manual adds a job for every {0.trigger.items_per_job} items added: jobs start at {0.starts}, "
        "and all is done at {0.finished}. Its formula, our default, counts only the items still waiting: "
        "jobs start at {1.starts}, and all is done at {1.finished}.",
        (_BY_ARRIVALS._replace(label="--scale-by arrivals"), _BY_BACKLOG._replace(label="--scale-by backlog")),
    ),
    Demo(
        "growing-backlog",
        "Jobs are added as the backlog grows",
        "Nothing runs until {0.trigger.min_items} items wait, and each further {0.trigger.items_per_job} call for "
        "another job. Jobs start at {0.starts}. They keep the backlog to {0.peak_backlog}, so only {0.jobs} of the "
        "{0.trigger.max_jobs} allowed are ever needed. All is done at {0.finished}.",
        (_BY_BACKLOG,),
    ),
    Demo(
        "bulk-add",
        "A bulk add is evaluated once; a job that quits is replaced",
        "{0.arrivals[0].items} items come in a single add, and the trigger creates {0.rounds[0].created} jobs at "
        "once. A job quits early, at {0.rounds[1].at}. The backlog still calls for it, so the evaluation that follows "
        "its end creates {0.rounds[1].created} more. All is done at {0.finished}.",
        (_BY_BACKLOG._replace(arrivals=(Arrivals(60),), quits_after={2: 2}),),
    ),
    Demo(
        "stragglers",
        "Too few items wait, until --max-wait runs out",
        "Only {0.arrivals[0].items} items come, and the trigger wants {0.trigger.min_items}. By default they stay "
        "where they are, however often it looks. With --max-wait it starts a job for them at {1.starts}.",
        tuple(
            Scenario(_queue(31, 3, 10, more), label, arrivals=(Arrivals(12),), item_time=5 * MINUTE, until=4 * HOUR)
            for label, more in (("the default", {}), ("with --max-wait", {"max-wait": "2h"}))
        ),
    ),
    Demo(
        "thousand-jobs",
        "Creating a job is not running it",
        "{0.arrivals[0].items:,} items come in bulk, with a job for each allowed up to {0.trigger.max_jobs:,}. "
        "The trigger creates {0.jobs:,} jobs, whatever there is to run them: {0.peak_running} take the "
        "{0.runtimes} runtimes, and {0.pending} are pending.",
        (Scenario(_queue(1, 1000, 1), runtimes=200, arrivals=(Arrivals(1100, at=60),), item_time=HOUR, until=600),),
    ),
    Demo(
        "over-scheduling",
        "Counting only pending jobs can create too many",
        "At {1.rounds[1].at} there are {0.backlog} new items, {1.rounds[1].pending} pending jobs and "
        "{0.peak_running} running. By default the running jobs count, as each will take another item, and no job is "
        "created. The pending jobs strategy leaves them out, and creates {1.rounds[1].created} more.",
        _both_strategies(Arrivals(800), Arrivals(100, at=15 * MINUTE)),
    ),
    Demo(
        "under-scheduling",
        "Jobs that cover the backlog leave capacity unused",
        "At the recheck after {0.recheck} there are {0.backlog} new items, {0.pending} pending jobs and "
        "{0.peak_running} running. Both strategies have capacity left, and neither uses it. If those jobs quit "
        "with items still waiting, a later evaluation makes up for it.",
        _both_strategies(Arrivals(900)),
    ),
)

TIME_DEMOS = (
    Demo(
        "one-runtime",
        "Jobs wait for a runtime, oldest first",
        "Triggers fire at {0.created_at}, and share {0.runtimes} runtime. A job takes {0.job_time}, so the later "
        "jobs are pending for a while. They start in the order of their creation, at {0.starts}.",
        (
            Scenario(
                {
                    name: {**_once(clock), "strategy": "per-trigger"}
                    for name, clock in (("orders", "09:01"), ("stock", "09:03"), ("refunds", "09:05"))
                },
                runtimes=1,
                job_time=6 * MINUTE,
                until=20 * MINUTE,
            ),
        ),
    ),
    Demo(
        "already-pending",
        "A firing is skipped while a job is still pending",
        "When a job takes {0.job_time}, the job created at {0.rounds[1].at} is still pending at "
        "{0.first[skipped]}, so that firing is skipped, with a warning. When a job takes {1.job_time}, it has started "
        "by then, and the firing creates its job.",
        (
            _CLOSE_TOGETHER._replace(label="slow jobs", job_time=7 * MINUTE),
            _CLOSE_TOGETHER._replace(label="quicker jobs", job_time=4 * MINUTE),
        ),
    ),
    Demo(
        "free-runtimes",
        "Each runtime that comes free takes the next job",
        "A firing creates {0.jobs} jobs for {0.runtimes} runtimes. {0.peak_running} start at once. Each runtime that "
        "comes free takes the next job without waiting for a tick, and all are done at {0.finished}.",
        (Scenario({"batch": _once("09:01", 7)}, runtimes=4, job_time=4 * MINUTE, until=10 * MINUTE),),
    ),
    Demo(
        "shared-process",
        "Triggers of a process top up each other's pending jobs",
        "Triggers for {0.triggers[small].jobs} and {0.triggers[large].jobs} jobs share a process. Fired together, "
        "they create {0.jobs} in all. With {1.rounds[1].pending} of the large trigger's jobs pending, the small one "
        "adds {1.rounds[1].created}; with more pending than it asks for, it is skipped. With {3.rounds[1].pending} of "
        "the small trigger's pending, the large one adds {3.rounds[1].created}.",
        (
            _sharing("together", "09:00", "09:00"),
            _sharing("small, long after large", "09:17", "09:00"),
            _sharing("small, soon after large", "09:09", "09:00"),
            _sharing("large after small", "09:00", "09:11"),
        ),
    ),
    Demo(
        "top-up",
        "A firing tops pending jobs up to its count",
        "The trigger asks for {0.trigger.jobs} jobs each time. At {0.rounds[1].at}, {0.rounds[1].pending} are still "
        "pending, so it creates {0.rounds[1].created}: never more than {0.trigger.jobs} are pending.",
        (_HALF_HOURLY._replace(triggers={"sync": {"cron": "*/30 * * * *", "jobs": 10}}, job_time=8 * MINUTE),),
    ),
    Demo(
        "per-process",
        "The default strategy counts the process's pending jobs",
        "Triggers for {0.triggers[small].jobs} and {0.triggers[large].jobs} jobs of a process fire together. The "
        "first creates {0.rounds[0].created}. The second takes those off its own count, and creates "
        "{0.rounds[1].created}.",
        (
            Scenario(
                {"small": _once("09:01", 3), "large": _once("09:01", 5)}, runtimes=2, job_time=180, until=11 * MINUTE
            ),
        ),
    ),
    Demo(
        "per-trigger",
        "--strategy per-trigger counts running jobs too",
        "The trigger keeps {0.trigger.jobs} jobs of its own unfinished, pending or running. By {0.rounds[1].at}, "
        "{0.rounds[1].ended} have finished, so it creates {0.rounds[1].created}.",
        (
            _HALF_HOURLY._replace(
                triggers={"sync": {"cron": "*/30 * * * *", "jobs": 9, "strategy": "per-trigger"}},
                runtimes=2,
                job_time=20 * MINUTE,
            ),
        ),
    ),
    Demo(
        "no-limit",
        "--strategy no-limit lets jobs pile up",
        "Each firing creates {0.rounds[1].created} jobs, whatever is still there. They come faster than they are "
        "done, and {0.pending} are pending in the end.",
        (
            _HALF_HOURLY._replace(
                triggers={"sync": {"cron": "*/20 * * * *", "jobs": 5, "strategy": "no-limit"}}, job_time=10 * MINUTE
            ),
        ),
    ),
    Demo(
        "new-target",
        "A new target gets a full set of jobs",
        "{0.rounds[0].created} jobs wait for a machine whose host is away, so the firing at {0.first[skipped]} is "
        "skipped. Then the trigger is edited to name that host. Only jobs with the same target count, so the next "
        "firing creates {0.rounds[1].created} more, and {0.pending} are pending.",
        (
            _HALF_HOURLY._replace(
                triggers={"sync": {"cron": "*/20 * * * *", "jobs": 10, "account": "clerk", "machine": "office"}},
                place=Place("clerk", "office", "desk"),
                edits=(Edit(30 * MINUTE, "sync", {"host": "desk"}),),
            ),
        ),
    ),
    Demo(
        "holiday",
        "A firing on a holiday is skipped, or moved",
        "The calendar has weekends off, and {0.holidays}. By default the firing of {0.first[holiday]} is skipped, "
        "with the reason on record. --on-holiday next moves it to {1.starts}, and previous to {2.starts}.",
        (
            _easter("the default"),
            _easter("--on-holiday next", {"on-holiday": "next"}),
            _easter("--on-holiday previous", {"on-holiday": "previous"}),
        ),
    ),
    Demo(
        "clock-change",
        "A clock change loses no run and doubles none",
        "In spring the clocks jump over the nightly trigger's time, so it fires at the end of the gap, at "
        "{0.created_by[nightly]}. In autumn its time comes round again, but it fires only the first time, at "
        "{1.created_by[nightly]}. The hourly trigger follows elapsed time: in autumn it fires at "
        "{1.created_by[hourly]}.",
        (_nightly("spring in Berlin", "2027-03-28T01:00"), _nightly("autumn in Berlin", "2027-10-31T02:00")),
    ),
    Demo(
        "auto-disable",
        "A trigger whose jobs cannot start is disabled",
        "The program is gone, so each job faults as it is launched. After {0.faulted} failed launches, with none "
        "that worked in the last {0.failing_for}, the trigger is disabled at {0.first[disabled]}, with an alert. "
        "It stays so until someone enables it.",
        (
            Scenario(
                {"sync": {"every": "5m"}},
                runtimes=1,
                launch_error="./sync.sh: no such file or directory",
                until=70 * MINUTE,
            ),
        ),
    ),
)

CHAIN_DEMOS = (
    Demo(
        "month-end",
        "A close, with a retry, a lock, a rerun and an approval",
        "Extract fails at {0.first[job-retried]}, and its retry starts at {0.starts_of[extract][1]}, with no "
        "alert. Assets and ledger follow it. They share a lock, so even with {0.runtimes} runtimes ledger waits "
        "until {0.starts_of[ledger][0]}. Assets fails, which blocks pay, until a rerun at {0.starts_of[assets][1]} "
        "goes well. Pay asks for approval at {0.first[approval-needed]}, and starts when it is given, at "
        "{0.starts_of[pay][0]}. Report keeps its own time, {0.starts_of[report][0]}.",
        (
            Scenario(
                _CLOSE,
                start=f"{MONDAY}T05:55",
                until=180 * MINUTE,
                runtimes=2,
                holidays=_EASTER,
                own_processes=True,
                by_hand=(ByHand(85 * MINUTE, "rerun", "assets"), ByHand(125 * MINUTE, "approve", "pay")),
                job_time=15 * MINUTE,
                failures={"extract": 1, "assets": 1},
            ),
        ),
    ),
)

DEMOS = {demo.name: demo for demo in (*QUEUE_DEMOS, *TIME_DEMOS, *CHAIN_DEMOS)}
