"""The Python API."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

import rpatrig
from rpatrig.engine.setup import queues


@pytest.fixture
def invoices(world):
    world.do(queues.create, "invoices", {"unique": True, "retries": 1})
    with rpatrig.connect(world.location) as db:
        yield db.queue("invoices")


def fill(queue, count):
    return queue.add_many(({"n": n} for n in range(count)), reference_field="n")


def test_work_records_outputs_and_both_kinds_of_failure(world, invoices):
    def pay(item):
        if item.reference == "1":
            raise rpatrig.BusinessError("no IBAN")
        return {"share": {2: 3}[item.data["n"]]}

    assert fill(invoices, 3) == 3
    assert invoices.work(pay) == 4
    assert [(item.state, item.attempts, item.reason, item.output) for item in map(world.item, (1, 2, 3))] == [
        ("failed", 2, "KeyError: 0", None),
        ("failed", 1, "no IBAN", None),
        ("successful", 1, None, '{"share":3}'),
    ]


def test_add_evaluates_the_trigger_and_refuses_a_duplicate(world, invoices):
    world.add_trigger("t", queue="invoices")
    invoices.add({}, reference="later", postpone=datetime.now(UTC) + timedelta(hours=1))
    assert world.states() == []
    assert invoices.add({"number": "A-17"}, reference="A-17", priority="high") == 2
    assert world.states() == ["pending"]
    with pytest.raises(rpatrig.DuplicateError, match="item 2"):
        invoices.add({}, reference="A-17")


@pytest.mark.parametrize("bad", [[1], {"n": float("nan")}, {"n": object()}, {"n": 9, 1: 1, "1": 2}, {"other": 1}])
def test_one_bad_row_adds_nothing(invoices, bad):
    with pytest.raises(rpatrig.RpatrigError, match="row 2"):
        invoices.add_many([{"n": 1}, bad], reference_field="n")
    assert invoices.counts()["new"] == 0


def test_an_output_that_is_not_json_does_not_make_done_work_a_failure(world, invoices):
    fill(invoices, 1)
    assert invoices.work(lambda item: object()) == 1
    assert (world.item(1).state, "not kept" in world.item(1).reason) == ("successful", True)


def test_an_interrupt_in_a_batch_keeps_what_was_done_and_returns_what_was_not_begun(world, invoices):
    def pay(item):
        if item.id == 3:
            raise KeyboardInterrupt

    world.do(queues.edit, "invoices", {"retries": 0})
    fill(invoices, 5)
    with pytest.raises(KeyboardInterrupt):
        invoices.work(pay, batch=10)
    states = [(item.state, item.attempts) for item in map(world.item, range(1, 6))]
    assert states == [("successful", 1), ("successful", 1), ("abandoned", 1), ("new", 0), ("new", 0)]


def test_a_failure_limit_spares_the_rest(world, invoices):
    world.do(queues.edit, "invoices", {"retries": 0})
    fill(invoices, 8)
    with pytest.raises(rpatrig.RpatrigError, match="5 attempts failed in a row"):
        invoices.work(lambda item: 1 / 0, failure_limit=5, batch=8)
    assert world.counts("invoices") == {"failed": 5, "new": 3}


def test_a_handler_may_add_items(invoices):
    fill(invoices, 1)
    assert invoices.work(lambda item: item.id < 3 and invoices.add({}, reference=f"after {item.id}")) == 3


def test_a_missing_file_or_queue_is_an_error(world, tmp_path):
    with pytest.raises(rpatrig.NotFoundError):
        rpatrig.connect(tmp_path / "missing.db")
    with rpatrig.connect(world.location) as db, pytest.raises(rpatrig.NotFoundError):
        db.queue("typo")


def test_eight_processes_get_each_of_20000_items_exactly_once(world, invoices, tmp_path):
    fill(invoices, 20_000)
    code = "import rpatrig, sys; rpatrig.connect(sys.argv[1]).queue('invoices').work(lambda i: print(i.id), batch={})"
    outputs = [tmp_path / f"worker-{number}" for number in range(8)]
    workers = []
    for output, batch in zip(outputs, [1, 1, 1, 1, 5, 5, 10, 10], strict=True):
        with output.open("w") as file:
            workers.append(subprocess.Popen([sys.executable, "-c", code.format(batch), world.location], stdout=file))
    assert [worker.wait(300) for worker in workers] == [0] * 8
    assert sorted(int(line) for output in outputs for line in output.read_text().split()) == list(range(1, 20_001))
    assert world.counts("invoices") == {"successful": 20_000}


def test_an_async_handler_is_refused_and_no_item_is_touched(world, invoices):
    async def pay(item): ...

    fill(invoices, 2)
    with pytest.raises(rpatrig.RpatrigError, match="coroutine"):
        invoices.work(pay)
    assert (world.counts("invoices"), world.item(1).attempts) == ({"new": 2}, 0)


def test_counts_has_plain_strings_as_keys(invoices):
    assert repr(invoices.counts()) == "{'new': 0, 'in-progress': 0, 'successful': 0, 'failed': 0, 'abandoned': 0}"
