"""What a bench yields, and how that reads as a row of a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

INTERFACES = COMMAND, C, PYTHON = "Command", "C", "Python"
COLUMNS = ("Work", "Size", *INTERFACES, "Rival", "Ratio", "Target")
RATE, REAL_TIME = "/s", "× real time"  # the units in which more is faster
PREFIXES = {
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "m": ((1, "m"), (1e-3, "mm")),
    "B": ((1e9, "GB"), (1e6, "MB"), (1e3, "KB")),
    RATE: ((1e9, "G/s"), (1e6, "M/s"), (1e3, "k/s"), (1, "/s")),
}

Cells = dict[str, str]  # by column, with no empty one


class Rival(NamedTuple):
    name: str
    figure: float  # in the unit of its row


def number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}" if abs(value) < 1e5 else f"{value:,.0f}"


def amount(value: float, unit: str) -> str:
    prefixes = PREFIXES.get(unit, ((1, unit),))
    scale, name = next((each for each in prefixes if abs(value) >= 0.9995 * each[0]), prefixes[-1])
    return f"{number(value / scale)} {name}".strip()


@dataclass(frozen=True)
class Row:
    """The ratio and the target are those of the worst interface."""

    work: str
    size: str
    ours: Mapping[str, float]  # by interface
    unit: str
    rival: Rival | None = None
    times: float | None = None  # the target, as a ratio to the rival
    least: float | None = None  # or in the row's unit
    most: float | None = None

    def ratio(self, rival: Rival) -> float:
        faster = self.unit in (RATE, REAL_TIME)
        return min(ours / rival.figure if faster else rival.figure / ours for ours in self.ours.values())

    def cells(self) -> Cells:
        cells = {"Work": self.work, "Size": self.size}
        cells |= {interface: amount(ours, self.unit) for interface, ours in self.ours.items()}
        goals = {}
        if self.rival:
            cells["Rival"] = f"{self.rival.name}: {amount(self.rival.figure, self.unit)}"
            cells["Ratio"] = number(self.ratio(self.rival))
            if self.times:
                goals[f"ratio ≥ {self.times:g}"] = self.ratio(self.rival) >= self.times
        if self.least is not None:
            goals[f"≥ {amount(self.least, self.unit)}"] = min(self.ours.values()) >= self.least
        if self.most is not None:
            goals[f"≤ {amount(self.most, self.unit)}"] = max(self.ours.values()) <= self.most
        cells["Target"] = "; ".join(f"{goal}: {'met' if met else '**missed**'}" for goal, met in goals.items())
        return {column: cell for column, cell in cells.items() if cell}


def counted(count: int, thing: str = "world") -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
