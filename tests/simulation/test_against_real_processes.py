"""A simulation is only worth having if a daemon and real jobs would do the same."""

import heapq
from contextlib import closing

from rpatrig.engine.installation import open_engine
from rpatrig.simulation.scenario import PROCESS, QUEUE, Arrivals, Scenario
from rpatrig.simulation.simulator import simulate
from rpatrig.store import events, items, jobs
from tests.support.shell import eventually

OPTIONS = {"queue": QUEUE, "min-items": 3, "max-jobs": 3, "items-per-job": 2}
# With fewer runtimes than jobs, one job is pending until another ends. No two things happen at the same moment.
SCENARIO = Scenario({"pay": OPTIONS}, runtimes=2, item_time=2.3, arrivals=(Arrivals(14, rate=2), Arrivals(2, at=60)))


def told(log):
    return [(event.kind, event.message, event.detail, event.times) for event in log if event.kind != "audit"]


def at_rest(engine, finished):
    """The items in progress, once every job holds one and no job could start."""
    with engine.transaction("read") as tx:
        held = [item.id for item in items.search(tx.db, QUEUE, "in-progress", None, None)]
        states = [job.state for job in jobs.search(tx.db)]
    could_start = "pending" in states and len(held) < SCENARIO.runtimes
    return finished not in held and states.count("running") == len(held) and not could_start and {"held": held}


def test_real_processes_make_the_same_decisions_in_the_same_order(cli):
    # Each item ends when the test says so, which keeps the scenario's order of events on a machine of any speed.
    script = cli.script("pay.sh", 'until [ -e "done-$RPATRIG_ITEM_ID" ]; do sleep 0.01; done')
    cli("process", "add", PROCESS, "--each-item", "--", script)
    cli("trigger", "add", "pay", "--process", PROCESS, *(f"--{name}={value}" for name, value in OPTIONS.items()))
    cli("machine", "edit", "default", "--runtimes", SCENARIO.runtimes)
    cli.daemon()

    agenda = sorted((moment, "add", count) for each in SCENARIO.arrivals for moment, count in each.batches())
    begun = set()
    with closing(open_engine(cli.location)) as engine:
        while agenda:
            now, action, number = heapq.heappop(agenda)
            if action == "add":
                cli("queue", "bulk-add", QUEUE, "-", "--format", "jsonl", stdin='{"n": 1}\n' * number)
            else:
                cli.write(f"done-{number}", "")
            finished = number if action == "finish" else None
            for item in set(eventually(lambda finished=finished: at_rest(engine, finished))["held"]) - begun:
                begun.add(item)
                heapq.heappush(agenda, (now + SCENARIO.item_time, "finish", item))
        real = told(events.search(engine.db, events.Filter()))

    assert real == told(simulate(SCENARIO).events)
    assert {kind for kind, *_ in real} >= {"too-few", "scaled", "covered", "at-capacity", "job-successful"}
