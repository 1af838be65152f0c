"""Flights of the PX4 that NEXUS_PX4_SITL_REF names, judged by its own ULog and by outside programs."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import px4_rig
from px4_rig import FOR_EVER, HOP, PIN, Client, params, turned, ulog
from stored import sealed
from vehicles import ring, sensor, write_vehicle
from waiting import until

launch, layer, real_px4 = px4_rig.launch, px4_rig.layer, px4_rig.real_px4
pytestmark = pytest.mark.usefixtures("real_px4")
TRIP = ("--waypoint", "0,0,5", "--waypoint", "20,-10,8")
STEADY = ("--set", "gps.nexus:drift=0,0,0", "--set", "baro.nexus:drift=0")  # so that PX4 can know where it is
POSE = "vehicle/body/airframe"


@pytest.fixture
def px4(fly):
    def run(*args, **options):
        flight = fly(*args, *STEADY, "--record", controller=None, **options)
        assert flight.stats["px4_warnings"] == 0, flight.done.stderr
        return flight

    return run


def assert_estimate_is_true(flight):
    """In flight, PX4's position and heading are ours, and its log reaches the end of the run."""
    estimate, truth = ulog(flight).get_dataset("vehicle_local_position").data, flight[POSE]
    times = estimate["timestamp"] * 1e-6
    assert times[-1] >= truth["t"][-1] - 0.11
    rows = truth[np.searchsorted(truth["t"], times - 1e-6).clip(max=len(truth) - 1)]
    moved = rows["position"] - truth["position"][0]
    flying = moved[:, 2] > 1
    assert flying.sum() > 10
    errors = np.column_stack([estimate["x"], -estimate["y"], -estimate["z"]]) - moved
    assert np.abs(errors[flying]).max() < 0.7
    x, y, z, w = rows["orientation"].T
    east_of_north = -np.arctan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z))
    assert np.degrees(np.abs(np.angle(np.exp(1j * (estimate["heading"] - east_of_north))))[flying]).max() < 4
    return estimate


@pytest.mark.parametrize("vehicle", ["quad", "hexa"])
def test_bundled_vehicles_fly_by_auto_and_replay(px4, fly, vehicle):
    flight = px4(*TRIP, vehicle=vehicle)
    assert flight.stats["final_position"][:2] == pytest.approx((20, -10), abs=0.5)
    assert_estimate_is_true(flight)
    log = ulog(flight)
    learned = log.get_dataset("hover_thrust_estimate").data["hover_thrust"]
    assert np.nanmedian(learned) == pytest.approx(log.initial_parameters["MPC_THR_HOVER"], rel=0.05)
    replay = fly("--controls", flight.folder / "controls.csv", *STEADY, "--record", vehicle=vehicle)
    assert replay.stats["state_hash"] == flight.stats["state_hash"]
    assert replay[POSE].tobytes() == flight[POSE].tobytes()


@pytest.mark.parametrize(
    ("rotors", "mass", "inertia"),
    [
        (ring(4, arm=0.1), 0.8, (0.002, 0.002, 0.003)),
        (ring(6, cant=15), 2.5, (0.03, 0.05, 0.07)),
        (ring(12, arm=0.9), 7, (1.2, 1.2, 2.2)),
    ],
    ids=["small", "canted", "twelve"],
)
def test_a_new_multirotor_needs_no_airframe_file(px4, tmp_path, rotors, mass, inertia):
    noise = {"Mag": "float3 nexus:noise = (0.003, 0.003, 0.003)", "Imu": "float nexus:gyroNoise = 0.002"}
    sensors = [sensor(kind, noise.get(kind, "")) for kind in ("Imu", "Mag", "Baro", "Gps")]
    vehicle = write_vehicle(tmp_path / "new.usda", mass, inertia, (0.01, 0, 0), rotors, sensors=sensors)
    flight = px4("--controller", "px4", *TRIP, vehicle=vehicle)
    assert flight.stats["final_position"][:2] == pytest.approx((20, -10), abs=0.5)
    assert np.abs(flight["vehicle/body/base"]["angular_velocity"][:, :2]).std() < 0.15


@pytest.mark.parametrize("site", [(64.8, -147.7), (47.6, -52.7), (-45.9, 170.5), (-33.9, 18.4)], ids=str)
def test_it_holds_its_course_at_a_large_declination(px4, layer, site):
    place = ("/empty/PhysicsScene", f"double3 nexus:geodeticOrigin = {(*site, 50)}")
    facing_east = ("/quad", 'float xformOp:rotateZ = -90\nuniform token[] xformOpOrder = ["xformOp:rotateZ"]')
    flight = px4(*HOP, "--repeat", "--max-steps", 10000, *layer(place, facing_east))
    estimate = assert_estimate_is_true(flight)
    assert np.degrees(np.interp(4e6, estimate["timestamp"], estimate["heading"])) == pytest.approx(90, abs=4)
    assert np.abs(flight[POSE]["position"][-5000:] - (0, 0, 3)).max() < 0.6
    assert ulog(flight).initial_parameters["EKF2_MAG_TYPE"] == 0


def test_it_flies_with_its_imu_and_magnetometer_turned(px4, layer):
    flight = px4(*TRIP, *layer(turned("Imu", (30, 170, -100)), turned("Mag", (90, 0, 45))))
    assert flight.stats["final_position"][:2] == pytest.approx((20, -10), abs=0.5)
    assert_estimate_is_true(flight)


@pytest.mark.parametrize("tick", [0.01, 0.003, 0.002, 0.001])
def test_other_tick_rates(px4, tick):
    assert px4(*TRIP, "--dt", tick).stats["final_position"][:2] == pytest.approx((20, -10), abs=0.5)


def test_parameters_hold_even_where_they_equal_the_firmwares_default(px4, layer):
    wanted = {"RTL_RETURN_ALT": 60, "SDLOG_DIRS_MAX": 0, "MPC_XY_CRUISE": 7.25, "COM_CPU_MAX": -1, "MPC_THR_MIN": 0.12}
    flight = px4("--max-steps", 200, *layer(params(*(f"{name}={value}" for name, value in wanted.items()))))
    assert {name: ulog(flight).initial_parameters[name] for name in wanted} == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("opinion", "words"),
    [
        (params("MPC_XY_CRUSE=3"), "nexus:params: this PX4 has no parameter MPC_XY_CRUSE"),
        (params("NAV_DLL_ACT=1.5"), "NAV_DLL_ACT is a 32-bit integer"),
        (params("UXRCE_DDS_DOM_ID=3"), "PX4 changed UXRCE_DDS_DOM_ID from 3 to 0"),
        (("/quad/Px4Sitl", 'string nexus:airframe = "irs"'), "no airframe none_irs; use one of auto, iris"),
    ],
)
def test_what_px4_would_drop_is_an_error(launch, layer, opinion, words):
    assert words in launch("--max-steps", 500, *layer(opinion)).finish(code=1).done.stderr


def test_a_failed_gyro_is_an_error_that_names_px4(launch):
    run = launch(*FOR_EVER)
    run.wait_for_console("Ready for takeoff")
    with Client(speak_to=14580 + run.instance) as client:
        client.mav.command_long_send(client.system, 1, 420, 0, 0, 1, 0, 0, 0, 0, 0)  # turn every gyro off
    assert "px4_sitl went silent" in run.finish(code=1).done.stderr


def test_a_signal_leaves_the_whole_ulog(launch):
    run = launch(*TRIP, "--repeat", *FOR_EVER, *STEADY, "--record")
    run.wait_for_console("Takeoff detected")
    time.sleep(0.5)
    flight = run.finish(signal.SIGINT, code=None)
    assert flight.stats["px4_warnings"] == 0
    assert_estimate_is_true(flight)


def test_a_client_inside_reaches_a_px4_started_elsewhere(launch, layer, tmp_path):
    prefixes = [path for path in (Path(PIN), Path(PIN, "build/px4_sitl_default")) if (path / "bin/px4").exists()]
    if not prefixes:
        pytest.skip("needs a pin that is a folder")
    run = launch(*HOP, "--rtf", 10, *layer(("/quad/Px4Sitl", "", "active = false")))
    command = [prefixes[0] / "bin/px4", "-d", "-w", tmp_path, prefixes[0] / "etc"]
    env = {**os.environ, "PX4_SYS_AUTOSTART": "10016"}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, start_new_session=True) as stock:
        try:
            assert run.finish().stats["reached"] == 1
        finally:
            os.killpg(stock.pid, signal.SIGKILL)


def test_slow_ticks_draw_no_warning(px4):
    px4("--max-steps", 2, "--rtf", 0.002)


def test_ten_runs_start_from_the_same_parameters_and_arm(px4):
    starts = [ulog(px4(*HOP)).initial_parameters for _ in range(10)]
    for start in starts:
        del start["MAV_SYS_ID"], start["UXRCE_DDS_KEY"]
        assert start == starts[0]


def connect(run):
    """MAVSDK, on its usual port."""
    mavsdk = pytest.importorskip("mavsdk")
    sdk = mavsdk.Mavsdk(mavsdk.Configuration.create_with_component_type(mavsdk.ComponentType.GROUND_STATION))
    sdk.add_any_connection(f"udpin://127.0.0.1:{14540 + run.instance}")
    return sdk, sdk.first_autopilot(30)


def plugin(name):
    return pytest.importorskip(f"mavsdk.plugins.{name}")


def test_mavsdk_flies_it_on_wall_time_at_full_speed(launch, layer):
    run = launch(*FOR_EVER, *STEADY, "--record", *layer(params("NAV_DLL_ACT=2", "SIM_BAT_MIN_PCT=100")))
    sdk, system = connect(run)
    with sdk, Client(14550) as station:
        telemetry, action = plugin("telemetry").Telemetry(system), plugin("action").Action(system)
        offboard = plugin("offboard").Offboard(system)
        until(lambda: telemetry.health().is_armable and telemetry.health().is_home_position_ok)
        offboard.set_position_ned(plugin("offboard").PositionNedYaw(0, 0, -5, 0))
        offboard.start()
        action.arm()
        station.expect("LOCAL_POSITION_NED", lambda place: place.z < -4)
        offboard.set_position_ned(plugin("offboard").PositionNedYaw(10, 20, -5, 90))
        station.expect("LOCAL_POSITION_NED", lambda place: place.y > 19)
        time.sleep(1.5)
        assert offboard.is_active()
        place = telemetry.position_velocity_ned().position
        assert (place.north_m, place.east_m, place.down_m) == pytest.approx((10, 20, -5), abs=0.5)
        action.land()
        until(lambda: not telemetry.armed())
        flight = run.finish(signal.SIGINT, code=None)
    assert flight.stats["final_position"][:2] == pytest.approx((10, -20), abs=0.5)
    assert not ulog(flight).get_dataset("vehicle_status").data["failsafe"].any()
    assert_estimate_is_true(flight)


def test_a_stored_fence_that_px4_refuses_fails_the_run(launch, tmp_path):
    env = {"NEXUS_CACHE_DIR": str(tmp_path / "cache")}
    launch("--max-steps", 200, env=env).finish()
    (store,) = tmp_path.glob("cache/px4_sitl/store/*/*")
    item = pytest.importorskip("pymavlink.dialects.v20.common").MAVLink_mission_item_int_message.unpacker
    unknown_command = item.pack(0, 0, 0, 0, 0, 0, 0, 0, 60000, 1, 1, 0, 0, 1, 1)
    (store / "fence").write_bytes(sealed(unknown_command.ljust(40, b"\0")))
    assert "PX4 refused the fence" in launch("--max-steps", 2000, env=env).finish(code=1).done.stderr


def test_the_store_keeps_what_was_sent_from_outside(launch, tmp_path):
    env = {"NEXUS_CACHE_DIR": str(tmp_path / "cache")}
    items = [
        plugin("mission_raw").MissionItem(n, 6, 16, n == 0, 1, 0, 0, 0, 0, 473977420 + n, 85455940, 9, 0)
        for n in range(40)
    ]

    def visit(work, *flags):
        run = launch(*FOR_EVER, *flags, env=env)
        run.wait_for_console("Ready for takeoff")
        sdk, system = connect(run)
        with sdk:
            result = work(plugin("param").Param(system), plugin("mission_raw").MissionRaw(system))
        return result, run.finish(signal.SIGINT, code=None).done.stderr

    def send(param, mission):
        param.set_param_float("MPC_XY_CRUISE", 3.5)
        param.set_param_int("NAV_RCL_ACT", 3)
        mission.upload_mission(items)

    def read(param, mission):
        return param.get_param_float("MPC_XY_CRUISE"), param.get_param_int("NAV_RCL_ACT"), mission.download_mission()

    visit(send)
    (cruise, action, kept), notes = visit(read)
    assert (cruise, action, [item.x for item in kept]) == (3.5, 3, [item.x for item in items])
    assert "40 mission items, MPC_XY_CRUISE=3.5, NAV_RCL_ACT=3; --clean" in notes
    cruise, notes = visit(lambda param, _: param.get_param_float("MPC_XY_CRUISE"), "--clean")
    assert cruise == 5
    assert "--clean" not in notes
