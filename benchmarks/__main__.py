"""Runs the benchmarks that are named, or all of them, and prints a Markdown table for each group."""

import compileall
import os
import platform
import sqlite3
import sys

from benchmarks import commands, large_file, postgres, queues, running
from benchmarks.measuring import CASES, ROOT, scratch

GROUPS = {
    "Beside the peers": ("| Work | rpatrig | Peer | The peer's figure | Speed-up |", (commands, queues, running)),
    "On PostgreSQL": ("| Work | rpatrig | Peer | The peer's figure | Speed-up |", (postgres,)),
    "On a large file": ("| Command | New file | Large file | Ratio | Peak memory |", (large_file,)),
}


def main(wanted: list[str]) -> None:
    if unknown := set(wanted) - CASES.keys():
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from: {', '.join(CASES)}.")
    compileall.compile_dir(ROOT / "rpatrig", quiet=1)  # As pip did for the peers.
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}")
    for title, (header, modules) in GROUPS.items():
        names = {module.__name__ for module in modules}
        cases = [case for name, case in CASES.items() if case.__module__ in names and (name in wanted or not wanted)]
        if cases:
            print(f"\n## {title}\n\n{header}\n{'|---' * 5}|")
        for case in cases:
            with scratch() as directory:
                for row in case(directory):
                    print(f"| {' | '.join(row)} |", flush=True)


main(sys.argv[1:])
