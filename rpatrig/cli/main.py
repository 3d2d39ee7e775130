"""The entry point: runs one command, and turns whatever stops it into a message and an exit status."""

import gc
import json
import os
import signal
import sys
from typing import NoReturn

from rpatrig.cli import output
from rpatrig.model import locations
from rpatrig.model.errors import InvalidError, RpatrigError, UsageError

_HIDDEN_ARGUMENTS = "RPATRIG_HIDDEN_ARGUMENTS"


def _arguments() -> list[str]:
    """Return the arguments. If one holds a database password, first start again without it, so `ps` shows none."""
    if hidden := os.environ.pop(_HIDDEN_ARGUMENTS, None):
        return list(json.loads(hidden))
    given = sys.argv[1:]
    shown = [
        "(hidden)"
        if (before == "--db" or word.startswith("--db=") or "copy-to" in given) and locations.may_hold_password(word)
        else word
        for before, word in zip(["", *given], given, strict=False)
    ]
    if shown != given:
        program = [sys.executable, *sys.orig_argv[1 : -len(given)]]
        os.execve(sys.executable, [*program, *shown], os.environ | {_HIDDEN_ARGUMENTS: json.dumps(given)})
    return given


def _dispatch(arguments: list[str]) -> int:
    if arguments == ["tick"]:
        # Cron runs this every minute, and it has nothing to parse.
        from rpatrig.cli.bare_tick import run_tick

        run_tick()
        return 0
    from rpatrig.cli.app import run

    return run(arguments)


def _status(arguments: list[str]) -> int:
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
    except RpatrigError as error:
        output.error(error)
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        output.error(InvalidError(f"{where}{(error.strerror or str(error)).lower()}."))
        return 1
    except UnicodeEncodeError as error:
        output.error(InvalidError(f"{error.object[:200]!a} is not valid UTF-8 text."))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status


def main() -> NoReturn:
    """Run the command that the arguments name, and exit with its status."""
    gc.set_threshold(50_000)  # Imports and bulk adds make many objects, and hardly any garbage.
    output.prepare_streams()
    status = _status(_arguments())
    try:
        if invocation := sys.modules.get("rpatrig.cli.invocation"):
            invocation.close()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)  # Tearing the interpreter down would add a tenth to the time of a short command.
