"""Exports the README's pictures from the real commands' output. Run it with `make pictures`."""

import os
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import date, datetime
from io import StringIO
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from rpatrig.engine.installation import open_engine
from rpatrig.engine.items import add_items
from rpatrig.engine.items.worker import Worker
from rpatrig.engine.jobs.launching import NoLauncher
from rpatrig.engine.scheduler import passes
from rpatrig.engine.setup import calendars, settings, triggers
from rpatrig.model.items import NORMAL, Outcome
from rpatrig.model.jobs import Ending
from rpatrig.model.states import Failure, JobState
from rpatrig.store import jobs

HERE = Path(__file__).parent
WIDTH = 106
NOW = "2027-03-01T10:17:20+01:00"
# Background and text, then black, red, green, yellow, blue, magenta, cyan and white.
_PALETTE = ("161b22", "e6edf3", "484f58", "ff7b72", "56d364", "e3b341", "58a6ff", "d2a8ff", "56d4dd", "b1bac4")
_BACKGROUND, _TEXT, *_COLOURS = (tuple(bytes.fromhex(colour)) for colour in _PALETTE)
# Rich's own template fetches a font from the web.
_SVG = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>
.{unique_id}-matrix {{ font-family: Menlo, "DejaVu Sans Mono", Consolas, monospace; font-size: 20.26px; }}
.{unique_id}-title {{ font-family: sans-serif; font-size: 18px; font-weight: bold; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""

TRIGGERS = {
    "pay-invoices": {"queue": "invoices", "max-jobs": 3, "items-per-job": 20},
    "refunds": {"queue": "refunds", "min-items": 10, "max-wait": "2h"},
    "bank-feed": {"every": "10m"},
    "stock-sync": {"cron": "*/15 8-18 * * 1-5"},
    "daily-report": {"cron": "0 9 * * *", "calendar": "holidays"},
    "month-end": {"cron": "0 18 * * *", "calendar": "holidays", "working-day": -1},
}


def coloured_output(*arguments, **variables):
    terminal = {"FORCE_COLOR": "1", "TERM": "xterm-256color", "COLUMNS": str(WIDTH), "LINES": "100"}
    command = [sys.executable, "-m", "rpatrig", *arguments]
    return subprocess.check_output(command, env=terminal | variables, stdin=subprocess.DEVNULL, encoding="utf-8")


def export(name, title, output):
    console = Console(record=True, width=WIDTH, file=StringIO())
    console.print(Text.from_ansi(output.rstrip("\n")), soft_wrap=True)
    theme = TerminalTheme(_BACKGROUND, _TEXT, _COLOURS)
    svg = console.export_svg(title=title, theme=theme, code_format=_SVG, unique_id=name)
    (HERE / f"{name}.svg").write_text(svg, encoding="utf-8")


def play_a_morning(path):
    """Play two hours on a pinned clock, so that the picture is the same each time. No job's command is run."""
    end = datetime.fromisoformat(NOW).timestamp()
    now, launcher, held = end - 2 * 3600 - 8, NoLauncher(), {}
    with closing(open_engine(path, lambda: now, create=True)) as engine:
        with engine.transaction("write") as tx:
            settings.change(tx, {"timezone": "Europe/Berlin"})
            calendars.add(tx, "holidays", {"weekend": "sat,sun"})
            calendars.add_days(tx, "holidays", {date(2027, 3, 26): "Good Friday"}, {})
            for name, options in TRIGGERS.items():
                triggers.add(tx, name, {"shell": "true", **options})
        arrivals = {5: ("invoices", 90), 30: ("refunds", 14), 70: ("invoices", 260), 110: ("refunds", 6)}
        for minute in range(1, 121):
            now += 60
            if minute in arrivals:
                queue, count = arrivals[minute]
                add_items.add_many(engine, queue, [(1, "{}", None, NORMAL, None, None)] * count)
            for job in list(jobs.search(engine.db, state=JobState.RUNNING)):
                if job.queue:
                    done = [
                        (item, Outcome(Failure.BUSINESS if item.id % 97 == 0 else None))
                        for item in held.get(job.id, [])
                    ]
                    held[job.id] = Worker(engine, job.queue, job.id).step(done)
                if not held.get(job.id) and (job.queue or now - job.started_at >= 180):
                    fails = job.trigger == "bank-feed" and 80 < minute < 90
                    passes.hand_over(engine, job, Ending(exit_code=int(fails)), launcher)
            passes.make_pass(engine, "local", launcher)


def main():
    # The picture stops where the tour goes on to list the demos.
    tour = coloured_output("demo")
    export("demo", "rpatrig demo", tour[: tour.rindex("\n", 0, tour.index("Queue triggers"))])
    with tempfile.TemporaryDirectory() as scratch:
        home = os.path.realpath(scratch)
        play_a_morning(f"{home}/rpatrig.db")
        status = coloured_output("status", RPATRIG_DB=f"{home}/rpatrig.db", RPATRIG_NOW=NOW)
    export("status", "rpatrig status", status.replace(home, "~"))


if __name__ == "__main__":
    main()
