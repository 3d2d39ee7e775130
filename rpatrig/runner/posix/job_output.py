"""Reading what a job leaves behind: its output, and the end of its log."""

import json
import os
import re
import stat

from rpatrig.model import json_text, limits
from rpatrig.model.errors import RpatrigError
from rpatrig.runner.job_log import TAIL_BYTES


def storable(text: str) -> str:
    """Replace the characters that a database would refuse."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def last_line(written: bytes) -> str:
    """Return the last line that is not blank, fit to be an item's reason."""
    return storable(written.decode(errors="replace")).strip().rpartition("\n")[2][-500:]


def read_tail(path: str) -> str:
    """Return the end of a log, fit to be stored."""
    try:
        with open(path, "rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
            return storable(log.read(TAIL_BYTES).decode(errors="replace"))
    except OSError:
        return ""


def read_output(path: str, owner: int) -> tuple[str | None, str | None]:
    """Return what a command wrote to RPATRIG_OUTPUT, as JSON, and a remark if that took more than reading it."""
    try:
        # A job under another user must not be able to point us at a file that only we can read.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return None, None
    except OSError as error:
        return None, f"its output could not be read: {error.strerror}"
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode) or owner not in (status.st_uid, os.geteuid()):
        os.close(descriptor)
        return None, "its output is not a file of its own"
    with open(descriptor, "rb") as file:
        content = file.read(limits.ITEM_BYTES + 1)
    if len(content) > limits.ITEM_BYTES:
        return None, "its output was not kept: it is over the limit of 1 MB"
    if not (text := content.decode("utf-8-sig", errors="replace").strip()):
        return None, None
    try:
        json_text.parse(text, "its output", 3 * limits.ITEM_BYTES)
    except RpatrigError as error:
        return json.dumps(text, ensure_ascii=False), f"{storable(error.message)} It was kept as text"
    return text, None
