"""How chains are shown by `trigger graph`, `why`, `agenda`, `status` and `history`."""

import io
import re

import pytest
from rich.cells import cell_len
from rich.console import Console

from rpatrig.cli.screens import dashboard, mermaid, rails
from rpatrig.cli.screens import graph as graph_screen
from rpatrig.cli.screens import history as history_screen
from rpatrig.engine.reports import agenda, history, status
from rpatrig.engine.reports.chains import graph
from rpatrig.engine.reports.why.explanation import explain_all, explain_one
from rpatrig.engine.setup import queues, triggers
from rpatrig.engine.triggers.chains import by_hand
from rpatrig.model.errors import InvalidError
from rpatrig.model.states import Condition, Failure
from tests.support.world import at

NINE = at("2027-03-01T09:00Z")


@pytest.fixture
def close(world):
    world.do(queues.create, "invoices", {})
    world.add_trigger("extract", cron="0 9 * * *")
    for name in ("ledger", "assets"):
        world.add_trigger(name, after="extract", lock="erp")
    world.add_trigger("pay", after=["ledger", "assets"], approval=True, due="11:00")
    world.add_trigger("notify", after_failure="extract")
    world.add_trigger("report", cron="30 9 * * *", after="ledger", after_queue="invoices")
    return world


def rows(world, name=None, when=None):
    found = world.do(lambda tx: [row for chain in graph.chains(tx, name, when) for row in graph.as_json(tx, chain)])
    return {row["trigger"]: row for row in found}


def states(world, name=None, when=None):
    return {name: row["state"] for name, row in rows(world, name, when).items()}


def drawn(world, name):
    def draw(tx):
        return [line.plain for line in graph_screen.draw(tx, graph.chains(tx, name, None)[0], Console(), 80)]

    return world.do(draw)


def why(world, name, when=None):
    return world.do(explain_one, name, when)


def status_screen(world):
    console = Console(file=io.StringIO(), width=80)
    console.print(dashboard.draw(world.do(status.status, dashboard.ROWS), 80, 23))
    return console.file.getvalue()


def history_lines(world):
    found = world.do(lambda tx: list(history_screen.draw(history.History(tx, tx.now - 7200), None, [], (120, 40))))
    return [line.plain for line in found]


def up_to_the_approval(world):
    world.tick("1h")
    for name in ("extract", "assets", "ledger"):
        world.run(name)


def test_the_graph_has_each_steps_state_and_what_holds_it(close):
    assert set(states(close).values()) == {None}
    close.tick("1h")
    close.run("extract")
    close.tick("30m")
    assert {name: (row["state"], row["reason"]) for name, row in rows(close, "pay").items()} == {
        "extract": ("successful", None),
        "notify": ("not-needed", '"extract" succeeded'),
        "assets": ("running", "job 2"),
        "ledger": ("pending", 'job 3: lock "erp" is held by job 2 of "assets"'),
        "pay": ("waiting", 'waits for "assets", "ledger"'),
        "report": ("waiting", 'waits for "ledger"'),
    }
    lines = drawn(close, "extract")
    assert [line.split("  ")[0] for line in lines if "●" in line] == ["●", "├┄●", "├─●", "● │", "├─●", "●"]
    assert len(lines) < 24
    assert list(rows(close, "report")) == ["ledger", "report"]


def test_a_date_means_that_days_run_and_asking_puts_nothing_on_record(close):
    close.tick("1h")
    close.run("extract", 1)
    close.tick("1d")
    assert [states(close, "pay", day)["pay"] for day in ("2027-03-01", None, "2027-03-09")] == [
        "blocked",
        "waiting",
        None,
    ]
    close.do(triggers.disable, "extract")
    close.move("2d")
    before = close.db.value("SELECT count(*) FROM steps")
    assert "No run for Thu 2027-03-04 09:00:00" in drawn(close, "pay")
    assert why(close, "pay").verdict.kind == "disabled"
    assert states(close, "pay", "2027-03-03")["pay"] is None
    assert close.db.value("SELECT count(*) FROM steps") == before


def test_odd_names_cannot_act_on_a_terminal_or_on_mermaid(world):
    odd = 'a"] --> <b>`x` %% ' + "日本" * 20
    world.add_trigger(odd, manual=True)
    world.add_trigger("end", after=odd)
    world.start(odd)
    lines = list(mermaid.flowchart(world.do(graph.chains, None, None)))
    assert re.fullmatch(r'    t0\(\["[\w #;-]+<br>running"\]\):::cyan', lines[1])
    assert "    t0 --> t1" in lines
    assert max(map(cell_len, drawn(world, "end")[1:])) <= 80


def test_a_long_chain_and_a_wide_fan_in_stay_narrow():
    names, after = [f"s{n}" for n in range(1000)], Condition.SUCCESS
    long = {name: {names[n - 1]: after} if n else {} for n, name in enumerate(names)}
    wide = {"root": {}, **{name: {"root": after} for name in names}, "join": dict.fromkeys(names, after)}
    pairs = {"root": {}, **{name: {"root": after} for name in names}, **{f"{n}'": {n: after} for n in names}}
    assert [max(len(row.beside) for row in rails.rows(each)) for each in (long, wide, pairs)] == [1, 3, 17]


def test_why_names_what_a_step_waits_for_and_the_way_out(close):
    assert why(close, "pay").verdict.kind == "not-due"
    close.tick("1h")
    assert why(close, "pay").verdict.working == ('held up at "extract", running: job 1',)
    close.run("extract", 1)
    close.tick("30m")
    for name in ("pay", "report"):
        verdict = why(close, name, "2027-03-01").verdict
        assert (verdict.kind, "job rerun 1" in verdict.hint) == ("blocked", True)
    close.do(by_hand.waive, "extract", NINE, "done by hand")
    verdicts = close.do(lambda tx: {each.trigger.name: each.verdict.kind for each in explain_all(tx, None)})
    assert [verdicts[name] for name in ("extract", "ledger", "report")] == ["waived", "fired", "waiting"]
    assert why(close, "pay", "2027-03-05").verdict.kind == "will-wait"


def test_why_says_that_a_time_is_late(close):
    up_to_the_approval(close)
    assert (why(close, "pay").late, why(close, "pay").waits[0].kind) == (None, "approval")
    close.tick("3h")
    assert why(close, "pay").late.message == "It was due by 2027-03-01T11:00:00+00:00, and has not succeeded"


def test_why_answers_for_a_manual_trigger_by_when_it_was_started(world):
    world.add_trigger("refund", manual=True)
    assert "start-now refund" in why(world, "refund").verdict.hint
    world.start("refund")
    world.move("1d")
    kinds = [why(world, "refund", when).verdict.kind for when in (None, "2027-03-01", "2027-03-02")]
    assert kinds == ["fired", "fired", "no-run"]
    with pytest.raises(InvalidError, match="started by hand"):
        world.do(agenda.with_times, "refund")


def test_the_agenda_has_the_steps_of_each_time(close):
    def listed(*only):
        found = close.do(lambda tx: list(agenda.entries(tx, tx.now + 86400, [close.trigger(name) for name in only])))
        return [(row["trigger"], row["action"], row["waits_for"]) for row in map(agenda.as_json, found)]

    assert [name for name, *_ in listed()] == ["extract", "notify", "assets", "ledger", "pay", "report"]
    assert listed("pay", "report") == [
        ("pay", "follow", "after assets, ledger"),
        ("report", "fire", "after ledger, after queue invoices"),
    ]


def test_status_and_history_show_blocked_steps(close):
    close.tick("1h")
    close.run("extract", 1)
    assert close.do(status.as_json)["step_counts"] == {"blocked": 3, "waiting": 0}
    screen = status_screen(close)
    assert re.search(r'assets +blocked +03-01 09:00 +"extract" failed', screen)
    assert ("never" in screen, screen.count("\n") <= 23) == (False, True)
    assert any(re.match('pay .* blocked: "assets" is blocked', line) for line in history_lines(close))


def test_an_approval_that_waits_is_no_problem_but_not_all_is_well(close):
    up_to_the_approval(close)
    document = close.do(status.as_json)
    assert (document["healthy"], [each["kind"] for each in document["notices"]]) == (True, ["approval-needed"])
    for screen in (status_screen(close), "\n".join(history_lines(close))):
        assert '! Job 4 of "pay" waits for an approval' in screen
        assert not re.search("All is well|No tr", screen)


def test_a_try_that_was_retried_is_no_failure(world):
    world.add_trigger("backup", cron="0 9 * * *", retries=2, retry_delay="10m")
    world.tick("1h")
    world.run("backup", 1)
    world.tick("5m")
    assert rows(world, "backup")["backup"]["reason"].startswith("job 2, retry 1: ")
    for screen in (status_screen(world), "\n".join(history_lines(world))):
        assert ("↻" in screen, re.search("[✗█]", screen)) == (True, None)


def test_history_mentions_problems_that_are_in_no_row(world):
    world.add_trigger("quiet", cron="0 9 * * *", alert_on="output")
    world.tick("1h")
    world.run("quiet", 1)
    assert history_lines(world)[0].startswith("✓ No trouble")
    world.do(queues.create, "q", {})
    world.add_item("q")
    world.finish(world.claim("q"), Failure.APPLICATION)
    first, second, *_ = history_lines(world)
    assert (first[:11], second[:29]) == ("✗ 1 problem", '✗ Queue "q" has 1 failed item')


def test_the_commands_on_a_chain(cli):
    cli("trigger", "add", "extract", "--cron", "0 9 * * *", "--", "true")
    cli("trigger", "add", "pay", "--after", "extract", "--", "true")
    assert [row["after"] for row in cli.json("trigger", "graph")] == [[], ["extract"]]
    assert cli("trigger", "graph", "pay").stdout.endswith("No run yet\n\n●  extract\n│\n●  pay\n")
    assert not re.search("^(retr|manual|approval)", cli("trigger", "show", "pay").stdout, re.MULTILINE)
