"""The shipped signals, laid out as their structs in C, which tests/test_python_kernel.py holds them to.

World axes are north, west, up; body axes are forward, right, down. A sample's `time` is the tick that took it.
"""

from ._numbers import Int, Real
from ._records import Kind, Mat3, Quat, Record, Vec3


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


class Start(Record, name="start"):
    """Where a task's episode begins: the centre of mass, and its velocity on world axes."""

    position: Vec3
    attitude: Quat
    velocity: Vec3


class Score(Record, name="score"):
    reward: Real
    earned: Real
    success: Int
    truncated: Int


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
    "start": Start, "score": Score,
}  # fmt: skip
PLANT_NUMBERS = {"gravity": "gravity", "clearance": "constant", "air_density": "constant"}  # their types' names
ADDED_TO = ("wrench", "shaft", "joint_load")
