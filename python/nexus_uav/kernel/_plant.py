"""The functions of mount.h, air.h and obstacles.h."""

from typing import NamedTuple

from ._numbers import Int, Mask, Real, RealLike, call
from ._records import Mat3, Record, Vec3, VecLike, call_for, convert, scalars_of, vector
from ._shipped import Air, Environment, MassProperties, Motion

ENABLED_SHAPES, ALL_SHAPES = 1, 2  # nx_which_shapes


class Mount(NamedTuple):
    """Where a component sits, in the vehicle frame."""

    position: VecLike = (0, 0, 0)
    axes: tuple[VecLike, ...] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))  # rows
    turned: bool = False

    def arm(self, mass: MassProperties) -> Vec3:
        """From the true centre of mass to the mount, on body axes."""
        return vector(self.position) - mass.centre

    def to_axes(self, on_body_axes: VecLike) -> Vec3:
        return Mat3(*self.axes) @ on_body_axes if self.turned else vector(on_body_axes)


def point_offset(motion: Motion, arm: VecLike) -> Vec3:
    """From motion.position to the point at `arm`, on world axes."""
    return call_for(Vec3, "point_offset", convert(Motion, motion), vector(arm))


def point_velocity(motion: Motion, arm: VecLike) -> Vec3:
    """On world axes."""
    return call_for(Vec3, "point_velocity", convert(Motion, motion), vector(arm))


def air_velocity(motion: Motion, air: Air | None = None, arm: VecLike = (0, 0, 0)) -> Vec3:
    """Of the point at `arm` through the air, on body axes."""
    if air is None:
        return call_for(Vec3, "still_air_velocity", convert(Motion, motion), vector(arm))
    return call_for(Vec3, "air_velocity", convert(Motion, motion), convert(Air, air), vector(arm))


def air_density(environment: Environment, origin_altitude: float, height: RealLike) -> Real:
    place = Real(float(origin_altitude)), Real(height)
    return call(Real, "air_density", *scalars_of(convert(Environment, environment)), *place)


class Surface(Record):
    """Where there is none within reach, `distance` is the reach and `normal` is zero."""

    distance: Real
    normal: Vec3


def cast_ray(origin: VecLike, direction: VecLike, reach: RealLike, when: Mask | bool = True) -> Surface:
    """The scene's first surface along a unit direction, on world axes. Other worlds than `when` try only the ground."""
    return call_for(Surface, "cast_ray_if", Mask(when), vector(origin), vector(direction), Real(reach))


def find_nearest(point: VecLike, reach: RealLike, all_shapes: bool = False) -> Surface:
    """Its distance is negative inside a solid. `all_shapes` includes colliders that are not enabled."""
    return call_for(
        Surface, "find_nearest", Int(ALL_SHAPES if all_shapes else ENABLED_SHAPES), vector(point), Real(reach)
    )
