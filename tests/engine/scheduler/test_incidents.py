"""Repeats of an alert are merged, so that people go on reading them."""

import socket

from rpatrig.model.states import EndKind, Failure


def every_five_minutes(world, exit_codes):
    """End a job with each status in turn, and return the minute, kind and count of each message."""
    messages = []
    for step, exit_code in enumerate(exit_codes):
        world.tick("5m")
        world.end(world.jobs(state="running", trigger="sync")[0].id, exit_code)
        messages += [(5 * step, alert["kind"], alert["count"]) for alert in world.sent()]
    return messages


def test_repeats_go_out_as_counts_at_widening_intervals_and_all_stay_on_record(watched):
    watched.add_trigger("sync", every="5m")
    assert every_five_minutes(watched, [1] * 120 + [0]) == [
        (0, "job-faulted", 1),
        (30, "job-faulted", 5),
        (150, "job-faulted", 24),
        (510, "job-faulted", 72),
        (600, "recovered", 1),
    ]
    assert len(watched.alerts()) == 120
    assert "120 job-faulted alerts" in watched.events(kind="recovered")[0].detail


def test_a_trigger_that_flaps_recovers_only_once_it_stays_well(watched):
    watched.add_trigger("sync", every="5m")
    kinds = [kind for _, kind, _ in every_five_minutes(watched, [1, 0] * 12 + [0] * 7)]
    assert kinds == ["job-faulted", "recovered"] * 2 + ["job-faulted"] * 2 + ["recovered"]


def test_a_two_hour_outage_of_a_queues_system_sends_three_messages_and_delays_no_other(watched):
    watched.add_trigger("pay", queue="q")
    watched.add_trigger("backup", every="1w")
    watched.add_items("q", 100)
    for step in range(5):
        watched.tick("30m" if step else None)
        [job] = watched.jobs(state="running")
        for _ in range(5):
            watched.finish(watched.claim("q", job.id), Failure.APPLICATION)
        watched.end(job.id, 1, how=EndKind.FAILURE_LIMIT)
    watched.end(watched.start("backup"), 1)
    watched.tick("29m")
    assert [(each["trigger"], each["kind"]) for each in watched.sent()] == [
        ("pay", "item-failed"),
        ("pay", "job-faulted"),
        ("pay", "item-failed"),
        ("backup", "job-faulted"),
    ]
    assert len(watched.alerts()) == 31


def test_each_nights_failure_goes_out_and_names_its_computer(watched):
    watched.add_trigger("backup", every="1d")
    for night in range(1, 7):
        watched.tick("1d")
        watched.end(night, 1)
        watched.tick()
        [alert] = watched.sent()
        assert (alert["job"], alert["count"], alert["computer"]) == (night, 1, socket.gethostname())
        assert alert["text"].startswith(f"{socket.gethostname()}: backup: Job {night} ")


def test_each_nights_late_alert_is_sent_beside_its_failure(watched):
    watched.add_trigger("backup", cron="0 9 * * *", due="14:00")
    for night in range(1, 6):
        watched.tick(f"2027-03-0{night}T09:00Z")
        watched.run("backup", 1)
        watched.tick("5h")
        assert watched.sent_kinds() == ["job-faulted", "late"]
