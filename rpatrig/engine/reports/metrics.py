"""An installation in Prometheus's text format."""

from collections.abc import Iterable, Iterator

from rpatrig.engine.reports import problems, status
from rpatrig.engine.transaction import Txn
from rpatrig.model.json_output import spelled_out
from rpatrig.model.states import HostStatus
from rpatrig.store import overview

Sample = tuple[dict[str, str], float | None]


def _label(value: str) -> str:
    # Backslashes are doubled before the escapes add their own, so that no two names share a label.
    spelled = spelled_out(value.replace("\\", "\\\\"))
    return spelled.replace("\\", "\\\\").replace('"', '\\"')


def _gauge(name: str, meaning: str, samples: Iterable[Sample]) -> Iterator[str]:
    yield f"# HELP rpatrig_{name} {meaning}\n# TYPE rpatrig_{name} gauge\n"
    for labels, value in samples:
        if value is not None:
            pairs = ",".join(f'{key}="{_label(text)}"' for key, text in labels.items())
            yield f"rpatrig_{name}{f'{{{pairs}}}' if pairs else ''} {value:.15g}\n"


def lines(tx: Txn) -> Iterator[str]:
    """Return the metrics, line by line. All is read first, so a slow reader keeps no transaction open."""
    found, triggers = status.status(tx, 0, every_queue=True), list(overview.last_successes(tx.db))
    failing = {problem.kind for problem in found.problems}
    hosts = [({"host": each.host.name, "machine": each.host.machine}, each) for each in found.hosts]
    gauges: dict[tuple[str, str], Iterable[Sample]] = {
        ("healthy", "1 when `status --check` would pass."): [({}, not failing)],
        ("problem", "1 for each reason for which `status --check` fails."): (
            ({"kind": kind}, kind in failing) for kind in problems.KINDS
        ),
        ("paused", "1 while everything is paused."): [({}, found.paused)],
        ("last_pass_timestamp_seconds", "When the latest pass ran; 0 if none has."): [({}, found.last_pass_at or 0)],
        ("triggers", "Triggers by state."): (
            ({"state": state.replace("_", "-")}, count) for state, count in found.trigger_counts._asdict().items()
        ),
        ("trigger_enabled", "1 while the trigger is enabled."): (
            ({"trigger": name}, not disabled) for name, disabled, _ in triggers
        ),
        ("trigger_last_success_timestamp_seconds", "When its latest successful job on record ended."): (
            ({"trigger": name}, at) for name, _, at in triggers
        ),
        ("jobs", "Jobs on record, by state."): (({"state": state}, n) for state, n in found.job_counts.items()),
        ("queue_items", "Items by queue and state."): (
            ({"queue": name, "state": state}, n) for name, counts in found.queues for state, n in counts.items()
        ),
        ("host_connected", "1 while passes run on the host."): (
            (at, each.status == HostStatus.CONNECTED) for at, each in hosts
        ),
        ("host_paused", "1 while the host is paused."): ((at, each.host.paused) for at, each in hosts),
        ("host_runtimes", "How many jobs the host may run at once."): ((at, each.runtimes) for at, each in hosts),
        ("host_busy_runtimes", "How many jobs the host is running."): ((at, each.busy) for at, each in hosts),
    }
    return (line for (name, meaning), samples in gauges.items() for line in _gauge(name, meaning, samples))
