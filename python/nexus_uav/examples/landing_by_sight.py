"""Finds an orange marker in the camera's pictures, and lands on it."""

import math

import numpy as np
from numpy.typing import NDArray

from nexus_uav import Image, Pid, Sim, save_run_artifacts

from ._common import expect, parse_flags, position

SETTINGS = {
    "gimbal.nexus:pitch": -math.pi / 2,
    "/quad/gimbal_head/FpvCam.nexus:width": 128,
    "/quad/gimbal_head/FpvCam.nexus:height": 128,
    "/quad/gimbal_head/FpvCam.nexus:rate": 5,
    "/quad/gimbal_head/Thermal.nexus:rate": 0.1,
    "/quad/airframe/Lidar.nexus:rate": 1,
}
SEARCH_HEIGHT = 14.0  # m, from which it sees 11 m to each side
GLANCE = 0.2  # s


def find_marker(image: Image) -> NDArray[np.float64] | None:
    """North and west of the orange pixels' centre, if it is on the ground. None unless they are all in view."""
    red, green, blue = np.moveaxis(image.pixels.astype(float), -1, 0)
    orange = (red > 1.8 * green) & (red > 2.5 * blue) & (red > 80)
    if orange.sum() < 6 or orange[[0, -1]].any() or orange[:, [0, -1]].any():
        return None
    assert image.intrinsics is not None
    row, column = np.argwhere(orange).mean(axis=0)
    ray = np.linalg.solve(image.intrinsics.matrix, (column, row, 1))
    axis, w = np.array(image.orientation[:3]), image.orientation[3]
    ray += 2 * np.cross(axis, np.cross(axis, ray) + w * ray)
    return np.asarray(image.position[:2] - ray[:2] * image.position[2] / ray[2], float)


def main() -> None:
    args = parse_flags(__doc__, vehicle="quad_fpv", scene="powerline")
    with Sim.from_args(args, controller=Pid(max_speed=3), guidance="external", set=SETTINGS) as sim:
        setpoint, marker = sim.signal("setpoint"), None
        goal = np.array([0, 0, SEARCH_HEIGHT])
        while marker is None or position(sim)[2] > 0.12:
            if sim.time > args.timeout or sim.over:
                raise AssertionError(
                    f"it had not {'seen a marker' if marker is None else 'landed'} by {sim.time:.0f} s"
                )
            setpoint.write(goal[None])
            sim.sleep(GLANCE)
            if (seen := find_marker(sim.read("camera"))) is not None:
                marker = seen
            if marker is not None:
                here = position(sim)
                within_funnel = np.linalg.norm(here[:2] - marker) < 0.05 + 0.15 * here[2]
                goal = np.array([*marker, 0.7 * here[2] - 0.15 if within_funnel else goal[2]])
        sim.sleep(0.5)
        north, west, _ = landed = position(sim)
    save_run_artifacts(sim, args)
    print(f"landed at ({north:.3f}, {west:.3f}) after {sim.time:.1f} s")
    expect("off the marker, as it was last seen", float(np.linalg.norm(landed[:2] - marker)), 0, 0.15)
