"""What users set up. Each record is one row, column for column, and its defaults are the options' defaults.

Lists and mappings are held as JSON text, and durations and instants as seconds.
"""

import json
from typing import NamedTuple

from rpatrig.model import limits
from rpatrig.model.events import EventKind
from rpatrig.model.items import NORMAL
from rpatrig.model.states import AlertOn, Condition, DisabledBy, HostStatus, Result, TriggerKind
from rpatrig.model.times import DAY, HOUR, MINUTE
from rpatrig.model.wording import quoted

DEFAULT = "default"
LOCAL_HOST = "local"
IN_DEFAULT_FOLDER = '["default"]'
USUAL_UMASK = 0o022


class Settings(NamedTuple):
    timezone: str = "UTC"
    jobs_count_strategy: str = "per-process"
    pending_jobs_strategy: bool = False
    queue_recheck: float = 30 * MINUTE
    misfire_grace: float = 15 * MINUTE
    disable_after_failures: int = 10
    disable_after_failing_for: float = DAY
    host_timeout: float = 10 * MINUTE
    keep_history: float = 90 * DAY
    alert_command: str | None = None
    # Where `alert_command` was set, so that it runs the same under cron as in a terminal.
    alert_cwd: str = "/"
    alert_path: str = ""


class Installation(NamedTuple):
    token: str  # random; names this installation's files on each computer
    rehearsal: bool  # created under a pinned clock
    origin: str = ""  # the database that it was made in; see `Database.origin`
    all_paused: bool = False
    clock_seen: float = 0.0  # the time of the last pass or schedule change, to notice clock jumps
    last_pass_at: float | None = None
    prune_at: float = 0.0
    successor: str | None = None  # where `copy-to` took it, until someone unpauses this original
    paused_until: float | None = None
    pruned_until: float = 0.0  # firings from before this may have been removed


class Target(NamedTuple):
    """Where a job may run. An empty part is left to dynamic allocation."""

    account: str = ""
    machine: str = ""
    host: str = ""

    def __str__(self) -> str:
        return ", ".join(f"{part} {name}" for part, name in self._asdict().items() if name)


class Process(NamedTuple):
    name: str
    command: str | None = None
    shell: str | None = None
    package: str | None = None
    cwd: str = ""
    path: str = ""
    env: str = "{}"
    env_file: str | None = None
    inputs: str = "{}"
    each_item: bool = False
    priority: int = NORMAL
    stop_after: float | None = None
    kill_after: float | None = None
    item_timeout: float | None = None
    max_log: int = limits.LOG_BYTES
    alert_on: AlertOn = AlertOn.FAILURE
    ok_exit: str = "0"
    locks: str = "[]"
    umask: int = USUAL_UMASK
    folder: str = DEFAULT
    implicit: bool = False  # made by the trigger of the same name

    @property
    def argv(self) -> list[str]:
        return json.loads(self.command) if self.command else ["/bin/sh", "-c", self.shell or ""]


class Trigger(NamedTuple):
    name: str
    kind: TriggerKind = TriggerKind.TIME
    process: str = ""
    cron: str | None = None
    every: float | None = None
    at: float | None = None
    queue: str | None = None
    manual: bool = False
    timezone: str = ""
    calendar: str | None = None
    inputs: str = "{}"
    priority: int | None = None
    account: str | None = None
    machine: str | None = None
    host: str | None = None
    disabled: bool = False
    disable_at: float | None = None
    disable_after_faults: int | None = None
    stop_after: float | None = None
    kill_after: float | None = None
    max_log: int | None = None
    alert_on: AlertOn | None = None
    ok_exit: str | None = None
    alert_pending: float = HOUR
    alert_running: float | None = None
    locks: str = "[]"
    blackout: str | None = None
    jitter: float | None = None

    after: str = "[]"
    after_failure: str = "[]"
    after_queue: str = "[]"
    retries: int = 0
    retry_delay: float = MINUTE
    retry_backoff: float = 2.0
    retry_abandoned: bool = False
    approval: bool = False
    approval_timeout: float | None = None

    jobs: int = 1
    strategy: str | None = None
    max_running: int | None = None
    due: str | None = None  # a time of day or a duration
    maps: str = "[]"
    start_at: float | None = None
    misfire: str | None = None
    on_holiday: str = "skip"
    working_day: int | None = None

    min_items: int = 1
    max_jobs: int = 1
    items_per_job: int | None = None
    reassess: bool = True
    pending_jobs_strategy: bool | None = None
    scale_by: str = "backlog"
    max_wait: float | None = None
    window: str | None = None

    # The engine's own notes from here on.
    packaged: bool = False  # installed from its process's package, and so not editable
    created_at: float = 0.0
    anchor: float = 0.0  # where `every` counts from when there is no `start_at`
    scheduled_since: float = 0.0  # when its times were last set; nothing from before is owed
    next_at: float | None = None  # when a pass next has to look at it
    settled_until: float | None = None  # how far its times had been dealt with when the clock went back
    disabled_by: DisabledBy | None = None
    disabled_reason: str | None = None
    auto_disabled: bool = False
    acknowledged: bool = False  # an operator has seen that it was disabled automatically
    launch_failures: int = 0
    launched_at: float | None = None
    faults: int = 0
    arrivals: int = 0
    backoff: float = 0.0
    backoff_until: float | None = None
    held: bool = False  # a job hit the failure limit, so claims wait for `backoff_until` too
    judged_until: float | None = None  # the scheduled times up to here have been held against `due`
    judge_at: float | None = None  # when the next of them is due
    root: str | None = None  # of a step, the trigger whose runs it takes part in
    awaited: bool = False  # another trigger waits for it
    recorded_until: float | None = None  # when its times last changed; only runs on record are known from before

    # How its jobs went. These outlast the jobs.
    last_job: int | None = None
    last_result: Result | None = None
    last_ended_at: float | None = None
    last_duration: float | None = None
    succeeded_at: float | None = None
    good_runs: str | None = None  # see `good_durations`
    failures: int = 0  # all that it ever had
    trouble: EventKind | None = None  # what went wrong, until a later job goes well
    trouble_message: str | None = None
    trouble_for: float | None = None  # its scheduled time; a success for an earlier one mends nothing
    mended_after: int | None = None  # only a job with a higher id counts as later
    trouble_seen: bool = False

    @property
    def good_durations(self) -> list[float]:
        """How long its latest successful jobs ran, newest first."""
        return list(map(float, (self.good_runs or "").split()))

    @property
    def has_upstreams(self) -> bool:
        return self.after != "[]" or self.after_failure != "[]"

    @property
    def has_conditions(self) -> bool:
        return self.has_upstreams or self.after_queue != "[]"

    @property
    def conditions(self) -> list[tuple[Condition, str]]:
        """What it waits for, each with the name of the trigger or queue."""
        lists = {
            Condition.SUCCESS: self.after,
            Condition.FAILURE: self.after_failure,
            Condition.QUEUE: self.after_queue,
        }
        return [(condition, name) for condition, names in lists.items() if names != "[]" for name in json.loads(names)]

    @property
    def its_queue(self) -> str:
        """The queue of a trigger that is known to be a queue trigger."""
        assert self.queue
        return self.queue

    @property
    def targets(self) -> list[Target]:
        if self.maps != "[]":  # Each is stored as it is written: account, machine, and perhaps host.
            return [Target(account=each[0], machine=each[1], host="".join(each[2:])) for each in json.loads(self.maps)]
        return [Target(self.account or "", self.machine or "", self.host or "")]

    @property
    def counts_working_days(self) -> bool:
        return self.working_day is not None or self.on_holiday != "skip"

    def expired(self, now: float) -> bool:
        return self.disable_at is not None and self.disable_at <= now

    @property
    def catches_up(self) -> bool:
        if self.misfire is None:
            return self.at is not None or self.working_day is not None
        return self.misfire == "once"


class Queue(NamedTuple):
    name: str
    unique: bool = False
    retry_limit: int = 0
    retry_abandoned: bool = False
    retry_delay: float = 0.0
    claim_timeout: float = DAY
    keep: float | None = None
    folders: str = IN_DEFAULT_FOLDER


class Calendar(NamedTuple):
    name: str
    timezone: str | None = None  # None follows the setting
    weekend: str | None = None  # such as "sat,sun", or "none"; None if it was never stated
    complete: bool = False
    alerted_at: float | None = None  # when an alert last said that it is running out


class Account(NamedTuple):
    name: str
    os_user: str | None = None
    env_file: str | None = None
    pooled: bool = False
    folders: str = IN_DEFAULT_FOLDER

    @property
    def is_shared(self) -> bool:
        """Whether any job may have it: it gives access to nothing, or was offered to all."""
        return bool(self.pooled) or not (self.os_user or self.env_file)


class Machine(NamedTuple):
    name: str
    runtimes: int = 1
    folders: str = IN_DEFAULT_FOLDER


class Host(NamedTuple):
    name: str
    machine: str = DEFAULT
    bound_to: str | None = None  # its computer; empty on SQLite, which has only one
    connected: bool = False
    seen_at: float | None = None
    paused: bool = False
    paused_until: float | None = None
    silence_reported: bool = False
    short_since: float | None = None  # since when jobs could not start for lack of processes or descriptors

    def status(self, now: float, timeout: float) -> HostStatus:
        if not self.connected or self.seen_at is None:
            return HostStatus.DISCONNECTED
        return HostStatus.UNRESPONSIVE if now - self.seen_at > timeout else HostStatus.CONNECTED


class Folder(NamedTuple):
    name: str
    paused: bool = False
    paused_until: float | None = None


class Lock(NamedTuple):
    """A lock that several jobs may hold. Any other name is a lock with the limit 1."""

    name: str
    limit: int = 1


Named = Process | Trigger | Queue | Calendar | Account | Machine | Host | Folder | Lock
# Each kind depends only on those before it.
KINDS: tuple[type[Named], ...] = (Folder, Account, Machine, Host, Calendar, Queue, Lock, Process, Trigger)


def noun(kind: type) -> str:
    return kind.__name__.lower()


def plural(kind: type) -> str:
    """Return the name of a kind's table, in the database and in set-up files."""
    return "processes" if kind is Process else f"{noun(kind)}s"


def folders_of(record: Account | Machine | Queue) -> list[str]:
    folders: list[str] = json.loads(record.folders)
    return folders


def label(record: Named) -> str:
    """Return its kind and its name, as messages give them."""
    return f"{noun(type(record))} {quoted(record.name)}"
