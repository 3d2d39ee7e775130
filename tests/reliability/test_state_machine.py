"""Random histories, played on the engine and on a small model of it. The two must agree after every step."""

import re
from contextlib import suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from rpatrig.engine.items import claims, item_control
from rpatrig.engine.jobs import job_control
from rpatrig.engine.jobs.launching import NoLauncher
from rpatrig.engine.scheduler import passes
from rpatrig.engine.scheduler import pause as scheduler_pause
from rpatrig.engine.setup import fleet, queues, triggers
from rpatrig.model.definitions import Machine
from rpatrig.model.errors import DuplicateError, RpatrigError
from rpatrig.model.jobs import Ending
from rpatrig.model.states import FINAL_STATES
from rpatrig.store import items
from tests.reliability import model
from tests.support.world import World

SCHEDULES = {600: "*/10 * * * *", 900: "*/15 * * * *", 3600: "0 * * * *"}
MAX_JOBS = 2
picks = st.integers(0, 100)
offsets = st.sampled_from([None, None, 60, 1800])


def pick(choices, number):
    return choices[number % len(choices)]


class Sightings(NoLauncher):
    def __init__(self, by_job):
        self._by_job = by_job

    def inspect(self, job):
        return self._by_job.get(job.id, "alive")


class Crash(BaseException):
    pass


class Histories(RuleBasedStateMachine):
    def __init__(self, location):
        super().__init__()
        self.world = world = World(location)
        self.model = model.Model(world.now, period=600, runtimes=8)
        self.claims, self.references = [], set()
        world.do(queues.create, "q", {"unique": True, "claim-timeout": f"{model.CLAIM_TIMEOUT}s"})
        world.add_trigger("timed", cron=SCHEDULES[600], strategy="no-limit")
        world.add_trigger("backlog", queue="q", max_jobs=MAX_JOBS, items_per_job=2)

    def teardown(self):
        self.world.engine.close()

    def _learn_of_new_jobs(self):
        """The model is told the ids. How many there may be is checked by the invariants."""
        for job in self.world.jobs():
            self.model.jobs.setdefault(job.id, "pending")

    def _backlog_jobs(self):
        return [job for job in self.world.jobs(trigger="backlog") if job.state not in FINAL_STATES]

    def _pass(self, sightings=None):
        passes.make_pass(self.world.engine, "local", Sightings(sightings or {}))
        self.model.make_pass()
        self._learn_of_new_jobs()
        self.model.start_jobs()

    def _holding_a_runtime(self):
        return self.model.jobs_in(*model.HOLDING_A_RUNTIME)

    @rule(reference=st.integers(0, 20), priority=st.integers(0, 2), deadline=offsets, postpone=offsets)
    def add(self, reference, priority, deadline, postpone):
        deadline, postpone = (offset and self.world.now + offset for offset in (deadline, postpone))
        arguments = ("q", {}, str(reference), priority, deadline, postpone)
        if reference in self.references:
            with pytest.raises(DuplicateError):
                self.world.add_item(*arguments)
            return
        self.references.add(reference)
        item_id = self.world.add_item(*arguments)
        self.model.items[item_id] = model.Item(item_id, priority, deadline, postpone)

    @precondition(lambda self: self.model.items)
    @rule(number=picks)
    def claim(self, number):
        job = pick([None, *self._holding_a_runtime()], number)
        item = self.world.claim("q", job)
        assert (item and item.id) == self.model.claim(job)
        self.claims += [item] if item else []

    @precondition(lambda self: self.claims)
    @rule(number=picks, failure=st.sampled_from([None, "business", "application"]))
    def finish_any_claim_ever_made(self, number, failure):
        claimed, finished = pick(self.claims[::-1], number), False
        with suppress(RpatrigError):
            finished = self.world.finish(self.world.do(claims.resolve, claimed.claim), failure)
        assert finished == self.model.finish(claimed.id, claimed.attempts, failure)

    @precondition(lambda self: self.claims)
    @rule(state=st.sampled_from(["failed", "abandoned"]))
    def retry_by_hand(self, state):
        self.world.do(
            lambda tx: item_control.retry(tx, item_control.in_states(tx, "q", [state], business=True), confirmed=True)
        )
        for item in self.model.items.values():
            if item.state == state:
                item.state, item.retries_used, item.postpone = "new", 0, None

    @rule(retries=st.integers(0, 2), abandoned_too=st.booleans(), runtimes=st.integers(1, 3))
    def edit_the_limits(self, retries, abandoned_too, runtimes):
        self.world.do(queues.edit, "q", {"retries": retries, "retry-abandoned": abandoned_too})
        self.world.do(fleet.edit, Machine, "default", {"runtimes": runtimes})
        self.model.retries, self.model.retries_abandoned, self.model.runtimes = retries, abandoned_too, runtimes

    @rule(period=st.sampled_from(list(SCHEDULES)), enabled=st.sampled_from([True, True, False]))
    def edit_the_schedule(self, period, enabled):
        self.world.do(triggers.edit, "timed", {"cron": SCHEDULES[period], "disabled": not enabled})
        if (period, enabled) != (self.model.period, self.model.next_time is not None):
            self.model.reschedule(period, enabled)

    @rule(paused=st.sampled_from([False, False, True]))
    def pause(self, paused):
        self.world.do(scheduler_pause.set_paused, None, paused=paused)
        self.model.paused = paused

    @rule(seconds=st.sampled_from([0, 30, 600, 600, 900, 3600, 86400, -30, -600, -3600]), then_pass=st.booleans())
    def move_the_clock(self, seconds, then_pass):
        self.model.now = self.world.now = self.world.now + seconds
        if then_pass:
            self._pass()

    @rule()
    def go_back_over_a_time(self):
        for seconds in (self.model.period, -self.model.period, self.model.period):
            self.move_the_clock(seconds, then_pass=True)

    @rule()
    def die_before_the_commit(self):
        def die(**options):
            raise Crash

        with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
            patch.setattr(self.world.db, "_commit", die)
            self.world.tick()

    @precondition(_holding_a_runtime)
    @rule(number=picks, exit_code=st.integers(0, 1))
    def end_a_job(self, number, exit_code):
        job = pick(self._holding_a_runtime(), number)
        self.world.end(job, exit_code)
        failed = "stopped" if self.model.jobs[job] == "stopping" else "faulted"
        self.model.end_job(job, failed if exit_code else "successful")
        self._learn_of_new_jobs()
        self.model.start_jobs()

    @precondition(_holding_a_runtime)
    @rule(number=picks, marked=st.booleans())
    def lose_a_supervisor(self, number, marked):
        job = pick(self._holding_a_runtime(), number)
        if marked or any(item.job == job for item in self.model.items.values()):
            self.model.end_job(job, "faulted")
            self._pass({job: Ending("lost", reason="lost")})
        else:
            self.model.jobs[job] = "pending" if self.model.jobs[job] == "running" else "stopped"
            self._pass({job: "unstarted"})

    @precondition(lambda self: self.model.jobs_in("pending", "running"))
    @rule(number=picks)
    def stop_a_job(self, number):
        job = pick(self.model.jobs_in("pending", "running"), number)
        self.world.do(job_control.stop, job)
        self.model.jobs[job] = "stopping" if self.model.jobs[job] == "running" else "stopped"

    @rule()
    def a_backlog_has_a_job_by_the_next_recheck(self):
        self._pass()
        self.move_the_clock(30 * 60, then_pass=True)
        assert self._backlog_jobs() or not self.model.ready()

    @invariant()
    def items_agree(self):
        stored = {item.id: (item.state, item.attempts) for item in items.search(self.world.db, "q", None, None, None)}
        assert stored == {item.id: (item.state, item.attempts) for item in self.model.items.values()}

    @invariant()
    def jobs_agree(self):
        self._learn_of_new_jobs()
        assert {job.id: job.state for job in self.world.jobs()} == self.model.jobs
        assert [job.scheduled_for for job in self.world.jobs(trigger="timed")] == self.model.fired
        assert len(self._backlog_jobs()) <= MAX_JOBS

    @invariant()
    def what_did_not_run_is_on_record(self):
        log = self.world.events()
        missed = [int(re.search(r"[\d,]+", e.message)[0].replace(",", "")) for e in log if e.kind == "missed"]
        assert sum(missed) == self.model.missed
        assert sum(event.kind in ("item-failed", "item-abandoned") for event in log) == self.model.given_up
        for state in ("faulted", "stopped"):
            assert sorted(event.job_id for event in log if event.kind == f"job-{state}") == self.model.jobs_in(state)


def test_the_engine_agrees_with_the_model_on_sqlite():
    examples = settings(max_examples=70, stateful_step_count=50)
    run_state_machine_as_test(lambda: Histories(":memory:"), settings=examples)


def test_the_engine_agrees_with_the_model_on_postgres(server):
    examples = settings(max_examples=6, stateful_step_count=50)
    run_state_machine_as_test(lambda: Histories(server.new_database()), settings=examples)
