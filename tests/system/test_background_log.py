"""A failure that a background process works around leaves a trace."""

import pytest

from rpatrig.system.background_log import logged


def test_an_expected_failure_is_logged_privately_and_any_other_is_raised(tmp_path):
    with logged(str(tmp_path), "remove a log", OSError):
        raise OSError("it is stuck")
    with pytest.raises(KeyError), logged(str(tmp_path), "remove a log", OSError):
        raise KeyError
    log = tmp_path / "background.log"
    assert [line.partition("] ")[2] for line in log.read_text().splitlines()] == [
        "WARNING could not remove a log: it is stuck"
    ]
    assert log.stat().st_mode & 0o777 == 0o600
