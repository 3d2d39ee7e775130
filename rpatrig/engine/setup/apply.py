"""Making the set-up what a file says, through the use cases that the commands use.

Each of those refuses a change that would strand something else, while a file may change both sides at once.
So things first gain what the triggers will need, then the triggers change, and then things lose the rest.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from rpatrig.engine import audit
from rpatrig.engine.installation import BUILT_IN
from rpatrig.engine.setup import (
    apply_prune,
    calendars,
    editing,
    export,
    fleet,
    locks,
    processes,
    queues,
    settings,
    triggers,
)
from rpatrig.engine.setup.export import Change, Snapshot
from rpatrig.engine.transaction import Txn
from rpatrig.formats.setup.setup_file import DAY_KEYS, InTable, SetUp, Table
from rpatrig.model import options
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
    folders_of,
)
from rpatrig.model.errors import ConflictError, InvalidError
from rpatrig.model.options import Given
from rpatrig.model.states import DisabledBy
from rpatrig.model.wording import listed, quoted
from rpatrig.store import catalog


class Request(NamedTuple):
    setup: SetUp
    directory: str  # what its relative paths start from
    prune: bool = False
    confirmed: bool = False


def apply(tx: Txn, request: Request) -> list[Change]:
    before = export.snapshot(tx)
    with tx.deferring():  # A chain is sound only once all its triggers are as the file says.
        _change(tx, request, before)
    if request.prune:
        apply_prune.prune_the_rest(tx, request.setup)
    return list(export.differences(before, export.snapshot(tx)))


def _change(tx: Txn, request: Request, before: Snapshot) -> None:
    setup = request.setup
    if request.prune:
        apply_prune.prune_triggers(tx, setup)
    for name in setup.tables[Folder]:
        fleet.add_folder(tx, name)
    _assignable(tx, request, before, keep_folders=True)
    with _loosened(tx, request, before) as loosened:
        _settings_and_calendars(tx, request, before)
        _hosts(tx, request, before)
    _days(tx, setup)
    for name, table in setup.tables[Lock].items():
        with InTable(Lock, name):
            locks.set_limit(tx, name, _whole(tx, Lock, name, table))
    edited = _processes(tx, request, before)
    _triggers(tx, request, before)
    for trigger in loosened + [user for name in edited for user in catalog.having(tx.db, Trigger, process=name)]:
        _check_again(tx, trigger.name)
    for name, table in setup.tables[Calendar].items():
        with InTable(Calendar, name):
            calendars.edit(tx, name, _whole(tx, Calendar, name, table))
    _assignable(tx, request, before, keep_folders=False)


def _whole(tx: Txn, kind: type[Named], name: str, table: Table) -> Table:
    """Return every option of a thing. What its table leaves out is as it would be in a new state file."""
    known = options.OPTIONS[kind]
    built_in = [options.written(each, tx.zone) for each in BUILT_IN if type(each) is kind and each.name == name]
    return dict.fromkeys(known) | dict(*built_in) | {key: table[key] for key in table if key in known}


def _assignable(tx: Txn, request: Request, before: Snapshot, *, keep_folders: bool) -> None:
    kinds: tuple[type[Account | Machine | Queue], ...] = fleet.ASSIGNABLE
    for kind in kinds:
        for name, table in request.setup.tables[kind].items():
            with InTable(kind, name):
                given = _whole(tx, kind, name, table)
                if not (old := before.records[kind].get(name)):
                    fleet.add(tx, kind, name, given, request.directory)
                    continue
                if keep_folders:
                    given["folder"] = folders_of(old) + folders_of(editing.draft(tx, old, given, request.directory))
                if kind is Queue:
                    queues.edit(tx, name, given)
                else:
                    fleet.edit(tx, kind, name, given, request.directory)


def _wanted_settings(request: Request) -> Given:
    if request.setup.settings is None:
        return {}
    lacking = dict.fromkeys(options.SETTINGS.keys() - {"timezone"}) if request.prune else {}
    return lacking | request.setup.settings


def _calendar_zones(tx: Txn, request: Request, before: Snapshot) -> dict[str, str]:
    """Return the zone that each existing calendar is going to have."""
    with InTable(Settings):
        usual = editing.read(tx, Settings, _wanted_settings(request), request.directory).get("timezone")
    zones = {}
    for name, calendar in before.records[Calendar].items():
        if (table := request.setup.tables[Calendar].get(name)) is not None:
            with InTable(Calendar, name):
                calendar = editing.draft(tx, calendar, _whole(tx, Calendar, name, table), request.directory)
        zones[name] = calendar.timezone or usual or tx.settings.timezone
    return zones


@contextmanager
def _loosened(tx: Txn, request: Request, before: Snapshot) -> Iterator[list[Trigger]]:
    """Take the file's triggers off the calendars and hosts that are about to move. Check them again afterwards."""
    zones = _calendar_zones(tx, request, before)
    hosts = before.records[Host]
    moving = {
        name
        for name, table in request.setup.tables[Host].items()
        if name in hosts and table.get("machine", Host(name).machine) != hosts[name].machine
    }
    loosened = []
    for name, old in before.records[Trigger].items():
        if name not in request.setup.tables[Trigger]:
            continue
        links: Table = {"calendar": None} if old.calendar and zones[old.calendar] != old.timezone else {}
        if moving and any(target.host in moving for target in old.targets):
            links |= {"host": None, "maps": "[]"}
        if links:
            loosened.append((old, catalog.update(tx.db, old, **links)))
    yield [old for old, _ in loosened]
    for old, loose in loosened:
        catalog.update(tx.db, loose, **old._asdict())


def _check_again(tx: Txn, name: str) -> None:
    trigger = catalog.get(tx.db, Trigger, name)
    with InTable(Trigger, name):
        triggers.check(tx, trigger, catalog.get(tx.db, Process, trigger.process))


def _settings_and_calendars(tx: Txn, request: Request, before: Snapshot) -> None:
    def put(name: str, table: Table) -> None:
        with InTable(Calendar, name):
            given = _whole(tx, Calendar, name, table)
            if old := before.records[Calendar].get(name):
                calendars.edit(tx, name, given | {"weekend": given["weekend"] or old.weekend})
            else:
                calendars.add(tx, name, given)

    # A calendar gets its own zone before the setting changes, and gives one up after, so that it moves only once.
    tables = request.setup.tables[Calendar]
    for name in [name for name in tables if "timezone" in tables[name]]:
        put(name, tables[name])
    with InTable(Settings):
        settings.change(tx, _wanted_settings(request), request.directory)
    for name in [name for name in tables if "timezone" not in tables[name]]:
        put(name, tables[name])


def _days(tx: Txn, setup: SetUp) -> None:
    """Set the days of each calendar whose table lists any. Others keep theirs, which may come from an import."""
    for name, table in setup.tables[Calendar].items():
        if table.keys() & DAY_KEYS:
            days_off, working_days = (table.get(key, {}) for key in DAY_KEYS)
            with InTable(Calendar, name):
                if both := days_off.keys() & working_days.keys():
                    raise InvalidError(f"{min(both)} is in both days and working-days.")
                calendars.set_days(tx, name, days_off, working_days)


def _hosts(tx: Txn, request: Request, before: Snapshot) -> None:
    for name, table in request.setup.tables[Host].items():
        with InTable(Host, name):
            put = fleet.edit_host if name in before.records[Host] else fleet.add_host
            put(tx, name, _whole(tx, Host, name, table))


def _processes(tx: Txn, request: Request, before: Snapshot) -> list[str]:
    """Add or restate the file's processes, and return the names of those that were edited."""
    setup, edited = request.setup, []
    for name, table in setup.tables[Process].items():
        inline = name in setup.inline
        with InTable(Trigger if inline else Process, name):
            if not (old := before.records[Process].get(name)):
                processes.add(tx, name, table, request.directory, implicit=inline)
                continue
            if inline and not old.implicit:
                _refuse_to_take_over(tx, setup, old)
            # One that has a table of its own must outlive a trigger that leaves it.
            came_with_it = old.implicit and setup.tables[Trigger].get(name, {}).get("process") == name
            old = catalog.update(tx.db, old, implicit=inline or bool(came_with_it))
            if processes.restate(tx, old, table, request.directory) != old:
                edited.append(name)
    return edited


def _refuse_to_take_over(tx: Txn, setup: SetUp, process: Process) -> None:
    users = [user.name for user in catalog.having(tx.db, Trigger, process=process.name)]
    if process.name not in users or not setup.tables[Trigger].keys() >= set(users):
        cause = f"its command would replace that of {audit.label(process)}, which is not this trigger's alone."
        raise ConflictError(cause, "Give the process a table of its own, or the trigger another name.")


def _triggers(tx: Txn, request: Request, before: Snapshot) -> None:
    tables, olds = request.setup.tables[Trigger], before.records[Trigger]
    # No host can be connected before the first pass, so there is nothing to ask about.
    confirmed = request.confirmed or catalog.installation(tx.db).last_pass_at is None
    # Read again, since a calendar or a setting may have moved their next time.
    current = {each.name: each for each in catalog.having(tx.db, Trigger)} if olds else {}
    for name, old in current.items():
        if name in tables and old.queue not in (None, tables[name].get("queue")):
            catalog.update(tx.db, old, queue=None)  # A queue takes one trigger, and another may be next.
    for name in _upstreams_first(tables):
        table = tables[name]
        with InTable(Trigger, name):
            if "process" not in table:
                raise InvalidError("it has nothing to run.", "Give it a command, shell or process.")
            if name in current:
                triggers.restate(tx, current[name], table, request.directory, confirmed=confirmed)
            else:
                triggers.add(tx, name, table, request.directory, confirmed=confirmed, strict=False)
    _explain_what_stays(tx, before, {name: tables[name] for name in current if name in tables})


def _upstreams_first(tables: dict[str, Table]) -> list[str]:
    """Return the file's triggers in an order in which each step can take the zone of its upstream."""
    waiting = {name: upstreams for name, table in tables.items() if (upstreams := triggers.upstreams_named(table))}
    try:
        ordered = [name for name in TopologicalSorter(waiting).static_order() if name in waiting]
    except CycleError:
        return list(tables)  # The check of the chains names the loop.
    return [*(name for name in tables if name not in waiting), *ordered]


def _explain_what_stays(tx: Txn, before: Snapshot, tables: dict[str, Table]) -> None:
    olds = before.records[Trigger]
    for name, table in tables.items():
        if olds[name].auto_disabled and not table.get("disabled"):
            reason = olds[name].disabled_reason
            tx.notes.append(f"Trigger {quoted(name)} stays disabled until `rpatrig trigger enable`: {reason}.")
        elif olds[name].disabled_by == DisabledBy.OPERATOR and "disabled" not in table:
            way_out = "Run `rpatrig trigger enable`, or write disabled = false."
            tx.notes.append(f"Trigger {quoted(name)} stays disabled, as an operator switched it off. {way_out}")
    if tx.settings.timezone != before.settings.timezone:
        unstated = [name for name, table in tables.items() if not table.keys() & {"timezone", "calendar"}]
        if staying := [quoted(name) for name in unstated if olds[name].timezone != tx.settings.timezone]:
            hint = "Give them a timezone to move them."
            tx.warn(f"the timezone setting is for new triggers, and does not move {listed(staying)}. {hint}")
