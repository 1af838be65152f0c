"""A fit's result, in words and as a layer."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .fitting import Result
from .replay import Values
from .solve import Solution
from .unknowns import PHASE, Unknown

QUANTITIES = [f"specific force {axis} (m/s^2)" for axis in ("forward", "sideways", "vertical")]
QUANTITIES += [f"{axis} acceleration (rad/s^2)" for axis in ("roll", "pitch", "yaw")]


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _with_interval(value: float, interval: float) -> str:
    """To the interval's second digit."""
    last = math.floor(math.log10(interval)) - 1
    if last >= -6:
        return f"{value:.{max(0, -last)}f} +- {interval:.{max(0, -last)}f}"
    return f"{value:.{max(0, math.floor(math.log10(abs(value) or interval)) - last)}e} +- {interval:.1e}"


def _values(result: Result) -> Iterator[list[str]]:
    solution = result.solution
    yield ["Attribute", "Start", "Fitted, with 95% interval", ""]
    for unknown in result.unknowns:
        if PHASE in unknown.paths or not (unknown.written or unknown.of_flight or _is_off(unknown, solution)):
            continue
        intervals = unknown.slope(solution.x) * solution.interval[unknown.columns]
        for i, (name, known) in enumerate(zip(unknown.names(), solution.determined[unknown.columns], strict=True)):
            fitted = _with_interval(unknown.value(solution.x)[i], intervals[i]) if known else "not determined"
            yield [name, f"{unknown.start[i]:g}", fitted, unknown.unit + ("" if unknown.written else ", not written")]


def _undetermined(names: list[str], asked: list[bool], solution: Solution) -> Iterator[str]:
    left = {i for i, wanted in enumerate(asked) if wanted and not solution.determined[i]}
    if unfelt := [i for i in sorted(left) if not solution.felt[i]]:
        yield f"The flight hardly depends on {', '.join(names[i] for i in unfelt)}. Fly one that stirs it more."
    left -= set(unfelt)
    alone = []
    while left:
        group = [i for i in sorted(left) if abs(solution.correlation[min(left), i]) > 0.7]
        left -= set(group)
        listed = ", ".join(names[i] for i in group)
        if len(group) > 1:
            yield f"The flight can't tell these apart: {listed}. Measure one, --set it, and fit the rest."
        else:
            alone.append(listed)
    if alone:
        yield f"The flight leaves these open: {', '.join(alone)}. Fly a livelier one, or fit what else may be wrong."


def _is_off(unknown: Unknown, solution: Solution) -> bool:
    return bool((np.abs(solution.x) > solution.interval + 0.01)[unknown.columns].any())


def _notes(result: Result) -> Iterator[str]:
    names = [name for unknown in result.unknowns for name in unknown.names()]
    asked = [unknown.written for unknown in result.unknowns for _ in range(unknown.free)]
    if undetermined := list(_undetermined(names, asked, result.solution)):
        yield from undetermined
        yield "What is not determined is left unchanged."
    if not result.solution.explains_turns:
        yield (
            "The vehicle explains little of the flight's roll or pitch, so only forces were fitted. Check the motors' "
            "order and places, fit the inertia too, or fly a livelier flight."
        )
    for unknown in result.unknowns:
        if not (unknown.written or unknown.of_flight) and _is_off(unknown, result.solution):
            yield f"The vehicle is out of balance. To have that in the layer too, add --fit {unknown.label}"
    if (miss := result.solution.voltage_miss) > 0.05:
        yield f"The battery can't come within {miss:.0%} of the logged voltage. Check its nexus:cells."
    yield from result.windows.flight.notes


def describe(result: Result) -> str:
    windows = result.windows
    length, held_out = (windows.ticks - 1) * windows.dt, windows.held_out.sum()
    span = f"from {windows.starts[0]:.1f} to {windows.starts[-1] + length:.1f} s"
    columns = zip(QUANTITIES, result.error_before, result.error_after, result.spread, strict=True)
    errors = [[name, *(f"{each:.3g}" for each in figures)] for name, *figures in columns]
    parts = (
        [f"{windows.count} windows of {length:.2g} s, {span}: {windows.count - held_out} fitted, {held_out} held out."],
        _table(list(_values(result))),
        _table([["RMS error, held out", "Before", "After", "The flight's own spread"], *errors]),
        _notes(result),
    )
    return "\n\n".join(filter(None, map("\n".join, parts)))


def layer_text(values: Values, doc: str) -> str:
    from pxr import Sdf

    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.documentation = doc
    for path, value in values.items():
        prim, _, name = path.partition(".")
        kind = "Float" if len(value) == 1 else "Point3f" if name == "physics:centerOfMass" else "Float3"
        numbers = tuple(float(f"{each:.6g}") for each in value)
        attribute = Sdf.AttributeSpec(Sdf.CreatePrimInLayer(layer, prim), name, getattr(Sdf.ValueTypeNames, kind))
        attribute.default = numbers if len(numbers) > 1 else numbers[0]
    return str(layer.ExportToString())
