"""Where processes that nobody watches log their failures: two files in the work directory.

`crashes.log` gets rpatrig's own faults, and `doctor` points to it. `background.log` gets what failed but was
worked around.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_LONGEST = 1_000_000  # bytes, after which a file is moved aside, over the one before


@contextmanager
def logged(workdir: str, action: str, *kinds: type[Exception]) -> Iterator[None]:
    """Log a failure of one of these kinds, and go on after the block."""
    try:
        yield
    except kinds as error:
        warn(workdir, f"could not {action}: {error}")


def warn(workdir: str, message: str) -> None:
    _log(f"{workdir}/background.log", message, crashed=False)


def log_crash(workdir: str) -> None:
    """Log the exception that is being handled, with its traceback."""
    _log(f"{workdir}/crashes.log", "crashed", crashed=True)


def _log(path: str, message: str, *, crashed: bool) -> None:
    # With no room or no directory, there is nowhere left to tell.
    with suppress(OSError):
        import logging  # Loaded only now, as it would add a tenth to a supervisor's memory.

        if os.path.exists(path) and os.path.getsize(path) > _LONGEST:
            os.replace(path, f"{path}.1")
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w", errors="replace") as file:
            handler = logging.StreamHandler(file)
            handler.setFormatter(logging.Formatter("%(asctime)s [%(process)d] %(levelname)s %(message)s"))
            logger = logging.Logger("rpatrig.background")
            logger.addHandler(handler)
            logger.log(logging.ERROR if crashed else logging.WARNING, message, exc_info=crashed)
