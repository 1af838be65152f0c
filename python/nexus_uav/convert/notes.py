"""What a conversion tells its user."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..importer.errors import Refusal as Refusal


class Value(NamedTuple):
    value: Any
    why: str = ""  # becomes the attribute's comment


Values = dict[str, Value]  # by attribute


def estimated(value: float | tuple[float, ...], how: str) -> Value:
    """Of four digits, which is more than it deserves."""
    rounded = tuple(float(f"{each:.4g}") for each in value) if isinstance(value, tuple) else float(f"{value:.4g}")
    return Value(rounded, f"Estimated: {how}.")


SLOW = "Slows each flight"


@dataclass
class Notes:
    """Each line is told once, with all that it is true of."""

    headings: dict[str, dict[str, list[str]]] = field(default_factory=lambda: {"Left out": {}, "Assumed": {}, SLOW: {}})

    def leave_out(self, what: str, of: str = "") -> None:
        self._add("Left out", what, of)

    def assume(self, what: str, of: str = "") -> None:
        self._add("Assumed", what, of)

    def cost(self, what: str, of: str) -> None:
        self._add(SLOW, what, of)

    def _add(self, heading: str, what: str, of: str) -> None:
        names = self.headings[heading].setdefault(what, [])
        if of and of not in names:
            names.append(of)

    def lines(self) -> list[str]:
        lines = []
        for heading, entries in self.headings.items():
            lines += [f"{heading}:"] * bool(entries)
            lines += [f"  - {what}{': ' * bool(names)}{', '.join(names)}" for what, names in entries.items()]
        return lines
