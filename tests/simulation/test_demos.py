"""The demos show what they say, and need nothing."""

import re
import tomllib
from string import Formatter

import pytest

from rpatrig.simulation.demos import DEMOS
from rpatrig.simulation.narration import Figures
from rpatrig.simulation.simulator import simulate
from tests.support.shell import ROOT


def runs(name):
    return [simulate(scenario) for scenario in DEMOS[name].scenarios]


@pytest.mark.parametrize(
    ("name", "created"),
    [
        ("published-timeline", [[1, 1, 1], [1, 1]]),
        ("growing-backlog", [[1, 1]]),
        ("bulk-add", [[3, 1]]),
        ("stragglers", [[], [1]]),
        ("thousand-jobs", [[1000]]),
        ("over-scheduling", [[800], [800, 100]]),
        ("under-scheduling", [[900], [900]]),
        ("one-runtime", [[1, 1, 1]]),
        ("already-pending", [[1, 1], [1, 1, 1]]),
        ("free-runtimes", [[7]]),
        ("shared-process", [[13, 7], [20, 2], [20], [13, 13]]),
        ("top-up", [[10, 4]]),
        ("per-process", [[3, 2]]),
        ("per-trigger", [[9, 2]]),
        ("no-limit", [[5, 5, 5]]),
        ("new-target", [[10, 10]]),
        ("holiday", [[], [1], [1]]),
        ("auto-disable", [[1] * 10]),
    ],
)
def test_each_demo_creates_the_jobs_that_its_rule_calls_for(name, created):
    assert [[each.created for each in Figures(run).rounds] for run in runs(name)] == created


def test_published_jobs_have_done_nine_five_and_one_when_the_last_items_arrive():
    run = simulate(DEMOS["published-timeline"].scenarios[0]._replace(until=20))
    assert [job.items for job in run.jobs] == [9, 5, 1]


def test_a_thousand_jobs_share_two_hundred_runtimes():
    (run,) = runs("thousand-jobs")
    assert (run.running().last, run.pending().last) == (200, 800)


@pytest.mark.parametrize(("name", "capacities"), [("over-scheduling", [200, 400]), ("under-scheduling", [100, 300])])
def test_the_engine_reaches_the_capacities_of_the_manuals_examples(name, capacities):
    for run, capacity in zip(runs(name), capacities, strict=True):
        working = "\n".join(run.decisions()[2].working)
        assert "(700 new" in working
        assert f"capacity = 1000 - {1000 - capacity} = {capacity}" in working


def test_a_fixed_time_fires_once_on_each_night_that_the_clocks_change():
    assert [Figures(run).created_by["nightly"] for run in runs("clock-change")] == ["03:00 CEST", "02:30 CEST"]


def test_the_close_retries_takes_turns_at_the_lock_and_pays_after_a_rerun_and_an_approval():
    (run,) = runs("month-end")
    assert Figures(run).starts_of == {
        "extract": ["06:00", "06:20"],
        "assets": ["06:35", "07:20"],
        "ledger": ["06:50"],
        "pay": ["08:00"],
        "report": ["08:30"],
        "notify": [],
        "refund": [],
    }
    assert [job.trigger for job in run.jobs if job.state == "faulted"] == ["extract", "assets"]


def test_only_the_lock_keeps_ledger_and_assets_apart():
    (close,) = DEMOS["month-end"].scenarios
    unlocked = close._replace(triggers={**close.triggers, "ledger": {"after": ["extract"]}})
    assert [simulate(each).running().peak for each in (close, unlocked)] == [1, 2]


def test_the_close_has_the_triggers_of_the_example():
    example = tomllib.loads((ROOT / "examples/month-end/setup.toml").read_text())["triggers"]
    demo = DEMOS["month-end"].scenarios[0].triggers
    ignored = {"command": None, "calendar": None}
    assert {name: each | ignored for name, each in demo.items()} == {
        name: each | ignored for name, each in example.items()
    }


def test_the_manual_shows_the_close_as_it_is_drawn(cli):
    drawn = [line for line in cli("demo", "month-end", env={"COLUMNS": "80"}).stdout.splitlines() if "│" in line]
    assert len(drawn) == 7
    assert "\n".join(drawn) in (ROOT / "docs/simulation.md").read_text()


@pytest.mark.parametrize("demo", DEMOS.values(), ids=DEMOS)
def test_no_figure_is_typed_into_a_narration(demo):
    typed = " ".join(text for text, *_ in Formatter().parse(demo.narration))
    assert not re.search(r"\d|\b(two|three|four|five|six|seven|eight|nine|ten|twenty|hundred|thousand)\b", typed)


def test_the_narration_follows_the_scenario():
    demo = DEMOS["growing-backlog"]
    assert "done at 43s" in demo.narrate(runs(demo.name))
    assert "done at 1m11s" in demo.narrate([simulate(demo.scenarios[0]._replace(runtimes=1))])


@pytest.mark.parametrize(
    "command",
    [
        "demo",
        "demo auto-disable --live",
        "demo month-end --live",
        "simulate formula --new 3",
        "simulate queue --items 600 --item-time 1s --live --decisions",
    ],
)
def test_no_state_file_is_needed_or_made_and_a_pipe_gets_plain_text(cli, command):
    result = cli(*command.split(), now="2031-01-01T00:00Z")
    assert result.stdout
    assert "\x1b" not in result.stdout
    assert list(cli.directory.iterdir()) == []


def test_the_tour_lists_every_demo(cli):
    tour = cli("demo").stdout
    assert [each["name"] for each in cli.json("demo")] == list(DEMOS)
    assert all(f"  {name} " in tour for name in DEMOS)


def test_a_demo_as_json_has_every_decision(cli):
    (run,) = cli.json("demo", "Auto-Disable")["runs"]
    assert [decision["kind"] for decision in run["decisions"]] == ["fired", "job-faulted"] * 10 + ["disabled"]


def test_a_mistyped_demo_gets_a_suggestion(cli):
    assert 'Did you mean "holiday"?' in cli.refused("demo", "holday")
