"""Sensors' errors, against the statistics and closed forms that their attributes declare."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from plant import DT
from sensor_rig import QUIET, drifting, fresh, key, on, path

METRES_A_DEGREE = (111_185.8, 74_987.9, -1)  # north, east and down, at the origin of the scene `empty`
# The sensor, its attributes' prefix, the fields that show it, and a value of the deviations' type.
QUANTITIES = {
    "accel": ("Imu", "acc", ("accel",), 0.3),
    "gyro": ("Imu", "gyro", ("gyro",), 0.02),
    "field": ("Mag", "", ("field",), (0.01, 0.02, 0.04)),
    "pressure": ("Baro", "", ("pressure",), 0.5),
    "place": ("Gps", "", ("lat", "lon", "alt"), (1.0, 2.0, 4.0)),
    "distance": ("Rangefinder", "", ("distance",), 0.1),
    "flow": ("OpticalFlow", "", ("flow",), 0.05),
    "turn": ("OpticalFlow", "gyro", ("turn",), 0.01),
}


def declare(quantity, **values):
    kind, prefix, *_ = QUANTITIES[quantity]
    return on(kind, **{prefix + name[0].upper() + name[1:] if prefix else name: v for name, v in values.items()})


def readings(quantity, field_of):
    """A column for each axis, in the attributes' unit."""
    kind, _, fields, _ = QUANTITIES[quantity]
    values = np.column_stack([field_of(name) for name in fields]).astype(float)
    if kind == "OpticalFlow":
        return values / np.reshape(field_of("interval"), (-1, 1))
    return values * METRES_A_DEGREE if kind == "Gps" else values


def series(history, quantity, seconds, settings, **options):
    rows = fresh(history(QUANTITIES[quantity][0], seconds, settings, **options))[1:]
    return readings(quantity, rows.__getitem__)


def of_all_worlds(sim, quantity):
    return readings(quantity, lambda name: sim.signal(key(QUANTITIES[quantity][0]), name).read().copy())


@pytest.fixture(scope="module")
def truth(afloat):
    with afloat({}) as sim:
        sim.sleep(0.1)
        return {quantity: of_all_worlds(sim, quantity) for quantity in QUANTITIES}


def scores(sim, truth, quantities=QUANTITIES):
    """Every world's errors, in the declared deviations."""
    return np.hstack([(of_all_worlds(sim, q) - truth[q]) / QUANTITIES[q][3] for q in quantities])


def everywhere(attribute, **more):
    return {k: v for q, (*_, sigma) in QUANTITIES.items() for k, v in declare(q, **{attribute: sigma}, **more).items()}


def rates(hertz):
    return {path(kind, "rate"): hertz for kind in QUIET}


def assert_independent_normals(columns):
    count = len(columns)
    assert_allclose(columns.mean(0), 0, atol=4.5 / np.sqrt(count))
    assert_allclose(columns.std(0), 1, atol=4.5 / np.sqrt(2 * count))
    assert_allclose((columns**4).mean(0), 3, atol=5 * np.sqrt(96 / count))
    with_next_world = np.hstack([columns[1:], columns[:-1]])
    assert abs(np.corrcoef(with_next_world.T) - np.eye(2 * columns.shape[1])).max() < 5 / np.sqrt(count)


@pytest.mark.parametrize("quantity", QUANTITIES)
def test_a_bias_holds_and_a_jump_adds_to_it(history, truth, quantity):
    kind, _, _, size = QUANTITIES[quantity]
    bias = np.multiply(size, (1, -2, 3) if truth[quantity].size == 3 else -1)
    at = {0.5: declare(quantity, jump=(2 * bias).tolist())}
    errors = series(history, quantity, 1, {**declare(quantity, bias=bias.tolist()), **on(kind, rate=10)}, at=at)
    assert_allclose((errors - truth[quantity]) / bias - np.repeat([[1], [3]], 5, axis=0), 0, atol=1e-3)


@pytest.mark.parametrize("rate", [250, 10])
def test_white_noise_is_fresh_in_each_sample(afloat, truth, rate):
    velocity_noise = (0.1, 0.2, 0.3)
    with afloat({**everywhere("noise"), **rates(rate), **on("Gps", velocityNoise=velocity_noise)}, worlds=2048) as sim:
        columns = []
        for _ in range(2):
            sim.sleep(1 / rate)
            columns += [scores(sim, truth), sim.signal(key("Gps"), "velocity").read() / velocity_noise]
    assert_independent_normals(np.hstack(columns))


def test_a_turn_on_bias_is_drawn_for_each_world_and_episode_and_then_holds(afloat, truth):
    with afloat(everywhere("turnOnBias"), worlds=2048) as sim:
        sim.sleep(0.02)
        first = scores(sim, truth)
        sim.sleep(0.5)
        assert_allclose(scores(sim, truth), first, atol=1e-5)
        sim.reset()
        sim.sleep(0.02)
        assert_independent_normals(np.hstack([first, scores(sim, truth)]))


@pytest.mark.parametrize("rate", [250, 10])
def test_drift_is_stationary_and_forgets_in_its_time(afloat, truth, rate):
    with afloat({**everywhere("drift", driftTime=1.5), **rates(rate)}, worlds=2048) as sim:
        sim.sleep(0.1)
        early = scores(sim, truth)
        sim.sleep(1.5)
        late = scores(sim, truth)
    assert_independent_normals(np.hstack([early, (late - early / np.e) / np.sqrt(1 - np.e**-2)]))


@pytest.mark.parametrize("rate", [250, 10])
def test_a_random_walk_spreads_with_the_root_of_time(afloat, truth, rate):
    with afloat({**everywhere("randomWalk"), **rates(rate)}, worlds=2048) as sim:
        sim.sleep(0.1)
        assert_allclose(scores(sim, truth), 0, atol=1e-5)
        sim.sleep(0.5)
        early = scores(sim, truth)
        sim.sleep(1.5)
        assert_independent_normals(np.hstack([early / np.sqrt(0.5), (scores(sim, truth) - early) / np.sqrt(1.5)]))


def allan_variance(values, span):
    """The overlapping estimate."""
    sums = np.cumsum(values, axis=0)
    return (((sums[2 * span :] - 2 * sums[span:-span] + sums[: -2 * span]) / span) ** 2).mean() / 2


@pytest.mark.parametrize("rate", [250, 50])
@pytest.mark.parametrize(("noise", "drift", "walk"), [(0, 0.02, 0), (0, 0, 0.01), (0.02, 0.02, 0.01)])
def test_the_allan_deviation_is_the_declared_one(history, rate, noise, drift, walk):
    """The closed forms are those of IEEE Std 952."""
    time, seconds = 2, 400
    settings = declare("gyro", noise=noise, drift=drift, driftTime=time, randomWalk=walk)
    gyro = series(history, "gyro", seconds, {**settings, **on("Imu", rate=rate)})
    for tau in (0.1, 0.5, 2, 6):
        x = tau / time
        markov = drift**2 * (2 * x - 3 + 4 * np.exp(-x) - np.exp(-2 * x)) / x**2
        expected = noise**2 / (rate * tau) + markov + walk**2 * tau / 3
        measured = allan_variance(gyro, round(tau * rate))
        assert np.sqrt(measured / expected) == pytest.approx(1, abs=0.01 + 1.5 * np.sqrt(tau / seconds))


MOVING = drifting((1.5, -1, 0), (0.1, -0.15, 0.3)) | {"/vehicle/base.physics:centerOfMass": (0.3, 0.2, 0.1)}


@pytest.mark.parametrize("quantity", [q for q in QUANTITIES if q != "place"])
def test_a_scale_error_multiplies_the_truth(history, quantity):
    clean = series(history, quantity, 0.2, MOVING)
    share = (0.1, -0.2, 0.3) if clean.shape[1] == 3 else 0.1
    assert abs(clean).min() > 1e-3
    scaled = series(history, quantity, 0.2, MOVING | declare(quantity, scaleError=share))
    assert_allclose(scaled, clean * np.add(1, share), rtol=1e-5)


@pytest.mark.parametrize("quantity", ["accel", "gyro", "field", "pressure", "distance"])
def test_readings_round_to_the_resolution(history, quantity):
    size = QUANTITIES[quantity][3]
    step, noisy = float(np.min(size)) / 2, declare(quantity, noise=size)
    fine = series(history, quantity, 2, noisy)
    coarse = series(history, quantity, 2, noisy | declare(quantity, resolution=step))
    assert_allclose(coarse / step, np.round(coarse / step), atol=1e-3)
    assert 0.45 < abs(coarse - fine).max() / step < 0.501


@pytest.mark.parametrize(
    ("quantity", "declared", "limit"),
    [("accel", 0.02, 0.02 * 9.80665), ("gyro", 0.01, 0.01), ("field", 0.1, 0.1), ("pressure", 1011.5, 1011.5)],
)
def test_readings_clip_at_the_range_after_every_other_error(history, quantity, declared, limit):
    size = QUANTITIES[quantity][3]
    erring = declare(quantity, noise=size, turnOnBias=np.divide(size, 4).tolist())
    free = series(history, quantity, 1, erring)
    assert 0 < (abs(free) > limit).mean() < 1
    assert_allclose(series(history, quantity, 1, erring | declare(quantity, range=declared)), free.clip(-limit, limit))


@pytest.mark.parametrize("altitude", [0, 5000, 15000])
def test_the_barometers_altitude_follows_its_pressures_error(history, altitude):
    start = {"start": (0, 0, altitude + 10)}
    biased = history("Baro", DT, on("Baro", bias=-5), **start)[-1]
    there = history("Baro", DT, {}, start=(0, 0, float(biased["altitude"]) - 5.02))[-1]
    assert biased["altitude"] > altitude + 50
    assert there["pressure"] == pytest.approx(biased["pressure"], abs=1e-3)


def test_the_gps_reports_the_size_of_its_random_errors(afloat, truth):
    errors = on("Gps", noise=(0.3, 0.4, 0.5), drift=(0.6, 0.5, 1), turnOnBias=(0.5, 0.2, 1), randomWalk=(0.3, 0.3, 0.6))
    with afloat(errors | on("Gps", velocityNoise=(0.1, 0.1, 0.2), rate=10), worlds=2048) as sim:
        sim.sleep(2)
        north, east, down = ((of_all_worlds(sim, "place") - truth["place"]) ** 2).mean(0)
        speed = (sim.signal(key("Gps"), "velocity").read() ** 2).mean(0).sum()
        reported = sim.signal("gps_accuracy").read()[0]
    assert_allclose(reported, np.sqrt([north + east, down, speed]), rtol=0.05)


@pytest.mark.parametrize(("dt", "rate"), [(0.0005, 0), (0.004, 0), (0.004, 50)])
@pytest.mark.parametrize("command", [0.35, 0.55])
def test_vibration_follows_the_rotors_and_adds_up_to_nothing(afloat, command, dt, rate):
    acc, gyro = np.array([1, 2, 3]), np.array([0.3, 0.2, 0.1])

    unmoved = {"/vehicle/base.physics:mass": 1e4, "/vehicle/base.physics:diagonalInertia": (1e4, 1e4, 1e4)}

    def fly(**values):
        with afloat(unmoved | on("Imu", rate=rate, **values), dt=dt) as sim:
            sim.signal("controls").write(np.array([[command, 0, 0, 0]], np.float32))
            sim.sleep(1.5)
        rows = fresh(sim[key("Imu")].history())
        rows = rows[rows["time"] > 0.5]
        return (
            np.hstack([rows["accel"], rows["gyro"]]),
            rows["time"],
            sim["vehicle/joints/joint0"].history()["qd"][-1, 0],
        )

    clean, times, speed = fly()
    shaking = fly(accVibration=acc.tolist(), gyroVibration=gyro.tolist())[0] - clean
    period, speeds = times[1] - times[0], speed * np.array([1, 1, 2, 1, 1, 2])
    amplitudes = np.hstack([acc * (speed / 1000) ** 2, gyro * speed / 1000])
    for axis, amplitude, tone in zip(shaking.T, amplitudes, speeds, strict=True):
        mean_over_a_sample = amplitude * abs(np.sinc(tone * period / 2 / np.pi))
        found = 2 * abs(np.mean(axis * np.exp(1j * tone * times)))
        assert_allclose([found, np.sqrt(2) * axis.std()], mean_over_a_sample, atol=0.03 * amplitude)
        assert abs(np.cumsum(axis) * period).max() < 2.05 * amplitude / tone


def test_each_rotor_shakes_with_a_phase_of_its_own_in_each_world(afloat):
    def shaking(**values):
        with afloat(on("Imu", **values), worlds=2048, dt=0.0005) as sim:
            sim.signal("controls").write(np.full((2048, 4), 0.5, np.float32))
            sim.sleep(0.25)
            return of_all_worlds(sim, "accel"), sim["vehicle/joints/joint0"].history()["qd"][-1, 0]

    clean, speed = shaking()
    accel = (shaking(accVibration=(1, 1, 1))[0] - clean) / (speed / 1000) ** 2
    assert_allclose(accel.mean(0), 0, atol=0.15)
    assert_allclose(accel.var(0), 4 / 2, rtol=0.12)  # four sines, which add as powers
    assert abs(np.corrcoef(np.hstack([accel[1:], accel[:-1]]).T) - np.eye(6)).max() < 0.1


@pytest.mark.parametrize("delay", [0, 0.03])
def test_every_error_gives_one_hash_alone_and_on_lanes(afloat, delay):
    settings = MOVING | everywhere("noise") | everywhere("turnOnBias") | everywhere("drift") | everywhere("randomWalk")
    settings |= {path(kind, "delay"): delay for kind in QUIET} | on("Imu", accVibration=(1, 1, 1), accResolution=0.01)
    spans = {"stuck": (0, 1)} | ({} if delay else {"rate": (20, 50)})
    vary = {path(kind, name): span for kind in QUIET for name, span in spans.items()}
    at = {0.2: on("Imu", silent=1) | on("Gps", noFix=1), 0.3: on("Imu", silent=0)}

    def hashes(**options):
        with afloat(settings, vary=vary, at=at, **options) as sim:
            sim.signal("controls").write(np.full((options["worlds"], 4), 0.3, np.float32))
            sim.sleep(0.5)
            return sim.outcomes()["hash"]

    batch = hashes(worlds=19)
    assert len(set(batch)) == 19
    assert_array_equal(hashes(worlds=19, lanes=8), batch)
    assert_array_equal(hashes(worlds=19, lanes=1), batch)
    assert_array_equal(hashes(worlds=1, first_world=17), batch[17:18])
