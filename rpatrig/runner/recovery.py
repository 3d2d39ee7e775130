"""Working out what became of a job from its files, and standing in for a supervisor that has died."""

import signal
import time
from contextlib import suppress
from functools import cache
from typing import Any

from rpatrig.engine.dispatch import Sighting
from rpatrig.model import times
from rpatrig.model.activity import Ending, Job
from rpatrig.runner.run_files import KILL, STOP, RunFiles
from rpatrig.store import doorbell


@cache
def boot_id() -> str:
    """Differs after a reboot, on systems that have one."""
    with suppress(OSError), open("/proc/sys/kernel/random/boot_id", "rb") as file:
        return file.read().strip().decode()
    return ""


def stopped_by_timer(job: Job) -> str:
    return f"told to stop after {times.format_duration(job.stop_after or 0)} (--stop-after)"


def killed_by_timer(job: Job) -> str:
    return f"killed after {times.format_duration(job.kill_after or 0)} (--kill-after)"


def inspect(job: Job, files: RunFiles) -> Sighting:
    if doorbell.send(files.pipe, {"stopping": STOP, "terminating": KILL}.get(job.state, b"")):
        return "alive"
    if (facts := files.facts()) is None:
        return "unstarted"
    if "end" in facts:
        return files.completed(Ending(*facts["end"]), facts)
    if "session" not in facts:
        return Ending("lost", reason="lost: this computer has no trace of it, so how it ended is not known")
    if facts["boot"] != boot_id():
        return files.completed(Ending("lost", reason="lost: the computer restarted while it ran"), facts)
    if _tend_orphans(job, files, facts):
        return "alive"
    if "killed" in facts:
        return files.completed(Ending(reason=facts["killed"], stopped=True), facts)
    reason = "lost: its supervisor was killed, so its exit status is not known"
    return files.completed(Ending("lost", reason=reason), facts)


def _tend_orphans(job: Job, files: RunFiles, facts: dict[str, Any]) -> bool:
    """Whether any of the job's processes live on. Its timers and an operator's requests still reach them."""
    from rpatrig.runner import sessions

    if not (orphans := sessions.orphans(facts["session"])):
        return False
    elapsed = time.monotonic() - facts["started"]
    should_stop = job.state == "stopping" or (job.stop_after and elapsed >= job.stop_after)
    if job.state == "terminating" or (job.kill_after and elapsed >= job.kill_after):
        with suppress(OSError):  # A full disk is no reason to let it run on.
            files.note(killed=job.reason if job.state == "terminating" else killed_by_timer(job))
        sessions.kill(facts["session"])
    elif should_stop and not facts.get("told_to_stop") and not facts["each_item"]:
        with suppress(OSError):
            files.note(told_to_stop=True)
        sessions.send(orphans, signal.SIGTERM)
    return True
