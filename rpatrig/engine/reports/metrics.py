"""An installation in Prometheus's text format."""

from collections.abc import Iterable, Iterator

from rpatrig.engine.reports import problems, status
from rpatrig.engine.transaction import Txn
from rpatrig.engine.triggers import schedules
from rpatrig.model.definitions import Trigger
from rpatrig.model.json_output import spelled_out
from rpatrig.model.states import HostStatus, Result
from rpatrig.store import items, overview

Sample = tuple[str, float]  # with its labels as they are written


def _label(value: str) -> str:
    # Backslashes are doubled before the escapes add their own, so that no two names share a label.
    spelled = spelled_out(value.replace("\\", "\\\\"))
    return spelled.replace("\\", "\\\\").replace('"', '\\"')


def _labels(**labels: str) -> str:
    return ",".join(f'{key}="{_label(text)}"' for key, text in labels.items())


def _metric(name: str, meaning: str, samples: Iterable[Sample]) -> Iterator[str]:
    kind = "counter" if name.endswith("_total") else "gauge"
    yield f"# HELP rpatrig_{name} {meaning}\n# TYPE rpatrig_{name} {kind}\n"
    for labels, value in samples:
        yield f"rpatrig_{name}{{{labels}}} {value:.15g}\n" if labels else f"rpatrig_{name} {value:.15g}\n"


def _next_firings(tx: Txn) -> dict[str, float]:
    """Return the next firing of each trigger for which that takes working out."""

    def of(trigger: Trigger) -> float | None:
        if not trigger.cron or trigger.counts_working_days:
            return schedules.next_firing(tx, trigger)
        # Thousands of triggers may have the same schedule and calendar.
        alike = (
            trigger.cron,
            trigger.timezone,
            trigger.calendar,
            trigger.start_at,
            trigger.disable_at,
            trigger.misfire,
        )
        return tx.cached(("next firing", trigger.next_at, alike), lambda: schedules.next_firing(tx, trigger))

    return {trigger.name: of(trigger) or 0 for trigger in overview.may_not_fire_as_noted(tx.db, tx.now)}


def _longest_wait(tx: Txn, queue: str, new: int) -> float:
    since = items.waiting_since(tx.db, queue, tx.now) if new else None
    return 0 if since is None else round(max(0, tx.now - since), 3)


def lines(tx: Txn) -> Iterator[str]:
    """Return the metrics, line by line. All is read first, so a slow reader keeps no transaction open."""
    found = status.status(tx, 0, every_queue=True)
    triggers = [(_labels(trigger=each.name), each) for each in overview.trigger_figures(tx.db)]
    firings = _next_firings(tx)
    waits = [(_labels(queue=name), _longest_wait(tx, name, counts["new"])) for name, counts in found.queues]
    failing = {problem.kind for problem in found.problems}
    hosts = [(_labels(host=each.host.name, machine=each.host.machine), each) for each in found.hosts]
    results = [(result, f",{_labels(result=result)}") for result in Result]
    metrics: dict[tuple[str, str], Iterable[Sample]] = {
        ("healthy", "1 when `status --check` would pass."): [("", not failing)],
        ("problem", "1 for each reason for which `status --check` fails."): (
            (_labels(kind=kind), kind in failing) for kind in problems.KINDS
        ),
        ("paused", "1 while everything is paused."): [("", found.paused)],
        ("last_pass_timestamp_seconds", "When the latest pass ran; 0 if none has."): [("", found.last_pass_at or 0)],
        ("triggers", "Triggers by state."): (
            (_labels(state=state.replace("_", "-")), count) for state, count in found.trigger_counts._asdict().items()
        ),
        ("trigger_enabled", "1 while the trigger is enabled."): ((at, not each.disabled) for at, each in triggers),
        ("trigger_last_result", "1 for the result of its latest job; all are 0 if it has had none."): (
            (at + label, each.result == result) for at, each in triggers for result, label in results
        ),
        ("trigger_last_duration_seconds", "How long its latest job ran; 0 if none has."): (
            (at, round(each.duration, 3)) for at, each in triggers
        ),
        ("trigger_last_success_timestamp_seconds", "When its latest successful job ended; 0 if none has."): (
            (at, each.succeeded_at) for at, each in triggers
        ),
        ("trigger_failures_total", "Its jobs that faulted or timed out."): (
            (at, each.failures) for at, each in triggers
        ),
        ("trigger_next_fire_timestamp_seconds", "When it fires next; 0 if it has no time to come."): (
            (at, firings.get(each.name, each.next_at)) for at, each in triggers
        ),
        ("jobs", "Jobs on record, by state; timed-out ones are not among the stopped."): (
            (_labels(state=state), n) for state, n in found.job_outcomes.items()
        ),
        ("queue_items", "Items by queue and state."): (
            (_labels(queue=name, state=state), n) for name, counts in found.queues for state, n in counts.items()
        ),
        ("queue_oldest_item_age_seconds", "How long its oldest ready item has waited; 0 if there is none."): waits,
        ("host_connected", "1 while passes run on the host."): (
            (at, each.status == HostStatus.CONNECTED) for at, each in hosts
        ),
        ("host_paused", "1 while the host is paused."): ((at, each.host.paused) for at, each in hosts),
        ("host_runtimes", "How many jobs the host may run at once."): ((at, each.runtimes) for at, each in hosts),
        ("host_busy_runtimes", "How many jobs the host is running."): ((at, each.busy) for at, each in hosts),
    }
    return (line for (name, meaning), samples in metrics.items() for line in _metric(name, meaning, samples))
