"""Runs real passes, daemons, supervisors, adders and workers, and kills them. Linux only.

It must be the main program of its process: it forks, and adopts every orphan below it, so that the
processes it may kill are exactly its descendants.
"""

import ctypes
import os
import random
import signal
import sys
import time
import traceback
from collections import Counter
from contextlib import suppress
from functools import partial

import psutil

from rpatrig.engine.installation import open_engine
from rpatrig.model.errors import OutageError
from rpatrig.model.states import UNFINISHED_STATES
from rpatrig.store import items, jobs
from tests.crash import actors, audit, chain_actors, sabotage
from tests.crash.chain_actors import HOSTS

_PR_SET_CHILD_SUBREAPER = 36
_CHANCE_AT_A_BOUNDARY = 0.04
_MOST_AT_ONCE = 7
_BACKLOG = 40  # past this many waiting jobs or items, nothing more is added by hand
_PATIENCE = 120
_KILLS_PER_RESTART = 150
_OVER_A_DAY = 25 * 3600  # past every back-off and claim, and the wait before pruning
VICTIMS = ("tick", "daemon", "supervisor", "adder", "worker", "person", "sh")


def _descendants():
    alive = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                alive.append((process.name(), process))
    return alive


class Harness:
    """`restart` stops the database's server at once and starts it again, where there is one."""

    def __init__(self, directory, location, restart=None):
        self._restart, self._restarts = restart, 0
        self._directory, self._location = directory, location
        self._running, self._daemons = {}, {}
        self._problems = []
        self._spared = set()  # the boundaries and kinds of process that the storm has yet to hit
        if ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
            raise OSError("cannot adopt orphans")

    def run(self, kills, writers):
        """Returns the broken promises and the figures."""
        try:
            self._calmly(*actors.SET_UP[0])  # It makes the installation.
            self._finish(self._start("operator", chain_actors.set_up, chance=0))
            for arguments in actors.SET_UP[1:]:
                self._calmly(*arguments)
            self._crowd(writers)
            self._storm(kills)
            self._recover()
        finally:
            while left := _descendants():
                self._problems.append(f"left behind: {sorted(role for role, _ in left)}")
                for _, process in left:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                time.sleep(0.1)
        problems, figures = audit.audit(self._directory, self._location, self._restarts)
        return self._problems + problems, figures

    def _start(self, role, program, chance=_CHANCE_AT_A_BOUNDARY, clock_error=0.0, host=HOSTS[0]):
        """Forked, because starting an interpreter would take most of the time and is no place to be killed."""
        seed = random.random()
        sys.stdout.flush()
        if pid := os.fork():
            self._running[pid] = role
            return pid
        try:
            random.seed(seed)
            os.register_at_fork(before=random.random, after_in_child=lambda: random.seed(seed + os.getpid()))
            os.chdir(self._directory)
            # On PostgreSQL, a home of its own makes a host a computer that cannot see the others' jobs.
            (home := self._directory / host).mkdir(exist_ok=True)
            os.environ.update(RPATRIG_DB=self._location, HOME=str(home))
            said = os.open("said", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            os.dup2(said, 1)
            os.dup2(said, 2)
            sabotage.take_role(role)
            sabotage.arm(self._directory, chance, clock_error, self._spared)
            program()
            os._exit(0)
        except OutageError as outage:
            print(f"Error: {outage.message}", flush=True)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _command(self, role, *arguments, **options):
        return self._start(role, partial(actors.command, *arguments), **options)

    def _on_host(self, host, verb, *arguments, **options):
        return self._command(verb, verb, "--host", host, *arguments, host=host, **options)

    def _finish(self, *pids):
        self._wait(lambda: self._running.keys().isdisjoint(pids), "a command to end")

    def _calmly(self, *arguments):
        self._finish(self._command("operator", *arguments, chance=0))

    def _reap(self):
        """Collect those that have ended, and say whether none is left. A scan could miss one that is being forked."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                role, status = self._running.pop(ended[0], None), os.waitstatus_to_exitcode(ended[1])
                if role and status not in (0, -signal.SIGKILL, *([1] if self._restarts else [])):
                    self._problems.append(f"a {role} exited with {status}")
            return False
        return True

    def _wait(self, condition, what):
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"still waiting for {what}")
            time.sleep(0.01)
            self._reap()

    def _backlog(self):
        engine = open_engine(self._location)
        with engine.transaction("read") as tx:
            unfinished = Counter(job.trigger for job in jobs.search(tx.db, state=list(UNFINISHED_STATES)))
            counts = [items.counts(tx.db, queue) for queue in (*actors.RETRIES, chain_actors.QUEUE)]
        engine.close()  # No connection may cross a fork.
        return unfinished, sum(each["new"] + each["in-progress"] for each in counts)

    def _crowd(self, writers):
        """Writers let loose at one instant, beside a daemon."""
        self._daemons[HOSTS[0]] = self._on_host(HOSTS[0], "daemon")
        gate, opener = os.pipe()
        for _ in range(writers):
            self._start("writer", partial(actors.write_in_a_crowd, gate, opener), chance=0.01)
        os.close(opener)
        os.close(gate)
        self._wait(lambda: "writer" not in self._running.values(), "the writers")

    def _storm(self, wanted):
        """Until there were enough kills, some of them at each boundary and of each kind of process."""
        kills, last_kill = Counter(), time.monotonic()
        while kills.total() < wanted or not all(kills[place] for place in (*sabotage.BOUNDARIES, *VICTIMS)):
            self._spared = {*sabotage.BOUNDARIES, *VICTIMS} - kills.keys()
            unfinished, waiting_items = self._backlog()
            del unfinished[chain_actors.BLACKED_OUT]
            in_chains = sum(unfinished[name] for name in chain_actors.LOCKS_OF)
            waiting_jobs = unfinished.total() - in_chains
            for _ in range(10):
                self._reap()
                self._start_someone(more_jobs=waiting_jobs < _BACKLOG, more_items=waiting_items < _BACKLOG)
                if "person" not in self._running.values() and random.random() < 0.4:
                    self._start("person", partial(chain_actors.look_after, more_runs=in_chains < _BACKLOG / 4))
                time.sleep(random.uniform(0, 0.04))
                if random.random() < 0.25:
                    self._kill_someone()
            if self._restart and kills.total() >= (self._restarts + 0.5) * min(wanted / 2, _KILLS_PER_RESTART):
                self._restart()
                self._restarts += 1
            before, kills = kills, audit.kills(self._directory)
            last_kill = last_kill if kills.keys() == before.keys() and kills.total() > wanted else time.monotonic()
            if time.monotonic() > last_kill + _PATIENCE:
                raise TimeoutError(f"kills came only at {sorted(kills)}")

    def _start_someone(self, *, more_jobs, more_items):
        host = random.choice(HOSTS)
        if self._daemons.get(host) not in self._running and random.random() < 0.5:
            self._daemons[host] = self._on_host(host, "daemon")
        if len(self._running) >= _MOST_AT_ONCE:
            return
        choices = [
            partial(self._on_host, host, "tick"),
            # A clock that is behind brings round again times that have fired.
            partial(self._on_host, host, "tick", clock_error=-random.choice((0, 4))),
            partial(self._start, "worker", actors.work),
        ]
        if more_jobs:
            for trigger in ("by-hand", "by-hand", random.choice(actors.JOB_QUEUES)):
                choices.append(partial(self._command, "operator", "trigger", "start-now", trigger, "--force"))
        if more_items:
            sharers = (actors.share_among_threads, actors.share_across_forks)
            adders = (actors.add_by_command, actors.add_from_python, random.choice(sharers))
            choices += [partial(self._start, "adder", add) for add in adders]
        random.choice(choices)()

    def _kill_someone(self):
        alive = [(role, process) for role, process in _descendants() if role in VICTIMS]
        if not alive:
            return
        roles = {role for role, _ in alive}
        role = random.choice(sorted(roles & self._spared or roles))
        victim = random.choice([process for its_role, process in alive if its_role == role])
        with suppress(psutil.NoSuchProcess):
            victim.kill()
            sabotage.log(self._directory / "kills", victim.pid, role)

    def _recover(self):
        """With no more kills, passes alone must finish everything. Their clock runs on, to save waiting."""
        self._wait(lambda: set(self._running.values()) <= {"daemon"}, "the last commands")
        for pid in self._running:
            os.kill(pid, signal.SIGKILL)
        self._wait(lambda: not self._running, "the daemons")
        self._finish(self._start("person", chain_actors.wind_down, chance=0))
        # Over the same seconds twice, in case no tick with a wrong clock lived to commit.
        for clock_error in (*range(9), -2, 1, 2, 3, 9):
            self._finish(self._on_host(HOSTS[clock_error % len(HOSTS)], "tick", chance=0, clock_error=clock_error))
        self._calmly("trigger", "disable", *actors.TIME_TRIGGERS)
        self._wait(self._reap, "the supervisors that may still die")
        for days in range(1, 30):
            calm = {"chance": 0, "clock_error": days * _OVER_A_DAY}
            self._finish(self._start("person", chain_actors.clear_the_desk, **calm))
            self._finish(*(self._on_host(host, "tick", "--wait", **calm) for host in HOSTS))
            self._start("worker", actors.work, **calm)
            self._wait(self._reap, "the last processes")
            if self._backlog() == (Counter(), 0):
                break
        # One pass in a minute prunes, and tidies only its own computer. So each host gets a turn.
        for hours, host in enumerate(HOSTS, start=1):
            self._finish(self._on_host(host, "tick", chance=0, clock_error=days * _OVER_A_DAY + hours * 3600))
        self._wait(self._reap, "the last passes")
