"""Only an approval starts a job that needs one."""

import pytest

from rpatrig.engine.jobs import approvals, job_control
from rpatrig.engine.scheduler import pause
from rpatrig.model.errors import ConflictError


@pytest.fixture
def pay(watched):
    watched.add_trigger("pay", cron="0 9 * * *", approval=True, retries=1)
    watched.add_trigger("book", after="pay")
    watched.tick("1h")
    return watched


def approve(world, job_id):
    world.do(approvals.approve, job_id, "checked")
    world.tick()


def test_nothing_else_starts_it_and_each_request_is_sent(pay):
    with pytest.raises(ConflictError, match="job approve 1"):
        pay.do(job_control.resume_by_hand, 1)
    pay.do(job_control.start_now, "pay", {}, force=True)
    pay.tick("1d")
    # Its next time is skipped, which blocks that run's step.
    assert (pay.states(), pay.sent_kinds()) == (["suspended"] * 2, [*["approval-needed"] * 2, "blocked"])
    approve(pay, 1)
    job = pay.job(1)
    assert (job.state, job.resume_at, job.approved_by) == ("running", None, pay.engine.caller.user)
    assert [each.detail for each in pay.events(kind="audit", job_id=1)] == ["checked"]


def test_a_retry_inherits_the_approval_and_a_rerun_needs_its_own(pay):
    approve(pay, 1)
    pay.run("pay", 1)
    pay.tick("1m")
    pay.run("pay", 1)
    pay.do(job_control.rerun, 2)
    pay.tick()
    assert pay.states() == ["faulted", "faulted", "suspended"]


def test_a_rejection_blocks_what_follows_and_a_time_out_also_alerts(pay):
    pay.edit_trigger("pay", approval_timeout="1h")
    pay.do(approvals.reject, 1, "the totals differ")
    assert (pay.job(1).state, pay.steps("pay")["book"]) == ("stopped", "blocked")
    pay.do(job_control.rerun, 1)
    pay.move("1h")
    with pytest.raises(ConflictError, match="no longer"):
        approve(pay, 2)
    pay.tick()
    assert (pay.states(), pay.sent_kinds()[2:]) == (["stopped"] * 2, ["approval-timed-out"])


def test_editing_the_command_voids_an_unused_approval(pay):
    pay.do(pause.set_paused, None, paused=True)
    approve(pay, 1)
    pay.edit_trigger("pay", shell="./pay-twice.sh")
    pay.do(pause.set_paused, None, paused=False)
    pay.tick()
    assert (pay.states(), pay.job(1).approved_by) == (["suspended"], None)


def test_a_retry_does_not_inherit_an_approval_of_another_command(pay):
    approve(pay, 1)
    pay.edit_trigger("pay", shell="./pay-twice.sh")
    pay.run("pay", 1)
    pay.tick("1m")
    assert pay.states() == ["faulted", "suspended"]


def test_asking_for_approvals_holds_the_jobs_that_are_pending(world):
    world.add_trigger("pay", manual=True)
    world.do(job_control.start_now, "pay", {})
    world.edit_trigger("pay", approval=True)
    world.tick()
    assert world.states() == ["suspended"]


def test_a_suspended_job_whose_command_was_edited_resumes_only_with_a_new_approval(pay):
    approve(pay, 1)
    pay.do(job_control.suspend, 1, None)
    pay.run("pay")
    pay.edit_trigger("pay", shell="./pay-twice.sh")
    pay.do(job_control.resume_by_hand, 1)
    pay.tick()
    assert pay.job(1).awaits_approval
    approve(pay, 1)
    assert (pay.job(1).state, pay.job(1).runs) == ("running", 2)


def test_it_cannot_be_approved_once_its_upstream_has_failed_after_all(pay):
    pay.edit_trigger("book", approval=True)
    approve(pay, 1)
    pay.run("pay")
    pay.do(job_control.rerun, 1)
    approve(pay, 3)
    pay.run("pay", 65)
    with pytest.raises(ConflictError, match='"pay" failed'):
        approve(pay, 2)
