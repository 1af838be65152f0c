"""The controller nmpc: its solutions, its flights, and what it does when a solve fails."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from conftest import ROOT
from nexus_uav import MinSnap, Nmpc, Sim
from nexus_uav.examples.nmpc import START, WAYPOINTS
from powered import pack, write_quad
from test_feed import Feed
from test_pid import HARD, multirotor, uprightness
from test_tracking import pit  # noqa: F401
from vehicles import G

MASS, WIND = "/quad/airframe.physics:mass", "/empty/PhysicsScene.nexus:wind"
HEAVY = {MASS: (1.66, 1.66)}  # 1.8 kg with its rotors, where it knows of 1.5
UPSIDE_DOWN = (0, 0, 0, 1)


def sim_of(vehicle="quad", controller="nmpc", **options):
    return Sim(vehicle, scene="empty", controller=controller, **options)


def flown(vehicle="quad", **options):
    with sim_of(vehicle, **options) as sim:
        sim.run()
    assert sim.outcomes()["ending"][0] == "finished"
    return sim


def truth(sim):
    return sim[f"vehicle/body/{sim.base_body}"].history()


def tracking_errors(sim):
    reference = sim["guidance/Guidance/reference"].history()
    return np.linalg.norm(truth(sim)["position"] - reference["position"], axis=1)[reference["passage"] > 0]


def rms(values):
    return np.sqrt(np.mean(values**2))


def problem_of(sim):
    nodes = json.loads((sim.run_dir / "nmpc_problem.json").read_text())
    return [
        {name: value if isinstance(value, dict) else np.array(value) for name, value in node.items()} for node in nodes
    ]


def test_it_tracks_a_minimum_snap_path_within_a_centimetre():
    sim = flown(guidance=MinSnap(waypoints=WAYPOINTS, duration=12.6), start=START)
    errors = tracking_errors(sim)
    assert len(errors) * sim.dt == pytest.approx(12.6, abs=0.02)
    assert rms(errors) < 0.01
    assert sim.results()["nmpc_failed_solves"] == 0


def test_it_tracks_with_a_wrong_mass_in_wind_and_behind_the_filter():
    guidance = MinSnap(waypoints=[*WAYPOINTS[:3], (4, 5, 0)])
    sim = flown(guidance=guidance, vary=HEAVY, set={WIND: (6, 3, 0)}, estimator="ekf", dt=0.01)
    assert sim.read("guidance/Guidance/tracking").rms < 0.05  # of the estimate, which is all that it can steer
    assert uprightness(truth(sim)).min() > 0.8
    assert truth(sim)["position"][-1, 2] == pytest.approx(0.1, abs=0.002)
    assert not sim["vehicle/controllers/Controller/controls"].history_arrays()["controls"][-1].any()


@pytest.mark.parametrize("learns", [True, False])
def test_what_it_learns_leaves_no_offset(learns):
    controller = Nmpc() if learns else Nmpc(force_gain=0, torque_gain=0)
    values = {WIND: (8, 0, 0), "/quad/airframe.physics:centerOfMass": (0, 0, 0.01)}
    with sim_of(controller=controller, start=START, vary=HEAVY, set=values, dt=0.01, max_steps=600) as sim:
        sim.set_state("state/rotor_speeds", [550] * 4)
        sim.run()
    off = np.linalg.norm(truth(sim)["position"][-1] - START)
    assert off < 0.0005 if learns else off > 0.05


VEHICLES = {
    "hexa": lambda path: "hexa",
    "30 g": lambda path: multirotor(path, mass=0.03, ratio=2, lag=0.05)[0],
    "DC motors": lambda path: write_quad(path, "dc", pack()),
    **{name: lambda path, values=values: multirotor(path, **values)[0] for name, values in HARD.items()},
}


@pytest.mark.parametrize("name", VEHICLES)
def test_any_multirotor_takes_off_and_lands_untuned(name, tmp_path):
    sim = flown(VEHICLES[name](tmp_path / "vehicle.usda"), waypoints=[(2, 1, 1.5), (2, -1, 0)], dt=0.02)
    body = truth(sim)
    assert_allclose(body["position"][-1], np.add(body["position"][0], (2, -1, 0)), atol=0.03)
    assert np.abs(body["orientation"] @ body["orientation"][0]).min() > 0.9


@pytest.mark.parametrize(
    ("start", "goal", "height", "estimator"),
    [
        ((6, 0, 1), (6, 0, -3), None, "ground_truth"),
        ((6, 0, -4), (6, 0, -9), -5.9, "ground_truth"),
        ((-5, 0, 4), (-5, 0, 2), 3.1, "ground_truth"),
        ((-5, 0, 4), (-5, 0, 2), 3.1, "ekf"),
    ],
)
@pytest.mark.parametrize("controller", ["nmpc", "mpc"])
def test_it_stops_its_rotors_on_the_scenes_surface_and_nowhere_else(pit, controller, start, goal, height, estimator):  # noqa: F811
    with Sim(
        "quad", scene=pit, controller=controller, estimator=estimator, start=start, waypoints=[goal], dt=0.01
    ) as sim:
        sim.run()
    assert sim.outcomes()["ending"][0] == "finished"
    assert truth(sim)["position"][-1, 2] == pytest.approx(height or goal[2], abs=0.005 if height else 0.05)
    assert sim["vehicle/controllers/Controller/controls"].history_arrays()["controls"][-1].any() == (height is None)


@pytest.mark.parametrize(("controller", "guidance"), [("nmpc", "mission"), ("pid", "min_snap")])
def test_a_slide_down_a_ramp_is_a_landing(controller, guidance):
    flight = {"scene": ROOT / "examples/scenes/yard.usda", "start": (0, 0, 3), "waypoints": [(0, 5, 3), (0, 5, 0)]}
    with Sim("quad", controller=controller, guidance=guidance, **flight) as sim:
        sim.run()
    assert sim.outcomes()["ending"][0] == "finished"
    assert truth(sim)["position"][-1, 1] > 4.4


def test_it_lands_in_a_strong_wind():
    sim = flown(start=(0, 0, 3), waypoints=[(2, 0, 3), (2, 0, 0)], set={WIND: (11, 0, 0)}, dt=0.01)
    assert_allclose(truth(sim)["position"][-1], (2, 0, 0.1), atol=0.15)


def test_with_little_thrust_to_spare_it_overshoots_no_climb_and_still_tracks():
    with sim_of(waypoints=[(0, 0, 3), (20, 0, 3)], set={MASS: 3.2}, dt=0.01) as sim:
        sim.step(600)
    assert truth(sim)["position"][:, 2].max() == pytest.approx(3, abs=0.05)
    sim = flown(guidance=MinSnap(waypoints=[(3, 0, 3)]), start=(0, 0, 3), set={MASS: 3.4}, dt=0.01)
    assert rms(tracking_errors(sim)) < 0.1


def test_it_flies_with_more_substeps_than_a_model_has():
    with sim_of(start=START, substeps=100, dt=0.02) as sim:
        sim.step(100)
    assert_allclose(truth(sim)["position"][-1], START, atol=0.05)


def test_it_is_as_exact_far_from_the_origin():
    sim = flown(start=(30000, 0, 2), waypoints=[(30001, 0, 2)], dt=0.01)
    assert_allclose(truth(sim)["position"][-1], (30001, 0, 2), atol=0.01)


def optimality_errors(nodes):
    """Checks the dynamics and the bounds, and gives each command's slope of the cost, and the bound that it is at."""
    inputs, costate, slopes, sides = len(nodes[0]["lower"]), None, [], []
    assert not nodes[0]["solution"][inputs:-1].any()
    for node, later in zip(nodes[::-1], [None, *nodes[:0:-1]], strict=True):
        z, cost = node["solution"], node["cost"]
        slope = (np.tril(cost[:-1]) + np.tril(cost[:-1], -1).T) @ z[:-1] + cost[-1]
        if later:
            assert_allclose(z @ node["dynamics"], later["solution"][inputs:-1], atol=1e-9)
            slope += node["dynamics"][:-1] @ costate
        costate, u = slope[inputs:], z[:inputs]
        assert_allclose(np.clip(u, node["lower"], node["upper"]), u, atol=1e-5)
        slopes.append(slope[:inputs] / np.diag(cost)[:inputs])
        sides.append((u >= node["upper"]) * 1 - (u <= node["lower"]))
    return np.array(slopes), np.array(sides)


@pytest.mark.parametrize(("vehicle", "seed"), [("quad", 0), ("quad", 1), ("hexa", 2)])
def test_a_solution_meets_the_conditions_of_optimality(vehicle, seed):
    random = np.random.default_rng(seed)
    attitude = random.normal(size=4)
    with sim_of(vehicle, Nmpc(keep_problem=True, max_passes=1000, nodes=20 - 3 * seed), start=(0, 0, 20)) as sim:
        sim.set_state("state/attitude", attitude / np.linalg.norm(attitude))
        sim.set_state("state/rate", random.normal(0, 3, 3))
        sim.step(20)
    slopes, sides = optimality_errors(problem_of(sim))
    assert 3 <= np.count_nonzero(sides) < sides.size
    assert np.abs(slopes[sides == 0]).max() < 1e-6
    assert (slopes * sides).max() < 1e-6


def test_its_slopes_in_a_hover_are_newtons(plain):
    with sim_of(controller=Nmpc(keep_problem=True), layer=plain["quad"], start=START, dt=0.01) as sim:
        sim.step(300)
    dynamics, step = problem_of(sim)[5]["dynamics"], 0.05
    position, attitude, velocity, rate = (np.s_[i : i + 3] for i in range(0, 12, 3))
    slopes = dynamics[4:-1].T  # the next x against this one
    lean = G * np.array([[0, -1, 0], [-1, 0, 0], [0, 0, 0]])  # nose up pushes south, and right wing down pushes east
    assert_allclose(slopes[position, velocity], step * np.eye(3), atol=5e-4)
    assert_allclose(slopes[attitude, rate], step * np.eye(3), atol=2e-3)
    assert_allclose(slopes[velocity, attitude], step * lean, atol=5e-3)
    assert_allclose(slopes[position, attitude], step**2 / 2 * lean, atol=2e-4)
    assert np.abs(dynamics[-1]).max() < 1e-3  # the plan has no gaps


@pytest.mark.parametrize("passes", [1, 1000])
def test_it_rights_itself_even_if_solves_are_cut_short_and_counts_those(passes):
    with sim_of(controller=Nmpc(max_passes=passes), start=(0, 0, 10)) as sim:
        sim.set_state("state/attitude", UPSIDE_DOWN)
        sim.step(900)
    assert truth(sim)["position"][:, 2].min() > 7.5
    assert_allclose(truth(sim)["position"][-1], (0, 0, 10), atol=0.05)
    failed = sim["vehicle/controllers/Controller/failed_solves"].history_arrays()["failed_solves"][-1]
    assert sim.results()["nmpc_failed_solves"] == failed
    assert (failed > 0) == (passes == 1)


def test_broken_solves_stop_it_in_the_air_and_spoil_no_later_one():
    with sim_of(guidance="external", worlds=2, start=START, vary=HEAVY, dt=0.01) as sim:
        setpoint, goal = sim.signal("setpoint"), np.array([(6, 3, 2)] * 2, np.float32)
        positions, velocities = (sim.signal("vehicle/body/airframe", name) for name in ("position", "linear_velocity"))
        setpoint.write(goal)
        sim.step(100)
        assert np.linalg.norm(velocities.read()[0]) > 2
        setpoint.write(np.array([(np.nan, 0, 2), goal[1]], np.float32))
        sim.step(300)
        assert np.linalg.norm(velocities.read()[0]) < 0.05
        assert positions.read()[0, 2] == pytest.approx(2, abs=0.3)
        setpoint.write(goal)
        sim.step(500)
        assert_array_equal(sim.signal("failed_solves").read().ravel(), (300, 0))
        assert_allclose(positions.read(), goal, atol=0.01)


def test_worlds_resets_and_snapshots_repeat_a_lone_flight_bit_for_bit():
    def positions(sim, ticks):
        sim.step(ticks)
        return sim.signal("vehicle/body/airframe", "position").read().copy()

    options = {"waypoints": [(2, 1, 2)], "start": START, "live": [MASS], "dt": 0.01}
    with sim_of(**options) as lone:
        early, late = positions(lone, 30)[0], positions(lone, 30)[0]
    with sim_of(worlds=3, **options) as sim:
        sim.set(MASS, 1.6, worlds=[0])
        sim.step(30)
        snapshot = sim.snapshot()
        sim.reset([2])
        after = positions(sim, 30)
        assert_array_equal(after[1:], (late, early))
        assert (after[0] != late).all()
        sim.restore(snapshot)
        assert_array_equal(positions(sim, 30), (after[0], late, late))


@pytest.mark.filterwarnings("ignore:RRD file has no footer")
def test_the_viewer_shows_where_it_plans_to_be(tmp_path):
    viewer = pytest.importorskip("test_viewer")  # which needs rerun-sdk
    with sim_of(start=(5, 0, 2), waypoints=[(8, 0, 2)], log=True, run_dir=tmp_path / "run") as sim:
        sim.step(500)
    strips = viewer.Rrd(tmp_path / "run/nexus.rrd").rows(
        "/sim/vehicle/controllers/Controller/horizon", "LineStrips3D:strips"
    )
    assert len(strips) == 101
    assert_allclose(strips[50][0][::2], truth(sim)["position"][250::25], atol=0.08)


def test_the_horizon_is_the_recorded_worlds():
    with sim_of(start=START, guidance="external", worlds=2, recorded_world=1, record=True) as sim:
        sim.set_state("state/position", [START, (0, 7, 2)])
        sim.step(10)
    _, _, values = Feed(sim.run_dir / "feed.bin").entries("vehicle/controllers/Controller/horizon")[-1]
    assert_allclose(np.frombuffer(values, "<f4")[:3], (0, 7, 2), atol=0.05)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--set", "nmpc.nexus:horizon=10"), "over 20 nodes is a step of 0.5 s"),
        (("--guidance", "min_snap", "--waypoint", "1,0,2", "--set", "nmpc.nexus:heading=1"), "gives the heading"),
        (("--set", "nmpc.nexus:horizon=0.25"), "give at least 0.4"),
        (("--dt", 0.05), "too coarse"),
        (("--vary", "nmpc.nexus:positionWeight=1:2"), "nexus:positionWeight"),
    ],
)
def test_what_it_cannot_do_is_refused(refusal, flags, words):
    assert words in refusal(*flags, controller="nmpc")
