"""`trigger why`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

from rpatrig.cli import invocation, output
from rpatrig.cli.declaring import argument, text_option
from rpatrig.cli.output import Document, Listing
from rpatrig.cli.trigger import commands
from rpatrig.engine.reports import shapes
from rpatrig.engine.transaction import Txn
from rpatrig.model import times
from rpatrig.model.definitions import Trigger
from rpatrig.store import catalog

if TYPE_CHECKING:
    from rpatrig.engine.reports.why.explanation import Explanation
    from rpatrig.engine.reports.why.finding import Finding

_EXAMPLE = "rpatrig trigger why\nrpatrig trigger why report --at 2027-03-01T09:00"


def _finding(finding: "Finding", zone: ZoneInfo) -> Document:
    jobs = [
        {"id": job.id, "state": job.state, "exit_code": job.exit_code, "reason": job.reason}
        for job in finding.jobs.first
    ]
    return {
        "verdict": finding.kind,
        "time": shapes.time(finding.at, zone),
        "message": finding.message,
        "working": list(finding.working),
        "hint": finding.hint or None,
        "job_count": finding.jobs.total,
        "first_jobs": jobs,
    }


def _document(answer: "Explanation") -> Document:
    zone = times.zone(answer.trigger.timezone)
    return {
        "trigger": answer.trigger.name,
        "kind": answer.trigger.kind,
        "schedule": answer.schedule,
        "at": shapes.time(answer.at, zone),
        **_finding(answer.verdict, zone),
        "earlier": answer.earlier and _finding(answer.earlier, zone),
        "later": [_finding(each, zone) for each in answer.later],
        "waits": [_finding(each, zone) for each in answer.waits],
        "standstill": [_finding(each, zone) for each in answer.standstill],
    }


@commands.add("why", _EXAMPLE)
def why(
    listing: Listing,
    name: Annotated[str | None, argument("[TRIGGER]")] = None,
    at: Annotated[str | None, text_option("TIME", "A past or future time, or a date; 2h looks back.")] = None,
) -> None:
    """Say why a trigger ran or did not, with the arithmetic and what its jobs wait for.

    The past is answered from what is on record, and the future from the rules that a pass follows.
    With no name, every trigger gets a line.
    """
    from rpatrig.engine.reports.why.explanation import explain
    from rpatrig.engine.reports.why.waits import Waits

    def answer(tx: Txn, trigger: Trigger, waits: Waits) -> "Explanation":
        zone = times.zone(trigger.timezone)
        return explain(tx, trigger, None if at is None else times.parse_time(at, zone, tx.now, look_back=True), waits)

    answers: Iterator[Explanation]
    if name is None:
        tx = invocation.moment()
        waits = Waits(tx)
        if at is not None:
            times.parse_time(at, tx.zone, tx.now, look_back=True)  # A bad one is refused even with no trigger.
        answers = (answer(tx, trigger, waits) for trigger in catalog.each(tx.db, Trigger, listing.limit))
    else:
        tx, one = invocation.read(lambda tx: (tx, answer(tx, catalog.get(tx.db, Trigger, name), Waits(tx))))
        answers = iter([one])
    if name is not None and listing.json:
        output.emit(_document(one))
    elif listing.json or listing.csv:
        output.show_list(map(_document, answers), ("trigger", "verdict", "message"), listing, "")
    else:
        from rpatrig.cli import why_screen

        if name is None:
            why_screen.show_all(answers)
        else:
            why_screen.show_one(one, tx.now)
