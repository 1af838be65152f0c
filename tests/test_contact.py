"""Ground contact against statics and closed forms. Tilted gravity makes the slopes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from plant import BASE, SCENE, degrees_between, in_body_axes, moving, rotation, setting, slope
from vehicles import G, box, collider, ring, text, write_vehicle

SIZES = {"30 g": (0.03, 0.03), "25 kg": (25, 0.4)}  # kg, and the m that the shapes below are in units of
BOX = np.array([(x, y, z) for x in (-1, 1) for y in (-0.8, 0.8) for z in (-0.5, 0.5)])
PRISM = np.array([(np.cos(a), np.sin(a), z) for a in np.arange(5) * 2 * np.pi / 5 for z in (-0.6, 0.6)])
PRISM_FACES = [[8, 6, 4, 2, 0], [1, 3, 5, 7, 9], *([i, (i + 2) % 10, (i + 3) % 10, i + 1] for i in range(0, 10, 2))]
# How far each shape reaches along a unit direction of the body.
REACH = {
    "box": lambda d: (BOX @ d).max(),
    "sphere": lambda d: 1,
    "capsule": lambda d: 0.5 + abs(d[1]),
    "drum": lambda d: 0.5 * abs(d[2]) + np.hypot(d[0], d[1]),
    "roller": lambda d: abs(d[1]) + 0.5 * np.hypot(d[0], d[2]),
    "mesh": lambda d: (PRISM @ d).max(),
}
FLAT = ("box", "drum", "mesh")
MOMENT = 0.4  # about every axis, for each kg and unit^2


def shapes(unit):
    def round_shape(kind, name, radius, height, axis):
        sizes = (f"double radius = {radius * unit}", f"double height = {height * unit}")
        return collider(kind, name, *sizes, f'uniform token axis = "{axis}"')

    mesh = (
        f"point3f[] points = [{', '.join(map(text, PRISM * unit))}]",
        f"int[] faceVertexCounts = {[len(face) for face in PRISM_FACES]}",
        f"int[] faceVertexIndices = {[i for face in PRISM_FACES for i in face]}",
    )
    return [
        box(2 * unit * BOX[-1], "box"),
        collider("Sphere", "sphere", f"double radius = {unit}"),
        round_shape("Capsule", "capsule", 0.5, 2, "Y"),
        round_shape("Cylinder", "drum", 1, 1, "Z"),
        round_shape("Cylinder", "roller", 0.5, 2, "Y"),
        collider("Mesh", "mesh", *mesh),
    ]


@pytest.fixture(scope="module", params=SIZES)
def solid(request, tmp_path_factory):
    mass, unit = SIZES[request.param]
    path = tmp_path_factory.mktemp("contact") / "solid.usda"
    return write_vehicle(path, mass, [MOMENT * mass * unit**2] * 3, (0, 0, 0), [], shapes(unit)), unit


@pytest.fixture
def unit(solid):
    return solid[1]


@pytest.fixture
def release(play, solid):
    """Flies a body with one of the shapes."""

    def run(shape, seconds, *args, **options):
        others = [
            word
            for name in REACH
            if name != shape
            for word in ("--set", f"/vehicle/base/{name}.physics:collisionEnabled=false")
        ]
        return play(solid[0], seconds, *others, *args, **options)

    return run


def clearance(body, shape, unit):
    return body["position"][:, 2] - unit * np.array([REACH[shape](d) for d in in_body_axes(body, (0, 0, -1))])


def assert_still(body):
    assert np.ptp(body["position"], axis=0).max() < 2e-5
    assert degrees_between(body["orientation"], body["orientation"][0]).max() < 0.02
    assert abs(body["linear_velocity"]).max() < 1e-4


def acceleration(body, seconds=0.5):
    late = body[body["t"] >= body["t"][-1] - seconds]
    return np.polyfit(late["t"], late["linear_velocity"], 1)[0]


def friction(value):
    return setting(f"{SCENE}.nexus:groundFriction", value)


@pytest.mark.parametrize("shape", REACH)
def test_a_shape_rests_at_its_height(release, unit, shape):
    body = release(shape, 10)[BASE]
    assert_still(body)
    assert_allclose(clearance(body[-1:], shape, unit), 0, atol=4e-4)


@pytest.mark.parametrize("shape", FLAT)
@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 1, 0), (0.6, 0.8, 0)])
@pytest.mark.parametrize("degrees", [25, 100, 170])
def test_a_shape_that_lands_tilted_comes_to_rest_on_a_face(release, unit, shape, axis, degrees):
    height = 1.6 * unit
    rate = np.radians(degrees) / np.sqrt(2 * 0.7 * unit / G) * np.array(axis)
    body = release(shape, 8, "--start", f"0,0,{height}", *moving(rate=rate), *setting("/vehicle.nexus:crashSpeed", 50))[
        BASE
    ]
    gaps = clearance(body, shape, unit)
    assert gaps.min() > -0.002 - 0.03 * unit
    assert_allclose(gaps[-100:], 0, atol=4e-4)
    if shape != "drum" or abs(rotation(body["orientation"][-1])[2, 2]) > 0.9:  # on its side, a drum rolls for ever
        assert_still(body[-250:])


@pytest.mark.parametrize("shape", FLAT)
@pytest.mark.parametrize("bearing", [0, 45, 110])
def test_friction_holds_below_its_angle_and_slides_above(release, shape, bearing):
    mu, angle = 0.5, np.degrees(np.arctan(0.5))
    assert_still(release(shape, 5, *friction(mu), *slope(angle - 1, bearing))[BASE])
    for steeper in (angle + 1, 45):
        body = release(shape, 1, *friction(mu), *slope(steeper, bearing))[BASE]
        tilt, way = np.radians([steeper, bearing])
        expected = G * (np.sin(tilt) - mu * np.cos(tilt)) * np.array([np.cos(way), np.sin(way), 0])
        assert_allclose(acceleration(body), expected, atol=0.01)


@pytest.mark.parametrize(("shape", "radius"), [("sphere", 1), ("roller", 0.5), ("capsule", 0.5)])
def test_a_round_shape_rolls_down_a_slope(release, unit, shape, radius):
    body = release(shape, 0.8, *slope(10))[BASE]
    expected = G * np.sin(np.radians(10)) / (1 + MOMENT / radius**2)
    assert_allclose(acceleration(body), (expected, 0, 0), atol=0.005)
    assert_allclose(body["angular_velocity"][-1, 1] * radius * unit, body["linear_velocity"][-1, 0], rtol=0.005)
    assert_allclose(clearance(body[-50:], shape, unit), 0, atol=4e-4)


def test_a_slide_stops_in_its_braking_distance(release):
    body = release("box", 1.5, *friction(0.4), *moving((3, 0, 0)))[BASE]
    assert_allclose(body["position"][-1, :2], (3**2 / (2 * 0.4 * G), 0), atol=0.01)
    assert_still(body[-100:])


@pytest.mark.parametrize("shape", REACH)
@pytest.mark.parametrize("speed", [1, 4.5])
def test_a_drop_does_not_bounce(release, unit, shape, speed):
    body = release(shape, 1.5, "--start", f"0,0,{unit + 0.02}", *moving((0, 0, speed)))[BASE]
    gaps = clearance(body, shape, unit)
    assert gaps[np.argmax(gaps < 0) :].max() < 0.001
    assert_allclose(body["position"][-1, :2], 0, atol=0.002 * speed)


@pytest.mark.parametrize("shape", REACH)
def test_a_dive_does_not_tunnel(release, unit, shape):
    dive = ("--start", f"0,0,{unit + 0.2}", *moving((0, 0, 30)), *setting("/vehicle.nexus:crashSpeed", 500))
    assert clearance(release(shape, 1.5, *dive)[BASE], shape, unit).min() > -0.04  # a tick covers 0.12 m


@pytest.mark.parametrize("count", [3, 5, 6, 8])
def test_a_vehicle_lands_and_stands_still_on_any_number_of_feet(play, tmp_path, count):
    places = [(x, y, 0.15) for x, y, _ in (rotor.position for rotor in ring(count))]
    feet = [collider("Sphere", f"foot{i}", "double radius = 0.01", at=at) for i, at in enumerate(places)]
    vehicle = write_vehicle(tmp_path / "feet.usda", centre=(0.02, -0.01, 0), colliders=feet)
    for ground in ((), slope(15, 70)):
        body = play(vehicle, 5, "--start", "0,0,0.3", *ground)[BASE]
        assert_still(body[250:])
        assert_allclose(body["position"][-1, 2], 0.16, atol=4e-4)


def test_an_impact_above_the_crash_speed_is_a_crash(release, unit):
    def dropped(speed, **options):
        return release("box", 2, "--start", f"0,0,{0.5 * unit + speed**2 / (2 * G)}", **options)

    assert dropped(4.9).stats["ending"] == "finished"
    flight = dropped(5.1, code=1)
    assert flight.stats["ending"] == "crashed"
    assert_allclose(float(flight.done.stderr.split("something at ")[1].split()[0]), 5.1, atol=0.05)


@pytest.mark.parametrize("step", [("--dt", 0.001), ("--dt", 0.01), ("--dt", 0.02), ("--substeps", 8)], ids=str)
def test_contact_holds_at_other_steps(release, unit, step):
    body = release("box", 3, *step, *slope(20), "--start", f"0,0,{0.5 * unit + 0.05}")[BASE]
    assert_still(body[body["t"] > 2])
    assert_allclose(clearance(body[-1:], "box", unit), 0, atol=0.002)
    sliding = release("box", 1, *step, *slope(30), *friction(0.3))[BASE]
    assert_allclose(acceleration(sliding), (G * (0.5 - 0.3 * np.sqrt(0.75)), 0, 0), atol=0.01)
