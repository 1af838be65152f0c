"""A logged flight, whatever file it came from. World axes are north, west, up; body axes are forward, right, down."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LOWEST = 0.5  # m: any nearer, and the vehicle may be touching the ground
LONGEST = 86400.0  # s
GRAVITY = np.array([0, 0, -9.80665])


class Mistake(ValueError):
    """The user's, told in full."""


class Refusal(Mistake):
    def __init__(self, where: object, wrong: str, remedy: str) -> None:
        super().__init__(f"{where}: {wrong}; {remedy}")


@dataclass(frozen=True)
class Samples:
    """Values [sample][value] at rising times."""

    times: Array
    values: Array

    @property
    def period(self) -> float:
        return float(np.median(np.diff(self.times)))

    def at(self, times: Array) -> Array:
        """Times are [tick][window], and a search is quickest along each window in turn."""
        return np.stack([np.interp(times.T, self.times, column).T for column in self.values.T], axis=-1)

    def smoothly_at(self, times: Array) -> Array:
        """On cubics, which keep the size of a quick swing where straight lines would cut it."""
        left = (np.searchsorted(self.times, times) - 1).clip(0, len(self.times) - 2)
        span = np.diff(self.times)[left, None]
        s = ((times - self.times[left])[:, None] / span).clip(0, 1)
        slopes, rise = np.gradient(self.values, self.times, axis=0), self.values[left + 1] - self.values[left]
        bend = (1 - s) * (span * slopes[left] - rise) - s * (span * slopes[left + 1] - rise)
        return np.asarray(self.values[left] + s * (rise + (1 - s) * bend))

    def means(self, edges: Array) -> Array:
        """Between edges [edge][...], of values that each hold from the time before theirs."""
        steps = self.values[1:] * np.diff(self.times)[:, None]
        integral = Samples(self.times, np.cumsum(np.vstack([np.zeros_like(steps[0]), steps]), axis=0))
        return np.diff(integral.at(edges), axis=0) / np.diff(edges, axis=0)[..., None]

    def delayed(self, seconds: float) -> Self:
        return type(self)(self.times + seconds, self.values)

    def unfiltered(self, seconds: float) -> Self:
        """As they were before a first-order low-pass of that time constant."""
        slopes = np.diff(self.values, axis=0, prepend=self.values[:1]) / self.period
        return type(self)(self.times, self.values + seconds * slopes)

    def gaps(self) -> Array:
        """[gap][start, end]: where samples are missing, and all time before and after them."""
        times = np.concatenate([[-np.inf], self.times, [np.inf]])
        return np.column_stack([times[:-1], times[1:]])[np.diff(times) > 3.5 * self.period]

    def spans(self, chosen: Array | np.bool_) -> Array:
        """[span][start, end]: around each chosen sample, as far as its neighbours."""
        times = np.pad(self.times, 1, "edge")
        return np.column_stack([times[:-2], times[2:]])[chosen]


@dataclass
class Commands:
    """From 0 to 1, as means since the sample before."""

    samples: Samples
    by_motor: bool = False  # they go by PX4's motor numbers, and not by channel
    # These are for a log that may have only some of them.
    alternatives: tuple[Samples, ...] = ()  # at the edges of what it leaves open
    by_phase: Samples | None = None  # their change for each second of the logger's phase


@dataclass
class Flight:
    commands: Commands
    # These two are means since the sample before.
    rate: Samples  # rad/s, body axes
    force: Samples  # m/s^2, body axes: specific force
    attitude: Samples  # x, y, z, w
    velocity: Samples  # m/s, world axes
    height: Samples  # m
    left_out: Array  # [span][start, end]: on the ground, or not logged well
    has_imu: bool = True  # else `force` is that at the centre of mass
    voltage: Samples | None = None
    altitude: float | None = None  # m: of the ground, in the standard atmosphere
    may_be_skewed: bool = False  # its commands may be filtered, or stamped by another clock than its motion
    shortfalls: list[str] = field(default_factory=list)  # of the log, which may hide an attribute
    notes: list[str] = field(default_factory=list)


def product(a: Array, b: Array) -> Array:
    """Of quaternions."""
    vector = a[..., 3:] * b[..., :3] + b[..., 3:] * a[..., :3] + np.cross(a[..., :3], b[..., :3])
    scalar = a[..., 3:] * b[..., 3:] - np.sum(a[..., :3] * b[..., :3], axis=-1, keepdims=True)
    return np.concatenate([vector, scalar], axis=-1)


def inverse(q: Array) -> Array:
    return q * [-1, -1, -1, 1]


def to_body(q: Array, vectors: Array) -> Array:
    return product(product(inverse(q), np.pad(vectors, ((0, 0), (0, 1)))), q)[:, :3]


def without_flips(q: Array) -> Array:
    """q and -q are one attitude, and only neighbours of one sign can be interpolated."""
    flips = np.cumsum(np.sum(q[1:] * q[:-1], axis=1) < 0) % 2
    return np.asarray(q * np.concatenate([[1], 1 - 2 * flips])[:, None])


HALF_TURN_ABOUT_X = np.array([1.0, 0, 0, 0])
FLIP = np.array([1, -1, -1])  # that turn, on a vector
