"""The sampling controller, as users fly it."""

import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from conftest import ROOT
from nexus_uav import Mpc, Sim
from nexus_uav import kernel as k
from nexus_uav.examples._common import path, position
from nexus_uav.examples.sampling_mpc import START, WAYPOINTS, clearance
from test_feed import Feed
from test_pid import multirotor, waypoints

SLALOM = {"scene": "slalom", "start": START, "waypoints": WAYPOINTS}
BASE = "vehicle/body/airframe"


def headings(orientations):
    x, y, z, w = orientations.T
    return np.arctan2(2 * (x * y + z * w), 1 - 2 * (y * y + z * z))


def test_the_example_passes_its_own_checks():
    done = subprocess.run(
        [sys.executable, "-m", "nexus_uav.examples", "sampling_mpc"], capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr


def test_it_clears_the_poles_and_holds_its_heading_when_heavy_and_in_wind():
    faults = {"vary": {"/quad/airframe.physics:mass": (1.7, 1.71)}, "set": {"scene.nexus:wind": (3, 5, 0)}}
    with Sim("quad", controller="mpc", **SLALOM, **faults) as sim:
        sim.run()
    assert clearance(path(sim)) > 0.03
    assert_allclose(path(sim)[-1], WAYPOINTS[-1], atol=0.05)
    turned = np.abs(headings(sim[BASE].history_arrays()["orientation"]))
    assert turned.max() < 0.3
    assert turned[-1] < 0.01


@pytest.mark.parametrize(("vehicle", "estimator"), [("hexa", "ground_truth"), ("quad", "ekf"), (0.03, "ground_truth")])
def test_it_takes_off_lands_and_stops_its_rotors(fly, tmp_path, vehicle, estimator):
    if vehicle == 0.03:
        vehicle, _ = multirotor(tmp_path / "tiny.usda", mass=vehicle)
    mission = waypoints((0, 0, 1.5), (2, 0, 0))
    flight = fly(*mission, "--estimator", estimator, "--record", vehicle=vehicle, controller="mpc")
    controls = flight["vehicle/controllers/Controller/controls"]["controls"]
    assert controls.max() > 0.3
    assert not controls[-1].any()


def test_it_tracks_a_reference_and_leaves_it_to_pass_a_pole(fly):
    def flown(scene):
        route = ("--start", "0,0,2", *waypoints(*WAYPOINTS), "--guidance", "min_snap", "--record")
        return fly(*route, scene=scene, controller="mpc")

    free = flown("empty")
    assert free["guidance/Guidance/tracking"]["rms"][-1] < 0.05
    assert clearance(free[BASE]["position"]) < -0.3
    assert clearance(flown("slalom")[BASE]["position"]) > 0


def test_threads_lanes_and_batches_change_no_bit():
    def ends(**options):
        with Sim("quad", controller=Mpc(samples=100), **SLALOM, **options) as sim:
            sim.sleep(0.5)
            return sim.signal(BASE).read()

    batch = ends(worlds=3, threads=2)
    assert_array_equal(ends(lanes=1, threads=1), batch[:1])
    assert not np.array_equal(batch[0], batch[1])


def test_a_snapshot_and_another_world_s_reset_leave_a_flight_as_it_was():
    with Sim("quad", controller="mpc", worlds=2, **SLALOM) as sim:
        sim.step(52)
        saved = sim.snapshot()
        sim.step(50)
        wanted = sim.signal(BASE).read().copy()
        sim.restore(saved)
        sim.reset([0])
        sim.step(50)
        got = sim.signal(BASE).read().copy()
    assert_array_equal(got[1], wanted[1])
    with Sim("quad", controller="mpc", first_episode=1, **SLALOM) as sim:
        sim.step(50)
        assert_array_equal(sim.signal(BASE).read()[0], got[0])


def test_gradients_lower_the_cost_that_samples_reach():
    def first_cost(iterations):
        with Sim("quad", controller=Mpc(iterations=iterations), worlds=8, **SLALOM) as sim:
            return sim.signal("planned_cost").read().mean()

    assert first_cost(6) < first_cost(1) < first_cost(0)


def test_a_user_s_cost_takes_the_place_of_the_shipped_one():
    @k.cost
    def above(pose, setpoint, tick, *, height=1.0):
        gap = pose.position - setpoint - k.Vec3(0, 0, height)
        return tick.dt * (gap @ gap + 0.1 * (pose.linear_velocity @ pose.linear_velocity))

    with Sim("quad", scene="empty", controller=Mpc(cost="above"), components=[above(height=0.5)], start=START) as sim:
        sim.sleep(3)
        assert_allclose(position(sim), (0, 0, 2.5), atol=0.03)


def test_the_manual_s_example_runs():
    (script,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/mpc.md").read_text(), re.S)
    exec(script, {})


def test_a_world_with_no_finite_plan_flies_straight_on_and_is_counted():
    @k.cost
    def westerly(pose, setpoint, tick):
        return tick.dt * (k.norm(pose.position - setpoint) + 0 * k.sqrt(50 - pose.position.x))

    options = {"controller": Mpc(cost="westerly"), "components": [westerly], "start": START, "worlds": 2}
    with Sim("quad", scene="empty", **options) as sim:
        sim.set_state("state/position", [(60, 0, 2), START])
        sim.step(50)
        assert_array_equal(sim.signal("failed_solves").read().ravel(), (10, 0))
        assert sim.signal(BASE, "linear_velocity").read()[0, 0] < 0
    assert sim.results()["mpc_failed_solves"] == 10


@pytest.mark.parametrize("controller", ["mpc", "nmpc"])
def test_a_gain_of_learning_beyond_the_tick_s_rate_does_no_harm(controller):
    with Sim(
        "quad", scene="empty", controller=controller, start=START, dt=0.02, set={f"{controller}.nexus:forceGain": 200}
    ) as sim:
        sim.step(150)
    assert_allclose(path(sim)[-1], START, atol=0.05)


def test_it_climbs_before_a_long_shallow_leg():
    with Sim("quad", scene="empty", controller="mpc", waypoints=[(30, 0, 1)], dt=0.01) as sim:
        sim.step(300)
    flown = path(sim)
    assert flown[flown[:, 0] > 0.05, 2].min() > 0.2  # it stands at 0.1
    assert flown[-1, 2] == pytest.approx(1, abs=0.1)


def test_a_cost_that_is_no_number_is_refused():
    @k.cost
    def broken(pose):
        return k.sqrt(-pose.position.z)

    with pytest.raises(ValueError, match="nexus:cost: broken"):
        Sim("quad", scene="empty", controller=Mpc(cost="broken"), components=[broken], start=START).__enter__()


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (("--set", "mpc.nexus:cost=absent"), "no cost on a prim absent"),
        (("--set", "mpc.nexus:samples=8"), "nexus:refined"),
        (("--set", "mpc.nexus:horizon=10"), "give at least 40"),
        (("--dt", "0.05"), "too coarse"),
    ],
)
def test_mistakes_are_refused_by_name(refusal, args, words):
    assert words in refusal(*args, controller="mpc")


def test_a_vehicle_with_joints_is_refused_by_name(refusal):
    assert "/quad/gimbal_yaw" in refusal(vehicle=ROOT / "examples/vehicles/gimbal.usda", controller="mpc")


def test_its_horizon_is_recorded():
    with Sim("quad", scene="empty", controller="mpc", start=START, waypoints=[(9, 0, 2)], record=True) as sim:
        sim.sleep(2)
    time, _, values = Feed(sim.run_dir / "feed.bin").entries("vehicle/controllers/Controller/horizon")[50]
    horizon = np.frombuffer(values, "<f4").reshape(21, 3)
    assert time == 1
    assert_allclose(horizon, path(sim)[250:451:10], atol=0.08)
    assert horizon[-1, 0] - horizon[0, 0] > 1
