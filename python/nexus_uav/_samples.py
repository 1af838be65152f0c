"""The types of signals' values."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    Vector = NDArray[np.float32]


def stored_type(number: np.dtype[Any]) -> np.dtype[Any]:
    """What a run holds a kind of number as, with nothing lost."""
    for stored in (np.int32,) if number.kind in "biu" else (np.float32, np.float64):
        if np.can_cast(number, stored) and number.kind in "biuf":
            return np.dtype(stored)
    raise TypeError(f"a signal cannot hold {number}; use float32, float64, int32 or a smaller type")


def check_range(where: str, values: NDArray[Any], number: np.dtype[Any]) -> None:
    """NumPy wraps an integer round where it does not fit."""
    if number.kind in "iu" and values.dtype != number and values.size:
        limits = np.iinfo(number)
        for end in (values.min().item(), values.max().item()):
            if not limits.min <= end <= limits.max:
                raise ValueError(f"{where}: {end} is out of range for {number}; give {limits.min} to {limits.max}")


def _field(name: str, dtype: np.dtype[Any], offset: int) -> property:
    cells = (..., slice(offset // 4, (offset + dtype.itemsize) // 4))
    number, shape = dtype.base, dtype.shape

    def get_reals(self: Sample) -> Any:
        return self._words[cells]

    def get(self: Sample) -> Any:
        values = self._words[cells].view(number)
        return values if shape else values[..., 0][()]

    def put(self: Sample, value: Any) -> None:
        given, wanted = np.asarray(value), self._words.shape[:-1] + shape
        if given.shape != wanted or not np.can_cast(given.dtype, number, "same_kind"):
            wrong = f"it is {number} of shape {wanted}, and was given {given.dtype} of shape {given.shape}"
            raise ValueError(f"{type(self).__name__}.{name}: {wrong}; make the two agree")
        check_range(f"{type(self).__name__}.{name}", given, number)
        self._words[cells].view(number)[...] = given if shape else given[..., None]

    return property(get_reals if shape and number == np.float32 else get, put)


class Sample:
    """A value with named fields. A subclass states them as NumPy does: `dtype = [("time", "f8"), ("hit", "f4", 3)]`.

    Where a signal keeps the axis of worlds, so does each field of the sample that it reads.
    """

    __slots__ = ("_words",)
    dtype: ClassVar[Any]
    _words: NDArray[np.float32]  # the packed fields' bytes, since plain arrays copy several times faster

    def __init_subclass__(cls) -> None:
        given = np.dtype(cls.dtype)
        fields = [(name, given[name]) for name in given.names or ()]
        if not fields:
            raise TypeError(f"{cls.__name__}.dtype: it names no fields; give a list of (name, type) pairs")
        flat = [(name, stored_type(of.base), (int(np.prod(of.shape)),) if of.shape else ()) for name, of in fields]
        cls.dtype = np.dtype(flat)
        for name, (dtype, offset) in cls.dtype.fields.items():
            setattr(cls, name, _field(name, dtype, offset))

    def __init__(self, *values: Any, **named: Any) -> None:
        """Fields that are left out are zero."""
        names = self.dtype.names
        if len(values) > len(names) or not named.keys() <= set(names[len(values) :]):
            raise TypeError(f"{type(self).__name__}: its fields are {', '.join(names)}; give each at most once")
        self._words = np.zeros(self.dtype.itemsize // 4, np.float32)
        for name, value in (*zip(names, values, strict=False), *named.items()):
            setattr(self, name, value)

    @classmethod
    def _over(cls, words: NDArray[np.float32]) -> Self:
        sample = object.__new__(cls)
        sample._words = words
        return sample

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={self[name]}' for name in self.dtype.names)})"


def sample_type(name: str, dtype: DTypeLike) -> type[Sample]:
    return type(name, (Sample,), {"dtype": dtype, "__slots__": ()})


class PoseTwist(Sample):
    """A body's origin and attitude (x, y, z, w), and its centre of mass's velocities, all on world axes."""

    __slots__ = ()
    dtype = np.dtype(
        [("position", "f4", 3), ("orientation", "f4", 4), ("linear_velocity", "f4", 3), ("angular_velocity", "f4", 3)]
    )
    position: Vector
    orientation: Vector
    linear_velocity: Vector
    angular_velocity: Vector


class ImuSample(Sample):
    """Specific force in m/s² and rates in rad/s, on the sensor's axes."""

    __slots__ = ()
    dtype = np.dtype([("time", "f8"), ("accel", "f4", 3), ("gyro", "f4", 3)])
    time: float
    accel: Vector
    gyro: Vector


class MagSample(Sample):
    """The field in gauss, on the sensor's axes."""

    __slots__ = ()
    dtype = np.dtype([("time", "f8"), ("field", "f4", 3)])
    time: float
    field: Vector


class BaroSample(Sample):
    """In hPa, metres above sea level and degrees Celsius."""

    __slots__ = ()
    dtype = np.dtype([("time", "f8"), ("pressure", "f4"), ("altitude", "f4"), ("temperature", "f4")])
    time: float
    pressure: float
    altitude: float
    temperature: float


class GpsSample(Sample):
    """In degrees, metres above sea level, and m/s north, east and down."""

    __slots__ = ()
    dtype = np.dtype(
        [
            *[(name, "f8") for name in ("time", "lat", "lon", "alt")],
            ("velocity", "f4", 3),
            ("ground_speed", "f4"),
            ("fix_type", "i4"),
        ]
    )
    time: float
    lat: float
    lon: float
    alt: float
    velocity: Vector
    ground_speed: float
    fix_type: int


class GpsAccuracy(Sample):
    """The root mean square of a GPS's random errors, as it reports them, in m and m/s."""

    __slots__ = ()
    dtype = np.dtype([("horizontal", "f4"), ("vertical", "f4"), ("speed", "f4")])
    horizontal: float
    vertical: float
    speed: float


class RangeSample(Sample):
    """In metres, along a direction on the base's axes. It is not valid where no surface is between the limits."""

    __slots__ = ()
    dtype = np.dtype(
        [
            ("time", "f8"),
            *[(name, "f4") for name in ("distance", "min_distance", "max_distance")],
            ("direction", "f4", 3),
            ("valid", "i4"),
        ]
    )
    time: float
    distance: float
    min_distance: float
    max_distance: float
    direction: Vector
    valid: int


class FlowSample(Sample):
    """Radians of flow and of turn over an interval in seconds, on the sensor's axes. Quality 0 means no flow."""

    __slots__ = ()
    dtype = np.dtype(
        [
            ("time", "f8"),
            ("interval", "f4"),
            ("flow", "f4", 2),
            ("turn", "f4", 3),
            ("distance", "f4"),
            ("quality", "f4"),
        ]
    )
    time: float
    interval: float
    flow: Vector
    turn: Vector
    distance: float
    quality: float


class BatterySample(Sample):
    """In volts under load, amperes, the share of its capacity that is left, and ampere hours."""

    __slots__ = ()
    dtype = np.dtype([*[(name, "f4") for name in ("voltage", "current", "remaining", "consumed")], ("cells", "i4")])
    voltage: float
    current: float
    remaining: float
    consumed: float
    cells: int


class Air(Sample):
    """The signal `air`: the wind in m/s on world axes, and the density in kg/m³."""

    __slots__ = ()
    dtype = np.dtype([("wind", "f4", 3), ("density", "f4")])
    wind: Vector
    density: float


class Wrench(Sample):
    """The signal `wrench`, which a force element adds to: N and N m on body axes, about the centre of mass."""

    __slots__ = ()
    dtype = np.dtype([("force", "f4", 3), ("torque", "f4", 3)])
    force: Vector
    torque: Vector


class SpeedTarget(Sample):
    """The signal `speed_target`, which a command element writes for its rotor's motor: rad/s, and N m."""

    __slots__ = ()
    dtype = np.dtype([("speed", "f4"), ("feedforward", "f4")])
    speed: float
    feedforward: float


# The library's names for the plant's own types, which have no history.
PLANT_TYPES: dict[type[Sample], str] = {Wrench: "wrench", SpeedTarget: "speed target"}
SHIPPED_TYPES: tuple[type[Sample], ...] = (
    PoseTwist,
    ImuSample,
    MagSample,
    BaroSample,
    GpsSample,
    GpsAccuracy,
    RangeSample,
    FlowSample,
    BatterySample,
    Air,
)


@dataclasses.dataclass(frozen=True)
class SimTime:
    time_ns: int = 0
    step_index: int = 0

    @property
    def sim_time(self) -> float:
        return self.time_ns / 1e9

    @property
    def time_usec(self) -> int:
        return self.time_ns // 1000


# Object signals' types.


@dataclasses.dataclass
class PositionGoal:
    pos: tuple[float, float, float]
    yaw: float | None = None


@dataclasses.dataclass
class Waypoints:
    points: list[tuple[float, float, float]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class ReferenceTrajectory:
    reference: Any


@dataclasses.dataclass(frozen=True)
class Intrinsics:
    """A lens, in pixels and as OpenCV has it: the first pixel's centre is (0, 0)."""

    model: str  # "pinhole", or "fisheye" for cv2.fisheye
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    coefficients: tuple[float, ...]

    @property
    def matrix(self) -> NDArray[np.float64]:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def distortion(self) -> NDArray[np.float64]:
        """k1, k2, p1, p2, k3 to k6 and s1 to s4; a fisheye's k1 to k4."""
        return np.array(self.coefficients)


@dataclasses.dataclass
class Image:
    """A camera's frame, with None for each channel that it does not give."""

    time: float  # s: the moment shown
    pixels: NDArray[np.uint8]
    depth: Any = None  # m along the lens's axis; infinite where there is nothing
    labels: Any = None
    kelvin: Any = None
    radiance: Any = None  # W / (m² sr)
    grey: Any = None
    position: Any = None  # of the lens, on world axes
    orientation: Any = None  # x, y, z, w: from x right, y down and z forward, to world axes
    intrinsics: Intrinsics | None = None


@dataclasses.dataclass
class PointCloud:
    """A lidar's scan, on world axes."""

    time: float  # s: of its last ray
    points: NDArray[np.float32]
    ranges: Any = None  # m
    labels: Any = None
    rays: Any = None  # each point's place in the pattern
    position: Any = None  # of the lidar, at `time`
    orientation: Any = None  # x, y, z, w: from its prim's axes to the world's
    ray_times: Any = None  # s from `time` to each point's ray, so 0 or less; with no axis of worlds
