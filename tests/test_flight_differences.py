"""Whole flights against central differences of the flights themselves, which know nothing of any declared slope."""

from pathlib import Path

import numpy as np
import pytest

from nexus_uav import Sim, Term
from usd_text import over, write

EXAMPLES = Path(__file__).parents[1] / "examples"
MASS, WIND = "/quad/airframe.physics:mass", "scene.nexus:wind"
STEPS = {WIND: 0.05, "state/velocity": 0.01, "state/rate": 0.02}
MORE_SENSORS = """
def Sphere "Range" (apiSchemas = ["NexusRangefinderAPI"]) {}
def Sphere "Flow" (apiSchemas = ["NexusOpticalFlowAPI"]) {}
"""
WEATHER = {WIND: (3, 1, 0), "scene.nexus:turbulence": 0.8, "scene.nexus:gust": (1, 2, 0), "scene.nexus:roughness": 0.1}
# A resolution's slope is that of a sensor with no steps.
SMOOTH = dict.fromkeys(["imu.nexus:accResolution", "imu.nexus:gyroResolution"], 0)
SMOOTH |= dict.fromkeys(["mag.nexus:resolution", "baro.nexus:resolution"], 0)
MOTION = ["state/position", "state/attitude", "state/velocity", "state/rate"]


def flying(vehicle, at=(0, 0, 3), scene="empty", **more):
    launch = {"controller": "pid", "waypoints": [np.add(at, (0.3, 0.2, 0.3))], "start": at, "set": WEATHER | SMOOTH}
    file = vehicle if vehicle == "quad" else EXAMPLES / f"vehicles/{vehicle}.usda"
    return Sim(file, scene=scene, **launch | {"live": WIND} | more)


def assert_slopes_match(sim, outputs, ticks, steps=STEPS):
    """Each output against each input, so that a large slope hides no small one. Every output must show some slope."""
    flight = sim.rollout(ticks, list(steps), outputs)
    start = {key: sim.state(key) if key.startswith("state") else sim.get(key) for key in steps}
    values, jacobians = flight.jacobian(start)
    shown = set()
    for key, step in steps.items():
        nudges = step * np.eye(start[key].size).reshape(-1, *start[key].shape)
        pairs = [[flight(start | {key: start[key] + side * nudge}) for side in (1, -1)] for nudge in nudges]
        for output, value in values.items():
            differences = np.stack([(up[output].astype(float) - down[output]) / 2 for up, down in pairs], axis=-1)
            wrong = np.linalg.norm(step * jacobians[output][..., flight.columns[key]] - differences)
            size, rounding = np.linalg.norm(differences), 30 * np.spacing(abs(value).max())
            assert wrong <= 0.03 * size + rounding, f"{output} against {key}"
            shown |= {output} if size > 3 * rounding else set()
    assert shown == set(values)
    for output, jacobian in jacobians.items():
        gradients = flight.gradient(start, {output: 1}).gradients
        wanted = jacobian.reshape(-1, jacobian.shape[-1])
        found = np.concatenate([each.ravel() for each in gradients.values()])
        assert np.linalg.norm(found - wanted.sum(axis=0)) <= 0.01 * np.linalg.norm(wanted), output


def test_every_sensor_and_the_ekf_in_wind_over_a_ramp(tmp_path):
    layer = write(tmp_path / "sensors.usda", over("/quad/airframe", MORE_SENSORS))
    with flying(
        "quad", (0, 5, 2.5), EXAMPLES / "scenes/yard.usda", estimator="ekf", live=[MASS, WIND], layer=layer
    ) as sim:
        sim.step(400)
        fields = {"imu": "accel gyro", "estimate": "position linear_velocity orientation"}
        outputs = [Term(name, field) for name, some in fields.items() for field in some.split()]
        assert_slopes_match(
            sim,
            [*MOTION, *outputs, "mag", Term("range", "distance"), "flow"],
            60,
            STEPS | {MASS: 0.004, "state/position": 0.01},
        )


@pytest.mark.parametrize("vehicle", ["dc_quad", "stabilised_gimbal", "slung_load", "tilt_rotor"])
def test_motors_and_joints_in_wind(vehicle):
    with flying(vehicle) as sim:
        sim.step(400)
        assert_slopes_match(sim, [*MOTION, "state/rotor_speeds"], 40)


def test_sliding_down_a_ramp():
    start = {"start": (0, 6, 1.4), "controller": "external", "waypoints": None}
    with flying("quad", scene=EXAMPLES / "scenes/yard.usda", **start) as sim:
        sim.step(300)
        sim.set_state("state/velocity", (0, -0.94, -0.342))
        sim.step(10)
        assert_slopes_match(sim, ["state/position", "state/velocity"], 30, {"state/velocity": 0.003})
