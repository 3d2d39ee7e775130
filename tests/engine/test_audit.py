"""Every act of a person is on record, with who did it, for good."""

from rpatrig.engine.items import end_claims
from rpatrig.engine.jobs import job_control
from rpatrig.engine.reports import shapes
from rpatrig.engine.scheduler import pause
from rpatrig.engine.setup import processes
from rpatrig.model import times
from rpatrig.store import jobs
from rpatrig.system import surroundings


def test_each_act_names_the_person_behind_sudo_and_outlasts_the_history(world, monkeypatch):
    world.add_trigger("pay", queue="q")
    world.add_items("q", 3)
    world.tick()
    world.finish(world.claim("q", 1))
    world.do(job_control.suspend, 1, None)
    world.end(1)
    monkeypatch.setenv("SUDO_USER", "maria")
    world.restart()

    world.do(job_control.resume_by_hand, 1)
    world.do(job_control.start_now, "pay", {}, force=True)
    world.do(end_claims.to_complete(str(world.claim("q").id), None).apply, confirmed=True)
    world.do(end_claims.to_fail(str(world.claim("q").id), "no such IBAN", business=True).apply, confirmed=True)
    world.edit_trigger("pay", shell="./pay.sh")
    world.do(processes.edit, "pay", {"umask": "077"})
    world.do(pause.set_paused, None, paused=True)
    world.do(job_control.stop, 1)
    for when in ("100d", "1d", "1m"):
        world.tick(when)

    who = f" by maria (as {surroundings.caller().user})"
    acts = [each.message.removesuffix(who) for each in world.events(kind="audit", trigger="pay") if who in each.message]
    assert acts[:6] == [
        "job 1 was resumed",
        'trigger "pay" was started (job 3)',
        'Item 2 of queue "q", in-progress, was completed',
        'Item 3 of queue "q", in-progress, was failed for good',
        *['process "pay" was edited'] * 2,
    ]
    assert f"everything was paused{who}" in [each.message for each in world.events(kind="audit")]
    shown = shapes.item(world.item(1), times.zone("UTC"))
    assert (jobs.find(world.db, 1), shown["trigger"], shown["ended_at"]) == (None, "pay", "2027-03-01T08:00:00+00:00")
