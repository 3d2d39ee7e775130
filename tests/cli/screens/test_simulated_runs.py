"""What is drawn fits the terminal, lines up, and shows no more than has happened."""

import io

import pytest
from rich.cells import cell_len
from rich.console import Console

from rpatrig.cli.screens import demo as demo_screens
from rpatrig.cli.screens import simulation
from rpatrig.cli.screens.simulated_runs import SideBySide, show
from rpatrig.simulation import trials
from rpatrig.simulation.demos import DEMOS
from rpatrig.simulation.scenario import Scenario
from rpatrig.simulation.simulated_run import Series
from rpatrig.simulation.simulator import simulate


def drawn(width, draw):
    console = Console(file=io.StringIO(), width=width, markup=False)
    draw(console)
    lines = console.file.getvalue().splitlines()
    assert all(cell_len(line) <= width and line == line.rstrip() for line in lines)
    return lines


@pytest.mark.parametrize("demo", DEMOS.values(), ids=DEMOS)
def test_every_demo_fits_with_a_timeline_for_each_scenario(demo):
    runs = [simulate(scenario) for scenario in demo.scenarios]
    for width in (40, 80, 140):
        text = "\n".join(
            drawn(width, lambda console: demo_screens.present(console, demo, runs, live=False, tour=False))
        )
        assert text.count("└") == len(runs)
        assert "…" not in text


def test_the_two_readings_are_side_by_side_at_eighty_columns():
    runs = [simulate(scenario) for scenario in DEMOS["published-timeline"].scenarios]
    lines = drawn(80, lambda console: show(console, SideBySide(console, runs).timelines()))
    assert lines[0].split() == ["--scale-by", "arrivals", "--scale-by", "backlog"]
    (third,) = [line for line in lines if line.startswith("runtime 3")]
    assert "3━" in third[:40]
    assert third.endswith("runtime 3 │")


def test_the_most_runs_that_can_be_compared_fit():
    compare = ["min-items=1,5,50", "pending-jobs-strategy=true,false", "scale-by=backlog,arrivals"]
    runs = [simulate(each) for each in trials.plan({"items": 30, "rate": 1, "item-time": "2s"}, compare)]
    text = "\n".join(drawn(80, lambda console: simulation.queue(console, runs, live=False, decisions=False)))
    assert text.count("└") == trials.MOST_RUNS
    assert "…" not in text


def test_a_frame_of_the_replay_shows_nothing_of_the_future():
    run = simulate(DEMOS["growing-backlog"].scenarios[0])
    text = "\n".join(drawn(80, lambda console: show(console, SideBySide(console, [run]).frame(11.5))))
    assert "Created job 1" in text
    assert "runtime 2 │\n" in text


def test_names_come_out_as_text_and_aligned():
    names = ["[bold]a", "\x1b[31mb", "发票处理机器人"]
    run = simulate(Scenario({name: {"every": "1m"} for name in names}, until=90))
    lines = drawn(80, lambda console: show(console, SideBySide(console, [run]).timelines()))
    labels = [line.partition(" │")[0] for line in lines if "│" in line]
    assert [label.strip() for label in labels[-3:]] == ["[bold]a", "\\x1b[31mb", "发票处理机器人"]
    assert len(set(map(cell_len, labels))) == 1


def test_a_column_of_a_chart_takes_in_all_of_its_stretch_of_time():
    series = Series.of_spans([(1, 2), (1.5, 2), (4, None)])
    assert [series.peak_between(start, start + 2) for start in (0, 2, 4, 6)] == [2, 0, 1, 1]
    assert [series.mean_between(start, start + 2) for start in (0, 2, 3, 6)] == [0.75, 0, 0.5, 1]
