"""What the timelines of `demo`, `simulate` and `history` share: the axis, the lanes' frame, and the marks."""

from collections.abc import Callable
from datetime import datetime
from math import ceil
from typing import NamedTuple
from zoneinfo import ZoneInfo

from rich.text import Text

from rpatrig.model.times import DAY, HOUR, MINUTE

EIGHTHS = " ▁▂▃▄▅▆▇█"
_TICK_STEPS = (
    *(0.001, 0.01, 0.1, 0.5, 1, 2, 5, 10, 15, 30),
    *(MINUTE * count for count in (1, 2, 5, 10, 15, 30)),
    *(HOUR * count for count in (1, 2, 3, 6, 12)),
    *(DAY * count for count in (1, 2, 5, 10, 20, 50, 100, 200, 400)),
)


class Mark(NamedTuple):
    glyph: str
    style: str
    meaning: str

    @property
    def explained(self) -> Text:
        return Text.assemble((self.glyph, self.style), (f" {self.meaning}", "dim"))


HELD_BACK = Mark("○", "yellow", "held back")
ALERT = Mark("×", "bold red", "alert")


class Axis(NamedTuple):
    """A stretch of time, laid over the cells to the right of a margin for labels."""

    length: float
    cells: int
    margin: int

    @property
    def cell_time(self) -> float:
        return self.length / self.cells

    def cell(self, moment: float) -> int:
        return min(self.cells - 1, int(moment / self.cell_time + 1e-9))

    def lane(self, label: Text, row: Text) -> Text:
        """Put a row of cells behind its label."""
        line = Text.assemble(" " * (self.margin - label.cell_len), label, (" │", "dim"), row)
        line.rstrip()
        return line

    def from_zero(self, label: Callable[[float], str]) -> list[Text]:
        """Draw the axis with the time since its start."""
        return self._draw(0, self._step(), label)

    def by_the_clock(self, origin: float, zone: ZoneInfo) -> list[Text]:
        """Draw the axis with times of day or, if it is long, with days."""
        step, form = max(MINUTE, self._step()), "%H:%M"
        if self.length > DAY:
            form, room = ("%a", 4) if self.length <= 14 * DAY else ("%b %d", 8)
            step = DAY * ceil(room * self.cell_time / DAY)
        start = datetime.fromtimestamp(origin, zone)
        first = -(start.hour * HOUR + start.minute * MINUTE + origin % MINUTE) % min(step, DAY)
        # A day is named after its noon, which no clock change moves to another day.
        named_at = origin + (12 * HOUR if step >= DAY else 0.5)
        return self._draw(first, step, lambda moment: datetime.fromtimestamp(named_at + moment, zone).strftime(form))

    def _step(self) -> float:
        return next((step for step in _TICK_STEPS if step / self.cell_time >= 7), _TICK_STEPS[-1])

    def _draw(self, first: float, step: float, label: Callable[[float], str]) -> list[Text]:
        line, labels = ["─"] * self.cells, ""
        for count in range(ceil((self.length - first) / step)):
            moment = first + count * step
            cell, text = self.cell(moment), label(moment)
            if (not labels or len(labels) < cell) and cell + len(text) <= self.cells:
                line[cell], labels = "┬", labels.ljust(cell) + text
        indent = " " * (self.margin + 1)
        return [Text(f"{indent}└{''.join(line)}", "dim"), Text(f"{indent} {labels}", "dim")]
