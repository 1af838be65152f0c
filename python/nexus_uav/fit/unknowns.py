"""What is fitted: the attributes that --fit names, as one vector of numbers."""

import difflib
import enum
import os.path
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from .flight import Array, Flight, Refusal

# By unit, how large a value that may have either sign can be expected to be.
TYPICAL = {"m": 0.05, "m/s": 5.0, "N m": 0.01, "the stage's units": 5.0}

THRUST_FACTORS = ("nexus:ct", "nexus:ctDensity", "nexus:efficiency", "nexus:kv", "newton:velocityLimit")
SCALED_WITH_MASS = (":mass", ":diagonalInertia", ":dragArea", ":aeroH", ":aeroHforce")

Values = dict[str, Array]


class Timing(enum.Enum):
    """Unknowns of the log and not of the vehicle, in seconds."""

    PHASE = "the logger's phase"  # how late it samples the setpoints' steps
    SKEW = "the commands' delay"  # how much later they act than they are stamped
    FILTER = "the commands' filter"  # the time constant of a low-pass that the log has them through


class Trial(NamedTuple):
    """An attribute that it leaves out stays as authored."""

    values: Values
    timings: dict[Timing, float]

    def shifted(self, timing: Timing, seconds: float) -> "Trial":
        return Trial(self.values, self.timings | {timing: self.timings.get(timing, 0) + seconds})


class Attributes:
    """A launch's, as `nexus describe` lists them."""

    def __init__(self, described: dict[str, dict[str, Any]], declarations: list[dict[str, Any]]) -> None:
        self.described, self._declarations = described, declarations

    def prims(self, component: str) -> list[str]:
        return [each["prim"] for each in self._declarations if each["class"] == component]

    def value(self, path: str) -> Array:
        return np.array(self.described[path]["value"].split(","), float)

    def matching(self, pattern: str) -> list[str]:
        """A component's name stands for every prim that declares it. In a whole path, * keeps within one name."""
        prim, _, name = pattern.partition(".")
        wanted = [f"{each}.{name}" for each in self.prims(prim)] or [pattern]
        found = [path for path in self.described if any(fnmatchcase(path, each) for each in wanted)]
        return [path for path in found if prim[:1] != "/" or path.count("/") == prim.count("/")]

    def pattern_for(self, paths: list[str]) -> str | None:
        """One that --set takes too, for just these."""
        first = os.path.commonprefix(paths)  # noqa: RUF071
        last = os.path.commonprefix([path[len(first) :][::-1] for path in paths])[::-1]  # noqa: RUF071
        pattern = f"{first}*{last}" if len(paths) > 1 else first
        return pattern if self.matching(pattern) == paths else None


@dataclass
class Unknown:
    """One value, which all of `paths` share. Its numbers are `start` exp(x), or `start` + `scale` x with a sign."""

    label: str
    paths: list[str]
    unit: str
    start: Array
    written: bool = True  # else nobody asked for it, and it is fitted so that it bends no other
    of_flight: bool = False  # as the wind is, and not of the vehicle
    free: int = 0  # how many of its numbers are fitted
    scale: float = 0
    timing: Timing | None = None  # in place of paths
    columns: slice = field(default_factory=lambda: slice(0))  # of x

    def value(self, x: Array) -> Array:
        own = np.zeros(len(self.start))
        own[: self.free] = x[self.columns]
        return np.asarray(self.start + self.scale * own if self.scale else self.start * np.exp(own))

    def slope(self, x: Array) -> Array:
        return np.full(self.free, self.scale) if self.scale else self.value(x)[: self.free]

    def names(self) -> list[str]:
        return [self.label] if len(self.start) == 1 else [f"{self.label} {axis}" for axis in "xyz"[: self.free]]


def _named(attributes: Attributes, pattern: str) -> list[Unknown]:
    where, paths = f"--fit {pattern}", attributes.matching(pattern)
    if not paths:
        name = pattern.partition(".")[2] or pattern
        alike = [path for path in attributes.described if path.lower().endswith(name.lower())]
        near = difflib.get_close_matches(pattern, alike or attributes.described, 1, 0 if alike else 0.6)
        raise Refusal(
            where, "no attribute has that path", f"did you mean {near[0]}?" if near else "see `nexus describe`"
        )
    by_name: dict[str, list[str]] = {}
    for path in paths:
        if attributes.described[path]["can_change"]:
            by_name.setdefault(path.partition(".")[2], []).append(path)
    if not by_name:
        raise Refusal(where, "it is fixed at build, so it has no derivative", "try values of it with --set")
    unknowns = []
    for name, shared in by_name.items():
        starts = np.array([attributes.value(path) for path in shared])
        if not np.isfinite(starts).all():
            raise Refusal(where, f"{name} starts with no limit", "give a guess with --set")
        if "/" not in pattern and "*" not in pattern and (starts != starts[0]).any():
            raise Refusal(where, "the vehicle has several, which differ", f"give a path, such as {shared[0]}")
        label, unit = f"{pattern.partition('.')[0]}.{name}", attributes.described[shared[0]]["unit"]
        if "*" not in pattern.partition(".")[0] or pattern[0] != "/":
            label = attributes.pattern_for(shared) or label
        unknowns.append(Unknown(label, shared, unit, starts.mean(axis=0), free=starts.shape[1]))
    return unknowns


def live_paths(unknowns: Sequence[Unknown]) -> list[str]:
    return [path for unknown in unknowns for path in unknown.paths]


def trial_at(unknowns: Sequence[Unknown], x: Array) -> Trial:
    values = {path: each.value(x) for each in unknowns for path in each.paths}
    return Trial(values, {each.timing: float(each.value(x)[0]) for each in unknowns if each.timing})


def _main_body(attributes: Attributes) -> str:
    return max(attributes.prims("body"), key=lambda prim: attributes.value(f"{prim}.physics:mass")[0])


def _unasked(attributes: Attributes, asked: Sequence[Unknown], flight: Flight) -> Iterator[Unknown]:
    """No real vehicle is balanced as its file is, and no log has the wind, which would pass for drag."""
    paths, rotors = live_paths(asked), attributes.prims("propeller") + attributes.prims("motor")
    centre, (wind,) = f"{_main_body(attributes)}.physics:centerOfMass", attributes.matching("scene.nexus:wind")
    fits_one_rotor = any(len(each.paths) == 1 and each.paths[0].partition(".")[0] in rotors for each in asked)
    if centre not in paths and not fits_one_rotor:
        yield Unknown(centre, [centre], attributes.described[centre]["unit"], attributes.value(centre), False, free=2)
    if wind not in paths:
        yield Unknown("the wind", [wind], "m/s", attributes.value(wind), False, of_flight=True, free=2)
    for timing in Timing:
        if flight.commands.by_phase if timing is Timing.PHASE else flight.may_be_skewed:
            yield Unknown(timing.value, [], "s", np.zeros(1), False, of_flight=True, free=1, scale=0.02, timing=timing)


def find_unknowns(attributes: Attributes, patterns: Sequence[str], flight: Flight) -> list[Unknown]:
    unknowns = [unknown for pattern in patterns for unknown in _named(attributes, pattern)]
    paths = [path for unknown in unknowns for path in unknown.paths]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise Refusal(f"--fit {twice[0]}", "it is named twice", "keep one")
    unknowns += list(_unasked(attributes, unknowns, flight))
    first = 0
    for unknown in unknowns:
        unknown.columns = slice(first, first := first + unknown.free)
    return unknowns


def unanchored(attributes: Attributes, unknowns: Sequence[Unknown]) -> Array:
    """Marks the numbers that have no anchor. A vehicle flies alike with all its masses and forces scaled alike, so with
    both the main mass and the thrust fitted, their size would rest on some lesser attribute that is only a guess."""
    paths = live_paths(unknowns)
    names = [path.partition(".")[2] for path in paths]
    fits_thrust = max(map(names.count, THRUST_FACTORS)) >= len(attributes.prims("propeller"))
    fits_both = fits_thrust and f"{_main_body(attributes)}.physics:mass" in paths
    scaled = [fits_both and each.label.endswith(THRUST_FACTORS + SCALED_WITH_MASS) for each in unknowns]
    return np.repeat(scaled, [each.free for each in unknowns])


def choose_scales(unknowns: Sequence[Unknown], allowed: Callable[[Unknown, Array], bool]) -> None:
    for unknown in (each for each in unknowns if not each.scale):
        if allowed(unknown, np.full_like(unknown.start, -1e-3)):
            unknown.scale = max(float(np.abs(unknown.start).max()), TYPICAL.get(unknown.unit, 0))
        if not unknown.scale and not unknown.start.all():
            raise Refusal(f"--fit {unknown.label}", "it starts at 0", "give a guess with --set, right within tenfold")
