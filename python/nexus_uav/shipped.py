"""The components that come with the library, as classes to hand to Sim. Their keywords are their attributes."""

import inspect
import json
import math
import re
from typing import Any, ClassVar

import numpy as np

from . import _native
from ._requests import keyword_of
from .history import History, histories


class Shipped:
    """A shipped component, with values for its attributes. One that is left out, or None, stays as the file has it."""

    name: ClassVar[str]
    _paths: ClassVar[dict[str, str]]  # by keyword
    __signature__: ClassVar[inspect.Signature]

    def __init_subclass__(cls, *, names: tuple[str, ...] = ()) -> None:
        """`names` are the component's and then its peer's, as the library knows them."""
        if not names:
            return
        described = [row for row in _native.shipped_components() if row[0] in names]
        attributes = [(name, *attribute) for name, _, _, listed in described for attribute in listed]
        cls.name = names[0]
        cls._paths = {keyword_of(attribute): f"{name}.{attribute}" for name, attribute, _, _ in attributes}
        only = inspect.Parameter.KEYWORD_ONLY
        cls.__signature__ = inspect.Signature([inspect.Parameter(key, only, default=None) for key in cls._paths])
        lines = (f"{keyword_of(key)}{f' ({unit})' if unit else ''}: {meaning}" for _, key, unit, meaning in attributes)
        cls.__doc__ = "\n".join([cls.__doc__ or "", "", *lines])

    def __init__(self, **attributes: Any) -> None:
        if unknown := sorted(attributes.keys() - self._paths.keys()):
            known = f"give any of: {', '.join(self._paths)}" if self._paths else "it takes none"
            raise TypeError(f"{type(self).__name__}({unknown[0]}=): there is no such keyword; {known}")
        self.attributes = {keyword: value for keyword, value in attributes.items() if value is not None}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self.attributes.items())})"

    def _assignments(self) -> dict[str, Any]:
        return {self._paths[keyword]: value for keyword, value in self.attributes.items()}

    def _join(self, run: _native.Run, recorded_world: int) -> None:
        """Called with each run that is built with it."""


class ShippedFake:
    """Names a shipped peer's fake in a Registry."""

    name: ClassVar[str]


class Pid(Shipped, names=("pid",)):
    """The cascaded position controller."""


class Nmpc(Shipped, names=("nmpc",)):
    """The nonlinear model-predictive controller."""


class Mpc(Shipped, names=("mpc",)):
    """The controller that flies round obstacles, by sampling plans and refining the best."""


class Policy(Shipped, names=("policy",)):
    """The controller that flies a trained network."""


class GroundTruth(Shipped, names=("ground_truth",)):
    """The estimator that hands on the true pose and twist."""


class Ekf(Shipped, names=("ekf",)):
    """The estimator that works from the IMU, magnetometer, barometer and GPS."""


class Mission(Shipped, names=("mission",)):
    """The guidance that flies waypoints in turn."""


class MinSnap(Shipped, names=("min_snap",)):
    """The guidance that plans a reference of least snap through waypoints."""


class JerkLimited(Shipped, names=("jerk_limited",)):
    """The guidance that plans a reference through waypoints, within limits of speed, acceleration and jerk."""


class MissionGuidance(Mission):
    """A Mission that takes its waypoints by a call, before the Sim is entered, and tells how far it got."""

    __signature__ = None  # type: ignore[assignment]  # that of __init__

    def __init__(self, reached_m: float = 0.3, final_hold_s: float = 2.0, **attributes: Any) -> None:
        super().__init__(reached_distance=reached_m, final_hold=final_hold_s, **attributes)
        self._run: _native.Run | None = None

    def set_mission(self, waypoints: Any) -> None:
        if self._run and not self._run.over():
            raise RuntimeError(
                "MissionGuidance: a run's waypoints are fixed when it is built; set them before entering the Sim, "
                'or steer in flight with guidance="external"'
            )
        self.attributes["waypoints"] = getattr(waypoints, "points", waypoints)

    def goto(self, position: Any) -> None:
        self.set_mission([position])

    @property
    def reached(self) -> int:
        """How many waypoints the recorded world has reached."""
        return int(self._history("guidance/.*/reached")._live(self._world)) if self._run else 0

    @property
    def arrival_times(self) -> list[float]:
        """When it reached each, in seconds of its episode; NaN where the Sim has no row of that."""
        times = [math.nan] * self.reached
        if not (times and self._run and len(range(*_native.kept_rows(self._run)))):
            return times
        rows, states = self._history("guidance/.*/reached").history(), self._history("vehicle/body/.*").history()
        dt = json.loads(_native.receipt(self._run))["runtime"]["dt"]
        flown = np.abs(np.diff(rows["t"], prepend=-math.inf) - dt) < dt / 2  # and not put there by a reset or a restore
        end = len(rows)
        while end:  # back through each stretch that led here
            start = np.flatnonzero(~flown[:end])[-1]
            stretch = rows[start:end]
            for count in range(stretch["reached"][0] if stretch["t"][0] else 0, stretch["reached"][-1]):
                times[count] = float(stretch["t"][(stretch["reached"] > count).argmax()])
            twins = np.flatnonzero(states[:start] == states[start])
            end = twins[0] + 1 if len(twins) and stretch["t"][0] else 0
        return times

    def _history(self, pattern: str) -> History:
        assert self._run
        return next(each for key, each in histories(self._run).items() if re.fullmatch(pattern, key))

    def _assignments(self) -> dict[str, Any]:
        if self._run and not self._run.over():
            raise ValueError("MissionGuidance: it guides another Sim, which still flies; give each Sim its own")
        return super()._assignments()

    def _join(self, run: _native.Run, recorded_world: int) -> None:
        self._run, self._world = run, recorded_world
