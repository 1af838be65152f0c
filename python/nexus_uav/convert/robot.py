"""A vehicle between its source and its USD file. Every pose is in one frame: forward, left and up, in metres."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pxr import Gf

from .notes import Notes, Values

Array = NDArray[np.float64]
Colour = tuple[float, ...]
UP = np.array([0.0, 0, 1])


def pose_of(position: ArrayLike = (0, 0, 0), rotation: Gf.Rotation | None = None) -> Array:
    """A matrix for column vectors."""
    pose = np.eye(4)
    pose[:3, 3] = position
    if rotation is not None:
        pose[:3, :3] = np.array(Gf.Matrix3d(rotation)).T
    return pose


def roll_pitch_yaw(angles: ArrayLike) -> Gf.Rotation:
    roll, pitch, yaw = np.degrees(angles).tolist()
    return Gf.Rotation((1, 0, 0), roll) * Gf.Rotation((0, 1, 0), pitch) * Gf.Rotation((0, 0, 1), yaw)


def z_toward(direction: Array) -> Gf.Rotation:
    if np.allclose(direction / np.linalg.norm(direction), -UP):
        return Gf.Rotation((1, 0, 0), 180)
    return Gf.Rotation(Gf.Vec3d(0, 0, 1), Gf.Vec3d(*direction.tolist()))


class Piece(NamedTuple):
    """The triangles of a mesh that have one colour."""

    name: str
    points: Array
    triangles: NDArray[np.int64]
    colour: Colour | None


@dataclass
class Shape:
    name: str
    kind: str  # a USD type, or "Xform" for a bundled part
    pose: Array
    values: Values = field(default_factory=dict)
    scale: Array = field(default_factory=lambda: np.ones(3))
    piece: Piece | None = None
    part: str = ""  # of parts.usda
    colour: Colour | None = None
    drawn: bool = True
    collides: bool = False

    def corners(self) -> Array:
        """Points that span it."""
        size = {name: each.value for name, each in self.values.items()}
        radius, half = size.get("radius", 1 if self.part else 0.5), size.get("height", 0) / 2
        own = np.diag([radius, radius, half or radius])
        points = self.piece.points if self.piece else np.vstack([own, -own])
        return np.asarray((points * self.scale) @ self.pose[:3, :3].T + self.pose[:3, 3])


class Sensor(NamedTuple):
    name: str
    schemas: list[str]
    pose: Array
    values: Values
    kind: str = "Sphere"


@dataclass
class Link:
    name: str
    origin: Array
    mass: float = 0
    centre: Array = field(default_factory=lambda: np.zeros(3))
    inertia: Array = field(default_factory=lambda: np.zeros((3, 3)))  # about the centre
    why: dict[str, str] = field(default_factory=dict)  # of its "mass" and "inertia"
    shapes: list[Shape] = field(default_factory=list)
    sensors: list[Sensor] = field(default_factory=list)
    up: float = 1  # of its own z, along which Gazebo's motors push
    hint: str = ""  # the names of its meshes, which may tell its spin


@dataclass
class Joint:
    name: str
    kind: str  # "Fixed", "Revolute", "Prismatic" or "Spherical"
    parent: str
    child: str
    anchor: Array
    axis: Array
    limits: tuple[float, float] | None = None  # rad or m
    damping: float = 0  # these four are in SI units and radians
    friction: float = 0
    spring: tuple[float, float] = (0, 0)  # stiffness and rest
    effort: float = 0  # the most that its actuator gives; 0 for no limit
    held: bool = False  # by an actuator
    mimic: tuple[str, float, float] | None = None  # leader, offset and multiplier


@dataclass
class Rotor:
    link: str
    clockwise: bool | None = None
    channel: int | None = None
    drive: Values = field(default_factory=dict)  # its propeller's, ESC's and motor's
    lag: float | None = None  # s
    slowdown: float = 1  # of Gazebo's joint against the real rotor


@dataclass
class Robot:
    source: str
    notes: Notes = field(default_factory=Notes)
    links: dict[str, Link] = field(default_factory=dict)
    joints: list[Joint] = field(default_factory=list)
    rotors: list[Rotor] = field(default_factory=list)
    base: str = ""
    drive: Values = field(default_factory=dict)  # what the file says of every rotor
    thrust_to_weight: float | None = None
    battery: Values = field(default_factory=dict)
    drag: Values = field(default_factory=dict)

    @property
    def mass(self) -> float:
        return sum(link.mass for link in self.links.values())

    def steady_links(self) -> list[Link]:
        """The base, and then those that are fixed to it."""
        names = [self.base] if self.base else []
        for name in names:
            names += [joint.child for joint in self.joints if joint.parent == name and joint.kind == "Fixed"]
        return [self.links[name] for name in names]

    def joint_of(self, link: str) -> Joint:
        return next(joint for joint in self.joints if joint.child == link)
