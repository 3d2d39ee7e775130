"""A job that names no account gets one with secrets only if that is pooled, or its folder has no other kind."""

import pytest

from rpatrig.engine.jobs import job_control
from rpatrig.engine.setup import apply as applying
from rpatrig.engine.setup import export, fleet
from rpatrig.formats.setup.setup_file import read_setup, write_setup
from rpatrig.model.definitions import Account
from rpatrig.model.errors import RpatrigError
from rpatrig.store import catalog

NEVER = "0 0 1 1 *"
SECRET = {"env-file": "/etc/erp.env"}


def start(world, name="t", jobs=4, **options):
    world.add_trigger(name, cron=NEVER, jobs=jobs, **options)
    world.do(job_control.start_now, name, {})
    world.tick()
    return [job.account for job in world.jobs(trigger=name)]


def apply(world, text, **options):
    return world.do(applying.apply, applying.Request(read_setup(text), "/", **options))


def test_accounts_with_an_environment_file_or_a_user_go_only_to_jobs_that_name_them(world):
    world.do(fleet.add, Account, "erp-robot", SECRET)
    world.do(fleet.add, Account, "as-nobody", {"os-user": "nobody"})
    world.do(fleet.add, Account, "plain", {})
    assert start(world) == ["default", "plain"] * 2
    assert start(world, "by-machine", 1, machine="default") == ["default"]
    assert start(world, "named", 1, account="erp-robot") == ["erp-robot"]


def test_a_pooled_account_is_shared_until_it_is_taken_out_of_the_pool(world):
    world.do(fleet.add, Account, "erp-robot", SECRET | {"pooled": True})
    assert start(world) == ["default", "erp-robot"] * 2
    world.do(fleet.edit, Account, "erp-robot", {"pooled": False})
    world.end(2)
    assert world.job(rerun := world.do(job_control.rerun, 2)).account is None
    world.tick()
    assert world.job(rerun).account == "default"


def test_a_folder_with_no_other_kind_uses_its_accounts_with_secrets(world):
    apply(
        world,
        """[folders.finance]
        [accounts.erp-robot]
        env-file = "/etc/erp.env"
        folder = ["finance"]
        [machines.default]
        runtimes = 8
        folder = ["default", "finance"]""",
    )
    assert start(world, jobs=2, folder="finance") == ["erp-robot"] * 2


@pytest.mark.parametrize("how", ["deleted", "unassigned"])
def test_the_last_plain_account_cannot_be_taken_from_triggers_that_would_then_get_secrets(world, how):
    world.do(fleet.add, Account, "erp-robot", SECRET)
    world.do(fleet.add, Account, "plain", {})
    apply(world, "[folders.other]")
    world.do(fleet.edit, Account, "default", {"folder": ["other"]})
    world.add_trigger("report", cron=NEVER)
    with pytest.raises(RpatrigError, match="report"):
        if how == "deleted":
            world.do(fleet.delete, Account, "plain")
        else:
            world.do(fleet.assign, "default", Account, "plain", assigned=False)


def test_a_resumed_job_does_not_get_secrets_that_its_account_was_given_meanwhile(world):
    world.do(fleet.add, Account, "erp-robot", {})
    assert start(world, jobs=2) == ["default", "erp-robot"]
    world.do(job_control.suspend, 2, None)
    world.end(2)
    world.do(fleet.edit, Account, "erp-robot", SECRET)
    world.do(job_control.resume, world.job(2), "ada")
    world.tick()
    assert (world.job(2).state, world.job(2).account) == ("running", "default")


def test_pooled_survives_export_and_apply(world):
    world.do(fleet.add, Account, "erp-robot", SECRET | {"pooled": True})
    text = write_setup(world.do(export.export))
    world.do(fleet.edit, Account, "erp-robot", {"pooled": False})
    apply(world, text)
    assert catalog.get(world.db, Account, "erp-robot").pooled


def test_a_real_job_that_names_no_account_never_sees_the_password(cli):
    cli("account", "add", "erp-robot", "--env-file", cli.write("erp.env", "ERP_PASSWORD=correct-horse\n"))
    cli("trigger", "add", "t", "--at", "now", "--jobs", 3, "--shell", 'echo "[$ERP_PASSWORD]" >> seen')
    cli("tick", "--wait")
    assert cli.lines("seen") == ["[]"] * 3
