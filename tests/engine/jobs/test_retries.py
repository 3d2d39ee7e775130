"""Each try is a new job, and only the last is told."""

import pytest

from rpatrig.engine.jobs import job_control
from rpatrig.engine.setup import triggers
from rpatrig.model.errors import ConflictError
from rpatrig.model.states import EndKind


@pytest.fixture
def backup(watched):
    watched.add_trigger("backup", cron="0 9 * * *", retries=2, alert_pending="30s", disable_after_faults=2)
    watched.add_trigger("page", after_failure="backup")
    watched.tick("1h")
    return watched


def test_the_waits_grow_and_only_the_last_try_counts(backup):
    for seconds in (60, 120):
        backup.run("backup", 1)
        backup.tick(f"{seconds - 1}s")
        assert (backup.running(), backup.sent(), backup.problems()) == ([], [], [])
        backup.tick("1s")
    backup.run("backup", 1)
    assert [(job.attempt, job.retry_of) for job in backup.jobs(trigger="backup")] == [(1, None), (2, 1), (3, 2)]
    assert (backup.running(), backup.sent_kinds(), backup.trigger("backup").faults) == (["page"], ["job-faulted"], 1)


def test_a_try_that_succeeds_leaves_no_trouble(backup):
    backup.run("backup", 1)
    backup.tick("1m")
    backup.run("backup")
    assert (backup.steps("backup"), backup.alerts()) == ({"backup": "successful", "page": "not-needed"}, [])


@pytest.mark.parametrize("abandoned_too", [False, True])
@pytest.mark.parametrize(
    ("ending", "may_be_done"),
    [
        ({"exit_code": 65}, False),
        ({"exit_code": 143, "stopped": True, "by_operator": True}, False),
        ({"exit_code": 137, "killed": True}, True),
        ({"exit_code": None, "how": EndKind.LOST}, True),
    ],
)
def test_what_is_wrong_stopped_or_may_be_done_is_not_retried(backup, ending, may_be_done, abandoned_too):
    backup.edit_trigger("backup", retry_abandoned=abandoned_too)
    backup.run("backup", **ending)
    assert len(backup.jobs(trigger="backup")) == 1 + (may_be_done and abandoned_too)


def test_a_rerun_takes_the_place_of_a_waiting_retry_but_not_of_a_running_one(backup):
    backup.run("backup", 1)
    backup.do(job_control.rerun, 1)
    backup.tick()
    backup.run("backup", 1)
    backup.tick("1m")
    assert (backup.states(), backup.alerts()) == (["faulted", "stopped", "faulted", "running"], [])
    with pytest.raises(ConflictError, match="retried as job 4"):
        backup.do(job_control.rerun, 1)


@pytest.mark.parametrize("options", [{"disabled": True}, {"disable_at": "+10s"}])
def test_disabling_calls_a_waiting_retry_off_and_the_failure_is_then_told(backup, options):
    backup.run("backup", 1)
    backup.edit_trigger("backup", **options)
    backup.tick("1m")
    assert (backup.job(2).state, backup.running(), backup.sent_kinds()) == ("stopped", ["page"], ["job-faulted"])
    backup.do(triggers.enable, "backup")
    assert backup.problems() == ["job-faulted"]
