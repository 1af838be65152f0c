"""The usual layouts of rotors, on forward-left-up axes and in the order of PX4's motors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _native
from .notes import Refusal
from .robot import Array

ALIASES = {"quad": "quad-x", "hexa": "hexa-x", "hex": "hexa-x", "octo": "octo-x", "coaxial": "coaxial-x8"}
ALIASES |= {"x8": "coaxial-x8", "y6": "coaxial-y6"}


class Place(NamedTuple):
    bearing: float  # degrees from the nose toward the right
    clockwise: bool
    level: int  # 1 and -1 for a coaxial pair, else 0

    @property
    def direction(self) -> Array:
        return np.array([math.cos(math.radians(self.bearing)), -math.sin(math.radians(self.bearing)), 0])


class Layout(NamedTuple):
    name: str
    places: list[Place]

    @property
    def coaxial(self) -> bool:
        return bool(self.places[0].level)

    @property
    def spacing(self) -> float:
        """Between neighbouring motors, in arms."""
        return 2 * math.sin(math.pi / len({place.bearing for place in self.places}))


def all_layouts() -> dict[str, Layout]:
    layouts: dict[str, Layout] = {}
    for name, *place in _native.rotor_layouts():
        layouts.setdefault(name, Layout(name, [])).places.append(Place._make(place))
    return layouts


def layout_named(text: str) -> Layout:
    name = "".join(letter for letter in text.lower().replace("+", "plus") if letter.isalnum())
    layouts = all_layouts()
    for layout in layouts.values():
        if name == layout.name.replace("-", "") or ALIASES.get(name) == layout.name:
            return layout
    raise Refusal(f"--layout {text}", "there is no such layout", f"give one of: {', '.join(layouts)}")


def _fit(layout: Layout, hubs: Array) -> tuple[float, list[int]]:
    outward = hubs - hubs.mean(axis=0)
    outward[:, :2] /= np.maximum(np.linalg.norm(outward[:, :2], axis=1, keepdims=True), 1e-9)
    outward[:, 2] = 0.1 * np.sign(outward[:, 2]) * layout.coaxial
    wanted = np.array([place.direction + np.array([0, 0, 0.1 * place.level]) for place in layout.places])
    misses = np.linalg.norm(outward[:, None] - wanted, axis=2)
    motors = [int(motor) for motor in misses.argmin(axis=1)]
    return float(misses.min(axis=1).sum()) if len(set(motors)) == len(hubs) else math.inf, motors


def number_rotors(hubs: Sequence[Array], asked: Layout | None) -> tuple[str, list[tuple[int, bool]]]:
    """Says by what, and gives each rotor a channel and whether it turns clockwise."""
    points = np.array(hubs, dtype=float)
    layouts = [asked] if asked else list(all_layouts().values())
    fits = sorted((*_fit(layout, points), layout) for layout in layouts if len(layout.places) == len(points))
    if fits and math.isfinite(fits[0][0]):
        _, motors, layout = fits[0]
        return f"those of PX4's {layout.name}", [(motor, layout.places[motor].clockwise) for motor in motors]
    if asked:
        raise Refusal(f"--layout {asked.name}", f"the file's {len(points)} rotors do not lie so", "leave the flag out")
    outward = points - points.mean(axis=0)
    ranks = np.argsort(np.argsort(np.arctan2(-outward[:, 1], outward[:, 0]) % (2 * math.pi), kind="stable"))
    return "counted clockwise from the nose, and alternating", [(int(rank), bool(rank % 2)) for rank in ranks]
