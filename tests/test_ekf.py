"""The EKF against the plant's truth: its errors agree with its covariance, and `pid` flies on it."""

import numpy as np
import pytest

from nexus_uav import Sim
from plant import setting
from test_pid import multirotor, waypoints
from vehicles import BODY, G, box, joint, mass_lines, prim, sensor, text, turn, write_vehicle

BASE = "vehicle/body/base"
SQUARE = [(0, 0, 3), (6, 0, 3), (6, 6, 4), (0, 6, 3), (0, 0, 3)]
FIELD = (0.21, -0.03, -0.43)

# A consumer IMU, compass, barometer and GPS.
SLOW_ERRORS = {
    "Imu": {
        "accTurnOnBias": 0.1,
        "accRandomWalk": 0.002,
        "accScaleError": (0.003, -0.002, 0.003),
        "gyroTurnOnBias": 0.01,
        "gyroRandomWalk": 1e-4,
        "gyroScaleError": (0.002, -0.003, 0.002),
    },
    "Mag": {"rate": 50, "turnOnBias": (0.005,) * 3, "randomWalk": (1e-4,) * 3},
    "Baro": {"rate": 50, "turnOnBias": 0.3, "drift": 0.02},
    "Gps": {"rate": 10, "drift": (0.8, 0.8, 1.5), "driftTime": 200},
}
FAST_ERRORS = {
    "Imu": {"accNoise": 0.05, "gyroNoise": 0.003, "accVibration": (2, 2, 3), "gyroVibration": (0.02,) * 3},
    "Mag": {"noise": (0.002, 0.002, 0.003), "delay": 0.01},
    "Baro": {"noise": 0.1, "delay": 0.02},
    "Gps": {"noise": (0.05, 0.05, 0.1), "velocityNoise": (0.05, 0.05, 0.08), "delay": 0.12},
}
REALISTIC = {kind: SLOW_ERRORS[kind] | FAST_ERRORS[kind] for kind in SLOW_ERRORS}
DEFAULTS = {kind: {} for kind in SLOW_ERRORS}
ASKEW = {
    "Imu": {"at": (0.08, -0.05, 0.02), "orient": turn((1, 2, 3), 110)},
    "Mag": {"at": (-0.1, 0, -0.1), "orient": turn((3, -1, 1), 70)},
    "Baro": {"at": (0.1, 0.1, 0)},
    "Gps": {"at": (-0.2, 0.1, -0.25)},
}


def line(name, value):
    held = "double" if name == "delay" else "float3" if np.ndim(value) else "float"
    return f"{held} nexus:{name} = {text(value)}"


def sensors(errors, mounts=None):
    return [
        sensor(kind, *(line(*each) for each in values.items()), **(mounts or {}).get(kind, {}))
        for kind, values in errors.items()
    ]


def changed(errors, **by_kind):
    return {kind: values | by_kind.get(kind, {}) for kind, values in errors.items()}


def without(errors, gone):
    return {kind: values for kind, values in errors.items() if kind != gone}


def settings(errors):
    return {f"/vehicle/base/{kind}.nexus:{name}": v for kind, values in errors.items() for name, v in values.items()}


def flags(errors):
    return [word for path, value in settings(errors).items() for word in setting(path, value)]


@pytest.fixture(scope="module")
def rigs(tmp_path_factory):
    """Each file costs an import, so these have default sensors, and a test sets their errors."""
    folder = tmp_path_factory.mktemp("ekf")
    south = ["double xformOp:rotateZ = 180", 'uniform token[] xformOpOrder = ["xformOp:rotateZ"]']
    uneven = [box((0.3, 0.3, 0.12), orient=turn((1, 1, 0), 15))]
    parts = {
        "centred": {"sensors": sensors(DEFAULTS)},
        "askew": {"sensors": sensors(DEFAULTS, ASKEW)},
        "south": {"sensors": sensors(without(DEFAULTS, "Baro"), ASKEW), "extras": south},
        "uneven": {"sensors": sensors(without(DEFAULTS, "Gps"), ASKEW), "colliders": uneven},
        "no compass": {"sensors": sensors(without(DEFAULTS, "Mag"), ASKEW)},
    }
    return {name: write_vehicle(folder / f"{name}.usda", **each) for name, each in parts.items()}


def flight(vehicle, errors=REALISTIC, **options):
    options["set"] = settings(errors) | options.get("set", {})
    return Sim(vehicle, **{"scene": "empty", "controller": "pid", "estimator": "ekf", "keep_rows": 0, **options})


def read(sim, key, field):
    return np.array(sim.signal(key, field).read(), float)


def motion_errors(sim):
    """Truth less estimate, in each world."""
    true, told = (read(sim, key, "orientation") for key in (BASE, "estimate"))
    turned = told[:, 3:] * true[:, :3] - true[:, 3:] * told[:, :3] - np.cross(true[:, :3], told[:, :3])
    return {
        "position": read(sim, BASE, "position") - read(sim, "estimate", "position"),
        "velocity": read(sim, BASE, "linear_velocity") - read(sim, "estimate", "linear_velocity"),
        "attitude": 2 * turned * np.sign(np.sum(true * told, axis=1, keepdims=True)),
    }


def normalised(sim, errors):
    return {name: error / read(sim, "filter", f"{name}_deviation") for name, error in errors.items()}


def mean_squares(sim):
    """Of the normalised errors of position, velocity and attitude."""
    return [np.mean(each**2) for each in normalised(sim, motion_errors(sim)).values()]


def worst(sim, name):
    return np.linalg.norm(motion_errors(sim)[name], axis=1).max()


def true_biases(resting):
    """What sensors with no noise read too much, level and at rest."""
    return {
        "gyro_bias": read(resting, "imu", "gyro"),
        "accel_bias": read(resting, "imu", "accel") - (0, 0, -G),
        "mag_bias": read(resting, "mag", "field") - np.multiply(FIELD, (1, -1, -1)),
    }


@pytest.mark.parametrize(
    ("scales", "least", "most"),
    [({"accScaleError": (0, 0, 0), "gyroScaleError": (0, 0, 0)}, 0.75, 1.25), ({}, 0.3, 1.4)],
    ids=["without scale errors", "with them"],
)
def test_its_errors_agree_with_its_covariance_over_1000_worlds(rigs, scales, least, most):
    """Biases are keyed by prim and world, so a twin that stays on the ground shows them."""
    quiet = changed(SLOW_ERRORS, Imu={"accNoise": 0, "gyroNoise": 0, **scales}, Mag={"noise": (0, 0, 0)})
    shared = {"worlds": 1000, "set": {"scene.nexus:magneticField": FIELD}}
    with (
        flight(rigs["centred"], changed(REALISTIC, Imu=scales), waypoints=SQUARE * 4, **shared) as sim,
        flight(rigs["centred"], quiet, controller="external", estimator="ground_truth", **shared) as resting,
    ):
        squares = []
        for _ in range(8):
            sim.sleep(3)
            resting.sleep(3)
            biases = {name: true - read(sim, "filter", name) for name, true in true_biases(resting).items()}
            errors = normalised(sim, motion_errors(sim) | biases)
            squares.append([np.mean(each**2, axis=0) for each in errors.values()])
        assert not read(sim, "filter", "recoveries").any()
        assert read(sim, "filter", "gps_rejected").mean() < 0.1
        assert worst(sim, "position") < 0.6
        assert worst(sim, "attitude") < 0.03
    # By time, quantity and axis. An exact filter gives 1, within 0.15 for 1000 worlds. This one takes scale errors
    # for noise, which makes it too careful of its attitude and its gyroscope's biases.
    assert least < np.min(squares)
    assert np.max(squares) < most


def test_pid_flies_a_square_and_lands_in_all_of_1000_worlds(rigs):
    """By then its height is out by up to a metre, either way."""
    errors = changed(REALISTIC, Baro={"drift": 0.05}, Gps={"velocityNoise": (0.1, 0.1, 0.2), "rate": 5})
    with flight(rigs["askew"], errors, worlds=1000, waypoints=[*SQUARE, (0, 0, 0)]) as sim:
        sim.run()
        ended = sim.outcomes()
        assert worst(sim, "position") > 0.5
        assert not read(sim, "controls", None).any()
    assert set(ended["ending"]) == {"finished"}
    assert np.all(abs(ended["position"] - (0, 0, 0.06)) < (1, 1, 0.001))
    assert ended["impact_speed"].max() < 2.5


@pytest.mark.parametrize(("mass", "count"), [(0.03, 4), (25, 8)])
def test_any_vehicle_flies_on_it_untuned(fly, tmp_path, mass, count):
    vehicle, standing = multirotor(tmp_path / "v.usda", mass, count)
    layer = tmp_path / "sensors.usda"
    layer.write_text("\n".join(['#usda 1.0\nover "vehicle" {\nover "base" {', *sensors(DEFAULTS), "}\n}\n"]))
    mission = waypoints((0, 0, 2), (4, 3, 2), (4, 3, 0))
    for errors in (DEFAULTS, REALISTIC):
        flown = fly("--estimator", "ekf", "--layer", layer, *mission, *flags(errors), vehicle=vehicle)
        assert flown.stats["final_position"] == pytest.approx((4, 3, standing), abs=0.3)


@pytest.mark.parametrize("vehicle", ["quad", "hexa", "reference"])
def test_the_bundled_vehicles_and_the_reference_fly_on_it(fly, request, vehicle):
    file = request.getfixturevalue("shared") / "vehicles/quad.usda" if vehicle == "reference" else vehicle
    flown = fly("--estimator", "ekf", "--record", *waypoints((0, 0, 2), (4, 3, 2), (4, 3, 0)), vehicle=file)
    assert flown.stats["final_position"][:2] == pytest.approx((4, 3), abs=0.3)
    told = flown["vehicle/estimators/Estimator/filter"]
    assert told["attitude_deviation"][-1].max() < 0.02
    assert told["recoveries"][-1] == 0


STARTS = {
    "in the air": {"start": (0, 0, 30), "set": {"/vehicle/base.physics:velocity": (8, 3, 0)}},
    "spinning": {"start": (0, 0, 30), "set": {"/vehicle/base.physics:angularVelocity": (90, 30, 100)}},
    "facing south, with no Baro": {"rig": "south", "errors": without(REALISTIC, "Baro")},
    "on uneven legs, with no Gps": {"rig": "uneven", "errors": without(REALISTIC, "Gps")},
    "with no Mag": {"rig": "no compass", "errors": without(REALISTIC, "Mag")},
    "on a slope": {"set": {"gravity.physics:gravityDirection": (0.34, 0, -0.94)}},
    "far out": {"start": (30000, -20000, 0)},
    "with substeps": {"substeps": 4},
    "with a late IMU": {"errors": changed(REALISTIC, Imu={"delay": 0.004, "rate": 125})},
    "with a slow, late GPS": {"errors": changed(REALISTIC, Gps={"delay": 0.5, "rate": 1})},
}


@pytest.mark.parametrize("start", STARTS)
def test_it_agrees_with_its_covariance_from_any_start(rigs, start):
    options = dict(STARTS[start])
    vehicle = rigs[options.pop("rig", "askew")]
    square = np.add(SQUARE * 3, options.get("start", 0))
    with flight(vehicle, worlds=64, waypoints=square, **options) as sim:
        squares = []
        for _ in range(6):
            sim.sleep(2)
            squares.append(mean_squares(sim))
        assert sim.outcomes()["reached"].min() >= 2
        assert not read(sim, "filter", "recoveries").any()
    assert np.mean(squares, axis=0) == pytest.approx(1.2, abs=0.8)


def test_it_finds_its_heading_from_the_samples_and_the_authored_field_alone(rigs):
    """With the true field a quarter turn from the authored one, it must be a quarter turn out."""
    path = "scene.nexus:magneticField"
    options = {"set": {path: (0.2, 0, -0.4)}, "vary": {path: ((0, 0.2, -0.4), (0, 0.2, -0.4))}}
    with flight(rigs["centred"], controller="external", **options) as sim:
        sim.sleep(1)
        assert motion_errors(sim)["attitude"][0] == pytest.approx((0, 0, 2 * np.sin(np.pi / 4)), abs=0.1)


@pytest.mark.parametrize(
    ("fault", "value", "most", "counted"),
    [
        ("Gps.nexus:jump", (20, -5, 10), 0.5, "gps_rejected"),
        ("Gps.nexus:silent", 1, 3, None),
        ("Gps.nexus:noFix", 1, 3, None),
        ("Gps.nexus:stuck", 1, 3, None),
        ("Baro.nexus:jump", 2, 0.5, "baro_rejected"),
        ("Baro.nexus:stuck", 1, 0.5, None),
        ("Mag.nexus:jump", (0.1, 0.1, 0), 0.5, "mag_rejected"),
        ("Mag.nexus:stuck", 1, 0.5, None),
        ("Imu.nexus:accJump", (1, 0, 1), 1.5, "recoveries"),
        ("Imu.nexus:gyroJump", (0.05, 0, 0.05), 1.5, "recoveries"),
    ],
)
def test_it_rides_out_ten_seconds_of_a_fault_and_recovers(rigs, fault, value, most, counted):
    path = f"/vehicle/base/{fault}"
    with flight(rigs["centred"], worlds=32, waypoints=SQUARE * 9, live=[path]) as sim:
        sim.sleep(10)
        for each in (value, np.zeros_like(value)):
            sim.set(path, each)
            for _ in range(20):
                sim.sleep(0.5)
                assert worst(sim, "position") < most
        sim.sleep(10)
        assert set(sim.outcomes()["ending"]) == {"flying"}
        assert worst(sim, "velocity") < 0.1
        assert max(mean_squares(sim)) < 2.5
        assert read(sim, "filter", counted).all() if counted else not read(sim, "filter", "recoveries").any()


def test_after_a_gap_it_takes_the_gps_at_its_word_but_moves_there_gently(rigs):
    silent, jump = "/vehicle/base/Gps.nexus:silent", "/vehicle/base/Gps.nexus:jump"
    with flight(rigs["centred"], DEFAULTS, guidance="external", start=(0, 0, 10), live=[silent, jump]) as sim:
        sim.sleep(5)
        sim.set(silent, 1)
        sim.set(jump, (10, 0, 0))
        sim.sleep(4)
        sim.set(silent, 0)
        for _ in range(100):
            sim.sleep(0.2)
            assert np.linalg.norm(read(sim, BASE, "linear_velocity")) < 3
        assert read(sim, BASE, "position")[0] == pytest.approx((-10, 0, 10), abs=0.1)


def test_hours_of_float32_leave_it_sound_and_so_does_an_hour_without_gps(rigs):
    silent = "/vehicle/base/Gps.nexus:silent"
    hover = {"guidance": "external", "start": (5000, 0, 10), "dt": 0.01}
    with flight(rigs["centred"], worlds=8, **hover) as sim:
        squares = []
        for _ in range(12):
            sim.sleep(600)
            squares.append(mean_squares(sim))
        assert not read(sim, "filter", "recoveries").any()
        assert np.mean(squares, axis=0) == pytest.approx(1, abs=0.5)
    with flight(rigs["centred"], controller="external", dt=0.01, live=[silent]) as sim:
        sim.set(silent, 1)
        sim.sleep(3600)
        assert worst(sim, "position") > 1000
        sim.set(silent, 0)
        sim.sleep(120)
        assert worst(sim, "velocity") < 0.1
        assert worst(sim, "position") < 5


def test_scalar_and_lanes_give_one_hash(fly, rigs):
    """Worlds differ in when they fuse and in which sensors fail, so lanes part ways."""
    varied = ["/vehicle/Estimator.nexus:rate=5:30", "/vehicle/base/Gps.nexus:silent=0:0.7"]
    args = [
        "--estimator",
        "ekf",
        "--worlds",
        21,
        "--max-steps",
        1000,
        *(w for each in varied for w in ("--vary", each)),
    ]
    args += ["--at", "1:/vehicle/base/Baro.nexus:jump=2", *flags(REALISTIC)]
    vehicle = rigs["askew"]
    ways = [(("--lanes", 1), {}), ((), {}), (("--lanes", 8), {"NEXUS_CPU": "portable"})]
    assert len({fly(*args, *way, vehicle=vehicle, env=env).stats["state_hash"] for way, env in ways}) == 1


def test_what_it_assumes_follows_each_error_that_the_sensors_author(rigs):
    """It asks for them by name, and would take a renamed one for zero."""
    errors = changed(REALISTIC, Imu={"accBias": (0.2, 0, 0), "gyroResolution": 0.01}, Mag={"offset": (0, 0.02, 0)})
    errors["Mag"]["scaleError"] = (0.01, 0, 0)
    metres = 8.33  # for each hPa
    expected = {
        "accNoise": 0.05,
        "accTurnOnBias": np.hypot(0.1, 0.2),
        "accRandomWalk": 0.002,
        "accScaleError": 0.003,
        "gyroNoise": np.hypot(0.003, 0.01 / np.sqrt(12)),
        "gyroTurnOnBias": 0.01,
        "gyroRandomWalk": 1e-4,
        "gyroScaleError": 0.003,
        "magNoise": (0.002, 0.002, 0.003),
        "magTurnOnBias": np.hypot(0.005, 0.02),
        "magRandomWalk": 1e-4,
        "magScaleError": 0.01,
        "baroNoise": 0.1,
        "baroTurnOnBias": metres * np.hypot(0.3, 0.02),
        "baroRandomWalk": metres * 0.02 * np.sqrt(2 / 100),
        "gpsNoise": (0.05, 0.05, 0.1),
        "gpsVelocityNoise": (0.05, 0.05, 0.08),
        "gpsTurnOnBias": (0.8, 0.8, 1.5),
        "gpsDriftTime": 200,
    }
    with flight(rigs["centred"], errors, live=[f"ekf.nexus:{name}" for name in expected]) as sim:
        for name, value in expected.items():
            assert sim.get(f"ekf.nexus:{name}")[0] == pytest.approx(value, rel=1e-3), name


def test_it_takes_a_delay_as_the_sensor_rounds_it(rigs):
    """A float's 0.008 is a little over two ticks."""

    def final_hash(delay):
        with flight(rigs["centred"], changed(REALISTIC, Imu={"delay": delay}), waypoints=SQUARE) as sim:
            sim.sleep(1)
            return sim.outcomes()["hash"][0]

    assert final_hash(0.008) == final_hash(0.0080001) == final_hash(0.005) != final_hash(0.009)


def test_it_reads_the_connected_sensors_unless_told_otherwise_or_one_is_on_a_joint(refusal, tmp_path):
    noisy = sensor("Imu", line("gyroNoise", 0.05), line("accNoise", 0.7), name="Noisy", orient=turn((1, 0, 0), 90))
    inputs = [f"rel nexus:inputs:{each}" for each in ("imu = </vehicle/base/Noisy>", "gps = </vehicle/base/Gps>")]
    estimator = prim("Scope", "Filter", *inputs, line("accNoise", 0.9), schemas=["NexusEkfAPI"])
    mast = prim("Xform", "mast", *mass_lines(0.1, (1e-4,) * 3), sensor("Gps", name="High"), schemas=BODY)
    extras = [estimator, mast, joint("Revolute", "hinge", "mast", (0, 0, 0), (1, 0, 0, 0))]
    vehicle = write_vehicle(tmp_path / "v.usda", sensors=[*sensors(DEFAULTS), noisy], extras=extras)
    paths = [f"/vehicle/Filter.nexus:{name}" for name in ("gyroNoise", "accNoise", "gpsDriftTime")]
    with flight(vehicle, live=paths) as sim:
        sim.sleep(3)
        assert [sim.get(path)[0] for path in paths] == pytest.approx([0.05, 0.9, 200])
        assert worst(sim, "attitude") < 0.1
    high = setting("Filter.nexus:inputs:gps", "/vehicle/mast/High")
    assert "reads /vehicle/mast/High, which moves against the base" in refusal(*high, vehicle=vehicle)


def test_a_vehicle_with_no_imu_is_refused(refusal, quads):
    assert "its ekf reads the signal `imu`, which nothing" in refusal("--estimator", "ekf", vehicle=quads["servo"])
