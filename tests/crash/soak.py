"""Kill rpatrig again and again, then check that nothing was lost or doubled: python -m tests.crash.soak"""

import argparse
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

from tests.crash import sabotage
from tests.crash.harness import Harness
from tests.support import postgres

_KEEPER = "import sys; from tests.crash import soak; soak.keep_server(int(sys.argv[1]))"


def _options():
    parser = argparse.ArgumentParser(prog="python -m tests.crash.soak", description=__doc__)
    parser.add_argument("--kills", type=int, default=2000, help="at least this many on each database")
    parser.add_argument("--writers", type=int, default=32, help="how many write at one instant")
    parser.add_argument("--only", choices=("sqlite", "postgres"))
    parser.add_argument("--seed", type=int, default=1, help="it fixes the choices, but not the timing")
    parser.add_argument(
        "--without", choices=sabotage.REMOVALS, nargs="+", default=[], help="remove safeguards, to see the harness fail"
    )
    return parser.parse_args()


@contextmanager
def _server():
    """A server's URL, and a way to crash and restart it. That is done elsewhere, or the harness would adopt it."""
    ours, theirs = multiprocessing.Pipe()
    subprocess.run([sys.executable, "-c", _KEEPER, str(theirs.fileno())], pass_fds=[theirs.fileno()], check=True)
    theirs.close()

    def ask(what):
        ours.send(what)
        return ours.recv()

    try:
        yield ours.recv(), lambda: ask("restart")
    finally:
        ask("remove")


def keep_server(descriptor):
    if os.fork():
        return
    line, server = Connection(descriptor), postgres.Server(durable=True)
    os.set_inheritable(descriptor, False)
    try:
        line.send(server.new_database())
        while line.recv() == "restart":
            server.stop("immediate")
            server.start()
            line.send(None)
    finally:
        server.remove()
    line.send(None)


def _soak(name, url, restart, options):
    directory = Path(tempfile.mkdtemp(prefix="rpatrig-soak-"))
    began = time.monotonic()
    problems, figures = Harness(directory, url or str(directory / "state.db"), restart).run(
        options.kills, options.writers
    )
    print(f"{name}: {len(problems)} broken promises in {time.monotonic() - began:.0f} s, {options.writers} writers")
    for what, figure in figures.items():
        if isinstance(figure, Counter):
            figure = f"{figure.total()} ({', '.join(f'{key} {count}' for key, count in sorted(figure.items()))})"
        print(f"  {what}: {figure}")
    if problems:
        print(*(f"  BROKEN {problem}" for problem in problems), f"  The files are in {directory}", sep="\n")
    else:
        shutil.rmtree(directory)
    return not problems


def main():
    options = _options()
    random.seed(options.seed)
    for safeguard in options.without:
        sabotage.REMOVALS[safeguard]()
    # Loaded once, for every forked process to share.
    import rpatrig.api.connection
    import rpatrig.cli.app
    import rpatrig.cli.commands.daemon
    import rpatrig.cli.commands.queue
    import rpatrig.cli.commands.tick
    import rpatrig.cli.commands.trigger
    import rpatrig.rules.schedule.occurrences  # noqa: F401

    with ExitStack() as cleanup:
        urls = {} if options.only == "postgres" else {"sqlite": (None, None)}
        if options.only != "sqlite":
            if not postgres.programs():
                sys.exit("PostgreSQL's server programs are not installed. Install them, or use --only sqlite.")
            urls["postgres"] = cleanup.enter_context(_server())  # Before any harness.
        held = [_soak(name, *server, options) for name, server in urls.items()]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
