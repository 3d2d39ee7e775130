from itertools import islice

from rpatrig.engine.reports import agenda
from rpatrig.engine.setup import calendars
from rpatrig.model.times import DAY
from tests.support.world import at


def entries(world, days, most=None, **options):
    return world.do(lambda tx: list(islice(agenda.entries(tx, tx.now + days * DAY, **options), most)))


def test_the_agenda_is_what_then_happens(world):
    world.do(calendars.add, "week", {"weekend": "sat,sun"})
    world.add_trigger("skips", cron="0 9 * * *", calendar="week", strategy="no-limit")
    world.add_trigger("moves", cron="0 7 * * *", calendar="week", on_holiday="next", strategy="no-limit")
    world.add_trigger("ends", every="20h", disable_at="+2d", timezone="Asia/Tokyo", strategy="no-limit")
    world.add_trigger("off", every="1h", disabled=True)
    world.add_trigger("pay", queue="invoices")
    planned = entries(world, 7)
    for entry in planned:
        world.now = entry.occurrence.at
        world.tick()
    firings = [(each.occurrence.at, each.trigger.name) for each in planned if each.occurrence.action == "fire"]
    assert firings == [(job.scheduled_for, job.trigger) for job in world.jobs()]
    assert [each.occurrence.action for each in planned if each.occurrence.reason] == [*["move", "skip"] * 2, "fire"]
    assert world.events(kind="missed") == []


def test_an_every_second_trigger_streams_or_folds_into_days(world):
    world.do(calendars.add, "short", {"weekend": "tue"})
    world.add_trigger("busy", every="1s", calendar="short", disable_at="2027-03-03T00:10Z")
    assert [each.occurrence.at - world.now for each in entries(world, 3650, 3)] == [1, 2, 3]
    folded = entries(world, 7, fold_above=100)
    assert [(each.occurrence.action, each.times) for each in folded] == [
        ("fire", 57599),
        ("skip", 86400),
        ("fire", 600),
    ]
    assert folded[-1].last == at("2027-03-03T00:09:59Z")
