"""Applying and exporting set-ups, on both databases."""

import tempfile
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpatrig.engine.setup import apply as applying
from rpatrig.engine.setup import calendars, fleet, processes, queues, triggers
from rpatrig.engine.setup import export as exporting
from rpatrig.engine.triggers import auto_disable
from rpatrig.formats.setup.setup_file import read_setup, write_setup
from rpatrig.model.definitions import Account, Calendar, Machine, Process, Queue, Trigger
from rpatrig.model.errors import RpatrigError, UnconfirmedError
from rpatrig.store import catalog
from tests.support.world import World

REPORT = '[triggers.report]\ncron = "0 9 * * *"\ncommand = ["true"]\n'


def apply(world, text, directory="/", **options):
    found = world.do(applying.apply, applying.Request(read_setup(text), directory, **options))
    return [(change.action, change.kind, change.name) for change in found]


def export(world):
    return write_setup(world.do(exporting.export))


def names(world, kind):
    return catalog.names(world.db, kind)


def test_a_second_apply_from_another_shell_changes_nothing(world, monkeypatch):
    text = REPORT + '[triggers.poll]\nevery = "7m"\nshell = "true"\n'
    apply(world, text)
    world.set(timezone="Asia/Tokyo")
    before, events = world.do(exporting.snapshot), world.events()
    world.move("3m")
    monkeypatch.setenv("PATH", "/elsewhere")
    assert apply(world, text, "/tmp") == []
    assert (world.do(exporting.snapshot), world.events()) == (before, events)


def test_a_key_that_is_taken_out_goes_back_to_its_default_and_the_schedule_stays(world):
    text = '[triggers.poll]\nevery = "7m"\nshell = "true"\n'
    due = apply(world, text + "jobs = 3\n") and world.trigger("poll").next_at
    world.move("3m")
    assert apply(world, text) == [("edit", "trigger", "poll")]
    assert (world.trigger("poll").jobs, world.trigger("poll").next_at) == (1, due)


def test_one_bad_table_keeps_all_of_the_file_out(world):
    with pytest.raises(RpatrigError, match=r"\[triggers.late\].*hour"):
        apply(world, "[queues.q]\n" + REPORT + '[triggers.late]\ncron = "0 25 * * *"\nshell = "true"')
    assert names(world, Queue) == names(world, Trigger) == names(world, Process) == []


def test_what_was_disabled_automatically_stays_off_even_when_edited(world):
    apply(world, REPORT)
    world.do(auto_disable.disable, world.trigger("report"), "10 launches failed")
    assert apply(world, REPORT) == []
    assert "stays disabled" in world.notes[0]
    apply(world, REPORT + "jobs = 2")
    trigger = world.trigger("report")
    assert (trigger.disabled, trigger.auto_disabled, trigger.jobs, trigger.next_at) == (True, True, 2, None)


def test_a_file_that_says_so_decides_over_an_operators_switch(world):
    apply(world, REPORT)
    world.do(triggers.disable, "report")
    assert apply(world, REPORT + "disabled = false") == [("edit", "trigger", "report")]
    assert not world.trigger("report").disabled


def test_a_trigger_past_its_disable_at_is_not_revived(world):
    text = REPORT + "disable-at = 2027-03-01T08:30:00"
    apply(world, text)
    world.tick("1h")
    world.do(triggers.disable, "report")
    assert apply(world, text) == []


def test_a_one_off_that_has_passed_is_taken_and_never_fires(world):
    apply(world, '[triggers.once]\nat = 2027-01-01T09:00:00\nshell = "true"')
    assert "never fire" in world.notes[0]
    world.tick("1m")
    assert world.jobs() == []


@pytest.mark.parametrize(
    "zoned",
    ['[settings]\ntimezone = "{}"\n[calendars.bank]\n', '[calendars.bank]\ntimezone = "{}"\n'],
)
def test_a_zone_changes_together_with_its_triggers(world, zoned):
    text = zoned + 'weekend = "sat,sun"\n' + REPORT + 'calendar = "bank"'
    apply(world, text.format("Europe/Berlin"))
    apply(world, text.format("Asia/Tokyo"))
    trigger = world.trigger("report")
    assert (trigger.timezone, trigger.calendar, trigger.next_at - world.now) == ("Asia/Tokyo", "bank", 16 * 3600)


def test_a_zone_change_that_strands_a_trigger_is_refused(world):
    text = '[calendars.bank]\ntimezone = "{}"\n' + REPORT + 'calendar = "bank"\ntimezone = "UTC"'
    apply(world, text.format("UTC"))
    with pytest.raises(RpatrigError, match="Asia/Tokyo"):
        apply(world, text.format("Asia/Tokyo"))
    with pytest.raises(RpatrigError, match="report"):
        apply(world, '[calendars.bank]\ntimezone = "Asia/Tokyo"')
    assert world.trigger("report").calendar == "bank"


def test_both_sides_of_a_link_change_in_one_file(world):
    text = """
        [folders.{folder}]
        [accounts.robot]
        folder = "{folder}"
        [machines.m1]
        folder = "{folder}"
        [machines.m2]
        folder = "{folder}"
        [hosts.h]
        machine = "{machine}"
        [queues.a]
        folder = "{folder}"
        [queues.b]
        folder = "{folder}"
        [processes.p]
        shell = "true"
        folder = "{folder}"
        [triggers.one]
        process = "p"
        queue = "{one}"
        account = "robot"
        machine = "{machine}"
        host = "h"
        [triggers.two]
        process = "p"
        queue = "{two}"
    """
    apply(world, text.format(folder="old", machine="m1", one="a", two="b"))
    moved = text.format(folder="new", machine="m2", one="b", two="a")
    assert ("delete", "folder", "old") in apply(world, moved, prune=True)
    assert [(world.trigger(name).queue, world.trigger(name).host) for name in ("one", "two")] == [
        ("b", "h"),
        ("a", None),
    ]
    assert catalog.get(world.db, Account, "robot").folders == '["new"]'
    assert apply(world, moved, prune=True) == []


def test_a_weekend_goes_together_with_the_trigger_option_that_needs_it(world):
    apply(world, '[calendars.c]\nweekend = "sun"\n' + REPORT + 'calendar = "c"\nworking-day = 1')
    apply(world, "[calendars.c]\n" + REPORT + 'calendar = "c"')
    assert catalog.get(world.db, Calendar, "c").weekend is None


def test_a_process_is_checked_against_triggers_that_the_file_lacks(world):
    apply(world, '[processes.p]\nshell = "true"\n[triggers.t]\nprocess = "p"\nevery = "1h"')
    with pytest.raises(RpatrigError, match="each-item"):
        apply(world, '[processes.p]\nshell = "true"\neach-item = true')


def test_a_triggers_command_does_not_replace_anothers_process(world):
    world.do(processes.add, "report", {"shell": "pay"})
    world.add_trigger("pay", process="report", every="1h")
    with pytest.raises(RpatrigError, match="not this trigger's alone"):
        apply(world, REPORT)


def test_a_host_that_is_not_connected_needs_a_yes_once_passes_run(world):
    world.tick()
    text = "[hosts.far]\n" + REPORT + 'machine = "default"\nhost = "far"'
    with pytest.raises(UnconfirmedError):
        apply(world, text)
    assert ("add", "trigger", "report") in apply(world, text, confirmed=True)


def test_days_are_left_alone_unless_the_table_lists_them(world):
    apply(world, "[calendars.c]\ndays = [2027-12-24, 2027-12-25]")
    assert apply(world, "[calendars.c]") == []
    apply(world, '[calendars.c]\ndays.2027-12-25 = "Christmas"')
    assert world.do(lambda tx: tx.calendar("c").days_off) == {date(2027, 12, 25): "Christmas"}


def test_prune_spares_what_is_built_in_holds_items_or_is_in_use(world):
    for name in ("empty", "full"):
        world.do(queues.create, name, {})
    world.add_item("full")
    for name in ("used", "unused"):
        world.do(calendars.add, name, {"weekend": "sun"})
    world.add_trigger("old", queue="work")
    text = '[triggers.new]\nqueue = "work"\ncalendar = "used"\nshell = "true"'
    deleted = {(kind, name) for action, kind, name in apply(world, text, prune=True) if action == "delete"}
    assert deleted == {("calendar", "unused"), ("queue", "empty"), ("process", "old"), ("trigger", "old")}
    assert any('queue "full" has items' in note for note in world.notes)
    assert apply(world, text, prune=True) == []


def test_prune_keeps_the_process_of_a_running_job(world):
    apply(world, REPORT)
    world.tick("1h")
    assert apply(world, "", prune=True) == [("delete", "trigger", "report")]
    assert world.states() == ["running"]


def test_the_default_machine_keeps_its_runtimes_when_they_are_left_out(world):
    assert apply(world, "[machines.default]") == []


WORDS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=8)
NAMES = (st.sampled_from(["a", "b", "default", "a.b"]) | WORDS).filter(str.strip)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)
DURATIONS = st.sampled_from(["90s", "1h30m", "2w", "1.5s"])
ZONES = st.sampled_from(["UTC", "Europe/Berlin", "Tokyo Standard Time"])
TIMES = st.sampled_from(["2027-10-31T02:30+01:00", "2027-03-28T02:30", "+3d"])
EACH_JOB = {
    "input": st.dictionaries(WORDS, JSON, max_size=2),
    "priority": st.sampled_from(["high", "normal", "low"]),
    "kill-after": DURATIONS,
}


def some(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


def merged(*parts):
    return st.tuples(*parts).map(lambda tables: {key: value for table in tables for key, value in table.items()})


RUNS = merged(
    some({"command": st.lists(NAMES, min_size=1, max_size=3)}) | some({"shell": NAMES}),
    some(env=st.dictionaries(NAMES.filter(lambda name: "=" not in name), WORDS, max_size=2), cwd=st.just("/tmp")),
)
TIMED = merged(
    some({"cron": st.sampled_from(["@daily", "0 0 9 ? * 6L", "*/5 * * * *"])})
    | some({"every": st.sampled_from(["7m", "1d"])}, **{"start-at": TIMES})
    | some({"at": TIMES}),
    some(jobs=st.integers(1, 9), strategy=st.just("per-trigger"), misfire=st.sampled_from(["skip", "once"])),
)
QUEUED = some(
    {"queue": NAMES, "items-per-job": st.integers(1, 9)},
    reassess=st.booleans(),
    window=st.just("22:00-6:00"),
    **{"max-jobs": st.integers(1, 9), "pending-jobs-strategy": st.booleans()},
)
DAYS = st.dictionaries(st.dates(date(2027, 1, 1), date(2030, 1, 1)), WORDS, max_size=3)


@st.composite
def set_up(draw, world):
    """Fills a state file through the use cases of the commands."""

    def several(options):
        return draw(st.dictionaries(NAMES, options, max_size=3)).items()

    world.set(**draw(some(timezone=ZONES, queue_recheck=st.just("2h"), alert_command=NAMES)))
    folders = ["default", *(world.do(fleet.add_folder, name).name for name, _ in several(st.none()))]
    assigned = st.lists(st.sampled_from(folders)).map(lambda chosen: [*chosen, "default"])
    for kind, own in ((Machine, {"runtimes": st.integers(0, 9)}), (Account, {}), (Queue, {"retry-delay": DURATIONS})):
        for name, options in several(some(folder=assigned, **own)):
            world.do(fleet.edit if catalog.find(world.db, kind, name) else fleet.add, kind, name, options)
    for name, options in several(some(timezone=ZONES, weekend=st.sampled_from(["none", "fri,sat"]))):
        world.do(calendars.add, name, options)
        off, working = draw(DAYS), draw(DAYS)
        world.do(calendars.set_days, name, off, {day: text for day, text in working.items() if day not in off})
    for name, options in several(merged(RUNS, some(**EACH_JOB))):
        world.do(processes.add, name, options)
    common = some(disabled=st.booleans(), account=st.sampled_from(names(world, Account)), **{"disable-at": TIMES})
    place = some(timezone=ZONES) | some({"calendar": st.sampled_from(names(world, Calendar))})
    for name, options in several(merged(TIMED | QUEUED, common, place, some(**EACH_JOB))):
        known = names(world, Process)
        shares = name in known or (known and draw(st.booleans()))
        runs = {"process": draw(st.sampled_from(known))} if shares else draw(RUNS)
        if not ("queue" in options and catalog.having(world.db, Trigger, queue=options["queue"])):
            world.do(triggers.add, name, options | runs)
            if not shares:
                world.do(processes.edit, name, draw(some(priority=st.just("high"))))


@settings(max_examples=25)
@given(st.data())
def test_any_set_up_survives_export_and_apply(data):
    first, second, third = (World(":memory:") for _ in range(3))
    data.draw(set_up(first))
    text = export(first)
    apply(second, text, tempfile.gettempdir())
    assert export(second) == text
    for world in (first, second):
        before = world.do(exporting.snapshot)
        world.move("1h")
        assert apply(world, text, prune=True) == []
        assert world.do(exporting.snapshot) == before
    data.draw(set_up(third))
    try:
        apply(third, text, prune=True)
    except RpatrigError as refusal:
        assert "not this trigger's alone" in refusal.message
    else:
        assert apply(third, text, prune=True) == []
        assert set(names(third, Trigger)) == set(names(first, Trigger))
