"""What a device stage has besides its signals: its tick, and its attributes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _native
from .._component import Model
from .._signals import tracing
from ._math import Noise
from ._numbers import Int, Mask, Real, call
from ._plant import Mount
from ._records import Kind, Vec3, convert
from ._trace import untraceable


class Attribute:
    """A real number, or three, that each world has of its own: it can be set, varied, changed and differentiated.

    Make one a member of a Component, or the default of a keyword. Values outside `low` to `high` are refused.
    """

    def __init__(
        self,
        value: Any,
        *,
        unit: str | None = None,
        meaning: str | None = None,
        low: float = -math.inf,
        high: float = math.inf,
    ) -> None:
        if not Attribute.can_hold(value):
            raise TypeError(f"Attribute({value!r}): that is no real value; give one number, or three")
        self.numbers: list[float] = np.asarray(value, float).ravel().tolist()
        self.unit, self.meaning, self.low, self.high = unit, meaning, low, high
        if not all(low <= each <= high for each in self.numbers):
            raise ValueError(f"Attribute({value!r}): that is out of range; give a number from {low:g} to {high:g}")

    @staticmethod
    def can_hold(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return len(value) == 3 and all(np.isscalar(each) and Attribute.can_hold(each) for each in value)
        array = np.asarray(value)
        return array.dtype.kind in "iuf" and array.shape in ((), (3,))

    @property
    def kind(self) -> Kind:
        return Real if len(self.numbers) == 1 else Vec3

    def at(self, value: Any) -> Attribute:
        """The same attribute with another value."""
        made = Attribute(value, unit=self.unit, meaning=self.meaning, low=self.low, high=self.high)
        if made.kind is not self.kind:
            raise TypeError(f"{value!r}: the attribute is a {self.kind.__name__}; give {len(self.numbers)} numbers")
        return made

    def read(self) -> Any:
        """A Real or a Vec3: in a device stage each world's own, and elsewhere the value that it was given."""
        if tracer := tracing.get():
            return tracer.read_attribute(self)
        return convert(self.kind, self.numbers if self.kind is Vec3 else self.numbers[0])


class Tick:
    """What a device stage knows of its world. The defaults are for a test.

    `dt` is a substep for a force, and else the tick, whatever the stage's rate.
    """

    def __init__(self, number: Int | int = 0, dt: float = 0.004) -> None:
        self.number, self.dt = Int(number), dt  # the start pass is number 0
        self.world, self.episode, self.ending = Int(0), Int(0), Int(0)
        self.model, self.mount = Model(dt=dt), Mount()
        streams = iter(range(1 << 31))
        self._new_noise: Callable[[], Noise] = lambda: Noise(next(streams), next(streams))

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "done":
            raise untraceable("a device stage ends worlds one by one", "call tick.end(mask)")
        super().__setattr__(name, value)

    @property
    def time(self) -> Real:
        """Seconds since the world's start, at the end of this tick."""
        return Real(self.number) * self.model.dt

    def noise(self) -> Noise:
        """Another stream at each call, keyed by the run's seed, the prim, the world and its episode."""
        return self._new_noise()

    def uniform(self) -> Real:
        """In [0, 1). Each call is independent, and a tick's substeps all draw the same."""
        return self.noise().uniform(self.number)

    def normals(self, count: int) -> tuple[Real, ...]:
        return self.noise().normals(self.number, count)

    def normal(self) -> Real:
        return self.normals(1)[0]

    def normal3(self) -> Vec3:
        return Vec3(*self.normals(3))

    def end(self, when: Mask | bool, ending: str = "finished") -> None:
        """Those worlds finish this tick and freeze. A world's first ending stands."""
        if ending not in _native.ENDINGS[1:]:
            raise untraceable(f"there is no ending {ending!r}", f"give one of: {', '.join(_native.ENDINGS[1:])}")
        self.ending = call(Int, "ending_after", self.ending, Mask(when), Int(_native.ENDINGS.index(ending)))
