"""`backup`, `restore` and `copy-to`: no copy of an installation runs by itself what the original has done."""

import shutil
import time
from pathlib import Path

import pytest

import rpatrig
from rpatrig.engine.jobs import job_control
from rpatrig.engine.setup import queues
from rpatrig.model.states import EndKind
from rpatrig.store import catalog
from rpatrig.store.state_file import back_up
from tests.support.shell import eventually
from tests.support.world import World

NEVER = "0 0 1 1 *"
RUN = 'echo "$RPATRIG_JOB_ID" >> ran; echo "log of $RPATRIG_JOB_ID"'


@pytest.fixture
def site(cli):
    """The shell's state file, on the real clock, with a queue and a trigger that only runs by hand."""
    world = World(cli.location)
    world.engine.clock = time.time
    world.do(queues.create, "q", {"unique": True, "retries": 1})
    world.add_trigger("t", cron=NEVER, shell=RUN, cwd=str(cli.directory), strategy="no-limit")
    yield world
    world.engine.close()


def backup(site, name="nightly.db"):
    return back_up(site.db, str(Path(site.location).with_name(name)))


def restore(cli, site, name="nightly.db", *options):
    site.engine.close()
    return cli.json("restore", name, *options)


def start_now(site):
    return site.do(job_control.start_now, "t", {})[0]


def run_all(cli):
    cli("tick", "--wait")
    eventually(lambda: not cli.processes())


def is_paused(world):
    return bool(catalog.installation(world.db).all_paused)


def test_copy_to_refuses_while_an_item_is_in_progress(world, shared_cli, tmp_path):
    world.do(queues.create, "q", {})
    world.add_item("q")
    item = world.claim("q")
    assert "1 item still in progress" in shared_cli.refused("copy-to", "moved.db")
    assert (is_paused(world), (tmp_path / "moved.db").exists()) == (False, False)
    world.finish(item)
    shared_cli("copy-to", "moved.db")
    assert is_paused(world)


def test_a_backup_opens_paused_and_its_original_stays_as_it_was(cli, site):
    start_now(site)
    site.add_item("q", reference="A-1")
    cli("backup", "nightly.db")
    cli("--db", "nightly.db", "tick", "--wait")
    cli("--db", "nightly.db", "item", "claim", "q", status=3)
    assert (cli.lines("ran"), is_paused(site)) == ([], False)


def test_restore_lists_what_may_have_been_done_and_keeps_what_it_replaced(cli, site):
    for reference in ("held", "done", "untouched"):
        site.add_item("q", reference=reference)
    held = site.claim("q")
    start_now(site)
    backup(site)
    site.finish(held)
    site.finish(site.claim("q"))
    site.add_item("q", reference="later")
    run_all(cli)
    report = restore(cli, site)
    assert [(item["reference"], item["state"], item["before_restore"]) for item in report["items"]] == [
        ("held", "in-progress", "successful"),
        ("done", "new", "successful"),
        ("untouched", "new", "new"),
    ]
    assert [(job["id"], job["before_restore"], job["ran_here"]) for job in report["jobs"]] == [(1, "successful", True)]
    assert report["forgotten_items"] == [{"id": 4, "queue": "q", "reference": "later", "state": "new"}]
    assert (is_paused(site), Path(cli.location).stat().st_mode & 0o777) == (True, 0o600)
    assert Path(report["replaced_path"]).parent.parent == cli.directory
    with rpatrig.connect(report["replaced_path"]) as replaced:
        assert replaced.queue("q").counts()["successful"] == 2


def test_restore_says_in_words_what_to_check(cli, site):
    site.add_item("q", reference="A-17")
    backup(site)
    site.finish(site.claim("q"))
    result = cli("restore", "nightly.db")
    assert "1 (A-17)" in result.stdout
    assert "rpatrig item delete 1 --keep-reference" in result.stdout
    assert "rpatrig unpause" in result.stderr


def test_after_unpause_only_the_jobs_that_had_not_run_start_and_no_id_is_used_again(cli, site):
    start_now(site)
    site.add_trigger("timed", at="now", shell=RUN, cwd=str(cli.directory))
    site.add_trigger("unrun", cron=NEVER, shell=RUN, cwd=str(cli.directory))
    cancelled = site.do(job_control.start_now, "unrun", {})[0]
    backup(site)
    site.do(job_control.stop, cancelled)
    run_all(cli)
    site.add_item("q", reference="later")
    report = restore(cli, site)
    assert [(job["id"], job["ran_here"]) for job in report["jobs"]] == [(1, True), (2, False)]
    assert (site.add_item("q", reference="new"), start_now(site)) == (2, 4)
    cli("unpause")
    run_all(cli)
    assert sorted(cli.lines("ran")) == ["1", "2", "3", "4"]
    assert (site.job(1).state, cli("job", "logs", 1).stdout) == ("successful", "log of 1\n")
    assert Path(f"{report['replaced_path']}-work/logs/3.log").read_text() == "log of 3\n"


def test_restoring_too_old_a_backup_first_does_not_make_the_right_one_run_a_job_again(cli, site):
    backup(site, "old.db")
    start_now(site)
    backup(site)
    run_all(cli)
    restore(cli, site, "old.db")
    restore(cli, site)
    cli("unpause")
    run_all(cli)
    assert cli.lines("ran") == ["1"]


def test_restore_refuses_while_a_job_runs_and_afterwards_knows_how_it_ended(cli, site):
    site.edit_trigger("t", command=[cli.gated(then="exit 3")])
    start_now(site)
    cli("tick")
    cli.started(1)
    backup(site)
    assert "1 job still running" in cli.refused("restore", "nightly.db", "--yes")
    assert (is_paused(site), list(cli.directory.glob("*before-restore*"))) == (False, [])
    cli.release()
    eventually(lambda: not cli.processes())
    restore(cli, site)
    assert (site.job(1).state, site.job(1).exit_code) == ("faulted", 3)


def test_a_daemon_and_a_connection_that_were_open_go_on_with_the_restored_file(cli, site):
    backup(site)
    daemon = cli.daemon()
    with rpatrig.connect(cli.location) as db:
        queue = db.queue("q")
        queue.add({}, reference="forgotten")
        restore(cli, site)
        try:
            queue.add({}, reference="kept")
        except rpatrig.RpatrigError:  # It may say once that the file was replaced.
            queue.add({}, reference="kept")
    assert site.item(2).reference == "kept"
    start_now(site)
    cli("unpause")
    eventually(lambda: site.states() == ["successful"], 4)
    assert (cli.lines("ran"), daemon.poll()) == (["1"], None)


def test_a_backup_of_another_installation_needs_a_yes(cli, site):
    other = World(str(cli.directory / "other.db"))
    other.do(queues.create, "theirs", {})
    backup(other)
    other.engine.close()
    assert "another installation" in cli.refused("restore", "nightly.db")
    assert not is_paused(site)
    restore(cli, site, "nightly.db", "--yes")
    assert (is_paused(site), site.add_item("theirs")) == (True, 1)


@pytest.mark.parametrize("harm", ["missing", "overwritten", "cut short"])
def test_restore_works_on_a_state_file_that_is_missing_or_damaged(cli, site, harm):
    start_now(site)
    backup(site)
    site.engine.close()
    state = Path(cli.location)
    if harm == "missing":
        state.unlink()
    else:
        state.write_bytes(b"x" * 9000 if harm == "overwritten" else state.read_bytes()[:9000])
    report = restore(cli, site)
    assert (site.states(), is_paused(site), report["replaced_path"] is None) == (["pending"], True, harm == "missing")


def test_what_is_no_backup_is_refused_and_changes_nothing(cli, site):
    Path(cli.directory / "half.db").write_bytes(Path(backup(site)).read_bytes()[:20_000])
    cli.write("empty.db", "")
    cli.write("notes.txt", "no database\n" * 100)
    before = set(cli.directory.iterdir())
    for name in ("half.db", "empty.db", "notes.txt", "missing.db", "state.db"):
        assert name in cli.refused("restore", name, "--yes")
    assert (set(cli.directory.iterdir()), is_paused(site)) == (before, False)


def test_restore_on_postgresql_names_its_own_tools(cli, server):
    assert "pg_restore" in cli.refused("--db", server.url("postgres"), "restore", "nightly.db")


def test_a_job_that_ran_after_the_backup_does_not_run_again_after_restore_and_copy_to(cli, site):
    start_now(site)
    backup(site)
    run_all(cli)
    restore(cli, site)
    cli("copy-to", "moved.db")
    cli("--db", "moved.db", "unpause")
    cli("--db", "moved.db", "tick", "--wait")
    assert cli.lines("ran") == ["1"]
    assert "moved.db" in cli("status").stdout


def test_a_time_that_ran_after_the_backup_is_neither_fired_again_nor_missed(cli, site):
    site.add_trigger("timed", at="now", shell=RUN, cwd=str(cli.directory))
    backup(site)
    run_all(cli)
    report = restore(cli, site)
    cli("unpause")
    run_all(cli)
    assert (cli.lines("ran"), report["missed"]) == (["1"], [])
    assert [(each["trigger"], each["state"]) for each in report["forgotten_jobs"]] == [("timed", "successful")]


def test_a_job_whose_journal_is_gone_gets_its_result_from_the_replaced_file(cli, site):
    cli("trigger", "add", "slow", "--at", "now", "--", cli.gated())
    cli("tick")
    cli.started(1)
    backup(site)
    cli.release()
    run_all(cli)
    shutil.rmtree(f"{cli.location}-work/ended")
    restore(cli, site)
    assert (site.job(1).state, site.job(1).exit_code) == ("successful", 0)


def test_restore_offers_no_command_to_delete_an_item_that_was_still_waiting(cli, site):
    site.add_item("q", reference="A-17")
    backup(site)
    printed = cli("restore", "nightly.db").stdout
    assert ("1 (A-17)" in printed, "item delete" in printed) == (True, False)


def test_restore_of_a_file_that_is_no_backup_asks_for_one(cli, site):
    cli.write("notes.txt", "some notes")
    assert "`rpatrig backup` made" in cli.refused("restore", "notes.txt")


def test_following_the_events_goes_on_after_a_restore(cli, site):
    backup(site)
    with open(cli.directory / "followed", "w") as file:
        cli.start("events", "--follow", stdout=file)
    eventually(lambda: cli.lines("followed"))
    restore(cli, site)
    cli("queue", "create", "later")
    eventually(lambda: any('"later" was added' in line for line in cli.lines("followed")))


def test_unpause_asks_before_it_revives_an_installation_that_was_moved(cli, site):
    cli("copy-to", "moved.db")
    assert "moved.db" in cli.refused("unpause")
    assert is_paused(site)
    cli("unpause", "--yes")
    assert not is_paused(site)


def test_a_job_that_faulted_with_exit_status_0_is_not_made_successful_by_the_replaced_file(cli, site):
    start_now(site)
    site.tick()
    backup(site)
    site.end(1, 0, how=EndKind.FAILURE_LIMIT, reason="five attempts failed")
    restore(cli, site)
    assert site.states() == ["faulted"]
