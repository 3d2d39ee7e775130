"""The real engine on a real database, with a clock that the test moves and jobs that the test ends."""

import json
from datetime import datetime

from rpatrig.engine.installation import open_engine
from rpatrig.engine.items import add_items as intake
from rpatrig.engine.items import claims
from rpatrig.engine.jobs import job_control
from rpatrig.engine.jobs.launching import NoLauncher
from rpatrig.engine.reports import shapes
from rpatrig.engine.reports.problems import problems
from rpatrig.engine.scheduler import alerts, passes
from rpatrig.engine.setup import settings, triggers
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.model.items import NORMAL, Outcome
from rpatrig.model.jobs import Ending
from rpatrig.store import catalog, events, items, jobs, steps
from rpatrig.system import surroundings

MONDAY = "2027-03-01T08:00Z"


def at(text):
    return datetime.fromisoformat(text).timestamp()


def given(**options):
    return {name.replace("_", "-"): value for name, value in options.items()}


class World:
    def __init__(self, location, start=MONDAY):
        self.location, self.now = location, at(start)
        self.engine = open_engine(location, lambda: self.now, surroundings.caller(), create=True)
        self.set(timezone="UTC")

    @property
    def db(self):
        return self.engine.db

    def restart(self):
        self.engine.close()
        self.engine = open_engine(self.location, lambda: self.now, surroundings.caller())

    def do(self, use_case, *arguments, **options):
        """Call a use case in a transaction of its own. Its notes are left in `self.notes`."""
        with self.engine.transaction("write") as tx:
            result = use_case(tx, *arguments, **options)
        self.notes = tx.notes
        return result

    def move(self, when):
        """To a time, or on by a duration such as "15m"."""
        self.now = at(when) if "T" in when else self.now + times.parse_duration(when)

    def set(self, **options):
        self.do(settings.change, given(**options))

    def add_trigger(self, name, **options):
        if not {"process", "command", "shell"} & options.keys():
            options["command"] = ["true"]
        return self.do(triggers.add, name, given(**options), confirmed=True)

    def edit_trigger(self, name, **options):
        return self.do(triggers.edit, name, given(**options), confirmed=True)

    def trigger(self, name):
        return catalog.get(self.db, Trigger, name)

    def tick(self, when=None, host="local", start=True):
        if when:
            self.move(when)
        passes.make_pass(self.engine, host, NoLauncher(), start=start)

    def end(self, job_id, exit_code=0, **ending):
        passes.hand_over(self.engine, self.job(job_id), Ending(exit_code=exit_code, **ending), NoLauncher())

    def add_item(self, queue, data=None, reference=None, priority=NORMAL, deadline=None, postpone=None):
        return self.do(intake.add, queue, (1, json.dumps(data or {}), reference, priority, deadline, postpone))

    def add_items(self, queue, count):
        return intake.add_many(self.engine, queue, ((n, "{}", None, NORMAL, None, None) for n in range(count)))

    def claim(self, queue, job_id=None):
        return next(iter(self.do(claims.claim, queue, job_id)), None)

    def finish(self, item, failure=None):
        return self.do(claims.finish, item, Outcome(failure, failure and "it went wrong"))

    def item(self, item_id):
        return items.get(self.db, item_id)

    def counts(self, queue):
        return {state: count for state, count in items.counts(self.db, queue).items() if count}

    def job(self, job_id):
        return jobs.get(self.db, job_id)

    def jobs(self, **wanted):
        return list(jobs.search(self.db, **wanted))

    def states(self):
        return [job.state for job in self.jobs()]

    def events(self, **wanted):
        return list(events.search(self.db, events.Filter(**wanted)))

    def alerts(self):
        return self.events(level="error")

    def problems(self):
        """The kinds of problem for which `status --check` would fail now."""
        return [problem.kind for problem in self.do(problems)]

    def sent(self):
        """Play the alert command: return what it would be given now."""
        given = []
        while event := self.do(alerts.take):
            given.append(shapes.alert(event, times.zone("UTC")))
            self.do(alerts.settle, event, None)
        return given

    def sent_kinds(self):
        return [alert["kind"] for alert in self.sent()]

    def start(self, name):
        """Start a trigger by hand, let a pass give its jobs their runtimes, and return the first."""
        ids = self.do(job_control.start_now, name, {})
        self.tick()
        return ids[0]

    def run(self, name, exit_code=0, **ending):
        """End a trigger's one running job, and return it."""
        [job] = self.jobs(trigger=name, state="running")
        self.end(job.id, exit_code, **ending)
        return self.job(job.id)

    def running(self):
        return sorted(job.trigger for job in self.jobs(state="running"))

    def steps(self, name):
        """The state of each step in the run that this trigger was last part of."""
        return {step.trigger: step.state for step in steps.of_run(self.db, steps.newest(self.db, name).run_id)}
