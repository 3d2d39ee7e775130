"""The one table of options. It serves `add`, `edit`, `show`, `apply`, `export`, imports and packages."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from rpatrig.model import limits
from rpatrig.model import values as v
from rpatrig.model.definitions import (
    Account,
    Calendar,
    Folder,
    Host,
    Lock,
    Machine,
    Named,
    Process,
    Queue,
    Settings,
    Trigger,
)
from rpatrig.model.errors import InvalidError, RpatrigError, UsageError
from rpatrig.model.states import TriggerKind
from rpatrig.model.times import HOUR, MINUTE
from rpatrig.model.wording import did_you_mean, quoted

# Options as a user gave them, by option name. None clears one.
Given = Mapping[str, Any]


class Option(NamedTuple):
    name: str
    type: v.ValueType
    help: str
    only: tuple[TriggerKind, ...] = ()  # the kinds of trigger that take it, if not all do
    stored_as: str = ""
    shown_as: str = ""

    @property
    def column(self) -> str:
        return self.stored_as or self.name.replace("-", "_")

    def fits(self, kind: TriggerKind) -> bool:
        return not self.only or kind in self.only

    @property
    def key(self) -> str:
        """Its name in JSON output."""
        return self.shown_as or self.column


def _table(*options: Option) -> dict[str, Option]:
    return {option.name: option for option in options}


_TIME, _QUEUE = (TriggerKind.TIME,), (TriggerKind.QUEUE,)
_NOT_QUEUE = (TriggerKind.TIME, TriggerKind.STEP, TriggerKind.MANUAL)
_MAY_FOLLOW = (TriggerKind.TIME, TriggerKind.STEP)
_STRATEGY = v.choice("per-process", "per-trigger", "no-limit")
_JOB_COUNT = v.number(1, limits.JOBS_PER_FIRING)
_FOLDERS = Option("folder", v.NAMES, "A folder that may use it. Repeat for several.", stored_as="folders")
_ENV_FILE = Option("env-file", v.PATH, "A file of KEY=VALUE lines, read at each launch and never stored.")
_FOR_EACH_JOB = (
    Option("input", v.INPUTS, "An input for its jobs. Repeat for several.", stored_as="inputs"),
    Option("priority", v.PRIORITY, "Jobs of higher priority start first."),
    Option("stop-after", v.duration(), "Ask a job to stop this long after its start."),
    Option("kill-after", v.duration(), "Kill a job this long after its start."),
    Option("max-log", v.SIZE, "Keep this much of a job's log: its start and its end. Default: 20MB."),
    Option("alert-on", v.ALERT_ON, "Alert when the command fails (the default), prints anything, or never."),
    Option("ok-exit", v.EXIT_STATUSES, "The exit statuses that mean success. 0 always does."),
    Option("lock", v.LOCKS, "Its jobs wait until they can take this lock. Repeat for several.", stored_as="locks"),
)

PROCESS = _table(
    Option("command", v.COMMAND, "The program and its arguments."),
    Option("shell", v.TEXT, "Run this text with /bin/sh, in place of a command."),
    Option("package", v.PATH, "A directory whose rpatrig.toml declares the process."),
    Option("cwd", v.PATH, "The working directory. Default: the current one."),
    Option("path", v.TEXT, "The PATH that its jobs get. Default: the current one."),
    Option("env", v.VARIABLES, "An environment variable. Repeat for several."),
    _ENV_FILE,
    Option("each-item", v.SWITCH, "Claim items and run the command once for each."),
    Option("item-timeout", v.duration(), "Kill one item's command after this long, abandon the item, and go on."),
    Option("umask", v.UMASK, "The umask that its jobs get. Default: 022."),
    Option("folder", v.NAME, "The folder that it lives in."),
    *_FOR_EACH_JOB,
)

TRIGGER = _table(
    Option("process", v.NAME, "The process to run, in place of a command."),
    Option("cron", v.CRON, "Five fields for Unix cron; six or seven for Quartz.", _TIME),
    Option("every", v.duration(1, whole=True), "Fire at this interval.", _TIME),
    Option("at", v.TIME, "Fire once, at this time.", _TIME),
    Option("queue", v.NAME, "Create jobs for this queue's backlog.", _QUEUE),
    Option("manual", v.SWITCH, "Have no schedule, and run only when started by hand.", (TriggerKind.MANUAL,)),
    Option("after", v.TRIGGERS, "Wait for this trigger to succeed. Repeat for several.", _MAY_FOLLOW),
    Option("after-failure", v.TRIGGERS, "Wait for this trigger to fail. Repeat for several.", _MAY_FOLLOW),
    Option("after-queue", v.QUEUES, "Wait until this queue is worked off. Repeat for several.", _NOT_QUEUE),
    Option("timezone", v.ZONE, "An IANA or Windows zone. Default: the calendar's, or the setting."),
    Option("calendar", v.NAME, "Do not fire on this calendar's non-working days.", (*_TIME, *_QUEUE)),
    *_FOR_EACH_JOB,
    Option("account", v.NAME, "Run its jobs under this account."),
    Option("machine", v.NAME, "Run its jobs on this machine's hosts."),
    Option("host", v.NAME, "Run its jobs on this host. Needs --machine."),
    Option("disabled", v.SWITCH, "Keep it switched off."),
    Option("disable-at", v.TIME, "Disable it at this time."),
    Option("disable-after-faults", v.number(1), "Disable it after this many faulted jobs in a row."),
    Option("alert-pending", v.duration(), "Raise an alert for a job that is pending this long."),
    Option("alert-running", v.duration(), "Raise an alert for a job that runs this long. Default: from its past."),
    Option("jobs", _JOB_COUNT, "Jobs for each firing and target.", _NOT_QUEUE),
    Option("strategy", _STRATEGY, "What is taken off --jobs. Default: the setting.", _NOT_QUEUE),
    Option("max-running", v.number(1), "The most jobs at once on a target; 1 never overlaps.", _NOT_QUEUE),
    Option("due", v.DUE, "Raise an alert if a scheduled time has not succeeded by then.", _NOT_QUEUE),
    Option("map", v.MAPS, "A target with its own jobs. Repeat for several.", _NOT_QUEUE, "maps"),
    Option("retries", v.number(0, 1000), "How often a job that fails is tried again.", _NOT_QUEUE),
    Option("retry-delay", v.duration(0), "The wait before the first retry. Default: 1m.", _NOT_QUEUE),
    Option("retry-backoff", v.FACTOR, "Each further wait is this many times as long. Default: 2.", _NOT_QUEUE),
    Option("retry-abandoned", v.SWITCH, "Also retry a job that was lost or timed out, and may be done.", _NOT_QUEUE),
    Option("approval", v.SWITCH, "Each job waits for `rpatrig job approve`.", _NOT_QUEUE),
    Option("approval-timeout", v.duration(), "Reject a job that nobody has approved after this long.", _NOT_QUEUE),
    Option("blackout", v.BLACKOUT, 'Start no job in these hours, such as "sun 02:00-06:00". Repeat for several.'),
    Option("jitter", v.duration(), "Delay each start by a steady amount of up to this long."),
    Option("start-at", v.TIME, "Do not fire before this time; --every counts from it.", _TIME),
    Option("misfire", v.choice("skip", "once"), "Whether a missed time is caught up.", _TIME),
    Option("on-holiday", v.choice("skip", "next", "previous"), "Where a day off sends a firing.", _TIME),
    Option("working-day", v.number(-31, 31), "Only this working day of the month; -1 is the last.", _TIME),
    Option("min-items", v.number(1), "New items needed for the first job.", _QUEUE),
    Option("max-jobs", _JOB_COUNT, "The most jobs at once.", _QUEUE),
    Option("items-per-job", v.number(1), "Further items needed for each further job.", _QUEUE),
    Option("reassess", v.SWITCH, "Evaluate again when a job ends or an item comes due.", _QUEUE),
    Option("pending-jobs-strategy", v.SWITCH, "Count only pending jobs: running ones have no cap.", _QUEUE),
    Option("scale-by", v.choice("backlog", "arrivals"), "Count items waiting, or also items added.", _QUEUE),
    Option("max-wait", v.duration(), "Create a job for too few items once one has waited this long.", _QUEUE),
    Option("window", v.WINDOW, 'Work only in these hours, such as "mon-fri 08:00-18:00". Repeat for several.', _QUEUE),
)

# What `trigger add` passes on to the process that it creates. An option that both have is the trigger's.
OWN_PROCESS = {name: option for name, option in PROCESS.items() if name not in (*TRIGGER, "package")}

QUEUE = _table(
    Option("unique", v.SWITCH, "Require a reference on each item, and refuse it a second time."),
    Option(
        "retries",
        v.number(0, 1000),
        "How often an application failure is tried again.",
        stored_as="retry_limit",
        shown_as="retries",
    ),
    Option("retry-abandoned", v.SWITCH, "Let --retries repeat abandoned items too, which may have been done."),
    Option("retry-delay", v.duration(0), "The wait before each retry."),
    Option("claim-timeout", v.duration(), "How long an item may be in progress."),
    Option("keep", v.duration(), "Delete finished items after this long. Default: keep them."),
    _FOLDERS,
)

CALENDAR = _table(
    Option("timezone", v.ZONE, "The zone of its days. Default: it follows the setting."),
    Option("weekend", v.WEEKEND, "The days of the week that are not worked."),
    Option("complete", v.SWITCH, "It needs no days after its last, so it never runs out."),
)

SETTINGS = _table(
    Option("timezone", v.ZONE, "The zone of new triggers, of calendars, and of times without an offset."),
    Option("jobs-count-strategy", _STRATEGY, "What is taken off a time trigger's job count."),
    Option("pending-jobs-strategy", v.SWITCH, "Queue triggers count only pending jobs."),
    Option("queue-recheck", v.duration(10 * MINUTE), "How often queue triggers are evaluated unprompted."),
    Option("misfire-grace", v.duration(1), "How late a time may be noticed and still fire."),
    Option("disable-after-failures", v.number(1), "Failed launches that disable a trigger."),
    Option("disable-after-failing-for", v.duration(0), "A launch that worked this recently keeps it enabled."),
    Option("host-timeout", v.duration(1), "The silence after which a host is unresponsive."),
    Option("keep-history", v.duration(HOUR), "How long finished jobs, logs and routine events are kept."),
    Option("alert-command", v.TEXT, "Shell text that gets each alert as JSON on its input."),
)

OPTIONS: dict[type[Any], dict[str, Option]] = {
    Settings: SETTINGS,
    Folder: {},
    Account: _table(
        Option("os-user", v.NAME, "Run its jobs as this system user."),
        _ENV_FILE,
        Option("pooled", v.SWITCH, "Also give it to jobs that name no account."),
        _FOLDERS,
    ),
    Machine: _table(Option("runtimes", v.number(0, 10_000), "Jobs at once on each of its hosts."), _FOLDERS),
    Host: _table(Option("machine", v.NAME, "The machine that it belongs to.")),
    Calendar: CALENDAR,
    Queue: QUEUE,
    Lock: _table(Option("limit", v.number(1), "How many jobs may hold it at once.")),
    Process: PROCESS,
    Trigger: TRIGGER,
}
# Where each option stands in its record, and its default. `apply` looks them up a million times.
_PLACES = {
    kind: [(kind._fields.index(each.column), kind._field_defaults[each.column], each) for each in table.values()]
    for kind, table in OPTIONS.items()
}


def lookup(table: Mapping[str, Option], name: str, what: str = "option") -> Option:
    if name not in table:
        hint = did_you_mean(name, table) or f"Use one of: {', '.join(table) or '(there are none)'}."
        raise UsageError(f"unknown {what} {quoted(name)}.", hint)
    return table[name]


def read(kind: type[Any], given: Given, origin: v.Origin) -> dict[str, Any]:
    """Return the columns that these options set."""
    columns = {}
    for name, raw in given.items():
        option = lookup(OPTIONS[kind], name)
        try:
            value = kind._field_defaults[option.column] if raw is None else option.type.read(raw, origin)
        except RpatrigError as error:
            label = name if kind is Settings else f"--{name}"
            raise InvalidError(f"{label}: {error.message}", error.hint) from None
        columns[option.column] = value
    return columns


def written(record: Named | Settings, zone: ZoneInfo, *, defaults: bool = False) -> dict[str, Any]:
    """Return a record's options as `read` takes them. Those at their default are left out unless asked for."""
    return {
        option.name: None if record[at] is None else option.type.write(record[at], zone)
        for at, default, option in _PLACES[type(record)]
        if defaults or record[at] != default
    }


def differing(old: Named | Settings, new: Named | Settings) -> list[Option]:
    return [option for at, _, option in _PLACES[type(old)] if old[at] != new[at]]
