"""Other people's vehicles: a flight that nexus-uav flew, and the Pegasus Simulator's Iris."""

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.testing import assert_allclose

from conftest import ROOT
from plant import FRD, degrees_between, in_body_axes, rotation, setting
from vehicles import G


def test_the_quad_follows_the_reference_flight(fly, shared):
    path = shared / "data/reference/quad_open_loop.csv"
    table = np.genfromtxt(path, delimiter=",", names=True)
    quiet = (*setting("airframe/Imu.nexus:accNoise", 0), *setting("airframe/Imu.nexus:gyroNoise", 0))
    files = {"vehicle": shared / "vehicles/quad.usda", "scene": shared / "vehicles/field.usda"}
    flight = fly("--controls", path, "--record", *quiet, **files)

    def columns(names):
        return structured_to_unstructured(table[names.split()])

    body, imu = flight["vehicle/body/airframe"], flight["vehicle/sensors/imu/imu"]
    assert_allclose(body["t"], table["t"], atol=1e-9)
    assert np.linalg.norm(body["position"] - columns("x y z"), axis=1).max() < 0.02
    assert degrees_between(body["orientation"], columns("qx qy qz qw")).max() < 0.3
    for k in range(1, 5):
        speed = flight[f"vehicle/joints/rotor_{k}_joint"]["qd"][:, 0]
        assert_allclose(speed, table[f"rotor{k}"], rtol=0.005, atol=1e-3)
    aloft = table["z"] > 0.07
    assert aloft.mean() > 0.5
    assert_allclose(imu["accel"][aloft], columns("ax ay az")[aloft], atol=0.05)
    assert_allclose(imu["gyro"][aloft], columns("gx gy gz")[aloft], atol=0.005)


def test_the_iris_flies_a_mission_and_reads_forward_right_down(fly, shared):
    layer = ("--layer", ROOT / "examples/iris_layer.usda", "--controller", "pid")
    mission = ("--waypoint", "0,0,2", "--waypoint", "4,0,2", "--waypoint", "4,3,2")
    quiet = (*setting("body/Imu.nexus:accNoise", 0), *setting("body/Imu.nexus:gyroNoise", 0))
    flight = fly(*layer, *mission, *quiet, "--record", vehicle=shared / "data/usd/pegasus/iris.usd")
    assert flight.stats["reached"] == 3
    assert_allclose(flight.stats["final_position"], (4, 3, 2), atol=0.05)

    body, imu = flight["vehicle/body/body"], flight["vehicle/sensors/imu/imu"]
    assert_allclose(rotation(body["orientation"][-1]), FRD, atol=0.03)
    assert_allclose(imu["accel"][-1], (0, 0, -G), atol=0.3)
    # Its front feet reach 13.5 mm lower than its back ones, 219 mm behind, so it stands nose up.
    pitch = np.arctan2(13.5, 219)
    assert_allclose(imu["accel"][0], (G * np.sin(pitch), 0, -G * np.cos(pitch)), atol=0.02)
    assert_allclose(imu["gyro"], in_body_axes(body, body["angular_velocity"]), atol=1e-4)
    # Setting off north it dips its nose, and setting off west its left side.
    for gyro_axis, world_axis in ((1, 0), (0, 1)):
        setting_off = np.argmax(body["linear_velocity"][:, world_axis] > 0.2)
        assert imu["gyro"][:setting_off, gyro_axis].sum() * body["t"][1] < -0.1
