"""Waypoints and plans through the command: against PX4's fake, and against a real PX4 where one is pinned."""

import json
import os
import re

import numpy as np
import pytest

real = pytest.mark.skipif(not os.environ.get("NEXUS_PX4_SITL_REF"), reason="needs NEXUS_PX4_SITL_REF")
PX4 = ("--controller", "px4")
FAKE = (*PX4, "--fake", "px4_sitl")
SQUARE = ("--waypoint", "0,0,5", "--waypoint", "15,0,5", "--waypoint", "15,-10,8", "--waypoint", "5,-10,0")
HOME = (47.397742, 8.545594, 488)
ORIGIN = ("--set", "/empty/PhysicsScene.nexus:geodeticOrigin=47.397742,8.545594,488")
either = pytest.mark.parametrize("autopilot", [pytest.param(FAKE, id="fake"), pytest.param(PX4, marks=real, id="real")])


def place(north, east=0):
    return [HOME[0] + north / 111_180, HOME[1] + east / 75_480]


def item(command, north=0, height=5, params=(0, 0, 0, None)):
    return {"command": command, "frame": 3, "params": [*params, *place(north), height]}


def order(command, *params):
    return {"command": command, "frame": 2, "params": [*params, *[0] * (7 - len(params))]}


TAKEOFF, LAND, RETURN = item(22), item(21, 10, 0), order(20)


def circle(radius):
    shape = {"inclusion": True, "circle": {"center": place(0), "radius": radius}, "version": 1}
    return {"version": 2, "circles": [shape], "polygons": []}


@pytest.fixture
def plan(tmp_path):
    def write(*items, **lists):
        simple = [{"type": "SimpleItem", "autoContinue": True, "doJumpId": n + 1, **it} for n, it in enumerate(items)]
        mission = {"version": 2, "plannedHomePosition": HOME, "items": simple}
        path = tmp_path / "my flight.plan"
        path.write_text(json.dumps({"fileType": "Plan", "version": 1, "mission": mission, **lists}))
        return "--plan", path, *ORIGIN

    return write


@pytest.fixture
def params(tmp_path):
    """A layer that gives the bundled quad's PX4 these parameters."""

    def write(*settings):
        path = tmp_path / "params.usda"
        path.write_text(
            '#usda 1.0\nover "quad" {\ndef Scope "Px4Sitl" (prepend apiSchemas = ["NexusPx4SitlAPI"]) {\n'
            f'string nexus:airframe = "auto"\nstring[] nexus:params = {json.dumps(settings)}\n}}\n}}\n'
        )
        return "--layer", path

    return write


def path_of(flight):
    return flight["vehicle/body/airframe"]["position"]


def reached(flight):
    return flight["guidance/Guidance/reached"]["reached"]


@either
def test_waypoints_are_counted_in_turn(fly, autopilot):
    assert list(np.unique(reached(fly(*autopilot, *SQUARE, "--record")))) == [0, 1, 2, 3, 4]


@real
def test_waypoints_count_from_the_origin_wherever_it_starts(fly):
    flight = fly(*PX4, *SQUARE, "--start=-8,6,0", "--record")
    path = path_of(flight)
    for point in [(0, 0, 5), (15, 0, 5), (15, -10, 8)]:
        assert np.linalg.norm(path - point, axis=1).min() < 1.5
    assert np.linalg.norm(path[-1] - (5, -10, 0)) < 1
    console = (flight.folder / "px4_sitl/console.log").read_text()
    assert not re.search("WARN|ERROR", console.split("Ready for takeoff")[1])


@either
@pytest.mark.parametrize(("waypoints", "least", "most"), [(SQUARE[:4], 6, 40), (SQUARE[:2], 1, 1)], ids=["two", "one"])
def test_repeated_waypoints_never_end(fly, autopilot, waypoints, least, most):
    flight = fly(*autopilot, *waypoints, "--repeat", "--max-steps", 20000, "--record")
    assert flight.stats["control_steps"] == 20000
    assert least <= reached(flight)[-1] <= most


@either
@pytest.mark.parametrize(
    "items",
    [
        (TAKEOFF, item(16, 10), LAND),
        (TAKEOFF, item(16, 10), RETURN),
        (TAKEOFF, item(16, 10, params=(35, 0, 0, None))),
        (TAKEOFF, item(16, 10), item(16, 20), order(177, 2, 1)),
        (TAKEOFF, item(17, 10)),
    ],
    ids=["lands", "returns", "waits", "jumps", "stays"],
)
def test_a_plan_finishes(fly, plan, autopilot, items):
    rally = {"version": 2, "points": [[*place(-5), 5]]}
    flight = fly(*autopilot, *plan(*items, geoFence=circle(100), rallyPoints=rally), "--record")
    assert reached(flight)[-1] == len(items)
    assert flight.stats["control_steps"] / 250 > 5 + np.nansum([it["params"][0] for it in items if it["command"] == 16])
    if autopilot == PX4:
        assert path_of(flight)[:, 0].max() > 8
        assert (path_of(flight)[-1, 2] < 0.5) == (items[-1] in (LAND, RETURN))


@either
@pytest.mark.parametrize("name", ["MC_mission_box", "qgroundcontrol_sample", "qgroundcontrol_sample_with_survey"])
def test_others_plans_fly(fly, shared, autopilot, name):
    flight = fly(*autopilot, "--plan", shared / "data/plans" / f"{name}.plan", "--record")
    assert reached(flight)[-1] == (13 if "survey" in name else 6)


def test_the_fake_flies_the_same_each_time(fly):
    first, second = (reached(fly(*FAKE, *SQUARE, "--record")) for _ in range(2))
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("FAKE_REFUSE_ARM=1", ["refused to arm", "Preflight Fail: FAKE_REFUSE_ARM"]),
        ("FAKE_REJECT_CMD=21", ["rejected the mission at item 4 (command 21"]),
        ("FAKE_FAILSAFE_AT=6", ["failsafe", "RTL mode", "FAKE_FAILSAFE_AT has come"]),
        ("FAKE_STUCK_AT=6", ["stopped making progress", "item 2"]),
        ("FAKE_EXIT_AT=2", ["exited"]),
        ("FAKE_TYPO=1", ["FAKE_TYPO"]),
    ],
)
def test_a_failed_mission_gives_the_cause(nexus, params, setting, words):
    done = nexus("run", "--vehicle", "quad", "--scene", "empty", *FAKE, *SQUARE, *params(setting))
    assert done.returncode == 1
    assert all(word in done.stderr for word in words), done.stderr


@real
@pytest.mark.parametrize(
    ("items", "lists", "settings", "words"),
    [
        ((TAKEOFF, item(18, 10)), {}, (), "rejected the mission at item 1 (command 18"),
        ((LAND, item(16, 10)), {}, (), "refused to arm for 60 s: Mission rejected: starts with landing"),
        ((TAKEOFF, item(16, 50)), {"geoFence": circle(20)}, (), "Geofence violation"),
        ((TAKEOFF, LAND), {}, ("SYS_HAS_NUM_DIST=1",), "Preflight Fail: Distance Sensor"),
        ((TAKEOFF, item(16, 500)), {}, ("COM_FLT_TIME_MAX=10",), "fell into a failsafe"),
    ],
    ids=["unsupported", "infeasible", "fenced", "unhealthy", "failsafe"],
)
def test_px4s_own_reason_is_given(nexus, plan, params, items, lists, settings, words):
    done = nexus("run", "--vehicle", "quad", "--scene", "empty", *PX4, *plan(*items, **lists), *params(*settings))
    assert done.returncode == 1
    assert words in done.stderr.splitlines()[-1], done.stderr


def test_an_impossible_mission_is_refused_before_it_flies(refusal, plan):
    assert "where PX4 would disarm" in refusal(*FAKE, "--waypoint", "1,0,0", "--waypoint", "0,0,2")
    assert "below the ground" in refusal(*FAKE, "--waypoint", "1,0,-5")
    assert "nowhere to fly" in refusal(*FAKE, *plan(order(203)))
    assert "mission.items[0] has 2" in refusal(*FAKE, *plan({**TAKEOFF, "params": [0, 0]}))


def test_a_silent_or_absent_fake_fails_the_run(nexus, params):
    quick = ("--set", "/quad/Controller.nexus:silenceTimeout=0.2", "--set", "/quad/Controller.nexus:startTimeout=0.2")
    for setting, words in [("FAKE_SILENT_AT=2", "went silent"), ("FAKE_NO_CONNECT=1", "did not connect")]:
        done = nexus("run", "--vehicle", "quad", "--scene", "empty", *FAKE, *SQUARE, *params(setting), *quick)
        assert done.returncode == 1
        assert words in done.stderr, done.stderr
