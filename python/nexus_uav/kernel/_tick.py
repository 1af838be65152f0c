"""What a device stage knows of its world and its tick."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import _native
from .._component import Model
from ._math import Noise
from ._numbers import Int, Mask, Real, call
from ._plant import Mount
from ._records import Row, Vec3
from ._trace import untraceable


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

    def normals(self, count: int) -> Row:
        return self.noise().normals(self.number, count)

    def normal(self) -> Real:
        return Real(self.normals(1)[0])

    def normal3(self) -> Vec3:
        return Vec3(*self.normals(3))

    def end(self, when: Mask | bool, ending: str = "finished") -> None:
        """Those worlds finish this tick and freeze. A world's first ending stands."""
        if ending not in _native.ENDINGS[1:]:
            raise untraceable(f"there is no ending {ending!r}", f"give one of: {', '.join(_native.ENDINGS[1:])}")
        self.ending = call(Int, "ending_after", self.ending, Mask(when), Int(_native.ENDINGS.index(ending)))
