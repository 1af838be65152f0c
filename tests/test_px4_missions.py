"""Waypoints and plans through the command: against PX4's fake, and against a real PX4 where one is pinned."""

import json
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

import px4_rig
from conftest import COMMAND, ROOT
from px4_rig import Client
from test_feed import Feed

launch, layer, real_px4 = px4_rig.launch, px4_rig.layer, px4_rig.real_px4
real = pytest.mark.usefixtures("real_px4")
PX4 = ("--controller", "px4")
FAKE = (*PX4, "--fake", "px4_sitl")
SQUARE = ("--waypoint", "0,0,5", "--waypoint", "15,0,5", "--waypoint", "15,-10,8", "--waypoint", "5,-10,0")
HOME = (47.397742, 8.545594, 488)
ORIGIN = ("--set", "/empty/PhysicsScene.nexus:geodeticOrigin=47.397742,8.545594,488")
DRAINS = ("SIM_BAT_DRAIN=40", "SIM_BAT_MIN_PCT=6", "COM_LOW_BAT_ACT=3")
FAR = ("--waypoint", "0,0,5", "--waypoint", "200,0,0")


@pytest.fixture(params=["fake", "real"])
def autopilot(request):
    if request.param == "real":
        request.getfixturevalue("real_px4")
    return FAKE if request.param == "fake" else PX4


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
        return "--plan", path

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


def seconds(flight):
    return flight.stats["control_steps"] / 250


def reached(flight):
    return flight["guidance/Guidance/reached"]["reached"]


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


@pytest.mark.parametrize(("waypoints", "least", "most"), [(SQUARE[:4], 6, 40), (SQUARE[:2], 1, 1)], ids=["two", "one"])
def test_repeated_waypoints_never_end(fly, autopilot, waypoints, least, most):
    flight = fly(*autopilot, *waypoints, "--repeat", "--max-steps", 20000, "--record")
    assert flight.stats["control_steps"] == 20000
    assert least <= reached(flight)[-1] <= most


@pytest.mark.parametrize(
    ("items", "metres", "end"),
    [
        ((TAKEOFF, item(16, 10), LAND), 20, (10, 0, 0)),
        ((TAKEOFF, item(16, 10), RETURN), 30, (0, 0, 0)),
        ((TAKEOFF, item(16, 10, params=(35, 0, 0, None))), 15, (10, 0, 5)),
        ((TAKEOFF, item(16, 10), item(16, 20), order(177, 2, 1)), 45, (20, 0, 5)),
        ((TAKEOFF, item(17, 10)), 15, (10, 0, 5)),
    ],
    ids=["lands", "returns", "waits", "jumps", "stays"],
)
def test_a_plan_finishes(fly, plan, autopilot, items, metres, end):
    rally = {"version": 2, "points": [[*place(-5), 5]]}
    flight = fly(*autopilot, *plan(*items, geoFence=circle(100), rallyPoints=rally), "--record")
    waits = sum(it["params"][0] for it in items if it["command"] == 16)
    assert seconds(flight) > metres / 5 + waits  # at PX4's cruising speed
    assert f"plan        {len(items)} of {len(items)} items reached" in flight.done.stdout
    assert "hover" not in flight.done.stdout
    if autopilot == PX4:
        assert path_of(flight)[:, 0].max() > 8
        assert np.linalg.norm(path_of(flight)[-1] - end) < 2.5  # PX4 takes a waypoint for reached at 2 m


def test_a_plans_places_are_drawn(fly, plan):
    flight = fly(*FAKE, *plan(TAKEOFF, item(16, 10, 8), RETURN), "--record")
    [(_, _, points)] = Feed(flight.folder / "feed.bin").entries("guidance/Guidance/waypoints")
    assert np.abs(np.frombuffer(points, "<f4").reshape(-1, 3) - [(0, 0, 5), (10, 0, 8)]).max() < 0.3


@pytest.mark.parametrize("name", ["MC_mission_box", "qgroundcontrol_sample", "qgroundcontrol_sample_with_survey"])
def test_others_plans_fly(fly, shared, autopilot, name):
    file = shared / "data/plans" / f"{name}.plan"
    flight = fly(*autopilot, "--plan", file, "--record")
    mission = json.loads(file.read_text())["mission"]
    home = mission["plannedHomePosition"]
    places = np.array(list(waypoints_in(mission["items"])))
    points = (places - home[:2]) * (111_180, -111_320 * np.cos(np.radians(home[0])))
    assert len(points) >= 2
    assert seconds(flight) > np.linalg.norm(np.diff(points, axis=0), axis=1).sum() / 15
    for point in points if autopilot == PX4 else []:
        assert np.linalg.norm(path_of(flight)[:, :2] - point, axis=1).min() < 3


def waypoints_in(node):
    """The latitude and longitude of each, at any depth."""
    if isinstance(node, dict) and node.get("command") == 16:
        yield node["coordinate"][:2] if "coordinate" in node else node["params"][4:6]
    elif isinstance(node, (dict, list)):
        for child in node.values() if isinstance(node, dict) else node:
            yield from waypoints_in(child)


@pytest.mark.parametrize("rtf", [0.25, 1, 0])
def test_a_mission_passes_at_any_pace(fly, plan, autopilot, rtf):
    if autopilot == FAKE:
        flight = fly(*FAKE, *plan(item(22, height=0.2)), "--rtf", rtf)
    else:
        flight = fly(*PX4, "--waypoint", "3,0,2", "--rtf", rtf, "--record", timeout=400)
        assert np.linalg.norm(path_of(flight) - (3, 0, 2), axis=1).min() < 1
        assert np.linalg.norm(path_of(flight)[-1] - (3, 0, 0)) < 1
    assert not rtf or flight.stats["full_rtf"] < 1.1 * rtf


@real
def test_the_tour_flies(tmp_path):
    built = (build / "examples/px4_tour" for build in (Path(COMMAND).parents[1], ROOT / "build/main"))
    tour = next((path for path in built if path.exists()), None)
    assert tour, "build the target examples_px4_tour"
    done = subprocess.run([tour], cwd=tmp_path, capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("off by") == 8


def test_a_landing_short_of_the_end_fails(fly, plan, params):
    for mission in (FAR, plan(TAKEOFF, item(16, 40), RETURN)):
        flight = fly(*FAKE, *mission, *params("FAKE_LAND_AT=14"), code=1)
        assert "disarmed short of the mission's end" in flight.done.stderr
        assert "what else commands it" in flight.done.stderr
        assert not re.search(r"(\d) of \1 ", flight.done.stdout)


@real
def test_a_landing_ordered_from_outside_fails(launch):
    pytest.importorskip("pymavlink")
    run = launch(*FAR, "--rtf", 10)
    with Client(listen=14550) as client:
        client.expect("LOCAL_POSITION_NED", lambda position: position.x > 20)
        client.mav.command_long_send(client.system, 1, 21, 0, *[float("nan")] * 7)
        done = run.finish(code=1).done
    assert "disarmed short of the mission's end" in done.stderr
    assert "1 of 2 reached" in done.stdout
    assert "in Land mode" in done.stderr
    assert "what else commands it" in done.stderr


def test_a_stall_on_the_way_to_a_loiter_fails(fly, plan, params):
    for mission in (plan(TAKEOFF, item(17, 200)), ("--waypoint", "200,0,5", "--repeat", "--max-steps", 20000)):
        assert "stopped making progress" in fly(*FAKE, *mission, *params("FAKE_STUCK_AT=8"), code=1).done.stderr


def test_max_steps_must_let_an_autopilot_finish(fly, plan):
    for mission in (FAR, plan(TAKEOFF, item(16, 200))):
        assert "had finished the mission" in fly(*FAKE, *mission, "--max-steps", 2000, code=1).done.stderr
    assert "had reached a waypoint" in fly(*FAKE, *SQUARE[:4], "--repeat", "--max-steps", 50, code=1).done.stderr
    assert "cut the mission short" in fly(*FAR, "--max-steps", 50, controller="pid").done.stdout
    assert "waypoints" not in fly(*FAKE, "--max-steps", 50).done.stdout


def test_a_plans_flight_replays_from_its_controls_alone(fly, plan, autopilot, tmp_path):
    flight = fly(*autopilot, *plan(TAKEOFF, LAND))
    controls = flight.folder / "controls.csv"
    padded = tmp_path / "from a spreadsheet.csv"
    header, origin, *rows = controls.read_text().splitlines()
    padded.write_text("\r\n".join([header, origin + "," * 16, *rows]))
    for file in (controls, padded):
        replay = fly("--controls", file)
        assert replay.stats["state_hash"] == flight.stats["state_hash"]
        assert "the origin moves there" in replay.done.stderr


def test_an_origin_that_is_set_stays(fly, nexus, plan, tmp_path):
    elsewhere = ("--set", f"/empty/PhysicsScene.nexus:geodeticOrigin={HOME[0] - 0.002},{HOME[1]},488")
    near, far = (fly(*FAKE, *plan(TAKEOFF, LAND), *origin) for origin in (ORIGIN, elsewhere))
    assert seconds(far) > seconds(near) + 40  # 222 m at 5 m/s
    assert "stays where --set put it" in far.done.stderr
    controls = tmp_path / "controls.csv"
    hashes = set()
    for comment in ("", "# geodeticOrigin 10 20 30\n"):
        controls.write_text(f"t,u0,u1,u2,u3\n{comment}0,0,0,0,0\n0.1,0,0,0,0\n")
        hashes.add(fly("--controls", controls, *elsewhere).stats["state_hash"])
    assert len(hashes) == 1


def test_a_garbled_origin_is_refused(refusal, tmp_path):
    controls = tmp_path / "controls.csv"
    controls.write_text("t,u0,u1,u2,u3\n# geodeticOrigin 10 20\n0,0,0,0,0\n")
    assert "line 2: that is no origin" in refusal("--controls", controls)


def test_a_plan_replaces_the_files_waypoints(fly, plan, tmp_path):
    layer = tmp_path / "waypoints.usda"
    layer.write_text(
        '#usda 1.0\nover "quad" {\ndef Scope "Guidance" (prepend apiSchemas = ["NexusPx4MissionAPI"]) {\n'
        "double3[] nexus:waypoints = [(0, 0, 5), (9, 0, 5), (0, 9, 5)]\nbool nexus:repeat = true\n}\n}\n"
    )
    assert "2 of 2 items reached" in fly(*FAKE, "--layer", layer, *plan(TAKEOFF, LAND)).done.stdout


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
        ((TAKEOFF, item(16, 500)), {}, (*DRAINS, "COM_FAIL_ACT_T=0"), "battery critical"),
        ((TAKEOFF, item(16, 500)), {}, (*DRAINS, "COM_FAIL_ACT_T=20"), "battery critical"),
    ],
    ids=["unsupported", "infeasible", "fenced", "unhealthy", "failsafe", "cause", "cause of a hold"],
)
def test_px4s_own_reason_is_given(nexus, plan, params, items, lists, settings, words):
    done = nexus("run", "--vehicle", "quad", "--scene", "empty", *PX4, *plan(*items, **lists), *params(*settings))
    assert done.returncode == 1
    assert words in done.stderr.splitlines()[-1], done.stderr


def test_an_impossible_mission_is_refused_before_it_flies(refusal, plan):
    assert "where PX4 would disarm" in refusal(*FAKE, "--waypoint", "1,0,0", "--waypoint", "0,0,2")
    assert "below the ground" in refusal(*FAKE, "--waypoint", "1,0,-5")
    assert "item 1 is an unlimited loiter" in refusal(*FAKE, *plan(TAKEOFF, item(17, 10), LAND), *ORIGIN)
    assert "nowhere to fly" in refusal(*FAKE, *plan(order(203)), *ORIGIN)
    assert "mission.items[0] has 2" in refusal(*FAKE, *plan({**TAKEOFF, "params": [0, 0]}))


def test_a_loiter_that_is_jumped_over_is_no_obstacle(fly, plan):
    assert fly(*FAKE, *plan(TAKEOFF, order(177, 4, 1), item(17, 10), LAND)).stats["ending"] == "finished"


def test_a_fake_is_never_taken_for_px4(fly, refusal):
    flight = fly(*FAKE, "--max-steps", 5)
    assert "fake        px4_sitl: a stand-in" in flight.done.stdout
    assert flight.stats["fakes"] == ["px4_sitl"]
    assert fly("--max-steps", 5).stats["fakes"] == []
    assert "starts no such peer" in refusal("--controller", "pid", "--fake", "px4_sitl")


def test_the_summary_gives_the_warnings_and_the_true_miss(fly, plan, autopilot):
    for mission, aim in [(("--waypoint", "6,-2,3"), (6, -2)), (plan(TAKEOFF, item(16, 10), RETURN), (3, 4))]:
        flight = fly(*autopilot, *mission, "--start", "3,4,0")
        miss = np.linalg.norm(np.subtract(flight.stats["final_position"][:2], aim))
        assert flight.stats["landing_miss_mm"] / 1000 == pytest.approx(miss, abs=0.05)
        assert f"landed      {flight.stats['landing_miss_mm'] / 1000:.2f} m from" in flight.done.stdout
        assert f"warnings    {flight.stats['px4_warnings']} from PX4" in flight.done.stdout


@real
def test_a_wrong_estimate_shows_in_the_miss(nexus, fly, params):
    old = nexus("run", "--vehicle", "quad", "--scene", "empty", "--max-steps", 1000, *params("EKF2_GPS_POS_X=8"))
    name = "SENS_GPS0_OFFX" if "no parameter" in old.stderr else "EKF2_GPS_POS_X"  # renamed after 1.17
    assert 7000 < fly(*PX4, "--waypoint", "0,0,3", *params(f"{name}=8")).stats["landing_miss_mm"] < 9000


@pytest.mark.parametrize(("prim", "name"), [("Gps", "GPS"), ("Mag", "magnetometer"), ("Baro", "barometer")])
def test_a_missing_sensor_is_named_at_once(fly, layer, autopilot, prim, name):
    flight = fly(*autopilot, *SQUARE, *layer((f"/quad/airframe/{prim}", "", "active = false")), code=1)
    assert f"the vehicle has no {name}" in flight.done.stderr
    assert seconds(flight) < 10


def test_a_sensor_that_px4_does_not_expect_may_be_missing(fly, layer, params, autopilot):
    without = layer(("/quad/airframe/Baro", "", "active = false"))
    assert fly(*autopilot, "--waypoint", "0,0,3", *without, *params("SYS_HAS_BARO=0")).stats["reached"] == 1


def test_what_px4_could_not_fly_is_refused(refusal, layer, params):
    assert "IMU_INTEG_RATE=100 breaks lockstep" in refusal(*PX4, *params("IMU_INTEG_RATE=100"))
    joints = [(f"/quad/Physics/rotor_{n}_joint", "quatf physics:localRot0 = (1, 0, 0, 0)") for n in (3, 4)]
    rotors = [(f"/quad/airframe/rotor_{n}", "quatf xformOp:orient = (1, 0, 0, 0)") for n in (3, 4)]
    assert "can't yaw it" in refusal(*PX4, *layer(*joints, *rotors))


@real
def test_a_gps_with_no_fix_is_the_reason_given(fly):
    no_fix = ("--set", "/quad/airframe/Gps.nexus:fixType=0", "--set", "/quad/Guidance.nexus:armTime=20")
    assert "GPS fix too low" in fly(*PX4, *SQUARE, *no_fix, code=1).done.stderr.splitlines()[-1]


@real
def test_a_return_in_mid_plan_is_the_reason_given(fly, plan):
    flight = fly(*PX4, *plan(TAKEOFF, item(16, 10), RETURN, item(16, 20)), code=1)
    assert "a return in the plan" in flight.done.stderr


@real
def test_a_stored_fence_holds_a_mission(fly, launch, tmp_path):
    pytest.importorskip("pymavlink")
    env = {"NEXUS_CACHE_DIR": str(tmp_path / "cache")}
    run = launch(*ORIGIN, "--rtf", 2, env=env)
    run.wait_for_console("Ready for takeoff")
    with Client(listen=14550) as client:
        client.expect("HEARTBEAT")
        client.mav.mission_count_send(client.system, 1, 1, 1)
        client.expect("MISSION_REQUEST_INT")
        centre = [round(degrees * 1e7) for degrees in place(0)]
        client.mav.mission_item_int_send(client.system, 1, 0, 0, 5003, 0, 0, 10, 0, 0, 0, *centre, 0, 1)
        client.expect("MISSION_ACK")
    run.finish(send=signal.SIGINT)
    assert "Geofence" in fly(*PX4, *ORIGIN, *SQUARE, env=env, code=1).done.stderr.splitlines()[-1]
    assert fly(*PX4, *ORIGIN, "--waypoint", "4,0,3", env=env).stats["reached"] == 1


def test_the_doctor_names_each_subject_once(nexus):
    assert not re.search("--device cuda:|containers:|px4_sitl:", nexus("doctor").stdout)


def test_a_silent_or_absent_fake_fails_the_run(nexus, params):
    quick = ("--set", "/quad/Controller.nexus:silenceTimeout=0.2", "--set", "/quad/Controller.nexus:startTimeout=0.2")
    for setting, words in [("FAKE_SILENT_AT=2", "went silent"), ("FAKE_NO_CONNECT=1", "did not connect")]:
        done = nexus("run", "--vehicle", "quad", "--scene", "empty", *FAKE, *SQUARE, *params(setting), *quick)
        assert done.returncode == 1
        assert words in done.stderr, done.stderr
