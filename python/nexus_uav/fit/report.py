"""A fit's result, in words and as a layer."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .fitting import Result
from .solve import Solution
from .unknowns import Timing, Unknown, Values
from .windows import QUANTITY_NAMES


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
        is_wind = unknown.of_flight and not solution.inert[unknown.columns].all()
        if unknown.timing or not (unknown.written or is_wind or _is_off(unknown, solution)):
            continue
        intervals = unknown.slope(solution.x) * solution.interval[unknown.columns]
        for i, (name, known) in enumerate(zip(unknown.names(), solution.determined[unknown.columns], strict=True)):
            fitted = _with_interval(unknown.value(solution.x)[i], intervals[i]) if known else "not determined"
            yield [name, f"{unknown.start[i]:g}", fitted, unknown.unit + ("" if unknown.written else ", not written")]


def _timing(result: Result, timing: Timing) -> float:
    """In seconds, or 0 where it is too small to tell from a row's rounding."""
    solution, period = result.solution, result.windows.flight.commands.samples.period
    found = (each for each in result.unknowns if each.timing is timing and _is_off(each, solution))
    seconds = sum(float(each.value(solution.x)[0]) for each in found)
    return seconds if abs(seconds) > max(0.002, period) else 0


def _hindrances(result: Result) -> list[str]:
    """What hides an attribute however lively the flight."""
    found = list(result.windows.flight.shortfalls)
    found += ["its commands are out of step with its motion"] * bool(_timing(result, Timing.SKEW))
    found += ["its commands were filtered"] * (_timing(result, Timing.FILTER) > 0)
    return (
        found + ["the fitted vehicle still misses much of it, so fit what else is a guess"] * result.held_out.is_loose
    )


def _undetermined(names: list[str], asked: list[bool], result: Result) -> Iterator[str]:
    solution, hindrances = result.solution, _hindrances(result)
    left = {i for i, wanted in enumerate(asked) if wanted and not solution.determined[i]}
    if inert := [i for i in sorted(left) if solution.inert[i]]:
        yield f"What is compared does not depend on {', '.join(names[i] for i in inert)}."
    left -= set(inert)
    unfelt = [i for i in sorted(left) if not solution.felt[i]]
    if unfelt and not hindrances:
        yield f"The flight hardly depends on {', '.join(names[i] for i in unfelt)}. Fly one that stirs it more."
    left -= set(unfelt)
    alone = [names[i] for i in unfelt if hindrances]
    while left:
        group = [i for i in sorted(left) if abs(solution.correlation[min(left), i]) > 0.7]
        left -= set(group)
        listed = ", ".join(names[i] for i in group)
        if len(group) > 1:
            yield f"The flight can't tell these apart: {listed}. Measure one, --set it, and fit the rest."
        else:
            alone.append(listed)
    if alone and hindrances:
        yield f"The log leaves these open: {', '.join(alone)}. Before you fly again: {'; '.join(hindrances)}."
    elif alone:
        yield f"The flight leaves these open: {', '.join(alone)}. Fly a livelier one, or fit what else may be wrong."


def _is_off(unknown: Unknown, solution: Solution) -> bool:
    return bool((np.abs(solution.x) > solution.interval + 0.01)[unknown.columns].any())


def _notes(result: Result) -> Iterator[str]:
    names = [name for unknown in result.unknowns for name in unknown.names()]
    asked = [unknown.written for unknown in result.unknowns for _ in range(unknown.free)]
    if undetermined := list(_undetermined(names, asked, result)):
        yield from undetermined
        yield "What is not determined is left unchanged."
    if (lag := _timing(result, Timing.FILTER)) > 0:
        yield (
            f"The commands seem to have passed a low-pass filter of {lag * 1000:.0f} ms. That was allowed for, and "
            "widens the intervals, so log them without it if you can."
        )
    if skew := _timing(result, Timing.SKEW):
        yield (
            f"The motion is {abs(skew) * 1000:.0f} ms {'later' if skew > 0 else 'earlier'} than the commands make it. "
            "That was allowed for, and is not written. If two clocks did it, shift the commands by that and fit "
            "again. If a filter did, log without it. If the vehicle has a delay, give it as newton:delaySteps."
        )
    if lost := result.solution.lost + result.held_out.lost:
        yield f"The vehicle crashes or diverges in {lost} of the windows, which are left out."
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
    length, held_out = (windows.ticks - 1) * windows.dt, result.held_out
    fitted = windows.count - windows.held_out.sum() - result.solution.lost
    span = f"from {windows.starts[0]:.1f} to {windows.starts[-1] + length:.1f} s"
    columns = zip(QUANTITY_NAMES, held_out.before, held_out.after, held_out.spread, strict=True)
    errors = [[name, *(f"{each:.3g}" for each in figures)] for name, *figures in columns]
    parts = (
        [f"{windows.count} windows of {length:.2g} s, {span}: {fitted} fitted, {held_out.count} held out."],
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
