"""`trigger why` as JSON."""

from zoneinfo import ZoneInfo

from rpatrig.engine.reports import shapes
from rpatrig.engine.reports.why.explanation import Explanation
from rpatrig.model import times
from rpatrig.model.findings import Finding
from rpatrig.model.json_output import Document


def _finding(finding: Finding, zone: ZoneInfo) -> Document:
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


def as_json(answer: Explanation) -> Document:
    zone = times.zone(answer.trigger.timezone)
    return {
        "trigger": answer.trigger.name,
        "kind": answer.trigger.kind,
        "schedule": answer.schedule,
        "at": shapes.time(answer.at, zone),
        **_finding(answer.verdict, zone),
        "late": answer.late and _finding(answer.late, zone),
        "earlier": answer.earlier and _finding(answer.earlier, zone),
        "later": [_finding(each, zone) for each in answer.later],
        "waits": [_finding(each, zone) for each in answer.waits],
        "standstill": [_finding(each, zone) for each in answer.standstill],
    }
