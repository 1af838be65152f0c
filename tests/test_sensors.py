"""The four sensors, against closed forms, published tables and the statistics that they declare."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from plant import ALOFT, BASE, DT, FRD, SCENE, WEIGHTLESS, in_body_axes, moving, rotation, setting, slope, usd_rotation
from vehicles import RPM, G, fixed_body, ring, sensor, turn, write_vehicle

ORIGIN = (47.747944, -122.163917, 5.02)  # of the scene `empty`
QUIET = {
    "Imu": ("float nexus:accNoise = 0", "float nexus:gyroNoise = 0"),
    "Mag": ("float3 nexus:noise = (0, 0, 0)",),
    "Baro": ("float nexus:noise = 0",),
    "Gps": (),
}
BOOM_TURN, SITE_TURN = turn((0, 0, 1), 90), turn((1, 2, 3), 70)
BOOM_AT, SITE_AT = np.array([0.1, 0.2, -0.3]), np.array([0.2, -0.1, 0.05])
# The sensors named Far... in the base's frame.
FAR_AT = BOOM_AT + usd_rotation(BOOM_TURN) @ SITE_AT
FAR_AXES = usd_rotation(BOOM_TURN) @ usd_rotation(SITE_TURN)
ROTORS = ring()
MASS = 2 + 4 * ROTORS[0].mass
SPIN_UP = [[0, 0.62, 0.56, 0.65, 0.52], [0.6, 0, 0, 0, 0]]


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """Each sensor at the base's origin and on a weightless boom, and an IMU 0.5 m forward. None has noise."""
    near = [sensor(kind, *lines) for kind, lines in QUIET.items()]
    near.append(sensor("Imu", *QUIET["Imu"], name="Nose", at=(0.5, 0, 0)))
    far = [sensor(kind, *lines, name=f"Far{kind}", at=SITE_AT, orient=SITE_TURN) for kind, lines in QUIET.items()]
    boom = fixed_body("boom", 1e-9, (1e-12,) * 3, BOOM_AT, *far, orient=BOOM_TURN)
    return write_vehicle(tmp_path_factory.mktemp("sensors") / "rig.usda", sensors=near, extras=[boom])


def samples(flight, kind, name=None):
    return flight[f"vehicle/sensors/{name or kind}/{kind}"]


def fresh(history):
    return history[np.unique(history["time"], return_index=True)[1]]


def far_position(body):
    return body["position"] + rotation(body["orientation"]) @ FAR_AT


def place(latitude, longitude, altitude):
    return setting(f"{SCENE}.nexus:geodeticOrigin", (latitude, longitude, altitude))


@pytest.mark.parametrize(
    ("flags", "reading"),
    [((), (0, 0, -G)), (ALOFT, (0, 0, 0)), (slope(30), (-G / 2, 0, -G * np.sqrt(0.75)))],
    ids=["at rest", "in free fall", "on a slope"],
)
def test_the_imu_reads_specific_force(play, rig, flags, reading):
    flight = play(rig, 1, *flags)
    for name, axes in (("imu", np.eye(3)), ("farimu", FAR_AXES)):
        imu = samples(flight, "imu", name)[1:]
        assert_allclose(imu["accel"] - reading @ axes, 0, atol=0.005)
        assert_allclose(imu["gyro"], 0, atol=1e-4)


def test_the_imu_reads_gravity_in_a_hover(play, rig):
    command = np.sqrt(MASS * G / 4 / ROTORS[0].ct) / RPM / ROTORS[0].top_speed
    flight = play(rig, [[0, *[command] * 4], [1, *[command] * 4]], *ALOFT)
    assert_allclose(samples(flight, "imu")["accel"][100:] - (0, 0, -G), 0, atol=1e-3)


@pytest.mark.parametrize("velocity", [(0, 0, 0), (20, -5, 3)])
@pytest.mark.parametrize("centre", [0, -0.25])
def test_the_imu_feels_a_spin_and_not_a_steady_velocity(play, rig, centre, velocity):
    moved = setting("base.physics:centerOfMass", (centre * MASS / 2, 0, 0))
    flight = play(rig, 3, *WEIGHTLESS, *moving(velocity, (0, 0, 2)), *moved)
    for name, forward in (("imu", 0), ("nose", 0.5)):
        imu = samples(flight, "imu", name)
        assert_allclose(imu["accel"] - (-4 * (forward - centre), 0, 0), 0, atol=1e-3)
        assert_allclose(imu["gyro"] - (0, 0, 2), 0, atol=1e-4)


def test_mounted_sensors_follow_their_site_through_a_tumble(play, rig):
    off_centre = setting("base.physics:centerOfMass", (0.02, -0.01, 0.03))
    field = np.array([0.2, -0.1, -0.4])
    flight = play(
        rig, SPIN_UP, "--start", "0,0,8", *off_centre, *setting(f"{SCENE}.nexus:magneticField", field), "--substeps", 4
    )
    body, imu, gps = flight[BASE], samples(flight, "imu", "farimu"), samples(flight, "gps", "fargps")
    arm = rotation(body["orientation"]) @ (FAR_AT - (0.02, -0.01, 0.03))
    velocity = body["linear_velocity"] + np.cross(body["angular_velocity"], arm)
    assert abs(body["angular_velocity"]).max() > 5
    assert_allclose(gps["velocity"], velocity @ FRD, atol=1e-4)
    assert_allclose(gps["ground_speed"], np.hypot(*velocity.T[:2]), atol=1e-4)
    assert_allclose(gps["alt"], ORIGIN[2] + far_position(body)[:, 2], atol=1e-4)
    assert_allclose(samples(flight, "baro", "farbaro")["altitude"], gps["alt"], atol=1e-4)
    assert_allclose(samples(flight, "mag", "farmag")["field"], in_body_axes(body, field) @ FAR_AXES, atol=1e-5)
    assert_allclose(imu["gyro"], in_body_axes(body, body["angular_velocity"]) @ FAR_AXES, atol=1e-4)
    felt = in_body_axes(body, np.gradient(velocity, DT, axis=0) + np.array([0, 0, G])) @ FAR_AXES
    assert_allclose(imu["accel"][40:-1], felt[40:-1], atol=0.02 * abs(felt).max())


def test_the_imu_feels_angular_acceleration(play, rig):
    flight = play(rig, [[0, 0.6, 0.4, 0.6, 0.4], [0.5, 0, 0, 0, 0]], *ALOFT)
    centre, nose = samples(flight, "imu")[-1], samples(flight, "imu", "nose")[-1]
    yaw_rate = -flight[BASE]["angular_velocity"][:, 2]
    turning = (yaw_rate[-1] - yaw_rate[-11]) / (10 * DT)
    assert turning > 1
    assert_allclose(nose["accel"] - centre["accel"], (-0.5 * yaw_rate[-1] ** 2, 0.5 * turning, 0), atol=0.005)


def test_a_slow_imu_reads_steady_thrust_while_it_spins(play, rig):
    rows = [[0, *[0.6] * 4], [1, *[0.6] * 4]]
    unloaded = [word for i in range(4) for word in setting(f"rotor{i}.nexus:cd", 0)]
    flight = play(rig, rows, *ALOFT, *moving(rate=(3, 0, 0)), *unloaded, *setting("base/Imu.nexus:rate", 25))
    thrust = 4 * ROTORS[0].ct * (0.6 * ROTORS[0].top_speed * RPM) ** 2 / MASS
    # A mean over the last 40 ms, in which the thrust swung 0.12 rad.
    assert_allclose(samples(flight, "imu")["accel"][-1], (0, 0, -thrust), atol=0.07 * thrust)


def test_the_accelerometer_clips_at_its_range(play, rig):
    flight = play(rig, 0.1, *WEIGHTLESS, *moving(rate=(0, 0, 10)), *setting("base/Nose.nexus:accRange", 2))
    assert_allclose(samples(flight, "imu", "nose")["accel"][-1], (-2 * 9.80665, 0, 0), atol=1e-3)


@pytest.mark.parametrize("kind", QUIET)
def test_a_sensor_keeps_its_own_rate(play, rig, kind):
    rates = (*setting(f"base/{kind}.nexus:rate", 24), *setting(f"boom/Far{kind}.nexus:rate", 1000))
    flight = play(rig, 10, *ALOFT, *rates, *moving((0, 0, -50), (1, 0, 0)))
    history = samples(flight, kind.lower())
    times = fresh(history)["time"]
    assert len(times) == 241
    assert set(np.round(np.diff(times) / DT)) == {10, 11}
    assert_allclose(times, np.arange(241) / 24, atol=DT)
    held = np.diff(history["time"]) == 0
    for name in history.dtype.names[1:]:
        assert_array_equal(history[name][1:][held], history[name][:-1][held])
    assert_allclose(samples(flight, kind.lower(), f"far{kind.lower()}")["time"], history["t"])


NOISES = [
    ("Imu", "accNoise", 0.3, {"accel": 0.3}),
    ("Imu", "gyroNoise", 0.05, {"gyro": 0.05}),
    ("Mag", "noise", (0.01, 0.02, 0.04), {"field": (0.01, 0.02, 0.04)}),
    ("Baro", "noise", 0.5, {"pressure": 0.5, "altitude": 0.5}),
]


def errors(noisy, clean, kind, fields, name=None):
    """Each axis of each fresh sample's error, in its declared deviations."""
    first, second = (fresh(samples(flight, kind.lower(), name)) for flight in (noisy, clean))
    return np.column_stack([(first[field].astype(float) - second[field]) / sigma for field, sigma in fields.items()])


@pytest.mark.parametrize("rate", [250, 50])
def test_noise_is_white_and_normal_with_the_declared_deviation(play, rig, rate):
    count = 6000
    flags = (*WEIGHTLESS, *(word for kind in QUIET for word in setting(f"base/{kind}.nexus:rate", rate)))
    loud = [word for kind, name, value, _ in NOISES for word in setting(f"base/{kind}.nexus:{name}", value)]
    clean, noisy = play(rig, count / rate, *flags), play(rig, count / rate, *flags, *loud)
    noise = np.hstack([errors(noisy, clean, kind, fields) for kind, _, _, fields in NOISES])[1:]
    assert_allclose(noise.mean(0), 0, atol=4 / np.sqrt(count))
    assert_allclose(noise.std(0), 1, atol=4 / np.sqrt(2 * count))
    assert_allclose((noise**4).mean(0), 3, atol=4 * np.sqrt(96 / count))
    for span in (1, 5, 30):
        means = noise.reshape(-1, span, noise.shape[1]).mean(1)
        allan = np.sqrt((np.diff(means, axis=0) ** 2).mean(0) / 2)
        assert_allclose(allan * np.sqrt(span), 1, atol=4 * np.sqrt(0.75 / len(means)))


def test_no_two_axes_sensors_worlds_or_seeds_share_noise(play, rig):
    sites = {"base/": "", "boom/Far": "far"}
    loud = [
        word
        for site in sites
        for kind, name, value, _ in NOISES
        for word in setting(f"{site}{kind}.nexus:{name}", value)
    ]
    clean = play(rig, 20, *WEIGHTLESS)
    flights = [
        play(rig, 20, *WEIGHTLESS, *loud, *which)
        for which in ((), ("--first-world", 1), ("--first-world", 65536), ("--seed", 1))
    ]
    noise = np.hstack(
        [
            errors(flight, clean, kind, fields, prefix + kind.lower())
            for flight in flights
            for prefix in sites.values()
            for kind, _, _, fields in NOISES
        ]
    )
    with_last_tick = np.hstack([noise[1:], noise[:-1]])
    assert with_last_tick.shape == (5000, 176)
    for series in (with_last_tick, with_last_tick**2):
        assert abs(np.corrcoef(series.T) - np.eye(176)).max() < 5.5 / np.sqrt(5000)


def test_the_magnetometer_adds_its_offset(play, rig):
    plain, biased = (
        samples(play(rig, DT, *setting("base/Mag.nexus:offset", b)), "mag") for b in ((0, 0, 0), (0.1, -0.2, 0.3))
    )
    assert_allclose(biased["field"] - plain["field"], [(0.1, -0.2, 0.3)] * 2, atol=1e-6)


def test_the_magnetometer_matches_the_world_magnetic_model(play, rig, shared):
    points = np.loadtxt(shared / "data/wmm2025/WMM2025_TEST_VALUES.txt")
    for year, kilometres, latitude, longitude, *_, north, east, down in points[::4, :10]:
        flight = play(
            rig, DT, *ALOFT, *place(latitude, longitude, 1000 * kilometres), *setting(f"{SCENE}.nexus:year", year)
        )
        assert_allclose(samples(flight, "mag")["field"][-1] * 1e5, (north, east, down), atol=0.1)  # nT


# Two of WMM2025's published test points for 2025.0.
@pytest.mark.parametrize(("site", "declination"), [((82, 87, 54000), 54.89), ((-59, -8, 39000), -15.75)])
def test_the_magnetic_heading_is_the_true_one_less_the_declination(play, rig, site, declination):
    flight = play(rig, 3, *WEIGHTLESS, *place(*site), *moving(rate=(0, 0, np.pi / 2)))
    forward, right, _ = samples(flight, "mag")["field"][::250].T
    miss = np.degrees(np.arctan2(-right, forward)) - (np.array([0, 90, 180, 270]) - declination)
    assert_allclose((miss + 180) % 360, 180, atol=0.02)
    assert_allclose(rotation(flight[BASE]["orientation"][250])[:, 0], (0, -1, 0), atol=1e-4)  # east is the world's -Y


# The International Standard Atmosphere's table, in m and hPa.
@pytest.mark.parametrize(
    ("altitude", "pressure"), [(0, 1013.25), (1000, 898.746), (5000, 540.199), (11000, 226.321), (15000, 120.446)]
)
def test_the_barometer_follows_the_standard_atmosphere(play, rig, altitude, pressure):
    baro = samples(play(rig, DT, *WEIGHTLESS, *place(0, 0, altitude - 100)), "baro")[-1]
    assert_allclose((baro["pressure"], baro["altitude"]), (pressure, altitude), atol=0.005)


def test_the_barometer_follows_the_scenes_air(play, rig):
    air = (*setting(f"{SCENE}.nexus:seaLevelPressure", 990), *setting(f"{SCENE}.nexus:temperature", -5))
    baro = samples(play(rig, DT, *WEIGHTLESS, *place(0, 0, 900), *air), "baro")[-1]
    assert_allclose((baro["pressure"], baro["temperature"]), (898.746 * 990 / 1013.25, -5), atol=0.005)


def metres_a_degree(latitude, altitude):
    """Northward and eastward, on WGS84."""
    squared, latitude = 0.00669437999014, np.radians(latitude)
    across = 6378137 / np.sqrt(1 - squared * np.sin(latitude) ** 2)
    along = across**3 * (1 - squared) / 6378137**2
    return np.radians([along + altitude, (across + altitude) * np.cos(latitude)])


@pytest.mark.parametrize("origin", [ORIGIN, (-33.9, 151.2, 1500)])
@pytest.mark.parametrize(("north", "east"), [(100, 0), (0, 100)])
def test_flying_ten_kilometres_moves_one_coordinate_by_the_wgs84_amount(play, rig, origin, north, east):
    flight = play(rig, 100, *WEIGHTLESS, *place(*origin), *moving((north, east, 0)), "--dt", 0.02)
    gps = samples(flight, "gps")[-1]
    metres = np.subtract((gps["lat"], gps["lon"]), origin[:2]) * metres_a_degree(
        (origin[0] + gps["lat"]) / 2, origin[2]
    )
    assert_allclose(metres, (100 * north, 100 * east), atol=0.005)
    assert_allclose((gps["alt"], *gps["velocity"], gps["fix_type"]), (origin[2] + 100, north, east, 0, 3), atol=1e-4)


def test_the_gps_resolves_micrometres_at_ten_kilometres(play, rig):
    gps = samples(play(rig, 1, *WEIGHTLESS[2:], "--start", "10000,0,100", *moving((0.002, 0, 0))), "gps")
    assert_allclose(np.diff(gps["lat"]) * metres_a_degree(gps["lat"][0], ORIGIN[2])[0], 0.002 * DT, rtol=0.01)
