"""Tracking guidance, against a quadratic program and its own limits; the geofence; and landing on terrain."""

import csv
import math
import re

import numpy as np
import pytest

from conftest import ROOT
from nexus_uav import JerkLimited, MinSnap, Sim
from test_mission import ESTIMATE, STANDING, TICK, layer, settings, waypoints

PATH = [(0, 0, 2), (2, 0.5, 3), (4, 2, 3.5), (4.5, 4.5, 4), (3, 6.5, 4), (0.5, 7, 3.5), (-1.5, 5.5, 3), (-2, 3, 2.5)]
EIGHT = [(30 * math.sin(k * math.pi / 6), 12 * math.sin(k * math.pi / 3), 5) for k in range(12)]
REFERENCE, TRACKING = "guidance/Guidance/reference", "guidance/Guidance/tracking"
both = pytest.mark.parametrize("guidance", ["min_snap", "jerk_limited"])


def track(fly, guidance, points, *flags, code=0, **values):
    return fly("--guidance", guidance, *waypoints(*points), *settings("Guidance", **values), *flags, code=code)


def moving(flight):
    rows = flight[REFERENCE]
    return rows[rows["passage"] > 0]


def size(vectors):
    return np.linalg.norm(vectors, axis=-1)


def powers(time, order):
    """The row that takes nine coefficients, one more than the optimum needs, to a derivative."""
    return np.array([math.perm(power, order) * time ** max(power - order, 0) for power in range(9)])


def least_snap(points, durations):
    """The coefficients by leg, power and axis. It is asked to be continuous only up to the jerk."""
    legs = len(durations)
    cost, rows, values = np.zeros((9 * legs, 9 * legs)), [], []

    def at(leg, time, order):
        return np.kron(np.eye(legs)[leg], powers(time, order))

    for leg, duration in enumerate(durations):
        for node, weight in zip(*np.polynomial.legendre.leggauss(5), strict=True):
            snap = at(leg, (node + 1) * duration / 2, 4)
            cost += weight * duration * np.outer(snap, snap)
        rows += [at(leg, 0, 0), at(leg, duration, 0)]
        values += [points[leg], points[leg + 1]]
    for order in (1, 2, 3):
        rows += [at(0, 0, order), at(legs - 1, durations[-1], order)]
        rows += [at(leg, durations[leg], order) - at(leg + 1, 0, order) for leg in range(legs - 1)]
    wanted = np.zeros((9 * legs + len(rows), 3))
    wanted[9 * legs : 9 * legs + len(values)] = values
    system = np.block([[cost, np.transpose(rows)], [np.array(rows), np.zeros((len(rows), len(rows)))]])
    return np.linalg.solve(system, wanted)[: 9 * legs].reshape(legs, 9, 3)


def time_at(rows, point):
    near = rows[size(rows["position"] - point).argmin()]
    gap, velocity = np.subtract(point, near["position"]), near["velocity"].astype(float)
    return near["ticks"] * TICK + gap @ velocity / (velocity @ velocity)


def test_minimum_snap_solves_the_quadratic_program_and_pid_tracks_it(fly, plain):
    flight = track(fly, "min_snap", PATH, "--record", "--layer", plain["quad"], duration=12.6)
    rows = moving(flight)
    assert rows["ticks"][-1] * TICK == pytest.approx(12.6, abs=1.01 * TICK)
    knots = np.array([0, *(time_at(rows, point) for point in PATH[1:-1]), 12.6])
    terms, some = least_snap(PATH, np.diff(knots)), rows[:-1:7]
    legs = np.searchsorted(knots, some["ticks"] * TICK, "right") - 1
    for order, name in enumerate(["position", "velocity", "acceleration", "jerk"]):
        wanted = [powers(t - knots[leg], order) @ terms[leg] for t, leg in zip(some["ticks"] * TICK, legs, strict=True)]
        np.testing.assert_allclose(some[name], wanted, atol=2e-4)
    snap = np.diff(rows["jerk"][:-1], axis=0) / TICK
    assert size(np.diff(snap, axis=0)).max() < 0.02 * size(snap).max()
    assert (flight["guidance/Guidance/setpoint"]["setpoint"] == flight[REFERENCE]["position"]).all()
    misses = size(flight[ESTIMATE]["position"] - flight[REFERENCE]["position"])[flight[REFERENCE]["passage"] > 0]
    assert flight[TRACKING]["rms"][-1] == pytest.approx(np.sqrt(np.mean(misses**2)), rel=1e-3)
    assert misses.max() < 0.035
    arrivals = np.flatnonzero(np.diff(flight["guidance/Guidance/reached"]["reached"], prepend=0))
    assert size(flight[ESTIMATE]["position"][arrivals] - PATH).max() < 0.03


def heading_misses(flight, wanted):
    x, y, z, w = flight[ESTIMATE]["orientation"].T
    return np.abs(np.angle(np.exp(1j * (np.arctan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z)) - wanted))))


@both
def test_a_figure_of_eight_repeats_at_ten_metres_a_second_nose_first(fly, guidance):
    quick = {"maxSpeed": 10, "maxAcceleration": 10, **({"maxJerk": 25} if guidance == "jerk_limited" else {})}
    flight = track(fly, guidance, EIGHT, "--repeat", "--record", "--max-steps", 45000, **quick)
    rows = moving(flight)
    speeds = size(rows["velocity"][-10000:])
    assert 9.5 < speeds.max() < 10.01
    assert speeds.min() > 4
    for value, rate in [("position", "velocity"), ("velocity", "acceleration")]:  # no step where a lap closes
        assert size(np.diff(rows[value], axis=0) / TICK - (rows[rate][1:] + rows[rate][:-1]) / 2).max() < 0.05
    assert np.abs(np.diff(np.unwrap(rows["heading"])) / TICK - rows["heading_rate"][1:]).max() < 0.05
    course = np.arctan2(flight[REFERENCE]["velocity"][:, 1], flight[REFERENCE]["velocity"][:, 0])
    assert heading_misses(flight, course)[-10000:].mean() < 0.25
    arrivals = np.flatnonzero(np.diff(flight["guidance/Guidance/reached"]["reached"], prepend=0))
    assert len(arrivals) == flight.stats["reached"] > 72
    assert size(flight[ESTIMATE]["position"][arrivals] - np.resize(EIGHT, (len(arrivals), 3))).max() < 0.6


def test_it_holds_a_given_heading_which_is_the_guidances_to_give(fly, refusal):
    assert heading_misses(track(fly, "jerk_limited", PATH, "--record", heading=2), 2)[1000:].max() < 0.1
    assert "guidance's prim" in refusal("--guidance", "min_snap", *settings("Controller", heading=1))


@pytest.mark.parametrize(("limit", "lacks"), [({"maxTilt": 0.3}, "tilt"), ({"maxBodyRate": 0.5}, "body rate")])
def test_a_reference_that_cannot_be_flown_is_slowed_just_enough(fly, plain, limit, lacks):
    flight = track(fly, "min_snap", PATH, "--layer", plain["quad"], "--record", duration=1, **limit)
    rows = moving(flight)
    factor = float(re.search(rf"slowed ([\d.]+) x, as it asked for too much {lacks}", flight.done.stdout)[1])
    assert len(rows) * TICK == pytest.approx(factor, abs=0.01)
    up = rows["acceleration"] + [0, 0, 9.81]
    up /= size(up)[:, None]
    used = np.arccos(up[:, 2]).max() if lacks == "tilt" else size(np.diff(up, axis=0)).max() / TICK
    assert 0.97 < used / sum(limit.values()) < 1.005


def test_a_heavy_vehicle_gets_a_slower_climb_that_it_can_follow(fly, plain):
    heavy = ("--layer", plain["quad"], "--set", "/quad/airframe.physics:mass=3")
    flight = track(fly, "min_snap", [(0, 0, 2), (0, 0, 12)], *heavy, duration=1)
    assert re.search("slowed .* too much (thrust|change)", flight.done.stdout)
    assert float(re.search(r"([\d.]+) m at worst", flight.done.stdout)[1]) < 0.03


def test_a_speed_that_drag_and_inflow_deny_is_slowed(fly):
    flight = track(fly, "min_snap", [(0, 0, 3), (60, 0, 3), (60, 40, 3)], maxSpeed=20, maxAcceleration=15)
    assert "slowed" in flight.done.stdout
    assert 0 < flight.stats["tracking"]["rms"] < flight.stats["tracking"]["worst"] < 1


AWKWARD = {
    "single": [(3, 1, 2)],
    "overhead": [(0, 0, 2)],
    "repeated": [(0, 0, 2), (0, 0, 2), (3, 0, 2), (3, 0, 2), (3, 0.0001, 2), (3, 3, 2), (3, 3, 2)],
    "collinear": [(1, 0, 2), (2, 0, 2), (5, 0, 2), (3, 0, 2)],
    "near and far": [(0, 0, 2), (0.002, 0, 2), (0.002, 0.01, 2), (500, 0, 30), (500, 0.01, 30)],
    "low": [(0, 0, 9), (1, 0, 0.4), (9, 0, 0.4), (10, 0, 9)],
    "most": [(5 * math.cos(k / 9), 5 * math.sin(k / 9), 2 + k / 50) for k in range(256)],
}


@both
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_routes_are_flown_to_their_end(fly, guidance, name):
    flight = track(fly, guidance, AWKWARD[name])
    assert flight.stats["reached"] == len(AWKWARD[name])
    assert math.dist(flight.stats["final_position"], AWKWARD[name][-1]) < 0.05


@both
def test_it_lands_and_takes_off_again_in_each_lap(fly, guidance):
    route = [(2, 0, 1.5), (3, 2, 0), (0, 1, 1)]
    flight = track(fly, guidance, route, "--repeat", "--record", "--max-steps", 11000)
    arrivals = np.flatnonzero(np.diff(flight["guidance/Guidance/reached"]["reached"], prepend=0))
    there = flight[ESTIMATE][arrivals]
    assert len(arrivals) >= 8
    assert size(there["position"] - np.resize(np.maximum(route, [0, 0, STANDING]), (len(there), 3))).max() < 0.1
    assert size(there["linear_velocity"][1::3]).max() < 0.6


def test_a_vehicle_that_strays_from_its_reference_cannot_finish(fly):
    square = [(0, 0, 2), (3, 0, 2), (3, 3, 2), (0, 3, 2)]
    flight = track(fly, "min_snap", square, "--set", "pid.nexus:maxTilt=0.02", code=1)
    assert "from its reference" in flight.done.stderr and flight.stats["reached"] == 1


def test_an_autopilot_is_given_no_reference(refusal):
    assert "add --controller pid" in refusal("--guidance", "min_snap", "--fake", "px4_sitl")


@both
def test_lanes_give_the_bits_of_one_world(fly, guidance):
    def hashes(*flags):
        varied = ("--vary", "/quad/airframe.physics:mass=1.1:1.9", "--worlds", 19, "--device", "cpu", "--record")
        flight = track(fly, guidance, [*PATH[:3], (1, 1, 0)], *varied, *flags, fenceMax="9,9,9")
        with (flight.folder / "worlds.csv").open() as table:
            return [world["state_hash"] for world in csv.DictReader(table)]

    assert hashes() == hashes("--lanes", 1)


def test_a_file_s_waypoints_go_to_the_guidance_that_a_flag_names(fly, tmp_path):
    text = 'def Scope "G" (apiSchemas = ["NexusMissionAPI"]) {\ndouble3[] nexus:waypoints = [(1, 0, 2), (3, 3, 1)]\n}'
    flight = fly(*layer(tmp_path, text), "--guidance", "jerk_limited")
    assert "reference" in flight.done.stdout
    assert flight.stats["reached"] == 2


@pytest.mark.parametrize("kind", [MinSnap, JerkLimited])
def test_python_names_them(kind):
    with Sim("quad", scene="empty", controller="pid", guidance=kind(waypoints=PATH, max_speed=1)) as sim:
        sim.run()
        assert size(sim[REFERENCE].history()["velocity"]).max() == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("guidance", ["mission", "min_snap", "external"])
def test_the_geofence_ends_the_run_where_the_vehicle_crosses_it(fly, guidance):
    route, flags = ([], ("--start", "0,0,3.01")) if guidance == "external" else (PATH, ())
    fence = {"fenceMax": "9,9,3"} if route else {"fenceMin": "-9,-9,3"}  # with its rotors at rest, it drops at first
    flight = track(fly, guidance, route, *flags, "--max-steps", 9000, code=1, **fence)
    x, y, z = flight.stats["final_position"]
    assert flight.stats["ending"] == "escaped"
    assert 0 < (z - 3 if route else 3 - z) < 0.02
    assert "left its geofence" in flight.done.stderr
    assert [float(each) for each in re.search(r"at \((.*)\) m", flight.done.stderr)[1].split(",")] == pytest.approx(
        [x, y, z], abs=1e-3
    )


def test_a_start_outside_the_geofence_is_refused(refusal):
    assert "starts outside" in refusal(*settings("Guidance", fenceMin="1,1,1"))
    assert "its y is above" in refusal(*settings("Guidance", fenceMin="-1,1,-1", fenceMax="1,-1,9"))


@pytest.fixture(scope="module")
def pit(tmp_path_factory):
    """No ground, but a pad at the origin, a roof at 3 m and a floor at -6 m."""
    cubes = "".join(
        f'def Cube "{name}" (apiSchemas = ["PhysicsCollisionAPI"]) {{\ndouble size = {side}\n'
        f"double3 xformOp:translate = ({x}, 0, {top - side / 2})\n"
        'uniform token[] xformOpOrder = ["xformOp:translate"]\n}\n'
        for name, side, x, top in [("pad", 2, 0, 0), ("roof", 2, -5, 3), ("floor", 100, 0, -6)]
    )
    scene = 'def PhysicsScene "S" (apiSchemas = ["NexusSceneAPI"]) {\nbool nexus:ground = false\n'
    scene += "double3 nexus:geodeticOrigin = (47.4, 8.5, 488)\n}\n"
    head = '#usda 1.0\n(\ndefaultPrim = "w"\nmetersPerUnit = 1\nupAxis = "Z"\n)\n'
    path = tmp_path_factory.mktemp("pit") / "pit.usda"
    path.write_text(f'{head}def Xform "w" {{\n{scene}{cubes}}}\n')
    return path


@pytest.mark.parametrize("flags", [(), ("--guidance", "jerk_limited"), ("--estimator", "ekf")])
@pytest.mark.parametrize(
    ("route", "height", "lands"),
    [
        ([(0, 0, 2), (6, 0, 2), (6, 0, 0)], 0, False),
        ([(0, 0, 2), (6, 0, 2), (6, 0, -9)], -6 + STANDING, True),
        ([(0, 0, 5), (-5, 0, 5), (-5, 0, 2)], 3 + STANDING, True),
    ],
)
def test_it_lands_on_the_scenes_surface_and_nowhere_else(fly, pit, flags, route, height, lands):
    flight = fly(*waypoints(*route), *flags, "--record", scene=pit)
    assert flight.stats["final_position"][2] == pytest.approx(height, abs=0.005 if lands else 0.7)
    assert flight["vehicle/controllers/Controller/controls"]["controls"][-1].any() != lands


def test_it_lands_on_a_ramp(fly):
    flight = fly(*waypoints((0, 0, 3), (0, 5, 0)), "--record", scene=ROOT / "examples/scenes/yard.usda")
    _, y, z = flight.stats["final_position"]
    assert z == pytest.approx((y - 3) * math.tan(math.radians(20)) + STANDING / math.cos(math.radians(20)), abs=0.005)
    assert not flight["vehicle/controllers/Controller/controls"]["controls"][-1].any()
