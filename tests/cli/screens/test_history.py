"""How a night is shown by `history`, the dashboard and the metrics."""

import io

import pytest
from rich.cells import cell_len
from rich.console import Console

from rpatrig.cli.screens import dashboard
from rpatrig.cli.screens.history import draw
from rpatrig.engine.jobs import job_control
from rpatrig.engine.reports import history, metrics, status
from rpatrig.model.definitions import Machine
from rpatrig.store import catalog
from tests.support.two_triggers import NINE, ODD, ODD_SHOWN, fire_two


@pytest.fixture
def night(world):
    """Five jobs started at 09:00, and all but one ended at 09:30."""
    world.do(lambda tx: catalog.update(tx.db, catalog.get(tx.db, Machine, "default"), runtimes=8))
    for name in ("good", "bad", "slow", "halted", "busy"):
        world.add_trigger(name, cron="0 9 * * *", stop_after="2h")
    world.add_trigger("idle", cron="0 9 1 1 *")
    world.tick("1h")
    world.move("30m")
    ids = {job.trigger: job.id for job in world.jobs()}
    world.end(ids["good"])
    world.end(ids["bad"], 3)
    world.end(ids["slow"], 143, stopped=True)
    world.do(job_control.stop, ids["halted"])
    world.end(ids["halted"], 143, stopped=True)
    world.tick("30m")
    return world


def screen(world, size=(80, 24), limit=None, hours=2):
    return world.do(
        lambda tx: [line.plain for line in draw(history.History(tx, tx.now - hours * 3600), limit, [], size)]
    )


def lanes(lines):
    return {name.strip(): cells for name, bar, cells in (line.partition(" │") for line in lines) if bar}


def test_trouble_comes_first_and_each_result_has_its_own_shape(night):
    lines = screen(night)
    assert lines[0].startswith("✗ 2 of 6 triggers in trouble")
    assert lines[2].split() == ["bad", "faulted", "30m", "30m", "✗", "exit", "status", "3"]
    assert [line.split()[:2] for line in lines[3:5]] == [["slow", "timed-out"], ["good", "successful"]]
    shapes = {name: "".join(dict.fromkeys(cells.strip())) for name, cells in lanes(lines).items()}
    assert shapes == {"bad": "█×", "slow": "▒×", "good": "━", "halted": "═", "busy": "▸", "idle": ""}
    assert lanes(lines)["good"] == " " * 36 + "━" * 19
    assert lanes(screen(night, hours=0.75))["good"].startswith("━")  # It began before the period.
    night.do(lambda tx: [catalog.update(tx.db, night.trigger(name), trouble_seen=True) for name in ("bad", "slow")])
    assert screen(night)[0].startswith("No open trouble, but a last job failed")


def test_each_missed_or_skipped_time_is_marked(world):
    world.add_trigger("t", cron="0 * * * *", alert_pending="1d")
    world.tick("3h30m", start=False)
    for when in ("30m", "1h", "1h", "1h"):
        world.tick(when, start=False)
    assert lanes(screen(world, hours=8))["t"].replace(" ", "").replace("·", "").replace("×", "") == "øøø○○○"


def test_the_screen_fits_its_terminal_and_says_what_is_left_out(world):
    for number in range(30):
        world.add_trigger(f"{ODD}{number}" * 3, every="1h")
    world.tick("3h")
    for width, height in ((80, 24), (160, 45), (40, 12)):
        lines = screen(world, (width, height))
        assert (len(lines) < height, max(map(cell_len, lines)) <= width) == (True, True)
        assert "of 30 triggers shown" in lines[-1]
    assert len(lanes(screen(world, None))) == 30


def test_metrics_tell_the_results_apart_and_cover_a_trigger_that_never_ran(night):
    night.add_trigger("pay", queue="q")
    night.add_trigger("other", queue="empty")
    night.add_trigger("ending", cron="0 9 * * *", disable_at="+1h")
    night.add_item("q")
    night.move("90s")
    assert {
        'rpatrig_trigger_last_result{trigger="slow",result="timed-out"} 1',
        'rpatrig_trigger_last_result{trigger="slow",result="stopped"} 0',
        'rpatrig_trigger_last_result{trigger="idle",result="successful"} 0',
        'rpatrig_trigger_last_duration_seconds{trigger="bad"} 1800',
        'rpatrig_trigger_last_success_timestamp_seconds{trigger="idle"} 0',
        'rpatrig_trigger_next_fire_timestamp_seconds{trigger="good"} 1803978000',
        'rpatrig_trigger_next_fire_timestamp_seconds{trigger="ending"} 0',
        'rpatrig_trigger_next_fire_timestamp_seconds{trigger="pay"} 0',
        "# TYPE rpatrig_trigger_failures_total counter",
        'rpatrig_trigger_failures_total{trigger="slow"} 1',
        'rpatrig_jobs{state="stopped"} 1',
        'rpatrig_jobs{state="timed-out"} 1',
        'rpatrig_queue_oldest_item_age_seconds{queue="q"} 90',
        'rpatrig_queue_oldest_item_age_seconds{queue="empty"} 0',
    } <= set("".join(night.do(metrics.lines)).splitlines())


def test_the_dashboard_shows_timeouts_and_timers_and_only_the_first_problems(night):
    def drawn(found, height):
        console = Console(file=io.StringIO(), width=80)
        console.print(dashboard.draw(found, 80, height))
        return console.file.getvalue()

    found = night.do(status.status, dashboard.ROWS)
    assert ["slow", "in", "23h", "✗"] in [line.split()[:4] for line in drawn(found, None).splitlines()]
    assert "stop in 1h" in drawn(found, None)
    for height, more in ((12, 299), (24, 297), (45, 295)):
        shown = drawn(found._replace(problems=found.problems * 150), height)
        assert f"and {more} more (see `rpatrig status --check`)" in shown
        assert len(shown.splitlines()) <= height


def test_the_commands_give_the_last_result(cli):
    fire_two(cli)
    cli.env["RPATRIG_NOW"] = NINE
    cli("trigger", "add", "never", "--every", "1d", "--", "echo", "a b")
    cli("tick", "--wait")
    rows = cli.json("history")
    assert [(row["trigger"], row["last_state"], row["usual_duration"] is None) for row in rows] == [
        (ODD, "successful", False),
        ("report", "successful", False),
        ("never", None, True),
    ]
    shown = cli("history", ODD).stdout
    assert (shown.count(ODD_SHOWN), "\x1b" in shown, shown.splitlines()[-1].split()[1]) == (2, False, "successful")
    assert [row["last_result"] for row in cli.json("trigger", "list")] == ["successful", None, "successful"]
    assert "echo 'a b'" in cli("trigger", "show", "never").stdout
    assert "not in the past" in cli.refused("history", "--since", "+1h")
