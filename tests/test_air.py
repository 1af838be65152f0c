"""Wind, drag and the propeller's aerodynamics, against closed forms."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose

import packages
from nexus_uav import Air, Component, Registry, Signal, Sim, Stage, Wrench
from plant import ALOFT, BASE, DT, FRD, SCENE, WEIGHTLESS, moving, rotation, rotor_speeds, setting
from vehicles import BODY, RPM, G, box, joint, mass_lines, prim, ring, text, turn, write_vehicle

ROTOR = ring()[0]
MASS = 2 + 4 * ROTOR.mass
THRUST_FACTOR = ROTOR.ct * RPM**2
AIR = "scene/air/air"
ORIGIN_ALTITUDE = 5.02
RADIUS = 0.12


def weather(**values):
    return [word for name, value in values.items() for word in setting(f"{SCENE}.nexus:{name}", value)]


def propellers(**values):
    return [w for name, value in values.items() for i in range(4) for w in setting(f"rotor{i}.nexus:{name}", value)]


def sail(area, **placement):
    return prim("Xform", "sail", f"float3 nexus:dragArea = {text(area)}", schemas=["NexusDragAPI"], **placement)


def density(height, altitude=ORIGIN_ALTITUDE, pressure=1013.25, celsius=25):
    """The standard atmosphere's pressure from its defining constants, and the gas law."""
    gas, lapse, g = 287.05287, 0.0065, 9.80665
    low = np.minimum(altitude + np.asarray(height, float), 11000)
    standard = 288.15 - lapse * low
    ratio = (standard / 288.15) ** (g / gas / lapse) * np.exp(-g * (altitude + height - low) / gas / standard)
    return 100 * pressure * ratio / gas / (celsius + 273.15 - lapse * (low - min(altitude, 11000)))


def held(command, seconds):
    return [[0, *[command] * 4], [seconds, *[command] * 4]]


def thrust_share(flight, gravity=0):
    """In each tick: the thrust over that of the same rotor speeds in still, free air."""
    climb = np.diff(flight[BASE]["linear_velocity"][:, 2].astype(float)) / DT + gravity
    return MASS * climb[2:] / (THRUST_FACTOR * (rotor_speeds(flight)[2:-1].astype(float) ** 2).sum(1))


VANE = propellers(aeroHforce=1e-4)  # it reads the wind, which cannot move it while its rotors rest


def sail_alone(area):
    """Flags for `draggy`."""
    return *propellers(aeroHforce=0), *setting("base/sail.nexus:dragArea", area)


@pytest.fixture(scope="module")
def quad(quads):
    return quads["servo"]


@pytest.fixture(scope="module")
def draggy(tmp_path_factory):
    path = tmp_path_factory.mktemp("air") / "draggy.usda"
    return write_vehicle(path, rotors=ring(aero_hforce=1e-4), base=[sail((0.02, 0.03, 0.05))])


def test_hovering_in_a_wind_tilts_as_flying_through_still_air(fly, draggy):
    def steady(*flags):
        flags += (*ALOFT, "--record", "--max-steps", 6000, *propellers(aeroPitch=0.15, ctDensity=1.225))
        return fly(*flags, "--guidance", "external", vehicle=draggy)[BASE][-1]

    hovering = steady(*weather(wind=(-5, 0, 0)))
    far = ("--waypoint", "1000,0,100", "--set", "pid.nexus:maxSpeed=5", "--record", "--max-steps", 6000)
    flying = fly(*ALOFT, *far, *propellers(aeroPitch=0.15, ctDensity=1.225), vehicle=draggy)[BASE][-1]
    assert_allclose(hovering["linear_velocity"], 0, atol=0.01)
    assert_allclose(flying["linear_velocity"], (5, 0, 0), atol=0.01)
    lean = [-rotation(each["orientation"])[:, 2] for each in (hovering, flying)]
    assert lean[0][0] > 0.05
    assert_allclose(*lean, atol=3e-4)


def test_only_the_motion_through_the_air_counts(play, draggy):
    rows, wind = [[0, 0.6, 0.55, 0.5, 0.58], [1, 0.6, 0.55, 0.5, 0.58]], np.array([4.0, -3, 2])
    flags = (*ALOFT, *propellers(aeroPitch=0.15, aeroH=0.01))
    blown = play(draggy, rows, *flags, *weather(wind=wind))[BASE]
    thrown = play(draggy, rows, *flags, *moving(FRD @ -wind))[BASE]
    assert_allclose(blown["linear_velocity"] - wind, thrown["linear_velocity"], atol=2e-3)
    assert_allclose(blown["angular_velocity"], thrown["angular_velocity"], atol=2e-3)


@pytest.mark.parametrize(("roughness", "reference"), [(0.03, 10), (1, 6.096)])
def test_shear_is_logarithmic(play, quad, roughness, reference):
    flags = weather(wind=(8, -2, 1), roughness=roughness, windHeight=reference)
    flight = play(quad, 2.456, *VANE, "--start", "0,0,30", *flags)
    height = flight[BASE]["position"][:-1, 2]
    share = np.log1p(height / roughness) / np.log1p(reference / roughness)
    assert height.min() < 0.5
    assert_allclose(flight[AIR]["wind"][1:], np.c_[8 * share, -2 * share, np.ones_like(share)], rtol=1e-4)


@pytest.mark.parametrize(("period", "starts"), [(0, [0.5]), (1.25, [0.5, 1.75, 3]), (0.1, [0.5, 1.3, 2.1, 2.9, 3.7])])
def test_gusts_rise_and_fall_as_one_minus_cosine(play, quad, period, starts):
    flags = weather(wind=(1, 0, 0), gust=(3, -4, 2), gustStart=0.5, gustDuration=0.8, gustPeriod=period)
    air = play(quad, 4, *VANE, *WEIGHTLESS, *flags)[AIR]
    share = sum((1 - np.cos(2 * np.pi * np.clip((air["t"] - start) / 0.8, 0, 1))) / 2 for start in starts)
    assert_allclose(air["wind"], np.outer(share, (3, -4, 2)) + np.array([1, 0, 0]), atol=2e-5)


@pytest.mark.parametrize(("flags", "blows"), [((), False), (weather(gustStart=5), True), (weather(gustPeriod=5), True)])
def test_a_gust_that_is_given_too_late_to_blow_is_noted(play, quad, flags, blows):
    flight = play(quad, 6, *VANE, *WEIGHTLESS, "--at", f"5:{SCENE}.nexus:gust=10,0,0", *flags)
    assert flight[AIR]["wind"].any() == blows
    assert ("nexus:gustStart=5" in flight.done.stderr) != blows


@pytest.mark.parametrize(
    ("name", "value", "unit"), [("seaLevelPressure", 101325, "hPa"), ("temperature", 288, "deg C")]
)
def test_air_in_the_wrong_unit_is_refused(refusal, name, value, unit):
    assert unit in refusal(*weather(**{name: value}))


def test_a_wind_can_begin_in_flight(play, draggy):
    flight = play(draggy, 1, *WEIGHTLESS, "--at", f"0.5:{SCENE}.nexus:wind=0,6,0")
    speed = flight[BASE]["linear_velocity"][:, 1]
    assert not speed[:125].any()
    rate = density(100) * 0.03 / 2 / MASS
    assert_allclose(speed[-1], 6 - 6 / (1 + rate * 6 * 0.5), rtol=0.01)


@pytest.mark.parametrize(
    ("altitude", "height", "pressure", "celsius"),
    [
        (0, 0.06, 1013.25, 15),
        (-400, 50, 1040, 45),
        (3000, 5000, 990, -5),
        (500, 19000, 1013.25, 12),
        (15000, 9, 1e3, -56),
    ],
)
def test_density_is_the_standard_atmospheres(play, draggy, altitude, height, pressure, celsius):
    flags = weather(geodeticOrigin=(47, 8, altitude), seaLevelPressure=pressure, temperature=celsius)
    found = play(draggy, 0.01, "--start", f"0,0,{height}", *flags)[AIR]["density"][0]
    assert_allclose(found, density(height, altitude, pressure, celsius), rtol=1e-5 if height < 9000 else 1e-3)
    if altitude == 0:
        assert_allclose(found, 1.225, rtol=1e-4)


def test_a_fall_nears_its_terminal_velocity(play, draggy):
    body = play(draggy, 3, *ALOFT, *sail_alone((0.1, 0.1, 2)))[BASE]
    terminal = np.sqrt(2 * MASS * G / (density(body["position"][:, 2]) * 2))
    assert_allclose(-body["linear_velocity"][:, 2], terminal * np.tanh(G * body["t"] / terminal), rtol=5e-3)
    assert_allclose(-body["linear_velocity"][-1, 2], terminal[-1], rtol=1e-4)


def test_a_drag_too_strong_for_the_tick_does_not_overshoot(play, draggy):
    sinking = -play(draggy, 1, *ALOFT, *sail_alone((0, 0, 100)), *moving((0, 0, 40)))[BASE]["linear_velocity"][:, 2]
    assert sinking.min() > 0
    assert_allclose(sinking[-1], np.sqrt(2 * MASS * G / (density(100) * 100)), rtol=1e-3)


def test_drag_acts_at_its_prim_and_on_its_axes(play, tmp_path):
    area, arm, wind = np.array([0.3, 0.02, 0.1]), np.array([-0.3, 0.1, -0.05]), np.array([7.0, 2, -3])
    orient = turn((1, 2, 3), 50)
    vehicle = write_vehicle(tmp_path / "fin.usda", base=[sail(area, at=arm, orient=orient)])
    body = play(vehicle, 0.01, *WEIGHTLESS, *weather(wind=wind))[BASE][1]
    axes = rotation(np.roll(orient, -1))
    force = density(100) / 2 * np.linalg.norm(wind) * axes @ (area * (axes.T @ FRD @ wind))
    inertia = np.array([0.02, 0.025, 0.04]) + ROTOR.mass * 0.25**2 * np.array([2, 2, 4]) + [2 * ROTOR.inertia] * 3
    assert_allclose(FRD @ body["linear_velocity"], force / MASS * DT, rtol=1e-4)
    assert_allclose(FRD @ body["angular_velocity"], np.cross(arm, force) / inertia * DT, rtol=3e-3)


def test_drag_on_a_limb_follows_and_moves_that_limb(play, tmp_path):
    at, mass = (0, 0, 0.5), 0.2
    load = prim("Xform", "load", *mass_lines(mass, (1e-3,) * 3), sail((0.05, 0, 0)), schemas=BODY, at=at)
    rail = joint("Prismatic", "rail", "load", at, (1, 0, 0, 0), 'uniform token physics:axis = "X"')
    flight = play(write_vehicle(tmp_path / "rail.usda", extras=[load, rail]), 1, *WEIGHTLESS, *weather(wind=(6, 0, 0)))
    body, rate = flight["vehicle/body/load"], density(100) * 0.05 / 2 / mass
    assert_allclose(body["linear_velocity"][:, 0], 6 - 6 / (1 + rate * 6 * body["t"]), rtol=5e-3)
    assert_allclose(flight[BASE]["linear_velocity"], 0, atol=1e-3)


@pytest.mark.parametrize("roof", [0, 10])
def test_ground_effect_is_cheeseman_and_bennetts(play, quad, tmp_path, roof):
    radius, scene = 0.2, tmp_path / "roof.usda"
    place = prim("PhysicsScene", "PhysicsScene", "double3 nexus:geodeticOrigin = (47, 8, 0)", schemas=["NexusSceneAPI"])
    house = box((4, 4, roof), at=(0, 0, roof / 2))
    scene.write_text(
        '#usda 1.0\n(\ndefaultPrim = "empty"\nmetersPerUnit = 1\nupAxis = "Z"\n)\n'
        + prim("Xform", "empty", place, house)
    )
    flags = ("--start", f"0,0,{roof + 0.07}", *WEIGHTLESS[2:], *propellers(radius=radius))
    flight = play(quad, held(0.6, 1), *flags, scene=scene if roof else "empty")
    height = flight[BASE]["position"][2:-1, 2] - roof
    assert height.min() < radius / 2 < 8 * radius < height.max()
    assert_allclose(thrust_share(flight), 1 / (1 - (radius / 4 / np.maximum(height, radius / 2)) ** 2), rtol=1.1e-3)


@pytest.mark.parametrize("updraught", [-10, 0, 6, 30])
def test_thrust_falls_with_axial_inflow(play, quad, updraught):
    flight = play(quad, held(0.6, 1), *WEIGHTLESS, *propellers(aeroPitch=0.15), *weather(wind=(0, 0, updraught)))
    climb, speed = flight[BASE]["linear_velocity"][2:-1, 2] - updraught, rotor_speeds(flight)[2:-1, 0]
    assert_allclose(thrust_share(flight), np.clip(1 - climb / (0.15 * speed / 2 / np.pi), 0, 1.5), atol=1e-3)


def test_thrust_and_torque_follow_the_density(play, quad):
    flags = (*WEIGHTLESS, *weather(geodeticOrigin=(47, 8, 4000), temperature=0))
    rows = [[0, 0.6, 0.5, 0.6, 0.5], [0.6, 0.6, 0.5, 0.6, 0.5]]
    plain, thin = play(quad, rows, *flags), play(quad, rows, *flags, *propellers(ctDensity=1.2))
    share = density(thin[BASE]["position"][2:-1, 2], 4000, celsius=0) / 1.2
    assert_allclose(thrust_share(plain), 1, rtol=1e-3)
    assert_allclose(thrust_share(thin), share, rtol=1e-3)
    turns = [np.ptp(flight[BASE]["angular_velocity"][-25:, 2]) for flight in (thin, plain)]
    assert_allclose(turns[0] / turns[1], share[-1], rtol=3e-3)


def test_the_flight_stack_allows_for_the_origins_density(fly, refusal, quad):
    flags = ("--waypoint", "0,0,2", "--record", *weather(geodeticOrigin=(47, 8, 4000)))
    thin = fly(*flags, *propellers(ctDensity=1.225), vehicle=quad)[BASE]["position"]
    weak = fly(*flags, *propellers(ct=ROTOR.ct * density(0, 4000) / 1.225), vehicle=quad)[BASE]["position"]
    assert_allclose(thin[:500], weak[:500], atol=2e-3)
    high = weather(geodeticOrigin=(47, 8, 12000))
    assert "can't lift itself" in refusal(*high, *propellers(ctDensity=1.225), vehicle=quad)


def test_a_vehicle_that_asks_for_none_of_it_has_no_air(play, quad):
    high = play(quad, held(0.6, 0.5), *weather(geodeticOrigin=(47, 8, 4000), temperature=-20, roughness=0.1))
    assert high.stats["state_hash"] == play(quad, held(0.6, 0.5)).stats["state_hash"]
    assert not (high.folder / "histories/scene").exists()


@pytest.mark.parametrize(
    ("flags", "attribute"),
    [
        (weather(wind=(8, 0, 0)), "wind"),
        ((*weather(gust=(0, 1, 0)), *propellers(ctDensity=1.2, radius=0.1)), "gust"),
        (("--vary", f"{SCENE}.nexus:turbulence=0:1"), "turbulence"),
        (("--at", f"1:{SCENE}.nexus:wind=1,0,0"), "wind"),
    ],
)
def test_a_wind_that_nothing_feels_is_refused(refusal, quad, flags, attribute):
    assert f"{SCENE}.nexus:{attribute}: nothing on /vehicle feels the wind" in refusal(*flags, vehicle=quad)


def test_drag_needs_a_body_and_an_area(refusal, draggy, tmp_path):
    loose = write_vehicle(tmp_path / "loose.usda", extras=[sail((1, 1, 1))])
    assert "/vehicle/sail: " in refusal(vehicle=loose)
    assert "feels the wind" in refusal(*weather(wind=(8, 0, 0)), *sail_alone((0, 0, 0)), vehicle=draggy)


def test_a_users_force_element_reads_the_air(quad, site):
    class Kite(Component):
        def __init__(self):
            self.air, self.wrench = Signal("air", Air, shape=(1,)), Signal("wrench", Wrench, shape=(1,))

        def stages(self):
            return [Stage("pull", "host", self.pull, reads=(self.air,), writes=(self.wrench,))]

        def pull(self, tick):
            air = self.air.read()
            self.wrench.write([((air.wind[0], air.density, 0), (0, 0, 0))])

    site.install("mine", {"KiteAPI": packages.schema("Force")}, entries={"KiteAPI": "mine:no"})
    options = {"layer": site.layer(packages.prim("/vehicle/Kite", "KiteAPI")), "registry": Registry({"KiteAPI": Kite})}
    for wind in (0, 3):
        options["set"] = {f"{SCENE}.nexus:wind": (wind, 0, 0)}
        with Sim(quad, scene="empty", controller="external", start=(0, 0, 100), **options) as sim:
            sim.step(25)
            expected = np.array([wind, -density(100)]) * 0.1 / MASS
            assert_allclose(sim.read(BASE).linear_velocity[:2], expected, rtol=1e-4)


def test_scalar_and_lanes_agree(fly, draggy):
    flags = (
        *weather(wind=(5, 2, 0), roughness=0.03, gust=(2, 0, 1), gustPeriod=5, turbulence=0.8),
        *propellers(radius=RADIUS, aeroPitch=0.15, ctDensity=1.225),
        *(
            "--vary",
            f"{SCENE}.nexus:temperature=-10:40",
            "--waypoint",
            "1,1,3",
            "--worlds",
            19,
            "--max-steps",
            600,
            "--record",
        ),
    )

    def hashes(*more):
        with (fly(*flags, *more, vehicle=draggy).folder / "worlds.csv").open() as table:
            return [world["state_hash"] for world in csv.DictReader(table)]

    widest = hashes()
    assert len(set(widest)) == 19
    assert hashes("--lanes", 1) == hashes("--lanes", 8) == widest
