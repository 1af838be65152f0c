"""What the tests of cameras and lidars share: a weightless vehicle in a room. PYTEST_DONT_REWRITE"""

import itertools

import numpy as np
import pytest

from nexus_uav import Sim
from scenes import PHYSICS, write_scene
from usd_text import over, write
from vehicles import prim, write_vehicle

BASE = "vehicle/body/base"
CAMERA, THERMAL, LIDAR = (f"vehicle/sensors/{key}" for key in ("cam/camera", "heat/thermal_camera", "lidar/lidar"))
CORE = "omni:sensor:Core:"
START = (0, 0, 5)
ROOM = np.array([(-8, -6, 1), (10, 7, 9)], float)  # its corners
BALL, BALL_RADIUS = np.array([6, 1, 5.5]), 1.25
# On the base's axes, which are forward, right and down.
LENS_AT, LIDAR_AT = np.array([0.2, 0.05, -0.03]), np.array([0, 0.02, -0.2])
LENS_AXES = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]])  # columns: the image's right and down, and forward
SMALL = ("int nexus:width = 32", "int nexus:height = 24")
RING = (
    f"float[] {CORE}emitterState:s001:elevationDeg = [-10, 0, 15]",
    f"float[] {CORE}emitterState:s001:azimuthDeg = [0, 1, -2]",
    f"uint[] {CORE}emitterState:s001:fireTimeNs = [0, 200000, 700000]",
    f"uint {CORE}reportRateBaseHz = 900",
)
EXACT = (f"float {CORE}rangeAccuracyM = 0", f"float {CORE}azimuthErrorStd = 0")


def camera(*lines, name="Cam", schemas=("NexusCameraAPI",)):
    """It looks forward."""
    named = " ".join(lines)
    lens = ("float focalLength = 18", "float horizontalAperture = 24", "float2 clippingRange = (0.01, 100)")
    lens = [line for line in lens if line.split()[1] not in named.split()]
    return prim("Camera", name, *lens, *lines, schemas=schemas, at=LENS_AT, orient=(0.5, -0.5, -0.5, 0.5))


def thermal(*lines):
    return camera(*lines, name="Heat", schemas=["NexusThermalCameraAPI"])


def lidar(*lines):
    """Its x is forward and its z up."""
    schemas = ["NexusLidarAPI", "OmniSensorGenericLidarCoreAPI"]
    return prim("OmniLidar", "Lidar", *lines, schemas=schemas, at=LIDAR_AT, orient=(0, 1, 0, 0))


def room():
    return [
        prim("Cube", "room", "double size = 1", at=ROOM.mean(axis=0), scale=ROOM[1] - ROOM[0]),
        prim(
            "Sphere", "ball", f"double radius = {BALL_RADIUS}", "color3f[] primvars:displayColor = [(1, 0, 0)]", at=BALL
        ),
    ]


def cast(origins, directions):
    """How many of each direction it takes to meet the room or the ball, and whether that is the ball."""
    with np.errstate(all="ignore"):
        walls = np.maximum((ROOM[0] - origins) / directions, (ROOM[1] - origins) / directions).min(axis=-1)
        away, square = origins - BALL, (directions**2).sum(axis=-1)
        along = (away * directions).sum(axis=-1)
        ball = (-along - np.sqrt(along**2 - square * ((away**2).sum(axis=-1) - BALL_RADIUS**2))) / square
    return np.where(ball > 0, ball, walls), ball > 0


def moving(velocity=(0, 0, 0), rate=(0, 0, 0)):
    """On the base's axes, in m/s and rad/s."""
    return {"/vehicle/base.physics:velocity": velocity, "/vehicle/base.physics:angularVelocity": np.degrees(rate)}


class Rig:
    def __init__(self, folder):
        self.folder, self.numbers = folder, itertools.count()
        self.vehicle = write_vehicle(folder / "vehicle.usda", inertia=(0.03, 0.03, 0.03))
        self.room = self.scene(*room())

    def scene(self, *prims):
        return write_scene(self.folder / f"scene{next(self.numbers)}.usda", *prims)

    def layer(self, *sensors):
        return write(self.folder / f"layer{next(self.numbers)}.usda", over("/vehicle/base", "\n".join(sensors)))

    def options(self, *sensors, **options):
        settings = {f"{PHYSICS}.newton:gravityEnabled": False, **options.pop("set", {})}
        defaults = {"scene": self.room, "controller": "external", "start": START, "layer": self.layer(*sensors)}
        return defaults | options | {"vehicle": self.vehicle, "set": settings}

    def __call__(self, *sensors, **options):
        return Sim(**self.options(*sensors, **options))


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("rig"))
