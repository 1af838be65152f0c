"""The numbers of a data sheet, from the flags, in SI units."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from .._program import Given
from .layouts import Layout, layout_named
from .notes import Refusal

INCH = 0.0254
NUMBER = r"(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)"
LENGTHS = {"m": 1, "cm": 0.01, "mm": 0.001, "in": INCH, "ft": 12 * INCH}


class Quantity(NamedTuple):
    units: dict[str, float]  # the first is that of a bare number
    least: float
    most: float
    slip: str = ""  # the unit that too large a bare number is likely to be in


QUANTITIES = {
    "--mass": Quantity({"kg": 1, "g": 0.001, "lb": 0.45359237, "oz": 0.028349523}, 0.02, 150, "g"),
    "--arm": Quantity(LENGTHS, 0.02, 2.5, "mm"),
    "--wheelbase": Quantity(LENGTHS, 0.04, 5, "mm"),
    "--thrust-to-weight": Quantity({"": 1, ":1": 1}, 1.4, 15),
    "--kv": Quantity({"Kv": 1, "rpm/V": 1}, 10, 40000),
    "--cells": Quantity({"S": 1}, 1, 30),
    "--capacity": Quantity({"Ah": 1, "mAh": 0.001}, 0.05, 200, "mAh"),
}


class Prop(NamedTuple):
    diameter: float  # m
    pitch: float | None = None  # m
    blades: int = 2


@dataclass(frozen=True)
class Sheet:
    """None stands for what was not given."""

    layout: Layout | None
    mass: float | None
    arm: float | None
    prop: Prop | None
    thrust_to_weight: float | None
    kv: float | None
    cells: float | None
    capacity: float | None  # A h


def _quantity(given: Given, flag: str) -> float | None:
    text, (units, least, most, slip) = given.one(flag), QUANTITIES[flag]
    if text is None:
        return None
    own = next(iter(units))
    scales = {"": 1.0} | {unit.lower(): scale for unit, scale in units.items()}
    match = re.fullmatch(rf"{NUMBER}\s*(.*)", text.strip().lower())
    if not match or match[2] not in scales:
        hint = ", with a point for decimals and no commas" if "," in text else ""
        choice = f", bare or with {' or '.join(filter(None, units))}"
        raise Refusal(f"{flag} {text}", "that can't be read", f"write a positive number{hint or choice}")
    value = float(match[1]) * scales[match[2]]
    if not least <= value <= most:
        slipped = slip and not match[2] and least <= value * units[slip] <= most
        remedy = f"if that is in {slip}, write {match[1]}{slip}" if slipped else "give a number in that range"
        raise Refusal(f"{flag} {text}", f"that is not from {least:g} to {most:g} {own}".strip(), remedy)
    return value


def _prop(text: str) -> Prop:
    spelled = re.sub(r'\s|"|inch(es)?|in', "", text.lower()).replace("\N{MULTIPLICATION SIGN}", "x").replace("*", "x")
    match = re.fullmatch(rf"{NUMBER}(mm)?(?:x{NUMBER}(mm)?(?:x([2-8]))?)?", spelled)
    if not match:
        raise Refusal(f"--prop {text}", "that can't be read", "write inches as in 10x4.5, or 5x4.3x3 with the blades")
    unit = 0.001 if match[2] or match[4] else INCH
    prop = Prop(float(match[1]) * unit, float(match[3]) * unit if match[3] else None, int(match[5] or 2))
    if not 1.2 * INCH <= prop.diameter <= 64 * INCH:
        remedy = "write a 1045 as 10x4.5, and put mm after millimetres"
        raise Refusal(f"--prop {text}", "its diameter is not from 1.2 to 64 inches", remedy)
    if prop.pitch is not None and not 0.2 <= prop.pitch / prop.diameter <= 1.3:
        remedy = "write diameter x pitch in one unit, as in 10x4.5"
        raise Refusal(f"--prop {text}", "its pitch is not from 0.2 to 1.3 diameters", remedy)
    return prop


def read_sheet(given: Given) -> Sheet:
    for first, second in ("--arm", "--wheelbase"), ("--thrust-to-weight", "--kv"):
        if first in given and second in given:
            raise Refusal(second, f"it says what {first} says", "keep one")
    if "--kv" in given and "--cells" not in given:
        raise Refusal("--kv", "a motor's speed depends on the voltage too", "add --cells N")
    mass, arm, wheelbase, ratio, kv, cells, capacity = (_quantity(given, flag) for flag in QUANTITIES)
    if cells and cells % 1:
        raise Refusal(f"--cells {cells:g}", "that is no count", "give the cells in series, such as 4 for 14.8 V")
    layout, prop = given.one("--layout"), given.one("--prop")
    return Sheet(
        layout=layout_named(layout) if layout else None,
        mass=mass,
        arm=wheelbase / 2 if wheelbase else arm,
        prop=_prop(prop) if prop else None,
        thrust_to_weight=ratio,
        kv=kv,
        cells=cells,
        capacity=capacity,
    )
