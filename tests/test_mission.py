"""Mission guidance: the order of waypoints, the final hold, landing and stalls."""

import numpy as np
import pytest

TICK = 0.004
STANDING = 0.1  # m, of the bundled quad
ESTIMATE = "vehicle/estimators/Estimator/estimate"
ROUTE = [(0, 0, 2), (4, 0, 2), (4, 3, 3)]


def waypoints(*points):
    return [word for point in points for word in ("--waypoint", ",".join(map(str, point)))]


def settings(prim, **values):
    return [word for name, value in values.items() for word in ("--set", f"/quad/{prim}.nexus:{name}={value}")]


def positions(flight):
    return flight[ESTIMATE]["position"]


def arrivals(flight):
    """The ticks at which waypoints were reached."""
    return np.flatnonzero(np.diff(flight["guidance/Guidance/reached"]["reached"], prepend=0))


def held(flight):
    return (flight.stats["control_steps"] - arrivals(flight)[-1]) * TICK


def miss(flight, goal):
    return np.linalg.norm(np.subtract(flight.stats["final_position"], goal))


def layer(tmp_path, text):
    path = tmp_path / "layer.usda"
    path.write_text(f'#usda 1.0\nover "quad" {{\n{text}\n}}\n')
    return "--layer", path


@pytest.mark.parametrize("distance", [None, 1.0, 0.05])
def test_each_waypoint_in_turn_is_reached_on_the_first_tick_within_the_distance(fly, distance):
    flight = fly(*waypoints(*ROUTE), *(settings("Guidance", reachedDistance=distance) if distance else ()), "--record")
    assert flight.stats["reached"] == len(ROUTE)
    begun = 0
    for goal, tick in zip(ROUTE, arrivals(flight), strict=True):
        near = np.linalg.norm(positions(flight)[begun:] - goal, axis=1) < (distance or 0.3)
        assert tick == begun + near.argmax()
        assert (flight["guidance/Guidance/setpoint"]["setpoint"][begun:tick] == goal).all()
        begun = tick


@pytest.mark.parametrize("hold", [None, 0.5, 7])
def test_the_run_ends_exactly_a_hold_after_the_last_arrival(fly, hold):
    flight = fly(*waypoints(*ROUTE), *(settings("Guidance", finalHold=hold) if hold else ()), "--record")
    assert held(flight) == pytest.approx(hold or 2)


def test_the_hold_waits_for_a_sluggish_vehicle_but_not_for_ever(fly):
    sluggish = (*waypoints((0, 0, 2)), *settings("Controller", positionGain=0.3), "--record")
    waited = fly(*sluggish)
    assert 5 < held(waited) < 10
    assert miss(waited, (0, 0, 2)) < 0.05
    cut_short = fly(*sluggish, *settings("Guidance", settleTime=1), code=1)
    assert "has not settled" in cut_short.done.stderr
    assert held(cut_short) == pytest.approx(3)
    assert miss(cut_short, (0, 0, 2)) > 0.05


def test_repeat_flies_the_route_until_max_steps(fly):
    flight = fly(*waypoints(*ROUTE), "--repeat", "--max-steps", 6000, "--record")
    assert flight.stats["control_steps"] == 6000
    reached = positions(flight)[arrivals(flight)]
    assert len(reached) == flight.stats["reached"] > 2 * len(ROUTE)
    assert np.linalg.norm(reached - np.resize(ROUTE, reached.shape), axis=1).max() < 0.3


@pytest.mark.parametrize(("start", "goal"), [("3,-1,0", (3, -1, 2)), ("3,-1,7", (3, -1, 7))])
def test_with_no_waypoints_it_hovers(fly, start, goal):
    assert miss(fly("--start", start), goal) < 0.05


def test_a_landing_comes_straight_down_and_stops_the_motors(fly):
    flight = fly(*waypoints((0, 0, 1), (30, 0, 0)), *settings("Guidance", finalHold=20), "--record")
    down = arrivals(flight)[-1]
    assert positions(flight)[down] == pytest.approx((30, 0, STANDING), abs=0.03)
    assert np.linalg.norm(flight[ESTIMATE]["linear_velocity"][down]) < 0.8
    assert np.abs(positions(flight)[down:, :2] - positions(flight)[down, :2]).max() < 0.005
    assert flight["vehicle/controllers/Controller/controls"]["controls"][down + 100 :].max() < 1e-3
    assert held(flight) == pytest.approx(20)


def test_a_landing_on_the_way_touches_down_and_takes_off_again(fly):
    flight = fly(*waypoints((3, 0, 0), (3, 3, 2)), "--record")
    assert positions(flight)[arrivals(flight)[0]] == pytest.approx((3, 0, STANDING), abs=0.03)
    assert miss(flight, (3, 3, 2)) < 0.05


@pytest.mark.parametrize(
    "cause",
    [
        ("--vary", "/quad/airframe.physics:mass=6:6"),
        settings("Controller", positionGain=0, velocityGain=0, integralGain=0),
    ],
    ids=["too heavy", "zero gains"],
)
def test_a_mission_that_gains_nothing_stalls(nexus, tmp_path, plain, cause):
    files = ("--vehicle", "quad", "--scene", "empty", "--controller", "pid", "--run-dir", tmp_path / "run")
    done = nexus(
        "run", *files, "--layer", plain["quad"], *waypoints((0, 0, 2)), *cause, *settings("Guidance", stallTime=5)
    )
    assert done.returncode != 0
    assert "can't finish: after 5." in done.stderr


def test_a_file_declares_waypoints_and_gains_as_flags_do(fly, tmp_path):
    declared = layer(
        tmp_path,
        f"""def Scope "Guidance" (prepend apiSchemas = ["NexusMissionAPI"]) {{
            double3[] nexus:waypoints = {ROUTE}
            float nexus:finalHold = 3
        }}
        over "Controller" {{
            float nexus:velocityGain = 3
        }}""",
    )
    flags = (*waypoints(*ROUTE), *settings("Guidance", finalHold=3), "--record")
    from_file = positions(fly(*declared, "--record"))
    assert np.array_equal(from_file, positions(fly(*flags, *settings("Controller", velocityGain=3))))
    assert not np.array_equal(from_file[:500], positions(fly(*flags))[:500])


def test_the_body_that_the_estimator_names_is_the_one_flown_to_the_waypoint(fly, tmp_path):
    pod = layer(
        tmp_path,
        """def Xform "pod" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
            float physics:mass = 0.01
            float3 physics:diagonalInertia = (1e-6, 1e-6, 1e-6)
            double3 xformOp:translate = (0.2, 0, 0)
            uniform token[] xformOpOrder = ["xformOp:translate"]
        }
        def PhysicsFixedJoint "pod_joint" {
            rel physics:body0 = </quad/airframe>
            rel physics:body1 = </quad/pod>
            point3f physics:localPos0 = (0.2, 0, 0)
        }
        def Scope "Estimator" (prepend apiSchemas = ["NexusGroundTruthAPI"]) {
            rel nexus:inputs:pose = </quad/pod>
        }""",
    )
    assert miss(fly(*pod, *waypoints((3, 0, 2))), (2.8, 0, 2)) < 0.05
