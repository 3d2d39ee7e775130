"""A saved reply of UiPath Orchestrator's /odata/ProcessSchedules."""

import re
from typing import Any

from rpatrig.formats.schedulers.foreign_triggers import ForeignTrigger, ForeignTriggers
from rpatrig.formats.setup.json_inputs import read_inputs
from rpatrig.model import json_text, limits, values
from rpatrig.model.calendars import LeftOut
from rpatrig.model.errors import InvalidError, RpatrigError
from rpatrig.model.wording import quoted

Row = dict[str, Any]

_QUEUE_LIMITS = {
    "min-items": "ItemsActivationThreshold",
    "max-jobs": "MaxJobsForActivation",
    "items-per-job": "ItemsPerJobActivationTarget",
}
_ALERTS = {"alert-pending": "AlertPendingExpression", "alert-running": "AlertRunningExpression"}
_ROBOTS = {"0": "specific robots", "-1": "all robots"}
_PLAIN_PRIORITIES = {"low": "25", "normal": "45", "high": "65"}
_NO_COUNTERPART = {
    "JobFailuresGracePeriodInHours": "its grace period for failures is not kept",
    "ResumeOnSameContext": "a resumed job is not tied to its earlier account and machine",
    "RunAsMe": "its jobs do not run as the person who made it",
    "Description": "its description is not kept",
    "Tags": "its tags are not kept",
}


def read_uipath(text: str) -> ForeignTriggers:
    """Read a trigger from each row of a reply, and note the rows that are left out."""
    reply = json_text.parse(text, "the file", limits.SETUP_BYTES)
    rows = reply.get("value", [reply] if "ReleaseName" in reply else None) if isinstance(reply, dict) else reply
    if not isinstance(rows, list):
        hint = 'Save the whole reply, which has its rows in "value".'
        raise InvalidError("the file is not a reply of /odata/ProcessSchedules.", hint)
    found = ForeignTriggers([], [])
    for number, row in enumerate(rows, 1):
        # Unset is "" or null.
        row = {key: value for key, value in row.items() if value not in ("", None)} if isinstance(row, dict) else {}
        source = f"row {number}" + (f", {quoted(row['Name'])}" if "Name" in row else "")
        try:
            found.triggers.append(_trigger(row, source))
        except RpatrigError as error:
            found.left_out.append(LeftOut(source, f"{error.message} {error.hint}".strip()))
    if isinstance(reply, dict):
        total = str(reply.get("@odata.count"))
        if reply.get("@odata.nextLink") or (re.fullmatch("[0-9]{1,9}", total) and int(total) > len(rows)):
            found.left_out.append(LeftOut("further rows", "the file is one page of a longer reply. Import each page."))
    return found


def _text(row: Row, field: str) -> str:
    if not isinstance(row.get(field), str):
        raise InvalidError(f"it has no {field}.")
    return str(row[field])


def _count(row: Row, field: str) -> int:
    """Read a whole number, which may be in a string, or 0 if it is unset."""
    if not re.fullmatch(r"[0-9]{1,12}", written := str(row.get(field, 0)).strip()):
        raise InvalidError(f"{field} is {quoted(written)}, not a whole number.")
    return int(written)


def _trigger(row: Row, source: str) -> ForeignTrigger:
    name, remarks = _text(row, "Name"), []
    given = {
        "process": _text(row, "ReleaseName"),
        "timezone": row.get("TimeZoneIana") or row.get("TimeZoneId"),
        "calendar": None if row.get("UseCalendar") is False else row.get("CalendarName"),
        "priority": row.get("JobPriority"),
        "disable-at": row.get("StopProcessDate"),
        "disable-after-faults": _count(row, "ConsecutiveJobFailuresThreshold") or None,
        **{option: f"{seconds}s" for option, field in _ALERTS.items() if (seconds := _count(row, field))},
        **_timers(row),
    }
    if "InputArguments" in row:
        given["input"] = read_inputs(_text(row, "InputArguments"), "InputArguments")
    # Each kind carries leftover fields of the other.
    if _count(row, "QueueDefinitionId"):
        given |= {option: _count(row, field) or None for option, field in _QUEUE_LIMITS.items()}
        given |= {"queue": _text(row, "QueueDefinitionName"), "reassess": row.get("ActivateOnJobComplete", False)}
    else:
        given["cron"] = _text(row, "StartProcessCron")
        if (jobs := str(row.get("StartStrategy", 1))) in _ROBOTS:
            remarks.append(f"StartStrategy {jobs} ({_ROBOTS[jobs]}) became one job on any host; see --jobs and --map")
        else:
            given["jobs"] = jobs
    given = {option: value for option, value in given.items() if value is not None}
    return ForeignTrigger(name, source, given, (*remarks, *_remarks(row)))


def _timers(row: Row) -> dict[str, str]:
    if not (stop := _count(row, "StopProcessExpression")):
        return {}
    if values.one_of(row.get("StopStrategy", "SoftStop"), ("softstop", "kill")) == "kill":
        return {"kill-after": f"{stop}s"}
    # Orchestrator counts the kill from the stop, and we from the start.
    kill = _count(row, "KillProcessExpression")
    return {"stop-after": f"{stop}s"} | ({"kill-after": f"{stop + kill}s"} if kill else {})


def _remarks(row: Row) -> list[str]:
    remarks = [remark for field, remark in _NO_COUNTERPART.items() if row.get(field) not in (None, False, "0", [])]
    if row.get("Enabled") is False:
        remarks.append("it was disabled in Orchestrator too")
    if not row.keys() & {"TimeZoneIana", "TimeZoneId"}:
        remarks.append("it names no time zone, so it has the default one")
    if any(row.get(field) not in (None, [], [{}]) for field in ("MachineRobots", "ExecutorRobots")):
        remarks.append("its accounts and machines are not kept; see --account, --machine and --map")
    if _count(row, "KillProcessExpression") and not _count(row, "StopProcessExpression"):
        remarks.append("KillProcessExpression is not kept, as there is no stop to count it from")
    level = str(row.get("JobPriority", "normal")).lower()
    if (exact := row.get("SpecificPriorityValue")) not in (None, _PLAIN_PRIORITIES.get(level)):
        remarks.append(f"its priority of {exact} became {level}")
    return remarks
