"""The status screen."""

import io

import pytest
from rich.cells import cell_len
from rich.console import Console

from rpatrig.cli.screens import dashboard
from rpatrig.engine.reports import status
from tests.support.two_triggers import ODD


@pytest.mark.parametrize(("width", "height"), [(80, 24), (140, 50), (40, 12)])
def test_the_dashboard_fits_its_terminal(world, width, height):
    for number in range(12):
        world.add_trigger(f"{ODD}{number}" * 4, queue=f"队列{number}" * 20)
        world.add_item(f"队列{number}" * 20)
    world.tick("2h")
    console = Console(file=io.StringIO(), width=width)
    console.print(dashboard.draw(world.do(status.status, dashboard.ROWS), width, height))
    lines = console.file.getvalue().splitlines()
    assert len(lines) <= height
    assert max(map(cell_len, lines)) <= width
    assert any(line.startswith("Recent alerts") for line in lines)


def test_a_narrow_dashboard_keeps_each_queues_name_and_counts(world):
    world.add_trigger("t", queue="payments")
    world.add_items("payments", 12)
    console = Console(file=io.StringIO(), width=40)
    console.print(dashboard.draw(world.do(status.status, dashboard.ROWS), 40, 30))
    assert ["payments", "12", "0", "0", "0", "0"] in [line.split() for line in console.file.getvalue().splitlines()]
