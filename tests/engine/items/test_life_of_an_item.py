"""The life of an item."""

import pytest

from rpatrig.engine.items import add_items, claims, item_control
from rpatrig.engine.items.worker import Worker
from rpatrig.engine.setup import queues
from rpatrig.model.errors import DuplicateError, OutageError, RpatrigError, UnconfirmedError
from rpatrig.model.items import HIGH, LOW, NORMAL, Outcome
from tests.support.world import given


def create(world, **options):
    world.do(queues.create, "q", given(**options))


def bulk(world, references, **options):
    rows = ((line, "{}", reference, NORMAL, None, None) for line, reference in enumerate(references, 1))
    return add_items.add_many(world.engine, "q", rows, **options)


def retry(world, *ids, confirmed=False):
    return world.do(lambda tx: item_control.retry(tx, item_control.by_ids(tx, ids), confirmed=confirmed))


def delete(world, *ids):
    return world.do(lambda tx: item_control.delete(tx, item_control.by_ids(tx, ids)))


def test_claim_order(world):
    create(world)
    soon, later = world.now + 60, world.now + 120
    for name, options in {
        "low": {"priority": LOW},
        "older": {},
        "newer": {},
        "postponed": {"priority": HIGH, "deadline": soon, "postpone": soon},
        "high": {"priority": HIGH},
        "low, due soon": {"priority": LOW, "deadline": soon},
        "due later": {"deadline": later},
        "due soon": {"deadline": soon},
    }.items():
        world.add_item("q", reference=name, **options)
    order = [world.claim("q").reference for _ in range(6)]
    assert order == ["due soon", "due later", "low, due soon", "high", "older", "newer"]
    world.move("1m")
    assert [world.claim("q").reference for _ in range(2)] == ["postponed", "low"]


def test_nothing_is_retried_by_default(world):
    create(world)
    world.add_item("q")
    world.finish(world.claim("q"), "application")
    assert (world.counts("q"), len(world.alerts())) == ({"failed": 1}, 1)


def test_a_business_failure_is_final_and_raises_no_alert(world):
    create(world, retries=3)
    world.add_item("q")
    world.finish(world.claim("q"), "business")
    assert (world.counts("q"), world.alerts()) == ({"failed": 1}, [])


def test_retries_wait_for_their_delay_and_every_attempt_is_kept(world):
    create(world, retries=2, retry_delay="5m")
    world.add_item("q")
    for _ in range(3):
        world.finish(world.claim("q"), "application")
        assert world.claim("q") is None
        world.move("5m")
    history = world.do(claims.history, world.item(1))
    assert [(each.number, each.state, each.reason) for each in history] == [
        (number, "failed", "it went wrong") for number in (1, 2, 3)
    ]
    assert len(world.alerts()) == 1


def test_postponing_uses_up_no_retry(world):
    create(world, retries=1)
    world.add_item("q")
    world.do(claims.postpone, world.claim("q"), world.now + 60)
    assert world.claim("q") is None
    world.move("1m")
    world.finish(world.claim("q"), "application")
    assert world.counts("q") == {"new": 1}


@pytest.mark.parametrize(("retries", "state", "alerts"), [(0, "abandoned", 1), (1, "new", 0)])
def test_an_item_that_its_job_left_unfinished(world, retries, state, alerts):
    create(world, retries=retries, retry_abandoned=True)
    world.add_trigger("t", queue="q")
    world.add_item("q")
    world.tick()
    world.claim("q", 1)
    world.end(1)
    assert (world.item(1).state, len(world.alerts())) == (state, alerts)


def test_a_superseded_claim_cannot_finish_the_item(world):
    create(world, retries=1, retry_abandoned=True, claim_timeout="1h")
    world.add_item("q")
    first = world.claim("q")
    world.tick("1h")
    second = world.claim("q")
    with pytest.raises(RpatrigError, match="superseded"):
        world.do(claims.resolve, first.claim)
    assert not world.finish(first)
    assert world.finish(second)


def test_a_late_worker_may_still_say_that_an_abandoned_item_was_done(world):
    create(world)
    world.add_item("q")
    item = world.claim("q")
    world.tick("24h")
    assert world.item(1).state == "abandoned"
    assert world.finish(item)
    assert world.item(1).state == "successful"


def test_an_item_stays_with_a_living_job_and_is_reported_once(world):
    create(world, retries=5, claim_timeout="10m")
    world.add_trigger("t", queue="q")
    world.add_item("q")
    world.tick()
    item = world.claim("q", 1)
    world.tick("11m")
    world.tick("11m")
    assert world.claim("q") is None
    assert [alert.kind for alert in world.alerts()] == ["item-overdue"]
    assert world.finish(item)


def test_retrying_an_abandoned_item_needs_a_yes_and_wakes_the_trigger(world):
    create(world)
    world.add_item("q")
    world.claim("q")
    world.add_trigger("t", queue="q")
    world.tick("24h")
    with pytest.raises(UnconfirmedError, match="may have been done"):
        retry(world, 1)
    retry(world, 1, confirmed=True)
    assert (world.counts("q"), world.states()) == ({"new": 1}, ["pending"])
    assert world.claim("q").attempts == 2


def test_a_successful_item_cannot_be_retried(world):
    create(world)
    world.add_item("q")
    world.finish(world.claim("q"))
    with pytest.raises(RpatrigError, match="is successful"):
        retry(world, 1, confirmed=True)


def test_a_unique_queue_needs_a_reference_and_names_the_first_holder(world):
    create(world, unique=True)
    world.add_item("q", reference="A")
    with pytest.raises(DuplicateError, match="item 1"):
        world.add_item("q", reference="A")
    with pytest.raises(RpatrigError, match="needs a reference"):
        world.add_item("q")
    with pytest.raises(RpatrigError, match="line 2 has none"):
        bulk(world, ["B", None])


@pytest.mark.parametrize(("last", "message"), [("old", "line 1201.* item 1 "), ("7", "line 1201.* line 8")])
def test_a_duplicate_in_the_last_row_adds_nothing(world, last, message):
    create(world, unique=True)
    world.add_item("q", reference="old")
    with pytest.raises(DuplicateError, match=message):
        bulk(world, [*map(str, range(1200)), last])
    assert world.counts("q") == {"new": 1}


def test_skipping_duplicates_keeps_the_order_and_needs_a_unique_queue(world):
    create(world)
    with pytest.raises(RpatrigError, match="needs a unique queue"):
        bulk(world, "ab", skip_duplicates=True)
    world.do(queues.edit, "q", {"unique": True})
    assert bulk(world, "cbc", skip_duplicates=True)[:2] == (2, 1)
    assert bulk(world, "bca", skip_duplicates=True)[:2] == (1, 2)
    assert [world.claim("q").reference for _ in range(3)] == ["c", "b", "a"]


def test_a_queue_becomes_unique_only_if_its_items_are(world):
    create(world)
    bulk(world, "aab")
    with pytest.raises(RpatrigError, match='reference "a"'):
        world.do(queues.edit, "q", {"unique": True})
    delete(world, 1)
    world.do(queues.edit, "q", {"unique": True})
    with pytest.raises(DuplicateError):
        world.add_item("q", reference="b")


def test_deleting_frees_a_reference_only_if_the_item_was_never_done(world):
    create(world, unique=True)
    bulk(world, ["paid", "wrong"])
    world.finish(world.claim("q"))
    delete(world, 1, 2)
    assert bulk(world, ["paid", "wrong"], skip_duplicates=True)[:2] == (1, 1)
    added_again = world.item(world.db.value("SELECT max(id) FROM items"))
    assert added_again.id > 2
    world.do(item_control.delete, [added_again], keep_references=True)
    assert bulk(world, ["wrong"], skip_duplicates=True).added == 0


def test_a_worker_carries_on_when_a_commit_lands_but_its_reply_is_lost(world, monkeypatch):
    world.add_trigger("t", queue="q")
    world.add_items("q", 3)
    world.tick()
    commit, replies = world.db._commit, iter([True, False])

    def commit_and_lose_the_second_reply(**options):
        commit(**options)
        if not next(replies, True):
            raise OutageError("the connection was lost")

    monkeypatch.setattr(world.db, "_commit", commit_and_lose_the_second_reply)
    seen = []
    Worker(world.engine, "q", 1, keep_trying=lambda outage: True).run(lambda item: seen.append(item.id) or Outcome())
    assert (seen, world.counts("q")) == ([1, 2, 3], {"successful": 3})


def test_an_item_that_was_ever_abandoned_keeps_its_reference_and_cannot_be_postponed(world):
    create(world, unique=True)
    bulk(world, "a")
    world.claim("q")
    world.tick("24h")
    with pytest.raises(RpatrigError, match="item retry"):
        world.do(claims.postpone, world.item(1), world.now)
    retry(world, 1, confirmed=True)
    delete(world, 1)
    assert bulk(world, "a", skip_duplicates=True).added == 0
