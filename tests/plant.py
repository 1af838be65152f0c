"""What the tests of the plant share: open-loop runs, and the arithmetic of their histories. PYTEST_DONT_REWRITE"""

import numpy as np
import pytest

from vehicles import write_controls

DT = 0.004
BASE = "vehicle/body/base"
SCENE = "/empty/PhysicsScene"
ALOFT = ("--start", "0,0,100")
WEIGHTLESS = (*ALOFT, "--set", f"{SCENE}.newton:gravityEnabled=false")
FRD = np.diag([1.0, -1.0, -1.0])  # a level vehicle's axes in the world, facing north; and world axes to north-east-down


def setting(attribute, value):
    """A --set flag. A path with no leading slash is under /vehicle."""
    path = attribute if attribute.startswith("/") else f"/vehicle/{attribute}"
    return "--set", f"{path}={','.join(map(str, np.ravel(value)))}"


def moving(velocity=(0, 0, 0), rate=(0, 0, 0)):
    """Flags for a start velocity in m/s and rad/s, on the base's axes."""
    return *setting("base.physics:velocity", velocity), *setting("base.physics:angularVelocity", np.degrees(rate))


def slope(degrees, bearing=0):
    """Flags that make the ground fall away toward a bearing, in degrees from north toward west."""
    tilt, way = np.radians([degrees, bearing])
    down = (np.sin(tilt) * np.cos(way), np.sin(tilt) * np.sin(way), -np.cos(tilt))
    return setting(f"{SCENE}.physics:gravityDirection", down)


def rotation(orientation):
    """The matrices of quaternions as histories hold them: (x, y, z, w)."""
    q = np.asarray(orientation, float)
    q = q / np.linalg.norm(q, axis=-1, keepdims=True)
    cross = np.cross(np.eye(3), q[..., None, :3])
    return np.eye(3) + 2 * q[..., 3, None, None] * cross + 2 * cross @ cross


def usd_rotation(quaternion):
    return rotation(np.roll(quaternion, -1))


def degrees_between(first, second):
    return np.degrees(2 * np.arcsin(np.linalg.norm(rotation(first) - rotation(second), axis=(-2, -1)) / np.sqrt(8)))


def in_body_axes(history, vectors):
    return np.einsum("...ji,...j->...i", rotation(history["orientation"]), vectors)


def rotor_speeds(flight, count=4):
    return np.hstack([flight[f"vehicle/joints/joint{i}"]["qd"] for i in range(count)])


@pytest.fixture
def play(fly, tmp_path):
    """Records a flight under rows of (t, commands...), or with the motors idle for some seconds."""

    def run(vehicle, rows, *args, **options):
        if np.ndim(rows) == 0:
            rows = [[0, 0, 0, 0, 0], [rows, 0, 0, 0, 0]]
        controls = write_controls(tmp_path / "controls.csv", rows)
        return fly("--controls", controls, "--record", *args, vehicle=vehicle, **options)

    return run
