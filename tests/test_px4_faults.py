"""Real PX4 in wind and with faults, judged by its own ULog and by the truth."""

import numpy as np
import pytest

import px4_rig
from px4_rig import params, ulog
from usd_text import applying

layer, real_px4 = px4_rig.layer, px4_rig.real_px4
pytestmark = pytest.mark.usefixtures("real_px4")
POSE, BATTERY = "vehicle/body/airframe", "vehicle/actuators/battery/battery"
FAR = ("--waypoint", "0,0,10", "--waypoint", "1500,0,10")
EXPECTED = ("--set", "px4_mission.nexus:expectFailsafe=true")
RETURN, DESCEND, LAND = 5, 12, 18  # PX4's navigation states


@pytest.fixture
def px4(fly):
    return lambda *args, **options: fly(*args, "--record", controller=None, **options)


def modes_in_failsafe(flight):
    status = ulog(flight).get_dataset("vehicle_status").data
    return set(status["nav_state"][status["failsafe"] == 1])


def assert_has_landed(flight):
    pose = flight[POSE]
    assert pose["position"][-1, 2] == pytest.approx(pose["position"][0, 2], abs=0.01)
    assert np.abs(pose["linear_velocity"][-1]).max() < 0.01


def test_it_holds_in_a_gusty_wind_of_8_m_s(px4):
    weather = {"wind": "8,0,0", "turbulence": 0.8, "gust": "0,4,0", "gustPeriod": 10}
    flags = [f"--set=scene.nexus:{name}={value}" for name, value in weather.items()]
    flight = px4("--waypoint", "0,0,10", "--repeat", "--max-steps", 20000, *flags)
    pose, wind = flight[POSE][-12000:], flight["scene/air/air"]["wind"][-12000:]
    assert wind[:, 0].mean() > 7
    assert np.ptp(wind[:, 1]) > 4
    assert np.abs(pose["position"] - pose["position"].mean(axis=0)).max() < 1
    assert pose["position"].mean(axis=0) == pytest.approx((0, 0, 10), abs=1.5)
    assert flight.stats["px4_warnings"] == 0


@pytest.mark.parametrize("fault", ["silent", "noFix"])
def test_a_lost_gps_brings_its_failsafe(px4, fault):
    flight = px4(*FAR, "--at", f"25:gps.nexus:{fault}=1", *EXPECTED)
    assert 25 < flight.stats["px4_failsafe_ms"] / 1e3 < 45
    assert modes_in_failsafe(flight) & {DESCEND, LAND}
    assert_has_landed(flight)


def test_a_failsafe_fails_the_run_unless_it_is_expected_and_then_it_must_come(px4):
    assert "nexus:expectFailsafe=true" in px4(*FAR, "--at", "15:gps.nexus:silent=1", code=1).done.stderr
    assert "with no failsafe" in px4("--waypoint", "0,0,3", *EXPECTED, code=1).done.stderr


def test_a_drained_battery_brings_it_home(px4, layer):
    flight = px4(
        *FAR, "--set", "battery.nexus:charge=0.24", *layer(params("BAT_LOW_THR=0.22", "BAT_CRIT_THR=0.2")), *EXPECTED
    )
    truth, seen = flight[BATTERY], ulog(flight).get_dataset("battery_status").data
    times = seen["timestamp"] * 1e-6
    assert seen["remaining"] == pytest.approx(np.interp(times, truth["t"], truth["remaining"]), abs=0.006)
    assert np.median(np.abs(seen["voltage_v"] - np.interp(times, truth["t"], truth["voltage"]))) < 0.02
    assert np.median(np.abs(seen["current_a"] - np.interp(times, truth["t"], truth["current"]))) < 0.5
    left = np.interp(flight.stats["px4_failsafe_ms"] / 1e3, truth["t"], truth["remaining"])
    assert 0.185 < left < 0.205  # it is told whole per cents, and holds for 5 s first
    assert RETURN in modes_in_failsafe(flight)
    assert not ulog(flight).get_dataset("failsafe_flags").data["battery_low_remaining_time"].any()
    north = flight[POSE]["position"][:, 0]
    assert north.max() > 40
    assert abs(north[-1]) < 2
    assert_has_landed(flight)


def test_the_hexarotor_lands_with_a_dead_motor(px4):
    dies = ("--at", "15:/hexa/Physics/rotor_1_motor.nexus:efficiency=0")
    flight = px4("--waypoint", "0,0,10", "--waypoint", "40,0,10", *dies, vehicle="hexa")
    speed, pose = flight["vehicle/joints/rotor_1_joint"], flight[POSE]
    assert speed["qd"][speed["t"] < 15].max() > 400 > 8 * speed["qd"][speed["t"] > 20].max()
    assert pose["position"][pose["t"] > 20][0, 2] > 5
    assert pose["position"][-1, :2] == pytest.approx((40, 0), abs=3)
    assert_has_landed(flight)


def test_it_flies_on_flow_and_range_once_the_gps_is_gone(px4, layer):
    def under(name, schema, body=""):
        return f"/quad/airframe/{name}", body, applying(schema), "def Sphere"

    ahead = 'float xformOp:rotateY = -90\nuniform token[] xformOpOrder = ["xformOp:rotateY"]'
    sensors = layer(
        under("Down", "NexusRangefinderAPI", "double nexus:delay = 0.02"),
        under("Ahead", "NexusRangefinderAPI", ahead),
        under("Flow", "NexusOpticalFlowAPI"),
        params("COM_POS_LOW_ACT=0"),
    )
    flight = px4("--waypoint", "0,0,3", "--waypoint", "15,10,3", *sensors, "--at", "12:gps.nexus:silent=1")
    log, pose = ulog(flight), flight[POSE]
    ranges = {each.data["orientation"][0]: each.data for each in log.data_list if each.name == "distance_sensor"}
    assert log.initial_parameters["EKF2_RNG_DELAY"] == 20
    assert ranges.keys() == {0, 25}  # forward and down
    assert not ranges[0]["signal_quality"][:50].any()  # level, it sees nothing
    heights = np.interp(ranges[25]["timestamp"] * 1e-6, pose["t"], pose["position"][:, 2])
    assert np.median(np.abs(ranges[25]["current_distance"] - heights)[heights > 1]) < 0.1
    assert log.get_dataset("estimator_status_flags").data["cs_opt_flow"].any()
    assert pose["position"][-1, :2] == pytest.approx((15, 10), abs=2)
