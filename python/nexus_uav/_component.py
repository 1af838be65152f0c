"""The contracts that a component and a peer fill."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from ._layouts import Array
from ._logger import Logger
from ._samples import SimTime
from ._signals import Signal

Point = tuple[float, float, float]


class Tick:
    """What the loop hands each stage. Set `done` to end the run after this tick.

    `dt` is the time between the stage's calls: a substep for a command, a force or an actuator, and else the tick.
    `reset` is a mask of the worlds that were reset since the stage's last call, or None if none was.
    `state` and `control` are None in a run, where signals carry the values.
    """

    __slots__ = ("_number", "_start_ns", "_tick_ns", "base", "control", "done", "dt", "reset", "state", "timeout")

    def __init__(
        self,
        t: SimTime = SimTime(),  # noqa: B008 (it is frozen)
        dt: float = 0.004,
        timeout: float | None = 2.0,
        base: int = 0,
        done: bool = False,
        reset: Array | None = None,
        *,
        state: Any = None,
        control: Any = None,
    ) -> None:
        self.dt, self.timeout, self.base, self.done, self.reset = dt, timeout, base, done, reset
        self.state, self.control = state, control
        self._number, self._tick_ns = t.step_index, round(dt * 1e9)
        self._start_ns = t.time_ns - self._number * self._tick_ns

    @property
    def t(self) -> SimTime:
        return SimTime(self._start_ns + self._number * self._tick_ns, self._number)

    def __repr__(self) -> str:
        return f"Tick(t={self.t}, dt={self.dt}, done={self.done})"


@dataclasses.dataclass
class Stage:
    """One unit of a component's work in a tick. `run` fails the run by raising, or by returning False.

    `kind` is "host", or "device" for one that is traced; see docs/python-stages.md. Only that can have a `rate`,
    which is a kernel.Attribute in Hz.
    """

    name: str
    kind: str
    run: Callable[[Any], Any]
    reads: Sequence[Signal] = ()
    writes: Sequence[Signal] = ()
    rate: Any = None


class Component:
    """Fills one role in the tick. Its schema's attributes are its constructor's keywords."""

    name: str | None = None  # in its histories' keys, in place of the class's
    role: str | None = None  # such as "force", for Sim(components=...); a schema states it otherwise
    on: str | None = None  # there, the prim that a force or a sensor rides
    requires: Sequence[str] = ()  # peers, which the run starts
    needs_instance: bool = False  # asks for the keyword `instance`
    attached: bool = True  # False holds the clock until its peer has dialled in

    def stages(self) -> Sequence[Stage]:
        return []

    def connect(self, links: Mapping[str, Any]) -> None:
        """Opens what it needs for the run. `links` has the link of each peer that it requires."""

    def close(self) -> None:
        """Releases what `connect` opened, however the run ended."""

    def set_logger(self, logger: Logger) -> None:
        """Takes its logger, before `connect`, in a run that has `log`, `view` or `record`."""

    def artifacts(self) -> Mapping[str, Any]:
        """The paths of the files that it leaves, by name."""
        return {}

    def ports(self) -> Mapping[str, Mapping[str, Any]]:
        """The links that leave the run, by name, each with `protocol`, `port` and, if it has one, `system_id`."""
        return {}

    def _keywords(self) -> Mapping[str, Any]:
        """Where its kernel.Attributes are, by keyword."""
        return getattr(self, "__dict__", {})

    def _with(self, values: Mapping[str, Any]) -> Component:
        """Itself, with the run's values of what is fixed at build."""
        return self


@runtime_checkable
class Peer(Protocol):
    """A process that a run starts and stops. Its class also states `name` and `clock`; see docs/peers.md."""

    def start(self) -> None:
        """Returns once the process runs, or raises."""

    def stop(self) -> None:
        """May be called again."""

    def alive(self) -> bool: ...


class Pin(NamedTuple):
    """What a peer runs, and the variable or file that says so."""

    ref: str
    source: str
    commit: str | None = None


class Rotor(NamedTuple):
    """In the vehicle frame, from its centre of mass. Thrust is thrust_factor times the square of its rad/s."""

    prim: str
    channel: int
    position: Point
    axis: Point
    thrust_direction: Point
    thrust_factor: float
    drag_arm: float  # m: its drag torque for each newton of thrust
    top_speed: float  # rad/s at command 1
    radius: float = 0
    # With s its share of top_speed, a speed takes the command (1 + idle - bend + bend s) s - idle.
    bend: float = 0
    idle: float = 0


class Model(NamedTuple):
    """A sensor's site, its vehicle and its world, as authored. The defaults are for a test."""

    body: str | None = None  # the path of the body that the site rides
    position: Point = (0, 0, 0)  # of the site, in the frame of the signal `pose`: forward, right, down
    rotation: tuple[float, float, float, float] = (0, 0, 0, 1)  # x, y, z, w: the site's axes to that frame's
    gravity: Point = (0, 0, -9.81)  # north, west, up
    origin: Point = (0, 0, 0)  # latitude, longitude, altitude
    magnetic_field: Point = (0, 0, 0)  # gauss; north, west, up
    sea_level_pressure: float = 1013.25  # hPa
    temperature: float = 25  # degrees Celsius
    mass: float = 1
    rotors: Sequence[Rotor] = ()  # complete for a sensor and the roles after it
    worlds: int = 1
    dt: float = 0.004
    channels: int = 4  # of `controls`, as far as the vehicle reads them
