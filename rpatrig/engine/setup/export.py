"""The set-up as it stands, and what differs between two moments of it."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any, NamedTuple

from rpatrig.engine.installation import BUILT_IN
from rpatrig.engine.transaction import Txn
from rpatrig.formats.setup.setup_file import DAY_KEYS, SetUp, Table
from rpatrig.model import options, times
from rpatrig.model.definitions import KINDS, Calendar, Lock, Machine, Named, Process, Settings, Trigger, noun
from rpatrig.model.times import HOUR
from rpatrig.model.wording import listed, quoted
from rpatrig.store import catalog

Days = Mapping[date, str]


class Snapshot(NamedTuple):
    settings: Settings
    records: dict[type[Named], dict[str, Any]]
    days: dict[str, tuple[Days, Days]]  # each calendar's, in the order of DAY_KEYS


class Change(NamedTuple):
    action: str  # add, edit or delete
    kind: str
    name: str | None
    # The options that differ, as they are written. A calendar's days count as options, such as "days.2027-12-24".
    before: Table
    after: Table


def snapshot(tx: Txn) -> Snapshot:
    records = {kind: {record.name: record for record in catalog.having(tx.db, kind)} for kind in KINDS}
    days = {name: (tx.calendar(name).days_off, tx.calendar(name).working_days) for name in records[Calendar]}
    return Snapshot(tx.settings, records, days)


def _table(state: Snapshot, record: Named | Settings, *, defaults: bool = False) -> Table:
    zone = times.zone(record.timezone if isinstance(record, Trigger) else state.settings.timezone)
    return options.written(record, zone, defaults=defaults)


def _is_as_new(state: Snapshot, record: Named) -> bool:
    has_days = isinstance(record, Calendar) and any(state.days[record.name])
    same = (each for each in BUILT_IN if type(each) is type(record) and each.name == record.name)
    return not has_days and any(not options.differing(each, record) for each in same)


def _exported(state: Snapshot, record: Named) -> Table:
    table = _table(state, record)
    if isinstance(record, Machine):  # Left out, the default machine's would be 8.
        return {"runtimes": record.runtimes} | table
    if isinstance(record, Lock):
        return {"limit": record.limit}
    if isinstance(record, Calendar):
        days_off, working_days = state.days[record.name]
        return table | {"days": days_off} | ({"working-days": working_days} if working_days else {})
    return table


def export(tx: Txn) -> SetUp:
    """Return all that a new state file lacks, apart from the triggers that only a package may create."""
    state = snapshot(tx)
    if packaged := {name: each.process for name, each in state.records[Trigger].items() if each.packaged}:
        tx.notes.append(
            f"Left out the triggers that packages declare: {listed(map(quoted, packaged))}. "
            "On another state file, add them with `rpatrig process requirements NAME --install`."
        )
    unanchored = [
        name for name, each in state.records[Trigger].items() if (each.every or 0) > HOUR and not each.start_at
    ]
    if unanchored:
        tx.notes.append(
            f"These count --every from their creation, so on another state file they fire at other times: "
            f"{listed(map(quoted, unanchored))}. Give them a start-at to keep their times."
        )
    tables = {
        kind: {
            name: _exported(state, record)
            for name, record in records.items()
            if not _is_as_new(state, record) and not (kind is Trigger and name in packaged)
        }
        for kind, records in state.records.items()
    }
    inline = frozenset(
        name
        for name, table in tables[Process].items()
        if state.records[Process][name].implicit
        and tables[Trigger].get(name, {}).get("process") == name
        and table.keys() <= options.OWN_PROCESS.keys()
    )
    return SetUp({"timezone": state.settings.timezone} | _table(state, state.settings), tables, inline)


def _days(state: Snapshot, record: Named | Settings) -> Table:
    if not isinstance(record, Calendar):
        return {}
    sides = zip(DAY_KEYS, state.days[record.name], strict=True)
    return {f"{key}.{day}": days[day] for key, days in sides for day in sorted(days)}


def _edit(before: Snapshot, after: Snapshot, old: Named | Settings, new: Named | Settings) -> Iterator[Change]:
    names = [option.name for option in options.differing(old, new)] if old != new else []
    old_days, new_days = _days(before, old), _days(after, new)
    names += sorted({key for key, _ in old_days.items() ^ new_days.items()})
    if names:
        was, now = _table(before, old, defaults=True) | old_days, _table(after, new, defaults=True) | new_days
        name = None if isinstance(new, Settings) else new.name
        yield Change("edit", noun(type(new)), name, *({key: side.get(key) for key in names} for side in (was, now)))


def differences(before: Snapshot, after: Snapshot) -> Iterator[Change]:
    yield from _edit(before, after, before.settings, after.settings)
    for kind in KINDS:
        olds, news = before.records[kind], after.records[kind]
        for name, new in news.items():
            if name in olds:
                yield from _edit(before, after, olds[name], new)
            else:
                yield Change("add", noun(kind), name, {}, _table(after, new) | _days(after, new))
        for name, old in olds.items():
            if name not in news:
                yield Change("delete", noun(kind), name, _table(before, old), {})
