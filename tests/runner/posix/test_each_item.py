"""`--each-item`: the loop that claims items and runs the command for each."""

import json

from tests.support.shell import eventually


def set_up(cli, count, *options):
    cli("trigger", "add", "t", "--queue", "q", "--each-item", *options)
    cli("queue", "bulk-add", "q", "-", stdin="n\n" + "".join(f"{n}\n" for n in range(1, count + 1)))


def counts(cli):
    return {state: count for state, count in cli.json("queue", "show", "q")["counts"].items() if count}


def test_sixty_items_make_three_jobs_and_one_tick_does_each_once(shared_cli):
    cli = shared_cli
    limits = ["--min-items", 31, "--max-jobs", 3, "--items-per-job", 10]
    set_up(cli, 60, *limits, "--shell", "echo $RPATRIG_DATA_N >> done")
    assert cli.states() == ["pending"] * 3
    cli("tick")
    eventually(lambda: cli.states() == ["successful"] * 3)
    assert sorted(map(int, cli.lines("done"))) == list(range(1, 61))


def test_more_jobs_than_runtimes_wait_their_turn(cli):
    set_up(cli, 55, "--max-jobs", 50, "--items-per-job", 1, "--", cli.gated())
    cli("machine", "edit", "default", "--runtimes", 10)
    cli("tick")
    cli.started(10)
    assert cli.states() == ["running"] * 10 + ["pending"] * 40
    cli.release()
    cli("tick", "--wait")
    assert counts(cli) == {"successful": 55}


def test_the_command_gets_the_item_as_it_was_written(cli):
    script = cli.script("show.sh", 'cat > "$RPATRIG_OUTPUT"; env | grep -E "^RPATRIG_(DATA|ITEM)" | sort')
    cli("trigger", "add", "t", "--queue", "q", "--each-item", "--", script)
    fields = '"amount": 19.90, "due date": "$(x)", "ok": true, "list": [1], "a": 1, "A": 2, "nul": "\\u0000"'
    data = f'{{{fields}, "long": "{"x" * 200_000}"}}'
    cli("queue", "add", "q", "-", "--reference", "A-17", stdin=data)
    cli("tick", "--wait")
    assert cli("job", "logs", 1).stdout.splitlines() == [
        "RPATRIG_DATA_AMOUNT=19.90",
        "RPATRIG_DATA_DUE_DATE=$(x)",
        "RPATRIG_DATA_OK=true",
        "RPATRIG_ITEM_ID=1",
        "RPATRIG_ITEM_REFERENCE=A-17",
    ]
    assert cli.json("item", "show", 1)["output"] == json.loads(data)


def test_the_exit_status_decides_the_items_fate_and_no_output_carries_over(cli):
    body = 'case $RPATRIG_DATA_N in 1) echo 1 > "$RPATRIG_OUTPUT";; 2) echo no IBAN; exit 65;; 3) exit 1;; esac'
    set_up(cli, 4, "--shell", body)
    cli("tick", "--wait")
    assert [(i["state"], i["failure"], i["reason"], i["output"]) for i in cli.json("item", "list", "q")] == [
        ("successful", None, None, 1),
        ("failed", "business", "exit status 65: no IBAN", None),
        ("failed", "application", "exit status 1", None),
        ("successful", None, None, None),
    ]
    assert cli.states() == ["successful"]


def test_a_command_that_always_fails_costs_five_items(shared_cli):
    cli = shared_cli
    set_up(cli, 20, "--", "false")
    cli("tick", "--wait")
    cli("queue", "add", "q", "{}")
    cli("tick", "--wait")
    assert (counts(cli), cli.states()) == ({"failed": 5, "new": 16}, ["faulted"])


def test_a_command_that_cannot_start_gives_its_item_back_untouched(cli):
    cli.env["RPATRIG_NOW"] = "2030-01-01T00:00Z"
    set_up(cli, 2, "--", "./missing")
    cli("tick", "--wait")
    assert [(item["state"], item["attempts"]) for item in cli.json("item", "list", "q")] == [("new", 0)] * 2
    assert cli.states() == ["faulted"]


def test_stop_lets_the_current_item_finish(cli):
    set_up(cli, 3, "--", cli.gated())
    cli("tick")
    cli.started(1)
    cli("job", "stop", 1)
    cli.release()
    cli("job", "wait", 1)
    assert (counts(cli), cli.states()) == ({"successful": 1, "new": 2}, ["successful"])


def test_kill_leaves_the_current_item_abandoned(cli):
    set_up(cli, 3, "--", cli.gated())
    cli("tick")
    cli.started(1)
    cli("job", "kill", 1)
    cli("job", "wait", 1, status=1)
    assert (counts(cli), cli.states()) == ({"abandoned": 1, "new": 2}, ["stopped"])


def test_an_item_that_waits_for_an_approval_is_taken_up_again_by_the_same_job(shared_cli):
    cli = shared_cli
    body = """
        echo "$RPATRIG_JOB_ID $RPATRIG_ITEM_ID [$RPATRIG_RESUMED] $(cat "$RPATRIG_OUTPUT" 2>/dev/null)" >> ran
        if [ "$RPATRIG_ITEM_ID$RPATRIG_RESUMED" = 1 ]; then echo 7 > "$RPATRIG_OUTPUT"; rpatrig job suspend; fi"""
    set_up(cli, 2, "--no-reassess", "--", cli.script("pay.sh", body))
    cli("tick", "--wait")
    assert (cli.states(), counts(cli)) == (["suspended"], {"in-progress": 1, "new": 1})
    cli("job", "resume", 1)
    cli("tick", "--wait")
    assert (cli.lines("ran"), counts(cli)) == (["1 1 [] ", "1 1 [1] 7", "1 2 [] "], {"successful": 2})


def test_putting_back_an_item_that_a_job_holds_needs_a_yes(cli):
    cli("queue", "create", "q", "--retries", 1)
    set_up(cli, 1, "--", cli.gated())
    cli("tick")
    cli.started(1)
    assert "--yes" in cli.refused("item", "fail", 1)
    assert "--yes" in cli.refused("item", "postpone", 1, "--until", "+1h")
    cli("item", "postpone", 1, "--until", "+1h", "--yes")
    cli.release()
    assert "no longer stood" in cli("tick", "--wait").stderr


def test_a_command_may_settle_its_item_itself_and_a_failed_suspension_is_none(cli):
    body = """case $RPATRIG_ITEM_ID in
        1) rpatrig item postpone 1 --until +1h;;
        2) rpatrig item complete 2;;
        3) rpatrig job suspend; exit 65;;
    esac"""
    set_up(cli, 4, "--shell", body)
    assert cli("tick", "--wait").stderr == ""
    assert (counts(cli), cli.states()) == ({"new": 1, "successful": 2, "failed": 1}, ["successful"])


def test_a_job_whose_items_all_failed_is_no_success(cli):
    cli("trigger", "add", "pay", "--queue", "q", "--each-item", "--ok-exit", "3", "--shell", "exit $RPATRIG_DATA_CODE")
    for codes in ("65,1", "1,3", "65"):
        cli("queue", "bulk-add", "q", "-", stdin="\n".join(["code", *codes.split(",")]))
        cli("trigger", "enable", "pay")
        cli("tick", "--wait")
    assert cli.states() == ["faulted", "successful", "successful"]
    assert [event["kind"] for event in cli.json("events", "--level", "error")] == ["item-failed"] * 2
