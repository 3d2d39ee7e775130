"""Random histories of a month-end close, played on the engine and judged by an oracle after every transaction.

For a longer search, set CHAIN_EXAMPLES to the number of histories.
"""

import os
import re
from datetime import UTC, datetime
from functools import partial
from itertools import cycle

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from rpatrig.engine.jobs import approvals, job_control
from rpatrig.engine.jobs.backfill import backfill
from rpatrig.engine.scheduler import passes
from rpatrig.engine.setup import fleet, locks, queues, triggers
from rpatrig.engine.triggers.chains import by_hand
from rpatrig.model.definitions import Machine
from rpatrig.model.errors import ConflictError, InvalidError, NotFoundError
from rpatrig.model.jobs import Ending
from tests.reliability import chain_oracle
from tests.reliability.chain_oracle import ACTIVE, HOSTS, HOUR, PERIOD, PLANS, latest_time, run_of
from tests.reliability.test_state_machine import Crash, Sightings, pick, picks
from tests.support.world import World, at

EXAMPLES = int(os.environ.get("CHAIN_EXAMPLES", "80"))
START = "2027-03-01T05:50Z"
ENDINGS = {
    "success": {"exit_code": 0},
    "failure": {"exit_code": 1},
    "business": {"exit_code": 65},
    "timed-out": {"exit_code": 143, "stopped": True},
}
hosts, names = st.sampled_from(HOSTS), st.sampled_from(list(PLANS))
seldom = st.sampled_from([False, False, False, True])
mostly_well = st.sampled_from(["success"] * 5 + list(ENDINGS))
rounds = st.lists(st.tuples(mostly_well, mostly_well), min_size=1, max_size=6)
periods_ago = st.sampled_from([0, 0, 0, 1, 2, None])


def options_of(plan):
    options = {
        "cron": plan.offset is not None and f"{plan.offset // 60} */6 * * *",
        "after": list(plan.after),
        "after_failure": list(plan.after_failure),
        "after_queue": plan.after_queue and "invoices",
        "strategy": plan.offset is not None and "no-limit",
        "jobs": plan.jobs,
        "retries": plan.retries,
        "retry_abandoned": plan.retry_abandoned,
        "lock": list(plan.locks),
        "approval": plan.approval,
        "approval_timeout": plan.approval and f"{chain_oracle.APPROVAL_TIMEOUT}s",
        "blackout": plan.blackout and f"mon-sun {plan.blackout.start:02}:00-{plan.blackout.stop:02}:00",
        "machine": plan.host and "default",
        "host": plan.host,
    }
    return {name: value for name, value in options.items() if value}


def having(*states):
    return precondition(lambda self: self.jobs_in(*states))


class Closes(RuleBasedStateMachine):
    def __init__(self, location):
        super().__init__()
        self.world = world = World(location, START)
        self.oracle = chain_oracle.Oracle(world.now)
        self.doomed, self.serial, self.item = False, 0, None
        world.do(queues.create, "invoices", {"claim-timeout": "300d"})
        world.do(fleet.edit, Machine, "default", {"runtimes": chain_oracle.RUNTIMES})
        world.do(locks.set_limit, "erp", {"limit": self.oracle.limits["erp"]})
        for host in HOSTS[1:]:
            world.do(fleet.add_host, host, {})
        for name, plan in PLANS.items():
            world.add_trigger(name, **options_of(plan))

    def teardown(self):
        self.world.engine.close()

    def jobs_in(self, *states):
        """The newest first."""
        return [job for job in reversed(self.oracle.jobs.values()) if job.state in states]

    def _play(self, action, tell=lambda answer: None, *, refusals=(), is_pass=False):
        """Take one action, and tell the oracle if it took effect. One that is refused or dies must change no job."""

        def die(**options):
            raise Crash

        doomed, self.doomed = self.doomed, False
        try:
            with pytest.MonkeyPatch.context() as patch:
                if doomed:
                    patch.setattr(self.world.db, "_commit", die)
                answer = action()
        except (Crash, *refusals):
            assert self.world.jobs() == list(self.oracle.jobs.values())
            return
        tell(answer)
        if is_pass:
            self.oracle.passed()
        self.oracle.observe(self.world.jobs(), after_pass=is_pass)

    def _ask(self, use_case, *arguments, tell=lambda answer: None, refusals=(ConflictError,), **options):
        self._play(partial(self.world.do, use_case, *arguments, **options), tell, refusals=refusals)

    def _pass(self, host, sightings=None, tell=lambda answer: None):
        self._play(partial(passes.make_pass, self.world.engine, host, Sightings(sightings or {})), tell, is_pass=True)

    def _set_the_clock(self, now):
        self.world.now = self.oracle.now = now
        self.oracle.latest_now = max(self.oracle.latest_now, now)

    def _time(self, name, ago):
        if ago is None:
            return None
        meant = latest_time(name, self.world.now) - ago * PERIOD
        return meant if name != "report" or meant > at(START) else None

    @initialize(rounds=rounds)
    def begin_with_a_run_under_way(self, rounds):
        self.reach_the_next_time("extract")
        self.get_on_with_the_close(rounds)

    @rule(name=st.sampled_from(["extract", "report"]))
    def reach_the_next_time(self, name):
        self._set_the_clock(latest_time(name, self.world.now) + PERIOD)
        self._pass("local")

    @rule(seconds=st.sampled_from([60, 120, 600, HOUR, 2 * HOUR, PERIOD, 24 * HOUR, -600]), host=st.none() | hosts)
    def move_the_clock(self, seconds, host):
        self._set_the_clock(max(at(START), self.world.now + seconds))
        if host:
            self._pass(host)

    @rule()
    def pass_on_every_host(self):
        self.doomed, before = False, None
        while before != self.oracle.active and (before is None or self.jobs_in("pending")):
            before = self.oracle.active
            for host in HOSTS:
                self._pass(host)
        self.oracle.check_nothing_waits_in_vain()

    @rule(rounds=rounds)
    def get_on_with_the_close(self, rounds):
        """In each round, the running jobs end, and what asks for an approval gets it."""
        for endings in rounds:
            for job, how in zip(self.jobs_in(*ACTIVE), cycle(endings)):
                self._play(partial(self.world.end, job.id, **ENDINGS[how]))
            for job in self.jobs_in("suspended"):
                self._answer(job, "approve")
            if self.jobs_in("pending"):
                self.pass_on_every_host()

    @rule()
    def die_before_the_next_commit(self):
        self.doomed = True

    @having(*ACTIVE)
    @rule(number=picks, how=st.sampled_from(list(ENDINGS)))
    def end_a_job(self, number, how):
        self._play(partial(self.world.end, pick(self.jobs_in(*ACTIVE), number).id, **ENDINGS[how]))

    @having(*ACTIVE)
    @rule(number=picks, marked=st.booleans(), host=hosts)
    def lose_a_supervisor(self, number, marked, host):
        job = pick(self.jobs_in(*ACTIVE), number)
        sighting = Ending("lost", reason="lost") if marked else "unstarted"
        self._pass(host, {job.id: sighting}, lambda _: self.oracle.active.remove(job.id))

    @having("pending", "suspended", "running")
    @rule(number=picks, kill=seldom)
    def stop_a_job(self, number, kill):
        job = pick(self.jobs_in("pending", "suspended", "running"), number)
        self._ask(job_control.stop, job.id, kill=kill, tell=lambda _: self.oracle.stopped.add(job.id))

    @having("successful", "faulted", "stopped")
    @rule(number=picks, downstream=st.booleans())
    def rerun(self, number, downstream):
        self._rerun(pick(self.jobs_in("faulted", "stopped") + self.jobs_in("successful")[::-1], number), downstream)

    def _rerun(self, job, downstream):
        def tell(new_id):
            self.oracle.rerun(job, self.world.job(new_id), downstream=downstream)

        self._ask(job_control.rerun, job.id, downstream=downstream, tell=tell)

    @rule(name=st.sampled_from(["extract", "ledger", "assets", "pay"]), ago=periods_ago)
    def waive(self, name, ago):
        def tell(step):
            self.oracle.waive(name, when or run_of(step))

        when = self._time(name, ago)
        self._ask(
            by_hand.waive, name, when, "by hand", tell=tell, refusals=(ConflictError, InvalidError, NotFoundError)
        )

    @having("faulted")
    @rule(number=picks, rounds=rounds, then_repeat=st.booleans())
    def waive_a_failure_and_go_on(self, number, rounds, then_repeat):
        job = pick(self.jobs_in("faulted"), number)
        if job.scheduled_for and job.trigger != "report":
            self.waive(job.trigger, (latest_time(job.trigger, self.world.now) - job.scheduled_for) / PERIOD)
        self.get_on_with_the_close(rounds)
        if then_repeat and (roots := [each for each in self.jobs_in("successful") if each.trigger == "extract"]):
            self._rerun(roots[0], downstream=True)

    @rule(name=names, ago=periods_ago, force=st.booleans(), alone=seldom)
    def start_now(self, name, ago, force, alone):
        self.serial += 1
        when, tag = self._time(name, ago), f"{'report' if name == 'report' else 'chain'}{self.serial:04}"

        def tell(ids):
            for note in self.world.notes:
                if note.startswith("It will not also run"):
                    found = re.search(r"for (\S+\d)\.", note)
                    self.oracle.withdrawn(name, found and at(found[1]))
            if jobs := [self.world.job(each) for each in ids]:
                assert {job.scheduled_for for job in jobs} == {when}
                self.oracle.started_by_hand(jobs, tag, force=force, alone=alone)

        self._ask(job_control.start_now, name, {tag: 1}, when, force=force, alone=alone, tell=tell)

    @rule(days_ago=st.integers(0, 1))
    def backfill(self, days_ago):
        day = (self.world.now // (24 * HOUR) - days_ago) * 24 * HOUR
        date = datetime.fromtimestamp(day, UTC).date()

        def tell(found):
            self.oracle.backfill(day, [each.at for each in found if each.is_backfilled])

        self._ask(backfill, "extract", date, date, tell=tell, refusals=())

    def _answer(self, job, answer):
        if answer == "approve":
            self._ask(approvals.approve, job.id, tell=lambda _: self.oracle.approve(job.id))
        elif answer == "reject":
            self._ask(approvals.reject, job.id, "no")
        else:
            self._ask(job_control.resume_by_hand, job.id)

    @having("suspended")
    @rule(number=picks, answer=st.sampled_from(["approve", "approve", "reject", "resume"]), then_pass=st.booleans())
    def answer(self, number, answer, then_pass):
        self._answer(pick(self.jobs_in("suspended"), number), answer)
        if then_pass:
            self._pass(PLANS["pay"].host)

    @rule()
    def edit_the_command(self):
        self.serial += 1
        command = {"command": ["echo", str(self.serial)]}
        self._ask(triggers.edit, "pay", command, tell=lambda _: self.oracle.approved.clear(), refusals=())

    @rule(name=names)
    def disable_one_or_enable_all(self, name):
        disabled = [each for each, since in self.oracle.enabled_since.items() if not since]
        for each in disabled or [name]:
            self._ask(
                triggers.enable if disabled else triggers.disable,
                each,
                tell=lambda _, each=each: self.oracle.switch(each, enabled=bool(disabled)),
                refusals=(),
            )

    @rule(lock=st.sampled_from(["erp", "bank"]), limit=st.integers(1, 3))
    def set_a_limit(self, lock, limit):
        self._ask(locks.set_limit, lock, {"limit": limit}, tell=lambda _: self.oracle.limits.update({lock: limit}))

    @rule()
    def move_an_invoice_on(self):
        if not self.oracle.queue_is_busy:
            self.world.add_item("invoices")
            self.oracle.queue_is_busy = True
        elif not self.item:
            self.item = self.world.claim("invoices")
        else:
            self.world.finish(self.item)
            self.item, self.oracle.queue_is_busy = None, False


def test_chains_keep_their_promises_on_sqlite():
    examples = settings(max_examples=EXAMPLES, stateful_step_count=40, report_multiple_bugs=False)
    run_state_machine_as_test(lambda: Closes(":memory:"), settings=examples)


def test_chains_keep_their_promises_on_postgres(server):
    examples = settings(max_examples=max(1, EXAMPLES // 20), stateful_step_count=40, report_multiple_bugs=False)
    run_state_machine_as_test(lambda: Closes(server.new_database()), settings=examples)
