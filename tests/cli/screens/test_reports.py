"""What holds for `status`, `trigger why` and `agenda` alike."""

import pytest
from rich.cells import cell_len

from tests.support.two_triggers import NINE, ODD_SHOWN, fire_two


@pytest.mark.parametrize(
    ("command", "column"), [(["status"], "in 1d"), (["trigger", "why"], "✓ fired"), (["agenda"], "✓ fires")]
)
def test_names_stay_text_and_columns_line_up(cli, command, column):
    fire_two(cli)
    shown = cli(*command, now=NINE).stdout
    assert ODD_SHOWN in shown
    assert "\x1b" not in shown
    assert " \n" not in shown
    starts = [cell_len(line.partition(column)[0]) for line in shown.splitlines() if column in line]
    assert len(starts) >= 2
    assert len(set(starts)) == 1
    assert not {"host", "local", "machine", "account", "folder"} & set(shown.lower().split())


def test_mistakes_are_refused(cli):
    assert "no state file" in cli.refused("status", "--check")
    assert list(cli.directory.iterdir()) == []
    cli("trigger", "add", "report", "--queue", "invoices", "--", "true")
    assert "needs a terminal" in cli.refused("status", "--watch", status=2)
    assert "cannot be combined" in cli.refused("status", "--prometheus", "--json", status=2)
    assert 'Did you mean "report"' in cli.refused("trigger", "why", "reprot")
    assert "is not a time" in cli.refused("trigger", "why", "--at", "teatime")
    assert "follows its queue" in cli.refused("agenda", "--trigger", "report")
