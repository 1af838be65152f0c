"""The promise of the default gains: any multirotor takes off, settles within 5 cm and stays there."""

import re

import numpy as np
import pytest

from powered import pack, with_dc_motors, write_quad
from vehicles import RPM, G, box, prim, ring, write_vehicle

PID = ("--controller", "pid")
ESTIMATE = "vehicle/estimators/Estimator/estimate"


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def multirotor(path, mass=2.0, count=4, ratio=2.5, lag=0.03, motor="servo", inertia=1.0, legs=0.3, cant=0, off=0):
    """`ratio` is reachable thrust to weight, `inertia` a multiple of the usual, `legs` and `off` shares of the arm."""
    arm = 0.2 * mass**0.4
    thrust, reach = ratio * mass * G / count, 130 / (arm * min(0.6, 2.5 / count)) * np.sqrt(ratio / 2.5)
    cd, hover = 0.07 * arm, reach / np.sqrt(ratio)
    damping = 2 * cd * thrust / reach**2 * hover
    motors = {
        "servo": {"inertia": 3 * damping * lag, "kd": 2 * damping, "top_speed": reach},
        "no servo": {"inertia": damping * lag, "kd": 0, "top_speed": reach},
        "capped": {"inertia": damping * lag, "kd": 20 * damping, "top_speed": 1.4 * reach, "max_torque": cd * thrust},
    }
    values = {"stall_torque": 1e6, "max_torque": 1e6, "ct": thrust / (reach * RPM) ** 2, "cd": cd, **motors[motor]}
    rotors = ring(
        count, arm, cant, 0.1 * arm, mass=0.03 * mass / count, aero_hforce=0.1 * mass / count / hover, **values
    )
    moments = 0.15 * inertia * mass * arm**2 * np.array([1, 1.1, 1.8])
    hull = box((0.9 * arm, 0.9 * arm, legs * arm), at=(0, 0, legs * arm / 2))
    return write_vehicle(path, 0.97 * mass, moments, (off * arm, off * arm / 2, 0), rotors, [hull]), legs * arm


def waypoints(*points):
    return [word for point in points for word in ("--waypoint", ",".join(map(str, point)))]


def assert_settles(fly, vehicle, goal, *args):
    """It is there when the run ends by itself, and at every tick of the next 20 s."""
    ended = fly(*PID, *args, vehicle=vehicle)
    assert np.linalg.norm(np.subtract(ended.stats["final_position"], goal)) < 0.05
    hold = ("--set", "/vehicle/Guidance.nexus:finalHold=1000", "--max-steps", ended.stats["control_steps"] + 5000)
    estimate = fly(*PID, *args, *hold, "--record", vehicle=vehicle)[ESTIMATE]
    assert np.linalg.norm(estimate["position"][-5000:] - goal, axis=1).max() < 0.05
    return estimate


def uprightness(estimate):
    x, y, _, _ = estimate["orientation"].T
    return 2 * (x * x + y * y) - 1


def heading(estimate):
    x, y, z, w = estimate["orientation"].T
    return np.arctan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z))


@pytest.mark.parametrize("seed", range(12))
def test_any_multirotor_flies_and_lands_untuned(fly, tmp_path, seed):
    random = np.random.default_rng(seed)
    mass, count = (0.03, 25, log_uniform(random, 0.03, 25))[min(seed, 2)], 4 + seed % 9
    ratio = log_uniform(random, 1.5 if count % 2 else 1.15, 12)
    vehicle, standing = multirotor(
        tmp_path / "vehicle.usda",
        mass,
        count,
        ratio,
        lag=log_uniform(random, 0.003, 0.25),
        motor=("servo", "no servo", "capped")[seed % 3],
        inertia=log_uniform(random, 1 / 3, 5),
        legs=random.uniform(0.1, 1),
        cant=random.choice([0, 8]),
        off=random.uniform(0, 0.06) * (ratio > 2),
    )
    channels = enumerate(random.permutation(count + 3)[:count])
    args = [word for i, channel in channels for word in ("--set", f"/vehicle/rotor{i}.nexus:channel={channel}")]
    true_mass = 0.97 * mass * random.uniform(0.7, 1.3 if ratio > 2 else 1)
    args += ["--vary", f"/vehicle/base.physics:mass={true_mass}:{true_mass}"]
    args += ["--dt", random.choice([0.002, 0.004, 0.01, 0.02])]
    assert_settles(fly, vehicle, (4, -3, 3), *args, *waypoints((4, -3, 3)))
    landing = assert_settles(fly, vehicle, (0, 2, standing), *args, *waypoints((6, 0, 0), (6, 2, 3), (0, 2, 0)))
    assert uprightness(landing).min() > 0.6


HARD = {
    "barely lifts itself": {"ratio": 1.15, "lag": 0.25},
    "slow to spin up, and off centre on tall legs": {"motor": "capped", "lag": 0.7, "off": 0.06, "legs": 1},
    "rotors with net momentum": {"count": 5, "ratio": 6, "motor": "no servo", "lag": 0.25, "inertia": 0.35},
}


@pytest.mark.parametrize("name", HARD)
def test_hard_vehicles_settle(fly, tmp_path, name):
    vehicle, _ = multirotor(tmp_path / "vehicle.usda", **HARD[name])
    assert_settles(fly, vehicle, (3, 2, 2), *waypoints((3, 2, 2)))


@pytest.fixture(scope="module")
def ordinary(tmp_path_factory):
    return multirotor(tmp_path_factory.mktemp("pid") / "vehicle.usda")[0]


def test_a_heavy_vehicle_leaves_the_ground_before_a_long_shallow_leg(fly, ordinary):
    heavy = ("--vary", "/vehicle/base.physics:mass=2.6:2.6")
    position = assert_settles(fly, ordinary, (400, 300, 1), *heavy, *waypoints((400, 300, 1)))["position"]
    assert position[position[:, 0] > 1, 2].min() > 0.5
    assert np.abs(position[:, 0] * 0.6 - position[:, 1] * 0.8).max() < 0.1


def test_it_turns_half_a_turn_without_delay(fly, ordinary):
    about = ("--set", f"/vehicle/Controller.nexus:heading={np.pi}")
    estimate = assert_settles(fly, ordinary, (0, 0, 2), *about, *waypoints((0, 0, 2)))
    assert np.cos(heading(estimate)[1250:]).max() < -0.99


@pytest.mark.parametrize("spin", [(0, 0, 0), (300, -200, 100)])
def test_it_recovers_from_upside_down(fly, ordinary, tmp_path, spin):
    layer = tmp_path / "overturned.usda"
    layer.write_text(f"""#usda 1.0
over "vehicle" {{
    quatd xformOp:orient = (0, 1, 0, 0)
    uniform token[] xformOpOrder = ["xformOp:orient"]
    over "base" {{
        vector3f physics:angularVelocity = {spin}
    }}
}}
""")
    estimate = assert_settles(fly, ordinary, (0, 0, 8), "--layer", layer, "--start", "0,0,8")
    assert uprightness(estimate)[0] < -0.99


def test_gains_by_set_shape_the_flight(fly, ordinary):
    limits = {"maxSpeed": 1, "maxClimb": 0.5, "positionGain": 0.4}
    args = [word for name, value in limits.items() for word in ("--set", f"/vehicle/Controller.nexus:{name}={value}")]
    estimate = fly(*PID, *args, *waypoints((0, 0, 6), (20, 0, 6)), "--record", vehicle=ordinary)[ESTIMATE]
    velocity, gap = estimate["linear_velocity"], 20 - estimate["position"][:, 0]
    assert velocity.max(axis=0) == pytest.approx((1, 0, 0.5), abs=0.05)
    # The slow pole of s^2 + kv s + kv kp is a little above kp.
    last_metre = (gap < 1) & (gap > 0.5)
    assert velocity[last_metre, 0] / gap[last_metre] == pytest.approx(0.45, abs=0.05)


def test_the_controller_knows_an_authored_mass_but_not_a_varied_one(fly, ordinary):
    def first_controls(*args):
        flight = fly(*PID, *args, "--start", "0,0,5", "--max-steps", 1, "--record", vehicle=ordinary)
        return flight["vehicle/controllers/Controller/controls"]["controls"][0]

    usual = first_controls()
    assert np.array_equal(first_controls("--vary", "/vehicle/base.physics:mass=2.94:2.94"), usual)
    assert first_controls("--set", "/vehicle/base.physics:mass=2.94") == pytest.approx(usual * np.sqrt(3 / 2), rel=1e-3)


@pytest.mark.parametrize(
    ("setting", "words"),
    [("physics:mass=4.9", "can't lift itself: its 4 rotors"), ("physics:centerOfMass=0.3,0,0", "pull down")],
)
def test_a_vehicle_that_cannot_fly_is_refused(refusal, ordinary, setting, words):
    assert words in refusal(*PID, "--set", f"/vehicle/base.{setting}", vehicle=ordinary)


def test_a_tick_too_coarse_to_fly_is_refused(fly, refusal, ordinary):
    assert "--dt 0.05: that is too coarse" in refusal(*PID, "--dt", 0.05, vehicle=ordinary)
    assert_settles(fly, ordinary, (3, 2, 2), "--dt", 0.02, *waypoints((3, 2, 2)))


@pytest.mark.parametrize("kind", ["servo", "dc"])
def test_it_leans_into_a_wind_with_no_steady_error(fly, tmp_path, kind):
    drag = prim("Xform", "drag", "float3 nexus:dragArea = (0.1, 0.1, 0.15)", at=(0, 0, -0.03), schemas=["NexusDragAPI"])
    vehicle = write_quad(tmp_path / "vehicle.usda", kind, pack(), base=[drag])
    wind = ("--set", "/empty/PhysicsScene.nexus:wind=6.4,-4.8,0")
    estimate = assert_settles(fly, vehicle, (3, 2, 5), *wind, *waypoints((3, 2, 5)))
    assert np.linalg.norm(estimate["position"][-1] - (3, 2, 5)) < 0.002
    assert uprightness(estimate)[-1] < np.cos(np.radians(8))


@pytest.mark.parametrize("seed", range(6))
def test_any_multirotor_with_dc_motors_flies_and_lands_untuned(fly, tmp_path, seed):
    """The winding takes a share of the full voltage, and the true bus voltage is not the one that pid counts on."""
    random = np.random.default_rng(seed)
    mass, count = (0.03, 25, log_uniform(random, 0.03, 25))[min(seed, 2)], 4 + 2 * (seed % 3)
    ratio, volts, lost = log_uniform(random, 1.8, 8), random.uniform(3.5, 50), random.uniform(0.03, 0.5)
    path = tmp_path / "vehicle.usda"
    _, standing = multirotor(path, mass, count, ratio, lag=log_uniform(random, 0.01, 0.15))
    ct, cd, top = (
        float(re.search(rf"{name} = (.*)", path.read_text())[1]) for name in ("nexus:ct", "nexus:cd", "velocityLimit")
    )
    constant = (1 - lost) * volts / top
    amps = ct * cd * (top * RPM) ** 2 / constant
    motor = {"kv": RPM / constant, "resistance": lost * volts / amps, "currentLimit": amps * random.uniform(0.9, 3)}
    with_dc_motors(path, **motor, busVoltage=volts, idleDuty=random.uniform(0, 0.1), maxDuty=1)
    true_volts = volts * random.uniform(0.9, 1.1)
    args = [f"--vary=/vehicle/rotor{i}.nexus:busVoltage={true_volts}:{true_volts}" for i in range(count)]
    landing = assert_settles(fly, path, (0, 2, standing), *args, *waypoints((6, 2, 3), (0, 2, 0)))
    assert uprightness(landing).min() > 0.6
