"""The shipped signals, laid out as in <nexus/signals.h>, and the functions of mount.h, air.h and obstacles.h.

World axes are north, west, up; body axes are forward, right, down. A sample's `time` is the tick that took it.
"""

from typing import NamedTuple

from ._numbers import Int, Mask, Real, RealLike, call
from ._records import Kind, Mat3, Quat, Record, Vec3, VecLike, call_for, convert, scalars_of, vector


class PoseTwist(Record, name="PoseTwist"):
    """A body's origin and attitude, and its centre of mass's velocities, all on world axes."""

    position: Vec3
    orientation: Quat
    linear_velocity: Vec3
    angular_velocity: Vec3


class Motion(Record, name="motion"):
    """Of the centre of mass. `rate` and `body_velocity` are on body axes, and `rotation` takes those to the world's."""

    position: Vec3
    position_low: Vec3
    velocity: Vec3
    rate: Vec3
    attitude: Quat
    rotation: Mat3
    body_velocity: Vec3


class MassProperties(Record, name="mass properties"):
    mass: Real
    inverse_mass: Real
    centre: Vec3
    inertia: Mat3
    inverse_inertia: Mat3


class Environment(Record, name="environment"):
    magnetic_field: Vec3
    sea_level_pressure: Real
    temperature: Real
    ground_friction: Real


class Air(Record, name="Air"):
    wind: Vec3
    density: Real


class Wrench(Record, name="wrench"):
    """On body axes, about the centre of mass."""

    force: Vec3
    torque: Vec3


class ImuSample(Record, name="ImuSample"):
    time: Int
    accel: Vec3
    gyro: Vec3


class MagSample(Record, name="MagSample"):
    time: Int
    field: Vec3


class BaroSample(Record, name="BaroSample"):
    time: Int
    pressure: Real
    altitude: Real
    temperature: Real


class GpsSample(Record, name="GpsSample"):
    """It lies at offset + offset_low from the scene's origin. Its velocity is north, east, down."""

    time: Int
    offset: Vec3
    offset_low: Vec3
    velocity: Vec3
    ground_speed: Real
    fix_type: Int


class GpsAccuracy(Record, name="GpsAccuracy"):
    horizontal: Real
    vertical: Real
    speed: Real


class RangeSample(Record, name="RangeSample"):
    time: Int
    distance: Real
    min_distance: Real
    max_distance: Real
    direction: Vec3
    valid: Int


class FlowSample(Record, name="FlowSample"):
    time: Int
    interval: Real
    flow: tuple[Real, Real]
    turn: Vec3
    distance: Real
    quality: Real


class BatterySample(Record, name="BatterySample"):
    voltage: Real
    current: Real
    remaining: Real
    consumed: Real
    cells: Int


class Bus(Record, name="bus"):
    level: Real
    per_volt: Real
    power: Real
    conductance: Real


class Contact(Record, name="contact"):
    touching: Int
    surface: Int
    force: Vec3
    point: Vec3
    peak: Real


class Joint(Record, name="joint"):
    q: Real
    qd: Real


class JointLoad(Record, name="joint load"):
    effort: Real
    stiffness: Real
    damping: Real


class Hub(Record, name="hub"):
    axis: Vec3
    arm: Vec3
    inertia: Real
    speed_gain: Real


class Spin(Record, name="spin"):
    speed: Real
    absolute_speed: Real
    angle: Real
    turns: Real


class Shaft(Record, name="shaft"):
    load: Real
    torque: Real


class SpeedTarget(Record, name="speed target"):
    speed: Real
    feedforward: Real


class World(Record, name="world"):
    tick: Int
    ending: Int
    number: Int
    episode: Int
    frozen: Int


SIGNALS: dict[str, Kind] = {
    "pose": PoseTwist, "estimate": PoseTwist, "motion": Motion, "mass": MassProperties, "gravity": Vec3,
    "environment": Environment, "air": Air, "wrench": Wrench, "imu": ImuSample, "mag": MagSample, "baro": BaroSample,
    "gps": GpsSample, "gps_accuracy": GpsAccuracy, "range": RangeSample, "flow": FlowSample, "battery": BatterySample,
    "contact": Contact, "setpoint": Vec3, "reached": Int, "joint": Joint, "joint_load": JointLoad, "hub": Hub,
    "spin": Spin, "shaft": Shaft, "speed_target": SpeedTarget, "clearance": Real, "air_density": Real, "bus": Bus,
}  # fmt: skip
PLANT_NUMBERS = {"gravity": "gravity", "clearance": "constant", "air_density": "constant"}  # their types' names
ADDED_TO = ("wrench", "shaft", "joint_load")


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
    return call_for(Surface, "find_nearest", Int(2 if all_shapes else 1), vector(point), Real(reach))
