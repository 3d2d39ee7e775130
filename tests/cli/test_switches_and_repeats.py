"""What an operator has said stays said: a trigger's switch, each option given, and a directory's name."""

import pytest

from rpatrig.engine.jobs import job_control
from rpatrig.engine.setup import apply as applying
from rpatrig.engine.setup import queues, triggers
from rpatrig.formats.setup.setup_file import read_setup
from rpatrig.model.definitions import Process
from rpatrig.store import catalog
from tests.support.world import World

REPORT = '[triggers.report]\ncron = "0 9 * * *"\ncommand = ["true"]\n'


def apply(world, text, **options):
    world.do(applying.apply, applying.Request(read_setup(text), "/", **options))
    return "off" if world.trigger("report").disabled else "on"


@pytest.fixture
def site(cli):
    world = World(cli.location)
    yield world
    world.engine.close()


def test_apply_leaves_off_what_an_operator_switched_off_unless_the_file_says_otherwise(world):
    apply(world, REPORT)
    world.do(triggers.disable, "report")
    assert apply(world, REPORT) == "off"
    assert "stays disabled" in " ".join(world.notes)
    assert apply(world, REPORT.replace("0 9", "0 10"), prune=True) == "off"
    assert apply(world, REPORT + "disabled = true") == "off"
    assert apply(world, REPORT) == "off"
    assert apply(world, REPORT + "disabled = false") == "on"
    world.edit_trigger("report", disabled=True)
    assert apply(world, REPORT) == "off"


def test_apply_switches_on_what_only_a_file_had_switched_off(world):
    off = REPORT + "disabled = true"
    assert [apply(world, text) for text in (off, REPORT, off, REPORT, off)] == ["off", "on", "off", "on", "off"]
    world.do(triggers.disable, "report")
    assert apply(world, REPORT) == "off"


def test_enabling_just_after_disable_at_holds_with_or_without_a_pass_between(world):
    for name in ("after-a-pass", "enabled", "edited"):
        world.add_trigger(name, cron="0 9 * * *", disable_at=f"2027-03-01T08:{10 if 'pass' in name else 30}Z")
    world.add_trigger("queued", queue="q", disable_at="2027-03-01T08:30Z")
    world.tick("2027-03-01T08:20Z")
    world.move("2027-03-01T08:30:05Z")
    for name in ("after-a-pass", "enabled", "queued"):
        world.do(triggers.enable, name)
    world.edit_trigger("edited", disabled=False)
    world.tick("2027-03-01T09:00Z")
    world.add_item("q")
    assert sorted(job.trigger for job in world.jobs()) == ["after-a-pass", "edited", "enabled", "queued"]


@pytest.mark.parametrize(
    ("option", "line"),
    [
        ("--calendar", "trigger add t --every 1h --calendar a --calendar=b -- true"),
        ("--disabled", "trigger add t --every 1h --disabled --no-disabled -- true"),
        ("--retries", "queue create q --retries 1 --retries 2"),
        ("--host", "tick --host a --host b"),
        ("--limit", "job list --limit 1 --limit 2"),
        ("--db", "--db a.db queue create q --db b.db"),
    ],
)
def test_an_option_given_twice_with_different_values_is_refused(cli, site, option, line):
    site.do(queues.create, "q", {})
    before = site.events()
    assert option in cli.refused(*line.split(), status=2)
    assert (site.events(), site.counts("q")) == (before, {})


def test_a_key_given_twice_with_different_values_is_refused_too(cli, site):
    site.do(queues.create, "q", {})
    for line in ("process add p --env A=1 --env A=2 -- true", "queue add q --set A=1 --set A=100"):
        assert '"A" is given twice' in cli.refused(*line.split())


def test_the_same_value_twice_is_taken_and_so_is_anything_in_the_command(cli, site):
    cli("process", "add", "p", "--stop-after", "1h", "--stop-after=1h", "--", "ls", "--cwd", "a", "--cwd", "b")
    assert list(catalog.get(site.db, Process, "p").argv) == ["ls", "--cwd", "a", "--cwd", "b"]


def test_filters_take_several_values(world, shared_cli):
    def listed(field, line):
        return [row[field] for row in shared_cli.json(*line.split())]

    for name in "abc":
        world.add_trigger(name, cron="0 9 * * *")
        world.do(job_control.start_now, name, {})
    world.tick()
    world.end(1, 0)
    world.end(2, 1)
    world.do(queues.create, "q", {})
    world.add_items("q", 3)
    world.finish(world.claim("q"))
    world.finish(world.claim("q"), "business")
    assert listed("id", "job list --state faulted --state running,pending --trigger a --trigger b --trigger c") == [
        2,
        3,
    ]
    assert sorted(listed("id", "item list q --state new --state successful")) == [1, 3]
    assert listed("job", "events --kind job-successful --kind job-faulted --job 1 --job 2") == [1, 2]


def test_agenda_takes_several_triggers(cli, site):
    for name in "abc":
        site.add_trigger(name, cron="0 9 * * *")
    rows = cli.json("agenda", "--trigger", "a", "--trigger", "b", now="2027-03-01T08:00Z")
    assert {row["trigger"] for row in rows} == {"a", "b"}


def test_a_bare_queue_add_is_refused_and_names_queue_create(cli, site):
    site.add_trigger("t", queue="q")
    for arguments in (["q"], ["q", "--priority", "high"], ["new"]):
        assert f"rpatrig queue create {arguments[0]}" in cli.refused("queue", "add", *arguments, status=2)
    for empty in ("", "-"):
        assert cli("queue", "add", "q", empty, status=None).returncode != 0
    assert (site.counts("q"), site.states()) == ({}, [])
    cli("queue", "add", "q", "{}")
    cli("queue", "add", "q", "--reference", "A-17")
    assert site.counts("q") == {"new": 2}


def test_what_is_added_from_inside_a_linked_directory_follows_the_link(cli, site, tmp_path):
    for release in ("1", "2"):
        cli.script(f"releases/{release}/run.sh", f'echo "$1 {release} $RELEASE" >> {tmp_path}/ran')
        cli.write(f"releases/{release}/app.env", f"RELEASE={release}\n")
        table = 'cron = "0 0 1 1 *"\ncommand = ["./run.sh", "applied"]\nenv-file = "app.env"\n'
        cli.write(f"releases/{release}/setup.toml", f"[triggers.applied]\n{table}")
        table = 'command = ["./run.sh", "packaged"]\nenv-file = "app.env"\n'
        cli.write(f"releases/{release}/rpatrig.toml", f"[processes.packaged]\n{table}")
    (current := tmp_path / "current").symlink_to("releases/1")
    inside = {"cwd": current, "env": {"PWD": str(current)}}
    cli("process", "add", "added", "--env-file", "app.env", "--", "./run.sh", "added", **inside)
    cli("process", "add", "named", "--cwd", "current", "--env-file", "current/app.env", "--", "./run.sh", "named")
    cli("process", "add", "packaged", "--package", ".", **inside)
    cli("apply", "setup.toml", **inside)
    current.unlink()
    current.symlink_to("releases/2")
    for name in ("added", "named", "packaged"):
        site.add_trigger(name, cron="0 0 1 1 *", process=name)
    for name in ("added", "named", "packaged", "applied"):
        site.do(job_control.start_now, name, {})
    cli("tick", "--wait", now="2027-03-01T08:00Z")
    assert sorted(cli.lines("ran")) == [f"{name} 2 2" for name in ("added", "applied", "named", "packaged")]


def test_a_pwd_that_names_another_directory_is_not_believed(cli, site, tmp_path):
    cli("process", "add", "p", "--", "true", env={"PWD": "/usr"})
    assert catalog.get(site.db, Process, "p").cwd == str(tmp_path)
