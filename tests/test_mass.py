"""Mass properties and units: what the receipt says, and how the vehicle answers a push."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from plant import BASE, DT, FRD, WEIGHTLESS, degrees_between, rotor_speeds, setting, usd_rotation
from vehicles import (
    BODY,
    RPM,
    Rotor,
    box,
    collider,
    joint,
    mass_lines,
    prim,
    ring,
    rotor_prims,
    sensor,
    text,
    turn,
    write_stage,
    write_vehicle,
)

# Rotors too light to count, which push in six independent ways.
THRUSTERS = ring(6, arm=0.3, cant=30, mass=1e-7, inertia=1e-10, cd=0, kd=1)
SIZE, AT = np.array([0.2, 0.1, 0.05]), np.array([0.03, -0.02, 0.01])  # of a box of water
MASS, INERTIA, CENTRE = 1.7, np.array([0.011, 0.017, 0.023]), np.array([-0.01, 0.02, 0.04])


def box_inertia(mass, size):
    return np.diag(mass * (size @ size - size**2) / 12)


def point_inertia(mass, arm):
    return mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))


def turned(inertia, quaternion):
    return usd_rotation(quaternion) @ inertia @ usd_rotation(quaternion).T


def measure(play, vehicle, *flags):
    """The mass, centre and inertia that explain how each thruster alone accelerates the vehicle from rest."""
    masses, equations, torques = [], [], []
    for commands, thruster in zip(0.02 * np.eye(6), THRUSTERS, strict=True):
        flight = play(vehicle, [[0, *commands], [3 * DT, *commands]], *WEIGHTLESS, *flags)
        thrust = thruster.ct * (rotor_speeds(flight, 6)[-2].max() * RPM) ** 2
        force, body = -np.sign(thruster.axis[2]) * thrust * np.array(thruster.axis), flight[BASE]
        linear, (x, y, z) = (
            np.diff(body[field] @ FRD, axis=0)[-1] / DT for field in ("linear_velocity", "angular_velocity")
        )
        masses.append(force @ force / (linear @ force))
        # I alpha + centre x force = position x force
        equations.append(
            np.hstack([np.diag([x, y, z]), [[y, z, 0], [x, 0, z], [0, x, y]], np.cross(np.eye(3), force).T])
        )
        torques.append(np.cross(thruster.position, force))
    xx, yy, zz, xy, xz, yz, *centre = np.linalg.lstsq(np.vstack(equations), np.hstack(torques), rcond=None)[0]
    return flight, np.mean(masses), np.array(centre), np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


def declared(flight, path="/vehicle/base"):
    (values,) = (
        d["values"] for d in flight.receipt["declarations"] if (d["prim"], d["schema"]) == (path, "PhysicsMassAPI")
    )
    return values["physics:mass"], values["physics:centerOfMass"], values["physics:diagonalInertia"]


def assert_weighs(play, vehicle, mass, centre, inertia, *flags):
    flight, *measured = measure(play, vehicle, *flags)
    assert_allclose(measured[0], mass, rtol=1e-3)
    assert_allclose(measured[1], centre, atol=2e-4)
    assert_allclose(measured[2], inertia, atol=2e-3 * inertia.max())
    said = declared(flight)
    assert_allclose(said[0], mass, rtol=1e-5)
    assert_allclose(said[1], centre, atol=1e-6)
    assert_allclose(sorted(said[2]), np.linalg.eigvalsh(inertia), rtol=1e-5)


def write_body(path, *colliders, base=(), extras=(), **values):
    values = {"mass": None, "inertia": None} | values
    return write_vehicle(path, **values, rotors=THRUSTERS, colliders=colliders, base=base, extras=extras)


@pytest.mark.parametrize(("mass", "inertia", "centre"), list(itertools.product([False, True], repeat=3)))
def test_what_is_not_authored_comes_from_the_colliders(play, tmp_path, mass, inertia, centre):
    values = {
        "mass": MASS if mass else None,
        "inertia": INERTIA if inertia else None,
        "centre": CENTRE if centre else None,
    }
    vehicle = write_body(tmp_path / "body.usda", box(SIZE, at=AT), **values)
    true_mass, true_centre = MASS if mass else 1000 * SIZE.prod(), CENTRE if centre else AT
    from_box = box_inertia(true_mass, SIZE) + point_inertia(true_mass, AT - true_centre)
    assert_weighs(play, vehicle, true_mass, true_centre, np.diag(INERTIA) if inertia else from_box)


def test_principal_axes_turn_the_inertia(play, tmp_path):
    axes = turn((1, -2, 3), 50)
    base = [f"quatf physics:principalAxes = {text(axes)}"]
    vehicle = write_body(tmp_path / "body.usda", box(SIZE), mass=MASS, inertia=INERTIA, centre=CENTRE, base=base)
    assert_weighs(play, vehicle, MASS, CENTRE, turned(np.diag(INERTIA), axes))


def test_a_scaled_parent_scales_its_colliders(play, tmp_path):
    scale, axes = np.array([2, 1.5, 3]), turn((3, 1, 1), 35)
    vehicle = write_body(tmp_path / "body.usda", prim("Xform", "parent", box(SIZE, at=AT), orient=axes, scale=scale))
    mass = 1000 * (SIZE * scale).prod()
    assert_weighs(play, vehicle, mass, usd_rotation(axes) @ (AT * scale), turned(box_inertia(mass, SIZE * scale), axes))


def test_each_instance_of_a_collider_counts(play, tmp_path):
    places, radius = np.array([(0.1, 0, 0.02), (-0.05, 0.1, 0), (0, -0.12, -0.03)]), 0.05
    ball = "\n".join(['class "Ball" {', collider("Sphere", "ball", f"double radius = {radius}"), "}"])
    instance = "(instanceable = true; references = </vehicle/Ball>) {"
    copies = [prim("Xform", f"copy{i}", at=at).replace("\n{", instance, 1) for i, at in enumerate(places)]
    each, centre = 1000 * 4 / 3 * np.pi * radius**3, places.mean(0)
    inertia = sum(0.4 * each * radius**2 * np.eye(3) + point_inertia(each, at - centre) for at in places)
    assert_weighs(play, write_body(tmp_path / "body.usda", *copies, extras=[ball]), 3 * each, centre, inertia)


def test_a_mass_that_is_set_or_varied_carries_an_unauthored_inertia_with_it(play, tmp_path):
    vehicle = write_body(tmp_path / "body.usda", box(SIZE, at=AT))
    assert_weighs(play, vehicle, 3, AT, box_inertia(3, SIZE), *setting("base.physics:mass", 3))
    _, mass, _, inertia = measure(play, vehicle, "--vary", "/vehicle/base.physics:mass=3:4")
    assert 3 < mass < 4
    assert_allclose(inertia, box_inertia(mass, SIZE), atol=2e-5)


def write_in_units(path, metres=1.0, kilograms=1.0, up="Z", declare=True):
    """One lopsided drone. A Y-up file has every coordinate converted."""
    axes = np.eye(3) if up == "Z" else np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)])
    moment = kilograms * metres**2
    hull = box(abs(axes) @ SIZE / metres, at=axes @ AT / metres)
    imu = sensor("Imu", at=axes @ (0.1, 0.05, 0) / metres)
    values = mass_lines(MASS / kilograms, abs(axes) @ INERTIA / moment, axes @ (0.01, -0.005, 0.02) / metres)
    prims = [prim("Xform", "base", *values, hull, imu, schemas=BODY)]
    for i, each in enumerate(ring(cant=8, height=0.05)):
        rotor = Rotor(axes @ each.position / metres, axes @ each.axis, each.mass / kilograms, each.inertia / moment)
        prims += rotor_prims(i, rotor)
    # Its mass comes from a density.
    at, density = axes @ (-0.05, 0.02, -0.04) / metres, f"float physics:density = {2000 * metres**3 / kilograms}"
    ball = collider("Sphere", "ball", f"double radius = {0.03 / metres}")
    prims += [
        prim("Xform", "load", density, ball, schemas=BODY, at=at),
        joint("Fixed", "weld", "load", at, (1, 0, 0, 0)),
    ]
    units = (f"metersPerUnit = {metres}", f"kilogramsPerUnit = {kilograms}", f'upAxis = "{up}"')
    return write_stage(path, *prims, metadata=units if declare else ())


@pytest.mark.parametrize(
    "units",
    [{"metres": 0.01, "up": "Y"}, {"kilograms": 0.001}, {"metres": 0.001, "kilograms": 0.001}, {"declare": False}],
    ids=["centimetres and Y-up", "grams", "millimetres and grams", "none"],
)
def test_a_drone_flies_the_same_in_any_units(play, tmp_path, units):
    rows = [[0, 0.7, 0.68, 0.66, 0.69], [0.6, 0, 0, 0, 0]]
    si = play(write_in_units(tmp_path / "si.usda"), rows)
    other = play(write_in_units(tmp_path / "other.usda", **units), rows)
    assert si[BASE]["position"][-1, 2] > 0.2
    assert_allclose(other[BASE]["position"], si[BASE]["position"], atol=1e-4)
    assert degrees_between(other[BASE]["orientation"], si[BASE]["orientation"]).max() < 0.02
    for field in ("accel", "gyro"):
        assert_allclose(*(flight["vehicle/sensors/imu/imu"][field] for flight in (other, si)), atol=0.01)
    assert_allclose(declared(other)[0], MASS, rtol=1e-6)
    assert_allclose(sorted(declared(other)[2]), INERTIA, rtol=1e-6)
    assert_allclose(declared(other, "/vehicle/load")[0], 2000 * 4 / 3 * np.pi * 0.03**3, rtol=1e-5)
